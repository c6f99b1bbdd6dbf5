"""Each row comes from one component, drawn by the weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy

from zoo.compiled.arrays import Array, Point, take
from zoo.data import Data
from zoo.families.base import Dims, Family
from zoo.families.dirichlet import Dirichlet
from zoo.structures.scoring import score_rows
from zoo.structures.starts import move_components, propose_labels
from zoo.structures.sweep import Assignment, JointDensity, Tally, sweep, tally_labels


class MixturePrior(NamedTuple):
    """The conjugate prior of a mixture or, once updated, its posterior given the assignments."""

    weights: Dirichlet
    components: Any  # A family's Conjugate

    def update(self, tally: Tally) -> "MixturePrior":
        return MixturePrior(
            self.weights.update(tally.counts), self.components.update(tally.components)
        )

    def reordered(self, order: Array) -> "MixturePrior":
        """Of a prior, whose components differ only in their concentration."""
        return self._replace(weights=take(self.weights, order))

    @property
    def in_softmax(self) -> bool:
        """Whether `mode` is taken in softmax coordinates, for want of another."""
        return self.weights.in_softmax

    def mode(self) -> Point:
        return {"weights": self.weights.mode(), **self.components.mode()}

    def average(self) -> Point:
        return {"weights": self.weights.average(), **self.components.average()}

    def draw(self, rng: np.random.Generator) -> Point:
        return {"weights": self.weights.draw(rng), **self.components.draw(rng)}

    def log_density(self, point: Point) -> Array:
        return self.weights.log_density(point["weights"]) + self.components.log_density(point)

    def kl(self, prior: "MixturePrior") -> Array:
        return self.weights.kl(prior.weights) + self.components.kl(prior.components)

    def expected_density(self) -> JointDensity:
        return JointDensity(self.weights.expected_log(), self.components.expected_density())

    def predictive_density(self) -> JointDensity:
        return JointDensity(np.log(self.weights.average()), self.components.predictive_density())


@dataclass(frozen=True)
class Mixture:
    """z ~ Categorical(weights), x ~ family(parameters of component z)."""

    family: Family

    @cached_property
    def dims(self) -> Dims:
        return {"weights": ("component",), **self.family.dims}

    def n_parameters(self, n_components: int, data: Data) -> int:
        return n_components - 1 + self.family.n_parameters(n_components, data)

    def density(self, point: Point) -> JointDensity:
        log_weights = xlogy(1.0, point["weights"], order="C")  # np.log would warn of a zero.
        return JointDensity(log_weights, self.family.density(point))

    def sweep(self, data: Data, density: JointDensity) -> tuple[Array, Tally]:
        """Each run's log-likelihood and expected statistics."""
        return sweep(self.family, data, density)

    def sweep_at_random(
        self, data: Data, density: JointDensity, rng: np.random.Generator
    ) -> tuple[Array, Tally]:
        """Each run's log-likelihood, and the statistics of one draw of the assignments."""
        seeds = rng.bit_generator.random_raw(len(density.log_weights))
        return sweep(self.family, data, density, Assignment.RANDOM, seeds)

    def tally(self, data: Data, labels: Array, n_components: int) -> Tally:
        return tally_labels(self.family, data, labels, n_components)

    def propose(self, data: Data, n_components: int, count: int, rng: np.random.Generator) -> Tally:
        """The statistics of `count` varied guesses at the assignments."""
        labels = propose_labels(self.family.views(data), data.row_weights, n_components, count, rng)
        return self.tally(data, labels, n_components)

    def vary(self, data: Data, point: Point, count: int, rng: np.random.Generator) -> Tally:
        """The statistics of `count` guesses that each move one of the point's components."""
        scores = score_rows(data, self.density(point), probabilities=True)
        labels = move_components(self.family.views(data), data.row_weights, scores, count, rng)
        return self.tally(data, labels, point["weights"].shape[1])

    def describe(self, tally: Tally, component: int) -> str:
        """A component of the first run, for a message."""
        name, values = next(iter(self.family.estimate(tally.components).items()))
        where = np.array2string(values[0, component], precision=4, threshold=6, separator=", ")
        return f"component {component} ({tally.counts[0, component]:.3g} rows, {name} {where})"

    def estimate(self, tally: Tally) -> Point:
        weights = tally.counts / tally.counts.sum(axis=1, keepdims=True)
        return {"weights": weights, **self.family.estimate(tally.components)}

    def gradient(self, data: Data, point: Point) -> tuple[Array, Point]:
        """Each run's log-likelihood and its gradient."""
        density = self.density(point)
        log_likelihood, tally = self.sweep(data, density)
        of_components = self.family.gradient(density.components, tally.components)
        of_weights = tally.counts / np.maximum(point["weights"], 1e-300)
        return log_likelihood, {"weights": of_weights, **of_components}

    def sample(self, point: Point, runs: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """A row from each of the listed runs, and its component."""
        labels, marks = np.zeros(len(runs), dtype=np.intp), rng.random(len(runs))
        for bounds in point["weights"].cumsum(axis=1).T[:-1]:
            labels += marks >= bounds[runs]
        return self.family.sample(point, runs, labels, rng), labels
