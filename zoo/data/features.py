"""Dense discrete rows as kernels see them: a block of features, each in lanes across the rows.

A block here and an `EntryBlock` answer the same calls, so the discrete families serve both.
"""

from typing import NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating_method, method
from zoo.compiled.lanes import BLOCK, LANES, load, new_buffer, splat, store, total, where
from zoo.data.rows import Cells


class FeatureBlock(NamedTuple):
    """`values[feature, row]`. Features past the last are 0 in every row."""

    values: Array
    work: Array  # (component, row)

    @method
    def n_entries(self, slot: int) -> int:
        return len(self.values)

    @method
    def entry(self, slot: int, index: int) -> tuple[int, float]:
        return index, self.values[index, slot]

    @method
    def add_products(self, joint: Array, table: Array, run: int, n: int) -> None:
        values, n_components = self.values, len(joint)
        for k in range(0, n_components, 4):  # Four components share each load.
            for at in range(0, n, LANES):
                s0 = s1 = s2 = s3 = splat(0.0)
                for i in range(len(values)):
                    x, cell = load(values, i, at), np.uint64(i * n_components + k)
                    s0, s1 = s0 + x * table[run, cell], s1 + x * table[run, cell + np.uint64(1)]
                    s2 += x * table[run, cell + np.uint64(2)]
                    s3 += x * table[run, cell + np.uint64(3)]
                sums = s0, s1, s2, s3
                for j in range(min(4, n_components - k)):
                    store(joint, k + j, at, load(joint, k + j, at) + sums[j])

    @method
    def add_sums(self, sums: Array, shares: Array, component: int, n: int) -> None:
        values, last = self.values, len(self.values) - 1
        for i in range(0, last + 1, 4):  # Four features share each load.
            s0 = s1 = s2 = s3 = splat(0.0)
            i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            for at in range(0, n, LANES):
                share = load(shares, component, at)
                s0, s1 = s0 + share * load(values, i, at), s1 + share * load(values, i1, at)
                s2, s3 = s2 + share * load(values, i2, at), s3 + share * load(values, i3, at)
            totals = total(s0), total(s1), total(s2), total(s3)
            for j in range(min(4, last + 1 - i)):
                sums[i + j] += totals[j]


NO_LEVELS = np.empty(0, dtype=np.intp)


class DenseFeatures(NamedTuple):
    """With `firsts`, a feature for each level; otherwise the cells themselves, with 0 if missing.

    Past the columns, any further features mark the missing cells.
    """

    cells: Cells
    n_features: int
    incomplete: bool
    firsts: Array = NO_LEVELS  # Each column's first feature.

    @allocating_method
    def new_block(self, n_components: int) -> FeatureBlock:
        return FeatureBlock(new_buffer(self.n_features, BLOCK), new_buffer(n_components, BLOCK))

    @method
    def gather(self, block: FeatureBlock, chosen: Array) -> None:
        values, n_columns, stop = block.values, len(self.cells.offsets), self.n_features
        self.cells.copy_rows(values, chosen)
        if len(self.firsts):
            for column in range(n_columns - 1, -1, -1):  # Backwards, to spread out in place.
                for at in range(0, len(chosen), LANES):
                    x = load(values, column, at)
                    for level in range(stop - self.firsts[column]):
                        store(values, self.firsts[column] + level, at, x == level)
                stop = self.firsts[column]
        elif self.incomplete:
            for column in range(n_columns):
                for at in range(0, len(chosen), LANES):
                    x = load(values, column, at)
                    store(values, column, at, where(x == x, x, 0.0))
                    if stop > n_columns:
                        store(values, n_columns + column, at, where(x == x, 0.0, 1.0))
