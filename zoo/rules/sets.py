"""Many small sets of whole numbers in two arrays, and the orders they are listed in."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
import scipy.sparse

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating, inner, kernel

LARGEST_COUNT = 2**31 - 1
"""Baskets, items, itemsets and rules are numbered in 32 bits."""


class Sets(NamedTuple):
    """Set `i` is `members[starts[i] : starts[i + 1]]`, in rising order."""

    starts: Array
    members: Array

    @classmethod
    def of(cls, matrix: Any) -> "Sets":
        """The rows of a CSR matrix, or the columns of a CSC one."""
        if max(matrix.nnz, *matrix.shape) >= LARGEST_COUNT:
            raise ValueError(f"The limit is {LARGEST_COUNT:,} baskets, items and purchases.")
        matrix.sort_indices()
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False))

    @classmethod
    def of_lists(cls, lists: Sequence[Array]) -> "Sets":
        starts = starts_of(np.array([len(each) for each in lists], np.int64))
        return cls(starts, np.concatenate([np.empty(0, np.int32), *lists], dtype=np.int32))

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    def to_matrix(self, n_columns: int | None = None) -> scipy.sparse.csr_array:
        if n_columns is None:
            n_columns = int(self.members.max(initial=0)) + 1
        kind = np.int32 if len(self.members) < LARGEST_COUNT else np.int64
        indices, starts = self.members.astype(kind, copy=False), self.starts.astype(kind)
        cells = np.ones(len(indices), bool), indices, starts
        return scipy.sparse.csr_array(cells, (len(starts) - 1, n_columns))

    def take(self, rows: Array) -> "Sets":
        starts = starts_of(self.starts[rows + 1] - self.starts[rows])
        taken = Sets(starts, np.empty(starts[-1], np.int32))
        _copy_rows(self, np.ascontiguousarray(rows, np.intp), taken)
        return taken

    def listing_order(self) -> Array:
        """Smaller sets first; then by the largest member, the next largest, and so on."""
        sizes = self.sizes
        by_size = ordered(sizes)
        for rows in np.split(by_size, np.flatnonzero(np.diff(sizes[by_size])) + 1):
            if len(rows) > 1:
                places = np.arange(sizes[rows[0]])[::-1, None]
                rows[:] = rows[ordered(*self.members[self.starts[rows] + places])]
        return by_size


class Itemsets(NamedTuple):
    """Sets of items, and the number of baskets that hold each."""

    sets: Sets
    counts: Array

    def take(self, rows: Array) -> "Itemsets":
        return Itemsets(self.sets.take(rows), self.counts[rows])


def starts_of(sizes: Array) -> Array:
    return np.cumulative_sum(sizes, dtype=np.int64, include_initial=True)


def ordered(*keys: Array) -> Array:
    """The stable order by whole numbers below 2^31, of which the first counts most.

    Sorting words that pack the keys above their position is many times faster than `np.lexsort`.
    """
    packed = np.arange(len(keys[0]))
    used = position_bits = len(packed).bit_length()
    for place in reversed(range(len(keys))):
        key = np.subtract(keys[place], keys[place].min(initial=0), dtype=np.int64)
        bits = int(key.max(initial=0)).bit_length()
        if used + bits > 63:
            order = ordered(*keys[place + 1 :])
            return order[ordered(*[each[order] for each in keys[: place + 1]])]
        key <<= used
        packed |= key
        used += bits
    packed.sort()
    packed &= (1 << position_bits) - 1
    return packed


@numba.njit(inline="always")  # An `inlined` function may not return a slice.
def members_of(sets: Sets, row: int) -> Array:
    return sets.members[sets.starts[row] : sets.starts[row + 1]]


@kernel
def _copy_rows(source: Sets, rows: Array, target: Sets) -> None:
    for at, row in enumerate(rows):
        for place, member in enumerate(members_of(source, row)):
            target.members[target.starts[at] + place] = member


@allocating
def with_room(rows: Array, needed: int) -> Array:
    """The array, or a longer one that begins with it."""
    if needed <= len(rows):
        return rows
    longer = np.empty((2 * needed, *rows.shape[1:]), rows.dtype)
    source, target = rows.reshape(-1), longer.reshape(-1)
    for at in range(len(source)):
        target[at] = source[at]
    return longer


@inner
def sort_in_place(values: Array) -> None:
    """Shell's sort, since numba's own allocates and most lists here are short."""
    gap = len(values)
    while gap > 1:
        gap = gap // 3 + 1 if gap > 8 else 1
        for end in range(gap, len(values)):
            value, at = values[end], end
            while at >= gap and values[at - gap] > value:
                values[at] = values[at - gap]
                at -= gap
            values[at] = value
