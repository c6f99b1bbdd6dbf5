"""Bernoulli mixtures, latent classes and k-means against known answers and peers."""

import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score

import zoo
from tests.cases import blobs, mixed_table, with_gaps
from zoo.data import read_table, repeats

TWENTY = np.r_[-8, -7, -2, 0, 1, 5, 11, 13, 17, 30, 33, 34, 40, 42, 46, 48, 69, 71, 72, 92] / 10


def distance(found, planted):
    """The largest error, under the best order of the components."""
    return min(abs(np.array(order) - planted).max() for order in itertools.permutations(found))


@pytest.mark.parametrize("method", ["mle", "map", "cavi", "gibbs"])
def test_three_binary_profiles(method):
    profiles = np.repeat([[0.9, 0.1, 0.5, 0.5], [0.1, 0.9, 0.5, 0.5], [0.5, 0.5, 0.9, 0.1]], 5, 1)
    labels = np.repeat(range(3), 100)
    X = np.random.default_rng(0).random((300, 20)) < profiles[labels]
    model = zoo.BernoulliMixture(3, method=method, random_state=0).fit(X)
    assert distance(model.probabilities_, profiles) < 0.2
    assert adjusted_rand_score(labels, model.predict(X)) > 0.85


def test_a_row_has_one_component():
    patterns = np.array([[1, 1, 1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 1, 1, 0, 1]])
    X = patterns[np.arange(100) % 2] ^ (np.random.default_rng(0).random((100, 8)) < 0.05)
    model = zoo.BernoulliMixture(2, random_state=0).fit(X)
    assert distance(model.probabilities_.round(), patterns) == 0
    every = np.array(list(itertools.product([0, 1], repeat=8)))
    chances = np.exp(model.score_samples(every))
    assert_allclose(chances.sum(), 1)
    rows = model.sample(20_000)[0]
    assert_allclose(
        np.bincount(rows.astype(int) @ 2 ** np.arange(8)[::-1], minlength=256) / 20_000,
        chances,
        atol=0.012,
    )


@pytest.mark.parametrize("method", ["mle", "cavi"])
def test_sparse_and_dense_give_one_fit(method):
    X = mixed_table(500, "b" * 12)[0].to_numpy()
    dense, sparse = (
        zoo.BernoulliMixture(2, method=method, random_state=0).fit(form(X))
        for form in (np.asarray, scipy.sparse.csc_array)
    )
    assert_allclose(sparse.probabilities_, dense.probabilities_, atol=1e-6)
    assert_allclose(
        sparse.score_samples(X), dense.score_samples(scipy.sparse.csr_array(X)), atol=1e-5
    )


def test_the_default_rules_out_no_new_row():
    X = mixed_table(200, "bbbb")[0].assign(never=0, always=1)
    for model in zoo.BernoulliMixture(2, random_state=0), zoo.LatentClass(2, random_state=0):
        assert np.isfinite(model.fit(X).score_samples(1 - X)).all()


@pytest.mark.parametrize("seed", range(3))
def test_latent_class_references(references, zoo_data, seed):
    for entry in (entry for entry in references.values() if entry["kind"] == "latent_class"):
        X = pd.read_csv(zoo_data / entry["file"])[entry["columns"]]
        X = X if len(X) == entry["n"] else X.dropna()
        kind = ["bernoulli", "categorical"][seed % 2]
        model = zoo.LatentClass(
            entry["model"]["components"], features=kind, method="mle", random_state=seed
        ).fit(X)
        assert model.n_parameters_ == entry["value"]["n_parameters"]
        assert model.result_.log_likelihood > entry["value"]["loglik"] - 1e-4, entry["id"]


def test_repeated_rows_collapse_into_weights(monkeypatch):
    X = with_gaps(mixed_table(3000, "bbbc")[0], 0.05)
    data = read_table(X, features="auto")
    distinct = repeats.collapse(data)
    assert sorted(distinct.weights) == sorted(X.astype(object).fillna(-1).value_counts())
    expected = zoo.LatentClass(2, random_state=0).fit(X)
    monkeypatch.setattr(repeats, "_WORTH_IT", 0)
    assert repeats.collapse(data) is data
    assert_allclose(
        zoo.LatentClass(2, random_state=0).fit(X).score_samples(X),
        expected.score_samples(X),
        atol=1e-4,
    )


