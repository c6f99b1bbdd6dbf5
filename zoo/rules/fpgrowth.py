"""FP-Growth: depth first, each itemset grown by the commoner items in its conditional tree.

An item is *implied* by an itemset when every basket with the itemset has the item too.
"""

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating, inner, kernel
from zoo.rules.baskets import Baskets
from zoo.rules.fptree import (
    basket_weights,
    count_in,
    n_slots,
    plant,
    project,
    weight_of_all_items,
)
from zoo.rules.growth import BACK, COUNT, ITEM, SIZE, new_rows, record, spell_out
from zoo.rules.sets import Itemsets, Sets, with_room
from zoo.rules.stopping import SearchTooLargeError, interruptible

_END, _CLOSED_COUNT, _IS_LEAF = range(3)


def frequent(baskets: Baskets, min_count: int, max_length: int, limit: int) -> Itemsets:
    """Every frequent itemset. Those of one size come in listing order."""
    weights = basket_weights(baskets.n_baskets)
    found, whole = interruptible(_grow, baskets.by_item(), weights, min_count, max_length, limit)
    if not whole:
        raise SearchTooLargeError
    return spell_out(found)


@kernel
def _grow(
    holders: Sets, weights: Array, min_count: int, max_length: int, limit: int, stop: Array
) -> tuple[Array, bool]:
    tree, work = plant(holders, weights)
    found, n_found, slot, parent = new_rows(), 0, 0, -1
    stack = [(tree, slot, parent)]
    while n_found <= limit and not stop[0]:
        if slot == n_slots(tree):
            if parent < 0:
                return found[:n_found], True
            tree, slot, parent = stack.pop()
            continue
        header, row = tree.headers[slot], n_found
        found = with_room(found, 2 * row - parent)
        record(found, row, header.item, count_in(header.weight), parent)
        slot, n_found = slot + 1, n_found + 1
        if slot > 1 and found[row, SIZE] < max_length:
            if found[row, COUNT] == (found[parent, COUNT] if parent >= 0 else len(weights)):
                n_found = _repeat_with_implied(found, parent, row, max_length)
            else:
                stack.append((tree, slot, parent))
                tree, slot, parent = project(tree, slot - 1, min_count, work), 0, row
    return found[:0], False


@inner
def _repeat_with_implied(found: Array, parent: int, implied: int, max_length: int) -> int:
    """An implied item changes no count, so its branch is a copy of those of its elder siblings."""
    end = implied + 1
    for row in range(parent + 1, implied):
        if found[row, SIZE] < max_length:
            above = end - 1
            while found[above, SIZE] > found[row, SIZE]:
                above -= found[above, BACK]
            record(found, end, found[row, ITEM], found[row, COUNT], above)
            end += 1
    return end


def closed(baskets: Baskets, min_count: int, limit: int, towards_maximal: bool) -> Itemsets:
    """The closed itemsets, without visiting the others; or some that include all the maximal."""
    arguments = baskets.by_item(), basket_weights(baskets.n_baskets), min_count, limit
    found, members, whole = interruptible(_grow_closed, *arguments, towards_maximal)
    if not whole:
        raise SearchTooLargeError
    sets = Sets.of(Sets(found[:, _END], members).to_matrix())
    itemsets = Itemsets(sets, found[1:, _CLOSED_COUNT].astype(np.int32))
    return itemsets.take(np.flatnonzero(found[1:, _IS_LEAF])) if towards_maximal else itemsets


@kernel
def _grow_closed(
    holders: Sets, weights: Array, min_count: int, limit: int, towards_maximal: bool, stop: Array
) -> tuple[Array, Array, bool]:
    """FPclose (Grahne and Zhu, 2003). Rare items go first, so supersets precede their subsets.

    A known superset with the same baskets rules out a branch, and its fingerprint finds it.
    """
    tree, work = plant(holders, weights)
    found, n_found, members = np.zeros((1024, 3), np.int64), 0, np.empty(1024, np.int32)
    chosen, is_chosen = np.empty(n_slots(tree), np.int32), np.zeros(n_slots(tree), np.bool_)
    row_with, size, weight = {np.uint64(0): 0}, 0, weights.sum()
    stack = [(tree, 0, 0)]
    while n_found <= limit and not stop[0]:
        all_at_once = False
        if towards_maximal and n_slots(tree) and count_in(weight_of_all_items(tree)) >= min_count:
            all_at_once, weight = True, weight_of_all_items(tree)
        slot, is_leaf = n_slots(tree), True
        for header in tree.headers[:slot]:
            if not all_at_once and count_in(header.weight) < count_in(weight):
                is_leaf = False
            elif not is_chosen[header.item]:
                chosen[size], is_chosen[header.item] = header.item, True
                size += 1
        if size and count_in(weight) >= min_count:
            start, n_found = found[n_found, _END], n_found + 1
            found, members = with_room(found, n_found + 1), with_room(members, start + size)
            for at in range(size):
                members[start + at] = chosen[at]
            found[n_found, _END], found[n_found, _IS_LEAF] = start + size, is_leaf
            found[n_found, _CLOSED_COUNT] = count_in(weight)
            while weight in row_with:
                weight += _NEXT_FINGERPRINT
            row_with[weight] = n_found

        while True:
            if slot == 0:
                if len(stack) == 1:
                    return found[: n_found + 1], members[: found[n_found, _END]], n_found <= limit
                tree, slot, earlier_size = stack.pop()
                for item in chosen[earlier_size:size]:
                    is_chosen[item] = False
                size = earlier_size
                continue
            slot -= 1
            item, weight = tree.headers[slot].item, tree.headers[slot].weight
            if not is_chosen[item]:
                is_chosen[item] = True
                if not _has_known_superset(weight, row_with, found, members, is_chosen, size + 1):
                    break
                is_chosen[item] = False
        stack.append((tree, slot, size))
        chosen[size], size = item, size + 1
        tree = project(tree, slot, min_count, work)
    return found[:1], members[:0], False


_NEXT_FINGERPRINT = np.uint64(1 << 32)  # Where two collide, the later takes the next that is free.


@allocating
def _has_known_superset(
    weight: np.uint64,
    row_with: dict[np.uint64, int],
    found: Array,
    members: Array,
    is_chosen: Array,
    size: int,
) -> bool:
    while weight in row_with:
        row, shared = row_with[weight], 0
        for item in members[found[row - 1, _END] : found[row, _END]]:
            shared += is_chosen[item]
        if shared == size:
            return True
        weight += _NEXT_FINGERPRINT
    return False
