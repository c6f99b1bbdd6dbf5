"""What is done with a table of rules: intervals, the filter, pandas, files and the plot."""

import io
import operator
import pickle
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import stats

import zoo
from tests.test_rules import FIVE_BASKETS, shop, small_baskets

pytestmark = pytest.mark.xdist_group("rules")

SIDES = ["antecedents", "consequents"]
TABLES = [
    (3, 0, 0, 9997),
    (3, 1, 0, 1),
    (1, 0, 0, 0),
    (19, 2, 773, 9041),
    (5, 900, 2, 40),
    (40_000, 30_000, 11, 20),
    (2500, 2400, 2500, 2600),
]


def one_rule(both, left, right, neither):
    baskets = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [both, left, right, neither], axis=0)
    rules = zoo.association_rules(baskets, None, 0, min_count=1)
    return rules[rules["antecedents"] == {0}]


@pytest.fixture
def rules():
    return zoo.association_rules(FIVE_BASKETS, 0.4, 0.6)


@pytest.mark.parametrize("counts", TABLES)
@pytest.mark.parametrize(
    ("probability", "concentration", "lift_prior"),
    [(0.95, 1, "uniform"), (0.5, 0.5, "uniform"), (0.99, 0.1, "uniform"), (0.9, 1, "independence")],
)
def test_intervals_match_scipy(counts, probability, concentration, lift_prior):
    options = {"concentration": concentration, "lift_prior": lift_prior}
    rule = zoo.rule_intervals(one_rule(*counts), probability, **options).iloc[0]
    beta = stats.beta(counts[0] + concentration, counts[1] + concentration)
    assert (rule.confidence_low, rule.confidence_high) == pytest.approx(beta.interval(probability))

    prior = np.ones(4)
    if lift_prior == "independence":
        prior = stats.contingency.expected_freq(np.reshape(counts, (2, 2)) + 0.5).ravel()
    n_draws, tail = 400_000, (1 - probability) / 2
    posterior = stats.dirichlet(concentration * prior / prior.min() + counts)
    both, left, right, neither = posterior.rvs(n_draws, random_state=0).T
    lifts = both / (both + left) / (both + right)
    beyond = (lifts < rule.lift_low).mean(), (lifts > rule.lift_high).mean()
    # The manual promises 0.003 of probability, or a tenth of a smaller tail. The draws add noise.
    allowed = min(0.003, tail / 10) + 4 * np.sqrt(tail / n_draws)
    assert beyond == pytest.approx((tail, tail), abs=allowed)
    assert rule.prob_lift_above_1 == pytest.approx(
        (both * neither > left * right).mean(), abs=0.004
    )


@given(st.integers(1, 40), *[st.integers(0, 5) | st.integers(0, 3000)] * 3)
def test_the_probability_of_lift_is_a_hypergeometric_tail(both, left, right, neither):
    """Altham (1969): under whole-number priors, it is Fisher's exact test of a nearby table."""
    found = zoo.rule_intervals(one_rule(both, left, right, neither))["prob_lift_above_1"].item()
    exact = stats.fisher_exact([[both, left + 1], [right + 1, neither]], "less").pvalue
    assert found == pytest.approx(exact, abs=1e-5)


def test_a_rule_seen_three_times_no_longer_tops_the_list():
    baskets = [["caviar", "vodka"]] * 3 + [["tea", "milk"]] * 180 + [["tea"]] * 20 + [["jam"]] * 800
    plain = zoo.association_rules(baskets, min_count=3)
    assert plain["count"].tolist() == [3, 3, 180, 180]
    ranked = zoo.association_rules(baskets, min_count=3, intervals=True)
    assert ranked["count"].tolist() == [180, 180, 3, 3]
    sceptical = zoo.rule_intervals(plain, lift_prior="independence")
    assert sceptical.nlargest(4, "lift_low")["count"].tolist() == [180, 180, 3, 3]
    assert "lift_low" not in plain


