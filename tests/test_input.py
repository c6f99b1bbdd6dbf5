"""Bad input gets an error that names its cause, and good input in any form gets one answer."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import zoo

X = zoo.datasets.load("faithful")


def with_cell(value):
    frame = X.astype(object if isinstance(value, str) else float)
    frame.loc[7, "waiting"] = value
    return frame


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([], "X is empty"),
        (X[:0], "X is empty"),
        (X[[]], "X is empty"),
        (with_cell(np.inf), "Column 'waiting', row 7: the value is infinite"),
        (with_cell(-np.inf).to_numpy("f4"), "Column 1, row 7: the value is infinite"),
        (with_cell(1e200), "row 7: 1e.200 is beyond the limit"),
        (with_cell("n/a"), "Column 'waiting', row 7: 'n/a' is not a number"),
        ([[1, "a"], [2, "b"]], "Column 1, row 0: 'a' is not a number"),
        (zoo.datasets.load("iris"), "Column 'species', row 0: 'setosa' is not a number"),
        (X.assign(day=pd.Timestamp("2020-01-01")), "Column 'day', row 0: .* is not a number"),
        (X * 1j, "Complex data"),
        (X.set_axis(["a", "a"], axis=1), "more than one column named 'a'"),
        ([[1, 2], [3]], "differ in length"),
        (np.zeros((3, 2, 2)), r"shape \(3, 2, 2\)"),
        (X[:1], "n_components=2 is more than the number of rows"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(ValueError, match=message):
        zoo.GaussianMixture(2).fit(table)


def test_sparse_input_is_refused():
    with pytest.raises(TypeError, match="toarray"):
        zoo.GaussianMixture().fit(scipy.sparse.eye(3))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1], "one weight a row"),
        ([1, -1, 1], "-1.0 at row 1"),
        ([1, 1, np.nan], "nan at row 2"),
        ([0, 0, 0], "zero"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        zoo.GaussianMixture().fit([1.0, 2, 4], sample_weight=weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "n_components must be a whole number"),
        ({"n_components": 2.5}, "n_components must be a whole number"),
        ({"covariance_type": "ful"}, "covariance_type must be one of"),
        ({"method": "exact"}, r"cannot be fitted by 'exact'.*'map'"),
        ({"concentration": 0}, "concentration must be finite and above 0"),
        ({"mean_prior": [1, 2, 3]}, r"mean_prior must have shape \(2,\)"),
        ({"degrees_of_freedom_prior": 1}, "above 1"),
        ({"covariance_prior": [[1, 2], [2, 1]]}, "positive definite"),
        ({"method": zoo.MAP(init={"mean": [1, 2]})}, "init must give some of"),
        ({"method": zoo.MAP(init={"means": [1, 2, 3]})}, r"init\['means'\] must have shape"),
        ({"method": zoo.MAP(init={"weights": [0.5]})}, "sum to 1"),
        ({"method": zoo.MAP(init={"covariances": -np.eye(2)})}, "positive definite"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        zoo.GaussianMixture(**options).fit(X)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (zoo.MLE, {"tol": -1}),
        (zoo.CAVI, {"n_init": 0}),
        (zoo.Gibbs, {"draws": 1}),
        (zoo.NUTS, {"target_accept": 1}),
        (zoo.ADVI, {"max_iter": 0}),
    ],
)
def test_bad_method_options(method, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        method(**options)


@pytest.mark.parametrize(
    "table",
    [
        X.to_numpy(),
        X.to_numpy().tolist(),
        X.convert_dtypes(),
        X.astype(str),
        X.astype("f4"),
        np.repeat(X.to_numpy(), 2, axis=0)[::2],
    ],
)
def test_every_form_of_a_table_gives_one_fit(table):
    expected = zoo.GaussianMixture(2, random_state=0).fit(X)
    assert_allclose(
        zoo.GaussianMixture(2, random_state=0).fit(table).means_, expected.means_, rtol=1e-6
    )


def test_weights_scaled_to_sum_to_one_leave_the_mle_alone():
    model = zoo.GaussianMixture(2, method="mle", random_state=0)
    expected = model.fit(X).means_
    assert_allclose(
        model.fit(X, sample_weight=np.full(len(X), 1 / len(X))).means_, expected, rtol=1e-6
    )


def test_prediction_matches_columns_by_name():
    model = zoo.GaussianMixture(2, random_state=0).fit(X)
    assert_array_equal(model.predict(X.assign(note="x").iloc[:, ::-1]), model.predict(X.to_numpy()))
    with pytest.raises(ValueError, match=r"lacks the columns \['waiting'\]"):
        model.predict(X[["eruptions"]])
    with pytest.raises(ValueError, match=r"X has 1 features.*expecting 2"):
        model.predict([1.0, 2.0])


def test_a_failed_fit_leaves_the_earlier_one():
    model = zoo.GaussianMixture(2, method="mle", random_state=0)
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = model.fit(X).score_samples(X)
    with pytest.raises(ValueError, match="collapsed"):
        model.fit(np.ones((10, 3)))
    assert_array_equal(model.score_samples(X), before)


def test_changed_training_data_are_noticed():
    values = X.to_numpy(float, copy=True)
    model = zoo.GaussianMixture(2, random_state=0).fit(values)
    assert_array_equal(values, X)
    values += 1
    with pytest.raises(ValueError, match="changed since the fit"):
        model.to_datatree()


@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize("model", [zoo.TopicModel(2), zoo.LatentClass(2), zoo.NaiveBayes()])
@pytest.mark.filterwarnings("ignore::zoo.FitWarning")
def test_a_sparse_matrix_with_unsorted_columns_is_left_alone(model, dtype):
    """CountVectorizer gives such a matrix, and SciPy sorts one in place whenever it likes."""
    counts = np.random.default_rng(0).poisson(2, (30, 8)).astype(dtype)
    table = scipy.sparse.csr_matrix(counts[:, ::-1])[:, np.arange(8)[::-1]]
    assert not table.has_sorted_indices
    before, y = table.indices.copy(), np.arange(30) % 2
    fit = clone(model).set_params(random_state=0).fit(table, y)
    fit.score_samples(table), fit.bic(table, y), fit.sample(3), fit.partial_fit(table, y)
    if hasattr(fit, "coherence"):
        fit.coherence(table)
    assert_array_equal(table.toarray(), counts)
    assert_array_equal(table.indices, before)


def test_it_works_in_scikit_learns_searches():
    pipeline = make_pipeline(StandardScaler(), zoo.GaussianMixture(random_state=0))
    search = GridSearchCV(pipeline, {"gaussianmixture__n_components": [1, 2]}, cv=3).fit(X)
    assert search.best_params_ == {"gaussianmixture__n_components": 2}


def test_hand_written_fits_import_neither_pymc_nor_arviz():
    script = """
import sys, zoo
assert "numba" not in sys.modules
X = zoo.datasets.load("faithful")
zoo.compare(zoo.GaussianMixture(2), X, methods=["mle", "map", "cavi", "gibbs"]).table
zoo.GaussianMixture(2, method="cavi").fit(X).sample(3)
print([name for name in sys.modules if name.startswith(("pymc", "pytensor", "arviz", "nutpie"))])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "[]"
