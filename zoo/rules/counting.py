"""Two ways to count the baskets that hold an itemset: look it up, or go back to the baskets."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from zoo.compiled.arrays import Array
from zoo.compiled.jit import inlined, inner, kernel, method
from zoo.rules.sets import Itemsets, Sets, members_of

_RAREST_BITMAP = 256
"""An item in one basket of this many gets a bitmap, which costs at most 32 bytes a purchase."""


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


class Catalogue(NamedTuple):
    """A hash table of itemsets whose counts are known."""

    itemsets: Itemsets
    slots: Array

    @classmethod
    def of(cls, itemsets: Itemsets) -> "Catalogue":
        catalogue = cls(itemsets, np.full(2 << len(itemsets.counts).bit_length(), -1, np.int32))
        _fill_slots(catalogue)
        return catalogue

    @method
    def count_of(self, items: Array) -> int:
        return self.itemsets.counts[row_of(self, items)]


@inlined
def _slot_of(catalogue: Catalogue, items: Array) -> int:
    """The slot that holds the itemset, or the free one that would."""
    mixed, mask = np.uint64(0), len(catalogue.slots) - 1
    for item in items:
        mixed = (mixed + np.uint64(item + 1)) * np.uint64(0x9E3779B97F4A7C15)  # 2^64 / golden ratio
    slot = np.int64(mixed >> np.uint64(32)) & mask
    while catalogue.slots[slot] >= 0:
        held = members_of(catalogue.itemsets.sets, catalogue.slots[slot])
        if len(held) == len(items):
            at = 0
            while at < len(items) and held[at] == items[at]:
                at += 1
            if at == len(items):
                break
        slot = (slot + 1) & mask
    return int(slot)


@inlined
def row_of(catalogue: Catalogue, items: Array) -> int:
    """The last row that holds these items, or -1."""
    return catalogue.slots[_slot_of(catalogue, items)]


@kernel
def _fill_slots(catalogue: Catalogue) -> None:
    for row in range(len(catalogue.itemsets.counts)):
        catalogue.slots[_slot_of(catalogue, members_of(catalogue.itemsets.sets, row))] = row


class Holders(NamedTuple):
    """The rows that hold each item, as a list and, for a common item, as a bitmap too."""

    rows: Sets
    bitmap_of: Array
    bitmaps: Array

    @classmethod
    def of(cls, matrix: Any) -> "Holders":
        """From a sparse matrix with a column an item."""
        rows, n_words = Sets.of(matrix.tocsc()), -(-matrix.shape[0] // 64)
        common = rows.sizes * _RAREST_BITMAP >= matrix.shape[0]
        bitmap_of = np.where(common, np.cumsum(common) - 1, -1)
        bitmaps = np.zeros((common.sum(), n_words), np.int64)
        holders = cls(rows, bitmap_of, bitmaps)
        _fill_bitmaps(holders)
        return holders

    @method
    def count_of(self, items: Array) -> int:
        return find_holders(self, items, self.bitmap_of[:0])


@kernel
def _fill_bitmaps(holders: Holders) -> None:
    for item, bitmap in enumerate(holders.bitmap_of):
        if bitmap >= 0:
            for row in members_of(holders.rows, item):
                holders.bitmaps[bitmap, row >> 6] |= 1 << (row & 63)


@inner
def find_holders(holders: Holders, items: Array, found: Array) -> int:
    """Count the rows that hold all the items, listing them in `found` and stopping if it fills.

    With an empty `found`, all are counted and none is listed.
    """
    rarest = items[0]
    for item in items:
        if len(members_of(holders.rows, item)) < len(members_of(holders.rows, rarest)):
            rarest = item
    candidates = members_of(holders.rows, rarest)
    if len(items) == 1 and not len(found):
        return len(candidates)
    if holders.bitmap_of[rarest] >= 0:
        return _find_in_bitmaps(holders, items, found)
    count = 0
    for row in candidates:
        for item in items:
            if item != rarest and not _holds(holders, row, item):
                break
        else:
            if len(found):
                found[count] = row
            count += 1
            if count == len(found):
                break
    return count


@inlined
def _holds(holders: Holders, row: int, item: int) -> bool:
    if holders.bitmap_of[item] >= 0:
        return holders.bitmaps[holders.bitmap_of[item], row >> 6] >> (row & 63) & 1 == 1
    low, size = holders.rows.starts[item], len(members_of(holders.rows, item))
    while size > 1:
        half = size >> 1
        low += half if holders.rows.members[low + half] <= row else 0
        size -= half
    return holders.rows.members[low] == row


@inlined
def _find_in_bitmaps(holders: Holders, items: Array, found: Array) -> int:
    count = 0
    for word in range(holders.bitmaps.shape[1]):
        bits = -1
        for at in range(len(items) - 1, -1, -1):  # The rarest come last, and leave no bits soonest.
            bits &= holders.bitmaps[holders.bitmap_of[items[at]], word]
            if not bits:
                break
        if not len(found):
            count += count_bits(bits)
        while bits and count < len(found):
            found[count] = 64 * word + trailing_zeros(bits)
            bits &= bits - 1
            count += 1
        if count == len(found) > 0:
            break
    return count


@kernel
def count_each(sets: Sets, holders: Holders, stop: Array) -> Array:
    """The number of rows that hold each set. An empty set gets 0."""
    counts = np.zeros(len(sets.starts) - 1, np.int32)
    for row in range(len(counts)):
        if len(members_of(sets, row)) and not stop[0]:
            counts[row] = holders.count_of(members_of(sets, row))
    return counts
