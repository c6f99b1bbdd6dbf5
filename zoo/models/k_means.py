"""k-means."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from zoo.compiled.arrays import Array
from zoo.data import Data, read_count
from zoo.inference import Method, Result
from zoo.models.base import Model
from zoo.models.mixture import require_enough_rows
from zoo.structures.nearest import Nearest

if TYPE_CHECKING:
    import pymc as pm


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Model):
    """Centres that minimise the inertia: the sum of squared distances to the nearest one.

    It is the Gaussian mixture with equal weights and one variance, as that variance falls to 0.
    Missing cells are left out of distances and means.

    Parameters
    ----------
    n_clusters : int
    method : "mle" or zoo.MLE
        Its `init` takes ``{"cluster_centers": ...}``.
    random_state : int or numpy.random.Generator, optional

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_columns)
        The largest cluster first.
    labels_ : array of shape (n_rows,)
    inertia_ : float
    result_ : Result

    Examples
    --------
    >>> import zoo
    >>> round(zoo.KMeans(2, random_state=0).fit(zoo.datasets.load("faithful")).inertia_, 2)
    8901.77
    """

    methods = ("mle",)

    cluster_centers_: Array

    def __init__(
        self, n_clusters: int = 8, *, method: str | Method = "mle", random_state: Any = None
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def structure(self, data: Data) -> Nearest:
        return Nearest(read_count("n_clusters", self.n_clusters))

    def prior(self, data: Data) -> None:
        require_enough_rows("n_clusters", self.n_clusters, data)

    def declare(self, data: Data, prior: None) -> "pm.Model":
        import pymc as pm

        with pm.Model(coords=self.coords(data)) as model:
            centres = pm.Flat("cluster_centers", dims=("component", "feature"))
            x, present = np.nan_to_num(data.values)[:, None], ~np.isnan(data.values)[:, None]
            distances = (present * (x - centres) ** 2).sum(axis=2).min(axis=1)
            pm.Potential("x", -(data.row_weights * distances).sum() / 2)
        return model

    def _adopt(self, structure: Any, data: Data, prior: None, result: Result) -> None:
        super()._adopt(structure, data, prior, result)
        scores = self._score(data)
        self.labels_, self._n_features_out = scores.labels[0], structure.n_components
        self.inertia_ = _inertia(scores.log_density[0], data)

    def predict(self, X: Any) -> Array:
        """Each row's nearest centre."""
        return self._score(self._read(X)).labels[0]

    def transform(self, X: Any) -> Array:
        """Each row's distance from each centre."""
        return np.sqrt(0 - self._score(self._read(X), joint=True).joint[0])

    def score_samples(self, X: Any, y: Any = None) -> Array:
        """Minus each row's squared distance from its nearest centre."""
        return super().score_samples(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X, as in scikit-learn."""
        data = self._read(X, sample_weight=sample_weight)
        return -_inertia(self._score(data).log_density[0], data)


def _inertia(closeness: Array, data: Data) -> float:
    return 0 - float(closeness.sum() if data.weights is None else closeness @ data.weights)
