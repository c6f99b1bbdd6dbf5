"""The Gaussian mixture against scikit-learn and plain PyMC."""

import time
import tracemalloc
from unittest import mock

import numpy as np
from sklearn import mixture

import zoo
from benchmarks import first_fits
from benchmarks.harness import Row, at_best_threads, benchmark, in_new_process, seconds


def clusters(n_rows, n_columns, n_components, distance=4.0):
    rng = np.random.default_rng(n_columns)
    centres = rng.normal(size=(n_components, n_columns)) * distance / np.sqrt(n_columns)
    labels = rng.integers(n_components, size=n_rows)
    X = rng.normal(size=(n_rows, n_columns))
    for k in range(n_components):
        shape = np.eye(n_columns) + rng.normal(size=(n_columns, n_columns)) * 0.3 / n_columns**0.5
        X[labels == k] = centres[k] + X[labels == k] @ shape
    return X, centres


def per_step(fit, steps):
    """Leaves out the cost of starting and finishing."""
    return (seconds(lambda: fit(2 + steps), 3) - seconds(lambda: fit(2), 3)) / steps


def _em_iteration(X, centres, target):
    weights, unit = np.full(5, 0.2), np.stack([np.eye(X.shape[1])] * 5)
    start = {"weights": weights, "means": centres, "covariances": unit}

    def ours(steps):
        return zoo.GaussianMixture(5, method=zoo.MLE(init=start, tol=0, max_iter=steps)).fit(X)

    def theirs(steps):
        given = {"weights_init": weights, "means_init": centres, "precisions_init": unit}
        options = {"tol": 0, "reg_covar": 0, "max_iter": steps, "init_params": "random_from_data"}
        return mixture.GaussianMixture(5, **given, **options).fit(X)

    np.testing.assert_allclose(ours(4).score(X), theirs(4).score(X), rtol=1e-10)
    times = per_step(ours, 40), at_best_threads(lambda: per_step(theirs, 5))
    return Row(f"EM step, {len(X):,} x {X.shape[1]}, 5 components", "scikit-learn", *times, target)


def _cavi_iteration(X, centres, target):
    def ours(steps, tol=0):
        method = zoo.CAVI(init={"means": centres}, tol=tol, max_iter=steps)
        return zoo.GaussianMixture(5, method=method).fit(X)

    best = ours(500, 1e-9)
    prior, shares = best.prior_.components, best.predict_proba(X)

    class Started(mixture.BayesianGaussianMixture):
        def _initialize_parameters(self, X, *_, **__):
            self._initialize(X, shares)

    def theirs(steps):
        return Started(
            n_components=5,
            weight_concentration_prior_type="dirichlet_distribution",
            weight_concentration_prior=1,
            mean_prior=prior.mean,
            mean_precision_prior=float(prior.mean_precision),
            degrees_of_freedom_prior=float(prior.degrees_of_freedom),
            covariance_prior=prior.scale,
            tol=0,
            reg_covar=0,
            max_iter=steps,
        ).fit(X)

    # Its score is not a density, so see that its steps stay at our optimum.
    np.testing.assert_allclose(best.means_, theirs(10).means_, atol=0.01)
    times = per_step(ours, 40), at_best_threads(lambda: per_step(theirs, 5))
    return Row(
        f"CAVI step, {len(X):,} x {X.shape[1]}, 5 components", "scikit-learn", *times, target
    )


def _iterations(step):
    for n_columns, target in (2, 25), (10, 15), (50, 5):
        yield step(*clusters(200_000 if n_columns < 50 else 100_000, n_columns, 5), target)


@benchmark
def em_steps():
    return _iterations(_em_iteration)


@benchmark
def cavi_steps():
    return _iterations(_cavi_iteration)


def _default_fit(name, X, n_components, covariance_type):
    options = {"n_components": n_components, "covariance_type": covariance_type, "random_state": 0}
    ours, theirs = zoo.GaussianMixture(**options), mixture.GaussianMixture(**options, n_init=10)
    likeliest = zoo.GaussianMixture(**options, method="mle").fit(X)
    assert likeliest.score(X) >= theirs.fit(X).score(X) - 1e-6
    work = f"Default fit, {name}, {n_components} {covariance_type}"
    our_time = seconds(lambda: ours.fit(X), 20)
    times = [
        seconds(lambda: theirs.fit(X)),
        at_best_threads(lambda: seconds(lambda: theirs.fit(X))),
    ]
    yield Row(work, "scikit-learn, `n_init=10`", our_time, times[0], 2)
    if times[1] < 0.8 * times[0]:
        yield Row(work, "the same, held to one thread", our_time, times[1])


