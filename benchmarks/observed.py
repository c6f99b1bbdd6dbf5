"""Naive Bayes and discriminant analysis against scikit-learn's fastest solver for each estimate."""

import gzip
import json
import os
from pathlib import Path

import numpy as np
from sklearn import discriminant_analysis, naive_bayes
from sklearn.feature_extraction.text import CountVectorizer

import zoo
from benchmarks.gaussian_mixture import clusters
from benchmarks.harness import Row, at_best_threads, benchmark, needs_data, seconds

ADD_ONE = {"method": "map", "concentration": 2, "class_concentration": 1}


def _race(work, ours, peers, X, y, targets, repeats=5):
    expected = ours.fit(X, y).predict_proba(X[:2000])
    for peer in peers:
        np.testing.assert_allclose(peer.fit(X, y).predict_proba(X[:2000]), expected, atol=1e-6)
    steps = {
        "fit": lambda model: model.fit(X, y),
        "predict_proba": lambda model: model.predict_proba(X),
    }
    for (name, step), target in zip(steps.items(), targets, strict=True):
        theirs = min(
            at_best_threads(lambda: seconds(lambda: step(peer), repeats // 2))  # noqa: B023
            for peer in peers
        )
        our_time = seconds(lambda: step(ours), repeats)  # noqa: B023
        yield Row(f"{work}, `{name}`", type(peers[0]).__name__, our_time, theirs, target)


def _contests(X, y):
    """Each of our models, scikit-learn's solvers for it, and its data."""
    lda, qda = (
        discriminant_analysis.LinearDiscriminantAnalysis,
        discriminant_analysis.QuadraticDiscriminantAnalysis,
    )
    counts = np.abs(X * 2).round()
    yield (
        "Gaussian naive Bayes",
        zoo.NaiveBayes(method="mle"),
        [naive_bayes.GaussianNB(var_smoothing=0)],
        X,
    )
    yield (
        "LDA",
        zoo.GaussianDiscriminant("tied", method="mle"),
        [lda(solver="lsqr"), lda(solver="eigen")],
        X,
    )
    yield "QDA", zoo.GaussianDiscriminant(method="mle"), [qda(solver="eigen")], X
    for kind, peer, table in [
        ("bernoulli", naive_bayes.BernoulliNB(binarize=None), 1.0 * (X.mean(axis=0) < X)),
        ("multinomial", naive_bayes.MultinomialNB(), counts),
        ("categorical", naive_bayes.CategoricalNB(), counts.astype(int) % 4),
    ]:
        yield f"{kind.title()} naive Bayes", zoo.NaiveBayes(kind, **ADD_ONE), [peer], table


@benchmark
def classifiers():
    X, centres = clusters(500_000, 20, 5)
    y = (X @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
    for name, ours, peers, table in _contests(X, y):
        yield from _race(f"{name}, 500,000 x 20, 5 classes", ours, peers, table, y, (5, 3))


@benchmark
def small_classifiers():
    iris = zoo.datasets.load("iris")
    y = iris.pop("species").to_numpy(str)
    for name, ours, peers, table in _contests(iris.to_numpy(), y):
        yield from _race(f"{name}, iris", ours, peers, table, y, (1, 1), repeats=200)


@benchmark
@needs_data
def text_classifiers():
    with gzip.open(Path(os.environ["ZOO_DATA"], "newsgroups20.jsonl.gz"), "rt") as file:
        posts = [post for post in map(json.loads, file) if post["split"] == "train"]
    X = CountVectorizer().fit_transform([post["text"] for post in posts])
    y = np.unique([post["label"] for post in posts], return_inverse=True)[1]
    for kind, peer in (
        ("multinomial", naive_bayes.MultinomialNB()),
        ("bernoulli", naive_bayes.BernoulliNB()),
    ):
        work = f"{kind.title()} naive Bayes, 20 Newsgroups"
        yield from _race(work, zoo.NaiveBayes(kind, **ADD_ONE), [peer], X, y, (2, 2), repeats=10)