def test_a_rule_gets_the_same_intervals_in_any_company():
    every = zoo.association_rules(shop(2000, 30, 6), 0.005, 0.1, intervals=True)
    assert_frame_equal(
        zoo.rule_intervals(every[::7]), every[::7].reset_index(drop=True), rtol=1e-12
    )
    assert_frame_equal(zoo.rule_intervals(every.head(0)), every.head(0))


@given(small_baskets, st.sampled_from(["confidence", "leverage"]), st.integers(1, 3), st.booleans())
def test_redundancy_matches_brute_force(baskets, by, step, as_objects):
    table = zoo.association_rules(baskets, 0.2, 0.3, max_length=5)[::-step]
    scores = {}
    for left, right, score in table[[*SIDES, by]].values:
        scores.setdefault(right, []).append((left, score))
    kept = [
        not any(simpler < left and other >= score for simpler, other in scores[right])
        for left, right, score in table[[*SIDES, by]].values
    ]
    table = table.astype(dict.fromkeys(SIDES, object)) if as_objects else table
    assert_frame_equal(zoo.drop_redundant_rules(table, by), table.loc[kept])


def _assigned(table):
    table = table.copy()
    table.at[2, "antecedents"] = frozenset({"jam"})
    return table


PANDAS = {
    "holds": lambda t: t[t["antecedents"] >= {"butter"}],
    "within": lambda t: t[t["antecedents"] < frozenset({"bread", "butter"})],
    "differs": lambda t: t[t["antecedents"] != {"flour"}],
    "rowwise": lambda t: t[t["antecedents"] == t["consequents"].shift(-1)],
    "minus": lambda t: t.assign(rest=t["antecedents"] - t["consequents"].shift(1).bfill()),
    "apply": lambda t: t[t["consequents"].apply(lambda items: "bread" in items)],
    "lists": lambda t: t.assign(a=t["antecedents"].map(sorted), b=t["consequents"].apply(tuple)),
    "rows": lambda t: t.assign(n=t.apply(lambda row: len(row["antecedents"]), axis=1)),
    "length": lambda t: t.assign(n=t["antecedents"].str.len()),
    "isin": lambda t: t[t["antecedents"].isin([frozenset({"milk"})])],
    "duplicates": lambda t: t.drop_duplicates("consequents"),
    "groups": lambda t: t.groupby("consequents", sort=False)["lift"].max().reset_index(),
    "counts": lambda t: t["consequents"].value_counts().reset_index(),
    "merge": lambda t: t.merge(t.astype(object), left_on=SIDES, right_on=SIDES[::-1], how="left"),
    "concat": lambda t: pd.concat([t, t.tail(2)]),
    "reindex": lambda t: t.reindex([3, 99]),
    "index": lambda t: t.set_index("antecedents").loc[[frozenset({"milk"})]].reset_index(),
    "explode": lambda t: t.explode("antecedents").sort_values(["antecedents", "lift", "count"])[
        ["antecedents", "lift"]
    ],
    "records": lambda t: pd.DataFrame(t.to_dict("records")),
    "transpose": lambda t: t.T,
    "pickle": lambda t: pickle.loads(pickle.dumps(t)),
    "assign": _assigned,
}


@pytest.mark.parametrize("operation", PANDAS)
def test_sets_behave_as_in_a_column_of_objects(rules, operation):
    plain = rules.astype(dict.fromkeys(SIDES, object))
    found, expected = (PANDAS[operation](table).astype(object) for table in (rules, plain))
    assert len(expected)
    assert_frame_equal(found, expected)
    assert_frame_equal(rules.astype(object), plain.astype(object))


@pytest.mark.parametrize("comparison", ["eq", "ne", "le", "lt", "ge", "gt"])
def test_a_column_compares_as_its_sets_do(rules, comparison):
    compare, column = getattr(operator, comparison), rules["antecedents"]
    for other in [set(), {"bread"}, {"bread", "butter"}, {"bread", "never bought"}]:
        assert compare(column, other).tolist() == [compare(items, other) for items in column]


