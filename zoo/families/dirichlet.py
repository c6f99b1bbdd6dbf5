"""Dirichlet distributions, many to an array."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import betaincinv, xlogy

from zoo.compiled.arrays import Array, Branch, sum_per_run
from zoo.compiled.special import digamma, gammaln
from zoo.data import read_hyperparameter


@dataclass(frozen=True, eq=False)
class Simplexes:
    """Which entries of an array sum to 1: those along an axis, or runs of `sizes` along it."""

    axis: int = -1
    sizes: Array | None = None

    @cached_property
    def firsts(self) -> Array:
        assert self.sizes is not None
        return np.cumsum(self.sizes) - self.sizes

    def reduce(self, values: Array, operation: np.ufunc = np.add) -> Array:
        """One number for each simplex."""
        if self.sizes is None:
            return operation.reduce(values, axis=self.axis, keepdims=True)
        return operation.reduceat(values, self.firsts, axis=self.axis)

    def spread(self, reduced: Array) -> Array:
        """Each simplex's number, for each of its entries."""
        return reduced if self.sizes is None else np.repeat(reduced, self.sizes, axis=self.axis)

    def normalise(self, masses: Array, out: Array | None = None) -> Array:
        """A simplex with no mass becomes uniform."""
        sums = self.reduce(masses)
        if not sums.all():
            return self.normalise(masses + self.spread(sums == 0))
        return np.divide(masses, self.spread(sums), out=out)


@dataclass(frozen=True, eq=False)
class Dirichlet(Branch):
    """The conjugate prior of sets of probabilities, whose statistics are counts."""

    concentration: Array
    in_softmax: bool = False
    """Whether `mode` and `log_density` are in softmax coordinates, where a mode always exists."""
    simplexes: Simplexes = field(default=Simplexes(), repr=False)

    @classmethod
    def prior(
        cls,
        name: str,
        concentration: Any,
        shape: tuple[int, ...],
        simplexes: Simplexes | None = None,
    ) -> "Dirichlet":
        """Check a user's concentration. Below 1, the density of the probabilities is unbounded."""
        checked = read_hyperparameter(name, concentration, shape, above=0)
        return cls(checked, bool(checked.min() < 1), simplexes or Simplexes())

    def update(self, counts: Array) -> "Dirichlet":
        return Dirichlet(self.concentration + counts, self.in_softmax, self.simplexes)

    @property
    def _exponents(self) -> Array:
        return self.concentration - (not self.in_softmax)

    def average(self) -> Array:
        return self.simplexes.normalise(self.concentration)

    def mode(self) -> Array:
        masses = self._exponents
        return self.simplexes.normalise(masses, out=masses)

    def quantile(self, level: float) -> Array:
        """Each probability's marginal is a Beta."""
        others = (
            self.simplexes.spread(self.simplexes.reduce(self.concentration)) - self.concentration
        )
        return np.where(others > 0, betaincinv(self.concentration, others, level), 1.0)

    def draw(self, rng: np.random.Generator) -> Array:
        # Gamma(a) = Gamma(a + 1) U^(1/a). In logs, a tiny concentration cannot give 0 / 0.
        logs = np.log(rng.standard_gamma(self.concentration + 1))
        logs -= rng.standard_exponential(logs.shape) / self.concentration
        logs -= self.simplexes.spread(self.simplexes.reduce(logs, np.maximum))
        return self.simplexes.normalise(np.exp(np.maximum(logs, -700)))

    @cached_property
    def expected_log(self) -> Array:
        """E[log p]; Bishop (2006), B.21."""
        sums = self.simplexes.reduce(self.concentration)
        return digamma(self.concentration) - self.simplexes.spread(digamma(sums))

    def log_density(self, probabilities: Array) -> Array:
        """Of a prior."""
        copies = probabilities[0].size // self.concentration.size
        return sum_per_run(xlogy(self._exponents, probabilities)) - copies * self._log_beta

    def kl(self, prior: "Dirichlet") -> Array:
        concentration = self.concentration
        terms = (concentration - prior.concentration) * self.expected_log - gammaln(concentration)
        kl = sum_per_run(terms) + sum_per_run(gammaln(self.simplexes.reduce(concentration)))
        return kl + concentration[0].size // prior.concentration.size * prior._log_beta

    @cached_property
    def _log_beta(self) -> float:
        sums = self.simplexes.reduce(self.concentration)
        return float(gammaln(self.concentration).sum() - gammaln(sums).sum())


def held_positive(counts: Array, valid: Array) -> Array:
    """Extrapolated counts, kept off zero, from which EM would never bring one back."""
    return np.maximum(counts, valid / 100)
