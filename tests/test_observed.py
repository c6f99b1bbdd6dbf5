"""Beta-Bernoulli, naive Bayes and discriminant analysis against known answers and peers."""

import gzip
import json
import tracemalloc

import arviz as az
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import softmax
from sklearn import discriminant_analysis, naive_bayes
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline

import zoo
from tests import oracles
from tests.cases import blobs

IRIS = zoo.datasets.load("iris")
SPECIES = IRIS.pop("species")


def coin(successes, failures, *prior, method="exact"):
    return zoo.BetaBernoulli(*prior, method=method).fit([1, 0], sample_weight=[successes, failures])


def test_the_coin():
    likeliest = coin(18, 7, method="mle")
    assert_allclose(likeliest.probabilities_, 0.72)
    assert_allclose(likeliest.result_.log_likelihood, -14.823833, atol=1e-6)
    assert_allclose(coin(1, 0, 2, 2).probabilities_, 0.6)
    assert_allclose(coin(180, 70, 2, 2).probabilities_, 0.716535, atol=1e-6)
    for add_one in coin(0, 10), coin(0, 10, 2, 2, method="map"):
        assert_allclose(add_one.probabilities_, 1 / 12)
    assert coin(0, 10, method="mle").score_samples([1, 0]).tolist() == [-np.inf, 0]
    tosses = pd.Series([True] * 18 + [False] * 7, name="heads")
    assert_allclose(zoo.BetaBernoulli(method="mle").fit(tosses).probabilities_, 0.72)
    assert zoo.BetaBernoulli().fit(tosses).sample(3).dtypes.to_dict() == {"heads": bool}


def of_kind(references, zoo_data, kind):
    for entry in references.values():
        if entry["kind"] == kind:
            yield entry, pd.read_csv(zoo_data / entry["file"]), entry["value"]


def test_beta_bernoulli_references(references, zoo_data):
    for entry, frame, value in of_kind(references, zoo_data, "beta_bernoulli"):
        X, prior = frame[entry["columns"]], entry["model"]["prior_beta"]
        exact = zoo.BetaBernoulli(*prior).fit(X)
        assert_allclose(exact.probabilities_, value["posterior_mean"])
        assert_allclose(exact.result_.log_evidence, value["log_marginal_likelihood_of_sequence"])
        ends = np.ravel(exact.intervals(0.9)["probabilities"])
        assert_allclose(ends, value["posterior_q05_q50_q95"][::2])
        draws = exact.sample_posterior(20_000, 0)["probabilities"]
        assert_allclose(draws.std(), value["posterior_sd"], rtol=0.03)
        for method in "mle", "map":
            fit = zoo.BetaBernoulli(*prior, method=method).fit(X)
            assert_allclose(fit.probabilities_, value[method])


def test_one_gaussian():
    x = np.array([[4.1, 4.3, 4.6, 4.8, 5.0, 5.2, 5.4, 5.6, 5.9, 6.1]]).T
    model = zoo.GaussianDiscriminant(method="mle").fit(x, ["a"] * 10)
    assert_allclose([model.means_.item(), model.covariances_.item() ** 0.5], [5.1, 0.630872], 1e-6)


def test_the_papers():
    theory = [[1, 0, 0]] * 3 + [[1, 1, 0]] * 2 + [[0, 0, 0]]
    applied = [[0, 1, 1]] * 4 + [[1, 1, 1]] + [[0, 0, 1]] * 2 + [[0, 1, 0]]
    X, y = theory + applied, ["theory"] * 6 + ["applied"] * 8
    likeliest, exact = zoo.NaiveBayes(method="mle").fit(X, y), zoo.NaiveBayes().fit(X, y)
    assert_allclose(likeliest.predict_proba([[1, 0, 0]])[0, 1], 0.990712, atol=1e-6)
    assert likeliest.predict_proba([[1, 0, 1]])[0, 1] == 0
    assert_allclose(exact.predict_proba([[1, 0, 1]])[0, 1], 0.487031, atol=1e-6)
    assert exact.score(X, y) == 1


def test_a_row_that_every_class_vetoes_is_named():
    model = zoo.NaiveBayes(method="mle").fit([[1, 0], [1, 1]], ["a", "b"])
    assert model.score_samples([[0, 0]]) == -np.inf
    with pytest.raises(ValueError, match="Row 1 has probability 0"):
        model.predict([[1, 1], [0, 0]])


LIKE_SCIKIT_LEARN = {"method": "map", "class_concentration": 1}


