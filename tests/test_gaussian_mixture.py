"""The Gaussian mixture against known answers, and on hard input."""

import itertools
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import betaln, logsumexp
from sklearn import mixture
from sklearn.metrics import adjusted_rand_score

import zoo
from tests import oracles
from tests.cases import KINDS, blobs

METHODS = zoo.GaussianMixture.methods
TWENTY = [
    -0.8,
    -0.7,
    -0.2,
    0,
    0.1,
    0.5,
    1.1,
    1.3,
    1.7,
    3,
    3.3,
    3.4,
    4,
    4.2,
    4.6,
    4.8,
    6.9,
    7.1,
    7.2,
    9.2,
]
START = {"weights": [0.5, 0.5], "means": [0, 5], "covariances": [1, 1]}
allow_warnings = pytest.mark.filterwarnings("ignore::zoo.FitWarning")
pytestmark = pytest.mark.xdist_group("gaussian-mixture-full")


def fit(X, n_components, method="map", seed=0, **options):
    return zoo.GaussianMixture(n_components, method=method, random_state=seed, **options).fit(X)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("method", [zoo.MLE(init=START), "mle"])
def test_twenty_points(method, seed):
    model = fit(TWENTY, 2, method, seed)
    order = model.means_[:, 0].argsort()
    assert_allclose(model.result_.log_likelihood, -46.633131, atol=1e-6)
    assert_allclose(model.weights_[order], [0.347288, 0.652712], atol=1e-5)
    assert_allclose(model.means_[order, 0], [0.128189, 4.581627], atol=1e-5)
    assert_allclose(np.sqrt(model.covariances_[order, 0, 0]), [0.731077, 2.367312], atol=1e-5)
    assert_allclose(model.predict_proba([1.7])[0, order], [0.263789, 0.736211], atol=1e-5)
    assert_array_equal(order.argsort()[model.predict(TWENTY)], [0] * 8 + [1] * 12)


def test_twenty_points_keeps_its_start_and_its_poorer_optimum():
    assert_allclose(fit(TWENTY, 2, zoo.MLE(init=START)).result_.trace[0], -56.616239, atol=1e-6)
    result = fit(TWENTY, 2, zoo.MLE(n_init=200)).result_
    assert len(result.optima) == 200
    assert any(abs(optimum.objective + 48.277387) < 0.01 for optimum in result.optima)
    assert any(abs(rival.gap - (48.277387 - 46.633131)) < 0.01 for rival in result.rivals)


@pytest.mark.parametrize("seed", range(3))
def test_defaults_reach_every_reference_optimum(references, zoo_data, seed):
    entries = [entry for entry in references.values() if entry["kind"] == "gaussian_mixture"]
    assert len(entries) == 42
    for entry in entries:
        X = pd.read_csv(zoo_data / entry["file"])[entry["columns"]].dropna()
        kind, value = entry["model"]["covariance"], entry["value"]
        model = fit(X, entry["model"]["components"], "mle", seed, covariance_type=kind)
        assert_allclose(
            model.result_.log_likelihood, value["loglik"], atol=1e-5, err_msg=entry["id"]
        )
        assert_allclose(model.bic(X), value["bic"], atol=1e-4)
        assert_allclose(model.means_[model.means_[:, 0].argsort()], value["means"], rtol=1e-3)


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_posteriordb_reference(references, zoo_data, method):
    """Beside Monte Carlo error, the priors differ by a few rows' worth in 380: 0.15 sd at most."""
    expected = references["low_dim_gauss_mix/posterior"]["value"]
    model = fit(pd.read_csv(zoo_data / "low_dim_gauss_mix.csv"), 2, method, concentration=5)
    draws = model.result_.draws
    found = {"theta": draws["weights"][..., 0]}
    for k in 0, 1:
        found[f"mu[{k + 1}]"] = draws["means"][..., k, 0]
        found[f"sigma[{k + 1}]"] = np.sqrt(draws["covariances"][..., k, 0, 0])
    for name, values in found.items():
        assert abs(values.mean() - expected[name]["mean"]) < 0.15 * expected[name]["sd"]
        assert_allclose(values.std(), expected[name]["sd"], rtol=0.07)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_plain_steps_are_scikit_learns(kind):
    X = blobs(500, 3, 3, distance=2)[0].to_numpy()
    unit = {
        "full": np.stack([np.eye(3)] * 3),
        "tied": np.eye(3),
        "diag": np.ones((3, 3)),
        "spherical": np.ones(3),
    }[kind]
    start = {"weights": [0.2, 0.3, 0.5], "means": X[:3], "covariances": unit}
    ours = fit(X, 3, zoo.MLE(init=start, tol=0, max_iter=7), covariance_type=kind)
    theirs = mixture.GaussianMixture(
        3,
        covariance_type=kind,
        weights_init=start["weights"],
        means_init=X[:3],
        precisions_init=unit,
        tol=0,
        max_iter=7,
        reg_covar=0,
    ).fit(X)
    for name in "weights_", "means_", "covariances_", "n_iter_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-9)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    assert_allclose(
        [ours.score(X), ours.bic(X), ours.aic(X)], [theirs.score(X), theirs.bic(X), theirs.aic(X)]
    )


