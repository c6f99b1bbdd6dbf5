"""What models with one unseen component a row share."""

from typing import Any

import pandas as pd
from sklearn.base import DensityMixin

from zoo.compiled.arrays import Array
from zoo.data import Data, read_count
from zoo.families.dirichlet import Dirichlet
from zoo.inference.predictive import sample_predictive
from zoo.models.base import Model


class MixtureModel(DensityMixin, Model):
    """A mixture. Its components are ordered heaviest first, or as the method's `init` has them."""

    methods = ("map", "mle", "cavi", "gibbs", "advi", "nuts")

    n_components: int
    concentration: Any

    weights_: Array

    score = Model.score

    def weights_prior(self, data: Data) -> Dirichlet:
        n_components = read_count("n_components", self.n_components)
        if n_components > data.n_counted:
            raise ValueError(
                f"n_components={n_components} is more than the number of rows, "
                f"n_samples={data.n_counted}."
            )
        return Dirichlet.prior("concentration", self.concentration, (n_components,))

    def predict_proba(self, X: Any) -> Array:
        """Each row's probability of each component, of shape (n_rows, n_components)."""
        return self._predict(X, probabilities=True).probabilities[0]

    def predict(self, X: Any) -> Array:
        """Each row's most probable component."""
        return self._predict(X, labels=True).labels[0]

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """`fit`, then `predict` the same rows."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Any, Array]:
        """New rows, as a DataFrame if the model was fitted on one, and their components.

        After a Bayesian fit they come from the posterior predictive. The seed is the model's
        unless one is given.
        """
        rng = self._generator(random_state)
        n_rows = read_count("n_samples", n_samples)
        rows, labels = sample_predictive(self.structure_, self.result_, n_rows, rng)
        if self._data.named:
            return pd.DataFrame(rows, columns=list(self._data.columns), copy=False), labels
        return rows, labels
