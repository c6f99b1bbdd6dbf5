"""Eight or sixteen floats at a time, as one value inside a kernel.

A kernel reads like scalar code on `Lanes`, and LLVM maps each operation to the processor's vector
instructions, whatever their width. numba's own vectoriser handles only innermost loops, and not
`exp` or `log`; with explicit lanes the sums of a matrix product stay in registers.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating, inlined

type Lanes = Any

_FEATURES = numba.config.CPU_FEATURES if numba.config.CPU_NAME else get_host_cpu_features()
LANES = 16 if "+avx512f" in (_FEATURES or "") else 8
"""Two vector registers' worth. More would push a product's sums out of the registers."""
BLOCK = 256
"""Rows that a kernel holds in cache at a time."""

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


LANES_TYPE = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == LANES_TYPE:
        return value
    scalar = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _operation(emit: Callable[..., Any], result: Any = LANES_TYPE) -> Any:
    """An operation whose arguments are lanes, or numbers that fill every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *[_widen(context, builder, value, kind) for value, kind in pairs])

    # numba reads the number of arguments from the function that gives the types.
    typers = [
        lambda _, a: (result(a), generate),
        lambda _, a, b: (result(a, b), generate),
        lambda _, a, b, c: (result(a, b, c), generate),
    ]
    return intrinsic(typers[emit.__code__.co_argcount - 2])


def _call(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, values, fastmath=flags)


def _define_operator(symbol: Any, emit: Callable[..., Any]) -> None:
    operation = _operation(emit)

    @overload(symbol, strict=False, jit_options={"forceinline": True})
    def resolve(*kinds: Any) -> Any:
        return (lambda a, b: operation(a, b)) if LANES_TYPE in kinds else None


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(symbol, a, b), _FLOATS)


for _symbols, _emit in [
    ((operator.add, operator.iadd), _arithmetic("fadd")),
    ((operator.sub, operator.isub), _arithmetic("fsub")),
    ((operator.mul, operator.imul), _arithmetic("fmul")),
    ((operator.truediv,), _arithmetic("fdiv")),
    ((operator.lt,), _comparison("<")),
    ((operator.eq,), _comparison("==")),
]:
    for _symbol in _symbols:
        _define_operator(_symbol, _emit)

splat = _operation(lambda builder, value: value)
"""`splat(x)`: the number in every lane."""

where = _operation(
    lambda builder, mask, yes, no: builder.select(
        builder.fcmp_ordered("!=", mask, _FLOATS(None)), yes, no
    )
)
"""`where(a < b, yes, no)`. A comparison gives 1 or 0 in each lane."""

maximum = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
sqrt = _operation(lambda builder, value: _call(builder, "sqrt", _FLOATS, value))

total = _operation(
    lambda builder, value: _call(
        builder, "vector.reduce.fadd", ir.DoubleType(), ir.DoubleType()(-0.0), value,
        flags=("reassoc",),
    ),
    types.float64,
)  # fmt: skip
"""`total(lanes)`: their sum, a number."""


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    row, at = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2))
    check = context.enable_boundscheck
    last = builder.add(at, at.type(LANES - 1))
    cgutils.get_item_pointer(context, builder, kind, array, [row, last], boundscheck=check)
    first = cgutils.get_item_pointer(context, builder, kind, array, [row, at], boundscheck=check)
    return builder.bitcast(first, _FLOATS.as_pointer())


@intrinsic
def load(_: Any, buffer: Any, row: Any, at: Any) -> Any:
    """`load(buffer, row, at)`: `buffer[row, at : at + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_FLOATS)

    return LANES_TYPE(buffer, row, at), generate


@intrinsic
def store(_: Any, buffer: Any, row: Any, at: Any, value: Any) -> Any:
    """`store(buffer, row, at, value)`: `buffer[row, at : at + LANES] = value`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _widen(context, builder, values[3], signature.args[3])
        builder.store(lanes, _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.none(buffer, row, at, value), generate


@allocating
def new_buffer(rows: int, length: int) -> Array:
    """Zeros for `load` and `store`, each row starting on a cache line.

    The extra line a row keeps rows from falling in the same cache set.
    """
    width = length + 8
    memory = np.zeros(rows * width + 8)
    skip = -np.int64(memory.ctypes.data) % 64 // 8
    return memory[skip : skip + rows * width].reshape((rows, width))


_mantissa_to_exponent = _operation(
    lambda builder, value: builder.bitcast(
        builder.shl(builder.bitcast(value, _BITS), _BITS([52] * LANES)), _FLOATS
    )
)
_biased_exponent = _operation(
    lambda builder, value: builder.sitofp(
        builder.trunc(
            builder.lshr(builder.bitcast(value, _BITS), _BITS([52] * LANES)),
            ir.VectorType(ir.IntType(32), LANES),
        ),
        _FLOATS,
    )
)

_ROUNDER = 2.0**52 + 1023  # Adding it leaves round(x) plus the exponent's bias in the low bits.
_LN2 = math.log(2)
_LN2_HIGH = float(np.float32(_LN2))
_LN2_LOW = -1.904654299957768e-09  # ln 2 - _LN2_HIGH, from more digits than a float holds
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(1, 13))
_ATANH_SERIES = tuple(2 / power for power in range(1, 24, 2))


@inlined
def _polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """Twelve terms by Estrin's scheme, whose short chains of operations run side by side."""
    c, x2 = coefficients, x * x
    x4 = x2 * x2
    low = (c[0] + c[1] * x) + (c[2] + c[3] * x) * x2
    middle = (c[4] + c[5] * x) + (c[6] + c[7] * x) * x2
    high = (c[8] + c[9] * x) + (c[10] + c[11] * x) * x2
    return low + (middle + high * x4) * x4


@inlined
def exp(x: Lanes) -> Lanes:
    """e^x for x below 700. It is 0 below -600, so that its products never turn subnormal."""
    rounded = x * (1 / _LN2) + _ROUNDER
    twos = rounded - _ROUNDER
    rest = x - twos * _LN2_HIGH - twos * _LN2_LOW
    power = _mantissa_to_exponent(rounded)
    return where(x < -600.0, 0.0, power + power * rest * _polynomial(rest, _EXP_SERIES))


@inlined
def log(x: Lanes) -> Lanes:
    """ln x for positive x below 1e307, by ln m = 2 atanh((m - 1) / (m + 1)) with m near 1."""
    twos = _biased_exponent(x * math.sqrt(2)) - 1023.0
    power = _mantissa_to_exponent(twos + _ROUNDER)
    ratio = (x - power) / (x + power)
    return twos * _LN2 + ratio * _polynomial(ratio * ratio, _ATANH_SERIES)


@inlined
def log_gamma(x: Lanes) -> Lanes:
    """ln Gamma(x) for x between 0 and 1e30, by Stirling's series at x + 10."""
    product = x
    for step in range(1, 10):
        product *= x + step
    z = x + 10.0
    y = 1.0 / (z * z)
    series = (1 / 12 - y * (1 / 360 - y * (1 / 1260 - y * (1 / 1680 - y / 1188)))) / z
    return (z - 0.5) * log(z) - z + math.log(2 * math.pi) / 2 + series - log(product)
