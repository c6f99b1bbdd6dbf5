"""What to search for, which algorithm does it, and what to say when there is too much."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from zoo.compiled.arrays import Array
from zoo.compiled.jit import kernel
from zoo.data import read_count
from zoo.rules import apriori, fpgrowth
from zoo.rules.baskets import Baskets
from zoo.rules.counting import Catalogue, Holders, find_holders, row_of
from zoo.rules.sets import LARGEST_COUNT, Itemsets, Sets, members_of, ordered
from zoo.rules.stopping import SearchTooLargeError, interruptible

# Where the two algorithms were measured to break even, on real and simulated baskets.
_LEADING_ITEMS = 24
_BASKETS_PER_PATTERN = 8
_SIFTED_PER_PURCHASE = 8


def read_share(name: str, value: Any, advice: str = "") -> float:
    """A number from 0 to 1, as it was typed: a float32 0.4 is 0.4."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}.{advice}")
    return float(str(value)) if isinstance(value, np.floating) else float(value)


def read_choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def read_limit(name: str, value: Any) -> int:
    """None is as good as no limit."""
    return LARGEST_COUNT - 1 if value is None else min(read_count(name, value), LARGEST_COUNT - 1)


def read_min_count(min_support: Any, min_count: Any, n_baskets: int) -> int:
    """The least count whose support, as the table shows it, is at least `min_support`."""
    if (min_support is None) == (min_count is None):
        raise ValueError("Give one of min_support, a share of the baskets, and min_count.")
    if min_count is not None:
        return read_limit("min_count", min_count)
    share = read_share("min_support", min_support, " For a number of baskets, use min_count.")
    if share == 0:
        raise ValueError("min_support must be above 0. For all that occurs, use min_count=1.")
    # The product may round across a whole number: 0.07 * 100 is above 7.
    near = math.ceil(share * n_baskets)
    return next(count for count in (near - 1, near, near + 1) if count / n_baskets >= share)


@dataclass(frozen=True)
class Search:
    """Checked options of a search for itemsets."""

    min_count: int
    kind: str
    max_length: int
    algorithm: str
    limit: int

    @classmethod
    def read(
        cls, min_count: int, kind: Any, max_length: Any, algorithm: Any, limit: Any
    ) -> "Search":
        return cls(
            min_count,
            read_choice("kind", kind, ("all", "closed", "maximal")),
            read_limit("max_length", max_length),
            read_choice("algorithm", algorithm, ("auto", "apriori", "fpgrowth")),
            read_limit("max_itemsets", limit),
        )

    def run(self, baskets: Baskets) -> tuple[Itemsets, Array]:
        """The itemsets of baskets of frequent items, and their order: commonest, then smallest."""
        *attempts, last = self._attempts(baskets)
        for attempt in attempts:
            with contextlib.suppress(SearchTooLargeError):
                return _with_order(attempt(baskets))
        try:
            return _with_order(last(baskets))
        except SearchTooLargeError:
            raise SearchTooLargeError(self._advice(baskets.n_baskets)) from None

    def _attempts(self, baskets: Baskets) -> list[Callable[[Baskets], Itemsets]]:
        """Ways to the same itemsets, fastest first. One may fit the limit if another does not."""
        chosen = _faster_algorithm(baskets) if self.algorithm == "auto" else self.algorithm
        search = replace(self, algorithm=chosen)
        if self.kind == "all":
            return [search._all]
        if self.algorithm == "apriori":
            return [search._sifted]
        briefly = replace(search, limit=min(self.limit, baskets.matrix.nnz * _SIFTED_PER_PURCHASE))
        attempts: list[Callable[[Baskets], Itemsets]] = (
            [briefly._sifted, self._direct] if chosen == "apriori" else [self._direct]
        )
        return [*attempts, search._sifted] if self.max_length < len(baskets.labels) else attempts

    def _all(self, baskets: Baskets) -> Itemsets:
        miner = apriori.frequent if self.algorithm == "apriori" else fpgrowth.frequent
        return miner(baskets, self.min_count, self.max_length, self.limit)

    def _sifted(self, baskets: Baskets) -> Itemsets:
        """Closed or maximal itemsets, picked from all that are at most one item too long."""
        itemsets = replace(self, max_length=self.max_length + 1)._all(baskets)
        extended = interruptible(_best_extensions, Catalogue.of(itemsets))
        kept = extended == 0 if self.kind == "maximal" else extended < itemsets.counts
        return itemsets.take(np.flatnonzero(kept & (itemsets.sets.sizes <= self.max_length)))

    def _direct(self, baskets: Baskets) -> Itemsets:
        """Closed or maximal itemsets, picked from the closed ones of every length."""
        itemsets = fpgrowth.closed(baskets, self.min_count, self.limit, self.kind == "maximal")
        sets = itemsets.sets
        kept, order = sets.sizes <= self.max_length, sets.listing_order()
        if self.kind == "maximal":
            kept &= interruptible(_in_no_other, sets, Holders.of(sets.to_matrix()))
        return itemsets.take(order[kept[order]])

    def _advice(self, n_baskets: int) -> str:
        if self.kind == "all":
            other = ', ask for kind="closed" or "maximal"'
        else:
            other = ', use algorithm="fpgrowth"' if self.algorithm == "apriori" else ""
        return (
            f"The search passed max_itemsets={self.limit:,}. Raise min_support (now "
            f"{self.min_count:,} of {n_baskets:,} baskets), set a lower max_length{other}, "
            "or raise max_itemsets."
        )


def _with_order(itemsets: Itemsets) -> tuple[Itemsets, Array]:
    return itemsets, ordered(-itemsets.counts, itemsets.sets.sizes)


def _faster_algorithm(baskets: Baskets) -> str:
    """A tree pays where it merges many baskets: a few items make up most, in few patterns."""
    n_leading = min(_LEADING_ITEMS, len(baskets.labels))
    if 2 * baskets.matrix.indptr[n_leading].item() < baskets.matrix.nnz:
        return "apriori"
    patterns = pd.unique(baskets.matrix[:, :n_leading] @ (1 << np.arange(n_leading)))
    return "fpgrowth" if len(patterns) * _BASKETS_PER_PATTERN <= baskets.n_baskets else "apriori"


@kernel
def _best_extensions(catalogue: Catalogue, stop: Array) -> Array:
    """For each itemset, the highest count of a listed one that has one item more."""
    sets, counts = catalogue.itemsets
    best, subset = np.zeros(len(counts), np.int32), np.empty(64, np.int32)  # 2^64 would not fit.
    for row in range(len(counts)):
        items = members_of(sets, row)
        if len(items) > 1 and not stop[0]:
            for dropped in range(len(items)):
                for at in range(len(items) - 1):
                    subset[at] = items[at + (at >= dropped)]
                smaller = row_of(catalogue, subset[: len(items) - 1])
                best[smaller] = max(best[smaller], counts[row])
    return best


@kernel
def _in_no_other(sets: Sets, holders: Holders, stop: Array) -> Array:
    alone, two = np.zeros(len(sets.starts) - 1, np.bool_), np.empty(2, np.int64)
    for row in range(len(alone)):
        alone[row] = not stop[0] and find_holders(holders, members_of(sets, row), two) == 1
    return alone
