"""Bases for PyTensor Ops that keep a graph small. Importing this module imports PyTensor.

A graph's compile time grows with its nodes, so each heavy step is one Op with its own gradient.
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from zoo.compiled.arrays import Array
from zoo.compiled.jit import SOURCE_DIGEST


class ArrayOp(Op):
    """An Op whose outputs are what `compute` returns: new, contiguous arrays of floats."""

    __props__: tuple[str, ...] = ()

    compute: Callable[..., tuple[Array, ...]]
    """A kernel, which a compiled graph takes in, or a method, which it calls back to Python for."""

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: list[list[Any]]) -> None:
        for cell, output in zip(output_storage, self.compute(*inputs), strict=True):
            cell[0] = output


class ValueAndGradientOp(ArrayOp):
    """Gives a number, then its gradient in each input that is not data."""

    n_data: ClassVar[int] = 0

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(x) for x in inputs]
        return Apply(self, tensors, [pt.dscalar(), *[x.type() for x in tensors[self.n_data :]]])

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [(), *shapes[self.n_data :]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        if not all(isinstance(cotangent.type, DisconnectedType) for cotangent in cotangents[1:]):
            raise NotImplementedError(f"{self} gives first derivatives only.")
        of_data = [grad_not_implemented(self, i, inputs[i]) for i in range(self.n_data)]
        return of_data + [cotangents[0] * gradient for gradient in outputs[1:]]


@register_funcify_default_op_cache_key(ArrayOp)
def _to_numba(op: ArrayOp, node: Apply, **_: Any) -> tuple[Any, int]:
    compute = op.compute
    if not numba.extending.is_jitted(compute):
        compute = _call_back(compute, [output.ndim for output in node.outputs])
    single = len(node.outputs) == 1
    function = (lambda *inputs: compute(*inputs)[0]) if single else lambda *inputs: compute(*inputs)
    function.__name__ = type(op).__name__
    # PyTensor's cache knows an Op by its name and this number, not by its code.
    return numba_njit(function), int(SOURCE_DIGEST, 16)


def _call_back(function: Callable[..., tuple[Array, ...]], ranks: list[int]) -> Any:
    returned = numba.types.Tuple([numba.types.Array(numba.float64, rank, "C") for rank in ranks])

    def in_python(inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        return tuple([np.asarray(output, order="C") for output in function(*inputs)])

    @numba_njit
    def in_numba(*inputs: Array) -> Any:
        with numba.objmode(outputs=returned):
            outputs = in_python(inputs)
        return outputs  # noqa: RET504  (numba types the block by this name)

    return in_numba


def or_zeros(outputs: Any, cotangents: Any) -> list[Any]:
    """The cotangents, with zeros for the outputs that the cost does not depend on."""
    return [
        output.zeros_like() if isinstance(cotangent.type, DisconnectedType) else cotangent
        for output, cotangent in zip(outputs, cotangents, strict=True)
    ]
