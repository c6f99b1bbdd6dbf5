"""The sweep as a PyMC likelihood. Importing this module imports PyMC."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.logprob.abstract import _logprob
from pymc.pytensorf import normalize_rng_param
from pytensor.gradient import grad_not_implemented
from pytensor.graph import Apply
from pytensor.tensor.random.utils import normalize_size_param

from zoo.compiled.arrays import Array, Point
from zoo.compiled.ops import ArrayOp, ValueAndGradientOp
from zoo.data import Data
from zoo.families.base import Family
from zoo.structures.mixture import Mixture
from zoo.structures.scoring import score_rows


class _SweepOp(ArrayOp):
    """An Op that the library's own code computes, from two data inputs and the parameters.

    A compiled graph calls back into Python for it, so that every family serves ADVI and NUTS as
    it stands, and no graph has to compile the sweep again.
    """

    __props__ = ("structure",)

    def __init__(self, structure: Mixture) -> None:
        self.structure = structure

    def _point(self, parameters: Sequence[Array]) -> Point:
        return {name: x[None] for name, x in zip(self.structure.dims, parameters, strict=True)}


def _as_data(values: Array, weights: Array | None = None) -> Data:
    if not values.flags.f_contiguous:
        values = np.ascontiguousarray(values)
    return Data(values, (), weights=weights)


class TotalLogLikelihood(_SweepOp, ValueAndGradientOp):
    """The weighted sum over the rows, and its gradient, from one sweep."""

    n_data = 2

    def compute(self, *inputs: Array) -> tuple[Array, ...]:
        values, weights, *parameters = inputs
        data = _as_data(values, np.ascontiguousarray(weights))
        total, gradient = self.structure.gradient(data, self._point(parameters))
        return total.reshape(()), *[slopes[0, ...] for slopes in gradient.values()]


class RowLogLikelihoods(_SweepOp):
    """Each row's log density times its weight."""

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [pt.dvector()])

    def compute(self, *inputs: Array) -> tuple[Array, ...]:
        values, weights, *parameters = inputs
        density = self.structure.density(self._point(parameters))
        return (weights * score_rows(_as_data(values), density).log_density[0],)

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [shapes[0][:1]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        # The cotangents act as row weights, which the sweep takes only if they are not negative.
        values, weights, *parameters = inputs
        gains, losses = (
            TotalLogLikelihood(self.structure)(values, pt.maximum(signed, 0), *parameters)[1:]
            for signed in (weights * cotangents[0], -weights * cotangents[0])
        )
        of_data = [grad_not_implemented(self, index, inputs[index]) for index in (0, 1)]
        return of_data + [gain - loss for gain, loss in zip(gains, losses, strict=True)]


def summed(log_densities: Any) -> Any:
    """The sum of one term of a model's log density; for rows, one sweep with its gradient."""
    node = log_densities.owner
    if node is not None and isinstance(node.op, RowLogLikelihoods):
        return TotalLogLikelihood(node.op.structure)(*node.inputs)[0]
    return log_densities.sum()


class _Replicate(_SweepOp):
    """New rows, from (seed, number of rows, *parameters)."""

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [pt.dmatrix()])

    def compute(self, *inputs: Array) -> tuple[Array, ...]:
        seed, n_rows, *parameters = inputs
        runs, rng = np.zeros(int(n_rows), dtype=np.intp), np.random.default_rng(int(seed))
        return (self.structure.sample(self._point(parameters), runs, rng)[0],)


class _RowsRV(SymbolicRandomVariable):
    name = "rows"
    _print_name = ("RowMixture", "\\operatorname{RowMixture}")

    @classmethod
    def rv_op(cls, weights: Any, *parameters: Any, structure: Mixture, size: Any = None) -> Any:
        rng, size = normalize_rng_param(None), normalize_size_param(size)
        next_rng, seed = pt.random.integers(2**62, rng=rng, return_next_rng=True)
        rows = _Replicate(structure)(seed, size[0], *parameters)
        cores = ",".join(f"({','.join(dims)})" for dims in structure.dims.values())
        op = cls(
            inputs=[rng, size, weights, *parameters],
            outputs=[next_rng, rows],
            extended_signature=f"[rng],[size],(row),{cores}->[rng],(feature)",
        )
        op.structure = structure
        return op(rng, size, weights, *parameters)


@_logprob.register(_RowsRV)
def _row_log_likelihoods(
    op: Any, values: Any, _rng: Any, _size: Any, *inputs: Any, **_: Any
) -> Any:
    return RowLogLikelihoods(op.structure)(values[0], *inputs)


def RowMixture(name: str, family: Family, *, observed: Data, **parameters: Any) -> Any:
    """Observe rows that each come from one component, with the component summed out.

    Give the family's variables and `weights` by name. The rows and their weights become the
    model's data, as `data` and `sample_weight`.
    """
    structure = Mixture(family)
    if set(parameters) != set(structure.dims):
        raise TypeError(f"RowMixture takes {list(structure.dims)}, not {list(parameters)}.")
    values = pm.Data("data", observed.values.astype(np.float64), dims=("row", "feature"))
    weights = pm.Data("sample_weight", observed.row_weights, dims="row")
    ordered = [pt.as_tensor(parameters[name]).astype("float64") for name in structure.dims]
    rows = _RowsRV.rv_op(weights, *ordered, structure=structure, size=values.shape[:1])
    return pm.modelcontext(None).register_rv(rows, name, observed=values, dims=("row", "feature"))
