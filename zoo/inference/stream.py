"""Fit a batch at a time, in memory that does not grow.

Earlier batches live on as their statistics. Where nothing is unseen, that loses nothing. Otherwise
their assignments are held as they were, which is incremental EM (Neal and Hinton, 1998) or, for
CAVI, a stochastic step of the size that the batch's share of the rows gives.

Early assignments can be wrong for good, as when a cluster first appears late. So a mixture also
keeps a sample of its rows, and from time to time lets a fresh search of them challenge the fit.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Point, as_one_run, take
from zoo.data import Data, Schema, Summary
from zoo.data.reservoir import Reservoir
from zoo.inference.optimiser import Collapse, Optimiser
from zoo.inference.problem import Method, Problem
from zoo.inference.relabel import Reference, permute
from zoo.inference.result import Result
from zoo.structures.base import Structure

type Pose = Callable[[Data], Problem]

_SURPRISING = 4.0
"""Standard errors by which a batch scores below the earlier rows."""


class Memory(NamedTuple):
    """All that is kept of the batches so far."""

    summary: Summary
    """With `covers_rows` if nothing in them was unseen."""
    schema: Schema
    reservoir: Reservoir | None = None
    searched_weight: float = 0.0


def remember(structure: Structure, data: Data, result: Result, rng: np.random.Generator) -> Memory:
    """The memory of one fit."""
    open_to_doubt = structure.n_components > 1 and not (data.is_observed or data.fully_labelled)
    reservoir = Reservoir.of(data, rng) if open_to_doubt else None
    summary = _freeze(structure, data, _assigning_density(structure, data, result))
    return Memory(summary, data.schema, reservoir, data.total_weight)


def of_observed(problem: Problem) -> Memory:
    """The memory of rows with nothing unseen, which needs no fit."""
    return Memory(_freeze(problem.structure, problem.data, None), problem.data.schema)


def _assigning_density(structure: Structure, data: Data, result: Result) -> Any:
    if data.is_observed:
        return None
    if result.posterior is None:
        return structure.density(as_one_run(result.parameters))
    return result.posterior.expected_density()


def _freeze(structure: Structure, data: Data, density: Any) -> Summary:
    weight = data.total_weight + (data.summary.earlier_weight if data.summary else 0)
    if data.summary is not None and data.is_observed:
        return data.summary._replace(earlier_weight=weight)
    total, tally = structure.sweep(data, density)
    entropy = float((total - structure.total(density, tally))[0])
    return Summary(structure, tally, False, weight, entropy)


def with_earlier(memory: Memory, structure: Structure, batch: Data) -> Data:
    """The batch, with a summary of all that came before it."""
    earlier = memory.summary
    statistics = structure.adopt(earlier.structure, memory.schema, earlier.statistics, batch)
    observed = earlier.covers_rows and not structure.unseen(batch)
    if observed:
        statistics = statistics.merge(structure.observe(batch))
    summary = earlier._replace(structure=structure, statistics=statistics, covers_rows=observed)
    return replace(batch, summary=summary)


def go_on(
    memory: Memory, problem: Problem, method: Method, pose: Pose, rng: np.random.Generator
) -> tuple[Problem, Result, Memory]:
    """Fit a problem whose data came from `with_earlier`."""
    structure, data = problem.structure, problem.data
    if data.is_observed:
        return problem, method.fit(problem, rng), of_observed(problem)
    assert isinstance(method, Optimiser) and data.summary is not None
    reservoir, searched_weight = memory.reservoir, memory.searched_weight
    before = problem.update(data.summary.statistics).average()
    result = _from(before, method, problem, rng)

    if reservoir is not None and method.init is None:
        earlier, weight = reservoir.under(data.schema).rows, data.summary.earlier_weight
        reservoir = reservoir.merge(Reservoir.of(data, rng))
        due = weight + data.total_weight >= 2 * searched_weight
        if due or _is_surprising(structure, before, earlier, data):
            searched_weight = weight + data.total_weight
            ours = as_one_run(result.parameters)
            if better := _challenge(ours, method, pose(reservoir.rows), reservoir, rng):
                weights = earlier.row_weights * weight / earlier.total_weight
                summary = _freeze(
                    structure, replace(earlier, weights=weights), structure.density(better)
                )
                problem = pose(replace(data, summary=summary))
                result = _from(better, method, problem, rng)

    summary = _freeze(structure, problem.data, _assigning_density(structure, problem.data, result))
    return problem, result, Memory(summary, data.schema, reservoir, searched_weight)


def _from(point: Point, method: Optimiser, problem: Problem, rng: np.random.Generator) -> Result:
    return replace(method, init=take(point, 0), n_init=None).fit(problem, rng)


def _is_surprising(structure: Structure, point: Point, earlier: Data, batch: Data) -> bool:
    density = structure.density(point)
    usual, now = (structure.score(rows, density).log_density[0] for rows in (earlier, batch))
    level = np.average(usual, weights=earlier.weights)
    spread = np.average((usual - level) ** 2, weights=earlier.weights) ** 0.5
    error = spread * (1 / len(earlier) + 1 / batch.n_counted) ** 0.5
    return bool(level - np.average(now, weights=batch.weights) > _SURPRISING * error)


def _challenge(
    ours: Point, method: Method, trial: Problem, reservoir: Reservoir, rng: np.random.Generator
) -> Point | None:
    """A fresh fit of the sample, in our components' order, if it is better by more than chance."""
    try:
        result = method.fit(trial, rng)
    except Collapse:
        return None
    fresh = trial.update(result.statistics).average()
    gain = (result.log_likelihood - trial.log_likelihood(ours)[0]) / trial.data.total_weight
    chance = (
        trial.structure.n_parameters(trial.data) / len(trial.data) if reservoir.threshold else 0
    )
    if not gain > chance:
        return None
    if not trial.interchangeable:
        return fresh
    orders = Reference(trial.structure, ours, trial.data).match(fresh)[0]
    return permute(fresh, trial.structure.dims, orders)
