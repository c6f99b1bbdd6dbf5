"""Repeated rows of discrete cells, as weights."""

import math

import numpy as np
import pandas as pd

from zoo.data.table import Data

_WORTH_IT = 0.8
"""The share of distinct rows below which sweeps save more than collapsing costs."""


def collapse(data: Data) -> Data:
    """The distinct rows with their total weights, where that pays; otherwise the table itself."""
    schema = data.schema
    if data.is_sparse or data.summary or set(schema.kinds) - {"bernoulli", "categorical"}:
        return data
    # A row's key is its cells as digits. A missing cell, or an unknown label, is a digit too.
    bases = [len(schema.levels.get(at, "01")) + data.incomplete for at in range(data.n_columns)]
    n_labels = 1 if data.labels is None else data.labels.max() + 2
    if math.prod(bases) * int(n_labels) > 2**53:
        return data
    places = np.cumprod([n_labels, *bases[:-1]], dtype=np.float64)
    keys = np.zeros(len(data)) if data.labels is None else data.labels + 1.0
    for first, chunk in data.chunks():
        digits = np.fmax(chunk.matrix + 1, 0) if data.incomplete else chunk.matrix
        keys[first : first + len(chunk)] += np.einsum("nd,d->n", digits, places)
    patterns, distinct = pd.factorize(keys.astype(np.int64))
    if len(distinct) > _WORTH_IT * len(data):
        return data
    examples = np.empty(len(distinct), dtype=np.intp)
    examples[patterns] = np.arange(len(data))
    return data.take(examples, np.bincount(patterns, data.weights).astype(np.float64))
