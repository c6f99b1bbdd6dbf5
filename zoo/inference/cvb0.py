"""Collapsed variational Bayes, to zeroth order."""

from dataclasses import dataclass

import numpy as np

from zoo.compiled.arrays import take
from zoo.data import read_hyperparameter
from zoo.inference.collapsed import MEMORY, search
from zoo.inference.optimiser import Iterative
from zoo.inference.problem import Problem
from zoo.inference.result import Optimum, Result
from zoo.inference.starting import first_points
from zoo.structures.hierarchical import Hierarchical


@dataclass(frozen=True, kw_only=True, repr=False)
class CVB0(Iterative):
    """Collapsed Gibbs sampling with each draw replaced by its probabilities.

    Parameters
    ----------
    n_init : int, optional
        Starts to try. By default 1 to 10, as many as are cheap, and then repairs of the best if
        it has near-duplicate components; 1 if `tol` is 0.
    max_iter : int
        The most sweeps that any start takes.
    tol : float, optional
        Stop when the objective seems to have at most this much left to gain, per row. With 0,
        every start takes exactly `max_iter` plain steps.
    init : dict or list of dicts, optional
        Parameters by name, such as ``{"components": topics}``, to start from instead.
    memory : float
        Bytes for the assignments, which take 2 for each non-zero count and component. Past it,
        the rows are visited in batches, and `max_iter` counts passes over them all.
    """

    name = "cvb0"
    objective = "leave-one-out log-likelihood"

    memory: float = MEMORY

    def __post_init__(self) -> None:
        super().__post_init__()
        read_hyperparameter("memory", self.memory, (), above=0)

    def fit(self, problem: Problem, rng: np.random.Generator) -> Result:
        structure, data, tol = problem.structure, problem.data, self.tolerance(problem)
        assert isinstance(structure, Hierarchical)
        starts = self.n_init if self.init is None else first_points(problem, self.init, None, rng)
        runs = search(problem, starts, self.max_iter, tol, self.memory, rng)
        tally, trace, converged = runs[0]
        if data.summary is not None:
            tally = data.summary.statistics.merge(tally)
        if self.init is None and problem.prior.symmetric:
            tally = tally.reordered(np.argsort(-tally.counts[0], kind="stable"))
        posterior = problem.update(tally)
        point = posterior.average()
        log_densities = structure.score(data, structure.density(point)).log_density[0]
        optima = [
            Optimum(heights[-1], "converged" if settled else "unfinished", len(heights), True)
            for _, heights, settled in runs
            if heights
        ]
        unsettled = (
            f"The {self.objective} was still changing after {len(trace)} sweeps. Raise max_iter, "
            f"as in zoo.CVB0(max_iter={max(10 * self.max_iter, 2000)})."
        )
        batched = f"The rows were visited in batches, to stay within memory={self.memory:g} bytes."
        return Result(
            method=self.name,
            parameters=take(point, 0),
            log_likelihood=data.total_of(log_densities),
            objective=self.objective,
            trace=np.array(trace),
            n_iter=len(trace),
            converged=converged,
            posterior=posterior,
            statistics=tally,
            optima=tuple(optima),
            notes=() if structure.pilot(data, self.memory) is data else (batched,),
            warnings=() if converged or not tol else (unsettled,),
        )
