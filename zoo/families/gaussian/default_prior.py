"""The default Gaussian prior: weak, proper, and scaled to the spread *within* groups of rows.

A prior scaled to the covariance of all rows, as is usual, counts the gaps between clusters as
their width. It then swamps the variances of clusters that lie far apart.
"""

from typing import Any

import numpy as np

from zoo.compiled.arrays import Array
from zoo.data import read_hyperparameter
from zoo.families.gaussian.family import Gaussian
from zoo.families.gaussian.moments import Moments
from zoo.families.gaussian.prior import NormalInverseWishart

_PINNED = 1e4
"""Prior rows for each real one."""


def resolve_prior(
    family: Gaussian,
    groups: Moments,
    *,
    mean: Any = None,
    mean_precision: float | None = None,
    degrees_of_freedom: float | None = None,
    scale: Any = None,
) -> NormalInverseWishart:
    """Check the hyperparameters that are given, and take the others from groups of rows."""
    centres, n_columns = groups.means[0], groups.means.shape[2]
    p = n_columns if family.correlated else 1
    sizes = groups.counts[0] + np.zeros(centres.shape)
    shares = sizes / np.maximum(sizes.sum(axis=0), 1e-300)
    centre = (shares * centres).sum(axis=0)
    shifts = np.where(sizes > 0, centres - centre, 0)
    typical = _typical_covariance(groups, sizes, centre, (shares * shifts**2).sum(axis=0))
    variances = typical.diagonal(axis1=1, axis2=2).ravel()
    typical = typical[0] if family.correlated else variances

    defaults = all(x is None for x in (mean, mean_precision, degrees_of_freedom, scale))
    mean = centre if mean is None else read_hyperparameter("mean_prior", mean, (n_columns,))
    if mean_precision is None:
        # Every group lies within one prior standard deviation of the prior's centre.
        mean_precision = 1 / max(100.0, (shifts**2 / variances).max())
    precision = read_hyperparameter("mean_precision_prior", mean_precision, (), above=0)
    if degrees_of_freedom is None:
        degrees_of_freedom = p + 2
    degrees = read_hyperparameter("degrees_of_freedom_prior", degrees_of_freedom, (), above=p - 1)
    shape = (n_columns,) * sum(dim != "component" for dim in family.dims["covariances"])
    if (
        defaults
        and family.covariance_type == "diag"
        and (pinned := groups.constant_columns()).any()
    ):
        # Left free, a constant column's variance would be least in the largest component, and
        # draw every row to it. Pinned, it is the same in all.
        precision, degrees = (
            np.where(pinned, _PINNED * (1 + sizes.sum(0)), x) for x in (precision, degrees)
        )
    if scale is None:
        # The prior's expected precision is then that of a typical group.
        n_constant = groups.constant_columns().sum() % p  # They leave the others' marginal alone.
        scale = (degrees - n_constant) * (typical if shape else variances.mean())
    elif family.correlated and np.ndim(scale) == 0:
        scale = scale * np.eye(n_columns)
    scale = read_hyperparameter("covariance_prior", scale, shape)
    family.require_positive_definite("covariance_prior", scale)
    return NormalInverseWishart(family, mean, precision, degrees, scale)


def _typical_covariance(groups: Moments, sizes: Array, centre: Array, between: Array) -> Array:
    """Positive definite blocks, whatever the rows are."""
    scatter, p = groups.scatter[0], groups.scatter.shape[-1]
    sums = scatter.diagonal(axis1=2, axis2=3).reshape(sizes.shape)
    rounding = (1e-14 * groups.means[0]) ** 2
    sums = np.where(sums > sizes * rounding, sums, 0)

    # The harmonic mean of the groups' variances, so that the prior swamps not even the tightest.
    # (n - 3) / sum of squares is unbiased for a precision.
    usable = (sums > 0) & (sizes > 4)
    precisions = np.divide(sizes - 3, sums, out=np.zeros_like(sums), where=usable)
    with np.errstate(invalid="ignore"):
        variances = (sizes * usable).sum(axis=0) / (sizes * precisions).sum(axis=0)
        overall = sums.sum(axis=0) / sizes.sum(axis=0) + between
    # Groups too small or too even to tell: the column's variance, or its square if it is constant.
    overall = np.where(overall > rounding.max(axis=0), overall, 0)
    for fallback in (overall / np.count_nonzero(sizes.any(axis=1)) ** 2, centre**2, 1.0):
        variances = np.where(variances > 0, variances, fallback)
    if p == 1:
        return variances[:, None, None]

    # Correlations within groups, shrunk as by one uncorrelated row a column.
    scales = np.sqrt(np.divide(sizes, sums, out=np.zeros_like(sums), where=sums > 0))
    products = (scatter[:, 0] * scales[:, None] * scales[..., None]).sum(axis=0)
    products += max(int(np.count_nonzero(overall)), 1) * np.eye(p)
    units = np.sqrt(variances / np.diag(products))
    return ((products + products.T) / 2 * np.outer(units, units))[None]
