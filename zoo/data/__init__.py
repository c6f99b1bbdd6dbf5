"""Users' arrays, frames and options, checked and made ready for the kernels."""

from zoo.data.options import read_count, read_hyperparameter
from zoo.data.reading import read_table
from zoo.data.table import Data

__all__ = ["Data", "read_count", "read_hyperparameter", "read_table"]
