"""The numbers of a comparison."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from zoo.compiled.arrays import as_runs
from zoo.inference.predictive import posterior_draws
from zoo.models import Model

_DIAGNOSTICS = {
    "log_likelihood": ("log-likelihood", "{:.2f}"),
    "elbo": ("ELBO", "{:.2f}"),
    "log_evidence": ("log evidence", "{:.2f}"),
    "r_hat": ("largest R-hat", "{:.3f}"),
    "ess": ("smallest ESS", "{:.0f}"),
    "divergences": ("divergences", "{:.0f}"),
    "pareto_k": ("Pareto k", "{:.2f}"),
    "converged": ("converged", "{}"),
    "seconds": ("seconds", "{:.3f}"),
}


def entries(fit: Model) -> dict[str, dict[str, int]]:
    """For each variable, its entries' names, as ArviZ writes them, and their flat positions.

    A covariance matrix gives only its upper triangle.
    """
    coords, named, featured = fit.coords(), {}, fit.featured()
    for variable in featured or fit.result_.parameters:
        values = fit.result_.parameters[variable]
        dims = fit.dims.get(variable) or ("",) * values.ndim
        axes = [coords.get(dim, range(n)) for dim, n in zip(dims, values.shape, strict=True)]
        positions = featured[variable].tolist() if featured else range(values.size)
        indices = (np.unravel_index(position, values.shape) for position in positions)
        named[variable] = {
            _entry_name(variable, axes, index): position
            for position, index in zip(positions, indices, strict=True)
            if "other_feature" not in dims or index[-2] <= index[-1]
        }
    return named


def _entry_name(variable: str, axes: list[Any], index: tuple[Any, ...]) -> str:
    labels = [str(axis[at]) for axis, at in zip(axes, index, strict=True)]
    return f"{variable}[{', '.join(labels)}]" if labels else variable


def draws_table(fit: Model, chosen: dict[str, dict[str, int]] | None = None) -> pd.DataFrame:
    """A row for each draw, and a column for each of the `entries`. A point estimate has one row."""
    draws = as_runs(posterior_draws(fit.result_))
    tables = [
        pd.DataFrame(
            draws[variable].reshape(len(draws[variable]), -1)[:, list(named.values())],
            columns=list(named),
        )
        for variable, named in (chosen or entries(fit)).items()
    ]
    return pd.concat(tables, axis=1)


def estimates(fits: Mapping[str, Model], probability: float) -> pd.DataFrame:
    tables, named = {}, entries(next(iter(fits.values())))
    for label, fit in fits.items():
        draws = draws_table(fit, named)
        columns = {"estimate": fit.result_.parameters}
        if fit.result_.has_posterior:
            ends = fit.intervals(probability)
            columns |= {
                end: {name: pair[side] for name, pair in ends.items()}
                for side, end in enumerate(("lower", "upper"))
            }
        table = pd.DataFrame(np.nan, draws.columns, ["estimate", "sd", "lower", "upper"])
        table["sd"] = draws.std()
        for title, point in columns.items():
            picked = [np.ravel(point[name])[list(at.values())] for name, at in named.items()]
            table[title] = np.concatenate(picked)
        tables[label] = table
    parameters_first = pd.concat(tables, names=["method", "parameter"]).swaplevel()
    return parameters_first.reindex(parameters_first.index.unique("parameter"), level="parameter")


def by_method(fits: Mapping[str, Model], estimates: pd.DataFrame) -> pd.DataFrame:
    rows = {}
    for label, fit in fits.items():
        row = {name: getattr(fit.result_, name) for name in _DIAGNOSTICS}
        own = estimates.xs(label, level="method")
        for name, estimate, lower, upper in own[["estimate", "lower", "upper"]].itertuples():
            row |= {name: estimate, f"{name} lower": lower, f"{name} upper": upper}
        rows[label] = {name: np.nan if value is None else value for name, value in row.items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def side_by_side(
    table: pd.DataFrame, estimates: pd.DataFrame, most_parameters: int
) -> pd.DataFrame:
    rows = {}
    parameters = estimates.index.unique("parameter")
    for name in parameters[:most_parameters]:
        own = estimates.xs(name, level="parameter")
        style = _style(own["estimate"].abs().max(), own["sd"].min())
        rows[name] = [
            f"{estimate:{style}}"
            + ("" if np.isnan(lower) else f" ({lower:{style}}, {upper:{style}})")
            for estimate, lower, upper in own[["estimate", "lower", "upper"]].to_numpy()
        ]
    if len(parameters) > most_parameters:
        rows[f"and {len(parameters) - most_parameters} more"] = ["..."] * len(table)
    for name, (title, style) in _DIAGNOSTICS.items():
        if table[name].notna().any():
            rows[title] = ["" if pd.isna(value) else style.format(value) for value in table[name]]
    return pd.DataFrame.from_dict(rows, orient="index", columns=table.index.tolist())


def _style(size: float, spread: float) -> str:
    """A format with two digits of the posterior's spread, or four of the value if there is none."""
    if not size > 0:
        return ".0f"
    last = math.floor(math.log10(spread)) - 1 if spread > 0 else math.floor(math.log10(size)) - 3
    if 1e-4 <= size < 1e9:
        return f".{max(-last, 0)}f"
    return f".{max(math.floor(math.log10(size)) - last, 1)}e"
