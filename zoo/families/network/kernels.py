"""The passes along a row's plan: up for its probability, and down for what it leaves unseen.

They work in logs, so no number of columns can underflow.
"""

import math
from typing import NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import inlined, kernel
from zoo.compiled.lanes import BLOCK, new_buffer
from zoo.compiled.noise import substream, uniform
from zoo.data.rows import Cells, choose_range
from zoo.families.network.plan import Layout, Plan, new_plan, plan_row

LOG_ZERO = -1e9
"""It stands for log 0. A row that a start rules out then still has expected counts, and EM can
leave that start."""
FINISHED = -1


class Answers(NamedTuple):
    """What a pass adds to. An array of no length is not wanted."""

    totals: Array = np.empty(0)  # (run)
    scores: Array = np.empty((0, 0))  # (run, row)
    counts: Array = np.empty((0, 0))  # (run, entry)
    marginals: Array = np.empty((0, 0))  # (row, level of a wanted node), summed over the runs


@kernel
def visit_rows(
    layout: Layout,
    cells: Cells,
    logs: Array,
    weights: Array,
    places: Array,
    answers: Answers,
    start: int,
    stop: int,
) -> int:
    """Return `FINISHED`, or a node whose clique is too big.

    `weights[run, row]` may have one run, or none. `places[node]` is where its levels start in the
    marginals, or -1.
    """
    plan, wanted, (totals, scores, counts, marginals) = new_plan(layout), places >= 0, answers
    for row in range(start, stop):
        if len(weights) == 1 and weights[0, row] == 0:
            continue
        n_known, n_buckets = plan_row(plan, layout, cells, row, wanted)
        if n_known < 0:
            return n_buckets
        for run in range(len(logs)):
            score = _pass_up(plan, layout, logs, run, n_buckets)
            for at in range(n_known):
                score += logs[run, plan.known[at]]
            score = -np.inf if score < LOG_ZERO / 2 else score
            weight = weights[min(run, len(weights) - 1), row] if len(weights) else 1.0
            if len(totals):
                totals[run] += weight * score
            if len(scores):
                scores[run, row] = score
            if len(counts) or len(marginals):
                _pass_down(plan, layout, counts, run, n_buckets, weight)
            for at in range(n_known if len(counts) else 0):
                counts[run, plan.known[at]] += weight
            if len(marginals):
                _add_marginals(plan, layout, marginals[row], places, weight)
    return FINISHED


@kernel
def visit_whole_rows(
    layout: Layout,
    cells: Cells,
    logs: Array,
    weights: Array,
    answers: Answers,
    start: int,
    stop: int,
) -> None:
    """`visit_rows` where nothing is unseen: a row is one entry a node, found a block at a time."""
    totals, scores, counts, _ = answers
    n_nodes, chosen = len(layout.sizes), np.empty(BLOCK, dtype=np.intp)
    values, sums = new_buffer(n_nodes, BLOCK), np.empty(BLOCK)
    entries, shares = np.empty((n_nodes, BLOCK + 16), np.uint32), np.ones(BLOCK)
    for first in range(start, stop, BLOCK):
        n = choose_range(chosen, first, stop)
        cells.copy_rows(values, chosen[:n])
        for node in range(n_nodes):
            entries[node] = layout.firsts[node]
            for at in range(layout.bounds[node], layout.bounds[node + 1]):
                member, stride = layout.members[at], layout.strides[at]
                for slot in range(n):
                    entries[node, slot] += np.int32(values[member, slot]) * np.int32(stride)
        for slot in range(n if len(weights) else 0):
            shares[slot] = weights[0, first + slot]
        for run in range(len(logs)):
            sums[:] = 0.0
            for node in range(n_nodes if len(totals) + len(scores) else 0):
                for slot in range(n):
                    sums[slot] += logs[run, entries[node, slot]]
            for slot in range(n):
                score = -np.inf if sums[slot] < LOG_ZERO / 2 else sums[slot]
                if len(totals) and shares[slot]:
                    totals[run] += shares[slot] * score
                if len(scores):
                    scores[run, first + slot] = score
                # By row, since a node's next count is often the one that was just written.
                for node in range(n_nodes if len(counts) else 0):
                    counts[run, entries[node, slot]] += shares[slot]


