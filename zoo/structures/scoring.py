"""The pass that answers for each row: its log density, and which component it came from."""

import functools
from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import inner, kernel
from zoo.compiled.lanes import BLOCK, LANES, exp, load, maximum, new_buffer, splat, store, where
from zoo.compiled.threads import over_rows
from zoo.data import Data
from zoo.families.base import Sweepable
from zoo.structures.sweep import (
    JointDensity,
    fill_joint,
    gather_range,
    known_labels,
    largest,
    log_of_sum,
    row_cost,
)


class Scores(NamedTuple):
    """What is known of each row, for each run."""

    log_density: Array  # (run, row)
    labels: Array  # (run, row)
    probabilities: Array  # (run, row, component)
    joint: Array  # (run, row, component): log p(row, component)


def score_rows(
    family: Sweepable,
    data: Data,
    density: JointDensity,
    *,
    pooled: bool = False,
    labels: bool = False,
    probabilities: bool = False,
    joint: bool = False,
    hard: bool = False,
) -> Scores:
    """Score the rows, jointly with any labels. Only `log_density` is given unasked.

    With `pooled`, the runs are draws, and the one answer is that of their average density.
    With `hard`, a row's score is that of its best component alone.
    """
    rows, (n_runs, n_components) = family.rows(data), density.log_weights.shape
    n_answers = 1 if pooled else n_runs
    scores = Scores(
        np.empty((n_answers, len(data))),
        np.empty((n_answers * labels, len(data)), dtype=np.intp),
        np.empty((n_answers * probabilities, len(data), n_components)),
        np.empty((n_answers * joint, len(data), n_components)),
    )
    task = functools.partial(_score, rows, known_labels(data), density, scores, hard)
    over_rows(task, lambda *_: None, len(data), density.log_weights.size * row_cost(family, data))
    return scores


@kernel
def _score(
    rows: Any,
    known: Array,
    density: JointDensity,
    scores: Scores,
    hard: bool,
    start: int,
    stop: int,
) -> None:
    n_runs, n_components = density.log_weights.shape
    pool = n_runs // len(scores.log_density)
    block, chosen = rows.new_block(n_components), np.empty(BLOCK, dtype=np.intp)
    joint, masses = new_buffer(n_components, BLOCK), new_buffer(n_components, BLOCK)
    tops, logs = new_buffer(2, BLOCK), new_buffer(n_components, BLOCK)
    for first in range(start, stop, BLOCK):
        n = gather_range(rows, block, chosen, first, stop)
        for run in range(n_runs):
            fill_joint(joint, density, run, block, n, known[first:])
            if hard:
                _keep_best(tops, joint, n)
                _write(scores, run, first, n, joint, tops, joint)
                continue
            _add_masses(masses, tops, joint, n, run % pool == 0)
            if len(scores.joint):
                _add_logs(logs, joint, n, run % pool)
            if (run + 1) % pool == 0:
                _normalise(masses, tops, n, pool)
                _write(scores, run // pool, first, n, masses, tops, logs)


@inner
def _keep_best(tops: Array, joint: Array, n: int) -> None:
    for at in range(0, n, LANES):
        store(tops, 0, at, largest(joint, at))


@inner
def _add_logs(logs: Array, joint: Array, n: int, n_before: int) -> None:
    """logs = the log of the mean of e^joint over the runs so far."""
    for component in range(len(joint)):
        for at in range(0, n, LANES):
            new = load(joint, component, at)
            if n_before:
                old = load(logs, component, at)
                top = maximum(maximum(old, new), -1e300)
                new = log_of_sum(top, (exp(old - top) * n_before + exp(new - top)) / (n_before + 1))
            store(logs, component, at, new)


@inner
def _add_masses(masses: Array, tops: Array, joint: Array, n: int, afresh: bool) -> None:
    """masses * e^tops += e^joint."""
    for at in range(0, n, LANES):
        top, shrink = largest(joint, at), splat(0.0)
        if not afresh:
            top = maximum(top, load(tops, 0, at))
            shrink = exp(load(tops, 0, at) - top)
        store(tops, 0, at, top)
        for component in range(len(joint)):
            mass = exp(load(joint, component, at) - top)
            if not afresh:
                mass += load(masses, component, at) * shrink
            store(masses, component, at, mass)


@inner
def _normalise(masses: Array, tops: Array, n: int, pool: int) -> None:
    """Turn masses into probabilities, and tops into log densities."""
    for at in range(0, n, LANES):
        mass = splat(0.0)
        for component in range(len(masses)):
            mass += load(masses, component, at)
        store(tops, 0, at, log_of_sum(load(tops, 0, at), mass / pool))
        for component in range(len(masses)):
            store(masses, component, at, load(masses, component, at) / mass)


@inner
def _write(
    scores: Scores, answer: int, first: int, n: int, masses: Array, tops: Array, logs: Array
) -> None:
    for slot in range(n):
        scores.log_density[answer, first + slot] = tops[0, slot]
    for out, values in (scores.probabilities, masses), (scores.joint, logs):
        for slot in range(n if len(out) else 0):
            for component in range(len(values)):
                out[answer, first + slot, component] = values[component, slot]
    if len(scores.labels):
        for at in range(0, n, LANES):
            top, best = load(masses, 0, at), splat(0.0)
            for component in range(1, len(masses)):
                mass = load(masses, component, at)
                top, best = maximum(top, mass), where(top < mass, component, best)
            store(tops, 1, at, best)
        for slot in range(n):
            scores.labels[answer, first + slot] = tops[1, slot]
