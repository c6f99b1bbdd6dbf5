"""Bernoulli mixtures, latent classes, k-means and missing cells."""

import contextlib
import io

import numpy as np
from sklearn import cluster

import zoo
from benchmarks.gaussian_mixture import clusters, per_step
from benchmarks.harness import Row, at_best_threads, benchmark, seconds


def answers(n_rows, n_columns, n_levels, n_components):
    rng = np.random.default_rng(n_columns)
    tables = rng.dirichlet(np.ones(n_levels), (n_components, n_columns)).cumsum(axis=2)
    bounds = tables[rng.integers(n_components, size=n_rows)]
    return (rng.random((n_rows, n_columns, 1)) > bounds).sum(axis=2)


def _latent_classes(name, X, n_components, n_starts, steps):
    import polars
    import pypolca
    from stepmix import StepMix

    kind, frame = "categorical" if X.max() > 1 else "bernoulli", polars.from_numpy(X + 1)
    formula = f"cbind({', '.join(frame.columns)}) ~ 1"

    def ours(**options):
        model = zoo.LatentClass(
            n_components, features=kind, method=zoo.MLE(**options), random_state=0
        )
        return model.fit(X).result_.log_likelihood

    def stepmix(max_iter=1000, tol=1e-8, n_init=1):
        model = StepMix(
            n_components,
            measurement=kind,
            n_init=n_init,
            max_iter=max_iter,
            abs_tol=tol,
            random_state=0,
            verbose=0,
            progress_bar=0,
        )
        return model.fit(X).lower_bound_ * len(X)

    def polca(max_iter=1000, tol=1e-8, n_init=1):
        with contextlib.redirect_stdout(io.StringIO()):
            options = {"maxiter": max_iter, "tol": tol * len(X), "nrep": n_init, "seed": 0}
            return pypolca.fit(formula, frame, nclass=n_components, calc_se=False, **options).loglik

    our_step = per_step(lambda count: ours(tol=0, max_iter=count), 5 * steps)
    best, our_time = ours(), seconds(ours, 3)
    for label, peer, target in ("StepMix", stepmix, 20), ("polca", polca, 2):
        their_step = at_best_threads(lambda: per_step(lambda count: peer(count, 0), steps))  # noqa: B023
        yield Row(f"EM step, {name}", label, our_step, their_step, target)
        found = []
        their_time = seconds(lambda: found.append(peer(n_init=n_starts)), 1)  # noqa: B023
        assert best >= found[0] - 1e-3
        label += f", `n_init={n_starts}`" + (", ends lower" if found[0] < best - 0.1 else "")
        yield Row(f"Default fit, {name}", label, our_time, their_time, target)


@benchmark
def latent_classes():
    votes = zoo.datasets.load("house_votes_84").drop(columns="party").dropna().to_numpy(int)
    yield from _latent_classes("house votes, 3 classes", votes, 3, 10, 20)
    yield from _latent_classes(
        "100,000 x 30 binary, 5 classes", answers(100_000, 30, 2, 5), 5, 1, 5
    )
    yield from _latent_classes(
        "100,000 x 12 of 4 levels, 5 classes", answers(100_000, 12, 4, 5), 5, 1, 5
    )


def _k_means(X, n_clusters):
    start, name = X[:n_clusters], f"{len(X):,} x {X.shape[1]}, {n_clusters} clusters"

    def ours(steps):
        method = zoo.MLE(init={"cluster_centers": start}, tol=0, max_iter=steps)
        return zoo.KMeans(n_clusters, method=method).fit(X)

    def theirs(steps):
        return cluster.KMeans(n_clusters, init=start, tol=0, max_iter=steps).fit(X)

    np.testing.assert_allclose(ours(12).inertia_, theirs(12).inertia_)
    assert theirs(12).n_iter_ == 12
    yield Row(
        f"k-means step, {name}",
        "scikit-learn",
        per_step(ours, 20),
        at_best_threads(lambda: per_step(theirs, 10)),
        2,
    )

    # The peer gets the fewest starts, doubling, that come within 0.01% of our inertia.
    model, peer = (
        zoo.KMeans(n_clusters, random_state=0),
        cluster.KMeans(n_clusters, n_init=1, random_state=0),
    )
    our_time = seconds(lambda: model.fit(X), 3)
    while peer.fit(X).inertia_ > 1.0001 * model.inertia_ and peer.n_init < 8:
        peer.n_init *= 2
    assert model.inertia_ <= 1.0001 * peer.inertia_
    their_time = at_best_threads(lambda: seconds(lambda: peer.fit(X), 2))
    yield Row(
        f"Default k-means, {name}", f"scikit-learn, `n_init={peer.n_init}`", our_time, their_time, 2
    )


@benchmark
def k_means():
    yield from _k_means(clusters(500_000, 20, 10, distance=3)[0], 10)
    yield from _k_means(clusters(100_000, 2, 10, distance=10)[0], 10)


@benchmark
def missing_cells():
    X, centres = clusters(200_000, 10, 5)
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)

    def step(table):
        def fit(steps):
            method = zoo.MLE(init={"means": centres}, tol=0, max_iter=steps)
            return zoo.GaussianMixture(5, method=method).fit(table)

        return per_step(fit, 20)

    def whole(table):
        return seconds(lambda: zoo.GaussianMixture(5, random_state=0).fit(table), 2)

    for name, measure in ("EM step", step), ("Default fit", whole):
        work = f"{name}, 200,000 x 10, 5 full, a tenth missing"
        yield Row(work, "the same, none missing", measure(gappy), measure(X), 0.2)
