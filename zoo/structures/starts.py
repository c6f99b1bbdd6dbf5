"""Varied first guesses at which rows belong together."""

from collections.abc import Sequence

import numpy as np

from zoo.compiled.arrays import Array
from zoo.data import Data
from zoo.families.gaussian import Gaussian
from zoo.families.gaussian.kernels import GaussianDensity
from zoo.structures.scoring import score_rows
from zoo.structures.sweep import Assignment, JointDensity, sweep

_LLOYD_STEPS = 4


def propose_labels(
    views: Sequence[Array], weights: Array, n_components: int, count: int, rng: np.random.Generator
) -> Array:
    """`count` labellings of the rows. Each view places the rows as points in its own way.

    k-means finds round, even clusters at once, but nearly always the same ones. The cruder
    starts are there to find what it cannot: nested, parallel or small components.
    """
    labels = np.empty((count, len(weights)), dtype=np.intp)
    kinds = [_k_means, _far_apart_rows, _random_rows, _neighbourhoods]
    plans = [(kind, view) for kind in kinds for view in views]
    for turn, (kind, view) in enumerate(plans[:count]):
        chosen = labels[turn :: len(plans)]
        chosen[:] = kind(Data(view, (), weights=weights), n_components, len(chosen), rng)
    return labels


def _k_means(data: Data, n_components: int, count: int, rng: np.random.Generator) -> Array:
    trials = 2 + int(np.log(n_components))
    centres = seed_centres(data, n_components, count, rng, trials)
    for _ in range(_LLOYD_STEPS):
        tally = sweep(Gaussian("spherical"), data, _around(centres), Assignment.NEAREST)[1]
        centres = tally.components.means
    return _nearest(data, centres)


def _far_apart_rows(data: Data, n_components: int, count: int, rng: np.random.Generator) -> Array:
    return _nearest(data, seed_centres(data, n_components, count, rng, trials=1))


def _random_rows(data: Data, n_components: int, count: int, rng: np.random.Generator) -> Array:
    return _nearest(data, data.values[_choose(data.row_weights, rng.random((count, n_components)))])


def _neighbourhoods(data: Data, n_components: int, count: int, rng: np.random.Generator) -> Array:
    """One component fewer, and then a last one from the rows around a random row."""
    labels = _k_means(data, max(n_components - 1, 1), count, rng)
    centres = data.values[_choose(data.row_weights, rng.random(count))]
    distances = _squared_distances(data.values, centres)
    smallest = min(2 * data.n_columns + 2, len(data) / n_components)
    sizes = np.geomspace(smallest, len(data) / n_components, count).astype(np.intp)
    radii = np.sort(distances, axis=1)[np.arange(count), sizes - 1]
    return np.where(distances <= radii[:, None], n_components - 1, labels)


def seed_centres(
    data: Data, n_components: int, count: int, rng: np.random.Generator, trials: int
) -> Array:
    """k-means++ (Arthur and Vassilvitskii, 2007), keeping the best of `trials` at each step."""
    points, weights, runs = data.values, data.row_weights, np.arange(count)
    centres = np.empty((count, n_components, data.n_columns))
    centres[:, 0] = points[_choose(weights, rng.random(count))]
    nearest = _squared_distances(points, centres[:, 0])
    for component in range(1, n_components):
        candidates = points[_choose(nearest * weights, rng.random((count, trials)))]
        distances = np.minimum(nearest[:, None], _squared_distances(points, candidates))
        best = (distances @ weights).argmin(axis=1)
        centres[:, component], nearest = candidates[runs, best], distances[runs, best]
    return centres


def _choose(masses: Array, uniforms: Array) -> Array:
    """Rows drawn in proportion to their masses, which are shared or one set for each run."""
    bounds = masses.cumsum(axis=-1)[..., None, :]
    return (bounds < uniforms[..., None] * bounds[..., -1:]).sum(axis=-1).reshape(uniforms.shape)


def _squared_distances(points: Array, centres: Array) -> Array:
    lengths = np.einsum("nd,nd->n", points, points) + (centres**2).sum(axis=-1, keepdims=True)
    return np.maximum(lengths - 2 * centres @ points.T, 0)


def _around(centres: Array) -> JointDensity:
    zeros, unit = np.zeros(centres.shape[:2]), np.ones((len(centres), 1, 1, 1, 1))
    return JointDensity(zeros, GaussianDensity(centres, unit, zeros))


def _nearest(data: Data, centres: Array) -> Array:
    return score_rows(data, _around(centres), labels=True).labels
