"""Tables of itemsets or rules as CSV files that read back exactly."""

import json
from collections.abc import Set
from os import PathLike
from typing import IO, Any

import numpy as np
import pandas as pd

from zoo.rules.baskets import as_objects
from zoo.rules.column import ItemsetArray, in_order

type File = str | PathLike[str] | IO[str]

_SET_COLUMNS = ("itemsets", "antecedents", "consequents")
# From pandas 3.1, floats are always read exactly, and asking for it warns.
_EXACT_FLOATS = (
    {} if np.lib.NumpyVersion(pd.__version__) >= "3.1.0" else {"float_precision": "round_trip"}
)


def save_rules(table: pd.DataFrame, path: File) -> None:
    """Write a table of rules or of itemsets as CSV, without its index.

    Each set is a JSON array, so commas and quotes in an item are safe, 1 stays apart from "1", and
    no item starts a spreadsheet formula. Items must be text, numbers or tuples of them.
    """
    names = _set_columns(table, "The table")
    written = table.assign(**{name: [_as_json(items) for items in table[name]] for name in names})
    written.to_csv(path, index=False)


def load_rules(path: File) -> pd.DataFrame:
    """Read a table of rules or of itemsets that `save_rules` wrote."""
    table = pd.read_csv(path, **_EXACT_FLOATS)
    if table.empty:
        table = table.astype({name: np.int64 if name == "count" else float for name in table})
    for name in _set_columns(table, "The file"):
        codes, texts = table[name].factorize(use_na_sentinel=False)
        sets = as_objects([_from_json(text) for text in texts])
        if (odd := pd.isna(sets)[codes]).any():
            row = odd.argmax()
            raise ValueError(
                f"Column {name!r}, row {row}: {texts[codes[row]]!r:.60} is not a JSON array of "
                "items. Write the file with zoo.save_rules."
            )
        table[name] = ItemsetArray(sets[codes])
    return table


def _set_columns(table: Any, subject: str) -> list[str]:
    if names := [name for name in _SET_COLUMNS if name in getattr(table, "columns", ())]:
        return names
    raise ValueError(f"{subject} has none of the columns {', '.join(map(repr, _SET_COLUMNS))}.")


def _as_plain(item: Any) -> Any:
    if isinstance(item, np.integer):
        return int(item)
    raise TypeError(f"The item {item!r} cannot be saved. Use text, numbers or tuples of them.")


_encoder = json.JSONEncoder(ensure_ascii=False, default=_as_plain)


def _as_json(items: Any) -> str:
    if not isinstance(items, Set):
        raise TypeError(f"{items!r:.60} is not a set of items.")
    return _encoder.encode(in_order(items))


def _from_json(text: Any) -> frozenset[Any] | None:
    try:
        items = json.loads(text)
        return frozenset(_as_item(items)) if isinstance(items, list) else None
    except (TypeError, ValueError, RecursionError):
        return None


def _as_item(value: Any) -> Any:
    return tuple(map(_as_item, value)) if isinstance(value, list) else value
