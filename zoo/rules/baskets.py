"""Turn what a user passes into `Baskets`, or say exactly what is wrong with it."""

import array
import functools
import itertools
import operator
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from pandas.arrays import SparseArray

from zoo.compiled.arrays import Array
from zoo.rules.sets import Sets, ordered, starts_of

_LONG_TABLE = "For a table with a row for each purchase, name its columns with basket= and item=."


class Baskets(NamedTuple):
    """Which basket holds which item, a column an item, and the user's object for each column."""

    matrix: scipy.sparse.csc_array
    labels: Array

    @property
    def n_baskets(self) -> int:
        return self.matrix.shape[0]

    def with_items_in(self, min_count: int) -> "Baskets":
        """Only the frequent items, commonest first. Labels break ties, in any form of input."""
        counts = np.diff(self.matrix.indptr)
        kept = np.flatnonzero(counts >= min_count)
        labels = self.labels[kept].tolist()
        if any(issubclass(kind, np.generic) for kind in set(map(type, labels))):
            labels = [x.item() if isinstance(x, np.number | np.str_) else x for x in labels]
        order = np.array(label_order(labels), np.intp)
        order = order[ordered(-counts[kept[order]])]
        return Baskets(self.matrix[:, kept[order]], as_objects(labels)[order])

    def by_basket(self) -> Sets:
        return Sets.of(self.matrix.tocsr())

    def by_item(self) -> Sets:
        return Sets.of(self.matrix)


def as_objects(values: Any) -> Array:
    """Unlike `np.array`, this keeps a tuple as one entry."""
    return np.fromiter(values, object, len(values))


def label_order(labels: list[Any]) -> list[int]:
    """An order that is the same in every process, even for labels of mixed types."""
    keys = labels
    if set(map(type, labels)) not in ({str}, {int}):
        keys = [(0, x) if isinstance(x, int | float) else (1, str(x), repr(x)) for x in labels]
    return sorted(range(len(keys)), key=keys.__getitem__)


def read_baskets(
    baskets: Any,
    basket: Hashable | None = None,
    item: Hashable | None = None,
    item_names: Sequence[Hashable] | None = None,
) -> Baskets:
    """Check lists of items, a table of yes and no, a sparse matrix or a long table."""
    is_frame = isinstance(baskets, pd.DataFrame)
    is_matrix = scipy.sparse.issparse(baskets) or (
        isinstance(baskets, np.ndarray) and baskets.dtype.kind in "biuf"
    )
    if item_names is not None and not is_matrix:
        raise ValueError("item_names names the columns of a matrix, but baskets is not a matrix.")
    if basket is not None or item is not None:
        if not is_frame:
            raise ValueError("basket and item name columns, but baskets is not a DataFrame.")
        read = _from_long_table(baskets, basket, item)
    elif is_frame:
        read = _from_frame(baskets)
    elif is_matrix:
        read = _from_matrix(baskets, item_names)
    else:
        read = from_lists(baskets)
    if read.n_baskets == 0:
        raise ValueError("There are no baskets.")
    return read


def _assembled(cells: Any, labels: Array) -> Baskets:
    """`cells` is ours to change."""
    matrix = cells.tocsc()
    matrix.sum_duplicates()
    return Baskets(matrix, labels)


def from_lists(baskets: Any, noun: str = "Basket") -> Baskets:
    """From any collection of collections of items."""
    if isinstance(baskets, str | bytes | PathLike) or not isinstance(baskets, Iterable):
        raise TypeError(
            "baskets must be lists of items, a DataFrame or a sparse matrix, "
            f"not {type(baskets).__name__}."
        )
    lists = list(baskets.values() if isinstance(baskets, Mapping) else baskets)
    names = baskets.keys() if isinstance(baskets, Mapping | pd.Series) else range(len(lists))
    if (coded := _encode_whole_numbers(lists)) is None:
        if not set(map(type, lists)) <= {list, tuple, set, frozenset}:
            lists = [_as_list(x, f"{noun} {name}") for name, x in zip(names, lists, strict=True)]
        try:
            coded = _encode(functools.reduce(operator.iadd, lists, []))
        except TypeError:
            for name, each in zip(names, lists, strict=True):
                _require_items(each, f"{noun} {name}")
            raise
    codes, labels = coded
    starts = starts_of(sizes := np.fromiter(map(len, lists), np.int64, len(lists)))
    if len(labels) == 2 and set(labels) == {0, 1} and sizes.min() == sizes.max() > 2:
        raise ValueError(
            f"The only items are {max(labels)} and {min(labels)}, in baskets of one length. "
            "Pass a table of yes and no as a DataFrame or an array."
        )
    return _assembled(Sets(starts, codes).to_matrix(len(labels)), labels)


def _encode(items: list[Any]) -> tuple[Array, Array]:
    """A code for each item, and a label for each code. This is most of a typical search's time."""
    code_of: dict[Any, int] = defaultdict(itertools.count().__next__)
    # itemgetter is the fastest loop, but gives a tuple only for two keys or more.
    codes = operator.itemgetter(*items)(code_of) if items[1:2] else [code_of[x] for x in items]
    if pd.isna(labels := as_objects(code_of)).any():
        raise TypeError("An item is missing.")
    return np.asarray(array.array("I", codes)), labels


