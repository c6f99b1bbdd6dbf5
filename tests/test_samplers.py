"""Relabelling, the checks on draws, and what is compiled."""

import arviz as az
import numpy as np
import pytest
from numpy.testing import assert_allclose

import zoo
from tests.cases import blobs
from zoo.inference import density
from zoo.inference.convergence import r_hat_and_ess

pytestmark = pytest.mark.xdist_group("gaussian-mixture-tied")


@pytest.mark.parametrize(
    ("memory", "offset", "n_draws"), [(0, 0, 1000), (0.9, 0, 801), (-0.4, 0, 500), (0.5, 1, 300)]
)
def test_r_hat_and_ess_are_arvizs(memory, offset, n_draws):
    draws = np.random.default_rng(0).standard_t(4, size=(3, 4, n_draws))
    for draw in range(1, n_draws):
        draws[..., draw] += memory * draws[..., draw - 1]
    draws[:, 0] += offset
    r_hat, ess = r_hat_and_ess(draws)
    assert_allclose(r_hat, [az.rhat(each) for each in draws], rtol=1e-5)
    expected = [min(az.ess(each), az.ess(each, method="tail", prob=0.05)) for each in draws]
    assert_allclose(ess, expected, rtol=0.02)


def fit(X, n_components, method, **options):
    model = zoo.GaussianMixture(n_components, covariance_type="tied", method=method, random_state=0)
    return model.set_params(**options).fit(X)


@pytest.mark.parametrize("method", [zoo.Gibbs, zoo.NUTS])
def test_chains_from_permuted_starts_are_relabelled(method):
    X = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat(
        [[0, 0], [0, 8]], [130, 70], axis=0
    )
    means = np.array([[0, 0], [0, 8]])
    result = fit(X, 2, method(init=[{"means": means}, {"means": means[::-1]}] * 2)).result_
    assert result.r_hat < 1.01
    assert ((result.draws["means"][..., 0, 1] < 4) & (result.draws["weights"][..., 0] > 0.5)).all()


def four_corners():
    """The same when its columns are swapped, so that it splits equally well across or down."""
    corners = np.repeat([[0, 0], [0, 12], [12, 12]], [25, 50, 25], axis=0)
    half = corners + np.random.default_rng(0).normal(size=(100, 2))
    return np.vstack([half, half[:, ::-1]])


@pytest.mark.parametrize("method", [zoo.Gibbs, zoo.NUTS])
def test_chains_in_different_modes_are_flagged(method):
    splits = [
        {"means": [[0, 6], [12, 6]], "covariances": np.diag([1, 36])},
        {"means": [[6, 0], [6, 12]], "covariances": np.diag([36, 1])},
    ]
    with pytest.warns(zoo.FitWarning) as caught:
        model = fit(four_corners(), 2, method(init=splits, chains=2, draws=200), covariance_prior=3)
    assert "different modes" in str(caught[0].message)
    assert not model.converged_


def test_a_rival_mode_that_the_chains_miss_is_reported():
    with pytest.warns(zoo.FitWarning, match="rival mode.*leave out"):
        assert fit(four_corners(), 2, "gibbs", covariance_prior=3).result_.r_hat < 1.01
    assert "rival mode" in fit(four_corners(), 2, "map", covariance_prior=3).result_.notes[0]


def test_slow_mixing_lengthens_the_run_unless_it_is_fixed():
    X = blobs(600, 1, 2, distance=2.6)[0]
    with pytest.warns(zoo.FitWarning, match="thin=4"):
        fit(X, 2, zoo.Gibbs(thin=1))
    result = fit(X, 2, "gibbs").result_
    assert result.converged
    assert result.n_iter > 2000
    assert result.draws["weights"].shape == (4, 1000, 2)


def test_divergences_are_reported():
    with pytest.warns(zoo.FitWarning) as caught:
        result = fit(blobs(20, 2, 2)[0], 2, zoo.NUTS(draws=100, target_accept=0.05)).result_
    assert result.divergences == result.sample_stats["diverging"].sum() > 0
    assert any("diverged" in str(warning.message) for warning in caught)


def test_gibbs_refuses_fractional_weights_and_names_what_works():
    with pytest.raises(ValueError, match=r"row 1 has 0\.5.*'nuts'"):
        zoo.GaussianMixture(2, method="gibbs").fit([1.0, 2, 4], sample_weight=[1, 0.5, 1])


@pytest.mark.filterwarnings("ignore::zoo.FitWarning")
def test_new_data_and_new_shapes_compile_nothing():
    from numba.core import event

    short = zoo.NUTS(draws=20, tune=20, chains=1)
    fit(blobs(100, 2, 2)[0], 2, short)
    graphs = density._compile.cache_info().misses
    with event.install_recorder("numba:compile") as compiled:
        fit(blobs(150, 2, 2, seed=1)[0], 2, short)
        fit(blobs(90, 4, 3)[0], 3, zoo.ADVI(draws=100, max_iter=5))
    assert density._compile.cache_info().misses == graphs
    assert not compiled.buffer