def test_one_component_matches_the_closed_form():
    X = blobs(100, 10, 1)[0].to_numpy()
    cavi = fit(X, 1, "cavi")
    after, log_evidence = oracles.one_gaussian_posterior(X, *oracles.hyperparameters(cavi.prior_))
    mean, precision, degrees, scale = after
    assert_allclose(cavi.result_.elbo, log_evidence)
    assert_allclose(fit(X, 1).covariances_[0], scale / (degrees + 10 + 2))
    spread = scale * (precision + 1) / precision / (degrees - 9)
    assert_allclose(
        cavi.score_samples(X), stats.multivariate_t(mean, spread, degrees - 9).logpdf(X)
    )

    covariance = stats.invwishart(degrees, scale)
    expected = {
        "means": (mean, np.sqrt(np.diag(covariance.mean()) / precision)),
        "covariances": (covariance.mean(), np.sqrt(covariance.var())),
    }
    for method in "gibbs", "nuts":
        result = fit(X, 1, method).result_
        for name, (centre, sd) in expected.items():
            draws = result.draws[name][:, :, 0]
            assert_allclose((draws.mean(axis=(0, 1)) - centre) / sd, 0, atol=4 / result.ess**0.5)
            assert_allclose(draws.std(axis=(0, 1)) / sd, 1, atol=4 / result.ess**0.5)


def test_gibbs_and_nuts_agree_where_components_overlap():
    X = blobs(400, 2, 2, distance=3)[0]
    gibbs, nuts = (fit(X, 2, method).result_ for method in ("gibbs", "nuts"))
    error = np.sqrt(1 / gibbs.ess + 1 / nuts.ess)
    for name, draws in gibbs.draws.items():
        sd = draws.std(axis=(0, 1))
        assert_allclose((nuts.parameters[name] - gibbs.parameters[name]) / sd, 0, atol=3 * error)
        assert_allclose(nuts.draws[name].std(axis=(0, 1)) / sd, 1, atol=3 * error)


def _log_evidence_by_enumeration(X, prior):
    hyperparameters, terms = oracles.hyperparameters(prior), []
    for first in map(np.array, itertools.product([False, True], repeat=len(X))):
        parts = [
            oracles.one_gaussian_posterior(X[rows], *hyperparameters)[1] for rows in (first, ~first)
        ]
        terms.append(sum(parts) + betaln(1 + first.sum(), 1 + (~first).sum()))
    return logsumexp(terms)


@allow_warnings
def test_elbos_and_predictions_match_enumeration():
    X = np.array([-1.1, -0.4, 0, 0.3, 1.2, 8.1, 9, 9.3, 10.2])[:, None]
    cavi = fit(X, 2, "cavi")
    log_evidence = _log_evidence_by_enumeration(X, cavi.prior_)
    # q covers one of the two labellings.
    assert 0 < log_evidence - np.log(2) - cavi.result_.elbo < 0.05
    assert 0 < log_evidence - np.log(2) - fit(X, 2, "advi").result_.elbo < 0.7
    gibbs = fit(X, 2, zoo.Gibbs(draws=5000))
    for new in 0.5, 3, 9:
        expected = _log_evidence_by_enumeration(np.vstack([X, [new]]), cavi.prior_) - log_evidence
        assert_allclose(gibbs.score_samples([new]), expected, atol=0.05)


