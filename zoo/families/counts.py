"""What the discrete families share: a log density linear in counts, and a Dirichlet prior."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import gammaln

from zoo.compiled.arrays import Array, Branch, Point, map_arrays, sum_per_run
from zoo.compiled.jit import inlined, inner, method
from zoo.compiled.lanes import LANES, load, splat, store, total, where
from zoo.data import Data
from zoo.families.base import Dims, Family
from zoo.families.dirichlet import Dirichlet, Simplexes, held_positive

NO_TABLE = np.empty((0, 0))
_LOG_FACTORIALS = gammaln(np.arange(1.0, 1025))
_MOST_VIEWED = 256


_NEVER = -1e290
"""Stands for log 0 in a table, where a count of 0 must cancel it."""


def by_feature(values: Array) -> Array:
    """From (run, component, feature) to a flat (feature, component) table for each run.

    A kernel reads a feature's components together; the padding lets it read past the last.
    """
    n_runs, n_components, n_features = values.shape
    table = np.zeros((n_runs, n_features * n_components + LANES))
    cells = table[:, :-LANES].reshape(n_runs, n_features, n_components, copy=False)
    np.maximum(values.mT, _NEVER, out=cells)
    return table


class LinearDensity(NamedTuple):
    """log density = base + the sum of count * coefficient over a row's entries."""

    logs: Array  # (run, component, outcome): the log probabilities that the rest come from
    coefficients: Array  # by_feature
    base: Array  # (run, component)
    ordered: bool = True  # If not, the row's counts can come in any order.
    needs: Array = NO_TABLE  # by_feature: 1 for features of which a row must have...
    n_needed: Array = NO_TABLE  # (run, component): ...this many, or be impossible.

    @method
    def add_to(self, joint: Array, run: int, block: Any, n: int) -> None:
        if len(self.needs):
            _rule_out(joint, self.needs, self.n_needed[run], run, block, n)
        block.add_products(joint, self.coefficients, run, n)
        for slot in range(n):
            block.work[0, slot] = 0.0 if self.ordered else log_orders(block, slot)
        for k in range(len(joint)):
            for at in range(0, n, LANES):
                log = load(joint, k, at) + load(block.work, 0, at) + self.base[run, k]
                store(joint, k, at, where(log < _NEVER * 1e-100, -np.inf, log))


@inner
def _rule_out(joint: Array, needs: Array, n_needed: Array, run: int, block: Any, n: int) -> None:
    found = block.work
    for k in range(len(joint)):
        for at in range(0, n, LANES):
            store(found, k, at, 0.0)
    block.add_products(found, needs, run, n)
    for k in range(len(joint)):
        for at in range(0, n, LANES):
            store(
                joint, k, at, where(load(found, k, at) < n_needed[k], -np.inf, load(joint, k, at))
            )


@inner
def log_orders(block: Any, slot: int) -> float:
    """The log of a row's multinomial coefficient."""
    size, repeats = 0.0, 0.0
    for index in range(block.n_entries(slot)):
        count = block.entry(slot, index)[1]
        size += count
        repeats += _log_factorial(count)
    return _log_factorial(size) - repeats


@inlined
def _log_factorial(count: float) -> float:
    whole = int(min(count, len(_LOG_FACTORIALS) - 1.0))
    return _LOG_FACTORIALS[np.uint64(whole)] if whole == count else math.lgamma(count + 1)


class Counts(NamedTuple):
    """The weighted count of each feature."""

    counts: Array  # (run, component, feature)
    rows: Array  # (run, component)
    orders: Array  # (run, component): the sum of `log_orders`, unless the rows are `ordered`
    ordered: bool = True

    def merge(self, other: "Counts") -> "Counts":
        counts, rows = self.counts + other.counts, self.rows + other.rows
        return self._replace(counts=counts, rows=rows, orders=self.orders + other.orders)

    def scaled(self, factor: float) -> "Counts":
        return map_arrays(lambda array: array * factor, self)

    def held_within(self, valid: "Counts") -> "Counts":
        return self._replace(counts=held_positive(self.counts, valid.counts))

    @method
    def absorb(
        self, run: int, first: int, last: int, block: Any, n: int, shares: Array, noise: int
    ) -> None:
        for slot in range(0 if self.ordered else n):
            block.work[0, slot] = log_orders(block, slot)
        for k in range(first, last):
            rows = orders = splat(0.0)
            for at in range(0, n, LANES):
                rows += load(shares, k, at)
                orders += load(shares, k, at) * load(block.work, 0, at)
            self.rows[run, k] += total(rows)
            self.orders[run, k] += 0.0 if self.ordered else total(orders)
            block.add_sums(self.counts[run, k], shares, k, n)


