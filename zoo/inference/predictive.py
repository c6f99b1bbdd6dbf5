"""What a result says of rows: by its estimate, or by its posterior predictive."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from zoo.compiled.arrays import Array, Point, as_runs, count_runs, map_arrays, take
from zoo.data import Data
from zoo.inference.result import Result
from zoo.inference.sampling import INDEPENDENT_CHAINS, draw_from
from zoo.structures.base import Structure

_CELLS_AT_ONCE = 1 << 18
_DRAWS_PER_CHAIN = 1000
_MOST_NUMBERS = 1 << 25
"""In the draws from a posterior in closed form, where that leaves at least 2 a chain."""


def posterior_draws(result: Result) -> Point:
    """Draws by (chain, draw): a fit's own, the same fresh ones each time, or the one estimate."""
    if result.draws is not None:
        return result.draws
    if result.posterior is None:
        return map_arrays(lambda values: values[None, None], result.parameters)
    size = _size(result)
    n_draws = int(np.clip(_MOST_NUMBERS // (INDEPENDENT_CHAINS * size), 2, _DRAWS_PER_CHAIN))
    draws = draw_from(result.posterior, INDEPENDENT_CHAINS * n_draws, np.random.default_rng(0))
    return map_arrays(lambda x: x.reshape(INDEPENDENT_CHAINS, n_draws, *x.shape[1:]), draws)


@dataclass(frozen=True, eq=False)
class Predictive:
    """A fit's distribution of new rows."""

    structure: Structure
    result: Result

    @cached_property
    def density(self) -> Any:
        """Runs whose average density is that of a new row."""
        if self.result.posterior is not None:
            return self.result.posterior.predictive_density()
        return self.structure.density(as_runs(posterior_draws(self.result)))

    def draws(self, most: int, rng: np.random.Generator) -> Point:
        """Up to `most` runs from the posterior, in no order; or the one estimate."""
        if self.result.posterior is not None:
            count = min(most, _MOST_NUMBERS // (32 * _size(self.result)) + 1)
            return draw_from(self.result.posterior, count, rng)
        draws = as_runs(posterior_draws(self.result))
        return take(draws, rng.permutation(count_runs(draws))[:most])

    def conditioning(self, most: int) -> tuple[Point, Any]:
        """Runs to condition on some cells, and their density: the closed form, or some draws."""
        if self.result.posterior is not None:
            return self.result.posterior.predictive_point(), self.density
        draws = self.draws(most, np.random.default_rng(0))
        return draws, self.structure.density(draws)

    def quantile(self, level: float) -> Point:
        """Of each parameter's posterior: in closed form where there is one, or else from draws."""
        posterior = self.result.posterior
        exact = {} if posterior is None else take(posterior.quantile(level), 0)
        if exact and not any(np.isnan(values).any() for values in exact.values()):
            return exact
        draws = as_runs(posterior_draws(self.result))
        found = map_arrays(lambda values: np.quantile(values, level, axis=0), draws)
        return found | {name: np.where(np.isnan(x), found[name], x) for name, x in exact.items()}

    def __getstate__(self) -> dict[str, Any]:
        return {"structure": self.structure, "result": self.result}


def _size(result: Result) -> int:
    return sum(values.size for values in result.parameters.values())


def replicate(
    structure: Structure, point: Point, like: Data, n_rows: int, rng: np.random.Generator
) -> dict[str, tuple[tuple[str, ...], Array]]:
    """A table from each run. Each of the structure's outcomes has a leading run axis."""
    like, tables = like.take(np.arange(n_rows) % len(like), None), {}
    n_runs, batch = count_runs(point), max(_CELLS_AT_ONCE // structure.n_outcomes(like), 1)
    for first in range(0, n_runs, batch):
        runs = np.repeat(np.arange(min(batch, n_runs - first)), n_rows)
        rows = structure.sample(take(point, slice(first, first + batch)), runs, rng, like)
        for name, (dims, values) in structure.outcomes(rows).items():
            by_run = values.reshape(runs[-1] + 1, -1, *values.shape[1:])
            if first == 0:
                tables[name] = dims, np.empty((n_runs, *by_run.shape[1:]), values.dtype)
            tables[name][1][first : first + batch] = by_run
    return tables
