"""Discrete rows as kernels see them: each row a short list of (feature, count) entries.

Sparse counts are already that. A categorical cell is one entry, for its level, so its cost does
not depend on the number of levels.
"""

from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating_method, kernel, method
from zoo.compiled.lanes import BLOCK, LANES, load, new_buffer, splat, store
from zoo.data.rows import Cells


class EntryBlock(NamedTuple):
    """Row `slot` has the entries from `starts[slot]` to `stops[slot]`."""

    starts: Array
    stops: Array
    features: Array
    counts: Array
    work: Array  # (component, row)

    @method
    def n_entries(self, slot: int) -> int:
        return self.stops[slot] - self.starts[slot]

    @method
    def entry(self, slot: int, index: int) -> tuple[int, float]:
        """A feature, and its count."""
        at = np.uint64(self.starts[slot] + index)
        return self.features[at], self.counts[at]

    @method
    def add_products(self, joint: Array, table: Array, run: int, n: int) -> None:
        """joint[component, row] += the sum of count * table[run, feature * components + component].

        The table is padded, so that a feature's components can be read as lanes.
        """
        n_components = len(joint)
        for first in range(0, n_components, LANES):
            for slot in range(n):
                sums = splat(0.0)
                for at in range(np.uint64(self.starts[slot]), np.uint64(self.stops[slot])):
                    sums += (
                        load(table, run, self.features[at] * n_components + first) * self.counts[at]
                    )
                store(self.work, 0, 0, sums)
                for k in range(first, min(first + LANES, n_components)):
                    joint[k, slot] += self.work[0, k - first]

    @method
    def add_sums(self, sums: Array, shares: Array, component: int, n: int) -> None:
        """sums[feature] += the sum of count * shares[component, row]."""
        for slot in range(n):
            share = shares[component, slot]
            if share != 0:
                for at in range(np.uint64(self.starts[slot]), np.uint64(self.stops[slot])):
                    sums[np.uint64(self.features[at])] += share * self.counts[at]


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
        return EntryBlock(
            starts, stops, self.features, self.counts, new_buffer(n_components, BLOCK)
        )

    @method
    def gather(self, block: EntryBlock, chosen: Array) -> None:
        for slot in range(len(chosen)):
            block.starts[slot] = self.bounds[chosen[slot]]
            block.stops[slot] = self.bounds[chosen[slot] + 1]


class LevelEntries(NamedTuple):
    """A dense table's cells as entries: 1 of feature `firsts[column] + cell`."""

    cells: Cells
    firsts: Array

    @allocating_method
    def new_block(self, n_components: int) -> EntryBlock:
        n_columns = len(self.cells.offsets)
        starts, stops = np.zeros(BLOCK, dtype=np.intp), np.zeros(BLOCK, dtype=np.intp)
        features, counts = np.empty(BLOCK * n_columns, np.int32), np.ones(BLOCK * n_columns)
        return EntryBlock(starts, stops, features, counts, new_buffer(n_components, BLOCK))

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
                features[entry] = self.firsts[column] + int(cell if cell > 0 else 0)
                entry += np.uint64(cell == cell)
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
