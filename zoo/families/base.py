"""What a family gives the rest of the zoo. Every array has axes (run, component, ...)."""

from abc import ABC, abstractmethod
from enum import IntEnum
from typing import Any, Protocol, Self

import numpy as np

from zoo.compiled.arrays import Array, Point
from zoo.data import Data

type Dims = dict[str, tuple[str, ...]]
"""The named axes of each declared variable."""


class Health(IntEnum):
    """How far a component's maximum likelihood estimate can be trusted."""

    SOUND = 0
    STARVED = 1
    """Finite, but it rests on too few rows to be more than an accident of the sample."""
    COLLAPSED = 2
    """It does not exist: the likelihood grows without bound."""


class Rows(Protocol):
    """A named tuple that kernels read rows through."""

    def new_block(self, n_components: int) -> Any: ...

    def gather(self, block: Any, chosen: Array) -> None:
        """Fill the block with the rows of these numbers."""


class Density(Protocol):
    """A named tuple of coefficients, with the kernel that scores rows by them."""

    def add_to(self, joint: Array, run: int, block: Any, n: int) -> None:
        """Add the log density of the block's `n` rows to `joint[component, row]`."""


class Statistics(Protocol):
    """A named tuple of sufficient statistics, with the kernel that gathers them."""

    def absorb(
        self, run: int, first: int, last: int, block: Any, n: int, shares: Array, noise: int
    ) -> None:
        """Take in the block's `n` rows, by `shares[component, row]`, for a range of components.

        What the rows leave unseen is drawn from the stream `noise`, or averaged over if that is 0.
        """

    def merge(self, other: Self) -> Self:
        """The statistics of both sets of rows."""

    def scaled(self, factor: float) -> Self:
        """The statistics of the rows with their weights multiplied."""

    def held_within(self, valid: Self) -> Self:
        """Extrapolated statistics, with impossible entries moved back towards valid ones."""


class Conjugate(Protocol):
    """A `Branch` that is a prior or, once updated, a posterior for each run."""

    @property
    def in_softmax(self) -> bool:
        """Whether `mode` is taken in softmax coordinates, for want of another."""

    def update(self, statistics: Any) -> Self: ...

    def mode(self) -> Point:
        """The joint mode in the declared variables, with no Jacobian."""

    def average(self) -> Point:
        """The mean of each variable."""

    def quantile(self, level: float) -> Point:
        """Of each entry's marginal; NaN where that has no closed form."""

    def draw(self, rng: np.random.Generator) -> Point: ...

    def log_density(self, point: Point) -> Array: ...

    def kl(self, prior: Self) -> Array:
        """KL(self || prior)."""

    def expected_density(self) -> Any:
        """The `Density` whose log is the expected log-likelihood."""

    def predictive_point(self) -> Point:
        """What `Family.impute` and `Family.sample_given` need to follow `predictive_density`."""

    def predictive_density(self) -> Any:
        """The `Density` of a new row, with the parameters integrated out."""


class Sweepable(Protocol):
    """The part of a family that a sweep uses."""

    def rows(self, data: Data) -> Rows: ...

    def cost(self, data: Data) -> float: ...

    def no_statistics(self, shape: tuple[int, int], data: Data) -> Any: ...


class Family(ABC):
    """The distribution of a row within one component. Subclasses are frozen dataclasses."""

    @classmethod
    def of_columns(cls, data: Data) -> "Family":
        """The family of a column kind, for the columns in view."""
        return cls()

    @property
    @abstractmethod
    def dims(self) -> Dims: ...

    def coords(self, data: Data) -> dict[str, Any]:
        """Labels for the axes in `dims`, other than the components."""
        return {"feature": data.schema.labels(data.chosen)}

    @abstractmethod
    def n_parameters(self, n_components: int, data: Data) -> int: ...

    @abstractmethod
    def default_prior(self, statistics: Any, concentration: Any) -> Conjugate:
        """A weak prior, given the statistics of rough groups of rows."""

    @abstractmethod
    def declare(self, prior: Any, dims: Dims) -> dict[str, Any]:
        """The variables by name, as PyMC distributions in the current model."""

    @abstractmethod
    def rows(self, data: Data) -> Rows: ...

    @abstractmethod
    def cost(self, data: Data) -> float:
        """Roughly the multiply-adds that a sweep spends on one row and one component."""

    def summarises(self, data: Data) -> bool:
        """Whether the rows' statistics do not depend on the parameters."""
        return True

    @abstractmethod
    def no_statistics(self, shape: tuple[int, int], data: Data) -> Any:
        """The `Statistics` of no rows, for (runs, components)."""

    def adopt(self, earlier: "Family", statistics: Any) -> Any:
        """Statistics gathered before new levels appeared, laid out for this family."""
        return statistics

    @abstractmethod
    def density(self, point: Point) -> Any:
        """The `Density` at a point."""

    @abstractmethod
    def total(self, density: Any, statistics: Any) -> Array:
        """Each run's log density of the rows that these statistics summarise."""

    @abstractmethod
    def estimate(self, statistics: Any) -> Point:
        """The maximum likelihood estimate; NaN or singular where there is none."""

    def health(self, statistics: Any, unit_weight: float) -> Array | int:
        """The `Health` of each component's estimate."""
        return Health.SOUND

    def explain(self, statistics: Any, component: int, data: Data) -> str:
        """What is plainly amiss with a component of the first run, as a phrase, if anything."""
        return ""

    @abstractmethod
    def gradient(self, point: Point, density: Any, statistics: Any) -> Point:
        """The gradient of the log-likelihood, by Fisher's identity, from its statistics."""

    @abstractmethod
    def check(self, point: Point) -> None:
        """Refuse a user's point that is not a valid one."""

    @abstractmethod
    def views(self, data: Data) -> list[Array]:
        """Ways to place a few rows as points, so that near ones may share a component."""

    @abstractmethod
    def sample(
        self, point: Point, runs: Array, labels: Array, rng: np.random.Generator, like: Data
    ) -> Any:
        """One row for each pair of a run and a component. Any row totals follow those of `like`."""

    def sample_given(
        self, point: Point, runs: Array, labels: Array, rng: np.random.Generator, given: Data
    ) -> Array:
        """As `sample`, keeping the cells that the one row of `given` has."""
        rows = self.sample(point, runs, labels, rng, given)
        return np.where(np.isnan(given.values), rows, given.values)

    @abstractmethod
    def impute(self, point: Point, shares: Array, data: Data) -> tuple[Array, Array]:
        """A best value and its uncertainty for each cell, if it were missing.

        `shares[run, row, component]` sum to 1 for each row.
        """
