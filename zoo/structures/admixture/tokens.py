"""The state of collapsed Gibbs sampling: each token's topic (Griffiths and Steyvers, 2004).

A chain is sequential, and so exact. Threads take whole chains.
"""

from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array, concatenate, for_kernel
from zoo.compiled.jit import inlined, kernel
from zoo.compiled.lanes import SINGLES, count_below, load, singles, store, sums_before, total
from zoo.compiled.noise import substream, uniform
from zoo.compiled.special import digamma
from zoo.compiled.threads import side_by_side
from zoo.data import Data
from zoo.structures.admixture.prior import AdmixturePrior, Factors, TopicCounts
from zoo.structures.admixture.sweep import ENTRY_COST
from zoo.structures.admixture.tables import in_singles, new_table

MOST_OF_A_WORD = 2**24
"""Tokens of one word, beyond which single precision cannot count them."""
_WORK_PER_CALL = 2e9
_FIXED_POINT_STEPS = 5
_LEARNT_RANGE = 1e-4, 1e4


class _Corpus(NamedTuple):
    bounds: Array  # Of each document's tokens.
    words: Array
    doc_topic: Array
    topic_word: Array


class _Chain(NamedTuple):
    topics: Array  # Of each token.
    words: Array  # (word, topic): counts
    totals: Array  # (topic,): counts


class Tokens:
    """A chain for each run of the factors. Counts must be whole, and rows unweighted."""

    def __init__(
        self, data: Data, prior: AdmixturePrior, start: Factors, rng: np.random.Generator
    ) -> None:
        matrix, k = data.matrix, len(prior.doc_topic)
        repeats = matrix.data.astype(np.intp)
        self._corpus = corpus = _Corpus(
            np.concatenate([[0], repeats.cumsum()])[matrix.indptr],
            np.repeat(matrix.indices.astype(np.uint32), repeats),
            in_singles(prior.doc_topic),
            in_singles(prior.topic_word),
        )
        self._rng, self._work = rng, ENTRY_COST * (k + 4 * SINGLES) * (len(corpus.words) + 1)
        self._chains = [
            _Chain(
                np.empty(len(corpus.words), np.uint16),
                new_table(data.n_columns, k, np.float32),
                np.zeros(k),
            )
            for _ in start.words
        ]
        for chain, words, documents in zip(self._chains, *start, strict=True):
            _start(corpus, chain, for_kernel(words), for_kernel(documents), self._seeds(1)[0])

    def learn(self, prior: AdmixturePrior) -> AdmixturePrior:
        """Minka's (2000) fixed point, on the first chain's counts. The chains take it up."""
        counts, alpha = _by_row(self._corpus, self._chains[0]), prior.doc_topic
        (rows, topics), lengths = counts.nonzero(), counts.sum(axis=1)
        for _ in range(_FIXED_POINT_STEPS):
            terms = digamma(counts[rows, topics] + alpha[topics]) - digamma(alpha)[topics]
            of_all = (digamma(lengths + alpha.sum()) - digamma(alpha.sum())).sum()
            alpha = (alpha * np.bincount(topics, terms, len(alpha)) / of_all).clip(*_LEARNT_RANGE)
        self._corpus = self._corpus._replace(doc_topic=in_singles(alpha))
        return prior.with_doc_topic(alpha)

    def sweep(self, count: int) -> None:
        at_once = int(_WORK_PER_CALL / self._work) + 1
        for done in range(0, count, at_once):
            self._sweep(min(at_once, count - done))

    def _sweep(self, count: int) -> None:
        seeds = self._seeds(len(self._chains))
        side_by_side(
            lambda run: _sweep(self._corpus, self._chains[run], seeds[run], count),
            len(self._chains),
            count * self._work,
        )

    def _seeds(self, count: int) -> Array:
        return self._rng.integers(2**63, size=count, dtype=np.uint64)

    def tally(self) -> TopicCounts:
        k = len(self._corpus.doc_topic)
        return concatenate(
            [
                TopicCounts(
                    chain.words[None, :, :k].astype(np.float64), _by_row(self._corpus, chain)[None]
                )
                for chain in self._chains
            ]
        )


