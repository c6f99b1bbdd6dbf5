"""Checks of the numbers that users give to models and methods."""

from numbers import Integral
from typing import Any

import numpy as np

from zoo.compiled.arrays import Array


def read_count(name: str, value: Any, least: int = 1) -> int:
    """A whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def read_hyperparameter(
    name: str, value: Any, shape: tuple[int, ...], above: float = -np.inf
) -> Array:
    """Finite numbers of the given shape; one number stands for all of them."""
    try:
        array = np.array(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, not {value!r}.") from error
    if array.ndim and array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}.")
    if not (np.isfinite(array) & (array > above)).all():
        bound = f" and above {above}" if np.isfinite(above) else ""
        raise ValueError(f"{name} must be finite{bound}, not {value}.")
    return np.full(shape, array)
