"""The Gaussian kernels cut down to what k-means needs: distances and sums."""

from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import inlined, method
from zoo.compiled.lanes import LANES, Lanes, load, splat, store, total, where
from zoo.data import Data
from zoo.data.features import add_weighted_sums
from zoo.data.rows import Cells
from zoo.families.base import Rows
from zoo.families.dirichlet import held_positive
from zoo.families.gaussian.rows import DenseRows


class Distances(NamedTuple):
    """Minus the squared distance to each centre, over the cells that are present.

    It replaces the joint, since k-means has no weights.
    """

    centres: Array  # (run, component, column)
    incomplete: bool

    @method
    def add_to(self, joint: Array, run: int, block: Any, n: int) -> None:
        centres, values, last = self.centres[run], block.values, len(joint) - 1
        for k in range(0, last + 1, 4):  # Four centres share each load.
            c0, c1 = centres[k], centres[min(k + 1, last)]
            c2, c3 = centres[min(k + 2, last)], centres[min(k + 3, last)]
            for at in range(0, n, LANES):
                s0 = s1 = s2 = s3 = splat(0.0)
                for i in range(np.uint64(len(c0))):
                    x = load(values, i, at)
                    a, b, c, d = x - c0[i], x - c1[i], x - c2[i], x - c3[i]
                    if self.incomplete:
                        a, b, c, d = _or_zero(a), _or_zero(b), _or_zero(c), _or_zero(d)
                    s0, s1, s2, s3 = s0 - a * a, s1 - b * b, s2 - c * c, s3 - d * d
                store(joint, min(k + 3, last), at, s3)
                store(joint, min(k + 2, last), at, s2)
                store(joint, min(k + 1, last), at, s1)
                store(joint, k, at, s0)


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
            for i in range(d):
                counts[i] += count
            add_weighted_sums(sums, values, shares, k, n)


class Centres:
    """A `Sweepable`."""

    def rows(self, data: Data) -> Rows:
        return DenseRows(Cells.of(data))

    def cost(self, data: Data) -> float:
        return 3 * data.n_columns

    def no_statistics(self, shape: tuple[int, int], data: Data) -> Sums:
        return Sums(*np.zeros((2, *shape, data.n_columns)), data.incomplete)
