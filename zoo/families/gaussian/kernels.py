"""The two Gaussian kernels: scoring a block of rows, and gathering its moments.

Both centre the rows first. Raw moments would be a little cheaper, but lose every digit of a tight
cluster that lies far from the origin.
"""

from typing import NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import inlined, inner, method
from zoo.compiled.lanes import LANES, Lanes, load, log, splat, sqrt, store, total
from zoo.data.rows import DenseBlock


class GaussianDensity(NamedTuple):
    """log density = offset - d / 2, with d the squared length of whitener @ (x - mean).

    With `degrees` it is Student's t, and d / 2 becomes (degrees + size) / 2 * log(1 + d / degrees)
    for each set of `size` columns that share a variance. Shared whiteners have an axis of length 1.
    """

    means: Array  # (run, component, column)
    whiteners: Array  # (run, component, block, p, p), lower triangular
    offsets: Array  # (run, component)
    degrees: Array = np.empty((0, 0))  # (run, component)

    @property
    def cost(self) -> int:
        return self.means.shape[-1] * (self.whiteners.shape[-1] + 8)

    @method
    def add_to(self, joint: Array, run: int, block: DenseBlock, n: int) -> None:
        values, n_columns = block.values, self.means.shape[2]
        _, n_whiteners, n_blocks, p, _ = self.whiteners.shape
        for k in range(self.means.shape[1]):
            mean, whitener = self.means[run, k], self.whiteners[run, min(k, n_whiteners - 1)]
            offset = self.offsets[run, k]
            degrees = self.degrees[run, k] if self.degrees.size else 0.0
            # Columns with variances of their own have independent t distributions.
            size = n_columns // n_blocks if degrees else n_columns
            for first in range(0, n_columns, size):
                for at in range(0, n, LANES):
                    if p == 1:
                        distance = _scaled_distance(values, at, mean, whitener, first, first + size)
                    else:
                        distance = _whitened_distance(block, at, mean, whitener[0])
                    if degrees:
                        distance = (degrees + size) * log(1.0 + distance / degrees)
                    store(joint, k, at, load(joint, k, at) + (offset - 0.5 * distance))
                offset = 0.0


@inlined
def _scaled_distance(
    values: Array, at: int, mean: Array, whitener: Array, first: int, last: int
) -> Lanes:
    distance = splat(0.0)
    for i in range(first, last):
        z = (load(values, i, at) - mean[i]) * whitener[min(i, len(whitener) - 1), 0, 0]
        distance += z * z
    return distance


@inlined
def _whitened_distance(block: DenseBlock, at: int, mean: Array, whitener: Array) -> Lanes:
    centred, n_columns = block.narrow_scratch, len(mean)
    for i in range(n_columns):
        store(centred, i, 0, load(block.values, i, at) - mean[i])
    distance = splat(0.0)
    for i in range(n_columns % 4):
        z = splat(0.0)
        for j in range(i + 1):
            z += load(centred, j, 0) * whitener[i, j]
        distance += z * z
    for i in range(n_columns % 4, n_columns, 4):  # Four sums at a time share each load.
        z0 = z1 = z2 = z3 = splat(0.0)
        w0, w1, w2, w3 = whitener[i], whitener[i + 1], whitener[i + 2], whitener[i + 3]
        for j in range(i + 4):
            x = load(centred, j, 0)
            z0, z1, z2, z3 = z0 + x * w0[j], z1 + x * w1[j], z2 + x * w2[j], z3 + x * w3[j]
        distance += z0 * z0 + z1 * z1 + z2 * z2 + z3 * z3
    return distance


class Moments(NamedTuple):
    """Weighted counts, means, and sums of outer products about those means."""

    counts: Array  # (run, component)
    means: Array  # (run, component, column)
    scatter: Array  # (run, component, block, p, p)

    def merge(self, other: "Moments") -> "Moments":
        """Chan, Golub and LeVeque's (1979) update."""
        counts = self.counts + other.counts
        share = np.divide(other.counts, counts, out=np.zeros_like(counts), where=counts > 0)
        shift = other.means - self.means
        between = self.outer(shift, self.counts * share)
        means = self.means + share[..., None] * shift
        return Moments(counts, means, self.scatter + other.scatter + between)

    def outer(self, vectors: Array, multiples: Array) -> Array:
        """multiple * vector @ vector.T for each component, in the blocks of `scatter`."""
        columns = vectors.reshape(*vectors.shape[:2], -1, self.scatter.shape[-1], 1)
        return multiples[..., None, None, None] * (columns * columns.mT)

    @method
    def absorb(self, run: int, component: int, block: DenseBlock, n: int, shares: Array) -> None:
        values, centred, shift = block.values, block.scratch, block.narrow_scratch
        mean, scatter = self.means[run, component], self.scatter[run, component]
        n_columns = len(mean)
        counts = splat(0.0)
        for at in range(0, n, LANES):
            share = load(shares, component, at)
            counts += share
            store(centred, n_columns, at, sqrt(share))
        count = total(counts)
        if count == 0:
            return
        # As in `merge`, with the block as the other set of rows.
        before = self.counts[run, component]
        self.counts[run, component] = before + count
        new_share = count / (before + count)
        for i in range(n_columns):
            block_mean = _dot(shares, component, values, i, n) / count
            for at in range(0, n, LANES):
                root_share = load(centred, n_columns, at)
                store(centred, i, at, (load(values, i, at) - block_mean) * root_share)
            shift[i, 0] = (block_mean - mean[i]) * np.sqrt(before * new_share)
            mean[i] += (block_mean - mean[i]) * new_share
        if scatter.shape[1] > 1:
            _add_products(scatter[0], centred, shift, n)
        else:
            for i in range(n_columns):
                scatter[i, 0, 0] += _dot(centred, i, centred, i, n) + shift[i, 0] ** 2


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
