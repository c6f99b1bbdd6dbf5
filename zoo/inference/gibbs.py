"""Gibbs sampling: draw the assignments, then the parameters."""

from dataclasses import dataclass

import numpy as np

from zoo.compiled.arrays import Array, Point, count_runs, map_arrays, take
from zoo.inference.problem import Problem
from zoo.inference.progress import reporter
from zoo.inference.result import Result
from zoo.inference.sampling import MOST_UNASKED_WORK, Sampler, find_mode

_MOST_THINNING = 32
_MOST_COPIES = 100_000


@dataclass(frozen=True, kw_only=True, repr=False)
class Gibbs(Sampler):
    """Blocked Gibbs sampling from the conjugate conditionals. It compiles no graph.

    Parameters
    ----------
    draws : int
        Draws to keep from each chain.
    tune : int
        Sweeps to discard first.
    chains : int
    thin : int, optional
        Sweeps for each draw that is kept. By default it starts at 1 and doubles, up to 32, until
        R-hat and ESS pass: overlapping components mix slowly.
    init : dict or list of dicts, optional
        Parameters by name. The chains start near the mode that a dict leads to; a list gives each
        chain's own start.
    """

    name = "gibbs"
    objective = "log joint density"

    def obstacle(self, problem: Problem) -> str | None:
        data = problem.data
        weights = None if data.is_observed else data.weights
        # Each repeat draws its own missing numbers.
        most = _MOST_COPIES if data.incomplete and "gaussian" in data.schema.kinds else 2**53
        if weights is None or not (odd := (weights % 1 != 0) | (weights > most)).any():
            return None
        return (
            "it draws a component for each repeat of a row, so sample_weight must hold whole "
            f"numbers up to {most:,}, and row {odd.argmax()} has {weights[odd.argmax()]}"
        )

    def fit(self, problem: Problem, rng: np.random.Generator) -> Result:
        mode = find_mode(problem, self.init, rng)
        chains = _Chains(problem, self.chain_starts(problem, mode, rng), rng)
        chains.run(1, self.tune)
        thin = self.thin or 1
        kept = chains.run(self.draws, thin)
        work = self.chains * problem.work
        while True:
            draws, log_densities = map_arrays(lambda values: values.swapaxes(0, 1), kept)
            dims, stats = problem.structure.dims, {"lp": log_densities}
            result = self.diagnose(problem, mode, draws, dims, stats, thin)
            affordable = thin < _MOST_THINNING and 2 * thin * self.draws * work < MOST_UNASKED_WORK
            if not (affordable and self.worth_lengthening(result)):
                return result
            thin *= 2
            earlier = take(kept, slice(self.draws % 2 + 1, None, 2))
            later = chains.run(self.draws - len(earlier[1]), thin)
            kept = map_arrays(lambda a, b: np.concatenate([a, b]), earlier, later)


class _Chains:
    """All the chains, as the runs of one point."""

    def __init__(self, problem: Problem, point: Point, rng: np.random.Generator) -> None:
        self.problem, self.point, self.rng = problem, point, rng

    def run(self, n_draws: int, thin: int) -> tuple[Point, Array]:
        """Draws by (draw, chain), and their log joint densities."""
        structure, data, prior = self.problem.structure, self.problem.data, self.problem.prior
        draws = map_arrays(lambda values: np.empty((n_draws, *values.shape)), self.point)
        log_densities, report = np.zeros((n_draws, count_runs(self.point))), reporter()
        for draw in range(n_draws):
            report("sampling", draw / n_draws)
            for name, values in self.point.items():
                draws[name][draw] = values
            for sweep in range(thin):
                density = structure.density(self.point)
                log_likelihood, tally = structure.sweep(data, density, self.rng)
                if sweep == 0:
                    log_densities[draw] = log_likelihood
                self.point = prior.update(tally).draw(self.rng)
        for chain in range(log_densities.shape[1]):
            log_densities[:, chain] += prior.log_density(map_arrays(lambda x: x[:, chain], draws))  # noqa: B023
        return draws, log_densities
