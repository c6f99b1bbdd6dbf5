"""Rows as kernels see them: a block at a time, column by column, in cache."""

from typing import NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating_method, method
from zoo.compiled.lanes import BLOCK, LANES, new_buffer


class DenseBlock(NamedTuple):
    """Up to `BLOCK` rows, transposed, and working space for the family that reads them."""

    values: Array  # (column, row)
    scratch: Array  # (column, row)
    narrow_scratch: Array  # (column, lane)


class DenseRows(NamedTuple):
    """A view of a matrix in either memory order, so that one compiled kernel reads both."""

    cells: Array
    n_columns: int
    row_step: int
    column_step: int

    @classmethod
    def of(cls, matrix: Array) -> "DenseRows":
        """View a contiguous matrix."""
        n_rows, n_columns = matrix.shape
        cells = matrix.ravel(order="K")
        cells.flags.writeable = False
        if matrix.flags.c_contiguous:
            return cls(cells, n_columns, n_columns, 1)
        return cls(cells, n_columns, 1, n_rows)

    @allocating_method
    def new_block(self) -> DenseBlock:
        n = self.n_columns
        return DenseBlock(new_buffer(n, BLOCK), new_buffer(n + 1, BLOCK), new_buffer(n, LANES))

    @method
    def gather(self, block: DenseBlock, chosen: Array) -> None:
        """Copy the chosen rows into the block."""
        cells, values = self.cells, block.values
        for column in range(self.n_columns):
            offset = column * self.column_step
            for slot in range(len(chosen)):
                values[column, slot] = cells[np.uint64(chosen[slot] * self.row_step + offset)]
