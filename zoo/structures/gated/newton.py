"""The softmax gate's step: one of Newton's, shortened until the gate's objective rises.

The objective is sum_n sum_k responsibility[n, k] log gate[n, k], less a quadratic penalty. It is
concave, and a rise in it is a rise in the whole objective (Jordan and Jacobs, 1994). Logits are
held in standard units, as coordinates in a basis of the vectors that sum to 0 over the experts.
"""

import functools
from typing import Any

import numpy as np
from scipy.linalg import helmert

from zoo.compiled.arrays import Array, sum_per_run
from zoo.compiled.linalg import whiten
from zoo.data import Data
from zoo.families.gaussian.moments import Moments
from zoo.structures.gated.kernels import GatedDensity, Pass
from zoo.structures.gated.tally import GatedTally
from zoo.structures.gated.units import Units
from zoo.structures.sweep import JointDensity, sweep

_MOST_TRIALS = 12
_FREE_STRIDE = 10.0
"""A step changes no coordinate by more than this plus the largest coordinate."""


@functools.cache
def zero_sum_basis(n_components: int) -> Array:
    """Orthonormal rows, of shape (n_components - 1, n_components)."""
    return helmert(n_components)


def to_logits(units: Units, coordinates: Array) -> Array:
    """Lines for each run, from flat coordinates."""
    size = len(units.line_scales)
    stacked = coordinates.reshape(len(coordinates), coordinates.shape[1] // size, size)
    return zero_sum_basis(stacked.shape[1] + 1).T @ stacked / units.line_scales


def _in_basis(by_component: Array) -> Array:
    return (zero_sum_basis(by_component.shape[1]) @ by_component).reshape(len(by_component), -1)


def assigned_sums(units: Units, moments: Moments) -> Array:
    """Of (1, centred inputs), under the responsibilities."""
    return moments.counts * units.design_means(moments.means)


def newton_step(units: Units, data: Data, tally: GatedTally, penalty: Array) -> tuple[Array, Array]:
    """Better coordinates, and the whitener of the objective's curvature before the step.

    `penalty` is the precision of one line, in standard units.
    """
    scales, n_components = units.line_scales, tally.logits.shape[1]
    precision = np.kron(np.eye(n_components - 1), penalty)
    start = _in_basis(tally.logits * scales)
    assigned = _in_basis(assigned_sums(units, tally.moments) / scales)

    def objective(runs: Any, coordinates: Array, derivatives: bool = False) -> tuple[Array, Any]:
        logits = to_logits(units, coordinates)
        no_lines, zeros = np.empty((len(logits), 0, len(scales))), np.zeros(logits.shape[:2])
        density = GatedDensity(units.centre, logits, no_lines, np.empty((0, 0)))
        family = Pass(centre=units.centre, gates=derivatives, pairs=derivatives)
        log_sums, sums = sweep(family, data, JointDensity(zeros, density))
        linear = assigned[runs] - coordinates @ precision / 2
        return np.vecdot(linear, coordinates) - log_sums, sums.components

    height, sums = objective(slice(None), start, derivatives=True)
    slope = assigned - _in_basis(sums.gates / scales) - start @ precision
    curvature = _curvature(units, sums.pairs, n_components) + precision
    index = np.arange(len(precision))
    # Where the gate is a step, the curvature vanishes.
    curvature[:, index, index] *= 1 + 1e-13
    curvature[:, index, index] += 1e-15 * data.total_weight
    whiteners = whiten(curvature)[0]
    step = np.vecmat(np.matvec(whiteners, slope), whiteners)
    stride = _FREE_STRIDE + np.abs(start).max(axis=1)
    step /= np.maximum(np.abs(step).max(axis=1) / stride, 1)[:, None]

    rounding = 2e-16 * data.total_weight * (1 + sum_per_run(np.abs(start)))
    end, runs = start.copy(), np.arange(len(start))
    for _ in range(_MOST_TRIALS):
        runs = runs[np.vecdot(slope[runs], step[runs]) > 2 * rounding[runs]]
        if not len(runs):
            break
        trial = start[runs] + step[runs]
        rose = objective(runs, trial)[0] > height[runs] + rounding[runs]
        end[runs[rose]], runs, step = trial[rose], runs[~rose], step / 3
    return end, whiteners


def _curvature(units: Units, pairs: Moments, n_components: int) -> Array:
    """By diag(g) - g g^T = sum over pairs of g_k g_l (e_k - e_l)(e_k - e_l)^T, with no 1 - g_k."""
    design = units.design_means(pairs.means)
    products = pairs.counts[..., None] * design[..., None] * design[..., None, :]
    products[..., 1:, 1:] += pairs.scatter[:, :, 0, :-1, :-1]
    products /= units.line_scales * units.line_scales[:, None]
    (first, second), every = np.tril_indices(n_components, -1), np.arange(n_components)
    blocks = np.zeros((n_components, n_components, len(products), *products.shape[2:]))
    blocks[first, second] = blocks[second, first] = -products.swapaxes(0, 1)
    blocks[every, every] = -blocks.sum(axis=1)
    basis, size = zero_sum_basis(n_components), (n_components - 1) * design.shape[-1]
    blocks = np.tensordot(basis, np.tensordot(basis, blocks, axes=1), axes=(1, 1))
    return blocks.transpose(2, 0, 3, 1, 4).reshape(-1, size, size)
