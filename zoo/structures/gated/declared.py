"""The priors of lines as PyMC distributions. Importing this module imports PyMC.

The densities are plain normal ones. What is special is the coordinates that ADVI and NUTS work in:

- Where the inputs lie far from 0, an intercept is all but fixed by its slopes. So it is held as
  the line's height at the inputs' mean.
- Where the experts' rows do not overlap, the data fix where the gate switches but hardly how
  steeply, and its coefficients fill a cone, in which NUTS diverges. So the gate is held as the
  square root of its steepness, its direction and its place.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from zoo.structures.gated.gates import SoftmaxPrior
from zoo.structures.gated.newton import zero_sum_basis

_GENTLE = 2.0
"""The steepness, in standard units, below which a gate's coordinates are nearly linear."""


def CentredNormal(name: str, mean: Any, scale: Any, *, dims: tuple[str, ...]) -> Any:
    """As `pm.Normal`."""
    return pm.Normal(name, mean, scale, dims=dims, default_transform=_Centred())


def ZeroSumLines(prior: SoftmaxPrior, centre: Any) -> tuple[Any, Any]:
    """`gate_intercepts` and `gate_slopes`: slopes and heights at the centre are zero-sum normal."""
    spreads = pm.Data("spreads", prior.units.spreads[:-1])
    scale = pm.Data("gate_slope_scale", prior.slope_scale)
    slopes = _ZeroSumNormal("gate_slopes", 0, scale, _GENTLE / spreads, ("component", "feature"))
    steepness = pt.sqrt(_GENTLE**2 + ((slopes * spreads) ** 2).sum())
    mean = -(slopes * centre).sum(axis=1)
    scale = pm.Data("gate_intercept_scale", prior.intercept_scale)
    return _ZeroSumNormal("gate_intercepts", mean, scale, 4 * steepness, ("component",)), slopes


def _ZeroSumNormal(name: str, mean: Any, scale: Any, unit: Any, dims: tuple[str, ...]) -> Any:
    """As `pm.ZeroSumNormal`, over the first axis and about a mean. `unit` is for the transform."""
    model = pm.modelcontext(None)
    n_components = len(model.coords[dims[0]])

    def draw(mean: Any, scale: Any, unit: Any, size: Any) -> Any:
        noise = pm.Normal.dist(pt.zeros_like(mean), scale, size=size)
        return mean + noise - noise.mean(axis=0)

    def log_density(value: Any, mean: Any, scale: Any, unit: Any) -> Any:
        log_normaliser = (1 - 1 / n_components) * (pt.log(scale) + np.log(2 * np.pi) / 2)
        return (-(((value - mean) / scale) ** 2) / 2 - log_normaliser).sum()

    return pm.CustomDist(
        name,
        mean + pt.zeros([model.dim_lengths[dim] for dim in dims]),
        scale,
        unit,
        dist=draw,
        logp=log_density,
        support_point=lambda rv, size, mean, *_: pt.zeros_like(rv) + mean,
        default_transform=_RadialZeroSum(n_components),
        dims=dims,
    )


class _Centred(Transform):
    name = "centred"

    def forward(self, value: Any, *inputs: Any) -> Any:
        return value - inputs[-2]

    def backward(self, value: Any, *inputs: Any) -> Any:
        return value + inputs[-2]

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.zeros(())


class _RadialZeroSum(Transform):
    """A vector of length r, in a zero-sum basis, stands for one of r sqrt(1 + r^2) units."""

    name = "radial"

    def __init__(self, n_components: int) -> None:
        self.basis = zero_sum_basis(n_components)

    def forward(self, value: Any, *inputs: Any) -> Any:
        _, mean, _, unit, *_ = inputs
        vector = _times(self.basis, (value - mean) / unit)
        return vector / pt.sqrt(0.5 + pt.sqrt(0.25 + (vector**2).sum()))

    def backward(self, value: Any, *inputs: Any) -> Any:
        _, mean, _, unit, *_ = inputs
        return mean + _times(self.basis.T, value) * unit * pt.sqrt(1 + (value**2).sum())

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        squared, unit = (value**2).sum(), inputs[3]
        stretch = (value.size / 2 - 1) * pt.log1p(squared) + pt.log1p(2 * squared)
        return stretch + len(self.basis) * pt.log(unit).sum()


def _times(matrix: Any, value: Any) -> Any:
    """matrix @ value, without the cost of compiling a call to BLAS."""
    return (pt.shape_padright(matrix, value.ndim - 1) * value[None]).sum(axis=1)
