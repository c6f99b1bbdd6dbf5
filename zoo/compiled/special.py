"""SciPy's digamma and log-gamma of positive numbers, by lanes where the array is large."""

from collections.abc import Callable

import numpy as np
import scipy.special

from zoo.compiled import lanes
from zoo.compiled.arrays import Array, for_kernel
from zoo.compiled.jit import kernel
from zoo.compiled.lanes import LANES, load, store

_FEWEST = 4096
_LARGEST = 1e30


def digamma(x: Array) -> Array:
    return _apply(scipy.special.digamma, x)


def gammaln(x: Array) -> Array:
    return _apply(scipy.special.gammaln, x)


def _apply(function: Callable[[Array], Array], x: Array) -> Array:
    if np.size(x) < _FEWEST or not x.max() < _LARGEST:
        return function(x)
    flat, values = x.reshape(1, -1), np.empty((1, x.size))
    whole = x.size // LANES * LANES
    _by_lanes(for_kernel(flat), values, whole, function is scipy.special.digamma)
    values[:, whole:] = function(flat[:, whole:])
    return values.reshape(x.shape)


@kernel
def _by_lanes(x: Array, values: Array, stop: int, slopes: bool) -> None:
    for at in range(0, stop, LANES):
        some = load(x, 0, at)
        store(values, 0, at, lanes.digamma(some) if slopes else lanes.log_gamma(some))
