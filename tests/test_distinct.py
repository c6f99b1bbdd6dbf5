"""The short paths for repeated words must agree with pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from zoo.data.distinct import factorise

WORDS = st.builds(
    "".join, st.lists(st.sampled_from(["", "a", "é", "\0", "8 bytes!", "8 bytez!"]), max_size=4)
)


def assert_round_trip(column):
    codes, values = factorise(column)
    assert len(set(values)) == len(values)
    assert set(values) == set(column.dropna())
    assert_array_equal(codes < 0, column.isna())
    assert [values[code] for code in codes[codes >= 0]] == column.dropna().tolist()


@given(st.lists(st.lists(WORDS | st.none(), min_size=1, max_size=30), min_size=1, max_size=3))
def test_arrow_text_in_sliced_chunks(vocabularies):
    pytest.importorskip("pyarrow")
    rng = np.random.default_rng(0)
    chunks = [
        pd.Series(rng.choice(np.array(words, dtype=object), 2100), dtype="string[pyarrow]")[7:-3]
        for words in vocabularies
    ]
    assert_round_trip(pd.concat(chunks))


@pytest.mark.parametrize("dtype", ["str", object])
@pytest.mark.parametrize("n_words", [1, 126, 127, 128, 129, 3000])
def test_any_number_of_words(dtype, n_words):
    words = np.array([None, *[f"the same start {i}" for i in range(n_words)]], dtype=object)
    assert_round_trip(pd.Series(np.resize(words, 4000), dtype=dtype))


def test_equal_objects_are_one_value():
    cells = [float("1e3"), float("1e3"), "x", (1, 2), np.nan, None, pd.NA]
    assert_round_trip(pd.Series(cells * 400, dtype=object))
