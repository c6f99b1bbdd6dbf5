"""Tell which component of one fit is which of another.

Components are compared by what they do, not by their parameters: rows are drawn from each
component of a reference, and a component matches the one whose rows it claims. That works for any
family and any units, and moves all of a component's parameters together.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from zoo.compiled.arrays import (
    Array,
    Point,
    as_one_run,
    as_runs,
    count_runs,
    map_arrays,
    per_run,
    take,
)
from zoo.data import Data
from zoo.families.base import Dims
from zoo.inference.result import Result
from zoo.structures.base import Structure

_ROWS_PER_COMPONENT = 32
_MOST_CELLS = 1 << 21


class Reference:
    """A point with one run, to hold others against."""

    def __init__(self, structure: Structure, point: Point, like: Data) -> None:
        self._structure = structure
        self._n_components = structure.n_components
        labels = np.repeat(np.arange(self._n_components), _ROWS_PER_COMPONENT)
        self._probes = structure.probes(point, labels, like, np.random.default_rng(0))
        self._claims = next(self._claims_of(point))[0]

    def _claims_of(self, points: Point) -> Iterator[Array]:
        """Responsibilities for the rows, (run, row, component), some runs at a time."""
        batch = max(_MOST_CELLS // (_ROWS_PER_COMPONENT * self._n_components**2), 1)
        for first in range(0, count_runs(points), batch):
            yield self._structure.claims(self._probes, take(points, slice(first, first + batch)))

    def match(self, points: Point) -> tuple[Array, Array]:
        """For each run, the order that fits the reference, and the disagreement that remains.

        The disagreement is the share of rows claimed otherwise, in the component where it is most.
        """
        orders, disagreements = [], []
        for claims in self._claims_of(points):
            overlaps = self._claims.T @ claims
            order = overlaps.argmax(axis=2)
            clashes = (np.sort(order, axis=1) != np.arange(self._n_components)).any(axis=1)
            for run in np.flatnonzero(clashes):
                order[run] = linear_sum_assignment(overlaps[run], maximize=True)[1]
            moved = np.abs(np.take_along_axis(claims, order[:, None], axis=2) - self._claims)
            by_component = moved.reshape(len(claims), self._n_components, -1).sum(axis=2)
            orders.append(order)
            disagreements.append(by_component.max(axis=1) / (2 * _ROWS_PER_COMPONENT))
        return np.concatenate(orders), np.concatenate(disagreements)

    def twins(self, among: Array) -> tuple[int, int] | None:
        """Two of the marked components that claim rows in the same proportions, if any do."""
        directions = self._claims / np.maximum(np.linalg.norm(self._claims, axis=0), 1e-150)
        alike = np.triu(directions.T @ directions > 1 - 1e-6, k=1) & among & among[:, None]
        return (int(pairs[0, 0]), int(pairs[0, 1])) if len(pairs := np.argwhere(alike)) else None


def permute(points: Point, dims: Dims, orders: Array) -> Point:
    """Reorder the components of each run, in every variable that has them."""
    permuted = dict(points)
    for name, values in points.items():
        if "component" in dims.get(name, ()):
            axis = 1 + dims[name].index("component")
            moved = np.moveaxis(values, axis, 1)
            ordered = np.take_along_axis(moved, per_run(orders, moved), axis=1)
            permuted[name] = np.moveaxis(ordered, 1, axis)
    return permuted


def reordered(result: Result, prior: Any, dims: Dims, orders: Array) -> Result:
    """A result with its components in the one order given, which `prior` already has."""
    changes: dict[str, Any] = {
        "parameters": take(permute(as_one_run(result.parameters), dims, orders), 0)
    }
    if result.draws is not None:
        flat = permute(as_runs(result.draws), dims, orders)
        changes["draws"] = map_arrays(lambda new, old: new.reshape(old.shape), flat, result.draws)
    if result.statistics is not None:
        changes["statistics"] = result.statistics.reordered(orders[0])
    if result.posterior is not None:
        changes["posterior"] = prior.update(changes["statistics"])
    return replace(result, **changes)


def relabel(structure: Structure, like: Data, draws: Point, dims: Dims, reference: Point) -> Point:
    """Order the components of every draw like the reference's, then like the draws' own mean."""
    for _ in range(2):
        orders = Reference(structure, reference, like).match(draws)[0]
        if (orders == np.arange(orders.shape[1])).all():
            break
        draws = permute(draws, dims, orders)
        reference = {name: values.mean(axis=0, keepdims=True) for name, values in draws.items()}
    return draws
