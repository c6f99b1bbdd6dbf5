"""From baskets to the tables of itemsets and of rules."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from zoo.compiled.arrays import Array
from zoo.compiled.jit import kernel
from zoo.rules.baskets import Baskets, read_baskets
from zoo.rules.column import Coded, ItemsetArray, as_baskets
from zoo.rules.counting import Catalogue, Holders, count_each
from zoo.rules.search import Search, read_limit, read_min_count, read_share
from zoo.rules.sets import Itemsets, Sets, ordered
from zoo.rules.splitting import Rules, Splitting
from zoo.rules.stopping import interruptible

type Kind = Literal["all", "closed", "maximal"]
type Algorithm = Literal["auto", "apriori", "fpgrowth"]

_SUPPORTS = "antecedent support", "consequent support", "support"
MEASURES = *_SUPPORTS, "confidence", "lift", "leverage", "conviction"


def frequent_itemsets(
    baskets: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    kind: Kind = "all",
    max_length: int | None = None,
    algorithm: Algorithm = "auto",
    max_itemsets: int | None = 5_000_000,
    basket: Hashable | None = None,
    item: Hashable | None = None,
    item_names: Sequence[Hashable] | None = None,
) -> pd.DataFrame:
    """The sets of items that enough baskets hold.

    Parameters
    ----------
    baskets : lists of items, DataFrame, or matrix of shape (baskets, items)
        A DataFrame is boolean with a column an item, or long with a row a purchase. A repeated item
        counts once, and an empty basket counts in the total.
    min_support : float
        The least share of the baskets, inclusive.
    min_count : int
        The least number of baskets, in place of `min_support`.
    kind : {"all", "closed", "maximal"}
        A closed itemset has no superset with the same support; a maximal one has no frequent
        superset. Supersets longer than `max_length` count too.
    max_length : int, optional
        The most items in an itemset.
    algorithm : {"auto", "apriori", "fpgrowth"}
        All give the same table.
    max_itemsets : int or None
        A search that passes this many raises `SearchTooLargeError`.
    basket, item : column names
        Of a long table, unless they are "basket" and "item".
    item_names : sequence, optional
        For the columns of a matrix, which are otherwise numbered.

    Returns
    -------
    DataFrame
        `itemsets` (frozensets), `support` and `count`: the commonest first, then the smallest.

    Examples
    --------
    >>> frequent_itemsets([["tea", "milk"], ["tea"], ["milk", "tea", "jam"], []], 0.5)
          itemsets  support  count
    0        {tea}     0.75      3
    1       {milk}     0.50      2
    2  {milk, tea}     0.50      2
    """
    read = read_baskets(baskets, basket, item, item_names)
    least = read_min_count(min_support, min_count, read.n_baskets)
    search = Search.read(least, kind, max_length, algorithm, max_itemsets)
    read = read.with_items_in(least)
    itemsets, order = search.run(read)
    counts = itemsets.counts[order].astype(np.int64)
    column = ItemsetArray(Coded(itemsets.sets, read.labels, order))
    columns = {"itemsets": column, "support": counts / read.n_baskets, "count": counts}
    return pd.DataFrame(columns, copy=False)


def association_rules(
    baskets: Any,
    min_support: float | None = None,
    min_confidence: float = 0.8,
    *,
    min_count: int | None = None,
    intervals: bool = False,
    max_consequents: int | None = None,
    kind: Kind = "all",
    itemsets: pd.DataFrame | None = None,
    max_length: int | None = None,
    algorithm: Algorithm = "auto",
    max_itemsets: int | None = 5_000_000,
    max_rules: int | None = 10_000_000,
    basket: Hashable | None = None,
    item: Hashable | None = None,
    item_names: Sequence[Hashable] | None = None,
) -> pd.DataFrame:
    """Rules "baskets with these items have those too", whose two sides form a frequent itemset.

    The parameters not listed here are those of `frequent_itemsets`, and apply to that itemset.

    Parameters
    ----------
    min_confidence : float
        The least share of the baskets with the antecedents that hold the consequents, inclusive.
    intervals : bool
        Add 95% posterior intervals and rank by them, as `rule_intervals` does.
    max_consequents : int, optional
        The most items on the right of a rule. arules and PyFIM allow 1.
    itemsets : DataFrame, optional
        Split the sets in its `itemsets` column, and search for no others. They are counted afresh
        in `baskets`, so the table may be filtered, saved, or from other baskets.
    max_rules : int or None
        A search that passes this many raises `SearchTooLargeError`.

    Returns
    -------
    DataFrame
        `antecedents` and `consequents` (frozensets), `antecedent support`, `consequent support`,
        `support`, `confidence`, `lift`, `leverage`, `conviction` and `count`: by falling
        confidence, then lift, then support.

    Examples
    --------
    >>> rules = association_rules([["tea", "milk"], ["tea"], ["milk", "tea", "jam"], []], 0.5, 0.6)
    >>> rules[["antecedents", "consequents", "confidence", "lift"]].round(2)
      antecedents consequents  confidence  lift
    0      {milk}       {tea}        1.00  1.33
    1       {tea}      {milk}        0.67  1.33
    """
    if not isinstance(intervals, bool | np.bool_):
        raise ValueError(
            f"intervals must be True or False, not {intervals!r}. "
            "For another probability, call zoo.rule_intervals(rules, probability)."
        )
    splitting = Splitting(
        read_share("min_confidence", min_confidence),
        read_limit("max_consequents", max_consequents),
        read_limit("max_rules", max_rules),
    )
    read = read_baskets(baskets, basket, item, item_names)
    least = read_min_count(min_support, min_count, read.n_baskets)
    search = Search.read(least, kind, max_length, algorithm, max_itemsets)
    read = read.with_items_in(least)
    unions, order = search.run(read) if itemsets is None else _recounted(itemsets, read, search)
    has_every_subset = itemsets is None and kind == "all"
    counter = Catalogue.of(unions) if has_every_subset else Holders.of(read.matrix)
    table = _rule_table(splitting.run(unions, order, counter), read)
    if not intervals:
        return table
    from zoo.rules.intervals import rule_intervals

    return rule_intervals(table)


def _recounted(table: Any, baskets: Baskets, search: Search) -> tuple[Itemsets, Array]:
    """The distinct frequent sets of a user's table, as `Search.run` would give them."""
    if not isinstance(table, pd.DataFrame) or "itemsets" not in table.columns:
        raise TypeError("itemsets must be a DataFrame with a column named 'itemsets'.")
    if search.kind != "all":
        raise ValueError("Give either kind or itemsets, not both.")
    given = as_baskets(table["itemsets"])
    code_of = {label: code for code, label in enumerate(baskets.labels)}
    rare = len(code_of)
    codes = np.array([code_of.get(label, rare) for label in given.labels], np.int32)
    starts, members = given.by_basket()
    matrix = Sets(starts, codes[members]).to_matrix(rare + 1)
    usable = ~matrix[:, [rare]].toarray().ravel() & (np.diff(starts) <= search.max_length)
    sets = Sets.of(matrix[usable])
    sets = sets.take(sets.listing_order())
    found = Itemsets(sets, interruptible(count_each, sets, Holders.of(baskets.matrix)))
    rows = np.unique(Catalogue.of(found).slots)[1:]
    found = found.take(rows[found.counts[rows] >= search.min_count])
    return found, ordered(-found.counts)


