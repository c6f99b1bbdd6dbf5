"""Apriori (Agrawal and Srikant, 1994): itemsets of one size are joined into those of the next.

Itemsets are grouped by their rarest item, and a group's candidates are counted on bitmaps of just
the baskets with that item. So sparse data stay sparse, groups can run side by side, and counting a
candidate is cheaper than it would be to look up its other subsets.
"""

from typing import NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating, inlined, inner, kernel
from zoo.rules.baskets import Baskets
from zoo.rules.counting import count_bits
from zoo.rules.growth import BACK, ITEM, SIZE, new_rows, record, spell_out
from zoo.rules.sets import Itemsets, Sets, members_of, sort_in_place, with_room
from zoo.rules.stopping import gather

_WORK_PER_PURCHASE = 1000


class _Workspace(NamedTuple):
    """Arrays by item, but for `commoner`, which holds a group's baskets cut at its rarest item."""

    commoner: Sets
    tally: Array
    partners: Array
    bitmap_of: Array


def frequent(baskets: Baskets, min_count: int, max_length: int, limit: int) -> Itemsets:
    """Every frequent itemset. Those of one size come in listing order."""
    arguments = baskets.by_item(), baskets.by_basket(), min_count, max_length, limit
    work = _WORK_PER_PURCHASE * baskets.matrix.nnz
    return spell_out(gather(_grow, arguments, len(baskets.labels), work, limit))


@kernel
def _grow(
    holders: Sets,
    contents: Sets,
    min_count: int,
    max_length: int,
    limit: int,
    start: int,
    end: int,
    stop: Array,
) -> tuple[Array, bool]:
    """The groups of the items from `start` to `end`."""
    work = _Workspace(
        Sets(np.zeros(len(contents.starts), np.int64), np.empty(len(contents.members), np.uint32)),
        np.zeros(end, np.int32),
        np.empty(end + 1, np.int32),
        np.zeros(end, np.uint32),
    )
    found, n_found = new_rows(), 0
    for rarest in range(start, end):
        baskets, single = members_of(holders, rarest), n_found
        # Each group tallies upwards from where the last could end, so nothing needs clearing.
        zero = holders.starts[rarest]
        n_partners = 0
        if max_length > 1:
            n_partners = _find_partners(rarest, baskets, contents, zero, min_count, work)
        partners = work.partners[:n_partners]
        found = with_room(found, single + 1 + n_partners)
        record(found, single, rarest, len(baskets), -1)
        for at, item in enumerate(partners):
            record(found, single + 1 + at, item, work.tally[item] - zero, single)
        n_found += 1 + n_partners
        if n_partners > 1 and max_length > 2:
            bitmaps, row, eldest = _bitmaps(partners, len(baskets), work), single + 2, single + 1
            # Rows are appended behind those that wait, so each size is done before the next.
            while row < n_found <= limit and found[row, SIZE] < max_length and not stop[0]:
                if row - found[row, BACK] != eldest - found[eldest, BACK]:
                    eldest = row
                else:
                    if n_found + row - eldest > len(found):
                        found = with_room(found, n_found + row - eldest)
                    n_found = _join(found, n_found, eldest, row, bitmaps, work.bitmap_of, min_count)
                row += 1
            for item in partners:
                work.bitmap_of[item] = 0
        if n_found > limit or stop[0]:
            return found[:0], False
    return found[:n_found], True


@inner
def _find_partners(
    rarest: int, baskets: Array, contents: Sets, zero: int, min_count: int, work: _Workspace
) -> int:
    """List the commoner items that are frequent in these baskets, and count them."""
    (starts, commoner), size, n_partners = work.commoner, 0, 0
    for bit, basket in enumerate(baskets):
        at = np.uint64(contents.starts[basket])
        while contents.members[at] != rarest:
            commoner[np.uint64(size)] = contents.members[at]
            at, size = at + np.uint64(1), size + 1
        starts[bit + 1] = size
    for item in commoner[:size]:
        work.tally[item] = tally = max(work.tally[item], zero) + 1
        work.partners[np.uint64(n_partners)] = item
        n_partners += tally == zero + min_count
    sort_in_place(work.partners[:n_partners])
    return n_partners


@allocating
def _bitmaps(partners: Array, n_baskets: int, work: _Workspace) -> Array:
    """One for each partner, after a spare one that takes all other items."""
    bitmaps = np.zeros((len(partners) + 1, (n_baskets + 63) // 64), np.int64)
    for at, item in enumerate(partners):
        work.bitmap_of[item] = at + 1
    for bit in range(n_baskets):
        for item in members_of(work.commoner, bit):
            bitmaps[work.bitmap_of[item], bit >> 6] |= 1 << (bit & 63)
    return bitmaps


@inlined
def _join(
    found: Array, end: int, eldest: int, row: int, bitmaps: Array, bitmap_of: Array, min_count: int
) -> int:
    """Extend an itemset by the last item of each earlier one that differs from it only there."""
    shared, ancestor = bitmaps[0], row
    shared[:] = -1
    while found[ancestor, SIZE] > 1:
        bitmap = bitmaps[bitmap_of[found[ancestor, ITEM]]]
        for word in range(len(shared)):
            shared[word] &= bitmap[word]
        ancestor -= found[ancestor, BACK]
    for sibling in range(eldest, row):
        bitmap, count = bitmaps[bitmap_of[found[sibling, ITEM]]], 0
        for word in range(len(shared)):
            count += count_bits(shared[word] & bitmap[word])
        if count >= min_count:
            record(found, end, found[sibling, ITEM], count, row)
            end += 1
    return end
