"""Columns of different kinds, independent within a component.

A product is a pair of families, and longer ones nest. Each pair below hands a call to both halves.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array, Branch, Point
from zoo.compiled.jit import allocating_method, method
from zoo.data import Data
from zoo.families.base import Dims, Family, Rows


class RowsPair(NamedTuple):
    first: Any
    second: Any

    @allocating_method
    def new_block(self, n_components: int) -> Any:
        return self.first.new_block(n_components), self.second.new_block(n_components)

    @method
    def gather(self, block: Any, chosen: Array) -> None:
        self.first.gather(block[0], chosen)
        self.second.gather(block[1], chosen)


class DensityPair(NamedTuple):
    first: Any
    second: Any

    @method
    def add_to(self, joint: Array, run: int, block: Any, n: int) -> None:
        self.first.add_to(joint, run, block[0], n)
        self.second.add_to(joint, run, block[1], n)


class StatisticsPair(NamedTuple):
    first: Any
    second: Any

    def merge(self, other: "StatisticsPair") -> "StatisticsPair":
        return StatisticsPair(self.first.merge(other.first), self.second.merge(other.second))

    def scaled(self, factor: float) -> "StatisticsPair":
        return StatisticsPair(self.first.scaled(factor), self.second.scaled(factor))

    def held_within(self, valid: "StatisticsPair") -> "StatisticsPair":
        return StatisticsPair(
            self.first.held_within(valid.first), self.second.held_within(valid.second)
        )

    @method
    def absorb(
        self, run: int, first: int, last: int, block: Any, n: int, shares: Array, noise: int
    ) -> None:
        self.first.absorb(run, first, last, block[0], n, shares, noise)
        self.second.absorb(run, first, last, block[1], n, shares, noise)


@dataclass(frozen=True, eq=False)
class PriorPair(Branch):
    first: Any
    second: Any

    @property
    def in_softmax(self) -> bool:
        return bool(self.first.in_softmax or self.second.in_softmax)

    def update(self, statistics: StatisticsPair) -> "PriorPair":
        return PriorPair(self.first.update(statistics.first), self.second.update(statistics.second))

    def mode(self) -> Point:
        return self.first.mode() | self.second.mode()

    def average(self) -> Point:
        return self.first.average() | self.second.average()

    def quantile(self, level: float) -> Point:
        return self.first.quantile(level) | self.second.quantile(level)

    def draw(self, rng: np.random.Generator) -> Point:
        return self.first.draw(rng) | self.second.draw(rng)

    def log_density(self, point: Point) -> Array:
        return self.first.log_density(point) + self.second.log_density(point)

    def kl(self, prior: "PriorPair") -> Array:
        return self.first.kl(prior.first) + self.second.kl(prior.second)

    def expected_density(self) -> DensityPair:
        return DensityPair(self.first.expected_density(), self.second.expected_density())

    def predictive_point(self) -> Point:
        return self.first.predictive_point() | self.second.predictive_point()

    def predictive_density(self) -> DensityPair:
        return DensityPair(self.first.predictive_density(), self.second.predictive_density())


@dataclass(frozen=True)
class Part:
    """A family over some of the table's columns. Its feature axis takes the name of its kind."""

    family: Family
    columns: tuple[int, ...]
    kind: str = ""

    def axis(self, dim: str) -> str:
        return f"{self.kind}_feature" if dim == "feature" else dim


