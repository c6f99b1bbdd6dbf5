"""Where a search begins: the rows it tries starts on, and the starts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from zoo.compiled.arrays import Array, Point, concatenate, map_arrays
from zoo.data import Data, read_hyperparameter
from zoo.inference.problem import Problem
from zoo.structures.scoring import score_rows
from zoo.structures.sweep import JointDensity, Tally

_LEAST_TRIAL_ROWS = 2000
_FEWEST_STARTS, _MOST_STARTS = 12, 60
_TRIAL_WORK = 1e8
"""Multiply-adds for one sweep of all the starts, where that allows more than the fewest."""


def trial_problem(problem: Problem, rng: np.random.Generator) -> Problem:
    """The problem itself if it is small, or else a weighted subsample of it.

    Half of the subsample goes to the rows that one component explains worst, so that it seldom
    misses a small, distant cluster: a lightweight coreset (Bachem, Lucic and Krause, 2018).
    """
    data, n_components = problem.data, problem.n_components
    per_column = problem.structure.n_parameters(n_components, data) // data.n_columns
    size = max(_LEAST_TRIAL_ROWS, 100 * n_components, 20 * per_column)
    if len(data) <= 2 * size:
        return problem
    pilot = data.thin(size)
    density = _one_component(problem, pilot)
    scores = score_rows(pilot, density).log_density[0]
    top = scores.max()
    usual = np.average(top - scores, weights=pilot.weights) + 1e-9

    rows, weights = [], []
    for first, chunk in data.chunks():
        surprise = np.maximum(top - score_rows(chunk, density).log_density[0], 0) / usual
        chances = np.minimum(chunk.row_weights * (1 + surprise) * size / 2 / data.total_weight, 1)
        chosen = np.flatnonzero(rng.random(len(chunk)) < chances)
        rows.append(first + chosen)
        weights.append(chunk.row_weights[chosen] / chances[chosen])
    return replace(problem, data=data.take(np.concatenate(rows), np.concatenate(weights)))


def _one_component(problem: Problem, data: Data) -> JointDensity:
    labels = np.zeros((1, len(data)), dtype=np.intp)
    posterior = problem.prior.update(problem.structure.tally(data, labels, problem.n_components))
    return map_arrays(lambda array: array[:, :1].copy(), posterior.expected_density())


def first_points(problem: Problem, init: Any, count: int | None, rng: np.random.Generator) -> Point:
    """The user's starts, or else `count` varied ones; by default, as many as are cheap."""
    if init is not None:
        given = init if isinstance(init, list | tuple) else [init]
        return concatenate([_read_start(problem, start, rng) for start in given])
    if count is None and problem.n_components == 1:
        count = 1
    elif count is None:
        work = len(problem.data) * problem.structure.density(_prior_mean(problem)).work_per_row
        most = min(20 * problem.n_components, _MOST_STARTS)
        count = int(np.clip(_TRIAL_WORK / work, _FEWEST_STARTS, most))
    tally = problem.structure.propose(problem.data, problem.n_components, count, rng)
    return problem.prior.update(tally).average()


def variations(problem: Problem, point: Point, count: int, rng: np.random.Generator) -> Point:
    """Starts that each differ from the point by one component, moved somewhere else."""
    return problem.prior.update(problem.structure.vary(problem.data, point, count, rng)).average()


def _prior_mean(problem: Problem) -> Point:
    nothing = Tally.empty(problem.structure.family, (1, problem.n_components), problem.data)
    return problem.prior.update(nothing).average()


def _read_start(problem: Problem, start: Any, rng: np.random.Generator) -> Point:
    """Parameters that are left out come from the prior; the components' centres, from k-means++."""
    point = _prior_mean(problem)
    if not isinstance(start, Mapping) or not start or not set(start) <= set(point):
        raise ValueError(f"init must give some of {list(point)} by name, not {start!r}.")
    centres = next(iter(problem.structure.family.dims))
    if centres not in start:
        point[centres] = first_points(problem, None, 1, rng)[centres]
    for name, values in start.items():
        point[name] = _read_parameter(name, values, point[name].shape[1:])[None]
    weights = point["weights"]
    if weights.min() <= 0 or abs(weights.sum() - 1) > 1e-4:
        raise ValueError(f"init['weights'] must be positive and sum to 1, not {weights[0]}.")
    point["weights"] = weights / weights.sum()
    problem.structure.family.check(point)
    return point


def _read_parameter(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    """Axes of length 1 may be left out, as they usually are for a single column."""
    if np.squeeze(values).shape == tuple(length for length in shape if length != 1):
        values = np.reshape(values, shape)
    return read_hyperparameter(f"init[{name!r}]", values, shape)
