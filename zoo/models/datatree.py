"""A fit as ArviZ's DataTree. No graph is compiled: the sweep's kernels fill every group."""

from typing import Any

import numpy as np
import xarray as xr

from zoo.compiled.arrays import Array, Point, as_one_run, as_runs, map_arrays
from zoo.data import Data
from zoo.families.base import Dims
from zoo.inference import Result
from zoo.inference.predictive import posterior_draws, replicate
from zoo.inference.sampling import draw_from
from zoo.structures.mixture import Mixture, MixturePrior
from zoo.structures.scoring import score_rows
from zoo.structures.sweep import Tally

_MOST_NUMBERS = 1 << 24
"""In a group that has values for each draw and row."""
_PRIOR_DRAWS = 500
_SAMPLE_DIMS = ("chain", "draw")


def build_datatree(
    structure: Mixture, data: Data, prior: MixturePrior | None, result: Result, dims: Dims
) -> xr.DataTree:
    """See `Model.to_datatree`."""
    rng, draws = np.random.default_rng(0), posterior_draws(result)
    n_components = len(result.parameters["weights"])
    coords = data.coords(component=n_components)

    def with_rows(draws: Point, per_row: int, dims: tuple[str, ...], fill: Any) -> xr.Dataset:
        n_chains, n_draws = draws["weights"].shape[:2]
        step = -(-n_chains * n_draws * len(data) * per_row // _MOST_NUMBERS)
        values = fill(as_runs(map_arrays(lambda x: x[:, ::step], draws)))
        group = _group({"x": values.reshape(n_chains, -1, *values.shape[1:])}, {"x": dims}, coords)
        return group.assign_coords(draw=np.arange(0, n_draws, step)).assign_attrs(thinning=step)

    def log_likelihoods(point: Point) -> Array:
        values = score_rows(data, structure.density(point)).log_density
        return values if data.weights is None else np.multiply(values, data.weights, out=values)

    def replicates(draws: Point) -> xr.Dataset:
        def fill(point: Point) -> Array:
            return replicate(structure, point, len(data), rng)

        return with_rows(draws, data.n_columns, ("row", "feature"), fill)

    observed = {"x": (("row", "feature"), np.array(data.values, dtype=np.float64))}
    groups = {
        "posterior": _group(draws, dims, coords).assign_attrs(method=result.method),
        "log_likelihood": with_rows(draws, 1, ("row",), log_likelihoods),
        "posterior_predictive": replicates(draws),
        "observed_data": _labelled(xr.Dataset(observed), coords),
    }
    if data.weights is not None:
        weights = xr.Dataset({"sample_weight": ("row", data.weights.copy())})
        groups["constant_data"] = _labelled(weights, coords)
    if result.sample_stats is not None:
        groups["sample_stats"] = _group(result.sample_stats, {}, coords)
    if prior is not None:
        count = min(_PRIOR_DRAWS, max(draws["weights"].shape[1], 100))
        unfitted = prior.update(Tally.empty(structure.family, (1, n_components), data))
        prior_draws = as_one_run(draw_from(unfitted, count, rng))
        groups["prior"] = _group(prior_draws, dims, coords)
        groups["prior_predictive"] = replicates(prior_draws)
    return xr.DataTree.from_dict(groups)


def _group(draws: Point, dims: Dims, coords: dict[str, Any]) -> xr.Dataset:
    def axes(name: str, values: Array) -> tuple[str, ...]:
        named = dims.get(name) or (None,) * (values.ndim - 2)
        return (*_SAMPLE_DIMS, *(dim or f"{name}_dim_{i}" for i, dim in enumerate(named)))

    group = xr.Dataset(
        {name: (axes(name, x), np.require(x, requirements="W")) for name, x in draws.items()},
        attrs={"inference_library": "bayes-zoo", "sample_dims": list(_SAMPLE_DIMS)},
    )
    return _labelled(group, coords)


def _labelled(group: xr.Dataset, coords: dict[str, Any]) -> xr.Dataset:
    sizes = group.sizes.items()
    return group.assign_coords({dim: coords.get(str(dim), np.arange(size)) for dim, size in sizes})
