"""What a table's columns are, so that later tables can be read, and new rows written, alike."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from zoo.compiled.arrays import Array


@dataclass(frozen=True, eq=False)
class Schema:
    """Columns are referred to by position. A categorical cell is stored as its level's number."""

    columns: Sequence[Hashable] = ()
    named: bool = False
    """Whether the user named the columns; if not, they are numbered."""
    kinds: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The columns of each kind."""
    levels: Mapping[int, tuple[Hashable, ...]] = field(default_factory=dict)
    declared: frozenset[int] = frozenset()
    """The columns whose levels the user gave, which never gain more."""
    booleans: frozenset[int] = frozenset()
    guessed: frozenset[int] = frozenset()
    """The columns that are Bernoulli only because they have shown nothing but 0 and 1."""
    classes: Array | None = None
    sparse: bool = False
    unknown_is_missing: bool = False
    counts_are_presence: bool = False

    def labels(self, columns: Sequence[int] | None = None) -> list[Any]:
        """Names for an axis of columns."""
        chosen = self.columns if columns is None else [self.columns[at] for at in columns]
        if all(isinstance(column, int) for column in chosen):
            return list(chosen)
        return [str(column) for column in chosen]

    def decode(self, matrix: Any) -> Any:
        """Rows in the form that the user's table had."""
        if self.sparse:
            return scipy.sparse.csr_array(matrix)
        if not (self.named or self.levels or self.booleans):
            return matrix
        frame = pd.DataFrame(matrix, columns=list(self.columns), copy=False)
        for at, levels in self.levels.items():
            codes = np.nan_to_num(matrix[:, at], nan=-1).astype(np.intp)
            frame.isetitem(at, pd.Categorical.from_codes(codes, list(levels)))
        for at in self.booleans:
            frame.isetitem(at, matrix[:, at] == 1)
        return frame if self.named else frame.astype(object).infer_objects().to_numpy()
