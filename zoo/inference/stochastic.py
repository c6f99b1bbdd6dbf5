"""Stochastic variational inference (Hoffman et al., 2013): CAVI's step from a batch of rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from zoo.compiled.arrays import Array
from zoo.data import Data
from zoo.inference.problem import Problem
from zoo.inference.progress import reporter

_FORGETTING = 0.7
_LEAST_CAUTION = 1e-5
LEAST_TOLERANCE = 1e-7
"""Per row. Below it, passes over batches cost far more than they gain."""


def ascend(
    problem: Problem,
    elbo: Callable[[Any], float],
    statistics: Any,
    head_start: float,
    batch_size: int,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
) -> tuple[Any, Array, bool]:
    """The final statistics, the ELBO after each pass over the rows, and whether it settled.

    `head_start` is the number of rows that the first statistics rest on. A pass ends on the mean
    of its batches' statistics, in which each row counts once, so most of the noise cancels. One
    that lowers the ELBO is undone and the steps shrink; in the limit, a pass is a step of CAVI.
    """
    data, trace = problem.data, [elbo(statistics)]
    steps, caution = head_start / batch_size, 1.0
    while len(trace) <= max_iter:
        moving, mean, seen = statistics, statistics, 0.0
        for share, batch in _batches(data, batch_size, rng):
            current = problem.structure.localise(batch, problem.prior, moving)
            density = problem.prior.update(current).expected_density()
            estimate = problem.structure.sweep(batch, density)[1]
            steps, seen = steps + 1, seen + share
            moving = _blend(moving, estimate, caution * steps**-_FORGETTING)
            mean = _blend(mean, estimate, share / seen)
            reporter()(f"pass {len(trace)} over the batches", seen)
        gain = elbo(mean) - trace[-1]
        statistics, caution = (mean, caution) if gain >= 0 else (statistics, caution / 4)
        trace.append(trace[-1] + max(gain, 0))
        # Rows whose own parameters are fitted afresh can make even a step of CAVI lose a little.
        stuck = gain < 0 and caution < _LEAST_CAUTION
        if tol and (stuck or abs(gain) <= max(tol, LEAST_TOLERANCE) * data.total_weight):
            return statistics, np.array(trace), True
    return statistics, np.array(trace), False


def _blend(old: Any, new: Any, share: float) -> Any:
    return old.scaled(1 - share).merge(new.scaled(share))


def _batches(data: Data, size: int, rng: np.random.Generator) -> Iterator[tuple[float, Data]]:
    """Each batch's share of the rows, and the batch weighted to stand for them all.

    A stride that shares no factor with the number of rows visits each once, with no list of them.
    """
    n_rows = len(data)
    stride = int(n_rows * rng.uniform(0.3, 0.7)) + 1
    while math.gcd(stride, n_rows) > 1:
        stride += 1
    origin, n_batches = int(rng.integers(n_rows)), -(-n_rows // size)
    for batch in range(n_batches):
        first, stop = batch * n_rows // n_batches, (batch + 1) * n_rows // n_batches
        rows = np.sort(
            (origin + first * stride % n_rows + np.arange(stop - first) * stride) % n_rows
        )
        share = len(rows) / n_rows
        weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
        yield share, replace(data.take(rows, weights / share), summary=data.summary)
