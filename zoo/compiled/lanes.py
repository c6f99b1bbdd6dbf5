"""Eight or sixteen floats at a time, as one value inside a kernel.

A kernel reads like scalar code on `Lanes`, and LLVM maps each operation to the processor's vector
instructions, whatever their width. numba's own vectoriser handles only innermost loops, and not
`exp` or `log`; with explicit lanes the sums of a matrix product stay in registers.

Lanes that are loaded from an array of float32 or uint16 are `SINGLES` floats of single precision.
They have the same arithmetic, but no `exp` or `log`.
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
SINGLES = 8
BLOCK = 256
"""Rows that a kernel holds in cache at a time."""

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)


class _LanesType(types.Type):
    def __init__(self, number: Any, vector: Any) -> None:
        super().__init__(f"Lanes({number})")
        self.number, self.vector = number, vector

    def __reduce__(self) -> str:
        return "LANES_TYPE" if self.number == types.float64 else "_singles"


LANES_TYPE = _LanesType(types.float64, _FLOATS)
_singles = _LanesType(types.float32, ir.VectorType(ir.FloatType(), SINGLES))
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _widen(context: Any, builder: Any, value: Any, kind: Any, lanes: _LanesType) -> Any:
    if kind == lanes:
        return value
    scalar = context.cast(builder, value, kind, lanes.number)
    first = builder.insert_element(lanes.vector(None), scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * lanes.vector.count)


def _shuffle(builder: Any, a: Any, b: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(places))(places))


def _operation(emit: Callable[..., Any], result: Any = None, usual: Any = LANES_TYPE) -> Any:
    """An operation whose arguments are lanes, or numbers that fill every lane."""

    def typed(*kinds: Any) -> Any:
        lanes = _singles if _singles in kinds else usual

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return emit(builder, *[_widen(context, builder, *pair, lanes) for pair in pairs])

        return (result(lanes) if result else lanes)(*kinds), generate

    # numba reads the number of arguments from the function that gives the types.
    typers = [lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c)]
    return intrinsic(typers[emit.__code__.co_argcount - 2])


def _call(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    suffix = f"v{values[-1].type.count}{values[-1].type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, values, fastmath=flags)


def _define_operator(symbol: Any, emit: Callable[..., Any]) -> None:
    operation = _operation(emit)

    @overload(symbol, strict=False, jit_options={"forceinline": True})
    def resolve(*kinds: Any) -> Any:
        return (lambda a, b: operation(a, b)) if {LANES_TYPE, _singles} & set(kinds) else None


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(symbol, a, b), a.type)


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
singles = _operation(lambda builder, value: value, usual=_singles)
"""As `splat`, in single precision."""

where = _operation(
    lambda builder, mask, yes, no: builder.select(
        builder.fcmp_ordered("!=", mask, mask.type(None)), yes, no
    )
)
"""`where(a < b, yes, no)`. A comparison gives 1 or 0 in each lane."""

maximum = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
sqrt = _operation(lambda builder, value: _call(builder, "sqrt", value.type, value))

total = _operation(
    lambda builder, value: _call(
        builder, "vector.reduce.fadd", value.type.element, value.type.element(-0.0), value,
        flags=("reassoc",),
    ),
    lambda lanes: lanes.number,
)  # fmt: skip
"""`total(lanes)`: their sum, a number."""


def _shifted(builder: Any, value: Any) -> Any:
    count = value.type.count
    return _shuffle(builder, value.type(None), value, [0, *range(count, 2 * count - 1)])


def _running(builder: Any, value: Any) -> Any:
    count = value.type.count
    for step in (1 << power for power in range(count.bit_length() - 1)):
        places = [0] * step + list(range(count, 2 * count - step))
        value = builder.fadd(value, _shuffle(builder, value.type(None), value, places))
    return value


sums_before = _operation(lambda builder, value: _running(builder, _shifted(builder, value)))
"""`sums_before(lanes)`: in each lane, the sum of those before it."""


def _count_below(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(a.type.count))
    return builder.ctpop(builder.zext(bits, ir.IntType(64)))


count_below = _operation(_count_below, lambda _: types.int64)
"""`count_below(a, b)`: in how many lanes a < b."""


def _lanes_of(buffer: Any) -> _LanesType:
    return LANES_TYPE if buffer.dtype == types.float64 else _singles


def _address(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Where the lanes lie, and their type in memory."""
    kind = signature.args[0]
    stored = ir.VectorType(context.get_data_type(kind.dtype), _lanes_of(kind).vector.count)
    array = context.make_array(kind)(context, builder, values[0])
    row, at = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2))
    check = context.enable_boundscheck
    last = builder.add(at, at.type(stored.count - 1))
    cgutils.get_item_pointer(context, builder, kind, array, [row, last], boundscheck=check)
    first = cgutils.get_item_pointer(context, builder, kind, array, [row, at], boundscheck=check)
    return builder.bitcast(first, stored.as_pointer()), stored


@intrinsic
def load(_: Any, buffer: Any, row: Any, at: Any) -> Any:
    """`load(buffer, row, at)`: `buffer[row, at : at + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, stored = _address(context, builder, signature, values)
        lanes = builder.load(address, align=buffer.dtype.bitwidth // 8, typ=stored)
        return builder.uitofp(lanes, _singles.vector) if buffer.dtype == types.uint16 else lanes

    return _lanes_of(buffer)(buffer, row, at), generate


@intrinsic
def store(_: Any, buffer: Any, row: Any, at: Any, value: Any) -> Any:
    """`store(buffer, row, at, value)`: `buffer[row, at : at + LANES] = value`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, stored = _address(context, builder, signature, values)
        lanes = _widen(context, builder, values[3], signature.args[3], _lanes_of(buffer))
        lanes = builder.fptoui(lanes, stored) if buffer.dtype == types.uint16 else lanes
        builder.store(lanes, address, align=buffer.dtype.bitwidth // 8)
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


@inlined
def digamma(x: Lanes) -> Lanes:
    """The slope of `log_gamma`, by the same series."""
    product, slope = x, splat(1.0)
    for step in range(1, 10):
        product, slope = product * (x + step), slope * (x + step) + product
    inverse = 1.0 / (x + 10.0)
    y = inverse * inverse
    series = y * (1 / 12 - y * (1 / 120 - y * (1 / 252 - y * (1 / 240 - y / 132))))
    return log(x + 10.0) - 0.5 * inverse - series - slope / product
