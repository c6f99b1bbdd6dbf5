"""A network's tables, as one variable with a Dirichlet prior for each of their rows."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zoo.compiled.arrays import Array, Point
from zoo.compiled.threads import over_rows
from zoo.data import Data
from zoo.data.rows import Cells
from zoo.families.base import Family
from zoo.families.counts import Counts, Discrete, LinearDensity
from zoo.families.dirichlet import Simplexes
from zoo.families.network.graph import MOST_ENTRIES, Graph
from zoo.families.network.kernels import (
    FINISHED,
    LOG_ZERO,
    Answers,
    draw_rows,
    visit_rows,
    visit_whole_rows,
)
from zoo.families.network.plan import Layout

_MARGINALS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Tables(Discrete):
    """x[node] ~ Categorical(the row of its table that its parents' levels choose).

    The tables lie end to end along one axis, so a network of any size is one variable.
    """

    graph: Graph

    variable = "probabilities"
    dims = {"probabilities": ("component", "entry")}  # noqa: RUF012

    @cached_property
    def simplexes(self) -> Simplexes:
        n_rows = [math.prod(shape[:-1]) for shape in self.graph.shapes]
        return Simplexes(sizes=np.array(self.graph.sizes).repeat(n_rows))

    @cached_property
    def _layout(self) -> Layout:
        return Layout.of(self.graph)

    def coords(self, data: Data) -> dict[str, Any]:
        labels = [
            f"{cells[-1]} | {', '.join(cells[:-1])}" if len(cells) > 1 else cells[0]
            for family in self.graph.families
            for cells in itertools.product(*map(self._cells, family))
        ]
        return {"entry": labels}

    def _cells(self, node: int) -> list[str]:
        return [f"{self.graph.names[node]}={level}" for level in self.graph.levels[node]]

    def describe_row(self, index: int) -> str:
        """The simplex of this number, as "child | parent=level"."""
        graph, entry = self.graph, self.simplexes.firsts[index]
        node = int(np.searchsorted(graph.bounds, entry, side="right")) - 1
        levels = np.unravel_index(entry - graph.bounds[node], graph.shapes[node])
        given = [self._cells(x)[at] for x, at in zip(graph.parents[node], levels, strict=False)]
        return f"{graph.names[node]} | {', '.join(given)}" if given else str(graph.names[node])

    def n_features(self, data: Data) -> int:
        return int(self.graph.bounds[-1])

    def rows(self, data: Data) -> Any:
        return Cells.of(data)

    def cost(self, data: Data) -> float:
        per_member = 20 if self.summarises(data) else 250
        return per_member * len(self._layout.members) + 20 * self.n_features(data) / len(data)

    def summarises(self, data: Data) -> bool:
        return not data.incomplete and not self.graph.hidden

    def density_of_logs(self, logs: Array) -> LinearDensity:
        """With one component, the logs are already by feature."""
        return LinearDensity(logs, np.maximum(logs[:, 0], LOG_ZERO), np.zeros(logs.shape[:2]))

    def adopt(self, earlier: Family, statistics: Counts) -> Counts:
        assert isinstance(earlier, Tables)
        now, before = self.graph, earlier.graph
        hidden = slice(now.n_columns, None)
        if now.parents != before.parents or now.levels[hidden] != before.levels[hidden]:
            raise ValueError("The graph has changed since the last batch. Call fit.")
        if now.levels == before.levels:
            return statistics
        places = {
            node: [levels.index(level) for level in before.levels[node]]
            for node, levels in enumerate(now.levels)
        }
        counts = np.zeros((*statistics.rows.shape, now.bounds[-1]))
        counts[..., now.positions(places)] = statistics.counts
        return statistics._replace(counts=counts)

    def views(self, data: Data) -> list[Array]:
        """There are no components to place rows in."""
        return []

    # Passes over rows. Each takes a density's `coefficients`, the logs by (run, entry).

    def expected_counts(self, data: Data, logs: Array) -> tuple[Array, Array]:
        """Each run's log-likelihood, and how often the rows use each entry."""
        weights = np.empty((0, 0)) if data.weights is None else data.weights[None]
        visit = self._visitor(data, logs, weights)

        def part(start: int, stop: int) -> tuple[Array, Array]:
            answers = Answers(totals=np.zeros(len(logs)), counts=np.zeros(logs.shape))
            visit(answers, start, stop)
            return answers.totals, answers.counts

        work = len(logs) * self.cost(data)
        return over_rows(part, lambda a, b: (a[0] + b[0], a[1] + b[1]), len(data), work)

    def log_rows(self, data: Data, logs: Array) -> Array:
        """Each row's log probability, by (run, row)."""
        answers = Answers(scores=np.empty((len(logs), len(data))))
        return self._fill(answers, data, logs, np.empty((0, 0))).scores

    def marginals(self, data: Data, logs: Array, shares: Array, nodes: Sequence[int]) -> Array:
        """The nodes' levels' probabilities in each row, averaged by `shares[run, row]`."""
        answers = Answers(marginals=np.zeros((len(data), sum(self.graph.sizes[x] for x in nodes))))
        return self._fill(answers, data, logs, np.ascontiguousarray(shares), nodes).marginals

    def _fill(self, answers: Answers, data: Data, logs: Array, *options: Any) -> Answers:
        task = functools.partial(self._visitor(data, logs, *options), answers)
        over_rows(task, lambda *_: None, len(data), len(logs) * self.cost(data))
        return answers

    def _visitor(self, data: Data, logs: Array, weights: Array, nodes: Sequence[int] = ()) -> Any:
        if self.summarises(data) and not nodes:
            return functools.partial(visit_whole_rows, self._layout, self.rows(data), logs, weights)
        places = np.full(len(self.graph.names), -1)
        if nodes:
            sizes = np.array([self.graph.sizes[node] for node in nodes])
            places[list(nodes)] = sizes.cumsum() - sizes
        inputs = self._layout, self.rows(data), logs, weights, places
        return lambda *outputs: self._require_finished(visit_rows(*inputs, *outputs))

    def _require_finished(self, node: int) -> None:
        if node != FINISHED:
            raise ValueError(
                f"A row leaves too much unseen around {self.graph.names[node]!r}: summing it out "
                f"exactly takes more than {MOST_ENTRIES:,} products. Drop the emptiest rows, or "
                "use a sparser graph."
            )

    def impute(self, point: Point, shares: Array, data: Data) -> tuple[Array, Array]:
        logs = self.density(point).coefficients
        best, doubt = np.zeros((2, len(data), data.n_columns))
        nodes = np.flatnonzero(np.isnan(data.values).any(axis=0)).tolist()
        sizes = [self.graph.sizes[node] for node in nodes]
        for rows in _slices(len(data), _MARGINALS_AT_ONCE // sum(sizes) + 1):
            found = self.marginals(data.take(rows, None), logs, shares[:, rows, 0], nodes)
            for node, own in zip(nodes, np.hsplit(found, np.cumsum(sizes[:-1])), strict=True):
                best[rows, node], doubt[rows, node] = own.argmax(axis=1), 1 - own.max(axis=1)
        return best, np.maximum(doubt, 0)

    def sample(
        self, point: Point, runs: Array, labels: Array, rng: np.random.Generator, like: Data
    ) -> Array:
        nothing = Data(np.full((1, 1), np.nan), incomplete=True)
        rows = self.sample_given(point, runs, labels, rng, nothing)
        return np.ascontiguousarray(rows[:, : self.graph.n_columns])

    def sample_given(
        self, point: Point, runs: Array, labels: Array, rng: np.random.Generator, given: Data
    ) -> Array:
        """The hidden variables follow the columns, in the answer and, if it likes, in `given`."""
        rows = np.empty((len(runs), len(self.graph.names)))
        logs, tables = self.density(point).coefficients, np.array(point[self.variable][:, 0])
        seed = int(rng.integers(2**62))
        self._require_finished(
            draw_rows(self._layout, self.rows(given), logs, tables, runs, seed, rows)
        )
        return rows


def _slices(length: int, size: int) -> Iterator[slice]:
    return (slice(first, first + size) for first in range(0, length, size))
