"""The Gaussian mixture."""

from typing import TYPE_CHECKING, Any

from zoo.data import Data
from zoo.families.gaussian import Gaussian
from zoo.inference import Method
from zoo.models.gaussian import GaussianComponents
from zoo.models.mixture import MixtureModel
from zoo.structures.mixture import Mixture, MixturePrior

if TYPE_CHECKING:
    import pymc as pm


class GaussianMixture(GaussianComponents, MixtureModel):
    """Rows of measurements from a few unseen groups.

    weights ~ Dirichlet(concentration)    covariances[k] ~ InverseWishart(degrees_of_freedom, scale)
    z[n] ~ Categorical(weights)           means[k] ~ Normal(mean, covariances[k] / mean_precision)
    x[n] ~ Normal(means[z[n]], covariances[z[n]])

    Parameters
    ----------
    n_components : int
    covariance_type : {"full", "tied", "diag", "spherical"}
        A matrix for each component, one matrix for all, a variance for each component and column,
        or a variance for each component.
    method : {"map", "mle", "cavi", "gibbs", "advi", "nuts"} or a method object
    concentration : float or array of shape (n_components,)
    mean_prior : array of shape (n_columns,), optional
        By default, the data's mean.
    mean_precision_prior : float, optional
        How many rows the prior mean is worth. By default 0.01, or less if clusters lie far apart.
    degrees_of_freedom_prior : float, optional
        By default n_columns + 2 for matrices, and 3 for variances.
    covariance_prior : float or array of the shape of one covariance, optional
        The inverse Wishart's scale. By default, the degrees of freedom times the covariance within
        a typical cluster.
    random_state : int or numpy.random.Generator, optional

    Attributes
    ----------
    weights_ : array of shape (n_components,)
    means_ : array of shape (n_components, n_columns)
    covariances_ : array
        Of shape (n_components, n_columns, n_columns) if full, (n_columns, n_columns) if tied,
        (n_components, n_columns) if diag, and (n_components,) if spherical.
    prior_ : MixturePrior
    result_ : Result
    n_parameters_, n_iter_ : int
    converged_ : bool

    Examples
    --------
    >>> import zoo
    >>> X = zoo.datasets.load("faithful")
    >>> model = zoo.GaussianMixture(2, method="mle", random_state=0).fit(X)
    >>> model.weights_.round(2)
    array([0.64, 0.36])
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        method: str | Method = "map",
        concentration: Any = 1.0,
        mean_prior: Any = None,
        mean_precision_prior: float | None = None,
        degrees_of_freedom_prior: float | None = None,
        covariance_prior: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.method = method
        self.concentration = concentration
        self.mean_prior = mean_prior
        self.mean_precision_prior = mean_precision_prior
        self.degrees_of_freedom_prior = degrees_of_freedom_prior
        self.covariance_prior = covariance_prior
        self.random_state = random_state

    def structure(self, data: Data) -> Mixture:
        return self.mixture(Gaussian(self.covariance_type))

    def prior(self, data: Data) -> MixturePrior:
        return MixturePrior(
            self.weights_prior(data), self.components_prior(self.structure(data), data)
        )

    def declare(self, data: Data, prior: MixturePrior) -> "pm.Model":
        import pymc as pm

        from zoo.families.gaussian.declared import NormalInverseWishart
        from zoo.structures.likelihood import RowMixture

        family = Gaussian(self.covariance_type)
        with pm.Model(coords=self.coords(data)) as model:
            concentration = pm.Data("concentration", prior.weights.concentration)
            weights = pm.Dirichlet("weights", concentration, dims="component")
            means, covariances = NormalInverseWishart(prior.components, family.dims)
            RowMixture(
                "x", family, weights=weights, means=means, covariances=covariances, observed=data
            )
        return model
