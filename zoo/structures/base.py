"""What a structure gives the methods: how a model's rows meet its parameters."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from zoo.compiled.arrays import Array, Point, count_runs, take
from zoo.data import Data, Schema, Summary
from zoo.families.base import Dims
from zoo.structures.scoring import Scores

_MOST_MODELS = 509
"""Rows of the data that probes are modelled on."""


class Structure(ABC):
    """Subclasses are frozen dataclasses. Points, densities and tallies have a leading run axis."""

    conjugate: ClassVar[bool] = True
    """Whether `update` is the exact posterior given the statistics, as CAVI and Gibbs need."""
    response: ClassVar[str] = "x"
    """The name of the observed variable."""

    n_components: int

    @property
    @abstractmethod
    def dims(self) -> Dims: ...

    @abstractmethod
    def coords(self, data: Data) -> dict[str, Any]:
        """Labels for the axes in `dims`, and for the table's columns."""

    @abstractmethod
    def n_parameters(self, data: Data) -> int: ...

    @abstractmethod
    def cost(self, data: Data) -> float:
        """Roughly the multiply-adds that a sweep spends on one row, for one run."""

    @abstractmethod
    def unseen(self, data: Data) -> str | None:
        """What is latent in these rows, as a phrase; None if their statistics are fixed."""

    def interchangeable(self, data: Data) -> bool:
        """Whether the components' order means nothing."""
        return False

    def tolerance(self, data: Data) -> float:
        """The gain in an objective, per row, that is by default too small to go on for."""
        return 1e-12

    # From rows to statistics.

    @abstractmethod
    def no_tally(self, data: Data) -> Any:
        """The statistics of no rows, as one run."""

    def observe(self, data: Data) -> Any:
        """The statistics of rows with nothing `unseen`, as one run."""
        raise TypeError(f"{type(self).__name__} has no statistics that stand for its rows.")

    def summarise(self, data: Data) -> Data:
        """The rows, with their statistics if those can stand for them in every sweep."""
        if data.summary is not None and data.summary.structure == self:
            return data
        if data.summary is not None and data.summary.earlier_weight:
            raise ValueError("The earlier batches were summarised for a different likelihood.")
        summary = None if self.unseen(data) else Summary(self, self.observe(data))
        return replace(data, summary=summary)

    def adopt(self, earlier: "Structure", schema: Schema, tally: Any, data: Data) -> Any:
        """An earlier batch's statistics, laid out for any classes and levels that are new."""
        return tally

    def localise(self, data: Data, prior: Any, tally: Any) -> Any:
        """Other rows' statistics, with any that each row keeps for itself fitted to these rows."""
        return tally

    def sweep(
        self, data: Data, density: Any, rng: np.random.Generator | None = None
    ) -> tuple[Array, Any]:
        """Each run's log-likelihood and expected statistics; with `rng`, those of one draw."""
        if (summary := data.summary) is None:
            return self.sweep_rows(data, density, rng)
        known, n_runs = summary.statistics, count_runs(density)
        known = known if n_runs == 1 else take(known, np.zeros(n_runs, dtype=np.intp))
        total = self.total(density, known) + summary.entropy
        if summary.covers_rows:
            return total, known
        of_rows, tally = self.sweep_rows(data, density, rng)
        return total + of_rows, known.merge(tally)

    @abstractmethod
    def sweep_rows(
        self, data: Data, density: Any, rng: np.random.Generator | None = None
    ) -> tuple[Array, Any]:
        """`sweep`, of the table's own rows."""

    def total(self, density: Any, tally: Any) -> Array:
        """Each run's log density of the rows and assignments that the tally summarises."""
        raise TypeError(f"{type(self).__name__} has no statistics that stand for its rows.")

    @abstractmethod
    def score(self, data: Data, density: Any, **wanted: bool) -> Scores:
        """See `score_rows`."""

    # From statistics to parameters, and back.

    @abstractmethod
    def estimate(self, data: Data, tally: Any) -> Point:
        """The maximum likelihood estimate."""

    def update(self, data: Data, prior: Any, tally: Any) -> Any:
        """The posterior given the statistics, with `mode`, `average` and `draw`."""
        return prior.update(tally)

    @abstractmethod
    def health(self, data: Data, tally: Any) -> Array:
        """The `Health` of `estimate`, for each run and component."""

    def starved(self, data: Data, tally: Any) -> Array:
        """Which components have too few rows to be trusted, even under a prior."""
        # An empty component sits at the prior's own peak, which can outscore an honest fit.
        return (tally.counts < data.unit_weight / 2) & self.interchangeable(data)

    @abstractmethod
    def describe(self, data: Data, tally: Any, component: int) -> str:
        """A component of the first run, for a message."""

    def remarks(self, data: Data, tally: Any) -> tuple[str, ...]:
        """Notes on the first run's statistics that hold with or without a prior."""
        return ()

    def caveats(self, data: Data, tally: Any) -> tuple[str, ...]:
        """What the first run's statistics leave undetermined, for a point estimate's notes."""
        return ()

    @abstractmethod
    def density(self, point: Point) -> Any: ...

    def slopes(self, point: Point, density: Any, tally: Any) -> Point:
        """The gradient of the log-likelihood, from the statistics of a sweep at the point."""
        raise TypeError(f"{type(self).__name__} has no gradient.")

    def gradient(self, data: Data, point: Point) -> tuple[Array, Point]:
        """Each run's log-likelihood and its gradient."""
        density = self.density(point)
        log_likelihood, tally = self.sweep(data, density)
        return log_likelihood, self.slopes(point, density, tally)

    # Starts.

    def n_starts(self, data: Data) -> int:
        """The most starts that are worth trying by default."""
        return 1 if self.n_components == 1 else min(20 * self.n_components, 60)

    def surprise(self, pilot: Data, prior: Any) -> Callable[[Data], Array]:
        """How far rows stand out from a few that stand for all. It is about 1 on average."""
        return lambda rows: np.ones(len(rows))

    @abstractmethod
    def propose(self, data: Data, count: int, rng: np.random.Generator) -> Any:
        """The statistics of `count` varied guesses at what is unseen."""

    def vary(self, data: Data, point: Point, count: int, rng: np.random.Generator) -> Any:
        """As `propose`, with guesses that each move one of the point's components."""
        return self.propose(data, count, rng)

    @abstractmethod
    def checked(self, point: Point) -> Point:
        """A user's start, or an error that says why it is not a valid point."""

    # Telling components apart.

    def probes(self, point: Point, labels: Array, like: Data, rng: np.random.Generator) -> Any:
        """Something typical of each listed component of a point with one run: a row of its own."""
        rows = self.sample(point, np.zeros_like(labels), rng, like.thin(_MOST_MODELS), labels)
        return replace(rows, labels=None)

    def claims(self, probes: Any, points: Point) -> Array:
        """Responsibilities for the probes, as (run, probe, component)."""
        scores = self.score(probes, self.density(points), probabilities=True)
        return np.nan_to_num(scores.probabilities)

    def watched(self, draws: Point) -> Point:
        """The quantities, by (chain, draw), that a sampler's checks look at."""
        return draws

    # New rows.

    @abstractmethod
    def sample(
        self,
        point: Point,
        runs: Array,
        rng: np.random.Generator,
        like: Data,
        labels: Array | None = None,
    ) -> Data:
        """A row from each of the listed runs, labelled with its component.

        What the model takes as given, such as a row's total, follows the rows of `like` in turn.
        `labels` fixes the components where it is not negative.
        """

    def outcomes(self, data: Data) -> dict[str, tuple[tuple[str, ...], Array]]:
        """What the model generates, by name, with its axes."""
        values = data.values.toarray() if data.is_sparse else data.values
        return {self.response: (("row", "column"), np.array(values, dtype=np.float64))}

    def n_outcomes(self, data: Data) -> int:
        """About how many numbers `outcomes` holds."""
        return len(data) * data.n_columns

    def with_response(self, data: Data, values: Array) -> Data:
        """The table with other values of the variable named `response`."""
        values = values if values.flags.f_contiguous else np.ascontiguousarray(values)
        return replace(data, matrix=values, incomplete=bool(np.isnan(values.sum())), summary=None)