class Discrete(Family):
    """A family whose parameters are the probabilities of outcomes, in `simplexes`."""

    variable: ClassVar[str]
    ordered: ClassVar[bool] = True

    @property
    def simplexes(self) -> Simplexes:
        return Simplexes()

    @abstractmethod
    def n_features(self, data: Data) -> int: ...

    def outcomes(self, statistics: Any) -> Array:
        """How often each outcome was seen."""
        return statistics.counts

    def to_point(self, probabilities: Array) -> Point:
        return {self.variable: probabilities}

    def from_point(self, point: Point) -> Array:
        return point[self.variable]

    def density_of_logs(self, logs: Array) -> LinearDensity:
        logs = np.ascontiguousarray(logs)
        return LinearDensity(logs, by_feature(logs), np.zeros(logs.shape[:2]), self.ordered)

    def predictive_density(self, posterior: Dirichlet) -> Any:
        """A row has one outcome of each simplex, so its probability is the posterior mean."""
        return self.density(self.to_point(posterior.average()))

    def n_parameters(self, n_components: int, data: Data) -> int:
        outcomes = self.outcomes(self.no_statistics((1, 1), data))
        return n_components * (outcomes.size - self.simplexes.reduce(outcomes).size)

    def default_prior(self, statistics: Any, concentration: Any) -> Any:
        shape = statistics.counts.shape[2:]
        return DiscretePrior(
            self, Dirichlet.prior("concentration", concentration, shape, self.simplexes)
        )

    def declare(self, prior: Any, dims: Dims) -> dict[str, Any]:
        """For simplexes that are runs along one axis."""
        import pymc as pm

        from zoo.families.dirichlets import Dirichlets

        concentration = pm.Data("level_concentration", prior.concentration)
        sizes = pm.Data("n_levels", self.simplexes.sizes)
        return {
            self.variable: Dirichlets(self.variable, concentration, sizes, dims=dims[self.variable])
        }

    def cost(self, data: Data) -> float:
        return 25 * data.matrix.nnz / len(data) if data.is_sparse else 5 * self.n_features(data)

    def no_statistics(self, shape: tuple[int, int], data: Data) -> Any:
        counts = np.zeros((*shape, self.n_features(data)))
        return Counts(counts, np.zeros(shape), np.zeros(shape), self.ordered)

    def density(self, point: Point) -> LinearDensity:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.density_of_logs(np.log(self.from_point(point)))

    def total(self, density: LinearDensity, statistics: Any) -> Array:
        outcomes = self.outcomes(statistics)
        outcomes = outcomes.reshape(*outcomes.shape[:2], -1)
        total = sum_per_run(np.where(outcomes > 0, density.logs, 0) * outcomes)
        return total if self.ordered else total + statistics.orders.sum(axis=1)

    def estimate(self, statistics: Any) -> Point:
        return self.to_point(self.simplexes.normalise(self.outcomes(statistics)))

    def gradient(self, point: Point, density: LinearDensity, statistics: Any) -> Point:
        return {self.variable: self.slopes(point, statistics)}

    def slopes(self, point: Point, statistics: Any) -> Array:
        return self.outcomes(statistics) / np.maximum(self.from_point(point), 1e-250)

    def check(self, point: Point) -> None:
        probabilities = self.from_point(point)
        if probabilities.min() < 0 or np.abs(self.simplexes.reduce(probabilities) - 1).max() > 1e-6:
            raise ValueError(f"init[{self.variable!r}] must hold probabilities.")


def narrowed(points: Any) -> Array:
    """Dense or sparse points, projected at random if they have very many coordinates."""
    if points.shape[1] <= _MOST_VIEWED:
        return points if isinstance(points, np.ndarray) else points.toarray()
    signs = np.random.default_rng(0).integers(0, 2, (points.shape[1], 64), dtype=np.int8)
    return np.asarray(points @ (signs - np.float32(0.5)), dtype=np.float64)


@dataclass(frozen=True, eq=False)
class DiscretePrior(Branch):
    """The Dirichlet prior of a discrete family or, once updated, its posterior."""

    family: Discrete
    dirichlet: Dirichlet

    @property
    def concentration(self) -> Array:
        return self.dirichlet.concentration

    @property
    def in_softmax(self) -> bool:
        return self.dirichlet.in_softmax

    def update(self, statistics: Any) -> "DiscretePrior":
        return type(self)(self.family, self.dirichlet.update(self.family.outcomes(statistics)))

    def mode(self) -> Point:
        return self.family.to_point(self.dirichlet.mode())

    def average(self) -> Point:
        return self.family.to_point(self.dirichlet.average())

    def quantile(self, level: float) -> Point:
        return self.family.to_point(self.dirichlet.quantile(level))

    def draw(self, rng: np.random.Generator) -> Point:
        # Off 1 by a rounding, so that the complement of a probability is not zero.
        return self.family.to_point(np.minimum(self.dirichlet.draw(rng), 1 - 1e-16))

    def log_density(self, point: Point) -> Array:
        return self.dirichlet.log_density(self.family.from_point(point))

    def kl(self, prior: "DiscretePrior") -> Array:
        return self.dirichlet.kl(prior.dirichlet)

    def expected_density(self) -> LinearDensity:
        return self.family.density_of_logs(self.dirichlet.expected_log)

    predictive_point = average

    def predictive_density(self) -> Any:
        return self.family.predictive_density(self.dirichlet)
