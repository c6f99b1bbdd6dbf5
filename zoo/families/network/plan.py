"""Bucket elimination (Dechter, 1999), planned for each row over that row's own gaps.

A seen cell only offsets into the tables, and an unseen node with no seen descendant sums to 1 and
is left out. So a row costs what its gaps cost, however wide the network. One plan serves every run.
"""

import math
from typing import NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating, inlined
from zoo.data.rows import Cells
from zoo.families.network.graph import MOST_ENTRIES, Graph

_WIDEST_CLIQUE = MOST_ENTRIES.bit_length() + 1


class Layout(NamedTuple):
    """A graph as kernels read it."""

    sizes: Array
    firsts: Array  # Of each node's table.
    bounds: Array  # Of each node's family, in `members` and `strides`.
    members: Array
    strides: Array
    descent: Array
    order: Array  # Of elimination.
    ranks: Array  # Each node's place in that order.
    capacity: int

    @classmethod
    def of(cls, graph: Graph) -> "Layout":
        order, capacity = graph.elimination()
        arrays = (
            graph.sizes,
            graph.bounds,
            np.cumsum([0, *map(len, graph.families)]),
            [member for family in graph.families for member in family],
            [math.prod(shape[i + 1 :]) for shape in graph.shapes for i in range(len(shape))],
            graph.descent,
            order,
            np.argsort(order),
        )
        return cls._make([*[np.array(x, dtype=np.uint32) for x in arrays], capacity])


class Plan(NamedTuple):
    """One row's sums. Factor `node` is its table, and `n_nodes + node` its bucket's message.

    A bucket's states are those of its clique, with its own node changing fastest.
    """

    levels: Array  # (node): -1 where it is unseen
    needed: Array  # (node)
    known: Array  # The entries of the families that are wholly seen.
    buckets: Array  # The nodes to sum out, in order.
    heads: Array  # (node): the first factor in its bucket, or -1
    links: Array  # (factor): the next one
    bases: Array  # (factor): its first entry, in the tables or in `values`
    scopes: Array  # (factor, 2): its range of `members` and `strides`
    members: Array
    strides: Array
    scratch: Array  # (node): zero between uses
    n_states: Array  # (node): of its bucket
    starts: Array  # (node): of its part of `tape`
    tape: Array  # For each factor of each bucket, its entry in each state.
    values: Array  # For each bucket, its states and then its message.
    flows: Array  # The posterior weight of each entry of a message.


@allocating
def new_plan(layout: Layout) -> Plan:
    n, capacity = len(layout.sizes), layout.capacity
    pool = len(layout.members) + _WIDEST_CLIQUE * n
    by_node, signed = np.zeros((5, n), np.uint32), np.zeros((2, n), np.intp)
    return Plan(
        signed[0],
        np.zeros(n, np.bool_),
        by_node[0],
        by_node[1],
        signed[1],
        np.zeros(2 * n, np.intp),
        np.zeros(2 * n, np.uint32),
        np.zeros((2 * n, 2), np.uint32),
        np.zeros(pool, np.uint32),
        np.zeros(pool, np.uint32),
        by_node[2],
        by_node[3],
        by_node[4],
        np.empty(capacity, np.uint32),
        np.empty(2 * capacity),
        np.empty(2 * capacity),
    )