@inlined
def _span(plan: Plan, layout: Layout, node: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Where a bucket's states start in `values`, where its message starts, and its node's size."""
    message = np.uint64(plan.bases[len(layout.sizes) + node])
    return message - plan.n_states[node], message, np.uint64(layout.sizes[node])


@inlined
def _pass_up(plan: Plan, layout: Layout, logs: Array, run: int, n_buckets: int) -> float:
    """Leave each state's probability given the rest of its clique; return the log of the sums."""
    values, tape, score = plan.values, plan.tape, 0.0
    for bucket in range(n_buckets):
        node = plan.buckets[bucket]
        first, message, size = _span(plan, layout, node)
        at, factor, is_first = np.uint64(plan.starts[node]), plan.heads[node], True
        while factor >= 0:
            is_table = factor < len(layout.sizes)
            for state in range(first, message):
                term = logs[run, tape[at]] if is_table else values[tape[at]]
                values[state] = term if is_first else values[state] + term
                at += np.uint64(1)
            factor, is_first = plan.links[factor], False
        start, entry = first, message
        while start < message:
            top, mass = values[start], 0.0
            for state in range(start, start + size):
                top = max(top, values[state])
            for state in range(start, start + size):
                values[state] = math.exp(values[state] - top)
                mass += values[state]
            for state in range(start, start + size):
                values[state] /= mass
            values[entry], plan.flows[entry] = top + math.log(mass), 0.0
            start, entry = start + size, entry + np.uint64(1)
        if message - first == size:
            score += values[message]
    return score


@inlined
def _pass_down(
    plan: Plan, layout: Layout, counts: Array, run: int, n_buckets: int, weight: float
) -> None:
    """Leave each state's posterior weight, and add it to the entries that the state uses."""
    values, tape = plan.values, plan.tape
    for bucket in range(n_buckets - 1, -1, -1):
        node = plan.buckets[bucket]
        first, message, size = _span(plan, layout, node)
        start, entry = first, message
        while start < message:
            flow = weight if message - first == size else plan.flows[entry]
            for state in range(start, start + size):
                values[state] *= flow
            start, entry = start + size, entry + np.uint64(1)
        at, factor = np.uint64(plan.starts[node]), plan.heads[node]
        while factor >= 0:
            for state in range(first, message):
                if factor >= len(layout.sizes):
                    plan.flows[tape[at]] += values[state]
                elif len(counts):
                    counts[run, tape[at]] += values[state]
                at += np.uint64(1)
            factor = plan.links[factor]


@inlined
def _add_marginals(plan: Plan, layout: Layout, out: Array, places: Array, weight: float) -> None:
    for node in range(len(places)):
        if places[node] >= 0 and plan.levels[node] >= 0:
            out[places[node] + plan.levels[node]] += weight
        elif places[node] >= 0:
            first, message, size = _span(plan, layout, node)
            for state in range(first, message):
                out[places[node] + np.intp((state - first) % size)] += plan.values[state]


@kernel
def draw_rows(
    layout: Layout, given: Cells, logs: Array, tables: Array, runs: Array, seed: int, out: Array
) -> int:
    """Fill each row of `out` from its run, given one row's cells. It returns as `visit_rows`."""
    n_nodes, plan, ready = len(layout.sizes), new_plan(layout), -1
    n_known, n_buckets = plan_row(plan, layout, given, 0, np.zeros(n_nodes, np.bool_))
    if n_known < 0:
        return n_buckets
    levels = plan.levels.copy()
    for row in np.argsort(runs) if n_buckets else np.arange(len(runs)):
        run, stream = runs[row], substream(seed, row)
        if run != ready:
            _pass_up(plan, layout, logs, run, n_buckets)
            ready = run
        for bucket in range(n_buckets - 1, -1, -1):
            node = plan.buckets[bucket]
            size, start = np.intp(layout.sizes[node]), np.intp(_span(plan, layout, node)[0])
            for at in range(plan.scopes[n_nodes + node, 0], plan.scopes[n_nodes + node, 1]):
                start += size * plan.strides[at] * levels[plan.members[at]]
            levels[node] = _choose(plan.values[start : start + size], uniform(stream, node))
        for node in layout.descent:
            if not plan.needed[node]:
                size, start = np.intp(layout.sizes[node]), np.intp(layout.firsts[node])
                for at in range(np.intp(layout.bounds[node]), layout.bounds[node + 1] - 1):
                    start += layout.strides[at] * levels[layout.members[at]]
                levels[node] = _choose(tables[run, start : start + size], uniform(stream, node))
            out[row, node] = levels[node]
    return FINISHED


@inlined
def _choose(probabilities: Array, mark: float) -> int:
    """Rounding cannot lead it to a level of probability 0."""
    chosen = 0
    for level in range(len(probabilities)):
        chosen = level if mark >= 0 and probabilities[level] > 0 else chosen
        mark -= probabilities[level]
    return chosen
