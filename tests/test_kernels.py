"""The compiled core against NumPy and SciPy."""

import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

from tests import oracles
from tests.cases import KINDS
from zoo.compiled import lanes, threads
from zoo.compiled.arrays import take
from zoo.compiled.jit import kernel
from zoo.compiled.linalg import cholesky, whiten
from zoo.data import read_table
from zoo.families.gaussian import Gaussian
from zoo.structures.mixture import Mixture
from zoo.structures.sweep import Assignment, sweep


@kernel
def _exp_and_log(values):
    for at in range(0, values.shape[1], lanes.LANES):
        lanes.store(values, 0, at, lanes.exp(lanes.load(values, 0, at)))
        lanes.store(values, 1, at, lanes.log(lanes.load(values, 1, at)))


def test_exp_and_log_are_right_to_rounding():
    x = np.stack([np.linspace(-599, 700, 16_000), np.geomspace(1e-300, 1e300, 16_000)])
    x[1, :8000] = np.linspace(0.5, 2, 8000)
    found = x.copy()
    _exp_and_log(found)
    assert_allclose(found, [np.exp(x[0]), np.log(x[1])], rtol=1e-15)

    edges = np.resize([-np.inf, -601, np.nan, 0], (2, 16)).copy()
    _exp_and_log(edges)
    assert_array_equal(edges[0, :4], [0, 0, np.nan, 1])


def test_one_bad_matrix_spoils_only_itself():
    stack = np.array([[[4.0, 1], [1, 2]], [[1, 2], [2, 1]]])
    assert_allclose(cholesky(stack)[0], np.linalg.cholesky(stack[0]))
    assert_allclose(whiten(stack)[1], [-np.log(7) / 2, np.nan])


def random_point(rng, kind, n_runs, n_components, n_columns):
    roots = rng.normal(size=(n_runs, n_components, n_columns, n_columns))
    full = roots @ roots.mT / n_columns + np.eye(n_columns)
    variances = full.diagonal(axis1=2, axis2=3)
    return {
        "weights": rng.dirichlet(np.full(n_components, 3), n_runs),
        "means": rng.normal(size=(n_runs, n_components, n_columns)),
        "covariances": {
            "full": full,
            "tied": full[:, 0],
            "diag": variances,
            "spherical": variances[..., 0],
        }[kind],
    }


@given(
    kind=st.sampled_from(KINDS),
    n_rows=st.sampled_from([1, 15, 16, 17, 256, 257, 700]),
    n_columns=st.integers(1, 13),
    n_components=st.integers(1, 5),
    order=st.sampled_from("CF"),
    seed=st.integers(0, 1000),
)
def test_sweep_and_scores_match_scipy(kind, n_rows, n_columns, n_components, order, seed):
    rng = np.random.default_rng(seed)
    X = np.array(rng.normal(size=(n_rows, n_columns)), order=order)
    weights = rng.exponential(size=n_rows)
    mixture, data = Mixture(Gaussian(kind), n_components), read_table(X, weights)
    points = random_point(rng, kind, 2, n_components, n_columns)
    joints = np.stack([oracles.gaussian_joint(X, take(points, run), kind) for run in (0, 1)])

    totals, tally = mixture.sweep(data, mixture.density(points))
    assert_allclose(totals, logsumexp(joints, axis=2) @ weights)
    for k, shares in enumerate((softmax(joints[1], axis=1) * weights[:, None]).T):
        mean = shares @ X / shares.sum()
        scatter = (X - mean).T * shares @ (X - mean)
        expected = scatter if mixture.family.correlated else np.diag(scatter)
        assert_allclose(tally.counts[1, k], shares.sum())
        assert_allclose(tally.components.means[1, k], mean)
        assert_allclose(tally.components.scatter[1, k].ravel(), expected.ravel(), atol=1e-11)

    pooled = mixture.score(
        data, mixture.density(points), pooled=True, labels=True, probabilities=True
    )
    average = logsumexp(joints, axis=0) - np.log(2)
    assert_allclose(pooled.log_density[0], logsumexp(average, axis=1))
    assert_allclose(pooled.probabilities[0], softmax(average, axis=1))
    assert_array_equal(pooled.labels[0], average.argmax(axis=1))

    nearest = sweep(mixture.family, data, mixture.density(points), Assignment.NEAREST)[1]
    labelled = mixture.tally(data, joints.argmax(axis=2))
    for found, expected in zip(nearest.components, labelled.components, strict=True):
        assert_allclose(found, expected, atol=1e-11)
    assert_allclose(
        labelled.counts[0], np.bincount(joints[0].argmax(axis=1), weights, n_components)
    )


@pytest.mark.parametrize("most", [2, 4, 300, 10**7])
def test_random_assignment_is_multinomial_for_each_repeat(most):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(300, 2)), rng.integers(0, most, 300)
    mixture, point = Mixture(Gaussian(), 3), random_point(rng, "full", 1, 3, 2)
    many = mixture.density(take(point, [0] * 4000))
    counts = mixture.sweep(read_table(X, weights), many, rng)[1].counts
    shares = softmax(oracles.gaussian_joint(X, take(point, 0), "full"), axis=1)
    variances = weights @ (shares * (1 - shares))
    assert_array_equal(counts.sum(axis=1), weights.sum())
    assert_allclose((counts.mean(axis=0) - weights @ shares) / np.sqrt(variances / 4000), 0, atol=4)
    assert_allclose(counts.var(axis=0), variances, rtol=0.1)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_threads_change_no_bit(n_threads, monkeypatch):
    rng = np.random.default_rng(0)
    mixture, data = Mixture(Gaussian(), 3), read_table(rng.normal(size=(200_000, 3)))
    density = mixture.density(random_point(rng, "full", 1, 3, 3))
    expected = mixture.sweep(data, density)
    with threads.ThreadPoolExecutor(n_threads) as pool:
        monkeypatch.setattr(threads, "_pool", lambda: pool)
        found = mixture.sweep(data, density)
    assert_array_equal(found[0], expected[0])
    assert_array_equal(found[1].components.scatter, expected[1].components.scatter)


def test_no_part_outlives_a_failure(monkeypatch):
    running, begun = set(), threading.Event()

    def task(start, stop):
        if start == 0:
            begun.wait()
            raise ValueError("the first part")
        running.add(start)
        begun.set()
        time.sleep(0.05)
        running.remove(start)

    with threads.ThreadPoolExecutor(2) as pool:
        monkeypatch.setattr(threads, "_pool", lambda: pool)
        with pytest.raises(ValueError, match="the first part"):
            threads.over_rows(task, max, 100_000, 1e4)
        assert not running
