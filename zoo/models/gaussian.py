"""The hyperparameters that the Gaussian mixture and discriminant analysis share."""

from typing import Any

from zoo.compiled.arrays import Array
from zoo.data import Data
from zoo.families.gaussian import Gaussian, NormalInverseWishart, resolve_prior
from zoo.structures.groups import group_statistics
from zoo.structures.mixture import Mixture


class GaussianComponents:
    """A mixin for a model whose components are Gaussian."""

    covariance_type: str
    mean_prior: Any
    mean_precision_prior: float | None
    degrees_of_freedom_prior: float | None
    covariance_prior: Any

    means_: Array
    covariances_: Array

    def components_prior(self, mixture: Mixture, data: Data) -> NormalInverseWishart:
        return resolve_prior(
            Gaussian(self.covariance_type),
            group_statistics(mixture, data),
            mean=self.mean_prior,
            mean_precision=self.mean_precision_prior,
            degrees_of_freedom=self.degrees_of_freedom_prior,
            scale=self.covariance_prior,
        )