def _encode_whole_numbers(lists: list[Any]) -> tuple[Array, Array] | None:
    """As `_encode` and several times faster, where the baskets are lists of product numbers."""
    numbers = array.array("Q")
    try:
        deque(map(numbers.fromlist, lists), maxlen=0)
    except (TypeError, OverflowError):
        return None
    if type(next(itertools.chain.from_iterable(lists), None)) is not int:
        return None
    values = np.asarray(numbers)
    if (largest := int(values.max())) < len(values) // 8:
        return values, np.arange(largest + 1).astype(object)
    codes, labels = pd.factorize(values, size_hint=1024)
    return codes, labels.astype(object)


def _as_list(basket: Any, where: str) -> list[Any]:
    if isinstance(basket, str | bytes | Mapping) or not isinstance(basket, Iterable):
        advice = " Split the text into items first." if isinstance(basket, str) else ""
        raise TypeError(f"{where} is {basket!r:.60}, not a list of items.{advice}")
    return basket.tolist() if isinstance(basket, np.ndarray) else list(basket)


def _require_items(items: Iterable[Any], where: str) -> None:
    for item in items:
        if not pd.api.types.is_hashable(item):
            raise TypeError(
                f"{where}: {item!r:.60} cannot be an item. Use text, numbers or tuples of them."
            ) from None
        if pd.isna(item) is True:
            raise ValueError(f"{where} holds a missing value ({item}). Remove it.") from None


def _from_long_table(table: pd.DataFrame, basket: Hashable, item: Hashable) -> Baskets:
    for option, name in (("basket", basket), ("item", item)):
        if list(table.columns).count(name) != 1:
            raise ValueError(
                f"{option} must name one column, not {name!r}. The table has {list(table.columns)}."
            )
    if basket == item:
        raise ValueError(f"basket and item both name the column {item!r}.")
    try:
        (rows, names), (codes, labels) = table[basket].factorize(), table[item].factorize()
    except TypeError as error:
        raise TypeError(
            f"Columns {basket!r} and {item!r} must hold one value a row ({error}). "
            "If a column holds lists of items, pass that column alone."
        ) from None
    if (rows < 0).any():
        row = table.index[rows.argmin()]
        raise ValueError(f"Column {basket!r}, row {row}: the basket is missing.")
    held = codes >= 0  # A row without an item is how a long table lists an empty basket.
    cells = np.ones(held.sum(), bool), (rows[held], codes[held])
    return _assembled(scipy.sparse.coo_array(cells, (len(names), len(labels))), as_objects(labels))


def _from_frame(table: pd.DataFrame) -> Baskets:
    if {"basket", "item"} <= set(table.columns) and table["item"].dtype.kind != "b":
        return _from_long_table(table, "basket", "item")
    if {"itemsets", "support"} <= set(table.columns):
        raise TypeError(
            "This is a table of itemsets, not of baskets. For their rules, pass both: "
            "association_rules(baskets, min_support, min_confidence, itemsets=table)."
        )
    labels = _distinct(as_objects(table.columns))
    holders = Sets.of_lists([_rows_with_yes(column) for _, column in table.items()])
    return Baskets(holders.to_matrix(len(table)).T, labels)


def _rows_with_yes(column: pd.Series) -> Array:
    cells, rows = column.array, None
    # pandas fills a frame made from a sparse matrix of floats with NaN, which there means 0.
    if isinstance(cells, SparseArray) and (pd.isna(cells.fill_value) or not cells.fill_value):
        cells, rows = cells.sp_values, cells.sp_index.indices
    values = np.asarray(cells)
    if values.dtype != bool and not (valid := pd.Series(values).isin([0, 1]).to_numpy()).all():
        odd = valid.argmin()
        value = values[odd : odd + 1].tolist()[0]
        if pd.isna(value) is True:
            advice = "If it means no, pass table.fillna(False)."
        else:
            advice = (
                f"For quantities, pass table > 0; for categories, pd.get_dummies. {_LONG_TABLE}"
            )
        row = column.index[odd if rows is None else rows[odd]]
        raise ValueError(
            f"Column {column.name!r}, row {row}: {value!r:.60} is not True, False, 1 or 0. {advice}"
        )
    return np.flatnonzero(values) if rows is None else rows[values.astype(bool)]


def _from_matrix(matrix: Any, item_names: Sequence[Hashable] | None) -> Baskets:
    if matrix.ndim != 2:
        raise ValueError(f"baskets must have a row a basket, but has shape {matrix.shape}.")
    labels = as_objects(range(matrix.shape[1]) if item_names is None else item_names)
    if len(labels) != matrix.shape[1]:
        raise ValueError(f"item_names has {len(labels)} names for {matrix.shape[1]} columns.")
    if scipy.sparse.issparse(matrix):
        cells = matrix.tocoo()
        where, values = cells.coords, cells.data
        valid, cause = values >= 0, "is not a quantity."
    else:
        where = np.nonzero(matrix)
        values = np.asarray(matrix)[where]
        valid = values == 1
        cause = "is not 0 or 1. For quantities, pass array > 0; for items, array.tolist()."
    if not valid.all():
        odd = valid.argmin()
        raise ValueError(
            f"Column {labels[where[1][odd]]!r}, row {where[0][odd]}: {values[odd]} {cause}"
        )
    held = scipy.sparse.coo_array((values != 0, where), matrix.shape).tocsc()
    held.eliminate_zeros()
    return _assembled(held, _distinct(labels))


def _distinct(labels: Array) -> Array:
    if (repeated := pd.Series(labels, dtype=object).duplicated().to_numpy()).any():
        raise ValueError(f"More than one column is named {labels[repeated.argmax()]!r}.")
    return labels
