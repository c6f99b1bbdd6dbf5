"""Each row's response comes from one expert, which a gate chooses given the row's inputs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from zoo.compiled.arrays import Array, Point, concatenate, take
from zoo.compiled.linalg import whiten
from zoo.data import Data
from zoo.families.base import Dims
from zoo.families.gaussian import Gaussian
from zoo.structures.base import Structure
from zoo.structures.gated import experts, starts
from zoo.structures.gated.kernels import GatedDensity, Pass, no_moments
from zoo.structures.gated.tally import GatedTally
from zoo.structures.gated.units import Units
from zoo.structures.scoring import Scores, score_rows
from zoo.structures.starts import move_components
from zoo.structures.sweep import JointDensity, row_cost, sweep, tally_labels

_STEP = 100.0
"""A change in the logits over one standard deviation of the inputs that is nearly a step."""


class GatedPrior(NamedTuple):
    """The prior of the experts and the gate or, once updated, roughly their posterior."""

    experts: Any
    gate: Any

    def update(self, tally: GatedTally, data: Data | None = None) -> "GatedPrior":
        """A softmax gate learns only if it is given the rows."""
        of_experts = self.experts.update(tally.moments, np.exp(tally.log_variances))
        return GatedPrior(of_experts, self.gate.update(tally, data))

    def reordered(self, order: Array) -> "GatedPrior":
        return self._replace(gate=self.gate.reordered(order))

    @property
    def symmetric(self) -> bool:
        return bool(self.gate.symmetric)

    @property
    def in_softmax(self) -> bool:
        return bool(self.gate.in_softmax)

    def mode(self) -> Point:
        return {**self.experts.mode(), **self.gate.mode()}

    def average(self) -> Point:
        return {**self.experts.average(), **self.gate.average()}

    def draw(self, rng: np.random.Generator) -> Point:
        return {**self.experts.draw(rng), **self.gate.draw(rng)}

    def log_density(self, point: Point) -> Array:
        return self.experts.log_density(point) + self.gate.log_density(point)


@dataclass(frozen=True)
class Gated(Structure):
    """z ~ Categorical(gate(x)), y ~ Normal(intercepts[z] + slopes[z] @ x, variances[z])."""

    conjugate = False
    response = "y"

    gate: Any
    n_components: int

    @property
    def units(self) -> Units:
        return self.gate.units

    @cached_property
    def _pass(self) -> Pass:
        return Pass(centre=self.units.centre, experts=True, gates=self.gate.reads_inputs)

    @cached_property
    def dims(self) -> Dims:
        each = ("component",)
        of_experts = {"intercepts": each, "slopes": (*each, "feature"), "variances": each}
        return {**of_experts, **self.gate.dims}

    def coords(self, data: Data) -> dict[str, Any]:
        return {"component": np.arange(self.n_components), "feature": data.schema.labels()}

    def n_parameters(self, data: Data) -> int:
        of_gate = 1 + data.n_columns * self.gate.reads_inputs
        return self.n_components * (data.n_columns + 2) + (self.n_components - 1) * of_gate

    def cost(self, data: Data) -> float:
        return self.n_components * row_cost(self._pass, data)

    def unseen(self, data: Data) -> str:
        return "the rows' experts are unseen"

    def interchangeable(self, data: Data) -> bool:
        return self.n_components > 1

    # From rows to statistics.

    def no_tally(self, data: Data) -> GatedTally:
        return self._guess(no_moments(1, self.n_components, data.n_columns + 1))

    def _guess(self, moments: Any, logits: Array | None = None) -> GatedTally:
        if logits is None:
            logits = np.zeros(moments.means.shape)[:, : self.n_components * self.gate.reads_inputs]
        # So little noise that the first lines are those of least squares.
        log_variances = np.full(moments.means.shape[:2], 2 * np.log(1e-3 * self.units.spreads[-1]))
        return GatedTally(moments, log_variances, logits, np.zeros(logits.shape), is_guess=True)

    def _tally(self, data: Data, labels: Array, sharpness: Array) -> GatedTally:
        assert data.targets is not None
        both = Data(np.column_stack([data.values, data.targets]), weights=data.weights)
        moments = tally_labels(Gaussian(), both, labels, self.n_components).components
        if not self.gate.reads_inputs:
            return self._guess(moments)
        logits = starts.discriminant_logits(self.units, moments)
        return self._guess(moments, logits * sharpness[:, None, None])

    def sweep_rows(
        self, data: Data, density: JointDensity, rng: np.random.Generator | None = None
    ) -> tuple[Array, GatedTally]:
        totals, (_, sums) = sweep(self._pass, data, density)
        _, logits, _, variances = density.components
        return totals, GatedTally(sums.experts, np.log(variances), logits, sums.gates)

    def score(self, data: Data, density: JointDensity, **wanted: bool) -> Scores:
        return score_rows(self._pass, data, density, **wanted)

    # From statistics to parameters, and back.

    def estimate(self, data: Data, tally: GatedTally) -> Point:
        point = experts.as_point(self.units, *experts.least_squares(self.units, tally.moments))
        return {**point, **self.gate.estimate(data, tally)}

    def update(self, data: Data, prior: GatedPrior, tally: GatedTally) -> GatedPrior:
        return prior.update(tally, data)

    def health(self, data: Data, tally: GatedTally) -> Array:
        return experts.as_health(*experts.health(self.units, tally.moments, data.unit_weight))

    def starved(self, data: Data, tally: GatedTally) -> Array:
        return experts.health(self.units, tally.moments, data.unit_weight)[0]

    def describe(self, data: Data, tally: GatedTally, component: int) -> str:
        rows, response = tally.counts[0, component], tally.moments.means[0, component, -1]
        near = f", with responses near {response:.4g}" if rows > 0 else ""
        return f"expert {component} ({rows:.3g} rows{near})"

    def remarks(self, data: Data, tally: GatedTally) -> tuple[str, ...]:
        rows = tally.counts[0] / data.unit_weight
        notes = [
            f"Expert {k} rests on only {rows[k]:.3g} rows, so its line and noise are uncertain."
            for k in np.flatnonzero((rows >= 0.5) & (rows < 3 * (data.n_columns + 2)))
        ]
        if blind := np.flatnonzero(self.units.blind_spots.diagonal() > 1e-9).tolist():
            notes.append(
                f"Columns {[data.columns[at] for at in blind]} are constant or collinear, so the "
                "data do not fix their slopes. These are the smallest that fit."
            )
        return tuple(notes)

    def caveats(self, data: Data, tally: GatedTally) -> tuple[str, ...]:
        slopes = (tally.logits[0] * self.units.line_scales)[:, 1:]
        if slopes.size and np.linalg.norm(np.ptp(slopes, axis=0)) > _STEP:
            return ("The gate is nearly a step. The data fix its place, but not its steepness.",)
        return ()

    def density(self, point: Point) -> JointDensity:
        log_weights, logits = self.gate.density(point)
        lines = self.units.to_lines(point["intercepts"], point["slopes"])
        logits, lines = np.ascontiguousarray(logits), np.ascontiguousarray(lines)
        components = GatedDensity(self.units.centre, logits, lines, point["variances"].copy())
        return JointDensity(log_weights, components)

    def slopes(self, point: Point, density: JointDensity, tally: GatedTally) -> Point:
        _, _, lines, variances = density.components
        of_experts = experts.gradient(self.units, tally.moments, lines, variances)
        return {**of_experts, **self.gate.gradient(point, tally)}

    # Starts.

    def n_starts(self, data: Data) -> int:
        return 1 if self.n_components == 1 else min(24 * self.n_components, 90)

    def surprise(self, pilot: Data, prior: GatedPrior) -> Callable[[Data], Array]:
        size = len(self.units.means)
        whitener = whiten(self.units.correlations + 1e-9 * np.eye(size))[0]
        return lambda rows: ((self.units.standardise(rows) @ whitener.T) ** 2).mean(axis=1)

    def propose(self, data: Data, count: int, rng: np.random.Generator) -> GatedTally:
        rows, weights = self.units.standardise(data), data.row_weights
        guesses = starts.propose_experts(rows, weights, self.n_components, count, rng)
        return self._tally(data, *guesses)

    def vary(self, data: Data, point: Point, count: int, rng: np.random.Generator) -> GatedTally:
        """Under a softmax gate, half of the guesses keep the experts and move a boundary."""
        rows, density = self.units.standardise(data), self.density(point)
        n_gates = count // 2 * self.gate.reads_inputs
        scores = self.score(data, density, probabilities=True)
        labels = move_components(starts.views(rows), data.row_weights, scores, count - n_gates, rng)
        moved = self._tally(data, labels, np.ones(len(labels)))
        if not n_gates:
            return moved
        tally, scales = self.sweep_rows(data, density)[1], self.units.line_scales
        logits = starts.move_boundaries(tally.logits[0] * scales, rows, n_gates, rng) / scales
        return concatenate([moved, self._guess(take(tally.moments, [0] * n_gates), logits)])

    def checked(self, point: Point) -> Point:
        if point["variances"].min() <= 0:
            raise ValueError(f"init['variances'] must be positive, not {point['variances'][0]}.")
        return {**point, **self.gate.checked(point)}

    # New rows.

    def conditionals(self, density: JointDensity, inputs: Array) -> tuple[Array, Array]:
        """The gate's log probabilities and the experts' means, by (run, component, row)."""
        centre, logits, lines, _ = density.components
        design = np.vstack([np.ones(len(inputs)), (inputs - centre).T])
        means = lines @ design
        if not logits.size:
            return np.broadcast_to(density.log_weights[..., None], means.shape), means
        return log_softmax(logits @ design, axis=1), means

    def sample(
        self,
        point: Point,
        runs: Array,
        rng: np.random.Generator,
        like: Data,
        labels: Array | None = None,
    ) -> Data:
        """A row whose expert is fixed takes its inputs from where the gate favours that expert."""
        density, chosen = self.density(point), np.arange(len(runs)) % len(like)
        labels = np.full(len(runs), -1) if labels is None else labels
        for run, label in np.unique(np.column_stack([runs, labels])[labels >= 0], axis=0):
            alone = self.density(take(point, [run]))
            log_gates = self.conditionals(alone, like.values)[0][0, label]
            chances = softmax(np.maximum(log_gates, -1e300)) * like.row_weights + 1e-300
            slots = (runs == run) & (labels == label)
            chosen[slots] = rng.choice(len(like), slots.sum(), p=chances / chances.sum())
        rows = like.take(chosen, None)
        centre, logits, lines, variances = density.components
        design = np.column_stack([np.ones(len(rows)), rows.values - centre])
        # The largest of the log odds plus Gumbel noise is a draw from their softmax.
        odds = density.log_weights[runs] + rng.gumbel(size=(len(runs), self.n_components))
        for k in range(logits.shape[1]):
            odds[:, k] += np.vecdot(logits[runs, k], design)
        labels = np.where(labels < 0, odds.argmax(axis=1), labels)
        means = np.vecdot(lines[runs, labels], design)
        targets = rng.normal(means, np.sqrt(variances[runs, labels]))
        return replace(rows, labels=labels, targets=targets)

    def outcomes(self, data: Data) -> dict[str, tuple[tuple[str, ...], Array]]:
        return {self.response: (("row",), np.array(data.targets))}

    def with_response(self, data: Data, values: Array) -> Data:
        return replace(data, targets=np.array(values, dtype=np.float64))
