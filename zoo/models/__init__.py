"""A model a file: its story, its prior and its `pm.Model`."""

from zoo.models.base import Model
from zoo.models.bayesian_network import BayesianNetwork
from zoo.models.bernoulli_mixture import BernoulliMixture
from zoo.models.beta_bernoulli import BetaBernoulli
from zoo.models.gaussian_discriminant import GaussianDiscriminant
from zoo.models.gaussian_mixture import GaussianMixture
from zoo.models.k_means import KMeans
from zoo.models.latent_class import LatentClass
from zoo.models.mixture_of_experts import MixtureOfExperts
from zoo.models.naive_bayes import NaiveBayes
from zoo.models.topic_model import TopicModel

MODELS: tuple[type[Model], ...] = (
    BetaBernoulli,
    BayesianNetwork,
    NaiveBayes,
    GaussianDiscriminant,
    GaussianMixture,
    BernoulliMixture,
    LatentClass,
    KMeans,
    MixtureOfExperts,
    TopicModel,
)

__all__ = [
    "MODELS",
    "BayesianNetwork",
    "BernoulliMixture",
    "BetaBernoulli",
    "GaussianDiscriminant",
    "GaussianMixture",
    "KMeans",
    "LatentClass",
    "MixtureOfExperts",
    "Model",
    "NaiveBayes",
    "TopicModel",
]
