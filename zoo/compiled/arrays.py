"""Names for arrays, and maps over nested tuples and dictionaries of them.

Parameters and statistics carry a leading *run* axis: one entry for each start, chain or draw.
One call then serves many runs, which is what makes small problems fast.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Point = dict[str, Array]
"""Values of a model's declared variables, by name."""


def map_arrays[Tree](function: Callable[..., Any], tree: Tree, *others: Tree) -> Tree:
    """Apply `function` to the matching arrays of trees of one shape; keep every other leaf."""
    mapped: Any = tree
    if isinstance(tree, np.ndarray):
        mapped = function(tree, *others)
    elif isinstance(tree, dict):
        mapped = {
            name: map_arrays(function, branch, *[other[name] for other in others])  # type: ignore[index]
            for name, branch in tree.items()
        }
    elif isinstance(tree, tuple):
        branches = zip(tree, *others, strict=True)  # type: ignore[call-overload]
        mapped = tuple.__new__(type(tree), [map_arrays(function, *group) for group in branches])
    return mapped


def take[Tree](tree: Tree, runs: Array | slice | list[int]) -> Tree:
    """The chosen runs of every array."""
    return map_arrays(lambda array: array[runs], tree)


def concatenate[Tree](trees: Sequence[Tree]) -> Tree:
    """The runs of several trees, one after another."""
    return map_arrays(lambda *arrays: np.concatenate(arrays), *trees)


def per_run(values: Array, like: Array) -> Array:
    """`values` with trailing axes added, so that it broadcasts from the left against `like`."""
    return values.reshape(values.shape + (1,) * (like.ndim - values.ndim))


def sum_per_run(array: Array) -> Array:
    """The sum over every axis but the first."""
    return array.reshape(len(array), -1).sum(axis=1)
