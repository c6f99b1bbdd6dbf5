"""What a family gives the rest of the zoo. Every array has axes (run, component, ...)."""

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


class Density(Protocol):
    """A named tuple of coefficients, with the kernel that scores rows by them."""

    def add_to(self, joint: Array, run: int, block: Any, n: int) -> None:
        """Add the log density of the block's `n` rows to `joint[component, row]`."""

    @property
    def cost(self) -> int:
        """Roughly the multiply-adds spent on one row and one component."""


class Statistics(Protocol):
    """A named tuple of sufficient statistics, with the kernel that gathers them."""

    def absorb(self, run: int, component: int, block: Any, n: int, shares: Array) -> None:
        """Take in the block's `n` rows, each with the weight `shares[component, row]`."""

    def merge(self, other: Self) -> Self:
        """The statistics of both sets of rows."""


class Family(Protocol):
    """The distribution of a row within one component. Equal families must hash alike."""

    @property
    def dims(self) -> Dims: ...

    def n_parameters(self, n_components: int, data: Data) -> int: ...

    def no_statistics(self, shape: tuple[int, int], data: Data) -> Any:
        """The `Statistics` of no rows, for (runs, components)."""

    def density(self, point: Point) -> Any:
        """The `Density` at a point."""

    def check(self, point: Point) -> None:
        """Refuse a user's point that is not a valid one."""

    def views(self, data: Data) -> list[Array]:
        """Ways to place the rows as points, so that near ones may share a component."""

    def estimate(self, statistics: Any) -> Point:
        """The maximum likelihood estimate; NaN or singular where there is none."""

    def health(self, statistics: Any, unit_weight: float) -> Array:
        """The `Health` of each component's estimate."""

    def gradient(self, density: Any, statistics: Any) -> Point:
        """The gradient of the log-likelihood, by Fisher's identity, from its statistics."""

    def sample(self, point: Point, runs: Array, labels: Array, rng: np.random.Generator) -> Array:
        """One row for each pair of a run and a component."""


class Conjugate(Protocol):
    """A `Branch` that is a prior or, once updated, a posterior for each run."""

    def update(self, statistics: Any) -> Self: ...

    def mode(self) -> Point:
        """The joint mode in the declared variables, with no Jacobian."""

    def average(self) -> Point:
        """The mean of each variable."""

    def draw(self, rng: np.random.Generator) -> Point: ...

    def log_density(self, point: Point) -> Array: ...

    def kl(self, prior: Self) -> Array:
        """KL(self || prior)."""

    def expected_density(self) -> Any:
        """The `Density` whose log is the expected log-likelihood."""

    def predictive_density(self) -> Any:
        """The `Density` of a new row, with the parameters integrated out."""
