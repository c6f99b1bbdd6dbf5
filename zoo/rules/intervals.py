"""Posterior uncertainty of rules, from the four kinds of basket that each one distinguishes.

The shares of baskets with both sides, the antecedents alone, the consequents alone and neither are
Dirichlet. Quadrature replaces sampling, so a rule's numbers depend on its counts and on no seed.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.polynomial import chebyshev, hermite_e
from scipy import special
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

from zoo.compiled.arrays import Array
from zoo.data import read_hyperparameter
from zoo.families.bernoulli import Beta
from zoo.families.dirichlet import Dirichlet
from zoo.rules.column import require_columns
from zoo.rules.search import read_choice, read_share

_MOST_PROBABILITY = 0.999
_LEAST_CONCENTRATION = 0.1  # Below this, far quantiles of an empty cell underflow.
_POINTS_IN_TAIL = 100
_KNOTS = 12
_NODES = 20
_CACHED_POINTS = 2**14


def rule_intervals(
    rules: pd.DataFrame,
    probability: float = 0.95,
    *,
    concentration: float = 1.0,
    lift_prior: Literal["uniform", "independence"] = "uniform",
) -> pd.DataFrame:
    """Add posterior intervals to a table of rules, and rank it by the low end of confidence.

    Each rule is judged as if it had been chosen in advance. Nothing here corrects for having
    searched many rules.

    Parameters
    ----------
    rules : DataFrame
        From `association_rules`, or any of its rows.
    probability : float
        Of each equal-tailed interval; at most 0.999.
    concentration : float
        Prior baskets of each kind; at least 0.1. Both parameters of confidence's Beta prior.
    lift_prior : {"uniform", "independence"}
        "independence" expects a lift of 1 and each side as common as it is, with `concentration`
        prior baskets of the rarest kind. It shrinks the huge lifts of rare items, to rank by lift.

    Returns
    -------
    DataFrame
        A copy with `confidence_low`, `confidence_high`, `lift_low`, `lift_high` and
        `prob_lift_above_1`, by falling `confidence_low`.
    """
    if not 0 < (probability := read_share("probability", probability)) <= _MOST_PROBABILITY:
        raise ValueError(
            f"probability must be above 0 and at most {_MOST_PROBABILITY}, not {probability}."
        )
    if read_hyperparameter("concentration", concentration, ()) < _LEAST_CONCENTRATION:
        raise ValueError(
            f"concentration must be at least {_LEAST_CONCENTRATION}, not {concentration}."
        )
    read_choice("lift_prior", lift_prior, ("uniform", "independence"))
    counts, table_of = _distinct_tables(rules)
    tails = np.array([1 - probability, 1 + probability]) / 2

    # A Beta holds its outcomes as (no, yes) by column, and here each rule is a run.
    beta = Beta.prior(concentration, concentration, 1)
    beta = replace(beta, dirichlet=beta.dirichlet.update(counts[:, None, [1, 0], None]))
    prior = Dirichlet.prior("concentration", concentration, (4,))
    if lift_prior == "independence":
        prior = Dirichlet(prior.concentration * _independent_cells(counts))
    posterior = prior.update(counts)

    low, high = (beta.quantile(tail)["probabilities"].ravel() for tail in tails)
    with threadpool_limits(1):  # The products are too small to share, and busy cores stall them.
        lift = _lift_quantiles(posterior, tails)
    added = {
        "confidence_low": low,
        "confidence_high": high,
        "lift_low": lift[:, 0],
        "lift_high": lift[:, 1],
        "prob_lift_above_1": _probability_of_association(posterior),
    }
    table = rules.assign(**{name: values[table_of] for name, values in added.items()})
    return table.sort_values("confidence_low", ascending=False, kind="stable", ignore_index=True)


def _distinct_tables(rules: pd.DataFrame) -> tuple[Array, Array]:
    """Rows of (both, antecedents alone, consequents alone, neither), and each rule's row."""
    names = ["count", "support", "antecedent support", "consequent support"]
    require_columns(rules, names)
    groups = rules.groupby(names, sort=False, dropna=False).ngroup().to_numpy()
    firsts = np.unique(groups, return_index=True)[1]
    both, support, left, right = rules[names].iloc[firsts].to_numpy(np.float64).T
    with np.errstate(all="ignore"):
        n = both / support
        left, right = left * n, right * n
        exact = np.column_stack([both, left - both, right - both, n - left - right + both])
        counts = exact.round()
        valid = ((np.abs(exact - counts) < 0.01) & (counts >= 0)).all(axis=1)
    if not valid.all():
        raise ValueError(
            f"Row {rules.index[firsts[valid.argmin()]]}: the count and supports do not fit whole "
            "numbers of baskets. Add intervals before rounding or changing the table."
        )
    return counts, groups


