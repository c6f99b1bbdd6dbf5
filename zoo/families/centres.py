"""The Gaussian kernels cut down to what k-means needs: distances and sums."""

from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import inlined, method
from zoo.compiled.lanes import LANES, Lanes, load, splat, store, where
from zoo.data import Data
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
        for k in range(last + 1 if self.incomplete else 0):
            for at in range(0, n, LANES):
                s0 = splat(0.0)
                for i in range(len(values)):
                    a = _or_zero(load(values, i, at) - centres[k, i])
                    s0 -= a * a
                store(joint, k, at, s0)
        for k in range(0, 0 if self.incomplete else last + 1, 4):  # Four centres share each load.
            k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
            c0, c1, c2, c3 = centres[k], centres[k1], centres[k2], centres[k3]
            for at in range(0, n, LANES):
                s0 = s1 = s2 = s3 = splat(0.0)
                for i in range(np.uint64(len(c0))):
                    x = load(values, i, at)
                    s0, s1 = _less_square(s0, x - c0[i]), _less_square(s1, x - c1[i])
                    s2, s3 = _less_square(s2, x - c2[i]), _less_square(s3, x - c3[i])
                store(joint, k, at, s0)
                store(joint, k1, at, s1)
                store(joint, k2, at, s2)
                store(joint, k3, at, s3)


@inlined
def _less_square(sums: Lanes, x: Lanes) -> Lanes:
    return sums - x * x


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
        """Each row has one component, so it is added once, whatever their number."""
        values, found, d = block.values, block.scratch, len(block.values)
        counts, sums = self.counts[run], self.sums[run]
        for at in range(0, n, LANES):
            label, mass = splat(first), splat(0.0)
            for each in range(first, last):
                share = load(shares, each, at)
                label, mass = where(share == 0.0, label, each), mass + share
            store(found, 0, at, label)
            store(found, 1, at, mass)
        for slot in range(n):
            k, weight = np.uint64(np.int64(found[0, slot])), found[1, slot]
            if self.incomplete:
                for i in range(d):
                    if not np.isnan(values[i, slot]):
                        counts[k, i] += weight
                        sums[k, i] += weight * values[i, slot]
            else:
                counts[k, 0] += weight
                for i in range(np.uint64(d)):
                    sums[k, i] += weight * values[i, slot]
        for each in range(first, first if self.incomplete else last):
            for i in range(1, d):
                counts[each, i] = counts[each, 0]


class Centres:
    """A `Sweepable`."""

    def rows(self, data: Data) -> Rows:
        return DenseRows(Cells.of(data))

    def cost(self, data: Data) -> float:
        return 3 * data.n_columns

    def no_statistics(self, shape: tuple[int, int], data: Data) -> Sums:
        counts, sums = np.zeros((2, *shape, data.n_columns))
        return Sums(counts, sums, data.incomplete)
