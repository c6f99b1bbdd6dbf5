"""Turn what a user passes into `Data`, or say exactly what is wrong with it."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from zoo.compiled.arrays import Array
from zoo.data.table import Data

LARGEST_VALUE = 1e100
"""Beyond this, sums of squares could overflow."""


def read_table(X: Any, sample_weight: Any = None, *, like: Data | None = None) -> Data:
    """Check an array, a list of rows or a data frame of numbers.

    With `like`, the table must have that one's columns. Named columns are matched by name.
    """
    if scipy.sparse.issparse(X):
        raise TypeError("This model needs dense data, not a sparse matrix: pass X.toarray().")
    if isinstance(X, pd.Series):
        X = X.to_numpy() if X.name is None else X.to_frame()
    if isinstance(X, pd.DataFrame):
        frame = X if like is None or not like.named else _match_columns(X, like.columns)
        _require_cells(frame.shape)
        if frame.columns.has_duplicates:
            repeated = frame.columns[frame.columns.duplicated()][0]
            raise ValueError(f"X has more than one column named {repeated!r}.")
        columns, index, values = tuple(frame.columns), frame.index, _frame_values(frame)
    else:
        values = _array_values(X)
        columns, index = tuple(range(values.shape[1])), range(len(values))
    if like is not None and len(columns) != like.n_columns:
        raise ValueError(
            f"X has {len(columns)} features, but the model is expecting {like.n_columns} "
            "features as input. Reshape your data to one row an observation."
        )
    if not (values.flags.c_contiguous or values.flags.f_contiguous):
        values = np.ascontiguousarray(values)
    _require_finite(values, columns, index)
    weights = None if sample_weight is None else _read_weights(sample_weight, len(values))
    if like is not None:
        return Data(values, like.columns, like.named, weights)
    return Data(values, columns, isinstance(X, pd.DataFrame), weights)


def _match_columns(frame: pd.DataFrame, columns: tuple[Hashable, ...]) -> pd.DataFrame:
    if tuple(frame.columns) == columns:
        return frame
    absent = [column for column in columns if column not in frame.columns]
    if absent:
        raise ValueError(
            f"X lacks the columns {absent}, which the model was fitted on. "
            f"It has {list(frame.columns)}."
        )
    return frame[list(columns)]


def _require_cells(shape: tuple[int, ...]) -> None:
    for count, what in zip(shape, ("sample(s)", "feature(s)"), strict=True):
        if count == 0:
            raise ValueError(
                f"X is empty: 0 {what} (shape={shape}) while a minimum of 1 is required."
            )


def _array_values(X: Any) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan)
    try:
        values = np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of X differ in length.") from error
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim != 2:
        raise ValueError(f"X must be a table of rows and columns, but has shape {values.shape}.")
    _require_cells(values.shape)
    if values.dtype.kind not in "biuf":
        return _frame_values(pd.DataFrame(values))
    return values if values.dtype == np.float32 else values.astype(np.float64, copy=False)


def _frame_values(frame: pd.DataFrame) -> Array:
    dtypes = frame.dtypes.tolist()
    if all(dtype == np.float32 for dtype in dtypes):
        return frame.to_numpy()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return frame.to_numpy(dtype=np.float64)
    return np.stack([_column_values(column) for _, column in frame.items()]).T


def _column_values(column: pd.Series) -> Array:
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {column.name!r} is {column.dtype}.")
    if column.dtype.kind not in "biuf":
        cells = column.astype(object)
        column = pd.to_numeric(cells, errors="coerce")
        odd = np.flatnonzero(column.isna() & cells.notna())
        if len(odd):
            raise ValueError(
                f"Column {column.name!r}, row {column.index[odd[0]]}: "
                f"{cells.iloc[odd[0]]!r} is not a number."
            )
    return column.to_numpy(dtype=np.float64, na_value=np.nan)


def _require_finite(values: Array, columns: Sequence[Hashable], index: Sequence[Any]) -> None:
    if float(values.min()) >= -LARGEST_VALUE and float(values.max()) <= LARGEST_VALUE:
        return
    row, column = np.argwhere(~(np.abs(values, dtype=np.float64) <= LARGEST_VALUE))[0]
    value = values[row, column]
    if np.isnan(value):
        cause = "the value is missing (NaN). Drop or fill the incomplete rows."
    elif np.isinf(value):
        cause = f"the value is infinite ({value})."
    else:
        cause = f"{value} is beyond the limit of {LARGEST_VALUE:g}. Rescale the column."
    raise ValueError(f"Column {columns[column]!r}, row {index[row]}: {cause}")


def _read_weights(sample_weight: Any, n_rows: int) -> Array:
    weights = np.array(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {n_rows} rows: "
            "give one weight a row."
        )
    odd = np.flatnonzero(~((weights >= 0) & (weights <= LARGEST_VALUE)))
    if len(odd):
        raise ValueError(
            f"sample_weight is {weights[odd[0]]} at row {odd[0]}: "
            "weights must be finite and not negative."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to fit.")
    return weights
