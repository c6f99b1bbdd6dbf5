"""Find the best sound optimum: try many starts cheaply, then finish the best."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from zoo.compiled.arrays import Array, Point, concatenate, take
from zoo.data import read_count, read_hyperparameter
from zoo.families.base import Health
from zoo.inference.climb import RIVALRY, Climb, State, Step, climb
from zoo.inference.problem import Method, Problem
from zoo.inference.progress import reporter
from zoo.inference.relabel import Reference, permute
from zoo.inference.result import Optimum, Result, Status
from zoo.inference.starting import first_points, trial_problem
from zoo.structures.sweep import Tally

_TRIAL_STEPS = 150
_TRIAL_TOLERANCE = 1e-5
_FINALISTS = 4
_FLAWS: dict[int, Status] = {Health.STARVED: "starved", Health.COLLAPSED: "collapsed"}
_SAME_MODE = 0.1
"""Two optima are one if they disagree about less than this share of every component's rows."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Optimiser(Method):
    """A method that climbs an objective by turns of sweeping the rows and updating parameters."""

    objective: ClassVar[str]

    n_init: int | None = None
    max_iter: int = 2000
    tol: float = 1e-12

    def __post_init__(self) -> None:
        read_count("max_iter", self.max_iter, least=0)
        if self.tol != 0:
            read_hyperparameter("tol", self.tol, (), above=0)
        if self.n_init is not None:
            read_count("n_init", self.n_init)
            if self.init is not None and self.n_init != 1:
                raise ValueError("Give n_init or init, not both; init can be a list of starts.")

    @abstractmethod
    def maximise(self, problem: Problem, tally: Tally) -> Any:
        """The best parameters for these statistics."""

    @abstractmethod
    def evaluate(self, problem: Problem, parameters: Any) -> tuple[Array, Tally]:
        """The objective of these parameters, and the statistics that they lead to."""

    def from_point(self, problem: Problem, point: Point) -> Any:
        return point

    def to_point(self, problem: Problem, parameters: Any) -> Point:
        return dict(parameters)

    def reorder(self, problem: Problem, parameters: Any, order: Array) -> Any:
        return permute(parameters, problem.structure.dims, order[None])

    def health(self, problem: Problem, tally: Tally) -> Array:
        """The `Health` of each run's components."""
        return np.zeros(tally.counts.shape, dtype=np.intp)

    def finish(self, problem: Problem, state: State, result: Result) -> Result:
        """Add what is particular to the method."""
        return result

    def fit(self, problem: Problem, rng: np.random.Generator) -> Result:
        reporter()("searching for the best start", None)
        with np.errstate(all="ignore"):  # Collapsing starts overflow; their objective shows it.
            return _Search(self, problem, rng).run()


