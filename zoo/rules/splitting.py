"""Split itemsets into rules."""

from typing import NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import inlined, inner, kernel
from zoo.rules.counting import Catalogue, Holders
from zoo.rules.sets import Itemsets, Sets, members_of, with_room
from zoo.rules.stopping import SearchTooLargeError, gather

_UNION, _SIZE, _PLACE, _ANTECEDENT_COUNT, _CONSEQUENT_COUNT = range(5)
_WORK_PER_ITEM = 1000


class Rules(NamedTuple):
    """Rule `i` leads from set `2 i` of `sides` to set `2 i + 1`. The counts are of baskets."""

    sides: Sets
    counts: Array
    antecedent_counts: Array
    consequent_counts: Array


class Splitting(NamedTuple):
    """Checked options of a search for rules."""

    min_confidence: float
    max_consequents: int
    limit: int

    def run(self, unions: Itemsets, order: Array, counter: Catalogue | Holders) -> Rules:
        """Every confident rule whose two sides make up one of `unions`, taken in `order`."""
        sizes = unions.sets.sizes
        longest, work = int(sizes.max(initial=0)), _WORK_PER_ITEM * sizes.sum()
        arguments = self, unions, order, counter, longest
        try:
            found = gather(_confident_splits, arguments, len(order), work, self.limit)
        except SearchTooLargeError:
            narrower = "set max_consequents=1, " if self.max_consequents > 1 else ""
            raise SearchTooLargeError(
                f"The search passed max_rules={self.limit:,}. Raise min_confidence (now "
                f"{self.min_confidence:g}) or min_support, {narrower}set a lower max_length, "
                "or raise max_rules."
            ) from None
        n_members = sizes[found[:, _UNION]].sum()
        sides = Sets(np.zeros(2 * len(found) + 1, np.int64), np.empty(n_members, np.int32))
        rules = Rules(sides, *np.empty((3, len(found)), np.int32))
        _spell_out(found, unions, rules, np.empty(longest, np.int64))
        return rules


@kernel
def _confident_splits(
    options: Splitting,
    unions: Itemsets,
    order: Array,
    counter: Catalogue | Holders,
    longest: int,
    start: int,
    end: int,
    stop: Array,
) -> tuple[Array, bool]:
    """A row a rule, which adds an item to the consequent of the latest that is one smaller."""
    found, n_found = np.empty((1024, 5), np.int32), 0
    places, sides = np.empty(longest, np.int64), np.empty(longest, np.int32)
    while True:
        done, added = _split_while_room(
            options, unions, order[start:end], counter, places, sides, found[n_found:], stop
        )
        start, n_found = start + done, n_found + added
        if start == end or done < 0 or len(found) > options.limit:
            return found[:n_found], start == end and done >= 0
        found = with_room(found, len(found) + 1)


@inner
def _split_while_room(
    options: Splitting,
    unions: Itemsets,
    order: Array,
    counter: Catalogue | Holders,
    places: Array,
    sides: Array,
    found: Array,
    stop: Array,
) -> tuple[int, int]:
    """How many unions were finished, or -1 to give up, and how many rules they made.

    Moving an item never raises confidence, so a consequent that fails is not extended, and one that
    passes shows that all its parts do.
    """
    n_found = 0
    for done, union in enumerate(order):
        items, size, place, earlier = members_of(unions.sets, union), 0, 0, n_found
        while size or place < len(items) > 1:
            if place == len(items) or size == min(options.max_consequents, len(items) - 1):
                size -= 1
                place = places[size] + 1
                continue
            if stop[0] or (1 << size) - 1 > options.limit:
                return -1, 0
            places[size], cut = place, len(items) - size - 1
            _split(items, places[: size + 1], sides)
            antecedent_count = counter.count_of(sides[:cut])
            if unions.counts[union] / antecedent_count >= options.min_confidence:
                if n_found == len(found):
                    return done, earlier
                rule, size, n_found = found[n_found], size + 1, n_found + 1
                rule[_UNION], rule[_SIZE], rule[_PLACE] = union, size, place
                rule[_ANTECEDENT_COUNT] = antecedent_count
                rule[_CONSEQUENT_COUNT] = counter.count_of(sides[cut : len(items)])
            place += 1
    return len(order), n_found


@inlined
def _split(items: Array, places: Array, sides: Array) -> None:
    """Write the items that are not at `places`, then those that are."""
    cut = len(items) - len(places)
    for at in range(cut):
        place = at
        for moved in places:
            place += moved <= place
        sides[at] = items[place]
    for at, moved in enumerate(places):
        sides[cut + at] = items[moved]


@kernel
def _spell_out(found: Array, unions: Itemsets, rules: Rules, places: Array) -> None:
    starts, members = rules.sides
    for rule in range(len(found)):
        union, size = found[rule, _UNION], found[rule, _SIZE]
        items, places[size - 1] = members_of(unions.sets, union), found[rule, _PLACE]
        _split(items, places[:size], members[starts[2 * rule] :])
        starts[2 * rule + 2] = starts[2 * rule] + len(items)
        starts[2 * rule + 1] = starts[2 * rule + 2] - size
        rules.counts[rule] = unions.counts[union]
        rules.antecedent_counts[rule] = found[rule, _ANTECEDENT_COUNT]
        rules.consequent_counts[rule] = found[rule, _CONSEQUENT_COUNT]
