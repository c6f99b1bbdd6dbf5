"""A mixture's missing cells, given the rest of their row."""

from collections.abc import Callable

import numpy as np

from zoo.compiled.arrays import Array, Point, count_runs
from zoo.data import Data
from zoo.structures.mixture import Mixture

type Joint = Callable[[Data], Array]
"""Gives log p(row, component) for each run of a point, as (run, row, component)."""

_SHARES_AT_ONCE = 1 << 21


def require_possible(log_densities: Array, rows: Array | None = None) -> None:
    """A row of probability 0 has no component, and no conditional distribution."""
    if not log_densities.min() > -np.inf:
        row = int(np.argmin(log_densities > -np.inf))
        raise ValueError(
            f"Row {row if rows is None else rows[row]} has probability 0 under this fit, whatever "
            "its component: it holds a value that the fit rules out. A Bayesian fit, or "
            "method='map' with concentrations above 1, rules out nothing."
        )


def _shares(joint: Array, rows: Array | None = None) -> Array:
    """Each row's probability of each pair of a run and a component, as (run, row, component)."""
    top = joint.max(axis=(0, 2), keepdims=True)
    require_possible(top.ravel(), rows)
    shares = np.exp(joint - top)
    return shares / shares.sum(axis=(0, 2), keepdims=True)


def impute(mixture: Mixture, point: Point, joint: Joint, data: Data) -> tuple[Array, Array]:
    """The table filled in, and each cell's uncertainty, averaged over the point's runs."""
    values = np.array(data.values, dtype=np.float64)
    spreads = np.zeros(values.shape)
    gappy = np.flatnonzero(np.isnan(values).any(axis=1))
    size = _SHARES_AT_ONCE // (mixture.n_components * (count_runs(point) + data.n_columns)) + 1
    for rows in np.split(gappy, range(size, len(gappy), size)) if len(gappy) else ():
        some = data.take(rows, None)
        shares = _shares(joint(some), rows)
        best, spread = mixture.family.impute(mixture.for_families(point), shares, some)
        missing = np.isnan(some.values)
        values[rows], spreads[rows] = np.where(missing, best, some.values), missing * spread
    return values, spreads


def sample_given(
    mixture: Mixture, point: Point, joint: Joint, given: Data, n_rows: int, rng: np.random.Generator
) -> Data:
    """Rows that agree with the cells, and any label, that the one row of `given` has."""
    shares = _shares(joint(given)).ravel()
    runs, labels = np.divmod(rng.choice(len(shares), n_rows, p=shares), mixture.n_components)
    rows = mixture.family.sample_given(mixture.for_families(point), runs, labels, rng, given)
    return Data(rows, given.schema, labels=labels)