def _rule_table(rules: Rules, baskets: Baskets) -> pd.DataFrame:
    confidence_rank = pd.factorize(rules.counts / rules.antecedent_counts, True, size_hint=1024)[0]
    order = ordered(-confidence_rank, rules.consequent_counts)
    measures = np.empty((len(MEASURES), len(order)))
    _fill_measures(rules, order, baskets.n_baskets, measures)
    columns = {
        "antecedents": ItemsetArray(Coded(rules.sides, baskets.labels, 2 * order)),
        "consequents": ItemsetArray(Coded(rules.sides, baskets.labels, 2 * order + 1)),
        **dict(zip(MEASURES, measures, strict=True)),
        "count": rules.counts[order].astype(np.int64),
    }
    return pd.DataFrame(columns, copy=False)


@kernel
def _fill_measures(rules: Rules, order: Array, n: int, measures: Array) -> None:
    """Counts are multiplied as integers, so that independence gives a lift of exactly 1."""
    for row, rule in enumerate(order):
        both = rules.counts[rule]
        left, right = rules.antecedent_counts[rule], rules.consequent_counts[rule]
        confidence, lift = both / left, both * n / (left * right)
        leverage = (both * n - left * right) / n**2
        conviction = left * (n - right) / ((left - both) * n) if both < left else np.inf
        values = left / n, right / n, both / n, confidence, lift, leverage, conviction
        for column, value in enumerate(values):
            measures[column, row] = value
