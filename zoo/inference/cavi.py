"""Coordinate ascent variational inference."""

from dataclasses import dataclass, replace

from zoo.compiled.arrays import Array, Point
from zoo.inference.climb import State
from zoo.inference.optimiser import Optimiser
from zoo.inference.problem import Problem
from zoo.inference.result import Result
from zoo.structures.sweep import Tally


@dataclass(frozen=True, kw_only=True, repr=False)
class CAVI(Optimiser):
    """The best q(assignments) q(parameters), by turns. The options are those of `MLE`.

    q(parameters) is the prior updated by expected statistics, so those are its parameters.
    """

    name = "cavi"
    objective = "ELBO"

    def maximise(self, problem: Problem, tally: Tally) -> Tally:
        return tally

    def evaluate(self, problem: Problem, parameters: Tally) -> tuple[Array, Tally]:
        # With the best q(assignments), their entropy and the expected log-likelihood add up to
        # the log normalisers of the responsibilities, which is what the sweep totals.
        posterior = problem.prior.update(parameters)
        expected, tally = problem.structure.sweep(problem.data, posterior.expected_density())
        return expected - posterior.kl(problem.prior), tally

    def from_point(self, problem: Problem, point: Point) -> Tally:
        return problem.structure.sweep(problem.data, problem.structure.density(point))[1]

    def to_point(self, problem: Problem, parameters: Tally) -> Point:
        return problem.prior.update(parameters).average()

    def reorder(self, problem: Problem, parameters: Tally, order: Array) -> Tally:
        return parameters.reordered(order)

    def finish(self, problem: Problem, state: State, result: Result) -> Result:
        posterior = problem.prior.update(state.parameters)
        return replace(
            result,
            log_likelihood=float(problem.log_likelihood(posterior.average())[0]),
            elbo=float(state.objective[0]),
            posterior=posterior,
            statistics=state.parameters,
        )
