"""Itemsets as a search records them: a row each, adding one item to the row `BACK` before it.

A search that overflows has then spent 16 bytes an itemset, however long they are.
"""

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating, inlined, kernel
from zoo.rules.sets import Itemsets, Sets, members_of, starts_of

ITEM, COUNT, SIZE, BACK = range(4)


@allocating
def new_rows() -> Array:
    return np.empty((1024, 4), np.int32)


@inlined
def record(found: Array, row: int, item: int, count: int, parent: int) -> None:
    """The item must be commoner than all of its parent's. The empty set is parent -1."""
    found[row, ITEM], found[row, COUNT], found[row, BACK] = item, count, row - parent
    found[row, SIZE] = found[parent, SIZE] + 1 if parent >= 0 else 1


def spell_out(found: Array) -> Itemsets:
    starts = starts_of(found[:, SIZE])
    sets = Sets(starts, np.empty(starts[-1], np.int32))
    _fill_members(found, sets)
    return Itemsets(sets, found[:, COUNT].copy())


@kernel
def _fill_members(found: Array, sets: Sets) -> None:
    for row in range(len(found)):
        members = members_of(sets, row)
        members[0] = found[row, ITEM]
        if len(members) > 1:
            for at, item in enumerate(members_of(sets, row - found[row, BACK])):
                members[at + 1] = item
