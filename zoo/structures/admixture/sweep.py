"""The passes over the documents with the topics held fixed. Lanes run across the topics."""

import math
import operator
from functools import partial
from typing import Any

import numpy as np

from zoo.compiled.arrays import Array, for_kernel
from zoo.compiled.jit import inlined, kernel
from zoo.compiled.lanes import LANES, digamma, exp, load, maximum, new_buffer, splat, store, total
from zoo.compiled.noise import binomial, substream, uniform
from zoo.compiled.threads import over_rows
from zoo.data import Data
from zoo.data.entries import EntryBlock, SparseRows
from zoo.families.counts import log_orders
from zoo.structures.admixture.prior import LEAST_LOG, Factors, TopicCounts
from zoo.structures.admixture.tables import as_table, new_table

ENTRY_COST = 10
"""Of a non-zero count and a topic, in multiply-adds."""
_NEGLIGIBLE = 1e-150
"""A smaller factor counts as 0, since its products would be subnormal, and slow."""
_FOLDING_STEPS = 200
_SETTLED = 1e-4
"""The share of a document that still changes topic in a step when folding in stops."""
_NO_TABLE = np.empty((0, 0))


def row_cost(matrix: Any, n_components: int) -> float:
    return ENTRY_COST * (n_components + LANES) * (matrix.nnz / matrix.shape[0] + 1)


def sweep(data: Data, factors: Factors) -> tuple[Array, TopicCounts]:
    """Each run's log-likelihood, with the multinomial coefficients, and its expected counts."""
    scores, tally = _run(data.matrix, data.row_weights, factors, counted=True)
    scores += log_coefficients(data.matrix)
    return np.array([data.total_of(of_run) for of_run in scores]), tally


def score_tokens(matrix: Any, factors: Factors) -> Array:
    """The log probability of each row's tokens in a given order, as (run, row)."""
    return _run(matrix, np.ones(matrix.shape[0]), factors, counted=False)[0]


def _run(matrix: Any, weights: Array, factors: Factors, counted: bool) -> tuple[Array, TopicCounts]:
    rows, (n_runs, n_words, k) = SparseRows.of(matrix), factors.words.shape
    scores = np.empty((n_runs, matrix.shape[0]))
    tally = TopicCounts(*[np.empty((n_runs * counted, *x.shape[1:])) for x in factors])
    words, cost = new_table(n_words, k), row_cost(matrix, k)

    def task(run: int, documents: Array, start: int, stop: int) -> Array:
        sums, counts = (
            new_table(n_words * counted, k),
            tally.documents[run] if counted else _NO_TABLE,
        )
        _sweep(rows, weights, words, sums, documents, scores[run], counts, start, stop)
        return sums

    for run in range(n_runs):
        _fill(words, for_kernel(factors.words[run]))
        of_run = partial(task, run, for_kernel(factors.documents[run]))
        per_part = 4 * ENTRY_COST * words.size * counted
        sums = over_rows(of_run, operator.iadd, len(weights), cost, per_part)
        if counted:
            np.multiply(sums[:, :k], words[:, :k], out=tally.words[run])
    return scores, tally


@kernel
def _fill(table: Array, factors: Array) -> None:
    for row in range(len(factors)):
        for k in range(factors.shape[1]):
            table[row, k] = 0.0 if factors[row, k] < _NEGLIGIBLE else factors[row, k]


@inlined
def _chance(words: Array, word: int, work: Array) -> float:
    sums = splat(0.0)
    for k in range(0, words.shape[1], LANES):
        sums += load(words, word, k) * load(work, 0, k)
    return total(sums)


@inlined
def _add(target: Array, row: int, factor: float, source: Array, other: int, width: int) -> None:
    for k in range(0, width, LANES):
        store(target, row, k, load(target, row, k) + factor * load(source, other, k))


