"""The experts' default prior: weak, proper, and scaled to the noise *about* the tightest line.

A prior scaled to the response's variance counts the lines' own rise as noise, and swamps a tight
expert. One with no floor would prefer an expert that passes exactly through a few rows.
"""

from typing import Any

import numpy as np

from zoo.data import Data, read_hyperparameter
from zoo.structures.gated import experts
from zoo.structures.gated.gates import ConstantGate
from zoo.structures.gated.structure import Gated
from zoo.structures.gated.units import Units

WIDE = 20.0
"""The default scale of every height and slope, in standard units."""
_NOISE_SHARE = 0.01
"""Of the tightest pilot expert's variance, since the pilot may have missed a tighter one."""
_PILOT_ROWS, _PILOT_STARTS, _PILOT_STEPS = 1024, 12, 20


def resolve_experts_prior(
    structure: Gated,
    data: Data,
    *,
    mean: Any = None,
    intercept_scale: Any = None,
    slope_scale: Any = None,
    degrees_of_freedom: Any = 1.0,
    variance: Any = None,
) -> experts.ExpertsPrior:
    """Check the hyperparameters that are given, and take the others from the data."""
    units, spread = structure.units, structure.units.spreads[-1]
    if variance is None:
        variance = _NOISE_SHARE * spread**2 * _least_noise(units, data, structure.n_components)
    return experts.ExpertsPrior(
        units,
        read_hyperparameter("mean_prior", units.means[-1] if mean is None else mean, ()),
        read_scale("intercept_scale", intercept_scale, spread),
        read_scale("slope_scale", slope_scale, spread / units.spreads[:-1]),
        read_hyperparameter("degrees_of_freedom_prior", degrees_of_freedom, (), above=0),
        read_hyperparameter("variance_prior", variance, (), above=0),
    )


def read_scale(name: str, value: Any, unit: Any) -> Any:
    """A prior's standard deviation, in the data's units."""
    return read_hyperparameter(name, WIDE * unit if value is None else value, np.shape(unit), 0)


def _least_noise(units: Units, data: Data, n_components: int) -> float:
    """The least variance in a short fit of a mixture of regressions, as a share of the response's.

    Rows and columns are put in an order of their own, and the starts have a fixed seed, so that
    the answer depends on the data alone.
    """
    size = max(_PILOT_ROWS, 10 * n_components * data.n_columns)
    some = data.thin(size)
    columns = np.argsort(np.abs(units.correlations[-1, :-1]), kind="stable")
    table = units.standardise(some)[:, [-1, *columns]]
    rows, repeats = np.unique(table, axis=0, return_inverse=True)
    weights = np.bincount(repeats, some.row_weights)
    weights *= min(1 / data.unit_weight, size / data.total_weight)  # In rows of the pilot.
    pilot = Data(rows[:, 1:].copy(), weights=weights, targets=rows[:, 0].copy())
    lines = Gated(ConstantGate(Units.of(pilot)), n_components)
    n_starts, n_steps = (_PILOT_STARTS, _PILOT_STEPS) if n_components > 1 else (1, 1)

    with np.errstate(all="ignore"):
        tally = lines.propose(pilot, n_starts, np.random.default_rng(0))
        for _ in range(n_steps):
            point = lines.estimate(pilot, tally)
            point["variances"] = np.maximum(point["variances"], 1e-14)
            heights, tally = lines.sweep_rows(pilot, lines.density(point))
        starved, exact = experts.health(lines.units, tally.moments, 1.0)
    starved |= ~(tally.counts > data.n_columns + 2)
    best = np.lexsort([-heights, starved.sum(axis=1)])[0]
    if (noisy := ~(starved | exact)[best]).any():
        return float(point["variances"][best, noisy].min())
    return 1.0 if starved[best].all() else 1e-4  # Too few rows to tell, or no noise at all.
