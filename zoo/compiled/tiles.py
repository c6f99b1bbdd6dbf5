"""Moving a user's cells, of either precision, into lanes."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from zoo.compiled.lanes import LANES, LANES_TYPE

TILE = 8


def _pointer(
    context: Any, builder: Any, kind: Any, value: Any, index: list[Any], length: int
) -> Any:
    """To `length` adjacent elements of an array."""
    array, check = context.make_array(kind)(context, builder, value), context.enable_boundscheck
    last = [*index[:-1], builder.add(index[-1], index[-1].type(length - 1))]
    cgutils.get_item_pointer(context, builder, kind, array, last, boundscheck=check)
    first = cgutils.get_item_pointer(context, builder, kind, array, index, boundscheck=check)
    return builder.bitcast(
        first, ir.VectorType(context.get_data_type(kind.dtype), length).as_pointer()
    )


def _read(context: Any, builder: Any, kind: Any, value: Any, at: Any, length: int) -> Any:
    vector = ir.VectorType(context.get_data_type(kind.dtype), length)
    cells = builder.load(_pointer(context, builder, kind, value, [at], length), align=1, typ=vector)
    doubles = ir.VectorType(ir.DoubleType(), length)
    return builder.fpext(cells, doubles) if kind.dtype == types.float32 else cells


@intrinsic
def read(_: Any, flat: Any, at: Any) -> Any:
    """`read(flat, at)`: `flat[at : at + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _read(context, builder, flat, values[0], values[1], LANES)

    return LANES_TYPE(flat, types.intp), generate


@intrinsic
def transpose(_: Any, flat: Any, starts: Any, buffer: Any, row: Any, at: Any) -> Any:
    """`buffer[row + j, at + i] = flat[starts[i] + j]`, for i and j below `TILE`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = cgutils.unpack_tuple(builder, values[1])
        vectors = [_read(context, builder, flat, values[0], place, TILE) for place in places]
        for bit in 1, 2, 4:  # Swap this bit between a cell's vector and its place in the vector.
            for low in (index for index in range(TILE) if not index & bit):
                pair = vectors[low], vectors[low | bit]
                for side in 0, bit:
                    picks = [(j & ~bit | side) + TILE * bool(j & bit) for j in range(TILE)]
                    mask = ir.VectorType(ir.IntType(32), TILE)(picks)
                    vectors[low | side] = builder.shuffle_vector(*pair, mask)
        for j, vector in enumerate(vectors):
            index = [builder.add(values[3], values[3].type(j)), values[4]]
            builder.store(
                vector, _pointer(context, builder, buffer, values[2], index, TILE), align=8
            )
        return context.get_dummy_value()

    return types.none(
        flat, types.UniTuple(types.intp, TILE), buffer, types.intp, types.intp
    ), generate