@pytest.mark.parametrize("kind", KINDS)
def test_cavis_predictive_is_the_average_over_its_posterior(kind):
    X = blobs(30, 2, 2)[0].to_numpy()
    model = fit(X, 2, "cavi", covariance_type=kind)
    log_likelihoods = model.to_datatree().log_likelihood["x"].values
    assert_allclose(
        model.score_samples(X), np.log(np.exp(log_likelihoods).mean(axis=(0, 1))), atol=0.04
    )


@allow_warnings
@pytest.mark.parametrize("method", ["map", "cavi", "gibbs", "advi", zoo.NUTS(draws=100)])
def test_the_score_is_a_density(method):
    grid = np.sinh(np.linspace(-9, 9, 4001))
    assert_allclose(
        np.trapezoid(np.exp(fit(TWENTY, 2, method).score_samples(grid)), grid), 1, atol=1e-4
    )


@pytest.mark.parametrize("method", METHODS)
def test_clusters_a_million_widths_apart_keep_their_variances(method):
    rng = np.random.default_rng(0)
    shapes = [([0, 0], [1, 1], 400), ([1e6, 0], [2, 0.5], 300), ([3e6, 1e6], [1, 1.5], 200)]
    clusters = [rng.normal(centre, sd, (n, 2)) for centre, sd, n in shapes]
    model = fit(np.vstack(clusters), 3, method)
    expected = [cluster.var(axis=0) for cluster in clusters]
    assert_allclose(
        model.covariances_.diagonal(axis1=1, axis2=2),
        expected,
        rtol=1e-8 if method == "mle" else 0.04,
    )


def test_the_default_prior_leaves_thin_parallel_clusters_thin():
    rng = np.random.default_rng(0)
    along, across = rng.normal(0, 30, 200), rng.normal(size=200) + np.repeat([0, 12], 100)
    model = fit(np.c_[along + across, along - across] / np.sqrt(2), 2)
    expected = np.sort([across[:100].var(), across[100:].var()])
    assert_allclose(np.sort(np.linalg.eigvalsh(model.covariances_)[:, 0]), expected, rtol=0.25)


@pytest.mark.parametrize("scale", [1, 1e6])
def test_repeated_points_collapse_only_maximum_likelihood(scale):
    X = scale * np.vstack(
        [np.tile([1.0, 2], (20, 1)), np.random.default_rng(0).normal(0, 3, (30, 2))]
    )
    with pytest.warns(zoo.FitWarning, match=r"component \d \(20 rows, means \[1.*collapsed"):
        model = fit(X, 3, "mle")
    assert np.linalg.eigvalsh(model.covariances_).min() > 1e-3 * scale**2
    assert {optimum.status for optimum in model.result_.optima} >= {"converged", "collapsed"}
    for method in "map", "cavi", zoo.ADVI(max_iter=300), zoo.NUTS(draws=50, tune=100, chains=2):
        with warnings.catch_warnings(action="ignore", category=zoo.FitWarning):
            assert np.isfinite(fit(X, 3, method).score_samples(X)).all()


@pytest.mark.parametrize(
    "X",
    [np.c_[np.arange(30.0), np.full(30, 0.1)], np.arange(30.0)[:, None] * [1, 0.3], np.eye(5)[:3]],
)
def test_a_singular_table_has_no_mle_but_has_a_map(X):
    with pytest.raises(ValueError, match=r"collapsed.*method='map'"):
        fit(X, 1, "mle")
    assert np.isfinite(fit(X, 1).score(X))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", [zoo.MLE, zoo.MAP, zoo.CAVI])
def test_defaults_end_where_a_very_long_run_does(method, seed):
    rng = np.random.default_rng(seed)
    X = np.vstack([rng.normal(0, 1, (300, 2)), rng.normal(1.5, 1, (100, 2))])
    model = fit(X, 2, method())
    longer = fit(X, 2, method(init=model.result_.parameters, tol=0, max_iter=3000))
    assert model.converged_
    assert_allclose(model.result_.trace[-1], longer.result_.trace[-1], atol=1e-6)


