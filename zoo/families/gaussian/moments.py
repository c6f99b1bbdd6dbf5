"""The Gaussian's statistics, and the kernel that gathers them.

It centres the rows first. Raw moments would be a little cheaper, but lose every digit of a tight
cluster that lies far from the origin.
"""

from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import inlined, inner, method
from zoo.compiled.lanes import LANES, Lanes, load, splat, sqrt, store, total, where
from zoo.families.dirichlet import held_positive


class Moments(NamedTuple):
    """Weighted counts, means, and sums of outer products about those means."""

    counts: Array  # (run, component, block): missing cells make the blocks' differ
    means: Array  # (run, component, column)
    scatter: Array  # (run, component, block, p, p)

    def merge(self, other: "Moments") -> "Moments":
        """Chan, Golub and LeVeque's (1979) update."""
        counts = self.counts + other.counts
        share = np.divide(other.counts, counts, out=np.zeros_like(counts), where=counts > 0)
        shift = other.means - self.means
        between = self.outer(shift, self.counts * share)
        return Moments(counts, self.means + share * shift, self.scatter + other.scatter + between)

    def scaled(self, factor: float) -> "Moments":
        return Moments(self.counts * factor, self.means, self.scatter * factor)

    def held_within(self, valid: "Moments") -> "Moments":
        return self._replace(counts=held_positive(self.counts, valid.counts))

    def outer(self, vectors: Array, multiples: Array) -> Array:
        """multiple * vector @ vector.T for each component, in the blocks of `scatter`."""
        columns = vectors.reshape(*vectors.shape[:2], -1, self.scatter.shape[-1], 1)
        return multiples[..., None, None] * (columns * columns.mT)

    def constant_columns(self) -> Array:
        """Which columns have one value, to rounding, in all of the first run's components."""
        counts, means = self.counts[0], self.means[0]
        sums = self.scatter[0].diagonal(axis1=2, axis2=3).reshape(means.shape)
        shifts = means - means[counts.argmax(axis=0), np.arange(means.shape[1])]
        return (sums + counts * shifts**2 <= counts * (1e-14 * means) ** 2).all(axis=0)

    def about(self, centres: Array) -> Array:
        """The sums of outer products about other centres than the means."""
        return self.scatter + self.outer(self.means - centres, self.counts)

    @method
    def absorb(
        self, run: int, first: int, last: int, block: Any, n: int, shares: Array, noise: int
    ) -> None:
        block.spread(self.scatter[run], first, last, n, shares, noise)
        for k in range(first, last):
            counts, mean, scatter = self.counts[run, k], self.means[run, k], self.scatter[run, k]
            block.fill_in(k, n)
            if scatter.shape[1] > 1:
                _absorb_together(counts, mean, scatter[0], block, n, shares, k)
            else:
                _absorb_apart(counts, mean, scatter, block.values, n, shares, k)


# Both of these follow `Moments.merge`, with the block as the other set of rows.


@inner
def _absorb_apart(
    counts: Array, mean: Array, scatter: Array, values: Array, n: int, shares: Array, k: int
) -> None:
    for i in range(len(mean)):
        sizes = sums = squares = splat(0.0)
        for at in range(0, n, LANES):
            x, share = load(values, i, at), load(shares, k, at)
            sizes, sums = where(x == x, sizes + share, sizes), where(x == x, sums + share * x, sums)
        count = total(sizes)
        if count != 0:
            block_mean = total(sums) / count
            for at in range(0, n, LANES):
                x = load(values, i, at) - block_mean
                squares = where(x == x, squares + x * x * load(shares, k, at), squares)
            shift, new_share = block_mean - mean[i], count / (counts[i] + count)
            scatter[i, 0, 0] += total(squares) + shift * shift * counts[i] * new_share
            mean[i] += shift * new_share
            counts[i] += count


@inner
def _absorb_together(
    counts: Array, mean: Array, scatter: Array, block: Any, n: int, shares: Array, k: int
) -> None:
    values, centred, shift = block.values, block.scratch, block.narrow_scratch
    n_columns, sizes = len(mean), splat(0.0)
    for at in range(0, n, LANES):
        share = load(shares, k, at)
        sizes += share
        store(centred, n_columns, at, sqrt(share))
    count = total(sizes)
    if count != 0:
        new_share = count / (counts[0] + count)
        for i in range(n_columns):
            block_mean = _dot(shares, k, values, i, n) / count
            for at in range(0, n, LANES):
                root_share = load(centred, n_columns, at)
                store(centred, i, at, (load(values, i, at) - block_mean) * root_share)
            shift[i, 0] = (block_mean - mean[i]) * np.sqrt(counts[0] * new_share)
            mean[i] += (block_mean - mean[i]) * new_share
        counts[0] += count
        _add_products(scatter, centred, shift, n)


@inlined
def _dot(left: Array, i: int, right: Array, j: int, n: int) -> float:
    products = splat(0.0)
    for at in range(0, n, LANES):
        products += load(left, i, at) * load(right, j, at)
    return total(products)


@inner
def _add_products(scatter: Array, centred: Array, shift: Array, n: int) -> None:
    """scatter += centred @ centred.T + shift @ shift.T, three rows by three at a time."""
    n_columns = len(scatter)
    odd = n_columns % 3
    for j in range(odd):
        for i in range(j, n_columns):
            scatter[i, j] += _dot(centred, i, centred, j, n)
    for i in range(odd, n_columns, 3):
        for j in range(odd, i + 1, 3):
            top = middle = bottom = (splat(0.0), splat(0.0), splat(0.0))
            for at in range(0, n, LANES):
                right = load(centred, j, at), load(centred, j + 1, at), load(centred, j + 2, at)
                top = _add_multiples(top, load(centred, i, at), right)
                middle = _add_multiples(middle, load(centred, i + 1, at), right)
                bottom = _add_multiples(bottom, load(centred, i + 2, at), right)
            _add_totals(scatter[i], j, top)
            _add_totals(scatter[i + 1], j, middle)
            _add_totals(scatter[i + 2], j, bottom)
    for i in range(n_columns):
        for j in range(i + 1):
            scatter[i, j] = scatter[j, i] = scatter[i, j] + shift[i, 0] * shift[j, 0]


@inlined
def _add_multiples(sums: tuple[Lanes, ...], x: Lanes, y: tuple[Lanes, ...]) -> Lanes:
    return sums[0] + x * y[0], sums[1] + x * y[1], sums[2] + x * y[2]


@inlined
def _add_totals(row: Array, j: int, sums: tuple[Lanes, ...]) -> None:
    row[j] += total(sums[0])
    row[j + 1] += total(sums[1])
    row[j + 2] += total(sums[2])
