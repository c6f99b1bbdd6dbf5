"""A regression's inputs and response, neither of which may have gaps."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.labels import read_vector
from zoo.data.reading import read_table
from zoo.data.table import Data


def require_complete(data: Data, source: Any) -> None:
    """Refuse a missing cell, by its column and by the row's name in the user's table."""
    if data.incomplete:
        row, column = np.unravel_index(np.isnan(data.matrix).argmax(), data.matrix.shape)
        name = source.index[row] if isinstance(source, pd.DataFrame | pd.Series) else row
        raise ValueError(
            f"Column {data.columns[column]!r}, row {name}: the value is missing (NaN). "
            "A regression needs every input and response: drop the row, or fill it in."
        )


def with_targets(data: Data, y: Any) -> Data:
    """The table with a number for each row."""
    index = y.index if isinstance(y, pd.DataFrame | pd.Series) else None
    name = y.name if isinstance(y, pd.Series) and y.name is not None else "y"
    frame = pd.DataFrame({name: read_vector(y, len(data))}, index=index)
    column = read_table(frame)
    require_complete(column, frame)
    return replace(data, targets=np.array(column.matrix[:, 0], dtype=np.float64))
