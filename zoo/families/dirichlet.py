"""The Dirichlet distribution, along the last axis of an array."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import digamma, gammaln, xlogy

from zoo.compiled.arrays import Array, Branch, sum_per_run
from zoo.data import read_hyperparameter


@dataclass(frozen=True, eq=False)
class Dirichlet(Branch):
    """The conjugate prior of a set of probabilities, whose statistics are counts."""

    concentration: Array
    in_softmax: bool = False
    """Whether `mode` and `log_density` are in softmax coordinates, where a mode always exists."""

    @classmethod
    def prior(cls, name: str, concentration: Any, shape: tuple[int, ...]) -> "Dirichlet":
        """Check a user's concentration. Below 1, the density of the probabilities is unbounded."""
        checked = read_hyperparameter(name, concentration, shape, above=0)
        return cls(checked, bool(checked.min() < 1))

    def update(self, counts: Array) -> "Dirichlet":
        return Dirichlet(self.concentration + counts, self.in_softmax)

    @property
    def _exponents(self) -> Array:
        return self.concentration if self.in_softmax else self.concentration - 1

    def average(self) -> Array:
        return self.concentration / self.concentration.sum(axis=-1, keepdims=True)

    def mode(self) -> Array:
        exponents = self._exponents
        return exponents / exponents.sum(axis=-1, keepdims=True)

    def draw(self, rng: np.random.Generator) -> Array:
        # Gamma(a) = Gamma(a + 1) U^(1/a). In logs, a tiny concentration cannot give 0 / 0.
        logs = np.log(rng.standard_gamma(self.concentration + 1))
        logs -= rng.standard_exponential(logs.shape) / self.concentration
        draws = np.exp(np.maximum(logs - logs.max(axis=-1, keepdims=True), -700))
        return draws / draws.sum(axis=-1, keepdims=True)

    def expected_log(self) -> Array:
        """E[log p]; Bishop (2006), B.21."""
        return digamma(self.concentration) - digamma(self.concentration.sum(-1, keepdims=True))

    def log_density(self, probabilities: Array) -> Array:
        kernel = xlogy(self._exponents, probabilities).sum(axis=-1)
        return sum_per_run(kernel - self._log_beta)

    def kl(self, prior: "Dirichlet") -> Array:
        tilt = ((self.concentration - prior.concentration) * self.expected_log()).sum(axis=-1)
        # An extrapolated step can overshoot to where the formula is finite but means nothing.
        tilt = np.where(self.concentration.min(axis=-1) > 0, tilt, np.nan)
        return sum_per_run(tilt - self._log_beta + prior._log_beta)

    @cached_property
    def _log_beta(self) -> Array:
        return gammaln(self.concentration).sum(axis=-1) - gammaln(self.concentration.sum(axis=-1))