def test_dense_references(references, zoo_data):
    models = {
        "discriminant_analysis": lambda given: zoo.GaussianDiscriminant(
            given["covariance"], method="mle"
        ),
        "naive_bayes_gaussian": lambda _: zoo.NaiveBayes(method="mle"),
        "naive_bayes_categorical": lambda _: zoo.NaiveBayes(
            "categorical", concentration=2, **LIKE_SCIKIT_LEARN
        ),
    }
    for kind, make in models.items():
        for entry, frame, value in of_kind(references, zoo_data, kind):
            frame = frame if "missing" in entry["model"] else frame.dropna(subset=entry["columns"])
            X, y = frame[entry["columns"]], frame[entry["target"]]
            model = make(entry["model"]).fit(X, y)
            assert_array_equal(confusion_matrix(y, model.predict(X)), value["training_confusion"])
            if "joint_loglik" in value:
                assert_allclose(model.result_.log_likelihood, value["joint_loglik"])
            else:
                of_truth = model.predict_log_proba(X)[model.classes_ == y.to_numpy()[:, None]]
                assert_allclose(of_truth.sum(), value["sum_log_posterior_of_true_class"])


@pytest.mark.parametrize("corpus", ["sms_spam", "newsgroups20"])
def test_text_references(references, zoo_data, corpus):
    entries = [e for name, e in references.items() if name.startswith(f"{corpus}/naive_bayes")]
    path = zoo_data / entries[0]["file"]
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        texts = pd.DataFrame(map(json.loads, file))
    counts, train = CountVectorizer().fit_transform(texts["text"]), texts["split"] == "train"
    for entry in entries:
        chosen = texts["label"].isin(
            entry["labels"] if "5labels" in entry["id"] else texts["label"]
        )
        fitted, tested = (chosen & train).to_numpy(), (chosen & ~train).to_numpy()
        words = counts[:, counts[fitted].getnnz(axis=0) > 0]
        kind, alpha = entry["model"]["event_model"], entry["model"]["alpha"]
        model = zoo.NaiveBayes(kind, concentration=1 + alpha, **LIKE_SCIKIT_LEARN)
        model.fit(words[fitted], texts["label"][fitted])
        correct = model.predict(words[tested]) == texts["label"][tested]
        assert correct.sum() == entry["value"]["test_correct"]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("n_classes", [2, 16, 19])
def test_counts_match_scikit_learn_and_scipy(sparse, n_classes):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.exponential(size=30) ** 3, (600, 30))
    y, weights = rng.integers(n_classes, size=600), rng.exponential(size=600)
    form = scipy.sparse.csr_matrix if sparse else np.asarray
    for kind, X, peer in [
        ("multinomial", form(counts), naive_bayes.MultinomialNB(alpha=0.5)),
        ("bernoulli", form(counts > 0), naive_bayes.BernoulliNB(alpha=0.5)),
    ]:
        model = zoo.NaiveBayes(kind, concentration=1.5, **LIKE_SCIKIT_LEARN).fit(X, y, weights)
        peer.fit(X, y, weights)
        assert_allclose(model.predict_log_proba(X), peer.predict_log_proba(X), atol=1e-9)
        assert_allclose(model.feature_log_prob_, peer.feature_log_prob_)
        assert_allclose(model.class_count_, peer.class_count_)

    exact = zoo.NaiveBayes("multinomial", concentration=0.3).fit(form(counts), y)
    expected = stats.dirichlet_multinomial.logpmf(
        counts, 0.3 + counts[y == 1].sum(0), counts.sum(1)
    )
    found = exact.predict_joint_log_proba(form(counts))[:, 1] - np.log(exact.weights_[1])
    assert_allclose(found, expected, atol=1e-9)


