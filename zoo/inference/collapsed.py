"""The search of CVB0, which also gives the other methods their start.

Its state is far too large to copy, and its objective may dip, so it cannot use `climb`.
"""

from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Point, concatenate, count_runs, take
from zoo.inference.problem import Problem
from zoo.inference.progress import reporter
from zoo.structures.hierarchical import Hierarchical, Relaxation

MEMORY = 1e9
MAX_ITER = 2000
_STRIDE = 1.8
"""Over-relaxation. It gains in 20 sweeps what plain steps do in 60."""
_LEAST_STRIDES = 8
_HORIZON = 10
"""What is left to gain is taken for this many times the last sweep's gain."""
_RESOLUTION = 1e-6
"""For each assignment. A smaller gain is lost in single precision."""
_PASS_COST = 10
"""A pass over batches costs several sweeps, so it must gain this many times as much."""
_MOST_STARTS = 10
_SEARCH_WORK = 2e8
"""Multiply-adds for one sweep of all the starts."""
_PATIENCE = 2
"""Repairs that may fail."""


class Run(NamedTuple):
    """Where one start ended."""

    tally: Any
    trace: list[float]
    converged: bool


def search(
    problem: Problem,
    starts: Point | int | None,
    max_iter: int,
    tol: float,
    memory: float,
    rng: np.random.Generator,
) -> list[Run]:
    """Runs from the given starts, or from that many guesses. The first is the best.

    Only that one keeps its tally. By default there are as many guesses as are cheap, and the best
    is repaired while that helps.
    """
    structure, data = problem.structure, problem.data
    assert isinstance(structure, Hierarchical)
    pilot = structure.pilot(data, memory)
    batched = pilot is not data
    tol *= _PASS_COST if batched else 1
    if batched and not isinstance(starts, dict):
        trial = problem.on(pilot)
        tally = search(trial, starts, MAX_ITER if tol else max_iter, tol, np.inf, rng)[0].tally
        starts = structure.carried(trial.update(tally).average(), data)
    size = data.total_of(structure.sizes(data))
    tolerance = tol and max(tol * data.total_weight / _HORIZON, _RESOLUTION * size)
    runs: list[Run] = []

    def attempt(start: Any) -> None:
        state = structure.relax(data, problem.prior, start, memory)
        runs.append(_settle(state, max_iter, tolerance, striding=tol > 0 and not batched))
        runs.sort(key=lambda run: run.trace[-1:], reverse=True)
        runs[1:] = [run._replace(tally=None) for run in runs[1:]]

    if isinstance(starts, dict):
        for index in range(count_runs(starts)):
            attempt(structure.density(take(starts, [index])))
        return runs
    thorough = starts is None and tol > 0 and problem.interchangeable
    affordable = int(np.clip(_SEARCH_WORK / problem.work, 1, _MOST_STARTS))
    for _ in range(starts or (affordable if thorough else 1)):
        attempt(structure.guess(data, rng))
    failures = 0
    while thorough and runs[0].converged and failures < _PATIENCE:
        height = runs[0].trace[-1]
        if (tally := structure.repaired(runs[0].tally, failures, rng)) is None:
            break
        attempt(problem.update(tally).predictive_density())
        failures += runs[0].trace[-1] < height + _HORIZON * tolerance
    return runs


def _settle(state: Relaxation, max_iter: int, tolerance: float, striding: bool) -> Run:
    """Long strides while they gain, then plain steps until one gains at most `tolerance`."""
    trace: list[float] = []
    plain, report = 0, reporter()
    while len(trace) < max_iter:
        report("sweeping", None)
        # A long stride leaves shares that do not sum to 1, so the last step is never one.
        striding &= len(trace) < max_iter - 1
        trace.append(state.sweep(_STRIDE if striding else 1.0))
        plain += not striding
        if striding and len(trace) >= _LEAST_STRIDES:
            striding = trace[-1] - trace[-3] > 2 * tolerance
        elif tolerance and plain > 1 and abs(trace[-1] - trace[-2]) <= tolerance:
            return Run(state.tally(), trace, True)
    return Run(state.tally(), trace, False)


def collapsed_starts(
    problem: Problem, count: int | None, max_iter: int, rng: np.random.Generator
) -> Point:
    """Where the default search ends, or else where each of `count` single starts does.

    EM and CAVI from a guess fix each row's proportions before the components have formed. A fit
    that is limited to `max_iter` steps gives its start no more, beyond the few that it must have.
    """
    tol = 3 * problem.structure.tolerance(problem.data)
    sweeps = max(max_iter, _LEAST_STRIDES) if max_iter else MAX_ITER
    searches = [None] if count is None else [1] * count
    tallies = [search(problem, each, sweeps, tol, MEMORY, rng)[0].tally for each in searches]
    return problem.update(concatenate(tallies)).average()