@kernel
def _sweep(
    rows: SparseRows,
    weights: Array,
    words: Array,
    sums: Array,
    documents: Array,
    scores: Array,
    counts: Array,
    start: int,
    stop: int,
) -> None:
    """A token's shares are never formed: their sums factor (Lee and Seung, 2001)."""
    width, n_components = words.shape[1], documents.shape[1]
    work = new_buffer(2, width)  # The document's factors, and the sums that they will multiply.
    for row in range(start, stop):
        for k in range(n_components):
            work[0, k] = 0.0 if documents[row, k] < _NEGLIGIBLE else documents[row, k]
            work[1, k] = 0.0
        score = 0.0
        for entry in range(np.uint64(rows.bounds[row]), np.uint64(rows.bounds[row + 1])):
            word, count = rows.features[entry], rows.counts[entry]
            chance = _chance(words, word, work)
            if count > 0:
                score += count * math.log(chance)
            if len(sums) and chance > 0:
                _add(work, 1, count / chance, words, word, width)
                _add(sums, word, count / chance * weights[row], work, 0, width)
        scores[row] = score
        for k in range(counts.shape[1]):
            counts[row, k] = work[0, k] * work[1, k]


def log_coefficients(matrix: Any) -> Array:
    """The log of the number of orders that each row's tokens can come in."""
    bounds, words, counts = SparseRows.of(matrix)
    return _log_coefficients(EntryBlock(bounds[:-1], bounds[1:], words, counts, _NO_TABLE))


@kernel
def _log_coefficients(block: EntryBlock) -> Array:
    return np.array([log_orders(block, row) for row in range(len(block.starts))])


def fold_in(matrix: Any, words: Array, doc_topic: Array, variational: bool = False) -> Array:
    """Each document's expected count of each topic, under fixed factors (word, topic).

    A document's own factors are its counts plus `doc_topic`; if `variational`, their exp(digamma).
    They start even, and nothing passes from one document to another.
    """
    rows, k = SparseRows.of(matrix), len(doc_topic)
    table, prior = new_table(*words.shape), as_table(doc_topic[None])
    _fill(table, for_kernel(words))
    counts = np.empty((matrix.shape[0], k))
    over_rows(
        lambda start, stop: _fold_in(rows, table, prior, variational, counts, start, stop),
        lambda *_: None,
        len(counts),
        20 * row_cost(matrix, k),
    )
    return counts


@kernel
def _fold_in(
    rows: SparseRows,
    words: Array,
    prior: Array,
    variational: bool,
    counts: Array,
    start: int,
    stop: int,
) -> None:
    width = words.shape[1]
    work = new_buffer(3, width)  # As in `_sweep`, then the counts.
    for row in range(start, stop):
        first, last = np.uint64(rows.bounds[row]), np.uint64(rows.bounds[row + 1])
        length = rows.counts[first:last].sum()
        work[0], work[1], work[2] = 1.0, 0.0, 0.0
        for _ in range(_FOLDING_STEPS):
            for entry in range(first, last):
                if rows.counts[entry] > 0:
                    chance = _chance(words, rows.features[entry], work)
                    if chance > 0:
                        ratio = rows.counts[entry] / chance
                        _add(work, 1, ratio, words, rows.features[entry], width)
            moved = splat(0.0)
            for k in range(0, width, LANES):
                new, old = load(work, 0, k) * load(work, 1, k), load(work, 2, k)
                moved += maximum(new - old, old - new)
                factors = new + load(prior, 0, k)
                if variational:
                    factors = exp(maximum(digamma(factors + _NEGLIGIBLE), LEAST_LOG))
                store(work, 0, k, factors)
                store(work, 1, k, 0.0)
                store(work, 2, k, new)
            if total(moved) <= 2 * _SETTLED * length:
                break
        for k in range(counts.shape[1]):
            counts[row, k] = work[2, k]


def halves(matrix: Any) -> tuple[Any, Any]:
    """Two matrices that sum to this one. A fair coin, seeded by its document, deals each token."""
    first = _deal(SparseRows.of(matrix))
    one, other = (
        type(matrix)((counts, matrix.indices, matrix.indptr), matrix.shape)
        for counts in (first, matrix.data - first)
    )
    return one, other


@kernel
def _deal(rows: SparseRows) -> Array:
    dealt = np.empty(len(rows.counts))
    for row in range(len(rows.bounds) - 1):
        seed = np.uint64(0)
        for entry in range(rows.bounds[row], rows.bounds[row + 1]):
            seed += substream(substream(1, rows.features[entry]), int(rows.counts[entry]))
        for entry in range(rows.bounds[row], rows.bounds[row + 1]):
            stream, whole = substream(seed, rows.features[entry]), int(rows.counts[entry])
            rest = (rows.counts[entry] - whole) * (uniform(stream, -1) < 0.5)
            dealt[entry] = binomial(stream, whole, 0.5) + rest
    return dealt