@pytest.mark.parametrize("gap", [0, 1e-6])
def test_a_plateau_is_not_called_convergence(gap):
    X = np.random.default_rng(0).normal(size=200) + np.repeat([-2, 2], 100)
    start = {"means": X.mean() + np.array([-gap, gap]), "covariances": [X.var()] * 2}
    with pytest.warns(zoo.FitWarning, match="plateau"):
        assert not fit(X, 2, zoo.MLE(init=start)).converged_


def test_a_slow_start_is_followed_off_its_plateau():
    X = np.random.default_rng(0).normal(size=200) + np.repeat([-2, 2], 100)
    start = {"means": X.mean() + np.array([-0.1, 0.1]), "covariances": [X.var()] * 2}
    trace = fit(X, 2, zoo.MLE(init=start)).result_.trace
    assert trace[2] - trace[1] < 1e-3
    assert_allclose(trace[-1], fit(X, 2, "mle").result_.log_likelihood)


def test_running_out_of_steps_is_reported():
    with pytest.warns(zoo.FitWarning, match="still rising after 4 steps"):
        assert not fit(blobs(300, 2, 2, distance=2)[0], 2, zoo.MLE(max_iter=4)).converged_


@pytest.mark.parametrize("method", ["mle", "map", "cavi"])
def test_a_subsample_does_not_lose_a_rare_distant_cluster(method):
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [60_000, 40_000, 15])
    X = rng.normal(size=(len(labels), 2)) + np.array([[0, 0], [9, 0], [200, 200]])[labels]
    model = fit(X, 3, method)
    assert adjusted_rand_score(labels, model.predict(X)) > 0.999
    assert_allclose(model.means_[2], 200, atol=1)
    assert not all(optimum.all_rows for optimum in model.result_.optima)


def test_many_clusters_are_all_found():
    rng = np.random.default_rng(0)
    labels = rng.integers(25, size=5000)
    X = rng.normal(0, 5, (25, 6))[labels] + rng.normal(size=(5000, 6))
    assert adjusted_rand_score(labels, fit(X, 25).predict(X)) > 0.99


@pytest.mark.parametrize(("n_columns", "dtype"), [(1, "f8"), (4, "f4")])
def test_em_needs_less_extra_memory_than_the_data(n_columns, dtype):
    X = blobs(500_000, n_columns, 3)[0].to_numpy(dtype)
    fit(X[:5000], 3)
    tracemalloc.start()
    fit(X, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes


def test_a_concentration_below_one_is_explained():
    X, labels = blobs(90, 2, 2)
    model = fit(X, 2, concentration=1e-3)
    assert "softmax" in model.result_.notes[0]
    assert_allclose(model.weights_, (np.bincount(labels)[::-1] + 1e-3) / 90.002, atol=1e-6)
    with warnings.catch_warnings(action="ignore", category=zoo.FitWarning):
        weights = fit(X, 4, zoo.Gibbs(thin=1), concentration=1e-3).result_.draws["weights"]
    assert_allclose(weights.sum(axis=2), 1)
    assert_allclose(weights.mean(axis=(0, 1)), [0.6, 0.4, 0, 0], atol=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_samples_follow_the_fit(kind):
    model = fit(blobs(300, 3, 2)[0], 2, covariance_type=kind)
    rows, labels = model.sample(100_000)
    assert list(rows.columns) == ["x0", "x1", "x2"]
    assert_allclose(np.bincount(labels) / len(labels), model.weights_, atol=0.01)
    for k, covariance in enumerate(oracles.matrices(model.covariances_, kind, 2, 3)):
        assert_allclose(rows[labels == k].mean(), model.means_[k], atol=0.03)
        assert_allclose(rows[labels == k].cov(), covariance, atol=0.04)


def test_replicates_have_one_component_a_row_and_fresh_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10, 2)) + np.repeat([0, 1000], 5)[:, None]
    tables = fit(X, 2, "gibbs").to_datatree().posterior_predictive["x"].values.reshape(-1, 10, 2)
    assert ((tables[..., 0] > 500) == (tables[..., 1] > 500)).all()
    assert len(np.unique(tables)) == tables.size
    assert_allclose((tables > 500).mean(axis=0), 0.5, atol=0.05)