def test_it_follows_count_vectorizer():
    texts = ["win cash now", "cash prize win win", "lunch at noon", "see you at lunch", ""]
    pipeline = make_pipeline(CountVectorizer(), zoo.NaiveBayes()).fit(texts, list("sshhh"))
    assert pipeline.predict(["win a prize", "noon lunch", "unheard words"]).tolist() == list("shh")
    assert set(pipeline[-1].features_.values()) == {"multinomial"}
    rows, labels = pipeline[-1].sample(50, 0, y="s")
    assert scipy.sparse.issparse(rows) and set(labels) == {"s"}
    assert set(rows.sum(axis=1)) == {0, 3, 4}


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli"])
def test_sparse_counts_stay_sparse(kind):
    X = scipy.sparse.random_array((20_000, 20_000), density=2e-4, rng=0, format="csr").ceil()
    model, y = zoo.NaiveBayes(kind), np.arange(20_000) % 3
    model.fit(X[:9], y[:9]).predict(X[:9])
    tracemalloc.start()
    model.fit(X, y).predict_proba(X)
    model.sample(2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6  # Dense, the table would take 3.2 GB, and the sample 320 MB.


def test_a_mixed_frame_has_a_family_for_each_column_and_one_class_prior():
    X = pd.DataFrame({
        "size": [1.2, 0.8, 1.1, 1.6, 3.0, 2.7, 3.4, 2.2],
        "ripe": [True, True, False, True, True, False, False, False],
        "colour": ["red", "red", "green", None, "green", "blue", "red", "green"],
    })  # fmt: skip
    y = np.array(list("aaaaabbb"))
    model = zoo.NaiveBayes(method="mle").fit(X, y)
    assert model.features_ == {"size": "gaussian", "ripe": "bernoulli", "colour": "categorical"}
    assert model.tables_["colour"].loc["a"].to_dict() == {"blue": 0, "green": 0.5, "red": 0.5}
    sizes = [stats.norm(own.mean(), own.std(ddof=0)).pdf(2.5) for _, own in X["size"].groupby(y)]
    joint = np.array([5 / 8 * 1 / 5 * 2 / 4, 3 / 8 * 1 * 1 / 3]) * sizes
    new = pd.DataFrame({"colour": ["green"], "size": [2.5], "ripe": [False]})
    assert_allclose(model.predict_proba(new)[0], joint / joint.sum())
    rows = model.sample(4000, 0, y="a")[0]
    assert_allclose([rows["ripe"].mean(), (rows["colour"] == "red").mean()], [0.8, 0.5], atol=0.03)


def test_levels_that_training_never_saw():
    X, y, new = pd.DataFrame({"f": list("aab")}), [0, 0, 1], pd.DataFrame({"f": ["c"]})
    with pytest.raises(ValueError, match="Column 'f', row 0: 'c' is not among the levels"):
        zoo.NaiveBayes().fit(X, y).predict(new)
    assert_allclose(zoo.NaiveBayes(unknown="missing").fit(X, y).predict_proba(new), [[0.6, 0.4]])
    joint = np.array([0.6 / 5, 0.4 / 4])
    declared = zoo.NaiveBayes(levels={"f": list("abc")}).fit(X, y)
    by_dtype = zoo.NaiveBayes().fit(X.astype(pd.CategoricalDtype(list("abc"))), y)
    for model in declared, by_dtype:
        assert_allclose(model.predict_proba(new)[0], joint / joint.sum())


def test_a_row_with_no_weight_brings_no_level_or_class():
    X, y, weights = (
        pd.DataFrame({"f": list("abcaba")}),
        np.array(list("ppqrrp")),
        [3, 1, 0, 2, 1, 1],
    )
    rows = np.repeat(range(6), weights)
    weighted, repeated = (
        zoo.NaiveBayes().fit(X, y, weights),
        zoo.NaiveBayes().fit(X.iloc[rows], y[rows]),
    )
    pd.testing.assert_frame_equal(weighted.tables_["f"], repeated.tables_["f"])


def test_a_row_with_no_weight_decides_nothing():
    X, y = [[0], [1], [1], [0], [7]], [0, 1, 0, 0, None]
    weighted = zoo.NaiveBayes().fit(X, y, [1, 1, 1, 1, 0])
    assert_allclose(weighted.probabilities_, zoo.NaiveBayes().fit(X[:4], y[:4]).probabilities_)


def test_loo_leaves_out_one_repeat_at_a_time():
    expected = 18 * np.log(18 / 26) + 7 * np.log(7 / 26)
    assert_allclose(az.loo(coin(18, 7).to_datatree()).elpd, expected, atol=0.1)


def test_new_rows_take_their_totals_by_weight():
    model = zoo.NaiveBayes("multinomial").fit([[1, 2], [5, 5], [50, 50]], [0, 1, 1], [3, 1, 0])
    totals = model.sample(4000, 0)[0].sum(axis=1)
    assert set(totals) == {3, 10}
    assert_allclose((totals == 3).mean(), 0.75, atol=0.03)


def test_constant_columns_stay_out_when_a_cell_is_missing():
    X, y = blobs(90, 2, 2, distance=2.0)
    X.iloc[0, 0] = np.nan
    padded, model = X.assign(a=0, b=0, c=1.5), zoo.GaussianDiscriminant(method="cavi")
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(padded, y).predict_proba(padded.assign(a=9)), expected, atol=0.01)