def test_k_means_on_twenty_points():
    model = zoo.KMeans(2, random_state=0).fit(TWENTY)
    assert_allclose(model.cluster_centers_.ravel(), [5.245455, 0.333333], atol=1e-6)
    assert_allclose(model.inertia_, 47.347273)
    assert model.labels_.tolist() == [1] * 9 + [0] * 11


def test_k_means_is_the_mixtures_limit():
    X = blobs(200, 2, 3, distance=3.0)[0]
    hard, errors = zoo.KMeans(3, random_state=0).fit(X), []
    for variance in 10, 1, 0.1, 1e-2, 1e-5:
        start = {"weights": [1 / 3] * 3, "means": hard.cluster_centers_, "covariances": variance}
        method = zoo.MLE(init=start, tol=0, max_iter=0)
        soft = zoo.GaussianMixture(3, covariance_type="spherical", method=method).fit(X)
        errors.append(abs(soft.predict_proba(X) - np.eye(3)[hard.labels_]).max())
    assert (np.diff(errors) < 0).all() and errors[-1] < 1e-12


@pytest.mark.parametrize("seed", range(3))
def test_k_means_references(references, zoo_data, seed):
    for entry in (entry for entry in references.values() if entry["kind"] == "kmeans"):
        X = pd.read_csv(zoo_data / entry["file"])[entry["columns"]].dropna()
        X = (X - X.mean()) / X.std(ddof=0) if entry["model"]["standardised"] else X
        model = zoo.KMeans(entry["model"]["clusters"], random_state=seed).fit(X)
        assert_allclose(model.inertia_, entry["value"]["inertia"], err_msg=entry["id"])


@pytest.mark.parametrize(("n_columns", "n_clusters"), [(1, 2), (5, 3), (8, 18)])
def test_k_means_takes_lloyds_steps(n_columns, n_clusters):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(900, n_columns)), rng.exponential(size=900)
    method = zoo.MLE(init={"cluster_centers": X[:n_clusters]}, tol=0, max_iter=4)
    ours = zoo.KMeans(n_clusters, method=method).fit(X, sample_weight=weights)
    peer = cluster.KMeans(n_clusters, init=X[:n_clusters], tol=0, max_iter=4).fit(
        X, sample_weight=weights
    )
    assert_allclose(ours.cluster_centers_, peer.cluster_centers_)
    assert_allclose([ours.inertia_, ours.score(X)], [peer.inertia_, peer.score(X)])
    assert_allclose(ours.transform(X), peer.transform(X), atol=1e-7)
    assert_array_equal(ours.labels_, peer.labels_)
    assert (np.diff(ours.result_.trace) > 0).all()


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_k_means_finds_many_clusters_in_any_units(scale, offset):
    rng = np.random.default_rng(0)
    labels = rng.integers(25, size=6000)
    X = 14 * np.column_stack(np.divmod(labels, 5)) + rng.normal(size=(6000, 2))
    model = zoo.KMeans(25, random_state=0).fit(X * scale + offset)
    assert adjusted_rand_score(labels, model.labels_) == 1


def test_an_empty_cluster_moves_to_a_far_row():
    model = zoo.KMeans(3, method=zoo.MLE(init={"cluster_centers": [0, 5, 99]})).fit(TWENTY)
    assert np.bincount(model.labels_).min() > 0 and model.inertia_ < 20


def test_fewer_distinct_rows_than_clusters():
    with pytest.warns(zoo.FitWarning, match="cluster 2 has too few rows"):
        model = zoo.KMeans(3, random_state=0).fit([1.0, 1, 1, 4, 4])
    assert model.inertia_ == 0


def test_k_means_leaves_out_missing_cells():
    X, labels = blobs(300, 3, 2)
    gappy = with_gaps(X, 0.15).dropna(how="all")
    model = zoo.KMeans(2, random_state=0).fit(gappy)
    assert adjusted_rand_score(labels[gappy.index], model.labels_) > 0.97
    assert_allclose(model.cluster_centers_, gappy.groupby(model.labels_).mean())
    declared = model.to_pymc().compile_logp(mode="FAST_COMPILE")
    assert_allclose(declared({"cluster_centers": model.cluster_centers_}), -model.inertia_ / 2)
