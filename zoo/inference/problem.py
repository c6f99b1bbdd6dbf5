"""What a method is given, and what a method is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from zoo.compiled.arrays import Array, Point
from zoo.data import Data
from zoo.inference.result import Result
from zoo.structures.base import Structure
from zoo.structures.hierarchical import Hierarchical

type Init = Mapping[str, Any] | list[Mapping[str, Any]] | None
"""Parameters by name to start from, or a list of such starts."""


@dataclass(frozen=True)
class Problem:
    """A model and its data, as every method sees them."""

    structure: Structure
    data: Data
    prior: Any
    declare: Callable[[], Any]
    """Builds the `pm.Model`."""

    @property
    def n_components(self) -> int:
        return self.structure.n_components

    @property
    def interchangeable(self) -> bool:
        return self.structure.interchangeable(self.data)

    @property
    def work(self) -> float:
        """Roughly the multiply-adds in one run's sweep."""
        return self.structure.cost(self.data) * (1 if self.data.is_observed else len(self.data))

    def on(self, rows: Data) -> "Problem":
        """The same model and hyperparameters, for other rows."""
        prior = self.prior.over(rows) if isinstance(self.structure, Hierarchical) else self.prior
        return replace(self, data=rows, prior=prior)

    def update(self, tally: Any) -> Any:
        """The posterior given these statistics."""
        return self.structure.update(self.data, self.prior, tally)

    def log_likelihood(self, point: Point) -> Array:
        """Of each run."""
        return self.structure.sweep(self.data, self.structure.density(point))[0]


@dataclass(frozen=True, kw_only=True, repr=False)
class Method(ABC):
    """A way to fit a model, with its options."""

    name: ClassVar[str]
    reads_declaration: ClassVar[bool] = False
    """Whether it fits the `pm.Model` itself, and so follows a subclass that changes it."""

    def obstacle(self, problem: Problem) -> str | None:
        """Why it cannot fit this problem, if it cannot."""
        return None

    @abstractmethod
    def fit(self, problem: Problem, rng: np.random.Generator) -> Result: ...

    @property
    def label(self) -> str:
        """The name, with any options that differ from the defaults."""
        return f"{self.name}({options})" if (options := self._options()) else self.name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._options()})"

    def _options(self) -> str:
        changed = [
            "init=..." if field.name == "init" else f"{field.name}={value!r}"
            for field in fields(self)
            if (value := getattr(self, field.name)) is not None and value != field.default
        ]
        return ", ".join(changed)
