"""A model a file: its story, its prior and its `pm.Model`."""

from zoo.models.base import Model
from zoo.models.gaussian_mixture import GaussianMixture

MODELS: tuple[type[Model], ...] = (GaussianMixture,)

__all__ = ["MODELS", "GaussianMixture", "Model"]
