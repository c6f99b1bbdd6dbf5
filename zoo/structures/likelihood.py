"""The sweep as a PyMC likelihood. Importing this module imports PyMC.

A compiled graph calls back into Python for the sweep, so that every structure serves ADVI and NUTS
as it stands. The graph holds only a number, the *handle* of the structure and its table; so one
compiled function serves any data, and where statistics stand for the rows, it never sees them.
"""

import secrets
import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor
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
from zoo.structures.base import Structure
from zoo.structures.mixture import Mixture


class _Subject:
    """What a handle stands for. It lives as long as a graph that holds the handle."""

    def __init__(self, structure: Structure, data: Data, handle: int) -> None:
        self.structure, self.data, self.handle = structure, data, handle

    def __reduce__(self) -> Any:
        return _register, (self.structure, self.data, self.handle)

    def point(self, parameters: Sequence[Array]) -> Point:
        return {name: x[None] for name, x in zip(self.structure.dims, parameters, strict=True)}

    def table(self, values: Array, weights: Array | None = None) -> Data:
        data = self.data
        if len(values) != len(data) and not (data.labels is None and data.targets is None):
            raise ValueError("This model's labels or inputs are fixed. Call to_pymc on new rows.")
        weights = None if weights is None else np.ascontiguousarray(weights)
        return replace(self.structure.with_response(data, values), weights=weights)

    def gradient(self, data: Data, parameters: Sequence[Array]) -> tuple[Array, ...]:
        total, slopes = self.structure.gradient(data, self.point(parameters))
        return total.reshape(()), *[slopes[name][0, ...] for name in self.structure.dims]


_SUBJECTS: weakref.WeakValueDictionary[int, _Subject] = weakref.WeakValueDictionary()


def _register(structure: Structure, data: Data, handle: int) -> _Subject:
    return _SUBJECTS.setdefault(handle, _Subject(structure, data, handle))


def _subject(handle: Any) -> _Subject:
    return _SUBJECTS[int(handle)]


class _Total(ValueAndGradientOp):
    """The log-likelihood of a handle's own table, and its gradient."""

    n_data = 1

    def compute(self, handle: Array, *parameters: Array) -> tuple[Array, ...]:
        subject = _subject(handle)
        return subject.gradient(subject.data, parameters)


class _WeightedTotal(ValueAndGradientOp):
    """The same, of the values and weights that are given."""

    n_data = 3

    def compute(self, handle: Array, *inputs: Array) -> tuple[Array, ...]:
        subject = _subject(handle)
        return subject.gradient(subject.table(*inputs[:2]), inputs[2:])


class _RowLogLikelihoods(ArrayOp):
    """Each row's log density times its weight."""

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [pt.dvector()])

    def compute(self, handle: Array, *inputs: Array) -> tuple[Array, ...]:
        subject, (values, weights, *parameters) = _subject(handle), inputs
        density = subject.structure.density(subject.point(parameters))
        scores = subject.structure.score(subject.table(values), density).log_density[0]
        return (weights * np.where(weights == 0, 0, scores),)

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [shapes[1][:1]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        # The cotangents act as row weights, which the sweep takes only if they are not negative.
        handle, values, weights, *parameters = inputs
        gains, losses = (
            _WeightedTotal()(handle, values, pt.maximum(signed, 0), *parameters)[1:]
            for signed in (weights * cotangents[0], -weights * cotangents[0])
        )
        of_data = [grad_not_implemented(self, index, inputs[index]) for index in range(3)]
        return of_data + [gain - loss for gain, loss in zip(gains, losses, strict=True)]


def summed(log_densities: Any) -> Any:
    """The sum of one term of a freshly declared model's log density; for rows, one sweep."""
    node = log_densities.owner
    if node is not None and isinstance(node.op, _RowLogLikelihoods):
        return _Total()(node.inputs[0], *node.inputs[3:])[0]
    return log_densities.sum()


class _Replicate(ArrayOp):
    """New values of the response, from (handle, seed, a table of their shape, *parameters)."""

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [pt.tensor(dtype="float64", shape=(None,) * inputs[2].ndim)])

    def compute(self, handle: Array, seed: Array, *inputs: Array) -> tuple[Array, ...]:
        subject, (values, *parameters) = _subject(handle), inputs
        structure, like = subject.structure, subject.table(values)
        runs, rng = np.zeros(len(like), dtype=np.intp), np.random.default_rng(int(seed))
        rows = structure.sample(subject.point(parameters), runs, rng, like, like.labels)
        return (structure.outcomes(rows)[structure.response][1],)


class _RowsRV(SymbolicRandomVariable):
    name = "rows"
    _print_name = ("Rows", "\\operatorname{Rows}")

    @classmethod
    def rv_op(cls, handle: Any, values: Any, weights: Any, *parameters: Any) -> Any:
        rng, size = normalize_rng_param(None), normalize_size_param(values.shape[:1])
        next_rng, seed = pt.random.integers(2**62, rng=rng, return_next_rng=True)
        inputs = [handle, values, weights, *parameters]
        rows = _Replicate()(handle, seed, values, *parameters)
        cores = [",".join(f"a{i}_{j}" for j in range(x.ndim)) for i, x in enumerate(inputs)]
        signature = f"[rng],[size],({'),('.join(cores)})->[rng],({'column' * (values.ndim - 1)})"
        op = cls(
            inputs=[rng, size, *inputs], outputs=[next_rng, rows], extended_signature=signature
        )
        return op(rng, size, *inputs)


@_logprob.register(_RowsRV)
def _row_log_likelihoods(
    op: Any, values: Any, _rng: Any, _size: Any, handle: Any, _like: Any, *inputs: Any, **_: Any
) -> Any:
    return _RowLogLikelihoods()(handle, values[0], *inputs)


def Rows(name: str, structure: Structure, *, observed: Data, **parameters: Any) -> Any:
    """Observe a table under a structure, with whatever is unseen summed out.

    Give the structure's variables by name. The values and their weights become the model's data,
    as `data` and `sample_weight`. A sparse table, or one that earlier batches add to, has no dense
    form to observe, and enters as a `pm.Potential`.
    """
    if set(parameters) != set(structure.dims):
        raise TypeError(f"The likelihood takes {list(structure.dims)}, not {list(parameters)}.")
    ordered = [pt.as_tensor(parameters[name]).astype("float64") for name in structure.dims]
    subject = _register(structure, structure.summarise(observed), secrets.randbits(52))
    handle = pytensor.shared(np.int64(subject.handle), name=f"{name}_handle")
    handle.tag.subject = subject
    if observed.is_sparse or observed.is_partial:
        return pm.Potential(name, _Total()(handle, *ordered)[0])

    dims, array = structure.outcomes(observed)[structure.response]
    weights = pm.Data("sample_weight", observed.row_weights, dims="row")
    # pm.Data refuses missing cells.
    values = (
        pytensor.shared(array, "data") if observed.incomplete else pm.Data("data", array, dims=dims)
    )
    rows = _RowsRV.rv_op(handle, values, weights, *ordered)
    return pm.modelcontext(None).register_rv(rows, name, observed=values, dims=dims)


def RowMixture(
    name: str, family: Family, *, observed: Data, weights: Any, **parameters: Any
) -> Any:
    """Observe rows that each come from one component: their label's, or else any, summed out.

    A labelled row's log-likelihood is joint with its label.
    """
    mixture = Mixture(family, len(pm.modelcontext(None).coords["component"]))
    return Rows(name, mixture, observed=observed, weights=weights, **parameters)