class _Search:
    """Each start's latest state. The starts thin out as they move from a subsample to all rows."""

    def __init__(self, method: Optimiser, problem: Problem, rng: np.random.Generator) -> None:
        self.method, self.problem = method, problem
        self.trial = trial_problem(problem, rng)
        n_init = 1 if method.n_init is None and method.tol == 0 else method.n_init
        points = first_points(self.trial, method.init, n_init, rng)
        self.n_starts = len(points["weights"])
        if self.n_starts == 1 or method.tol == 0:
            self.trial = problem
        self.first = self._state(self.trial, method.from_point(self.trial, points))
        self.optima: dict[int, Optimum] = {}
        self.flaw = ""

    def run(self) -> Result:
        method, problem = self.method, self.problem
        starts, race = self._race(self.trial, np.arange(self.n_starts), self.first)
        if self.trial is not problem:
            leaders = self._distinct(starts, race)[:_FINALISTS]
            state = self._state(problem, take(race.state.parameters, leaders))
            starts, race = self._race(problem, starts[leaders], state)
        while (before := self.optima[starts[0]]).status != "collapsed":
            race = self._finish_leader(starts, race)
            if _rank(self.optima[starts[0]])[0] <= _rank(before)[0]:
                state = self._in_order(take(race.state, [0]))
                return method.finish(problem, state, self._result(state, starts, race))
            starts, race = self._ranked(starts, race)  # It collapsed on its way to the top.
        raise ValueError(
            f"Maximum likelihood has no answer here: {self.flaw}, and every start "
            f"({self.n_starts}) ended that way. Use method='map' or fewer components."
        )

    def _state(self, problem: Problem, parameters: Any) -> State:
        objective, tally = self.method.evaluate(problem, parameters)
        return State(objective, parameters, tally)

    def _step(self, problem: Problem) -> Step:
        return lambda tally: self._state(problem, self.method.maximise(problem, tally))

    def _race(self, problem: Problem, starts: Array, state: State) -> tuple[Array, Climb]:
        method, racing = self.method, self.method.tol > 0 and len(starts) > 1
        steps = min(_TRIAL_STEPS, method.max_iter // 2) if racing else 0
        race = climb(
            self._step(problem),
            state,
            method.max_iter if method.tol == 0 else steps,
            method.tol and max(method.tol, _TRIAL_TOLERANCE) * problem.data.total_weight,
            lambda state: ~method.health(problem, state.statistics).any(axis=1),
        )
        self._record(problem, starts, race)
        return self._ranked(starts, race)

    def _finish_leader(self, starts: Array, race: Climb) -> Climb:
        problem, method = self.problem, self.method
        steps = method.max_iter - (len(race.traces[0]) - 1)
        tolerance = method.tol * problem.data.total_weight
        end = climb(self._step(problem), take(race.state, [0]), steps, tolerance)
        end.traces[0] = np.concatenate([race.traces[0], end.traces[0][1:]])
        self._record(problem, starts[:1], end)
        rest = take((race.state, race.converged), slice(1, None))
        return Climb(*concatenate([(end.state, end.converged), rest]), end.traces + race.traces[1:])

    def _record(self, problem: Problem, starts: Array, race: Climb) -> None:
        health = self.method.health(problem, race.state.statistics)
        columns = starts, race.state.objective, race.converged, health.max(axis=1)
        for trace, start, objective, converged, worst in zip(
            race.traces, *[column.tolist() for column in columns], strict=True
        ):
            status = _FLAWS.get(worst) or ("converged" if converged else "unfinished")
            self.optima[start] = Optimum(objective, status, len(trace) - 1, problem is self.problem)
        if (collapsed := np.argwhere(health == Health.COLLAPSED)).size:
            run, component = collapsed[0]
            tally = take(race.state.statistics, [run])
            self.flaw = f"{problem.structure.describe(tally, component)} collapsed"

    def _ranked(self, starts: Array, race: Climb) -> tuple[Array, Climb]:
        ranks = [_rank(self.optima[start]) for start in starts.tolist()]
        order = sorted(range(len(ranks)), key=ranks.__getitem__)
        state, converged = take((race.state, race.converged), order)
        return starts[order], Climb(state, converged, [race.traces[run] for run in order])

    def _distinct(self, starts: Array, race: Climb, among: Array | None = None) -> list[int]:
        """The best run of each mode, best first."""
        points = self.method.to_point(self.problem, race.state.parameters)
        left = np.arange(len(starts)) if among is None else np.flatnonzero(among)
        leaders: list[int] = []
        while len(left) and len(leaders) < _FINALISTS:
            leaders.append(left[0])
            if len(left := left[1:]):
                reference = Reference(self.problem.structure, take(points, leaders[-1:]))
                left = left[reference.match(take(points, left))[1] > _SAME_MODE]
        return leaders

    def _in_order(self, state: State) -> State:
        """Heaviest component first, unless the user's start or prior has an order."""
        if self.method.init is not None or np.ptp(self.problem.prior.weights.concentration):
            return state
        weights = self.method.to_point(self.problem, state.parameters)["weights"][0]
        order = np.argsort(-weights, kind="stable")
        parameters = self.method.reorder(self.problem, state.parameters, order)
        return State(state.objective, parameters, state.statistics.reordered(order))

    def _result(self, state: State, starts: Array, race: Climb) -> Result:
        method, problem, best = self.method, self.problem, self.optima[starts[0]]
        point, counts = method.to_point(problem, state.parameters), state.statistics.counts[0]
        notes, warnings = [], []

        converged = bool(race.converged[0])
        if not converged and method.tol > 0:
            warnings.append(
                f"The {method.objective} was still rising after {best.n_iter} steps. Raise "
                f"max_iter, as in zoo.{type(method).__name__}(max_iter={10 * method.max_iter}), "
                "or use fewer components."
            )
        if twins := Reference(problem.structure, point).twins(counts >= problem.data.unit_weight):
            converged = False
            warnings.append(
                f"Two components are the same: the {method.objective} is on a plateau. "
                "Use fewer components, or starts whose components differ."
            )
        if best.status == "starved":
            component = int(method.health(problem, state.statistics)[0].argmax())
            warnings.append(
                f"In the best fit found, {problem.structure.describe(state.statistics, component)} "
                "has too few rows to be trusted. Use fewer components."
            )
        optima = tuple(sorted(self.optima.values(), key=_rank))
        if n_collapsed := sum(optimum.status == "collapsed" for optimum in optima):
            (warnings if 2 * n_collapsed >= len(optima) else notes).append(
                f"{n_collapsed} of {len(optima)} starts were dropped because their likelihood "
                f"grew without bound: in one, {self.flaw}. method='map' cannot collapse."
            )

        gaps = best.objective - race.state.objective
        close = np.array([self.optima[start].status == "converged" for start in starts])
        close &= gaps < RIVALRY
        close[0] = True
        rivals = tuple(float(gaps[run]) for run in self._distinct(starts, race, close)[1:])
        return Result(
            method=method.name,
            parameters=take(point, 0),
            log_likelihood=best.objective,
            objective=method.objective,
            trace=race.traces[0],
            n_iter=best.n_iter,
            converged=converged,
            optima=optima,
            rivals=rivals,
            notes=tuple(notes),
            warnings=tuple(warnings),
        )


def _rank(optimum: Optimum) -> tuple[int, bool, float]:
    flaw = {"starved": 1, "collapsed": 2}.get(optimum.status, 0)
    return flaw, not optimum.all_rows, -optimum.objective
