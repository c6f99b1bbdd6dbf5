"""A pandas column of frozensets that makes them only when they are read.

A frozenset takes 200 to 700 bytes, and longer to make than its itemset takes to find.
"""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take
from pandas.api.indexers import check_array_indexer
from pandas.api.types import is_integer, is_list_like

from zoo.compiled.arrays import Array
from zoo.rules.baskets import Baskets, as_objects, from_lists, label_order
from zoo.rules.sets import Sets

_BATCH = 2000


def in_order(items: Iterable[Any]) -> list[Any]:
    """A set's items, in the order in which they are shown and saved."""
    listed = list(items)
    return [listed[at] for at in label_order(listed)]


def describe(items: Any) -> str:
    return f"{{{', '.join(map(str, in_order(items)))}}}" if isinstance(items, Set) else str(items)


def require_columns(rules: Any, names: Sequence[str]) -> None:
    if not isinstance(rules, pd.DataFrame):
        raise TypeError(f"rules must be a DataFrame of rules, not {type(rules).__name__}.")
    if absent := [name for name in names if name not in rules.columns]:
        raise ValueError(f"The rules lack the columns {absent}. They have {list(rules.columns)}.")


class Coded(NamedTuple):
    """Some rows of `sets`, whose members stand for `labels`."""

    sets: Sets
    labels: Array
    rows: Array

    def at(self, key: Any) -> "Coded":
        return self._replace(rows=self.rows[key])

    def frozensets(self) -> Iterator[frozenset[Any]]:
        for first in range(0, len(self.rows), _BATCH):
            starts, members = self.sets.take(self.rows[first : first + _BATCH])
            items = self.labels[members].tolist()
            yield from [frozenset(items[a:b]) for a, b in itertools.pairwise(starts.tolist())]

    def compare(self, operation: Callable[[Any, Any], Any], other: Set[Any]) -> Array:
        """Whether each side has items that the other lacks settles any comparison of two sets."""
        in_other = np.array([label in other for label in self.labels], np.int32)
        sets = self.sets.take(self.rows)
        shared = sets.to_matrix(len(self.labels)) @ in_other
        models: list[tuple[set[int], set[int]]] = [
            (set(), set()),
            (set(), {2}),
            ({1}, set()),
            ({1}, {2}),
        ]
        answers = np.array([operation(*model) for model in models])
        return answers[2 * (sets.sizes > shared) + (len(other) > shared)]


def as_baskets(column: pd.Series) -> Baskets:
    """A column of sets of items, of any dtype, as one basket a row."""
    if isinstance(column.array, ItemsetArray) and isinstance(coded := column.array.cells, Coded):
        matrix = coded.sets.take(coded.rows).to_matrix(len(coded.labels))
        return Baskets(matrix.tocsc(), coded.labels)
    return from_lists(column, f"Column {column.name!r}, row")


class ItemsetDtype(ExtensionDtype):
    name = "itemset"
    type = frozenset

    @classmethod
    def construct_array_type(cls) -> Any:
        return ItemsetArray

    def __repr__(self) -> str:
        return self.name

    def __str__(self) -> str:
        return "object"  # Parquet records this, and its readers refuse a name they do not know.


def _elementwise(operation: Callable[[Any, Any], Any], gives_sets: bool = False) -> Any:
    def apply(self: "ItemsetArray", other: Any) -> Any:
        if isinstance(other, pd.Series | pd.Index | pd.DataFrame):
            return NotImplemented
        if isinstance(self.cells, Coded) and isinstance(other, Set) and not gives_sets:
            return self.cells.compare(operation, other)
        others = (
            other if is_list_like(other, allow_sets=False) else itertools.repeat(other, len(self))
        )
        answers = (
            operation(a, b) if isinstance(a, Set) and isinstance(b, Set) else None
            for a, b in zip(self, others, strict=True)
        )
        return self._from_sequence(answers) if gives_sets else np.fromiter(answers, bool, len(self))

    return apply


