"""Topic models on 20 Newsgroups, against tomotopy, scikit-learn and gensim.

Every tool has the same priors and threads, and is scored by `Corpus.perplexity`, which uses none of
their code. CAVI's time includes the sweeps of CVB0 that give it its start. `ZOO_DATA` names the
folder that holds newsgroups20.jsonl.gz.
"""

import functools
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

import zoo
from benchmarks.harness import Row, benchmark, needs_data, seconds
from zoo.compiled.arrays import as_one_run, take
from zoo.compiled.threads import n_threads

ALPHA, ETA = 0.1, 0.01
SWEEPS = 500
GENSIM_PASSES = 5


class Corpus(NamedTuple):
    """The training counts, and the alternate tokens of each test document."""

    train: Any
    seen: Any
    scored: Any

    def perplexity(self, topics: np.ndarray) -> float:
        by_word = np.ascontiguousarray((topics / topics.sum(axis=1, keepdims=True)).T)
        halves = [(x.indptr, x.indices, x.data) for x in (self.seen, self.scored)]
        return float(np.exp(-_complete(*halves, by_word.astype(np.float32)) / self.scored.sum()))


@numba.njit(fastmath=True)
def _complete(seen: Any, scored: Any, by_word: np.ndarray) -> float:
    """Fit each document's proportions to one half by 50 steps, and score the other."""
    total, n_topics = 0.0, by_word.shape[1]
    for row in range(len(seen[0]) - 1):
        proportions = np.full(n_topics, 1 / n_topics, np.float32)
        for _ in range(50):
            sums = np.zeros(n_topics, np.float32)
            for entry in range(seen[0][row], seen[0][row + 1]):
                word, chance = by_word[seen[1][entry]], np.float32(0)
                for k in range(n_topics):
                    chance += word[k] * proportions[k]
                ratio = np.float32(seen[2][entry]) / chance
                for k in range(n_topics):
                    sums[k] += ratio * word[k]
            proportions = proportions * sums + np.float32(ALPHA)
            proportions /= proportions.sum()
        for entry in range(scored[0][row], scored[0][row + 1]):
            total += scored[2][entry] * np.log((by_word[scored[1][entry]] * proportions).sum())
    return total


@functools.cache
def newsgroups() -> Corpus:
    posts = pd.read_json(Path(os.environ["ZOO_DATA"], "newsgroups20.jsonl.gz"), lines=True)
    train, test = (posts["text"][posts["split"] == split] for split in ("train", "test"))
    vectorizer = CountVectorizer(
        min_df=5,
        max_df=0.5,
        token_pattern=r"\b[a-z]{3,}\b",
        stop_words=[*ENGLISH_STOP_WORDS, "emailaddr", "phonenum"],
    )
    counts, split = vectorizer.fit_transform(train), vectorizer.build_analyzer()
    texts = [[word for word in split(text) if word in vectorizer.vocabulary_] for text in test]
    halves = (
        vectorizer.transform([" ".join(words[first::2]) for words in texts if len(words) > 1])
        for first in (0, 1)
    )
    return Corpus(counts[counts.getnnz(axis=1) > 0], *halves)


class Outcome(NamedTuple):
    seconds: float
    perplexity: float


def _timed[T](work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    answer = work()
    return time.perf_counter() - began, answer


def _fit(counts: Any, n_topics: int, method: Any) -> zoo.TopicModel:
    priors = {"doc_topic_prior": ALPHA, "topic_word_prior": ETA}
    return zoo.TopicModel(n_topics, method=method, random_state=0, **priors).fit(counts)


def _ours(n_topics: int, method: Any) -> Outcome:
    _fit(newsgroups().train[:300], n_topics, method)  # Load the kernels.
    elapsed, model = _timed(lambda: _fit(newsgroups().train, n_topics, method))
    return Outcome(elapsed, newsgroups().perplexity(model.components_))


def _tomotopy(n_topics: int) -> Outcome:
    import tomotopy

    corpus, rng = newsgroups(), np.random.default_rng(0)
    model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA, eta=ETA, seed=0)
    model.optim_interval = 0  # It would learn its own prior.
    for row in corpus.train:
        model.add_doc(rng.permutation(np.repeat(row.indices, row.data)).astype(str).tolist())
    model.train(0, workers=n_threads())
    elapsed = _timed(lambda: model.train(SWEEPS, workers=n_threads()))[0]
    topics = np.zeros((n_topics, corpus.train.shape[1]))
    columns = [int(word) for word in model.used_vocabs]
    topics[:, columns] = [model.get_topic_word_dist(k) for k in range(n_topics)]
    return Outcome(elapsed, corpus.perplexity(topics))


