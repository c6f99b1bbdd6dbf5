"""Rows of numbers as the Gaussian kernels see them, when no cell has to be filled in."""

from typing import Any, NamedTuple

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating_method, method
from zoo.compiled.lanes import BLOCK, LANES, Lanes, new_buffer, splat
from zoo.data.rows import Cells


class Block(NamedTuple):
    """Up to `BLOCK` rows, transposed. Its methods are those that `gaps.GappyBlock` gives work."""

    values: Array  # (column, row)
    scratch: Array  # (column, row)
    narrow_scratch: Array  # (column, lane)

    @method
    def is_whole(self) -> bool:
        return True

    @method
    def condition(self, density: Any, run: int, joint: Array, n: int) -> None:
        pass

    @method
    def fill_in(self, component: int, n: int) -> None:
        pass

    @method
    def n_missing(self, at: int) -> Lanes:
        return splat(0.0)

    @method
    def spread(
        self, scatter: Array, first: int, last: int, n: int, shares: Array, noise: int
    ) -> None:
        pass


class DenseRows(NamedTuple):
    cells: Cells

    @allocating_method
    def new_block(self, n_components: int) -> Block:
        d = len(self.cells.offsets)
        return Block(new_buffer(d, BLOCK), new_buffer(d + 1, BLOCK), new_buffer(d, LANES))

    @method
    def gather(self, block: Block, chosen: Array) -> None:
        self.cells.copy_rows(block.values, chosen)
