"""What a result says of rows: by its estimate, or by its posterior predictive."""

import numpy as np

from zoo.compiled.arrays import Array, Point, as_runs, map_arrays, take
from zoo.inference.result import Result
from zoo.inference.sampling import INDEPENDENT_CHAINS, draw_from
from zoo.structures.mixture import Mixture
from zoo.structures.sweep import JointDensity

_ROWS_AT_ONCE = 1 << 16
_DRAWS_PER_CHAIN = 1000
_MOST_NUMBERS = 1 << 25
"""In the draws from a posterior in closed form, where that leaves at least 100 of them."""


def posterior_draws(result: Result) -> Point:
    """Draws by (chain, draw): a fit's own, the same fresh ones each time, or the one estimate."""
    if result.draws is not None:
        return result.draws
    if result.posterior is None:
        return map_arrays(lambda values: values[None, None], result.parameters)
    size = sum(values.size for values in result.parameters.values())
    n_draws = int(np.clip(_MOST_NUMBERS // (INDEPENDENT_CHAINS * size), 25, _DRAWS_PER_CHAIN))
    draws = draw_from(result.posterior, INDEPENDENT_CHAINS * n_draws, np.random.default_rng(0))
    return map_arrays(lambda x: x.reshape(INDEPENDENT_CHAINS, n_draws, *x.shape[1:]), draws)


def predictive_density(structure: Mixture, result: Result) -> JointDensity:
    """Runs whose average density is that of a new row."""
    if result.posterior is not None:
        return result.posterior.predictive_density()
    return structure.density(as_runs(posterior_draws(result)))


def sample_predictive(
    structure: Mixture, result: Result, n_rows: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """New rows and their components. Each row has its own draw of the parameters."""
    point = as_runs(posterior_draws(result))
    return structure.sample(point, rng.integers(len(point["weights"]), size=n_rows), rng)


def replicate(structure: Mixture, point: Point, n_rows: int, rng: np.random.Generator) -> Array:
    """A table from each run, as (run, row, column)."""
    n_runs, batch = len(point["weights"]), max(_ROWS_AT_ONCE // n_rows, 1)
    tables = np.empty(0)
    for first in range(0, n_runs, batch):
        runs = np.repeat(np.arange(min(batch, n_runs - first)), n_rows)
        rows = structure.sample(take(point, slice(first, first + batch)), runs, rng)[0]
        if first == 0:
            tables = np.empty((n_runs, n_rows, rows.shape[1]))
        tables[first : first + batch] = rows.reshape(-1, *tables.shape[1:])
    return tables