def _scikit_learn(n_topics: int) -> Outcome:
    model = LatentDirichletAllocation(
        n_topics, doc_topic_prior=ALPHA, topic_word_prior=ETA, n_jobs=n_threads(), random_state=0
    )
    elapsed = _timed(lambda: model.fit(newsgroups().train))[0]
    return Outcome(elapsed, newsgroups().perplexity(model.components_))


def _gensim(n_topics: int) -> Outcome:
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaMulticore

    documents = list(Sparse2Corpus(newsgroups().train, documents_columns=False))
    options = {"alpha": ALPHA, "eta": ETA, "eval_every": None, "random_state": 0}
    elapsed, model = _timed(
        lambda: LdaMulticore(
            documents, n_topics, workers=n_threads(), passes=GENSIM_PASSES, **options
        )
    )
    return Outcome(elapsed, newsgroups().perplexity(model.get_topics()))


def _race(name: str, n_topics: int, method: Any, peers: dict[str, Outcome]) -> Iterator[Row]:
    """The shortest fit that is as good as each peer's, and then the fit left to converge."""
    capped = functools.cache(lambda steps: _ours(n_topics, method(max_iter=steps)))
    whole = _ours(n_topics, method())
    ladder = (6, 8, 10, 12, 16, 24, 40, 2000) if method is zoo.CVB0 else (1, 2, 4, 8, 16, 2000)
    for peer, theirs in peers.items():
        assert whole.perplexity <= theirs.perplexity, (whole, peer, theirs)
        steps = next(n for n in ladder if capped(n).perplexity <= theirs.perplexity)
        work = f"{name}, {n_topics} topics, to perplexity {theirs.perplexity:.0f}"
        yield Row(f"{work} (max_iter={steps})", peer, capped(steps).seconds, theirs.seconds, 20)
        work = f"{name}, {n_topics} topics, on to convergence at {whole.perplexity:.0f}"
        yield Row(work, peer, whole.seconds, theirs.seconds)


def _gibbs_sweep(n_topics: int, peer: Outcome) -> Row:
    """Each thread runs an exact chain of its own; tomotopy's share one approximate chain."""
    model = _fit(newsgroups().train, n_topics, "cvb0")
    starts = take(as_one_run(model.result_.parameters), [0] * n_threads())
    chains = model.structure_.chains(
        model.training_data(), model.prior_, starts, np.random.default_rng(0)
    )
    chains.sweep(30)
    each = seconds(lambda: chains.sweep(10), repeats=2) / (10 * n_threads())
    topics = model.prior_.update(chains.tally()).average()["components"][0]
    assert newsgroups().perplexity(topics) < 1.02 * peer.perplexity
    work = f"Gibbs, {n_topics} topics, a sweep (one chain a thread)"
    return Row(work, "tomotopy", each, peer.seconds / SWEEPS, 2)


def _against_peers(n_topics: int) -> Iterator[Row]:
    sampled = _tomotopy(n_topics)
    yield from _race("CVB0", n_topics, zoo.CVB0, {f"tomotopy, {SWEEPS} sweeps": sampled})
    yield _gibbs_sweep(n_topics, sampled)
    peers = {
        "scikit-learn, 10 passes": _scikit_learn(n_topics),
        f"gensim, {GENSIM_PASSES} passes": _gensim(n_topics),
    }
    yield from _race("CAVI", n_topics, zoo.CAVI, peers)


@benchmark
@needs_data
def topics_20() -> Iterator[Row]:
    return _against_peers(20)


@benchmark
@needs_data
def topics_64() -> Iterator[Row]:
    return _against_peers(64)


@benchmark
@needs_data
def topics_200() -> Iterator[Row]:
    return _against_peers(200)


def fit_ten_copies() -> dict[str, Any]:
    """The default fit, and the peak memory of the whole process, text and all."""
    counts = scipy.sparse.vstack([newsgroups().train] * 10, format="csr")
    elapsed, model = _timed(lambda: _fit(counts, 200, "cvb0"))
    assert model.converged_ and "in batches" in model.result_.notes[0]
    perplexity = newsgroups().perplexity(model.components_)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return {"seconds": elapsed, "perplexity": perplexity, "gigabytes": peak}


@benchmark
@needs_data
def topics_memory() -> Iterator[Row]:
    # A shell's child starts afresh; Python's own would inherit this process's peak.
    script = "from benchmarks.topics import *; print(json.dumps(fit_ten_copies()))"
    command = ["sh", "-c", '"$0" -c "$1"; exit $?', sys.executable, script]
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    work = (
        "CVB0, 200 topics, ten times 20 Newsgroups: peak memory "
        f"({found['seconds']:.0f} s, perplexity {found['perplexity']:.0f})"
    )
    yield Row(work, "the limit", found["gigabytes"], 2.0, 1, "GB")
