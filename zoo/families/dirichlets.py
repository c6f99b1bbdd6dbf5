"""Dirichlets of different sizes as one PyMC variable. Importing this module imports PyMC.

A `pm.Dirichlet` for each column, or each row of a table, would make a graph, and its compile time,
grow with the data's layout.
"""

import math
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import rv_size_is_none
from pymc.logprob.transforms import Transform
from pytensor.gradient import grad_undefined
from pytensor.graph import Apply

from zoo.compiled.arrays import Array
from zoo.compiled.jit import kernel
from zoo.compiled.ops import ArrayOp, or_zeros


def Dirichlets(name: str, concentration: Any, sizes: Any, *, dims: tuple[str, ...]) -> Any:
    """Probabilities whose last axis is runs of `sizes` entries, each run a Dirichlet of its own.

    `concentration` is a vector along that axis.
    """
    sizes = pt.as_tensor(sizes)
    return pm.CustomDist(
        name,
        pt.as_tensor(concentration).astype("float64"),
        sizes,
        dist=_draw,
        logp=_log_density,
        support_point=lambda rv, size, a, sizes: (
            pt.zeros_like(rv) + a / _spread(_sums(a, sizes), sizes)
        ),
        signature="(n),(m)->(n)",
        default_transform=_LogRatios(sizes),
        dims=dims,
    )


def _sums(values: Any, sizes: Any) -> Any:
    zeros = pt.zeros((*values.shape[:-1], sizes.shape[0]))
    return zeros[..., _spread(pt.arange(sizes.shape[0]), sizes)].inc(values)


def _spread(values: Any, sizes: Any) -> Any:
    return pt.repeat(values, sizes, axis=-1)


def _draw(concentration: Any, sizes: Any, size: Any) -> Any:
    batch = () if rv_size_is_none(size) else tuple(size)
    gammas = pm.Gamma.dist(concentration, 1, size=(*batch, concentration.shape[-1])) + 1e-300
    return gammas / _spread(_sums(gammas, sizes), sizes)


def _log_density(probabilities: Any, concentration: Any, sizes: Any) -> Any:
    probabilities = pt.atleast_2d(probabilities)
    log_beta = pt.gammaln(concentration).sum() - pt.gammaln(_sums(concentration, sizes)).sum()
    return ((concentration - 1) * pt.log(probabilities)).sum() - probabilities.shape[0] * log_beta


class _LogRatios(Transform):
    """PyMC's simplex transform in each run: logs less their mean, without the last."""

    name = "simplexes"
    ndim_supp = 1

    def __init__(self, sizes: Any) -> None:
        self.sizes = sizes

    def forward(self, value: Any, *inputs: Any) -> Any:
        logs, sizes = pt.log(value), self.sizes
        kept = pt.ones(value.shape[-1], dtype=bool)[sizes.cumsum() - 1].set(np.False_).nonzero()[0]
        return (logs - _spread(_sums(logs, sizes) / sizes, sizes))[..., kept]

    def backward(self, value: Any, *inputs: Any) -> Any:
        probabilities = _Softmaxes()(pt.atleast_2d(value), self.sizes)[0]
        return probabilities if value.ndim == 2 else probabilities[0]

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return _Softmaxes()(pt.atleast_2d(value), self.sizes)[1]


class _Softmaxes(ArrayOp):
    """The probabilities, and the log Jacobian."""

    def make_node(self, free: Any, sizes: Any) -> Apply:
        probabilities = pt.tensor(dtype="float64", shape=(free.type.shape[0], None))
        return Apply(self, [free, sizes], [probabilities, pt.dscalar()])

    @staticmethod
    @kernel
    def compute(free: Array, sizes: Array) -> tuple[Array, ...]:
        probabilities, log_jacobian = (
            np.zeros((len(free), free.shape[1] + len(sizes))),
            np.zeros(()),
        )
        for m in range(len(free)):
            first = 0
            for index in range(len(sizes)):
                run = probabilities[m, first : first + sizes[index]]
                for i in range(len(run) - 1):
                    run[i] = free[m, first - index + i]
                    run[-1] -= run[i]
                top, mass = run.max(), 0.0
                for i in range(len(run)):
                    run[i] = math.exp(run[i] - top)
                    mass += run[i]
                for i in range(len(run)):
                    run[i] /= mass
                log_jacobian[()] += math.log(len(run)) - len(run) * (top + math.log(mass))
                first += len(run)
        return probabilities, log_jacobian

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        by_free = _SoftmaxesPullback()(
            inputs[0], inputs[1], outputs[0], *or_zeros(outputs, cotangents)
        )
        return [by_free, grad_undefined(self, 1, inputs[1])]


class _SoftmaxesPullback(ArrayOp):
    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [inputs[0].type()])

    @staticmethod
    @kernel
    def compute(
        free: Array, sizes: Array, probabilities: Array, slopes: Array, by_jacobian: Any
    ) -> tuple[Array, ...]:
        by_free = np.zeros(free.shape)
        for m in range(len(free)):
            first = 0
            for index in range(len(sizes)):
                last = first + sizes[index] - 1
                level = sizes[index] * by_jacobian[()]
                for i in range(first, last + 1):
                    level += probabilities[m, i] * slopes[m, i]
                of_last = probabilities[m, last] * (slopes[m, last] - level)
                for i in range(first, last):
                    by_free[m, i - index] = probabilities[m, i] * (slopes[m, i] - level) - of_last
                first = last + 1
        return (by_free,)