@dataclass(frozen=True)
class Product(Family):
    """Two families over different columns."""

    first: Part
    second: Part

    def _each(self, *pairs: Any) -> Any:
        """Each half's family, with that half of each pair; of data, with its columns."""
        for half, part in enumerate((self.first, self.second)):
            yield (
                part.family,
                *[x.select(part.columns) if isinstance(x, Data) else x[half] for x in pairs],
            )

    def _join(self, left: Array, right: Array) -> Array:
        """Two halves' columns, in the table's order."""
        return np.hstack([left, right])[:, np.argsort(self.first.columns + self.second.columns)]

    @cached_property
    def dims(self) -> Dims:
        return {
            name: tuple(map(part.axis, axes))
            for part in (self.first, self.second)
            for name, axes in part.family.dims.items()
        }

    def coords(self, data: Data) -> dict[str, Any]:
        return {
            part.axis(dim): labels
            for part in (self.first, self.second)
            for dim, labels in part.family.coords(data.select(part.columns)).items()
        }

    def n_parameters(self, n_components: int, data: Data) -> int:
        return sum(family.n_parameters(n_components, own) for family, own in self._each(data))

    def default_prior(self, statistics: StatisticsPair, concentration: Any) -> PriorPair:
        return PriorPair(
            *[f.default_prior(own, concentration) for f, own in self._each(statistics)]
        )

    def declare(self, prior: PriorPair, dims: Dims) -> dict[str, Any]:
        left, right = (f.declare(own, dims) for f, own in self._each((prior.first, prior.second)))
        return left | right

    def rows(self, data: Data) -> Rows:
        return RowsPair(*[family.rows(own) for family, own in self._each(data)])

    def cost(self, data: Data) -> float:
        return sum(family.cost(own) for family, own in self._each(data))

    def summarises(self, data: Data) -> bool:
        return all(family.summarises(own) for family, own in self._each(data))

    def no_statistics(self, shape: tuple[int, int], data: Data) -> StatisticsPair:
        return StatisticsPair(
            *[family.no_statistics(shape, own) for family, own in self._each(data)]
        )

    def adopt(self, earlier: Family, statistics: StatisticsPair) -> StatisticsPair:
        assert isinstance(earlier, Product)
        before = earlier.first.family, earlier.second.family
        return StatisticsPair(
            *[family.adopt(*own) for family, *own in self._each(before, statistics)]
        )

    def density(self, point: Point) -> DensityPair:
        return DensityPair(self.first.family.density(point), self.second.family.density(point))

    def total(self, density: DensityPair, statistics: StatisticsPair) -> Array:
        left, right = (family.total(*own) for family, *own in self._each(density, statistics))
        return left + right

    def estimate(self, statistics: StatisticsPair) -> Point:
        left, right = (family.estimate(own) for family, own in self._each(statistics))
        return left | right

    def health(self, statistics: StatisticsPair, unit_weight: float) -> Array:
        return np.maximum(
            *[family.health(own, unit_weight) for family, own in self._each(statistics)]
        )

    def explain(self, statistics: StatisticsPair, component: int, data: Data) -> str:
        return "".join(f.explain(own, component, x) for f, own, x in self._each(statistics, data))

    def gradient(self, point: Point, density: DensityPair, statistics: StatisticsPair) -> Point:
        left, right = (
            family.gradient(point, *own) for family, *own in self._each(density, statistics)
        )
        return left | right

    def check(self, point: Point) -> None:
        self.first.family.check(point)
        self.second.family.check(point)

    def views(self, data: Data) -> list[Array]:
        """Both halves together, and each alone, since their distances have no common scale."""
        left, right = (family.views(own)[0] for family, own in self._each(data))
        return [np.hstack([left, right]), left, right]

    def sample(
        self, point: Point, runs: Array, labels: Array, rng: np.random.Generator, like: Data
    ) -> Array:
        return self._join(*[f.sample(point, runs, labels, rng, own) for f, own in self._each(like)])

    def sample_given(
        self, point: Point, runs: Array, labels: Array, rng: np.random.Generator, given: Data
    ) -> Array:
        return self._join(
            *[f.sample_given(point, runs, labels, rng, own) for f, own in self._each(given)]
        )

    def impute(self, point: Point, shares: Array, data: Data) -> tuple[Array, Array]:
        left, right = (family.impute(point, shares, own) for family, own in self._each(data))
        return self._join(left[0], right[0]), self._join(left[1], right[1])