@kernel
def _by_row(corpus: _Corpus, chain: _Chain) -> Array:
    counts = np.zeros((len(corpus.bounds) - 1, len(chain.totals)))
    for row in range(len(counts)):
        for token in range(corpus.bounds[row], corpus.bounds[row + 1]):
            counts[row, chain.topics[token]] += 1
    return counts


@kernel
def _start(corpus: _Corpus, chain: _Chain, words: Array, documents: Array, seed: np.uint64) -> None:
    sums = np.empty(len(chain.totals))
    for row in range(len(documents)):
        for token in range(corpus.bounds[row], corpus.bounds[row + 1]):
            word, running = corpus.words[token], 0.0
            for k in range(len(sums)):
                running += max(words[word, k], 1e-100) * max(documents[row, k], 1e-100)
                sums[k] = running
            topic = np.searchsorted(sums[:-1], uniform(seed, token) * running)
            chain.topics[token] = topic
            chain.words[word, topic] += 1
            chain.totals[topic] += 1


@kernel
def _sweep(corpus: _Corpus, chain: _Chain, seed: np.uint64, count: int) -> None:
    """A token takes topic k in proportion to (n_dk + alpha) (n_wk + eta) / (n_k + sum of eta)."""
    (topics, words, totals), one = chain, np.float32(1)
    n_components, width = len(totals), words.shape[1]
    vocabulary_mass, doc_topic = corpus.topic_word.astype(np.float64).sum(), corpus.doc_topic
    # The word's coefficient in each topic; the same with one token left out; running sums.
    work, in_row = np.zeros((3, width), np.float32), np.zeros(n_components)
    all_but = np.ones((1, 2 * width), np.float32)
    all_but[0, width] = 0
    # The topics lane by lane, which is the order of the running sums.
    by_rank = np.append(np.arange(width).reshape(-1, SINGLES).T.ravel(), width).astype(np.uint64)
    found = np.zeros(1, np.uint64)
    for sweep in range(count):
        stream = substream(seed, sweep)
        for row in range(len(corpus.bounds) - 1):
            first, stop = np.uint64(corpus.bounds[row]), np.uint64(corpus.bounds[row + 1])
            in_row[:] = 0
            for token in range(first, stop):
                in_row[topics[token]] += 1
            for k in range(n_components):
                _refresh(work, k, in_row, doc_topic, totals, vocabulary_mass)
            for token in range(first, stop):
                word, old = corpus.words[token], topics[token]
                topic_word, sums = corpus.topic_word[word], singles(0)
                for k in range(0, width, SINGLES):
                    others = load(work, 0, k) * load(all_but, 0, width - old + k)
                    sums += others * (load(words, word, k) + topic_word)
                    store(work, 2, k, sums)
                staying = work[1, old] * (words[word, old] - one + topic_word)
                mark = np.float32(uniform(stream, token)) * (total(sums) + staying) - staying
                # Found before the branch, so that the processor works on it through a wrong guess.
                marks, rank = mark - sums_before(sums), 0
                for k in range(0, width, SINGLES):
                    rank += count_below(load(work, 2, k), marks)
                found[0] = new = by_rank[np.uint64(rank)]
                if mark < 0 or new >= n_components:  # The second only by rounding.
                    continue
                topics[token] = new
                for topic, change in (np.uint64(old), -one), (new, one):
                    words[word, topic] += change
                    totals[topic] += change
                    in_row[topic] += change
                    _refresh(work, topic, in_row, doc_topic, totals, vocabulary_mass)


@inlined
def _refresh(
    work: Array, k: Any, in_row: Array, doc_topic: Array, totals: Array, vocabulary_mass: float
) -> None:
    work[0, k] = (in_row[k] + doc_topic[k]) / (totals[k] + vocabulary_mass)
    work[1, k] = (in_row[k] - 1 + doc_topic[k]) / (totals[k] - 1 + vocabulary_mass)
