"""The two ways to choose a row's expert: a softmax of its inputs, or constant weights."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import xlogy

from zoo.compiled.arrays import Array, Branch, Point, sum_per_run, take
from zoo.data import Data
from zoo.families.base import Dims
from zoo.families.dirichlet import Dirichlet
from zoo.families.gaussian.algebra import LOG_2PI
from zoo.structures.gated.newton import assigned_sums, newton_step, to_logits
from zoo.structures.gated.tally import GatedTally
from zoo.structures.gated.units import Units
from zoo.structures.mixture import checked_weights


@dataclass(frozen=True)
class SoftmaxGate:
    """softmax(gate_intercepts + gate_slopes @ x). Both sum to 0 over the experts."""

    units: Units
    dims: ClassVar[Dims] = {
        "gate_intercepts": ("component",),
        "gate_slopes": ("component", "feature"),
    }
    reads_inputs: ClassVar[bool] = True

    def density(self, point: Point) -> tuple[Array, Array]:
        """Log weights, and logits as lines."""
        logits = self.units.to_lines(point["gate_intercepts"], point["gate_slopes"])
        return np.zeros(logits.shape[:2]), logits

    def as_point(self, logits: Array) -> Point:
        return dict(zip(self.dims, self.units.from_lines(logits), strict=True))

    def estimate(self, data: Data, tally: GatedTally) -> Point:
        if tally.logits.shape[1] == 1:
            return self.as_point(tally.logits)
        penalty = np.zeros((data.n_columns + 1,) * 2)  # Only on what changes no row's logits.
        penalty[1:, 1:] = data.total_weight * self.units.blind_spots
        coordinates = newton_step(self.units, data, tally, penalty)[0]
        return self.as_point(to_logits(self.units, coordinates))

    def gradient(self, point: Point, tally: GatedTally) -> Point:
        by_line = assigned_sums(self.units, tally.moments) - tally.gate_sums
        return dict(zip(self.dims, self.units.pull(by_line), strict=True))

    def checked(self, point: Point) -> Point:
        """The same gate, with its sums moved to 0."""
        return {name: point[name] - point[name].mean(axis=1, keepdims=True) for name in self.dims}


@dataclass(frozen=True)
class ConstantGate:
    """The same weights for every row: a mixture of regressions."""

    units: Units
    dims: ClassVar[Dims] = {"weights": ("component",)}
    reads_inputs: ClassVar[bool] = False

    def density(self, point: Point) -> tuple[Array, Array]:
        log_weights = xlogy(1.0, point["weights"], order="C")
        return log_weights, np.empty((len(log_weights), 0, len(self.units.means)))

    def estimate(self, data: Data, tally: GatedTally) -> Point:
        return {"weights": tally.counts / tally.counts.sum(axis=1, keepdims=True)}

    def gradient(self, point: Point, tally: GatedTally) -> Point:
        return {"weights": tally.counts / np.maximum(point["weights"], 1e-300)}

    def checked(self, point: Point) -> Point:
        return {"weights": checked_weights(point["weights"])}


GATES: dict[str, Any] = {"softmax": SoftmaxGate, "constant": ConstantGate}


@dataclass(frozen=True, eq=False)
class SoftmaxPrior:
    """Zero-sum normals, for the logits at the inputs' mean and for each input's slopes."""

    units: Units
    intercept_scale: Array
    slope_scale: Array

    symmetric = True
    in_softmax = False

    @property
    def _scales(self) -> Array:
        return np.append(self.intercept_scale, self.slope_scale)

    def reordered(self, order: Array) -> "SoftmaxPrior":
        return self

    def log_density(self, point: Point) -> Array:
        logits = SoftmaxGate(self.units).density(point)[1]
        log_normaliser = (logits.shape[1] - 1) * (np.log(self._scales) + LOG_2PI / 2).sum()
        return -sum_per_run((logits / self._scales) ** 2) / 2 - log_normaliser

    def update(self, tally: GatedTally, data: Data | None) -> "LaplaceGate":
        """A guess keeps its logits, with the prior's spread."""
        spreads, (n_runs, n_components) = self._scales * self.units.line_scales, tally.counts.shape
        if data is None or tally.is_guess or n_components == 1:
            factor = np.diag(np.tile(spreads, n_components - 1))
            factors = np.broadcast_to(factor, (n_runs, *factor.shape))
            return LaplaceGate(self.units, tally.logits, factors)
        coordinates, factors = newton_step(self.units, data, tally, np.diag(spreads**-2.0))
        return LaplaceGate(self.units, to_logits(self.units, coordinates), factors)


@dataclass(frozen=True, eq=False)
class LaplaceGate(Branch):
    """A normal approximation to the gate's posterior, given the assignments."""

    units: Units
    logits: Array
    factors: Array  # factor.T @ factor is the covariance of the gate's coordinates.

    def mode(self) -> Point:
        return SoftmaxGate(self.units).as_point(self.logits)

    average = mode

    def draw(self, rng: np.random.Generator) -> Point:
        noise = np.vecmat(rng.standard_normal(self.factors.shape[:2]), self.factors)
        return SoftmaxGate(self.units).as_point(self.logits + to_logits(self.units, noise))


@dataclass(frozen=True, eq=False)
class WeightsPrior(Branch):
    """The Dirichlet prior of constant weights or, once updated, their posterior."""

    weights: Dirichlet

    @property
    def symmetric(self) -> bool:
        return not np.ptp(self.weights.concentration)

    @property
    def in_softmax(self) -> bool:
        return self.weights.in_softmax

    def reordered(self, order: Array) -> "WeightsPrior":
        return take(self, order)

    def log_density(self, point: Point) -> Array:
        return self.weights.log_density(point["weights"])

    def update(self, tally: GatedTally, data: Data | None) -> "WeightsPrior":
        return WeightsPrior(self.weights.update(tally.counts))

    def mode(self) -> Point:
        return {"weights": self.weights.mode()}

    def average(self) -> Point:
        return {"weights": self.weights.average()}

    def draw(self, rng: np.random.Generator) -> Point:
        return {"weights": self.weights.draw(rng)}