@inlined
def plan_row(plan: Plan, layout: Layout, cells: Cells, row: int, wanted: Array) -> tuple[int, int]:
    """The numbers of `known` entries and of `buckets`; or -1, and a node whose clique is too big.

    The `wanted` nodes are summed over even if nothing seen descends from them.
    """
    n, levels = len(layout.sizes), plan.levels
    for node in range(n):
        cell = np.nan
        if node < len(cells.offsets):
            cell = cells.flat[np.uint64(row * cells.row_step + cells.offsets[node])]
        levels[node] = int(cell) if cell == cell else -int(layout.sizes[node] > 1)
        plan.needed[node], plan.heads[node] = (cell == cell) | wanted[node], -1
    n_known = n_members = 0
    for step in range(n):
        node = layout.descent[np.uint64(n - 1 - step)]
        if plan.needed[node]:
            base, start = int(layout.firsts[node]), n_members
            for at in range(layout.bounds[node], layout.bounds[node + 1]):
                member = layout.members[at]
                if levels[member] >= 0:
                    base += levels[member] * layout.strides[at]
                else:
                    plan.members[n_members], plan.strides[n_members] = member, layout.strides[at]
                    plan.needed[member] = True
                    n_members += 1
            if n_members == start:
                plan.known[np.uint64(n_known)] = base
                n_known += 1
            else:
                _file(plan, layout, node, base, start, n_members)
    n_buckets = n_taped = n_values = 0
    for step in range(n if n_members else 0):
        node = layout.order[step]
        if plan.heads[node] >= 0:
            stop, n_states, n_factors = _gather_clique(plan, layout, node, n_members)
            if n_taped + n_states * n_factors > layout.capacity:
                return -1, node
            plan.buckets[n_buckets], plan.n_states[node] = node, n_states
            plan.starts[node] = n_taped
            _file(plan, layout, n + node, n_values + n_states, n_members, stop)
            _write_tape(plan, layout, node)
            n_buckets, n_members, n_taped = n_buckets + 1, stop, n_taped + n_states * n_factors
            n_values += n_states + np.uint32(n_states) // layout.sizes[node]
    return n_known, n_buckets


@inlined
def _file(plan: Plan, layout: Layout, factor: int, base: int, start: int, stop: int) -> None:
    """Put a factor in the bucket of the first of its members to be summed out."""
    plan.bases[factor], plan.scopes[factor, 0], plan.scopes[factor, 1] = base, start, stop
    if stop > start:
        rank = layout.ranks[plan.members[start]]
        for at in range(start + 1, stop):
            rank = min(rank, layout.ranks[plan.members[at]])
        bucket = layout.order[rank]
        plan.links[factor], plan.heads[bucket] = plan.heads[bucket], factor


@inlined
def _gather_clique(plan: Plan, layout: Layout, node: int, start: int) -> tuple[int, int, int]:
    """List a bucket's other nodes from `start`; give the list's end, its states and its factors."""
    stop, stride, n_factors, factor = start, 1, 0, plan.heads[node]
    while factor >= 0:
        for at in range(plan.scopes[factor, 0], plan.scopes[factor, 1]):
            member = plan.members[at]
            if member != node and not plan.scratch[member] and stride <= MOST_ENTRIES:
                plan.members[stop], plan.strides[stop], plan.scratch[member] = member, stride, 1
                stop, stride = stop + 1, stride * layout.sizes[member]
        n_factors, factor = n_factors + 1, plan.links[factor]
    for at in range(start, stop):
        plan.scratch[plan.members[at]] = 0
    return stop, min(stride, MOST_ENTRIES) * layout.sizes[node], n_factors


@inlined
def _write_tape(plan: Plan, layout: Layout, node: int) -> None:
    tape, message = plan.tape, len(layout.sizes) + node
    first, factor = np.uint64(plan.starts[node]), plan.heads[node]
    while factor >= 0:
        own = range(plan.scopes[factor, 0], plan.scopes[factor, 1])
        for at in own:
            plan.scratch[plan.members[at]] = plan.strides[at]
        length = np.uint64(layout.sizes[node])
        for level in range(length):
            tape[first + level] = plan.bases[factor] + level * plan.scratch[node]
        for at in range(plan.scopes[message, 0], plan.scopes[message, 1]):
            member = plan.members[at]
            stride, longer = plan.scratch[member], length * layout.sizes[member]
            for state in range(first + length, first + longer):
                tape[state] = tape[state - length] + stride
            length = longer
        for at in own:
            plan.scratch[plan.members[at]] = 0
        first, factor = first + length, plan.links[factor]