def test_predictions_after_an_exact_fit_are_students_t():
    model = zoo.GaussianDiscriminant().fit(IRIS, SPECIES)
    prior, evidence = oracles.hyperparameters(model.prior_), 0
    gappy = IRIS.assign(sepal_width=np.nan)
    for k, (_, rows) in enumerate(IRIS.groupby(SPECIES)):
        (mean, precision, degrees, scale), own = oracles.one_gaussian_posterior(
            rows.to_numpy(), *prior
        )
        shape, evidence = scale * (precision + 1) / (precision * (degrees - 3)), evidence + own
        for X, seen in (IRIS, [0, 1, 2, 3]), (gappy, [0, 2, 3]):
            t = stats.multivariate_t(mean[seen], shape[np.ix_(seen, seen)], df=degrees - 3)
            assert_allclose(
                model.predict_joint_log_proba(X)[:, k], t.logpdf(X.iloc[:, seen]) - np.log(3)
            )
    of_labels = (
        stats.dirichlet_multinomial.logpmf([50] * 3, [1] * 3, 150)
        - stats.multinomial.logpmf([50] * 3, 150, [1 / 3] * 3)
        - 150 * np.log(3)
    )
    assert_allclose(model.result_.log_evidence, evidence + of_labels)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_exact_intervals_are_those_of_many_draws(kind):
    model = zoo.GaussianDiscriminant(kind).fit(IRIS[::8], SPECIES[::8])
    draws = model.sample_posterior(20_000, 0)
    for name, (lower, upper) in model.intervals(0.8).items():
        assert_allclose((draws[name] < lower).mean(axis=0), 0.1, atol=0.025)
        assert_allclose((draws[name] > upper).mean(axis=0), 0.1, atol=0.025)


@pytest.mark.parametrize("rows", [slice(None), slice(60, None)])
def test_the_tied_form_has_scikit_learns_boundary(rows):
    X, y = IRIS[rows], SPECIES[rows]
    model = zoo.GaussianDiscriminant("tied", method="mle").fit(X, y)
    peer = discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-10)
    logits = X.to_numpy() @ model.coef_.T + model.intercept_
    if len(model.classes_) == 2:
        assert_allclose(logits[:, 0], peer.decision_function(X))
    else:
        assert_allclose(softmax(logits, axis=1), peer.predict_proba(X), atol=1e-10)
    assert not hasattr(zoo.GaussianDiscriminant().fit(X, y), "coef_")


@pytest.mark.parametrize("n_rows", [3, 30])
def test_a_flat_class_has_no_mle_but_a_posterior(n_rows):
    rng = np.random.default_rng(0)
    flat = rng.normal(size=(3, 5)) if n_rows == 3 else np.outer(rng.normal(size=30), [1, 2])
    X = np.vstack([rng.normal(4, 1, size=(40, flat.shape[1])), flat])
    y = ["blob"] * 40 + ["flat"] * n_rows
    with pytest.raises(ValueError, match=rf"class 'flat' \({n_rows} rows\) has collapsed"):
        zoo.GaussianDiscriminant(method="mle").fit(X, y)
    for method in "map", "exact":
        assert zoo.GaussianDiscriminant(method=method).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("kind", ["full", "tied"])
def test_more_columns_than_rows(kind):
    X, y = blobs(240, 100, 3, distance=1.5)
    assert zoo.GaussianDiscriminant(kind).fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9


@pytest.mark.parametrize("model", [zoo.NaiveBayes("gaussian"), zoo.GaussianDiscriminant()])
def test_a_constant_column_tips_no_class(model):
    X, y = blobs(400, 2, 2, distance=2.0)
    y[y == 0] = np.where(np.arange((y == 0).sum()) < 30, 0, 2)
    padded = X.assign(**{f"constant{i}": 3.0 * i for i in range(20)})
    with pytest.raises(ValueError, match="column 'constant0' is constant"):
        clone(model).set_params(method="mle").fit(padded, y)
    expected = clone(model).fit(X, y).predict_proba(X)
    assert_allclose(clone(model).fit(padded, y).predict_proba(padded), expected, atol=0.01)


@pytest.mark.parametrize("concentration", [1e-3, 1])
def test_a_tiny_concentration_leaves_valid_simplexes(concentration):
    X = pd.DataFrame({"f": pd.Categorical(list("abc") * 30, list("abcde"))})
    for method in "exact", "map":
        model = zoo.NaiveBayes(concentration=concentration, method=method).fit(X, [0] * 90)
        table = model.level_probabilities_[0]
        assert_allclose([table.sum(), table[3]], [1, table[4]])
        assert ("softmax" in " ".join(model.result_.notes)) == (
            method == "map" and concentration < 1
        )
    draws = model.set_params(method="exact").fit(X, [0] * 90).sample_posterior(500, 0)
    assert_allclose(draws["level_probabilities"].sum(axis=2), 1)


def test_a_nuts_step_never_sees_the_rows(monkeypatch):
    from zoo.structures.mixture import Mixture

    monkeypatch.setattr(Mixture, "sweep_rows", None)
    X, y = blobs(100_000, 3, 2)
    exact = zoo.GaussianDiscriminant().fit(X, y)
    nuts = zoo.GaussianDiscriminant(method="nuts", random_state=0).fit(X, y)
    lower, upper = exact.intervals(0.3)["means"]
    assert ((lower < nuts.means_) & (nuts.means_ < upper)).all()
