"""Tables with a row of topics for each word or document, laid out for lanes."""

from typing import Any

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.lanes import LANES, SINGLES

_CACHE_LINE = 64
_SINGLE_RANGE = 1e-8, 1e15
"""Concentrations are held within it, so that their products fit single precision."""


def new_table(n_rows: int, n_components: int, dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, with the topics padded to whole lanes."""
    lanes, size = LANES if dtype is np.float64 else SINGLES, np.dtype(dtype).itemsize
    width = -(-n_components // lanes) * lanes
    memory = np.zeros(n_rows * width + _CACHE_LINE // size, dtype)
    skip = -memory.ctypes.data % _CACHE_LINE // size
    return memory[skip : skip + n_rows * width].reshape(n_rows, width)


def as_table(values: Array, dtype: Any = np.float64) -> Array:
    table = new_table(len(values), values.shape[1], dtype)
    table[:, : values.shape[1]] = values
    return table


def in_singles(concentration: Array) -> Array:
    return concentration.clip(*_SINGLE_RANGE).astype(np.float32)
