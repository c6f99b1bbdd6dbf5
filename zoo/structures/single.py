"""Every row comes from one distribution: a mixture of one component, without its weight or axis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array, Point, count_runs
from zoo.data import Data
from zoo.families.base import Dims
from zoo.structures.mixture import Mixture
from zoo.structures.sweep import JointDensity, Tally


def _as_component(point: Point) -> Point:
    return {name: values[:, None] for name, values in point.items()}


def _alone(point: Point) -> Point:
    return {name: values[:, 0] for name, values in point.items()}


def _joint(density: Any) -> JointDensity:
    return JointDensity(np.zeros((count_runs(density), 1)), density)


class SinglePrior(NamedTuple):
    """A family's conjugate prior or, once updated, its posterior."""

    components: Any

    def update(self, tally: Tally) -> "SinglePrior":
        return SinglePrior(self.components.update(tally.components))

    @property
    def in_softmax(self) -> bool:
        return bool(self.components.in_softmax)

    def mode(self) -> Point:
        return _alone(self.components.mode())

    def average(self) -> Point:
        return _alone(self.components.average())

    def quantile(self, level: float) -> Point:
        return _alone(self.components.quantile(level))

    def draw(self, rng: np.random.Generator) -> Point:
        return _alone(self.components.draw(rng))

    def log_density(self, point: Point) -> Array:
        return self.components.log_density(_as_component(point))

    def kl(self, prior: "SinglePrior") -> Array:
        return self.components.kl(prior.components)

    def expected_density(self) -> JointDensity:
        return _joint(self.components.expected_density())

    def predictive_point(self) -> Point:
        return _alone(self.components.predictive_point())

    def predictive_density(self) -> JointDensity:
        return _joint(self.components.predictive_density())


@dataclass(frozen=True)
class Single(Mixture):
    """x ~ family(parameters)."""

    n_components: int = 1

    @cached_property
    def dims(self) -> Dims:
        return {name: axes[1:] for name, axes in self.family.dims.items()}

    def for_families(self, point: Point) -> Point:
        return _as_component(point)

    def estimate(self, data: Data, tally: Tally) -> Point:
        return _alone(self.family.estimate(tally.components))

    def density(self, point: Point) -> JointDensity:
        return _joint(self.family.density(_as_component(point)))

    def slopes(self, point: Point, density: JointDensity, tally: Tally) -> Point:
        stacked = _as_component(point)
        return _alone(self.family.gradient(stacked, density.components, tally.components))

    def checked(self, point: Point) -> Point:
        self.family.check(_as_component(point))
        return point

    def sample(
        self,
        point: Point,
        runs: Array,
        rng: np.random.Generator,
        like: Data,
        labels: Array | None = None,
    ) -> Data:
        rows = self.family.sample(_as_component(point), runs, np.zeros_like(runs), rng, like)
        return Data(rows, like.schema)
