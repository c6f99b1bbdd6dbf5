"""The family of each kind of column."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from zoo.data import Data, Schema
from zoo.families.base import Family
from zoo.families.bernoulli import Bernoulli
from zoo.families.categorical import Categorical
from zoo.families.gaussian import Gaussian
from zoo.families.multinomial import Multinomial
from zoo.families.product import Part, Product

KINDS: dict[str, type[Family]] = {
    "gaussian": Gaussian,
    "bernoulli": Bernoulli,
    "categorical": Categorical,
    "multinomial": Multinomial,
}


def family_of(data: Data) -> Family:
    """Independent columns, each of the kind that the table's schema gives it."""
    kinds = data.schema.kinds
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise ValueError(f"A column's kind is 'auto' or one of {list(KINDS)}, not {unknown[0]!r}.")
    if len(kinds) == 1:
        return KINDS[next(iter(kinds))].of_columns(data)
    columns = {kind: tuple(kinds[kind]) for kind in KINDS if kind in kinds}
    *parts, whole = (
        Part(KINDS[kind].of_columns(data.select(at)), at, kind) for kind, at in columns.items()
    )
    for part in reversed(parts):
        whole = Part(Product(part, whole), tuple(sorted(part.columns + whole.columns)))
    return whole.family


def change_kinds(schema: Schema, statistics: Any, data: Data) -> Any:
    """Earlier statistics for a batch that shows some columns not to be Bernoulli after all."""
    before = dict(_by_kind(schema, statistics))
    zeros, ones = np.moveaxis(before["bernoulli"].outcomes, 2, 0)
    seen, was = before["bernoulli"].seen, {at: i for i, at in enumerate(schema.kinds["bernoulli"])}
    family = family_of(data)
    after = family.no_statistics(seen.rows.shape, data)
    for kind, new in _by_kind(data.schema, after):
        columns = data.schema.kinds[kind]
        moved = [(i, was[at]) for i, at in enumerate(columns) if at in was]
        to, of = np.array(moved, dtype=np.intp).reshape(-1, 2).T
        counts = (zeros + ones)[..., of]
        if kind == "bernoulli":
            new.seen.rows[:], new.seen.counts[:] = (
                seen.rows,
                seen.counts[..., [*of, *of + len(was)]],
            )
        elif kind == "gaussian":
            shares = ones[..., of] / np.where(counts > 0, counts, 1)
            sources = counts, shares, (zeros[..., of] * shares)[..., None, None]
            for index, target in enumerate(new):
                target[:, :, to] = sources[index]
                if kind in before:
                    target[:, :, np.setdiff1d(range(len(columns)), to)] = before[kind][index]
        elif counts.any():
            name = schema.columns[columns[to[counts.any(axis=(0, 1)).argmax()]]]
            raise ValueError(
                f"Column {name!r} held numbers in earlier batches, and now holds text."
            )
        elif kind in before:
            old = before[kind]
            if kind == "categorical":
                known = Categorical(tuple(schema.levels.get(at, ()) for at in columns))
                old = Categorical.of_columns(data.select(tuple(columns))).adopt(known, old)
            new.counts[:], new.rows[:], new.orders[:] = old[:3]
    return after


def _by_kind(schema: Schema, statistics: Any) -> Iterator[tuple[str, Any]]:
    *kinds, last = (kind for kind in KINDS if kind in schema.kinds)
    for kind in kinds:
        own, statistics = statistics
        yield kind, own
    yield last, statistics
