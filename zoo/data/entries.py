"""Discrete rows as kernels see them: each row a short list of (feature, count) entries.

Sparse counts are already that. A categorical cell is one entry, for its level; so one pair of
kernels serves every discrete family, at a cost that does not depend on the number of levels.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating_method, kernel, method
from zoo.compiled.lanes import BLOCK, LANES, new_buffer
from zoo.data.rows import Cells


class EntryBlock(NamedTuple):
    """Row `slot` has the entries from `starts[slot]` to `stops[slot]`."""

    starts: Array
    stops: Array
    features: Array
    counts: Array
    values: Array  # (column, row): working space, with at least one row.


class SparseRows(NamedTuple):
    """A sparse matrix by rows, read in place."""

    bounds: Array
    features: Array
    counts: Array

    @classmethod
    def of(cls, matrix: Any) -> "SparseRows":
        views = [array.view() for array in (matrix.indptr, matrix.indices, matrix.data)]
        for view in views:
            view.flags.writeable = False
        return cls(*views)

    @allocating_method
    def new_block(self, n_components: int) -> EntryBlock:
        starts, stops = np.zeros(BLOCK, dtype=np.intp), np.zeros(BLOCK, dtype=np.intp)
        return EntryBlock(starts, stops, self.features, self.counts, new_buffer(1, LANES))

    @method
    def gather(self, block: EntryBlock, chosen: Array) -> None:
        for slot in range(len(chosen)):
            block.starts[slot] = self.bounds[chosen[slot]]
            block.stops[slot] = self.bounds[chosen[slot] + 1]


LEVELS, COUNTS, PRESENCE = range(3)


class DenseEntries(NamedTuple):
    """A dense table's cells as entries, by one of three readings.

    LEVELS: 1 of feature `firsts[column] + cell`. COUNTS: `cell` of feature `column`. PRESENCE: as
    COUNTS, and a missing cell is 1 of feature `n_columns + column`.
    """

    cells: Cells
    reading: int
    firsts: Array = np.empty(0, dtype=np.intp)

    @allocating_method
    def new_block(self, n_components: int) -> EntryBlock:
        n_columns = len(self.cells.offsets)
        starts, stops = np.zeros(BLOCK, dtype=np.intp), np.zeros(BLOCK, dtype=np.intp)
        features, counts = np.empty(BLOCK * n_columns, np.int32), np.ones(BLOCK * n_columns)
        return EntryBlock(starts, stops, features, counts, new_buffer(1, LANES))

    @method
    def gather(self, block: EntryBlock, chosen: Array) -> None:
        flat, offsets, features = self.cells.flat, self.cells.offsets, block.features
        n_columns, entry = len(offsets), np.uint64(0)
        for slot in range(len(chosen)):
            block.starts[slot] = entry
            row = chosen[slot] * self.cells.row_step
            # Every cell is written, and kept or not by the step, since a branch would mispredict.
            for column in range(n_columns):
                cell = flat[np.uint64(row + offsets[column])]
                if self.reading == LEVELS:
                    features[entry] = self.firsts[column] + int(cell if cell > 0 else 0)
                    entry += np.uint64(cell == cell)
                elif self.reading == COUNTS:
                    features[entry], block.counts[entry] = column, cell
                    entry += np.uint64(cell > 0)
                else:
                    features[entry] = column + n_columns * math.isnan(cell)
                    entry += np.uint64(cell != 0)
            block.stops[slot] = entry


@kernel
def is_tidy(rows: SparseRows, n_columns: int) -> bool:
    """Whether no entry is zero, out of range or repeated in its row. Their order is free."""
    last_row = np.full(n_columns, -1, dtype=np.int32)
    for row in range(len(rows.bounds) - 1):
        for entry in range(rows.bounds[row], rows.bounds[row + 1]):
            column = rows.features[entry]
            if not 0 <= column < n_columns or last_row[column] == row or rows.counts[entry] == 0:
                return False
            last_row[column] = row
    return True
