"""The Gaussian's density, and the kernel that scores a block of rows by it."""

from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import inlined, inner, method
from zoo.compiled.lanes import LANES, Lanes, load, log, splat, store, where


class GaussianDensity(NamedTuple):
    """log density = offsets - d / 2, with d the squared length of whitener @ (x - mean).

    With `degrees` it is Student's t over each of some equal sets of columns: where j cells of a set
    are present, -d / 2 becomes constants[j] - (degrees + j) / 2 * log(1 + d * shrinks).
    Shared whiteners have an axis of length 1. A missing cell is integrated out.
    """

    means: Array  # (run, component, column)
    whiteners: Array  # (run, component, block, p, p), lower triangular
    offsets: Array  # (run, component, block)
    degrees: Array = np.empty((0, 0, 0))  # (run, component, set)
    shrinks: Array = np.empty((0, 0, 0))
    constants: Array = np.empty((0, 0, 0, 0))  # (run, component, set, cells present)

    @method
    def add_to(self, joint: Array, run: int, block: Any, n: int) -> None:
        n_columns, p = self.means.shape[2], self.whiteners.shape[3]
        size = n_columns // self.degrees.shape[2] if self.degrees.size else n_columns
        block.condition(self, run, joint, n)
        shared = p > 1 and self.whiteners.shape[1] == 1 < len(joint) and block.is_whole()
        if shared:
            _whiten_rows(block, n, self.means[run, 0], self.whiteners[run, 0, 0])
        for k in range(self.means.shape[1]):
            mean, offsets = self.means[run, k], self.offsets[run, k]
            whitener = self.whiteners[run, k % self.whiteners.shape[1]]
            block.fill_in(k, n)
            if shared:
                _whiten_mean(block.narrow_scratch, mean, self.means[run, 0], whitener[0])
            for part in range(n_columns // size):
                for at in range(0, n, LANES):
                    if p == 1:
                        distance, offset, present = _scaled_distance(
                            block.values, at, mean, whitener, offsets, part * size, size
                        )
                    else:
                        if shared:
                            distance = _plain_distance(block.scratch, at, block.narrow_scratch)
                        else:
                            distance = _whitened_distance(block, at, mean, whitener[0])
                        offset, present = splat(offsets[0]), n_columns - block.n_missing(at)
                    if self.degrees.size:
                        degrees = self.degrees[run, k, part]
                        distance = (degrees + present) * log(
                            1.0 + distance * self.shrinks[run, k, part]
                        )
                        constants = self.constants[run, k, part]
                        for j in range(size if p > 1 and block.is_whole() else 1, size + 1):
                            offset += where(present == j, constants[j], 0.0)
                    store(joint, k, at, load(joint, k, at) + (offset - 0.5 * distance))


@inlined
def _scaled_distance(
    values: Array, at: int, mean: Array, whitener: Array, offsets: Array, first: int, size: int
) -> tuple[Lanes, Lanes, Lanes]:
    """Over the cells that are present: the distance, the sum of their offsets, and their number."""
    distance = offset = present = splat(0.0)
    for i in range(first, first + size):
        x = load(values, i, at)
        z = (x - mean[i]) * whitener[min(i, len(whitener) - 1), 0, 0]
        distance = where(x == x, distance + z * z, distance)
        offset = where(x == x, offset + offsets[i], offset)
        present = where(x == x, present + 1.0, present)
    return distance, offset, present


@inner
def _whiten_rows(block: Any, n: int, origin: Array, whitener: Array) -> None:
    """Where components share a covariance, the rows are whitened once, into `scratch`."""
    centred, n_columns = block.narrow_scratch, len(origin)
    for at in range(0, n, LANES):
        _centre(centred, block.values, at, origin)
        for i in range(n_columns % 4):
            store(block.scratch, i, at, _one_score(centred, whitener, i))
        for i in range(n_columns % 4, n_columns, 4):
            z0, z1, z2, z3 = _four_scores(centred, whitener, i)
            store(block.scratch, i, at, z0)
            store(block.scratch, i + 1, at, z1)
            store(block.scratch, i + 2, at, z2)
            store(block.scratch, i + 3, at, z3)


@inner
def _whiten_mean(out: Array, mean: Array, origin: Array, whitener: Array) -> None:
    for i in range(len(mean)):
        score = 0.0
        for j in range(i + 1):
            score += whitener[i, j] * (mean[j] - origin[j])
        out[i, 0] = score


@inlined
def _plain_distance(values: Array, at: int, centre: Array) -> Lanes:
    even = odd = splat(0.0)
    for i in range(len(centre)):
        z = load(values, i, at) - centre[i, 0]
        even, odd = odd, even + z * z
    return even + odd


@inlined
def _whitened_distance(block: Any, at: int, mean: Array, whitener: Array) -> Lanes:
    centred, n_columns, distance = block.narrow_scratch, len(mean), splat(0.0)
    _centre(centred, block.values, at, mean)
    for i in range(n_columns % 4):
        z = _one_score(centred, whitener, i)
        distance += z * z
    for i in range(n_columns % 4, n_columns, 4):
        z0, z1, z2, z3 = _four_scores(centred, whitener, i)
        distance += z0 * z0 + z1 * z1 + z2 * z2 + z3 * z3
    return distance


@inlined
def _centre(centred: Array, values: Array, at: int, mean: Array) -> None:
    for i in range(len(mean)):
        store(centred, i, 0, load(values, i, at) - mean[i])


@inlined
def _one_score(centred: Array, whitener: Array, i: int) -> Lanes:
    z = splat(0.0)
    for j in range(i + 1):
        z += load(centred, j, 0) * whitener[i, j]
    return z


@inlined
def _four_scores(centred: Array, whitener: Array, i: int) -> tuple[Lanes, ...]:
    """Four sums at a time share each load."""
    z0 = z1 = z2 = z3 = splat(0.0)
    w0, w1, w2, w3 = whitener[i], whitener[i + 1], whitener[i + 2], whitener[i + 3]
    for j in range(i + 4):
        x = load(centred, j, 0)
        z0, z1, z2, z3 = z0 + x * w0[j], z1 + x * w1[j], z2 + x * w2[j], z3 + x * w3[j]
    return z0, z1, z2, z3
