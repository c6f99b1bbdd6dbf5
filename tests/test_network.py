"""BayesianNetwork on complete rows: known answers, tables, batches and refusals."""

import itertools
import re
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import betaln

import zoo
from tests.cases_network import PARENTS, SIZES, random_rows
from zoo import BayesianNetwork

SWEETS = pd.DataFrame(
    itertools.product(["cherry", "lime"], ["red", "green"]), columns=["flavour", "wrapper"]
)
COUNTS = [12, 6, 2, 5]
COLLIDER = pd.DataFrame({"A": [0, 0, 1, 0, 1], "B": [0, 1, 0, 1, 0], "C": list("xyxyy")})


def sweets(**options):
    return BayesianNetwork({"wrapper": ["flavour"]}, **options).fit(SWEETS, sample_weight=COUNTS)


def test_the_sweets_by_maximum_likelihood():
    model = sweets(method="mle")
    assert_allclose(model.tables_["flavour"]["cherry"], 0.72)
    assert_allclose(model.tables_["wrapper"].loc[["cherry", "lime"], "red"], [12 / 18, 2 / 7])
    assert_allclose(model.result_.log_likelihood, -30.468975, atol=1e-6)
    assert_allclose(model.query("flavour", {"wrapper": "red"})["cherry"], 12 / 14)
    assert model.n_parameters_ == 3


def test_the_sweets_in_closed_form():
    model = sweets()
    assert_allclose(model.result_.log_evidence, betaln([19, 13, 3], [8, 7, 6]).sum())
    labelled = dict(zip(model.coords()["entry"], model.probabilities_, strict=True))
    assert_allclose(labelled["wrapper=red | flavour=cherry"], 13 / 20)
    assert_allclose(sweets(method="map", concentration=2).probabilities_, model.probabilities_)


@pytest.mark.parametrize("name", ["alarm", "asia", "coronary"])
def test_bnlearns_results(name, zoo_data, references):
    entry = references[f"{name}/bayesian_network"]
    X = pd.read_csv(zoo_data / entry["file"], dtype=str)
    parents, expected = entry["model"]["parents"], entry["value"]
    model = BayesianNetwork(parents, method="mle").fit(X)
    assert model.n_parameters_ == expected["n_parameters"]
    assert_allclose(model.score_samples(X).sum(), expected["loglik"], rtol=1e-9)
    assert_allclose(model.bic(X), expected["bic"], rtol=1e-9)
    for prior, size in ("dirichlet_1", None), ("bdeu_ess_1", 1), ("bdeu_ess_10", 10):
        result = BayesianNetwork(parents, equivalent_sample_size=size).fit(X).result_
        assert_allclose(
            result.log_evidence, expected[f"log_marginal_likelihood_{prior}"], rtol=1e-9
        )
    for node, cells in expected.get("mle_tables", {}).items():
        for cell in cells:
            column = model.tables_[node][cell[node]]
            row = tuple(cell[parent] for parent in parents[node]) or 0
            assert_allclose(column.loc[row], cell["p"], rtol=1e-9)


def test_bdeu_cannot_tell_an_edge_from_its_reverse():
    X = random_rows(80, PARENTS, SIZES)
    one, other = (
        BayesianNetwork(parents, equivalent_sample_size=3).fit(X).result_.log_evidence
        for parents in ({"b": ["a"]}, {"a": "b"})
    )
    assert_allclose(one, other)


def test_loo_compares_an_edge_with_none():
    rng = np.random.default_rng(0)
    A = rng.random(50) < 0.5
    X = pd.DataFrame({"A": A, "B": A ^ (rng.random(50) < 0.1)})
    trees = {
        "edge": BayesianNetwork({"B": ["A"]}).fit(X).to_datatree(),
        "none": BayesianNetwork({}).fit(X).to_datatree(),
    }
    assert trees["none"].log_likelihood["x"].sizes["row"] == 50
    assert az.compare(trees).index.tolist() == ["edge", "none"]
    left_out = sum(
        BayesianNetwork({"B": ["A"]}).fit(X.drop(index=row)).score(X.loc[[row]]) for row in X.index
    )
    assert_allclose(az.loo(trees["edge"]).elpd, left_out, atol=0.2)


@pytest.mark.parametrize("method", ["mle", "map"])
def test_a_table_row_that_no_data_reach_is_marked(method):
    model = BayesianNetwork({"C": ["A", "B"]}, method=method).fit(COLLIDER)
    assert model.tables_["C"].isna().all(axis=1).tolist() == [False, False, False, True]
    assert method == "map" or "unidentified: C | A=1, B=1." in model.result_.notes[0]
    assert_allclose(model.query("C", {"A": 0, "B": 1}), [0, 1])
    with pytest.warns(zoo.FitWarning, match="no data reach"):
        model.query("C", {"A": 1})


def test_a_bayesian_fit_gives_the_prior_there_and_to_declared_levels():
    model = BayesianNetwork({"C": ["A", "B"]}, levels={"C": list("zyx")}).fit(COLLIDER)
    assert_allclose(model.tables_["C"].loc[1, 1], 1 / 3)
    assert model.tables_["C"].loc[0, 1].to_dict() == {"z": 0.2, "y": 0.6, "x": 0.2}


