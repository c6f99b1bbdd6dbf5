"""Planted topics, and their densities by SciPy."""

import numpy as np
import pandas as pd
import scipy.sparse
from scipy import stats
from scipy.optimize import linear_sum_assignment

import zoo


def planted(n_documents, n_words, n_topics, length, doc_topic=0.2, topic_word=0.05, seed=0):
    """Sparse counts, and the topics that they came from."""
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(n_words, topic_word), n_topics)
    proportions = rng.dirichlet(np.broadcast_to(doc_topic, n_topics), n_documents)
    counts = rng.multinomial(rng.poisson(length, n_documents), proportions @ topics)
    return scipy.sparse.csr_array(counts), topics


def two_subjects(n_documents=8, length=30):
    rng = np.random.default_rng(0)
    topics = np.array([[0.6, 0.3, 0.06, 0.02, 0.02], [0.02, 0.02, 0.16, 0.3, 0.5]])
    shares = np.linspace(0, 1, n_documents) ** 0.7
    counts = rng.multinomial(length, np.stack([shares, 1 - shares], axis=1) @ topics)
    return pd.DataFrame(counts, columns=["ball", "goal", "time", "moon", "star"])


def matched(topics, found):
    """The order of `found` that suits `topics`, and the largest total variation that remains."""
    distances = np.array([abs(topic - found).sum(axis=1) / 2 for topic in topics])
    rows, order = linear_sum_assignment(distances)
    return order, distances[rows, order].max()


def log_rows(X, y, point):
    counts, chances = np.asarray(X), point["proportions"] @ point["components"]
    chances /= chances.sum(axis=1, keepdims=True)  # SciPy allows no rounding in their sum.
    return np.array(
        [stats.multinomial.logpmf(x, x.sum(), p) for x, p in zip(counts, chances, strict=True)]
    )


def log_prior(prior, point):
    of_topics = stats.dirichlet(prior.topic_word).logpdf(point["components"].T)
    return of_topics.sum() + stats.dirichlet(prior.doc_topic).logpdf(point["proportions"].T).sum()


def topic_cases(Case):
    model = zoo.TopicModel(2, doc_topic_prior=1.2, topic_word_prior=1.5)
    return [Case("topics-TopicModel", model, two_subjects(), log_rows, log_prior, per_row=True)]
