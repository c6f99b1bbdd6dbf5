"""Every form of baskets gives one table, and bad input gets an error that names its cause."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from pandas.testing import assert_frame_equal

import zoo

pytestmark = pytest.mark.xdist_group("rules")

NAMES = ["tea", "milk", "jam", "unsold"]
LISTS = [["tea", "milk", "tea"], [], ["jam", "milk"], ["milk", "tea", "jam"], ["tea"], ["jam"]]
QUANTITIES = np.array([[basket.count(name) for name in NAMES] for basket in LISTS])
FRAME = pd.DataFrame(QUANTITIES > 0, columns=NAMES)
LONG = pd.Series(LISTS).explode().rename_axis("basket").reset_index(name="item")
# Unsorted, with a repeated entry and a stored zero.
UNTIDY = scipy.sparse.csr_array(
    ([1, 1, 1, 0, *[1] * 7], [1, 0, 0, 3, 2, 1, 1, 0, 2, 0, 2], [0, 3, 4, 6, 9, 10, 11])
)
FORMS = {
    "sets": (list(map(set, LISTS)), {}),
    "reversed": (LISTS[::-1], {}),
    "arrays": ([np.array(basket, str) for basket in LISTS], {}),
    "series": (pd.Series(LISTS, list("uvwxyz")), {}),
    "mapping": (dict(enumerate(LISTS)), {}),
    "booleans": (FRAME, {}),
    "ones": (FRAME.astype(float).iloc[:, ::-1], {}),
    "nullable": (FRAME.astype("boolean"), {}),
    "objects": (FRAME.astype(object), {}),
    "sparse frame": (FRAME.astype(pd.SparseDtype(bool)), {}),
    "filled with yes": (FRAME.astype(pd.SparseDtype(bool, True)), {}),
    "from floats": (
        pd.DataFrame.sparse.from_spmatrix(scipy.sparse.csr_array(FRAME * 1.0), columns=NAMES),
        {},
    ),
    "array": (FRAME.to_numpy(), {"item_names": NAMES}),
    "quantities": (scipy.sparse.csc_matrix(QUANTITIES), {"item_names": np.array(NAMES)}),
    "untidy": (UNTIDY, {"item_names": NAMES}),
    "long": (LONG, {}),
    "named long": (
        LONG.set_axis(["order", "product"], axis=1).astype("category")[::-1].assign(price=2.5),
        {"basket": "order", "item": "product"},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table_and_is_not_changed(form):
    baskets, options = FORMS[form]
    before = repr(baskets)
    for mine in (zoo.frequent_itemsets, zoo.association_rules):
        found = mine(baskets, 0.1, **options)
        assert_frame_equal(found, mine(LISTS, 0.1), check_exact=True)
    assert {type(item) for items in found["antecedents"] for item in items} == {str}
    assert repr(baskets) == before
    assert UNTIDY.indices[:4].tolist() == [1, 0, 0, 3]


def test_a_repeat_counts_once_and_an_empty_basket_counts():
    found = zoo.frequent_itemsets((iter(basket) for basket in LISTS), 0.5)
    assert found.values.tolist() == [[{name}, 0.5, 3] for name in ("jam", "milk", "tea")]


@pytest.mark.parametrize(
    "items",
    [[0, 1], [10**15, 3], [2**64 - 1, 2**63], [2**70, -1], [1, "1"], [1, 1.5], [(1, 2), ("a",)]],
)
@pytest.mark.parametrize("copies", [1, 20])
def test_items_come_back_as_they_were_given(items, copies):
    found = zoo.frequent_itemsets([items] * copies, 1)
    assert set(found["itemsets"]) == {frozenset(x) for x in (items[:1], items[1:], items)}
    assert set(map(type, found["itemsets"].iloc[-1])) == set(map(type, items))


def test_a_lone_purchase_is_one_item():
    assert zoo.frequent_itemsets([["tea"]], 1)["itemsets"].tolist() == [{"tea"}]


def test_a_sparse_matrix_stays_sparse():
    matrix = scipy.sparse.random_array((100_000, 50_000), density=6e-5, rng=0)
    expected = (np.bincount(matrix.col) >= 12).sum()
    zoo.frequent_itemsets(matrix, min_count=12)
    tracemalloc.start()
    assert len(zoo.frequent_itemsets(matrix, min_count=12)) == expected
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.parametrize(
    ("baskets", "options", "message"),
    [
        ([], {}, "no baskets"),
        (FRAME.head(0), {}, "no baskets"),
        ("baskets.csv", {}, "not str"),
        ([["tea"], "milk,jam"], {}, "Basket 1 is 'milk,jam', not a list of items. Split"),
        ([[1], 2], {}, "Basket 1 is 2"),
        ([{"tea": False}], {}, "Basket 0 is {'tea': False}"),
        (pd.Series([["tea"], None], ["x", "y"]), {}, "Basket y is None"),
        ([["tea"], ["jam", np.nan]], {}, r"Basket 1 holds a missing value \(nan\)"),
        ([[1], [2, None]], {}, r"Basket 1 holds a missing value \(None\)"),
        ([["tea", ["jam"]]], {}, r"Basket 0: \['jam'\] cannot be an item"),
        (FRAME.values.tolist(), {}, "only items are True and False"),
        (FRAME.astype(int).values.tolist(), {}, "only items are 1 and 0"),
        (pd.DataFrame(QUANTITIES, columns=NAMES), {}, "Column 'tea', row 0: 2 is not True"),
        (FRAME.astype("boolean").shift(-1), {}, "Column 'tea', row 5: <NA>.*fillna"),
        (LONG.set_axis(["order", "product"], axis=1), {}, "basket= and item="),
        (FRAME[["tea", "tea"]], {}, "More than one column is named 'tea'"),
        (LONG, {"basket": "order", "item": "item"}, "basket must name one column, not 'order'"),
        (LONG, {"basket": "basket"}, "item must name one column"),
        (LONG, {"basket": "item", "item": "item"}, "both name"),
        (LONG.shift(1), {}, "Column 'basket', row 0: the basket is missing"),
        (pd.DataFrame({"basket": range(6), "item": LISTS}), {}, "pass that column alone"),
        (LISTS, {"basket": "basket"}, "not a DataFrame"),
        (LISTS, {"item_names": NAMES}, "not a matrix"),
        (QUANTITIES, {}, "Column 0, row 0: 2 is not 0 or 1"),
        (np.ones(3), {}, r"shape \(3,\)"),
        (-UNTIDY, {"item_names": NAMES}, "Column '.*', row 0: -. is not a quantity"),
        (UNTIDY, {"item_names": NAMES[:3]}, "3 names for 4 columns"),
        (pd.DataFrame({"itemsets": [{"a"}], "support": 1}), {}, "itemsets=table"),
        (LISTS, {"min_support": 2}, "from 0 to 1, not 2. For a number of baskets, use min_count"),
        (LISTS, {"min_support": 0}, "above 0"),
        (LISTS, {"min_support": np.nan}, "not nan"),
        (LISTS, {"min_support": None}, "Give one of"),
        (LISTS, {"min_count": 2}, "Give one of"),
        (LISTS, {"min_confidence": "high"}, "min_confidence must be a number"),
        (LISTS, {"max_length": 0}, "max_length must be a whole number"),
        (LISTS, {"max_consequents": 1.5}, "max_consequents must be a whole number"),
        (LISTS, {"algorithm": "eclat"}, "'auto', 'apriori', 'fpgrowth', not 'eclat'"),
        (LISTS, {"kind": "open"}, "kind must be one of"),
        (LISTS, {"intervals": 0.9}, "rule_intervals"),
        (LISTS, {"itemsets": LISTS}, "column named 'itemsets'"),
        (LISTS, {"itemsets": pd.DataFrame({"itemsets": ["tea"]})}, "Column 'itemsets', row 0"),
    ],
)
def test_bad_input_is_named(baskets, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        zoo.association_rules(baskets, **{"min_support": 0.1} | options)
