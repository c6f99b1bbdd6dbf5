"""The default Gaussian prior: weak, proper, and scaled to the spread *within* groups of rows.

A prior scaled to the covariance of all rows, as is usual, counts the gaps between clusters as
their width. It then swamps the variances of clusters that lie far apart.
"""

from typing import Any

import numpy as np

from zoo.compiled.arrays import Array
from zoo.data import Data, read_hyperparameter
from zoo.families.gaussian.family import Gaussian
from zoo.families.gaussian.prior import NormalInverseWishart


def resolve_prior(
    family: Gaussian,
    data: Data,
    groups: Array,
    *,
    mean: Any = None,
    mean_precision: float | None = None,
    degrees_of_freedom: float | None = None,
    scale: Any = None,
) -> NormalInverseWishart:
    """Check the hyperparameters that are given, and take the others from the grouped rows."""
    values, weights, n_columns = data.values.astype(np.float64), data.row_weights, data.n_columns
    p = n_columns if family.correlated else 1
    centre = weights @ values / weights.sum()
    typical = _typical_covariance(values, weights / data.unit_weight, groups, family.correlated)
    variances = np.diag(typical) if family.correlated else typical

    mean = centre if mean is None else read_hyperparameter("mean_prior", mean, (n_columns,))
    if mean_precision is None:
        # Every row lies within one prior standard deviation of the prior's centre.
        reach = ((values - centre) ** 2).max(axis=0)
        mean_precision = 1 / max(100.0, (reach / variances).max())
    precision = read_hyperparameter("mean_precision_prior", mean_precision, (), above=0)
    if degrees_of_freedom is None:
        degrees_of_freedom = p + 2
    degrees = read_hyperparameter("degrees_of_freedom_prior", degrees_of_freedom, (), above=p - 1)
    shape = (n_columns,) * sum(dim != "component" for dim in family.dims["covariances"])
    if scale is None:
        # The prior's expected precision is then that of a typical group.
        scale = degrees * (typical if shape else variances.mean())
    elif family.correlated and np.ndim(scale) == 0:
        scale = scale * np.eye(n_columns)
    scale = read_hyperparameter("covariance_prior", scale, shape)
    family.require_positive_definite("covariance_prior", scale)
    return NormalInverseWishart(family, mean, precision, degrees, scale)


def _typical_covariance(values: Array, weights: Array, groups: Array, correlated: bool) -> Array:
    """A positive definite matrix, or its diagonal, whatever the rows are."""
    members = (groups == np.unique(groups)[:, None]) * weights
    sizes = members.sum(axis=1)
    first_rows = values[members.argmax(axis=1)]
    group = members.argmax(axis=0)
    residuals = values - first_rows[group]  # Exactly zero where a group is constant.
    residuals -= (members @ residuals / sizes[:, None])[group]
    sums = members @ residuals**2

    # The harmonic mean of the groups' variances, so that the prior swamps not even the tightest.
    # (n - 3) / sum of squares is unbiased for a precision.
    usable = (sums > 0) & (sizes[:, None] > 4)
    precisions = np.divide(sizes[:, None] - 3, sums, out=np.zeros_like(sums), where=usable)
    with np.errstate(invalid="ignore"):
        variances = (sizes @ usable) / (sizes @ precisions)
    # Groups too small or too even to tell: the column's variance, or its square if it is constant.
    spread = values - values[0]
    overall = weights @ (spread - weights @ spread / sizes.sum()) ** 2 / sizes.sum()
    for fallback in (overall / len(sizes) ** 2, values[0] ** 2, 1.0):
        variances = np.where(variances > 0, variances, fallback)
    if not correlated:
        return variances

    # Correlations within groups, shrunk as by one uncorrelated row a column.
    scaled = residuals / np.sqrt(np.where(sums > 0, sums / sizes[:, None], 1))[group]
    products = (scaled.T * weights) @ scaled + len(variances) * np.eye(len(variances))
    units = np.sqrt(variances / np.diag(products))
    return (products + products.T) / 2 * np.outer(units, units)


def split_rows(data: Data, n_groups: int) -> Array:
    """Label rows with up to `n_groups` rough groups, by cutting one group at a time.

    Each cut is the one that most raises a Gaussian's likelihood along a column or a principal
    axis. There is no randomness, and units, order, and weights in place of repeats change nothing.
    """
    values, weights = data.values.astype(np.float64), data.row_weights
    groups = np.zeros(len(data), dtype=np.intp)
    cuts: dict[int, tuple[float, Array]] = {}
    for new_group in range(1, n_groups):
        for group in set(range(new_group)) - set(cuts):
            rows = np.flatnonzero(groups == group)
            gain, above = _best_cut(values[rows], weights[rows])
            cuts[group] = gain, rows[above]
        gain, moved = cuts.pop(max(cuts, key=lambda group: cuts[group][0]))
        if gain == 0:
            break
        groups[moved] = new_group
    return groups


def _best_cut(values: Array, weights: Array) -> tuple[float, Array]:
    """Otsu's (1979) threshold in the best column: its gain, and the rows above it."""
    size = weights.sum()
    columns = np.concatenate([values.T, _principal_scores(values, weights)])
    order = columns.argsort(axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    distinct = ordered[:, 1:] > ordered[:, :-1]
    if not distinct.any():
        return 0.0, np.zeros(len(values), dtype=bool)
    centred, shares = ordered - (columns @ weights / size)[:, None], weights[order]
    below = shares.cumsum(axis=1)[:, :-1]
    with np.errstate(invalid="ignore", divide="ignore"):
        between = (shares * centred).cumsum(axis=1)[:, :-1] ** 2 * size / (below * (size - below))
        explained = between / (shares * centred**2).sum(axis=1, keepdims=True)
    # Two values always split perfectly, which says nothing of clusters.
    explained[distinct.sum(axis=1) == 1] = 0.5
    explained = np.where(distinct & np.isfinite(explained), explained, 0)
    column, row = np.unravel_index(explained.argmax(), explained.shape)
    gain = -size * np.log(max(1 - explained[column, row], 1e-12))
    return float(gain), columns[column] > ordered[column, row]


def _principal_scores(values: Array, weights: Array) -> Array:
    """The standardised rows along each principal axis, where parallel clusters come apart."""
    centred = values - values[0]
    centred -= weights @ centred / weights.sum()
    spreads = np.sqrt(weights @ centred**2)
    standard = centred[:, spreads > 0] / spreads[spreads > 0]
    if standard.shape[1] < 2:
        return np.empty((0, len(values)))
    variances, axes = np.linalg.eigh((standard.T * weights) @ standard)
    return axes[:, variances > 1e-9].T @ standard.T
