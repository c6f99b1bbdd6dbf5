"""The models and data that the contract suite runs over. Each model lists its own methods."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone

import zoo
from tests import oracles
from tests.cases_experts import experts_cases
from tests.cases_network import network_cases
from tests.cases_topics import topic_cases


@dataclass(frozen=True)
class Case:
    name: str
    model: object
    X: pd.DataFrame
    log_rows: Callable
    """(X, y, point) -> each row's log density, by SciPy."""
    log_prior: Callable
    """(prior, point) -> the prior's log density, by SciPy."""
    units: object = 1.0
    """A change of each column's units that must not change the fit."""
    y: object = None
    per_row: bool = False
    """Whether each row has parameters of its own."""

    def fit(self, method, sample_weight=None):
        model = clone(self.model).set_params(method=method, random_state=0)
        return model.fit(self.X, self.y, sample_weight=sample_weight)

    def scores(self, model):
        return model.score_samples(self.X, self.y)

    def rows(self, chosen):
        return replace(self, X=self.X.iloc[chosen], y=None if self.y is None else self.y[chosen])


def blobs(n_rows, n_columns, n_components, seed=0, distance=7.0):
    """Tilted clusters of unequal size, and their labels."""
    rng = np.random.default_rng(seed)
    shares = np.arange(2, n_components + 2)
    labels = np.repeat(
        np.arange(n_components), np.diff(np.r_[0, shares.cumsum()] * n_rows // shares.sum())
    )
    rng.shuffle(labels)
    centres = distance * np.arange(n_components)[:, None] * rng.uniform(0.6, 1, n_columns)
    tilt = np.eye(n_columns) + 0.25 * rng.normal(size=(n_columns, n_columns)) / n_columns**0.5
    X = 10 + centres[labels] + rng.normal(size=(n_rows, n_columns)) @ tilt
    return pd.DataFrame(X, columns=[f"x{i}" for i in range(n_columns)]), labels


def with_gaps(X, share, seed=0):
    """Multinomial columns stay whole."""
    gaps = np.random.default_rng(seed).random(X.shape) < share
    return X.mask(gaps & [not str(name).startswith("m") for name in X])


N_LEVELS = (3, 2)


def mixed_table(n_rows, kinds, n_components=2, seed=0):
    """Columns that are named by the first letter of their kind, and their labels."""
    rng = np.random.default_rng(seed)
    numbers, labels = blobs(n_rows, 2, n_components, seed, distance=4.0)
    columns = {}
    if "c" in kinds:
        for i, n_levels in enumerate(N_LEVELS):
            codes = np.where(rng.random(n_rows) < 0.6, labels, rng.integers(6, size=n_rows))
            columns[f"c{i}"] = pd.Categorical.from_codes(codes % n_levels, list("pqr")[:n_levels])
    if "g" in kinds:
        columns |= {"g0": numbers["x0"], "g1": numbers["x1"]}
    for i in range(kinds.count("b")):
        columns[f"b{i}"] = 1.0 * (
            rng.random(n_rows) < np.where((labels + i) % n_components, 0.2, 0.8)
        )
    if "m" in kinds:
        shares = np.array([np.roll([0.6, 0.25, 0.15], k) for k in range(n_components)])
        counts = rng.multinomial(rng.poisson(4, n_rows), shares[labels])
        columns |= {f"m{i}": column for i, column in enumerate(counts.T)}
    return pd.DataFrame(columns), labels


def _gaussian(kind, n_columns, *, labelled=0.0, gaps=0.0):
    X, y = blobs(300, n_columns, 2)
    options = {"covariance_type": kind, "concentration": 1.5, "degrees_of_freedom_prior": 4.6}
    model = zoo.GaussianDiscriminant(**options) if labelled else zoo.GaussianMixture(2, **options)
    return Case(
        f"gaussian-{kind}-{n_columns}_columns_{labelled:g}_labelled_{gaps:g}_missing",
        model,
        with_gaps(X, gaps),
        lambda X, y, point: oracles.with_labels(oracles.marginal_gaussian_joint(X, point, kind), y),
        lambda prior, point: oracles.gaussian_log_prior(prior, point, kind),
        1e7 if kind == "spherical" else np.array([1e-6, 1e7, 3.0])[:n_columns],
        _some(y, labelled),
    )


def _some(y, share):
    return (
        None
        if not share
        else y
        if share == 1
        else np.where(np.arange(len(y)) < share * len(y), y, np.nan)
    )


def _mixed(model, kinds, *, labelled=0.0, gaps=0.0):
    X, y = mixed_table(400, kinds)
    if "m" in kinds:
        model.set_params(features=dict.fromkeys(["m0", "m1", "m2"], "multinomial"))
    return Case(
        f"{''.join(sorted(set(kinds)))}-{type(model).__name__}_{labelled:g}_labelled_{gaps:g}_missing",
        model,
        with_gaps(X, gaps),
        lambda X, y, point: oracles.with_labels(oracles.mixed_joint(X, point), y),
        lambda prior, point: oracles.mixed_log_prior(prior, point, 1.5, N_LEVELS),
        np.array([1e5 if name == "g0" else 1 for name in X]),
        _some(y, labelled),
    )


KINDS = ("full", "tied", "diag", "spherical")
CASES = [
    *experts_cases(Case),
    *[_gaussian(kind, n_columns) for kind in ("full", "diag") for n_columns in (2, 3)],
    *[_gaussian(kind, 2) for kind in ("tied", "spherical")],
    *[_gaussian(kind, 3, labelled=1) for kind in ("full", "tied")],
    *[_gaussian(kind, 3, labelled=1, gaps=0.1) for kind in ("diag", "spherical")],
    _gaussian("full", 3, gaps=0.15),
    _gaussian("tied", 3, labelled=0.1, gaps=0.15),
    _mixed(zoo.NaiveBayes(concentration=1.5), "gbbcm", labelled=1, gaps=0.1),
    _mixed(zoo.NaiveBayes(concentration=1.5), "gbbcm", labelled=0.2),
    _mixed(zoo.LatentClass(2, feature_concentration=1.5), "gbbcm", gaps=0.1),
    _mixed(zoo.BernoulliMixture(2, alpha=1.5, beta=1.5), "b" * 8),
    Case(
        "coins-BetaBernoulli",
        zoo.BetaBernoulli(2.5, 1.5),
        with_gaps(mixed_table(200, "bbb")[0], 0.1),
        lambda X, y, point: oracles.bernoulli_rows(X, point["probabilities"][None])[:, 0],
        lambda prior, point: stats.beta(2.5, 1.5).logpdf(point["probabilities"]).sum(),
    ),
    *network_cases(Case),
    *topic_cases(Case),
]
