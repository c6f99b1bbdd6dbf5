"""A checked graph of discrete nodes, and where each node's table lies in one flat array."""

import graphlib
import heapq
import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from zoo.compiled.arrays import Array
from zoo.data import Schema, read_count

MOST_ENTRIES = 1 << 22
"""In all the tables together, and in all the products that one row or one query needs."""


@dataclass(frozen=True)
class Graph:
    """Nodes are referred to by position: the table's columns, then the hidden variables."""

    names: tuple[Hashable, ...]
    levels: tuple[tuple[Hashable, ...], ...]
    parents: tuple[tuple[int, ...], ...]
    n_columns: int

    @classmethod
    def read(cls, parents: Any, hidden: Any, schema: Schema) -> "Graph":
        """From the user's options. A column that `parents` leaves out has no parents."""
        parents = _read_mapping(parents, "parents", "{child: [parent, ...]}")
        hidden = _read_mapping(hidden, "hidden", "{name: number of levels}")
        names = (*schema.columns, *hidden)
        places = {name: node for node, name in enumerate(names)}
        families = {
            _place(child, places): _read_parents(child, listed, places)
            for child, listed in parents.items()
        }
        levels = [schema.levels[at] for at in range(len(schema.columns))]
        for name, count in hidden.items():
            if name in schema.columns:
                raise ValueError(
                    f"{name!r} is declared hidden, but is a column of X. Drop the column, or the "
                    "declaration: a column with missing cells needs none."
                )
            if not any(places[name] in each for each in families.values()):
                raise ValueError(f"The hidden variable {name!r} is no node's parent.")
            if read_count(f"hidden[{name!r}]", count) > MOST_ENTRIES:
                raise ValueError(f"hidden[{name!r}] is beyond the limit of {MOST_ENTRIES:,}.")
            levels.append(tuple(range(count)))
        every = tuple(families.get(node, ()) for node in range(len(names)))
        return cls(names, tuple(levels), every, len(schema.columns))

    def __post_init__(self) -> None:
        try:
            _ = self.descent
        except graphlib.CycleError as error:
            cycle = " -> ".join(repr(self.names[node]) for node in error.args[1])
            raise ValueError(f"The graph has a cycle: {cycle}.") from None
        entries = [math.prod(shape) for shape in self.shapes]
        if sum(entries) > MOST_ENTRIES:
            node = entries.index(max(entries))
            raise ValueError(
                f"The table of {self.names[node]!r} would have {entries[node]:,} entries "
                f"({' x '.join(map(str, self.shapes[node]))}), and all the tables together may "
                f"have {MOST_ENTRIES:,}. Give it fewer parents, or merge levels."
            )

    @property
    def hidden(self) -> range:
        return range(self.n_columns, len(self.names))

    @cached_property
    def descent(self) -> list[int]:
        """The nodes, each after its parents."""
        return list(graphlib.TopologicalSorter(dict(enumerate(self.parents))).static_order())

    @cached_property
    def families(self) -> list[tuple[int, ...]]:
        """The axes of each node's table: its parents, then itself."""
        return [(*parents, node) for node, parents in enumerate(self.parents)]

    @cached_property
    def sizes(self) -> list[int]:
        return [len(levels) for levels in self.levels]

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        return [tuple(self.sizes[member] for member in family) for family in self.families]

    @cached_property
    def bounds(self) -> Array:
        """Where each table starts in the flat array, and where the last one stops."""
        return np.cumsum([0, *map(math.prod, self.shapes)])

    def table(self, flat: Array, node: int) -> Array:
        """One node's part of the last axis, with an axis for each member of its family."""
        part = flat[..., self.bounds[node] : self.bounds[node + 1]]
        return part.reshape(flat.shape[:-1] + self.shapes[node])

    def positions(self, chosen: Mapping[int, Iterable[int]]) -> Array:
        """The flat positions of the tables' entries, with some nodes' levels chosen and ordered."""
        every, axes = np.arange(self.bounds[-1]), dict(enumerate(map(range, self.sizes)))
        picks: dict[int, Any] = {**axes, **chosen}
        tables = [
            self.table(every, node)[np.ix_(*[picks[member] for member in family])]
            for node, family in enumerate(self.families)
        ]
        return np.concatenate(tables, axis=None)

    def index(self, nodes: Iterable[int]) -> pd.Index:
        """Every combination of the nodes' levels, with the last node's changing fastest."""
        axes = [
            pd.Index(self.levels[node], tupleize_cols=False).set_names([self.names[node]])
            for node in nodes
        ]
        return axes[0] if len(axes) == 1 else pd.MultiIndex.from_product(axes)

    def node(self, name: Hashable) -> int:
        return _place(name, self._places)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {name: node for node, name in enumerate(self.names)}

    def evidence(self, given: Any) -> dict[int, int]:
        """Each given node's level, by number. None or NaN gives nothing."""
        evidence = {}
        for name, value in _read_mapping(given, "given", "{variable: value}").items():
            levels = self.levels[node := self.node(name)]
            if isinstance(value, Hashable) and pd.isna(value):
                continue
            if not isinstance(value, Hashable) or value not in levels:
                raise ValueError(
                    f"{value!r} is not among the levels of {name!r}, {list(levels)[:20]}."
                )
            evidence[node] = levels.index(value)
        return evidence

    def with_ancestors(self, nodes: Iterable[int]) -> list[int]:
        found = set(nodes)
        for node in reversed(self.descent):
            found.update(self.parents[node] if node in found else ())
        return sorted(found)

    def elimination(self) -> tuple[list[int], int]:
        """An order to sum nodes out in, and the most products that it needs for any row.

        The node with the smallest clique goes first (Koller and Friedman, 2009, section 9.4.3).
        """
        widths = [math.log(size) for size in self.sizes]
        cliques: list[set[int]] = [set() for _ in self.names]
        weights, order, entries = [0.0] * len(widths), dict[int, None](), 0.0

        def join(nodes: set[int]) -> None:
            for node in nodes:
                weights[node] += sum(widths[other] for other in nodes - cliques[node])
                cliques[node] |= nodes

        for family in self.families:
            join(set(family))
        # Each table, and each message, is a factor of one clique.
        holders: list[set[int]] = [set() for _ in self.names]
        for factor, family in enumerate(self.families):
            for member in family:
                holders[member].add(factor)
        queue = sorted(zip(weights, range(len(weights)), strict=True))
        while queue:
            weight, node = heapq.heappop(queue)
            if node in order or weight != weights[node]:
                continue
            order[node] = None
            if weight > math.log(MOST_ENTRIES):  # Only rows with few gaps will do, in any order.
                entries = math.inf
                continue
            entries += math.exp(weight) * len(holders[node])
            join(others := cliques[node] - {node})
            for other in others:
                cliques[other].remove(node)
                weights[other] -= widths[node]
                holders[other] -= holders[node]
                holders[other].add(len(widths) + node)
                heapq.heappush(queue, (weights[other], other))
        return list(order), math.ceil(min(entries + 1, MOST_ENTRIES))


def _read_mapping(value: Any, name: str, form: str) -> dict[Hashable, Any]:
    if value is not None and not isinstance(value, Mapping | pd.Series):
        raise ValueError(f"{name} must be {form}, not {value!r}.")
    return {} if value is None else dict(value.items())


def _place(name: Any, places: Mapping[Hashable, int]) -> int:
    if not isinstance(name, Hashable) or name not in places:
        raise ValueError(
            f"There is no column or hidden variable {name!r}. There are {list(places)[:50]}."
        )
    return places[name]


def _read_parents(child: Hashable, listed: Any, places: Mapping[Hashable, int]) -> tuple[int, ...]:
    alone = isinstance(listed, str) or not isinstance(listed, Iterable)
    parents = [_place(name, places) for name in ([listed] if alone else listed)]
    if len(set(parents)) < len(parents):
        raise ValueError(f"The parents of {child!r} repeat a name: {listed!r}.")
    # A set's order changes from one process to the next.
    return tuple(sorted(parents) if isinstance(listed, set | frozenset) else parents)
