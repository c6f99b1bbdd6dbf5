"""Latent class analysis."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from zoo.data import Data
from zoo.families.kinds import family_of
from zoo.inference import Method
from zoo.models.columns import MixedColumns
from zoo.models.mixture import MixtureModel
from zoo.structures.groups import group_statistics
from zoo.structures.mixture import Mixture, MixturePrior

if TYPE_CHECKING:
    import pymc as pm


class LatentClass(MixedColumns, MixtureModel):
    """Naive Bayes without labels: columns of any kinds, independent within unseen classes.

    weights ~ Dirichlet(concentration)    each column's parameters[k] ~ its conjugate prior
    z[n] ~ Categorical(weights)           x[n, d] ~ column d's family(parameters[z[n]])

    Parameters
    ----------
    n_components : int
    features, levels, unknown
        As for `NaiveBayes`.
    method : {"map", "mle", "cavi", "gibbs", "advi", "nuts"} or a method object
    concentration : float or array of shape (n_components,)
    feature_concentration : float
        Of the Beta or Dirichlet prior of each discrete column. Just above 1 by default, so that
        the MAP rules out no new row.
    random_state : int or numpy.random.Generator, optional

    Attributes
    ----------
    weights_ : array of shape (n_components,)
    features_, tables_, probabilities_, level_probabilities_, count_probabilities_, means_, \
covariances_
        As for `NaiveBayes`.
    prior_ : MixturePrior
    result_ : Result

    Examples
    --------
    >>> import zoo
    >>> votes = zoo.datasets.load("house_votes_84").drop(columns="party")  # 392 are missing
    >>> zoo.LatentClass(2, random_state=0).fit(votes).weights_.round(2)
    array([0.52, 0.48])
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        features: str | Mapping[Hashable, str] = "auto",
        levels: Mapping[Hashable, Sequence[Hashable]] | None = None,
        unknown: str = "error",
        method: str | Method = "map",
        concentration: Any = 1.0,
        feature_concentration: float = 1.1,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.features = features
        self.levels = levels
        self.unknown = unknown
        self.method = method
        self.concentration = concentration
        self.feature_concentration = feature_concentration
        self.random_state = random_state

    def structure(self, data: Data) -> Mixture:
        return self.mixture(family_of(data))

    def prior(self, data: Data) -> MixturePrior:
        weights, mixture = self.weights_prior(data), self.structure(data)
        groups = group_statistics(mixture, data)
        return MixturePrior(
            weights, mixture.family.default_prior(groups, self.feature_concentration)
        )

    def declare(self, data: Data, prior: MixturePrior) -> "pm.Model":
        import pymc as pm

        from zoo.structures.likelihood import RowMixture

        family = family_of(data)
        with pm.Model(coords=self.coords(data)) as model:
            concentration = pm.Data("concentration", prior.weights.concentration)
            weights = pm.Dirichlet("weights", concentration, dims="component")
            parameters = family.declare(prior.components, family.dims)
            RowMixture("x", family, weights=weights, **parameters, observed=data)
        return model
