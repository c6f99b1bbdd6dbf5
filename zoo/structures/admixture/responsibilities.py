"""The state of CVB0: each non-zero count's share in each topic (Asuncion et al., 2009).

Documents and words are each cut into a few groups. Blocks that share neither are updated side by
side, in place (Yan, Xu and Qi, 2009), so only the topics' totals are ever out of date.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import inlined, kernel
from zoo.compiled.lanes import LANES, SINGLES, load, log, maximum, singles, splat, store, total
from zoo.compiled.threads import side_by_side
from zoo.data import Data
from zoo.data.entries import SparseRows
from zoo.structures.admixture.prior import AdmixturePrior, Factors, TopicCounts
from zoo.structures.admixture.sweep import row_cost
from zoo.structures.admixture.tables import as_table, in_singles, new_table

_WHOLE = np.float32(2**15)
"""Shares are stored as 16-bit fractions of it. Memory traffic is most of a sweep's cost."""
_ROUNDER = np.float32(2**23)
_STREAMS = 4
"""Distant entries take turns, since each must wait for the last one of its own document."""
_STRETCH = 64
"""Entries between updates of the topics' totals."""


def bytes_needed(data: Data, n_components: int) -> int:
    return int(data.matrix.nnz * (2 * -(-n_components // SINGLES) * SINGLES + 12))


class _Entries(NamedTuple):
    """The non-zero counts, block by block."""

    rows: Array
    words: Array
    counts: Array
    shares: Array  # (entry, topic)
    weights: Array  # Of each row.


class _Tables(NamedTuple):
    """Counts plus concentrations, and the concentrations alone."""

    words: Array
    documents: Array
    topic_word: Array
    doc_topic: Array  # (1, topic)
    vocabulary_mass: np.float32


class Responsibilities:
    """It starts from the shares that one run's factors give."""

    def __init__(self, data: Data, prior: AdmixturePrior, start: Factors) -> None:
        self._n_components = k = len(prior.doc_topic)
        matrix, weights, self._n_words = data.matrix, data.row_weights, data.n_columns
        self._work = row_cost(matrix, k) * len(data)
        self._n_groups = 1 if self._work < 6e7 else 4 if self._work < 2e9 else 8
        by_row = _groups(np.diff(matrix.indptr), self._n_groups)
        by_word = _groups(np.bincount(matrix.indices, minlength=data.n_columns), self._n_groups)
        self._bounds, rows, columns, counts = _in_blocks(
            SparseRows.of(matrix), by_row, by_word, self._n_groups
        )
        shares = new_table(matrix.nnz, k, np.uint16)
        self._entries = _Entries(rows, columns, counts, shares, weights.astype(np.float32))

        topic_word = in_singles(prior.topic_word)
        doc_topic = as_table(in_singles(prior.doc_topic)[None], np.float32)
        # A floor on the factors gives even a word that the start rules out a topic.
        words, documents = (as_table(np.maximum(x[0], 1e-15), np.float32) for x in start)
        self._over_blocks(partial(_share_out, self._entries, words, documents))
        words, documents = self._recount()
        words += topic_word[:, None]
        documents += doc_topic
        self._tables = _Tables(words, documents, topic_word, doc_topic, topic_word.sum())
        self._totals = words.sum(axis=0, keepdims=True, dtype=np.float64)

        lengths = matrix.sum(axis=1)
        others = np.maximum(lengths - 1, 0) + doc_topic.sum()
        self._constant = -float((weights * lengths * np.log(others)).sum())

    def add_background(self, words: Array) -> None:
        """Count other documents' tokens too, as (word, topic). Their topics stay fixed."""
        self._tables.words[:, : self._n_components] += words
        self._totals[0, : self._n_components] += words.sum(axis=0)

    def sweep(self, stride: float) -> float:
        """Update every share. Returns the tokens' log-likelihood, each given all the others."""
        objective = self._constant
        for turn in range(self._n_groups):
            totals = self._totals.astype(np.float32)
            update = partial(_update, self._entries, self._tables, totals, np.float32(stride))
            for gain, moved in self._turn(turn, update):
                objective += gain
                self._totals += moved
        return objective

    def tally(self) -> TopicCounts:
        """Counted afresh, since the tables gather rounding errors."""
        tables = self._recount()
        return TopicCounts(*[x[None, :, : self._n_components].astype(np.float64) for x in tables])

    def _recount(self) -> tuple[Array, Array]:
        entries, k = self._entries, self._n_components
        words = new_table(self._n_words, k, np.float32)
        documents = new_table(len(entries.weights), k, np.float32)
        self._over_blocks(partial(_count, entries, words, documents))
        return words, documents

    def _over_blocks(self, task: Callable[[int, int], None]) -> None:
        for turn in range(self._n_groups):
            self._turn(turn, task)

    def _turn[T](self, turn: int, task: Callable[[int, int], T]) -> list[T]:
        n = self._n_groups

        def of_group(group: int) -> T:
            block = group * n + (group + turn) % n
            return task(self._bounds[block], self._bounds[block + 1])

        return side_by_side(of_group, n, self._work / n**2)


def _groups(sizes: Array, n_groups: int) -> Array:
    """Consecutive groups of about equal size."""
    return (np.cumsum(sizes) - sizes) * n_groups // (sizes.sum() + 1)


@kernel
def _in_blocks(
    matrix: SparseRows, by_row: Array, by_word: Array, n_groups: int
) -> tuple[Array, Array, Array, Array]:
    """A counting sort: the blocks' bounds, then each entry's row, word and count."""
    bounds, n = np.zeros(n_groups**2 + 1, np.intp), len(matrix.counts)
    rows, words, counts = np.empty(n, np.uint32), np.empty(n, np.uint32), np.empty(n, np.float32)
    for row in range(len(by_row)):
        for entry in range(matrix.bounds[row], matrix.bounds[row + 1]):
            bounds[by_row[row] * n_groups + by_word[matrix.features[entry]] + 1] += 1
    bounds = bounds.cumsum()
    places = bounds.copy()
    for row in range(len(by_row)):
        for entry in range(matrix.bounds[row], matrix.bounds[row + 1]):
            block = by_row[row] * n_groups + by_word[matrix.features[entry]]
            at = places[block]
            rows[at], words[at], counts[at] = row, matrix.features[entry], matrix.counts[entry]
            places[block] += 1
    return bounds, rows, words, counts


@kernel
def _share_out(entries: _Entries, words: Array, documents: Array, first: int, stop: int) -> None:
    width = words.shape[1]
    for entry in range(first, stop):
        row, word, sums = entries.rows[entry], entries.words[entry], singles(0)
        for k in range(0, width, SINGLES):
            sums += load(words, word, k) * load(documents, row, k)
        scale = _WHOLE / total(sums)
        for k in range(0, width, SINGLES):
            share = load(words, word, k) * load(documents, row, k) * scale
            store(entries.shares, entry, k, share + 0.5)


@kernel
def _count(entries: _Entries, words: Array, documents: Array, first: int, stop: int) -> None:
    for entry in range(first, stop):
        row, word = entries.rows[entry], entries.words[entry]
        count = entries.counts[entry] / _WHOLE
        weighted = count * entries.weights[row]
        for k in range(0, words.shape[1], SINGLES):
            share = load(entries.shares, entry, k)
            store(documents, row, k, load(documents, row, k) + count * share)
            store(words, word, k, load(words, word, k) + weighted * share)


@kernel
def _update(
    entries: _Entries, tables: _Tables, totals: Array, stride: np.float32, first: int, stop: int
) -> tuple[float, Array]:
    """The block's part of the objective, and how far it moved the topics' totals."""
    width = totals.shape[1]
    # The totals, their change since they were updated, and one entry's weight in each topic.
    work = np.zeros((3, width), np.float32)
    work[0] = totals[0]
    moved, chances, objective = np.zeros(width), np.ones((2, _STRETCH)), splat(0.0)
    length = -(-(stop - first) // _STREAMS)
    for begin in range(0, length * _STREAMS, _STRETCH):
        for slot in range(_STRETCH):
            step = (begin + slot) // _STREAMS
            entry = first + slot % _STREAMS * length + step
            chances[1, slot] = 0
            if step < length and entry < stop:
                chances[0, slot], chances[1, slot] = _update_entry(
                    entries, tables, work, stride, np.uint64(entry)
                )
        for slot in range(0, _STRETCH, LANES):
            objective += load(chances, 1, slot) * log(load(chances, 0, slot))
        for k in range(width):
            moved[k] += work[1, k]
            work[0, k], work[1, k] = totals[0, k] + moved[k], 0
    return total(objective), moved


@inlined
def _update_entry(
    entries: _Entries, tables: _Tables, work: Array, stride: np.float32, entry: np.uint64
) -> tuple[float, float]:
    """Asuncion et al. (2009), equation 7. Returns the token's chance, and how often it counts."""
    words, documents, shares, one = tables.words, tables.documents, entries.shares, np.float32(1)
    row, word, count = entries.rows[entry], entries.words[entry], entries.counts[entry]
    weight, topic_word = entries.weights[row], tables.topic_word[word]
    # One token is left out; or all there is, of a count or a weight below 1.
    of_row = min(count, one) / _WHOLE
    of_word = of_row * min(weight, one)
    sums = singles(0)
    for k in range(0, work.shape[1], SINGLES):
        share = load(shares, entry, k)
        in_row = maximum(load(documents, row, k) - of_row * share, load(tables.doc_topic, 0, k))
        in_word = maximum(load(words, word, k) - of_word * share, topic_word)
        in_all = maximum(load(work, 0, k) - of_word * share, tables.vocabulary_mass)
        chance = in_row * in_word / in_all
        store(work, 2, k, chance)
        sums += chance
    chance = total(sums)
    scale, to_row = stride * _WHOLE / chance, count / _WHOLE
    to_word = to_row * weight
    for k in range(0, work.shape[1], SINGLES):
        old = load(shares, entry, k)
        new = maximum(load(work, 2, k) * scale + (one - stride) * old, 0) + _ROUNDER - _ROUNDER
        store(shares, entry, k, new)
        change = new - old
        store(documents, row, k, load(documents, row, k) + to_row * change)
        store(words, word, k, load(words, word, k) + to_word * change)
        store(work, 1, k, load(work, 1, k) + to_word * change)
    return chance, count * weight
