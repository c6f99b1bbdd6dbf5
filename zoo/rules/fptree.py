"""FP-trees (Han, Pei and Yin, 2000): baskets merged along their shared beginnings.

A tree is built an item at a time, commonest first, not a basket at a time. A node's child for the
present item can then only be its newest child, so nothing is searched or sorted; and each item's
nodes lie together, so they need no links.
"""

from typing import NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating, inlined, inner
from zoo.rules.sets import Sets, sort_in_place

_NODE = np.dtype([("slot", np.int32), ("parent", np.int32), ("weight", np.uint64)], align=True)
_HEADER = np.dtype([("item", np.int32), ("first", np.int32), ("weight", np.uint64)], align=True)
_STEP = np.dtype([("path", np.int32), ("place", np.int32)], align=True)


class Tree(NamedTuple):
    """Node 0 is the root. A header gives a slot's item and first node; a spare one ends them."""

    nodes: Array
    headers: Array


class Workspace(NamedTuple):
    """Room to build any tree. Between builds, the arrays by slot hold zeros."""

    steps: Array
    paths: Array
    newest_child: Array
    path_ends: Array
    path_weights: Array
    slots_seen: Array
    slot_weights: Array
    slot_visits: Array


def basket_weights(n_baskets: int) -> Array:
    """One in the low half and noise in the high half: a sum counts and fingerprints baskets."""
    noise = np.random.default_rng(0).integers(2**32, size=n_baskets, dtype=np.uint64)
    return noise << np.uint64(32) | np.uint64(1)


@inlined
def count_in(weight: np.uint64) -> int:
    return int(np.int64(weight & np.uint64(0xFFFFFFFF)))


@inlined
def n_slots(tree: Tree) -> int:
    return len(tree.headers) - 1


@allocating
def plant(holders: Sets, weights: Array) -> tuple[Tree, Workspace]:
    """The tree of all baskets, from the baskets that hold each item."""
    n_items, size = len(holders.starts) - 1, len(holders.members) + 1
    work = Workspace(
        np.empty(size, _STEP),
        holders.members.copy(),
        np.empty(size, np.int32),
        np.empty(len(weights), np.int32),
        weights.copy(),
        np.empty(n_items + 1, np.int32),
        np.zeros(n_items, np.uint64),
        np.zeros(n_items, np.int32),
    )
    tree = Tree(np.empty(size, _NODE), np.empty(n_items + 1, _HEADER))
    for item in range(n_items + 1):
        tree.headers[item].item, tree.headers[item].first = item, holders.starts[item]
    _merge_paths(tree, work, len(weights))
    return tree, work


@allocating
def project(tree: Tree, slot: int, min_count: int, work: Workspace) -> Tree:
    """The conditional tree: of the paths above an item's nodes, and the items frequent in them."""
    n_steps, n_kept = _climb(tree, slot, min_count, work)
    if n_kept == 0:
        return Tree(tree.nodes[:0], tree.headers[:1])
    headers, size = np.empty(n_kept + 1, _HEADER), 0
    for place in range(n_kept):
        kept = work.slots_seen[place]
        headers[place].item, headers[place].first = tree.headers[kept].item, size
        size += work.slot_visits[kept]
        work.slot_visits[kept] = size
    headers[n_kept].first = size
    for at in range(n_steps):
        step = work.steps[at]
        if work.slot_weights[step.place]:
            work.slot_visits[step.place] -= 1
            work.paths[work.slot_visits[step.place]] = step.path
    for kept in work.slots_seen[:n_kept]:
        work.slot_weights[kept], work.slot_visits[kept] = 0, 0
    conditional = Tree(np.empty(size + 1, _NODE), headers)
    _merge_paths(conditional, work, tree.headers[slot + 1].first - tree.headers[slot].first)
    return conditional


@inner
def _climb(tree: Tree, slot: int, min_count: int, work: Workspace) -> tuple[int, int]:
    """Record each path's slots in `steps`, and the frequent ones in `slots_seen`; count both.

    The paths climb side by side from a queue, so that their reads from memory overlap.
    """
    nodes, steps, first = tree.nodes, work.steps, tree.headers[slot].first
    n_steps = n_seen = n_kept = at = 0
    for path in range(tree.headers[slot + 1].first - first):
        node = nodes[first + path]
        work.path_weights[path] = node.weight
        steps[n_steps].path, steps[n_steps].place = path, node.parent
        n_steps += node.parent != 0
    while at < n_steps:
        path, node = steps[at].path, nodes[steps[at].place]
        above, parent = node.slot, node.parent
        steps[at].place = above
        work.slots_seen[n_seen] = above
        n_seen += work.slot_visits[above] == 0
        work.slot_visits[above] += 1
        work.slot_weights[above] += work.path_weights[path]
        steps[n_steps].path, steps[n_steps].place = path, parent
        n_steps += parent != 0
        at += 1
    for seen in work.slots_seen[:n_seen]:
        if count_in(work.slot_weights[seen]) >= min_count:
            work.slots_seen[n_kept] = seen
            n_kept += 1
        else:
            work.slot_weights[seen], work.slot_visits[seen] = 0, 0
    sort_in_place(work.slots_seen[:n_kept])
    return n_steps, n_kept


@inner
def _merge_paths(tree: Tree, work: Workspace, n_paths: int) -> None:
    """Make the nodes. Until then, a header's `first` says where its paths begin in `work.paths`."""
    nodes, headers, n_nodes = tree.nodes, tree.headers, 1
    work.path_ends[:n_paths] = 0
    work.newest_child[0] = 0
    for slot in range(n_slots(tree)):
        first, total = n_nodes, np.uint64(0)
        for path in work.paths[headers[slot].first : headers[slot + 1].first]:
            parent, weight = work.path_ends[path], work.path_weights[path]
            child = work.newest_child[parent]
            if child < first:
                child = work.newest_child[parent] = n_nodes
                nodes[child].slot, nodes[child].parent, nodes[child].weight = slot, parent, 0
                work.newest_child[child] = 0
                n_nodes += 1
            nodes[child].weight += weight
            work.path_ends[path] = child
            total += weight
        headers[slot].first, headers[slot].weight = first, total
    headers[n_slots(tree)].first = n_nodes


@inner
def weight_of_all_items(tree: Tree) -> np.uint64:
    """The weight of the baskets that hold every item of a tree that has some."""
    last = n_slots(tree) - 1
    for leaf in range(tree.headers[last].first, tree.headers[last + 1].first):
        node, slot = leaf, last
        while node and tree.nodes[node].slot == slot:
            node, slot = tree.nodes[node].parent, slot - 1
        if slot < 0:
            return tree.nodes[leaf].weight
    return np.uint64(0)