class ItemsetArray(ExtensionArray):
    """Its values are frozensets, and its operators are theirs: `column >= {"milk"}`."""

    dtype = ItemsetDtype()
    # `Series.str` refuses an array of unknown type, unless these show that it holds objects.
    categories = as_objects([frozenset()])

    def __init__(self, cells: Coded | Array) -> None:
        """Cells stay coded unless one is changed or missing, or columns are joined."""
        self.cells = cells

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Any:
        return cls(as_objects([_as_cell(scalar) for scalar in scalars]))

    @classmethod
    def _from_factorized(cls, values: Array, original: Any) -> Any:
        return cls(values)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Any]) -> Any:
        return cls(np.concatenate([np.asarray(each) for each in to_concat]))

    def __len__(self) -> int:
        return len(self.cells.rows if isinstance(self.cells, Coded) else self.cells)

    def __iter__(self) -> Iterator[Any]:
        return self.cells.frozensets() if isinstance(self.cells, Coded) else iter(self.cells)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if not isinstance(self.cells, Coded):
            return np.array(self.cells, dtype, copy=copy)
        # Rules repeat their sides many times over, so equal sets become one object.
        shared: dict[Any, Any] = {}
        cells = np.fromiter(map(shared.setdefault, *itertools.tee(self)), object, len(self))
        return np.asarray(cells, dtype)

    def __arrow_array__(self, type: Any = None) -> Any:
        import pyarrow

        lists = [in_order(cell) if isinstance(cell, Set) else None for cell in self]
        return pyarrow.array(lists, type)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):  # pandas indexes a block's only axis with an Ellipsis beside it.
            (key,) = (part for part in key if part is not Ellipsis)
        key = check_array_indexer(self, key)
        if not isinstance(self.cells, Coded):
            return self.cells[key] if is_integer(key) else ItemsetArray(self.cells[key])
        if is_integer(key):
            return next(self.cells.at([key]).frozensets())
        return ItemsetArray(self.cells.at(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        many = is_list_like(value, allow_sets=False) and not is_integer(key)
        cells: Array = np.asarray(self)
        self.cells = cells
        cells[check_array_indexer(self, key)] = (
            self._from_sequence(value).cells if many else _as_cell(value)
        )

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Any:
        if isinstance(self.cells, Coded) and not (allow_fill and np.any(np.less(indices, 0))):
            return ItemsetArray(self.cells.at(np.asarray(indices, np.intp)))
        filling = {"allow_fill": allow_fill, "fill_value": _as_cell(fill_value)}
        return ItemsetArray(take(np.asarray(self), indices, **filling))

    def copy(self) -> Any:
        return ItemsetArray(self.cells if isinstance(self.cells, Coded) else self.cells.copy())

    def isna(self) -> Array:
        return np.zeros(len(self), bool) if isinstance(self.cells, Coded) else pd.isna(self.cells)

    @property
    def nbytes(self) -> int:
        if isinstance(self.cells, Coded):
            return self.cells.rows.nbytes + sum(array.nbytes for array in self.cells.sets)
        return self.cells.nbytes

    def map(self, mapper: Any, na_action: Any = None) -> Any:
        """By default pandas would cast the results back to this type, turning lists into sets."""
        return pd.Series(np.asarray(self)).map(mapper, na_action).array

    def value_counts(self, dropna: bool = True) -> pd.Series:
        return pd.Series(np.asarray(self)).value_counts(sort=False, dropna=dropna)

    def _formatter(self, boxed: bool = False) -> Callable[[Any], str]:
        return describe

    def _values_for_argsort(self) -> Array:
        """By size and then by items, since inclusion alone is no order to sort by."""
        cells = [cell if isinstance(cell, Set) else () for cell in self]
        rank = {item: at for at, item in enumerate(in_order(set().union(*cells)))}
        return as_objects([(len(cell), *sorted(map(rank.__getitem__, cell))) for cell in cells])

    def _explode(self) -> tuple[Array, Array]:
        lists = [in_order(cell) if isinstance(cell, Set) and cell else [np.nan] for cell in self]
        return as_objects([*itertools.chain(*lists)]), np.fromiter(map(len, lists), np.intp)

    def _str_len(self) -> Array:
        if isinstance(self.cells, Coded):
            return self.cells.sets.sizes[self.cells.rows]
        return pd.Series(self.cells).str.len().to_numpy()

    def _str_join(self, sep: str) -> Array:
        joined = [sep.join(map(str, in_order(x))) if isinstance(x, Set) else x for x in self]
        return as_objects(joined)

    __eq__ = _elementwise(operator.eq)
    __le__, __lt__ = _elementwise(operator.le), _elementwise(operator.lt)
    __ge__, __gt__ = _elementwise(operator.ge), _elementwise(operator.gt)
    __or__ = _elementwise(operator.or_, gives_sets=True)
    __and__ = _elementwise(operator.and_, gives_sets=True)
    __sub__ = _elementwise(operator.sub, gives_sets=True)


def _as_cell(value: Any) -> Any:
    if isinstance(value, Set):
        return frozenset(value)
    if pd.isna(value) is True:
        return np.nan
    raise TypeError(f"A column of itemsets holds sets of items, not {value!r}.")
