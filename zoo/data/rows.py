"""Dense rows as kernels see them: a block at a time, column by column, in cache."""

import functools
from typing import NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import inner, kernel, method
from zoo.compiled.lanes import BLOCK, LANES, load, maximum, new_buffer, store, where
from zoo.compiled.threads import over_rows
from zoo.data.table import Data


class Cells(NamedTuple):
    """Some columns of a matrix in either memory order, so that one compiled kernel reads both."""

    flat: Array
    row_step: int
    offsets: Array  # Of each column's first cell.

    @classmethod
    def of(cls, data: Data) -> "Cells":
        matrix = data.matrix
        flat = matrix.ravel(order="K")
        flat.flags.writeable = False
        n_rows, n_columns = matrix.shape
        row_step, column_step = (n_columns, 1) if matrix.flags.c_contiguous else (1, n_rows)
        return cls(flat, row_step, _offsets(data.chosen or range(n_columns), column_step))

    @method
    def copy_rows(self, values: Array, chosen: Array) -> None:
        """values[column, slot] = the cell of row chosen[slot]."""
        flat, row_step = self.flat, self.row_step
        for column in range(len(self.offsets)):
            offset = self.offsets[column]
            for slot in range(len(chosen)):
                values[column, slot] = flat[np.uint64(chosen[slot] * row_step + offset)]


@functools.lru_cache(maxsize=64)
def _offsets(columns: range | tuple[int, ...], step: int) -> Array:
    return np.array(columns, dtype=np.intp) * step


@inner
def choose_range(chosen: Array, first: int, stop: int) -> int:
    """Number a block's rows from `first` on, and return how many there are."""
    n = min(BLOCK, stop - first)
    for slot in range(n):
        chosen[slot] = first + slot
    return n


class Survey(NamedTuple):
    """What each column holds."""

    largest: Array  # In absolute value.
    missing: Array
    negative: Array
    not_binary: Array


def survey(data: Data) -> Survey:
    """One pass over a dense table."""
    cells = Cells.of(data)
    found = over_rows(
        lambda start, stop: _survey(cells, start, stop), np.maximum, len(data), 10 * data.n_columns
    )
    largest, *flags = found[:, :LANES].reshape(4, data.n_columns, LANES).max(axis=2)
    return Survey(largest, *[flag > 0 for flag in flags])


@kernel
def _survey(cells: Cells, start: int, stop: int) -> Array:
    d = len(cells.offsets)
    values, found = new_buffer(d, BLOCK), new_buffer(4 * d, LANES)
    chosen = np.empty(BLOCK, dtype=np.intp)
    for first in range(start, stop, BLOCK):
        n = choose_range(chosen, first, stop)
        cells.copy_rows(values, chosen[:n])
        for i in range(d):
            largest, missing = load(found, i, 0), load(found, d + i, 0)
            negative, not_binary = load(found, 2 * d + i, 0), load(found, 3 * d + i, 0)
            for at in range(0, n, LANES):
                x = load(values, i, at)
                largest = maximum(maximum(largest, x), 0.0 - x)
                missing = where(x == x, missing, 1.0)
                negative = where(x < 0.0, 1.0, negative)
                not_binary = maximum(not_binary, where(x == 1.0, 0.0, x * x))
            store(found, i, 0, largest)
            store(found, d + i, 0, missing)
            store(found, 2 * d + i, 0, negative)
            store(found, 3 * d + i, 0, not_binary)
    return found
