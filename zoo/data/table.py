"""A checked table of rows."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from zoo.compiled.arrays import Array
from zoo.data.rows import DenseRows

_CHUNK_CELLS = 1 << 15
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Data:
    """Finite numbers in rows and columns. It shares the user's memory and never writes to it."""

    values: Array
    columns: tuple[Hashable, ...]
    named: bool = False
    """Whether the user named the columns; if not, they are numbered."""
    weights: Array | None = None
    """How many times each row counts; None for once."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_columns(self) -> int:
        return self.values.shape[1]

    @property
    def rows(self) -> DenseRows:
        """The view that kernels read."""
        return DenseRows.of(self.values)

    @property
    def row_weights(self) -> Array:
        """`weights`, with ones in place of None."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def total_weight(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    @cached_property
    def n_counted(self) -> int:
        """The number of rows whose weight is not zero."""
        return len(self) if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def unit_weight(self) -> float:
        """The weight that stands for one row: 1, unless the weights were scaled to less."""
        return min(1.0, self.total_weight / self.n_counted)

    def coords(self, **sizes: int) -> dict[str, Any]:
        """Labels for the axes of PyMC's and ArviZ's arrays; `sizes` adds numbered ones."""
        numbered = all(isinstance(column, int) for column in self.columns)
        labels = list(self.columns) if numbered else [str(column) for column in self.columns]
        axes = {name: np.arange(size) for name, size in {"row": len(self), **sizes}.items()}
        return {"feature": labels, "other_feature": labels, **axes}

    def chunks(self) -> Iterator[tuple[int, "Data"]]:
        """Runs of rows that are small enough to copy, each with the number of its first row."""
        size = _CHUNK_CELLS // self.n_columns + 1
        for first in range(0, len(self), size):
            rows = slice(first, first + size)
            yield first, self.take(rows, None if self.weights is None else self.weights[rows])

    def take(self, rows: Array | slice, weights: Array | None) -> "Data":
        """The chosen rows, with new weights."""
        return replace(self, values=np.ascontiguousarray(self.values[rows]), weights=weights)

    def thin(self, size: int) -> "Data":
        """At most `size` rows that stand for all, with the same total weight and no randomness.

        Weights act exactly as repeats would. Steps of the golden ratio cover the table evenly
        and fall in step with no period in its order.
        """
        if self.total_weight <= size * self.unit_weight:
            if self.weights is None:
                return self
            counted = np.flatnonzero(self.weights)
            return self.take(counted, self.weights[counted])
        marks = np.arange(1, size + 1) * _GOLDEN_RATIO % 1 * self.total_weight
        if self.weights is not None:
            marks = np.searchsorted(np.cumsum(self.weights), marks, side="right")
        rows, repeats = np.unique(marks.astype(np.intp), return_counts=True)
        return self.take(rows, repeats * (self.total_weight / size))
