"""The models in scikit-learn's hands, and labels as users have them."""

import datetime

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import zoo

IRIS = zoo.datasets.load("iris")
SPECIES = IRIS.pop("species")


@pytest.mark.xdist_group("estimator-checks")
@parametrize_with_checks(
    [
        zoo.NaiveBayes(),
        zoo.GaussianDiscriminant(),
        zoo.GaussianDiscriminant("tied", method="map"),
        zoo.GaussianDiscriminant("diag"),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_types_and_methods():
    grid = {"covariance_type": ["spherical", "tied"], "method": ["exact", zoo.MLE()]}
    search = GridSearchCV(
        zoo.GaussianDiscriminant(), grid, scoring="neg_log_loss", error_score="raise"
    )
    assert search.fit(IRIS, SPECIES).best_params_["covariance_type"] == "tied"
    search = GridSearchCV(zoo.NaiveBayes(), {"concentration": [0.5, 2]}, error_score="raise")
    assert search.fit(IRIS, SPECIES).best_score_ > 0.9


@pytest.mark.parametrize(
    "names",
    [
        [-1, 0, 7],
        [1.0, 2.0, 3.0],
        ["b", "a", "nan"],
        [1, "one", 2.5],
        [(0, 1), (0, 2), (1, 0)],
        [datetime.date(2020, 1, day) for day in (3, 2, 1)],
    ],
)
@pytest.mark.parametrize("form", [list, pd.Series, lambda y: pd.Series(y, dtype="category")])
def test_labels_of_any_type(names, form):
    y = [name for name in names for _ in range(50)]
    model = zoo.GaussianDiscriminant().fit(IRIS, form(y))
    assert model.predict(IRIS[::50]).tolist() == names
    assert model.score(IRIS, form(y)) == 0.98
    assert model.sample(2, y=names[1])[1].tolist() == [names[1]] * 2


@pytest.mark.parametrize(
    ("model", "X", "y", "message"),
    [
        (zoo.BetaBernoulli(), [0, 1, 2], None, "Column 0, row 2: 2 is not 0 or 1"),
        (zoo.BetaBernoulli(alpha=0), [0, 1], None, "alpha must be finite and above 0"),
        (zoo.BernoulliMixture(), scipy.sparse.eye(2) * 2, None, "row 0: 2 is not 0 or 1"),
        (zoo.NaiveBayes("multinomial"), [[1, 2], [3, -1]], [0, 1], "Column 1, row 1: -1 is not a"),
        (zoo.NaiveBayes(), -scipy.sparse.eye(2), [0, 1], "Column 0, row 0: -1 is not a count"),
        (zoo.NaiveBayes("poisson"), IRIS, SPECIES, "kind is 'auto' or one of"),
        (zoo.NaiveBayes({"petal": "gaussian"}), IRIS, SPECIES, "There is no column 'petal'"),
        (zoo.NaiveBayes(unknown="skip"), IRIS, SPECIES, "unknown must be"),
        (zoo.NaiveBayes(), IRIS.astype(object).replace(4.9, "?"), SPECIES, r"row 1: '\?' is not a"),
        (zoo.NaiveBayes(), IRIS, SPECIES[:9], "each of the 150 rows"),
        (zoo.NaiveBayes(), IRIS, IRIS["petal_width"], "continuous"),
        (zoo.NaiveBayes(), IRIS, [None] * 150, "y has no labels"),
        (zoo.KMeans(4), [1, 2, 3], None, "n_clusters=4 is more than the number of rows"),
        (zoo.KMeans(2, method="map"), [1, 2, 3], None, r"Use one of \['mle'\]"),
    ],
)
def test_bad_input(model, X, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_repeated_sparse_entries_add_up_and_the_input_is_left_alone():
    X = scipy.sparse.csr_array(([1.0, 2, 0, 4], [1, 1, 0, 0], [0, 3, 4]), shape=(2, 2))
    fits = [zoo.NaiveBayes("multinomial").fit(each, [0, 1]) for each in (X, X.toarray(), X.tocoo())]
    assert X.data.tolist() == [1, 2, 0, 4]
    for fit in fits:
        assert_allclose(fit.count_probabilities_, [[1 / 5, 4 / 5], [5 / 6, 1 / 6]])
        assert_allclose(fit.result_.log_evidence, np.log(1 / 4 * 1 / 5 * 1 / 6))