@benchmark
def default_fit():
    faithful = zoo.datasets.load("faithful").to_numpy(float)
    iris = zoo.datasets.load("iris").iloc[:, :4].to_numpy()
    penguins = zoo.datasets.load("penguins").iloc[:, 2:6].dropna().to_numpy(float)
    yield from _default_fit("Old Faithful", faithful, 2, "full")
    yield from _default_fit("iris", iris, 3, "full")
    yield from _default_fit("penguins", penguins, 3, "full")
    yield from _default_fit("penguins", penguins, 3, "diag")
    X = clusters(500_000, 8, 6)[0]
    ours, theirs = (
        zoo.GaussianMixture(6, random_state=0),
        mixture.GaussianMixture(6, random_state=0),
    )
    times = (
        seconds(lambda: ours.fit(X), 2),
        at_best_threads(lambda: seconds(lambda: theirs.fit(X), 1)),
    )
    assert ours.score(X) >= theirs.score(X) - 1e-6
    yield Row("Default fit, 500,000 x 8, 6 full", "scikit-learn, one start", *times, 2)


@benchmark
def samplers():
    import arviz as az
    import nutpie

    from benchmarks.plain_pymc import plain_mixture
    from zoo.inference.density import DeclaredDensity

    def least_ess(tree):
        sizes = az.ess(tree, var_names=["weights", "means"])
        return min(float(sizes[name].min()) for name in ("weights", "means"))

    X = clusters(10_000, 2, 3, distance=5)[0]
    gibbs, nuts = (
        zoo.GaussianMixture(3, method=name, random_state=0) for name in ("gibbs", "nuts")
    )
    gibbs_time = seconds(lambda: gibbs.fit(X), 2)

    calls, original = [], DeclaredDensity.__call__
    with mock.patch.object(DeclaredDensity, "__call__", lambda *a: calls.append(0) or original(*a)):
        nuts.fit(X)
    nuts_time = seconds(lambda: nuts.fit(X), 1)

    compiled = nutpie.compile_pymc_model(plain_mixture(X, gibbs.means_), jitter_rvs=set())
    began = time.perf_counter()
    trace = nutpie.sample(compiled, chains=4, seed=0, progress_bar=False)
    plain_time = time.perf_counter() - began
    plain_calls = int(trace.sample_stats.n_steps.sum() + trace.warmup_sample_stats.n_steps.sum())
    for fit in gibbs, nuts:
        errors = (fit.means_ - trace.posterior.means.mean(("chain", "draw"))).values
        assert (abs(errors) < 0.25 * trace.posterior.means.std(("chain", "draw")).values).all()

    peer, per_draw = "plain PyMC under nutpie, compile left out", plain_time / least_ess(trace)
    for fit, spent, target in (gibbs, gibbs_time, 20), (nuts, nuts_time, None):
        work = f"{fit.method}, an effective draw, 10,000 x 2"
        yield Row(work, peer, spent / least_ess(fit.to_datatree()), per_draw, target)
    yield Row(
        "nuts, a gradient, 10,000 x 2", peer, nuts_time / len(calls), plain_time / plain_calls, 5
    )


@benchmark
def new_process():
    for method, peer, run, target in [
        ("nuts", "plain PyMC under nutpie", (first_fits.plain_nuts,), 3),
        ("advi", "`pm.fit` on the plain model", (first_fits.pymc_advi, False), 5),
        ("advi", "`pm.fit` on our model", (first_fits.pymc_advi, True), None),
    ]:
        our_whole, (our_fit, our_means) = in_new_process(first_fits.ours, method)
        their_whole, (their_fit, their_means) = in_new_process(*run)
        np.testing.assert_allclose(our_means, their_means, rtol=0.01)
        work = f"{method}, Old Faithful, new process"
        yield Row(f"{work}, compile and fit", peer, our_fit, their_fit, target)
        yield Row(f"{work}, with imports", peer, our_whole, their_whole, target)


@benchmark
def memory():
    def peak(model):
        tracemalloc.start()
        model.fit(X)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most / 1e6

    for n_rows, n_columns in (2_000_000, 2), (200_000, 20):
        X = clusters(n_rows, n_columns, 5)[0]
        ours = zoo.GaussianMixture(5, random_state=0).fit(X)
        peaks = peak(ours), peak(mixture.GaussianMixture(5, max_iter=2, random_state=0))
        assert peaks[0] < X.nbytes / 1e6
        work = f"EM's extra memory, {n_rows:,} x {n_columns} ({X.nbytes / 1e6:.0f} MB)"
        yield Row(work, "scikit-learn", *peaks, unit="MB")
