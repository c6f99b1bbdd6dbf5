"""The models and data that the contract suite runs over. Each model lists its own methods."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

import zoo
from tests import oracles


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

    def fit(self, method, sample_weight=None):
        model = clone(self.model).set_params(method=method, random_state=0)
        return model.fit(self.X, self.y, sample_weight=sample_weight)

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


def _gaussian_mixture(kind, n_components, n_columns):
    return Case(
        f"gaussian-mixture-{kind}-{n_components}x{n_columns}",
        zoo.GaussianMixture(
            n_components, covariance_type=kind, concentration=1.5, degrees_of_freedom_prior=4.6
        ),
        blobs(300, n_columns, n_components)[0],
        lambda X, y, point: oracles.gaussian_mixture_rows(X, point, kind),
        lambda prior, point: oracles.gaussian_log_prior(prior, point, kind),
        1e7 if kind == "spherical" else np.array([1e-6, 1e7, 3.0])[:n_columns],
    )


KINDS = ("full", "tied", "diag", "spherical")
CASES = [_gaussian_mixture(kind, 2, n_columns) for kind in KINDS for n_columns in (2, 3)]
