"""The ALARM network against pgmpy. `ZOO_DATA` names the folder with its 20,000 rows."""

import json
import logging
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import zoo
from benchmarks.harness import Row, benchmark, needs_data, seconds

TARGET = 10
ASKED, GIVEN = ["HYP", "LVF"], {"BP": "LOW", "CVP": "HIGH", "SAO2": "LOW"}


def alarm(dtype: type = str) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    folder = Path(os.environ["ZOO_DATA"])
    entries = json.loads((folder / "reference.json").read_text())["entries"]
    [entry] = [entry for entry in entries if entry["id"] == "alarm/bayesian_network"]
    return pd.read_csv(folder / entry["file"], dtype=dtype), entry["model"]["parents"]


def fit_pgmpy(X: pd.DataFrame, parents: dict[str, list[str]], method: str) -> Any:
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE

    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    edges = [(parent, child) for child in parents for parent in parents[child]]
    estimator = DiscreteMLE() if method == "mle" else DiscreteBayesianEstimator(prior_type="K2")
    return DiscreteBayesianNetwork(edges).fit(X, estimator=estimator)


def in_order(factor: Any, levels: dict[str, Any]) -> np.ndarray:
    """A pgmpy factor's values, with our axes and order of levels."""
    values = factor.values.transpose([factor.variables.index(name) for name in levels])
    places = [[factor.state_names[name].index(x) for x in own] for name, own in levels.items()]
    return values[np.ix_(*places)].ravel()


def levels_of(model: zoo.BayesianNetwork, names: list[str]) -> dict[str, Any]:
    tables = model.tables_
    return {name: tables[name].columns for name in names}


@benchmark
@needs_data
def network_fit() -> Iterator[Row]:
    text, parents = alarm()
    forms = {
        "text": text,
        "Python objects": alarm(object)[0],
        "categories": text.astype("category"),
    }
    for form, X in forms.items():
        for method in "mle", "exact":
            ours = partial(zoo.BayesianNetwork(parents, method=method).fit, X)
            theirs = partial(fit_pgmpy, X, parents, method)
            model, peer = ours(), theirs()
            tables = [in_order(peer.get_cpds(x), levels_of(model, [*parents[x], x])) for x in X]
            assert_allclose(model.probabilities_, np.concatenate(tables), atol=1e-12)
            work = f"ALARM, {method} fit, 20,000 rows of {form}"
            yield Row(work, "pgmpy", seconds(ours, 20), seconds(theirs, 3), TARGET)


@benchmark
@needs_data
def network_answers() -> Iterator[Row]:
    from pgmpy.inference import VariableElimination

    X, parents = alarm()
    model, peer = zoo.BayesianNetwork(parents).fit(X), fit_pgmpy(X, parents, "exact")
    levels = levels_of(model, ASKED)

    ours = partial(model.query, ASKED, GIVEN)
    theirs = partial(VariableElimination(peer).query, ASKED, GIVEN, show_progress=False)
    expected = in_order(theirs(), levels)
    assert_allclose(ours(), expected)
    yield Row("ALARM, one query", "pgmpy", seconds(ours, 20), seconds(theirs, 20))

    rows = X.head(200).drop(columns="HYP")
    ours, theirs = (
        partial(model.predict_proba, rows, "HYP"),
        partial(peer.predict_probability, rows),
    )
    assert_allclose(ours()["TRUE"], theirs()["HYP_TRUE"])
    yield Row("ALARM, one node in 200 rows", "pgmpy", seconds(ours), seconds(theirs, 1), TARGET)

    ours = partial(model.sample, 20_000, 0)
    theirs = partial(peer.simulate, 20_000, seed=0, show_progress=False)
    for drawn in ours(), theirs():
        assert_allclose(
            drawn["BP"].value_counts(normalize=True).sort_index(), model.query("BP"), atol=0.02
        )
    yield Row("ALARM, 20,000 new rows", "pgmpy", seconds(ours), seconds(theirs, 2), TARGET)
