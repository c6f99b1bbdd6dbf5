"""The distribution of the response at new inputs: a mixture of normals over draws and experts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, ndtri

from zoo.compiled.arrays import Array
from zoo.structures.gated.structure import Gated
from zoo.structures.sweep import JointDensity

_CELLS_AT_ONCE = 1 << 17


class Forecast(NamedTuple):
    """For some rows, by (run, component, row)."""

    shares: Array  # They sum to 1 for each row.
    means: Array
    variances: Array

    def gates(self) -> Array:
        return self.shares.sum(axis=0).T

    def expert_means(self) -> Array:
        return self.means.mean(axis=0).T

    def mean(self) -> Array:
        return np.einsum("rkn,rkn->n", self.shares, self.means)

    def mean_and_std(self) -> Array:
        mean = self.mean()
        squares = (self.means - mean) ** 2 + self.variances
        return np.column_stack([mean, np.sqrt(np.einsum("rkn,rkn->n", self.shares, squares))])

    def quantiles(self, levels: Array) -> Array:
        return np.column_stack([self._quantile(level) for level in levels])

    def _quantile(self, level: float) -> Array:
        """It lies between the least and the greatest of the normals' own."""
        if level > 0.5:  # The lower tail is the one that keeps its digits.
            return -self._replace(means=-self.means)._quantile(1 - level)
        spreads = np.sqrt(self.variances)
        own, margin = self.means + spreads * ndtri(level), spreads.min()

        def excess(y: Array, rows: Array) -> Array:
            below = ndtr((y - self.means[..., rows]) / spreads)
            return np.einsum("rkn,rkn->n", self.shares[..., rows], below) - level

        low, high = own.min(axis=(0, 1)), own.max(axis=(0, 1))
        reach = margin + 1e-15 * np.maximum(np.abs(low), np.abs(high))
        tolerances = {"xatol": 1e-10 * margin, "fatol": 1e-13 * level}
        rows = np.arange(len(low))
        return find_root(excess, (low - reach, high + reach), args=(rows,), tolerances=tolerances).x


def forecast(
    structure: Gated, density: JointDensity, inputs: Array, answer: Callable[[Forecast], Array]
) -> Array:
    """An answer for each row, found some rows at a time."""
    n_runs, variances = len(density.log_weights), density.components.variances[..., None]
    step, answers = max(_CELLS_AT_ONCE // max(variances.size, inputs.shape[1]), 1), []
    for first in range(0, len(inputs), step):
        log_gates, means = structure.conditionals(density, inputs[first : first + step])
        answers.append(answer(Forecast(np.exp(log_gates) / n_runs, means, variances)))
    return np.concatenate(answers)
