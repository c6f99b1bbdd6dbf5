"""The Gaussian kernels cut down to what k-means needs: distances and sums."""

from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import inlined, method
from zoo.compiled.lanes import LANES, Lanes, load, splat, store, total, where
from zoo.data import Data
from zoo.data.rows import Cells
from zoo.families.base import Rows
from zoo.families.dirichlet import held_positive
from zoo.families.gaussian.rows import DenseRows


class Distances(NamedTuple):
    """Minus the squared distance to each centre, over the cells that are present."""

    centres: Array  # (run, component, column)
    incomplete: bool

    @method
    def add_to(self, joint: Array, run: int, block: Any, n: int) -> None:
        centres, last = self.centres[run], len(joint) - 1
        for k in range(0, last + 1, 2):  # Two centres share each load.
            other = min(k + 1, last)
            for at in range(0, n, LANES):
                near, far = load(joint, k, at), load(joint, other, at)
                for i in range(centres.shape[1]):
                    x = load(block.values, i, at)
                    a, b = x - centres[k, i], x - centres[other, i]
                    if self.incomplete:
                        a, b = _or_zero(a), _or_zero(b)
                    near, far = near - a * a, far - b * b
                store(joint, k, at, near)
                store(joint, other, at, far)


@inlined
def _or_zero(x: Lanes) -> Lanes:
    return where(x == x, x, 0.0)


class Sums(NamedTuple):
    """Each column's weighted count and sum."""

    counts: Array  # (run, component, column)
    sums: Array
    incomplete: bool

    @property
    def means(self) -> Array:
        """0 where there is no row."""
        return self.sums / np.where(self.counts > 0, self.counts, 1)

    def merge(self, other: "Sums") -> "Sums":
        return Sums(self.counts + other.counts, self.sums + other.sums, self.incomplete)

    def held_within(self, valid: "Sums") -> "Sums":
        return self._replace(counts=held_positive(self.counts, valid.counts))

    @method
    def absorb(
        self, run: int, first: int, last: int, block: Any, n: int, shares: Array, noise: int
    ) -> None:
        values, d = block.values, len(block.values)
        for k in range(first, last):
            counts, sums, size = self.counts[run, k], self.sums[run, k], splat(0.0)
            if self.incomplete:
                for i in range(d):
                    size = mass = splat(0.0)
                    for at in range(0, n, LANES):
                        x, share = load(values, i, at), load(shares, k, at)
                        size, mass = size + where(x == x, share, 0.0), mass + share * _or_zero(x)
                    counts[i], sums[i] = counts[i] + total(size), sums[i] + total(mass)
                continue
            for at in range(0, n, LANES):
                size += load(shares, k, at)
            count = total(size)
            for i in range(0, d if count else 0, 4):  # Four columns share each load.
                s0 = s1 = s2 = s3 = splat(0.0)
                i1, i2, i3 = min(i + 1, d - 1), min(i + 2, d - 1), min(i + 3, d - 1)
                for at in range(0, n, LANES):
                    share = load(shares, k, at)
                    s0, s1 = s0 + share * load(values, i, at), s1 + share * load(values, i1, at)
                    s2, s3 = s2 + share * load(values, i2, at), s3 + share * load(values, i3, at)
                totals = total(s0), total(s1), total(s2), total(s3)
                for j in range(min(4, d - i)):
                    counts[i + j], sums[i + j] = counts[i + j] + count, sums[i + j] + totals[j]


class Centres:
    """A `Sweepable`."""

    def rows(self, data: Data) -> Rows:
        return DenseRows(Cells.of(data))

    def cost(self, data: Data) -> float:
        return 3 * data.n_columns

    def no_statistics(self, shape: tuple[int, int], data: Data) -> Sums:
        return Sums(*np.zeros((2, *shape, data.n_columns)), data.incomplete)