def _independent_cells(counts: Array) -> Array:
    """Products of the smoothed margins, scaled so that the least is 1."""
    table = counts.reshape(-1, 2, 2)
    cells = (table.sum(axis=2, keepdims=True) + 1) * (table.sum(axis=1, keepdims=True) + 1)
    return (cells / cells.min(axis=(1, 2), keepdims=True)).reshape(-1, 4)


def _lift_quantiles(posterior: Dirichlet, tails: Array) -> Array:
    """Over Sobol points of four independent gamma variables, which normalised are the Dirichlet.

    The log of a gamma quantile is so smooth in its normal score that a polynomial stands for it.
    """
    n_points = 1 << int(np.ceil(np.log2(max(_POINTS_IN_TAIL / tails[0], 4096))))
    scores = special.ndtri(qmc.Sobol(4, scramble=False).random(n_points).T + 0.5 / n_points)
    reach, knots = scores.max(), chebyshev.chebpts1(_KNOTS)
    from_knots = np.linalg.inv(chebyshev.chebvander(knots, _KNOTS - 1))
    to_points = np.ascontiguousarray(
        (chebyshev.chebvander(scores / reach, _KNOTS - 1) @ from_knots).mT
    )
    shapes, shape_of = np.unique(posterior.concentration, return_inverse=True)
    at_knots = np.log(special.gammaincinv(shapes[:, None], special.ndtr(reach * knots)))

    below, beyond = np.divmod(tails * n_points - 0.5, 1)
    ranks, step = below.astype(int), max(_CACHED_POINTS // n_points, 1)
    quantiles = np.empty((len(shape_of), len(tails)))
    for first in range(0, len(quantiles), step):
        both, left, right, neither = np.exp(at_knots[shape_of[first : first + step].T] @ to_points)
        lifts = both * (both + left + right + neither) / ((both + left) * (both + right))
        lifts.sort()
        quantiles[first : first + step] = (1 - beyond) * lifts[:, ranks] + beyond * lifts[
            :, ranks + 1
        ]
    return quantiles


def _probability_of_association(posterior: Dirichlet) -> Array:
    """Lift exceeds 1 when the consequents are likelier with the antecedents than without them.

    Those two shares are independent Betas. Gauss-Hermite nodes follow the narrower one, across
    which the other's distribution function is smooth.
    """
    rows = posterior.concentration.reshape(-1, 2, 2)
    variances = special.polygamma(1, rows).sum(axis=2)  # Of the log odds.
    flipped = variances[:, 0] > variances[:, 1]
    rows = np.where(flipped[:, None, None], rows[:, ::-1, ::-1], rows)
    (hits, misses), (other_hits, other_misses) = rows.transpose(1, 2, 0)
    total = np.zeros(len(rows))
    nodes, weights = hermite_e.hermegauss(_NODES)
    for node, weight in zip(nodes, weights / weights.sum(), strict=True):
        shares = special.betaincinv(hits, misses, special.ndtr(node))
        total += weight * special.betainc(other_hits, other_misses, shares)
    return np.minimum(total, 1)