def test_an_undeclared_level_is_refused_or_missing():
    row = pd.DataFrame({"flavour": ["mint"], "wrapper": ["red"]})
    with pytest.raises(ValueError, match=r"'flavour', row 0: 'mint'"):
        sweets().score_samples(row)
    model = sweets(unknown="missing")
    assert_allclose(np.exp(model.score_samples(row)), model.query("wrapper")["red"])


def test_a_huge_table_is_refused_with_its_size():
    X = pd.DataFrame(np.random.default_rng(0).integers(20, size=(1000, 6)), columns=list("abcdez"))
    with pytest.raises(ValueError, match="'z' would have 64,000,000 entries"):
        BayesianNetwork({"z": list("abcde")}).fit(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parents": {"A": ["C"], "B": ["A"], "C": ["B"]}}, "cycle: 'A' -> 'B' -> 'C' -> 'A'"),
        ({"parents": {"A": ["A"]}}, "cycle: 'A' -> 'A'"),
        ({"parents": {"A": ["D"]}}, "no column or hidden variable 'D'"),
        ({"parents": {"D": []}}, "no column or hidden variable 'D'"),
        ({"parents": {"A": ["B", "B"]}}, "parents of 'A' repeat"),
        ({"parents": [("A", "B")]}, "parents must be"),
        ({"hidden": {"A": 2}}, "'A' is declared hidden, but is a column"),
        ({"hidden": {"H": 2}}, "'H' is no node's parent"),
        ({"parents": {"A": ["H"]}, "hidden": {"H": 0}}, "whole number"),
        ({"concentration": 0}, "concentration must be finite and above 0"),
        ({"equivalent_sample_size": -1}, "equivalent_sample_size must be"),
        ({"concentration": 2, "equivalent_sample_size": 1}, "not both"),
        ({"method": "gibbs"}, "cannot be fitted by 'gibbs'"),
    ],
)
def test_bad_options_are_refused_and_leave_the_earlier_fit(options, message):
    model = BayesianNetwork().fit(COLLIDER)
    before = model.score_samples(COLLIDER)
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(COLLIDER)
    assert_allclose(model.score_samples(COLLIDER), before)


def test_a_measurement_is_not_taken_for_levels():
    with pytest.raises(ValueError, match="'eruptions' looks continuous"):
        BayesianNetwork().fit(zoo.datasets.load("faithful"))


@pytest.mark.parametrize("options", [{"method": "mle"}, {}, {"equivalent_sample_size": 2}])
def test_batches_that_bring_new_levels_give_the_full_fit(options):
    X = random_rows(60, PARENTS, SIZES).astype(str).sort_values(list("bad"), ascending=False)
    model, whole = BayesianNetwork(PARENTS, **options), BayesianNetwork(PARENTS, **options).fit(X)
    for rows in np.split(np.arange(60), [1, 2, 10, 40]):
        model.partial_fit(X.iloc[rows])
    assert_allclose(model.result_.trace, whole.result_.trace)
    for node, table in whole.tables_.items():
        assert_frame_equal(model.tables_[node], table)
    with pytest.raises(ValueError, match="graph has changed"):
        model.set_params(parents={}).partial_fit(X)


def test_an_arrays_columns_are_numbered():
    X = COLLIDER[["A", "B"]].to_numpy()
    model = BayesianNetwork({1: [0]}, method="mle").fit(X)
    assert_allclose(model.query(1, {0: 0}), [1 / 3, 2 / 3])
    assert model.sample(7).shape == (7, 2)
    assert model.predict(X, 0).tolist() == [1, 0, 1, 0, 1]


def test_compare_lines_up_the_methods(tmp_path):
    model, methods = BayesianNetwork({"wrapper": ["flavour"]}), ["exact", "mle"]
    fits = zoo.compare(model, SWEETS, methods=methods, sample_weight=COUNTS)
    assert_allclose(fits.table["probabilities[wrapper=red | flavour=lime]"], [3 / 9, 2 / 7])
    fits.to_html(tmp_path / "report.html")
    assert "wrapper=red | flavour=lime" in (tmp_path / "report.html").read_text()


def test_the_declared_data_must_number_the_levels():
    declared = sweets().to_pymc()
    declared.set_data("data", np.full((4, 2), 2.0))
    with pytest.raises(ValueError, match="must number each column's levels"):
        pm.draw(declared["x"], mode="FAST_COMPILE")


def test_the_pages_examples_run():
    page = (Path(__file__).parents[1] / "models" / "bayesian-network.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["filled"].notna().all(axis=None)


def test_a_hidden_variable_can_be_given_in_a_row():
    X = pd.DataFrame({name: [0, 1] * 20 for name in "abc"})
    options = {"hidden": {"h": 2}, "method": "map", "concentration": 2, "random_state": 0}
    model = zoo.BayesianNetwork({name: ["h"] for name in X}, **options).fit(X)
    expected = [model.query("a", {"h": level}) for level in (0, 1)]
    assert_allclose(model.predict_proba(pd.DataFrame({"h": [0, 1]}), "a"), expected)