def test_sets_sort_and_print_in_one_order(rules):
    found = [sorted(items) for items in rules.sort_values("antecedents")["antecedents"]]
    assert found == sorted(found, key=lambda items: (len(items), items))
    assert rules.groupby("antecedents").size().index[0] == {"bread"}
    assert "{bread, butter}" in rules.to_string()
    assert "bread+butter" in rules["antecedents"].str.join("+").tolist()


@pytest.mark.parametrize("support", [0.1, 0.9])
@pytest.mark.parametrize("name", ["rules.csv", "rules.csv.gz"])
def test_files_give_back_exactly_what_was_saved(tmp_path, support, name):
    baskets = [["salt, coarse", '12" pizza', "=1+1"], ["crème\nfraîche", 1, "1"], [("a", 2), 0.1]]
    for table in (
        zoo.association_rules(shop(997, 20, 4), support / 10, support, intervals=True),
        zoo.frequent_itemsets(baskets, support),
        zoo.association_rules(baskets, support, intervals=True),
    ):
        assert table.empty == (support == 0.9)
        zoo.save_rules(table, tmp_path / name)
        assert_frame_equal(zoo.load_rules(tmp_path / name), table, check_exact=True)


def test_parquet_holds_sets_as_lists(rules, tmp_path):
    pytest.importorskip("pyarrow")
    rules.to_parquet(tmp_path / "rules.parquet")
    read = pd.read_parquet(tmp_path / "rules.parquet")
    assert [*map(list, read["antecedents"])] == [*map(sorted, rules["antecedents"])]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: zoo.rule_intervals(t, 95), "probability must be a number from 0 to 1"),
        (lambda t: zoo.rule_intervals(t, 1), "at most 0.999"),
        (lambda t: zoo.rule_intervals(t, concentration=0), "at least 0.1"),
        (lambda t: zoo.rule_intervals(t, lift_prior="flat"), "lift_prior must be one of"),
        (lambda t: zoo.rule_intervals(t.drop(columns="count")), r"lack the columns \['count'\]"),
        (lambda t: zoo.rule_intervals(t.assign(support=0.37)), "Row 0: the count and supports"),
        (lambda t: zoo.drop_redundant_rules(t, "confidence_low"), "lack the columns"),
        (lambda t: zoo.drop_redundant_rules(t.assign(confidence=np.nan)), "a number in every row"),
        (lambda t: zoo.plot_rules(FIVE_BASKETS), "not list"),
        (lambda t: zoo.plot_rules(t, n_labels=21), "at most 20"),
        (lambda t: zoo.load_rules(io.StringIO(t.to_csv())), "Column 'antecedents', row 0"),
        (lambda t: zoo.load_rules(io.StringIO("a,b\n1,2")), "none of the columns"),
        (lambda t: zoo.save_rules(zoo.frequent_itemsets([[b"x"]], 1), io.StringIO()), "b'x'"),
    ],
)
def test_bad_use_is_named(rules, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(rules)


def test_the_plot_shows_the_rules_and_keeps_names_as_text():
    baskets = [[r"$\frac$", "<b>"]] * 2 + [["<b>"], ["tea"]]
    rules = zoo.association_rules(baskets, 0.5, 0.1, intervals=True)
    ax = zoo.plot_rules(rules)
    ax.figure.canvas.draw()  # As mathematics, the name would not parse.
    assert sorted(ax.collections[0].get_offsets().tolist()) == [[0.5, 2 / 3], [0.5, 1]]
    assert ax.collections[0].get_array().tolist() == [4 / 3] * 2
    assert r"1  {$\frac$} → {<b>}" in ax.texts[-1].get_text()
    assert zoo.plot_rules(rules.head(0)).get_title() == "0 rules"
    plt.close("all")


def test_the_manual_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "models" / "association-rules.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    plt.close("all")
    within = [names["within"][cluster].iloc[0] for cluster in (0, 1)]
    assert {rule.antecedents | rule.consequents for rule in within} == {
        frozenset({"flour", "yeast"}),
        frozenset({"beer", "crisps"}),
    }
