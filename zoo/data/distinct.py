"""A column as codes and the distinct values that they number.

Hashing text is most of the cost of fitting a discrete model to a data frame. pandas does the
general case; the two usual ways to hold a few words many times over each have a shorter path.
"""

from typing import Any

import numpy as np
import pandas as pd

from zoo.compiled.arrays import Array
from zoo.compiled.jit import kernel

_LEAST_ROWS = 2000
_MOST_WORDS = 127
_SLOT_BITS = 10
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], dtype=np.uint64)


def factorise(column: pd.Series) -> tuple[Array, list[Any]]:
    """Narrow codes, with -1 for a missing cell, and their values. A category keeps all its own."""
    cells, found = column.array, None
    if isinstance(cells, pd.Categorical):
        return cells.codes, cells.categories.tolist()
    if len(column) >= _LEAST_ROWS and column.dtype == object:
        found = _by_identity(column.to_numpy())
    elif len(column) >= _LEAST_ROWS and isinstance(cells, pd.arrays.ArrowStringArray):
        found = _by_bytes(cells)
    codes, values = found or pd.factorize(column)
    return codes.astype(np.min_scalar_type(-1 - len(values)), copy=False), values.tolist()


def _by_identity(cells: Array) -> tuple[Array, Array] | None:
    """Readers reuse one object for a repeated word, so few objects need hashing."""
    addresses = np.frombuffer(cells.tobytes(), dtype=np.intp)
    if len(pd.unique(addresses[:_LEAST_ROWS])) > _LEAST_ROWS / 2:
        return None
    objects, distinct = pd.factorize(addresses)
    examples = np.empty(len(distinct), dtype=np.intp)
    examples[objects] = np.arange(len(cells))
    codes, values = pd.factorize(cells[examples])
    return codes[objects], values


def _by_bytes(cells: Any) -> tuple[Array, Array] | None:
    """Read Arrow's buffers in place, if they hold only a few distinct words."""
    codes, words, first = np.empty(len(cells), dtype=np.int8), dict[str, int](), 0
    for chunk in filter(len, cells.__arrow_array__().chunks):
        if str(chunk.type) != "large_string":
            return None
        _, offsets, text = chunk.buffers()
        bounds = np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset)
        padded = b"".join([text[bounds[0] : bounds[-1]] if text else b"", bytes(8)])
        eights = np.ndarray(len(padded) - 7, np.uint64, padded, strides=(1,))
        own, first = codes[first : first + len(chunk)], first + len(chunk)
        missing = chunk.is_null().to_numpy(False) if chunk.null_count else np.empty(0, dtype=bool)
        rows = _number_words(eights, bounds, missing, own)
        numbers = [words.setdefault(chunk[row].as_py(), len(words)) for row in rows.tolist()]
        if max(len(rows), len(words)) >= _MOST_WORDS:
            return None
        if numbers != list(range(len(numbers))):
            own[:] = np.array([*numbers, -1], dtype=np.int8).take(own)
    return codes, np.array(list(words), dtype=object)


@kernel
def _number_words(eights: Array, bounds: Array, missing: Array, codes: Array) -> Array:
    """Return each word's first row, giving up at `_MOST_WORDS`. `eights[i]` is 8 bytes from i."""
    slots, firsts, n_words = np.full(1 << _SLOT_BITS, -1), np.empty(_MOST_WORDS, np.intp), 0
    keys, lengths = np.empty(_MOST_WORDS, np.uint64), np.empty(_MOST_WORDS, np.intp)
    for row in range(len(codes)):
        start, length = bounds[row] - bounds[0], bounds[row + 1] - bounds[row]
        if len(missing) and missing[row]:
            codes[row] = -1
            continue
        key = eights[np.uint64(start)] & _MASKS[np.uint64(min(length, 8))]
        mixed = key ^ (eights[start + length - 8] >> np.uint64(1)) if length > 8 else key
        slot = mixed * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _SLOT_BITS)
        while slots[slot] >= 0:
            word = np.uint64(slots[slot])
            same, at = keys[word] == key and lengths[word] == length, length - 8
            while same and at > 0:
                same, at = (
                    eights[start + at] == eights[bounds[firsts[word]] - bounds[0] + at],
                    at - 8,
                )
            if same:
                break
            slot = (slot + np.uint64(1)) % np.uint64(len(slots))
        if slots[slot] < 0:
            slots[slot], firsts[n_words], keys[n_words], lengths[n_words] = (
                n_words,
                row,
                key,
                length,
            )
            n_words += 1
            if n_words == _MOST_WORDS:
                break
        codes[row] = slots[slot]
    return firsts[:n_words]
