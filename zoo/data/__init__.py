"""Users' arrays, frames and options, checked and made ready for the kernels."""

from zoo.data.options import read_count, read_hyperparameter
from zoo.data.reading import read_table, read_weights
from zoo.data.schema import Schema
from zoo.data.table import Data, Summary

__all__ = [
    "Data",
    "Schema",
    "Summary",
    "read_count",
    "read_hyperparameter",
    "read_table",
    "read_weights",
]
