"""The topic model in a user's hands."""

import json
import tracemalloc

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import zoo
from tests.cases_topics import log_rows, matched, planted, two_subjects
from zoo.structures.admixture.sweep import halves

pytestmark = pytest.mark.xdist_group("topics")

X, TOPICS = planted(400, 100, 4, 50)
WORDS = [f"w{column}" for column in range(100)]
FRAME = pd.DataFrame(X.toarray(), columns=WORDS).rename(index="d{}".format)
NEWSGROUPS = ["comp.graphics", "rec.autos", "rec.sport.baseball", "sci.space", "talk.politics.guns"]


@pytest.fixture(scope="module")
def model():
    return zoo.TopicModel(4, vocabulary=WORDS, random_state=0).fit(X)


def fold_in(counts, topics, alpha, steps):
    proportions = np.full((len(counts), len(topics)), 1 / len(topics))
    for _ in range(steps):
        proportions = alpha + proportions * (counts / (proportions @ topics) @ topics.T)
        proportions /= proportions.sum(axis=1, keepdims=True)
    return proportions


def test_every_form_of_the_counts_gives_one_fit(model):
    by_index = dict(zip(WORDS, range(100), strict=True))
    forms = [
        (FRAME, None),
        (FRAME.iloc[:, ::-1], WORDS),
        (pd.DataFrame.sparse.from_spmatrix(X.astype(float), columns=WORDS), None),
        (pd.DataFrame(X.toarray()), WORDS),
        (X.toarray().astype(np.uint8), by_index),
        (scipy.sparse.coo_matrix(X), np.array(WORDS)),
    ]
    for counts, vocabulary in forms:
        other = zoo.TopicModel(4, vocabulary=vocabulary, random_state=0).fit(counts)
        pd.testing.assert_frame_equal(other.top_words(), model.top_words())
        assert_array_equal(other.transform(counts), model.transform(X))
    assert_array_equal(model.transform(FRAME.iloc[:, ::-1].assign(extra=1)), model.transform(X))


def test_prediction_is_a_pure_function_of_the_document(model):
    twice, empty = X[[7, 3, 7]], np.zeros((1, 100))
    for answer in model.transform, model.score_samples:
        assert_array_equal(answer(twice)[[0, 2]], answer(X)[[7, 7]])
        assert_array_equal(answer(X[[7]])[0], answer(X)[7])
    expected = fold_in(X.toarray(), model.components_, model.doc_topic_prior_, 500)
    assert_allclose(model.transform(X), expected, atol=3e-3)
    assert_allclose(model.transform(empty), 1 / 4)
    assert model.score_samples(empty) == 0


def test_perplexity_predicts_each_half_from_the_other(model):
    parts = [half.toarray() for half in halves(X.astype(float))]
    assert_array_equal(sum(parts), X.toarray())
    for count in (1, 2, 5):  # A word's repeats are dealt by independent coins.
        dealt = np.bincount(parts[0][X.toarray() == count].astype(int), minlength=count + 1)
        expected = stats.binom(count, 0.5).pmf(range(count + 1)) * dealt.sum()
        assert stats.chisquare(dealt, expected).pvalue > 1e-3
    topics, total = model.components_, 0
    for seen, scored in parts, parts[::-1]:
        total += (scored * np.log(fold_in(seen, topics, 0.25, 500) @ topics)).sum()
    assert_allclose(model.perplexity(X), np.exp(-total / X.sum()), rtol=1e-4)
    assert_allclose(model.score(X), total / 400, rtol=1e-4)


def test_maximum_likelihood_rules_out_an_unseen_word_and_still_transforms():
    model = zoo.TopicModel(2, method="mle", random_state=0).fit(two_subjects().assign(new=0))
    document = [[9, 4, 0, 0, 0, 1]]
    assert model.perplexity(document) == np.inf
    assert_array_equal(model.transform(document), model.transform([[9, 4, 0, 0, 0, 0]]))


@pytest.mark.parametrize("method", ["cvb0", "mle", "map", "cavi", "gibbs"])
def test_empty_documents_are_fine(method):
    counts = np.insert(two_subjects().to_numpy(), [0, 3, 8], 0, axis=0)
    model = zoo.TopicModel(2, method=method, random_state=0).fit(counts)
    assert_allclose(model.proportions_[[0, 4, 10]], 0.5)
    assert np.isfinite(model.perplexity(counts))
    if method != "gibbs":
        before = model.components_
        assert_allclose(model.partial_fit(counts[:1]).components_, before, atol=1e-3)
        assert set(model.to_datatree().children) == {"posterior", "prior"}


def test_it_follows_a_vectorizer_and_a_grid_search_finds_the_number_of_topics():
    texts = [" ".join(np.repeat(WORDS, row)) for row in X.toarray()]
    pipeline = make_pipeline(CountVectorizer(), zoo.TopicModel(random_state=0))
    grid = {"topicmodel__n_components": [2, 4, 16]}
    best = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(texts).best_estimator_
    assert best.transform(texts[:3]).shape == (3, 4)
    leaders = best[-1].top_words(1, vocabulary=best[0])["word"]
    assert set(leaders) == {WORDS[column] for column in TOPICS.argmax(axis=1)}
    assert best[-1].set_output(transform="pandas").transform(best[0].transform(texts)).shape[1] == 4
    assert len(best[-1].typical_documents(best[0].transform(texts), 2)) == 8


def test_no_dense_table_is_built():
    rng, shape = np.random.default_rng(0), (20_000, 30_000)
    counts = scipy.sparse.random_array(shape, density=5e-5, rng=rng, format="csr").ceil()
    tracemalloc.start()
    model = zoo.TopicModel(2, method=zoo.CVB0(tol=0, max_iter=3), random_state=0).fit(counts)
    model.perplexity(counts), model.coherence(), model.replicate(1), model.sample(20_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < shape[0] * shape[1]


def test_top_words_have_intervals_after_a_bayesian_fit(model):
    table = model.top_words(3, 0.9)
    first = model.components_[0].argmax()
    concentration = model.result_.statistics.words[0, :, 0] + model.topic_word_prior_
    marginal = stats.beta(concentration[first], concentration.sum() - concentration[first])
    assert table.loc[0, 0].tolist() == pytest.approx(
        [WORDS[first], marginal.mean(), *marginal.interval(0.9)]
    )
    drawn = zoo.TopicModel(2, method="gibbs", random_state=0).fit(two_subjects()).top_words(99)
    assert len(drawn) == 10
    assert drawn.eval("lower < probability < upper").all()
    assert list(zoo.TopicModel(4, method="map").fit(X).top_words()) == ["word", "probability"]


def test_typical_documents_are_the_long_pure_ones(model):
    order = matched(TOPICS, model.components_)[0]
    rows = [TOPICS[0] == TOPICS[0].max(), 50 * TOPICS.sum(axis=0), 200 * TOPICS[0]]
    frame = pd.DataFrame(np.round(rows), ["short", "mixed", "pure"], WORDS)
    assert model.typical_documents(frame).loc[order[0], "document"].tolist()[:2] == [
        "pure",
        "short",
    ]
    assert model.typical_documents().loc[(2, 0), "document"] == model.proportions_[:, 2].argmax()


def test_coherence_follows_its_rule_for_each_topic_alone(model):
    top = model.top_words(3)["word"]
    a, b, c = top[0]
    reference = pd.DataFrame({a: [1, 2, 1, 0], b: [3, 1, 0, 0]})  # It lacks c.
    npmi = np.log(0.5 / (0.75 * 0.5)) / -np.log(0.5)
    assert_allclose(model.coherence(reference, 3)[0], (npmi - 1 - 1) / 3)
    assert model.coherence(pd.DataFrame({a: [1], b: [1], c: [1]}), 3)[0] == 1
    start = {"components": model.components_[:1]}
    alone = zoo.TopicModel(1, method=zoo.MLE(init=start, tol=0, max_iter=0)).fit(X)
    assert_allclose(alone.coherence(X), model.coherence()[0])
    assert model.coherence().min() > 0


def test_samples_follow_the_fit(model):
    counts, proportions = model.sample(2000, length=40)
    assert_array_equal(counts.sum(axis=1), 40)
    assert_allclose(counts.mean(axis=0) / 40, (proportions @ model.components_).mean(0), atol=5e-3)
    assert_allclose(proportions.var(axis=0), stats.dirichlet(model.doc_topic_prior_).var(), 0.15)
    assert abs(model.transform(counts) - proportions).mean() < 0.05
    assert_allclose(model.sample(2000)[0].sum() / 2000, 50, rtol=0.03)
    one, other = model.replicate(2)
    assert_array_equal(one.sum(axis=1), X.sum(axis=1))
    assert (one != other).nnz
    assert abs(model.transform(one) - model.proportions_).mean() < 0.07


@pytest.mark.parametrize("method", ["cvb0", "map", "gibbs"])
def test_arviz_reads_the_fit(method):
    counts = two_subjects()
    model = zoo.TopicModel(2, method=method, random_state=0).fit(counts)
    tree = model.to_datatree()
    draw = {name: values.values[0, 0] for name, values in tree.posterior.items()}
    assert_allclose(tree.log_likelihood["x"][0, 0], log_rows(counts, None, draw))
    assert_array_equal(np.bincount(tree.observed_data["x"]), counts.sum())
    assert (
        tree.posterior_predictive["x"].shape[2:] == tree.prior_predictive["x"].shape[2:] == (240,)
    )
    if method != "map":
        means = az.summary(tree, var_names="components", kind="stats", round_to="none")["mean"]
        assert_allclose(means["components[0, star]"], model.components_[0, 4], atol=0.01)
    with pytest.raises(ValueError, match="only for its own documents"):
        model.to_datatree(counts[::-1])


def test_compare_lines_the_topics_up(tmp_path):
    shifted = zoo.MAP(init={"components": np.roll(TOPICS, 1, axis=0) + 1e-3})
    model = zoo.TopicModel(4, random_state=0)
    comparison = zoo.compare(model, FRAME, methods=["cvb0", shifted, "cavi"])
    word = comparison.fits["cvb0"].top_words(1)["word"][1, 0]
    assert np.ptp(comparison.table[f"components[1, {word}]"]) < 0.01
    for fit in comparison.fits.values():
        assert_allclose(fit.proportions_, comparison.fits["cvb0"].proportions_, atol=0.1)
    comparison.to_html(tmp_path / "report.html")
    assert "<h2>Topics</h2>" in (tmp_path / "report.html").read_text()


def test_the_plots_show_the_fit(model):
    bars = zoo.plot_topics(model, 4, topics=[2]).axes[0]
    assert [x.get_text() for x in bars.get_yticklabels()] == model.top_words(4)["word"][2].tolist()
    assert_allclose([x.get_width() for x in bars.patches], model.top_words(4)["probability"][2])
    stack = zoo.plot_documents(model, FRAME[:5]).axes[0]
    assert_allclose(stack.patches[0].get_data().values, model.transform(X[:5])[:, 0])
    assert zoo.plot_documents(model).axes[0].get_xlabel().startswith("400 of 400")
    labels = np.array(["$d$", "c", "b", "a"])[model.proportions_.argmax(axis=1)]
    cells = zoo.plot_topic_labels(model, X, labels).axes[0].images[0].get_array()
    assert_array_equal(cells.argmax(axis=0), range(4))
    plt.close("all")


def cell(value):
    frame = FRAME.astype(object if isinstance(value, str) else float)
    frame.iloc[3, 5] = value
    return frame


@pytest.mark.parametrize(
    ("options", "counts", "message"),
    [
        ({}, cell(-2), "Column 'w5', row d3: -2 is not a count"),
        ({}, scipy.sparse.csc_array(cell(-2)), "Column 5, row 3: -2 is not a count"),
        ({}, cell(np.nan), "Column 'w5', row d3: the count is missing"),
        ({}, cell(np.inf).to_numpy(), "Column 5, row 3: inf is beyond the limit"),
        ({}, cell("x"), "Column 'w5', row d3: 'x' is not a number"),
        ({}, ["some text", "more"], "CountVectorizer"),
        ({}, np.zeros((3, 4)), "Every document is empty"),
        ({"vocabulary": WORDS[1:]}, X, "vocabulary has 99 words, but X has 100"),
        ({"vocabulary": ["a"] * 100}, X, "'a' more than once"),
        ({"doc_topic_prior": [1, 2]}, X, r"doc_topic_prior must have shape \(10,\)"),
        ({"topic_word_prior": 0}, X, "topic_word_prior must be finite and above 0"),
        ({"n_components": 10**6}, X, "limited to 4096"),
        ({"method": "gibbs"}, cell(0.5), "column 'w5', row 3 has 0.5. Use one of"),
        ({"method": "gibbs"}, cell(1e9), "limited to 200,000,000 tokens"),
        ({"method": "nuts"}, X, r"limited to 3,000 parameters.*4,590.*'cavi', 'gibbs'\]"),
        ({"method": "advi"}, X, "limited to 3,000 parameters"),
    ],
)
def test_bad_input(options, counts, message):
    with pytest.raises(ValueError, match=message):
        zoo.TopicModel(**options).fit(counts)


def test_methods_that_cannot_work_are_refused():
    with pytest.raises(ValueError, match="partial_fit cannot use method='gibbs'"):
        zoo.TopicModel(method="gibbs").partial_fit(X)
    with pytest.raises(ValueError, match=r"whole numbers, and row 0 has 0\.5"):
        zoo.TopicModel(method="gibbs").fit(X, sample_weight=np.full(400, 0.5))
    with pytest.raises(ValueError, match="cannot be fitted by"):
        zoo.GaussianMixture(method="cvb0").fit(FRAME)


@pytest.fixture(scope="module")
def newsgroups(zoo_data):
    posts = pd.read_json(zoo_data / "newsgroups20.jsonl.gz", lines=True)
    return dict(list(posts[posts["label"].isin(NEWSGROUPS)].groupby("split")))


def test_five_newsgroups(newsgroups, zoo_data):
    example = json.loads((zoo_data.parent / "worked-examples.json").read_text())["five_newsgroups"]
    vectorizer = CountVectorizer(**example["vocabulary"])
    counts = vectorizer.fit_transform(newsgroups["train"]["text"])
    model = zoo.TopicModel(example["topics"], vocabulary=vectorizer, random_state=0).fit(counts)
    tops = [set(words) for _, words in model.top_words()["word"].groupby("topic")]
    leads = [
        next(topic for topic, words in enumerate(tops) if words & subject)
        for subject in ({"gun", "guns"}, {"space", "graphics"}, {"car", "cars"})
    ]
    assert len(set(leads)) == 3


@pytest.mark.parametrize("method", ["cvb0", "cavi"])
def test_held_out_perplexity_is_at_or_below_the_references(
    method, newsgroups, zoo_data, references
):
    entries = [entry for entry in references.values() if entry["kind"] == "lda_topics"]
    runs = pd.DataFrame([run for entry in entries for run in entry["value"]["runs"]])
    words = pd.read_csv(zoo_data / "newsgroups5_vocabulary.csv", keep_default_na=False).iloc[:, 0]
    vectorizer = CountVectorizer(vocabulary=words)
    counts = vectorizer.fit_transform(newsgroups["train"]["text"])
    model = zoo.TopicModel(5, method=method, doc_topic_prior=0.1, topic_word_prior=0.01)
    topics = model.set_params(random_state=0).fit(counts).components_

    split, known = vectorizer.build_analyzer(), set(words)
    texts = [[x for x in split(text) if x in known] for text in newsgroups["test"]["text"]]
    seen, scored = (
        vectorizer.transform([" ".join(x[first::2]) for x in texts if len(x) > 1])
        for first in (0, 1)
    )
    proportions = np.full((seen.shape[0], 5), 0.2)
    for _ in range(50):
        ratios = seen.astype(float)
        ratios.data /= _chances(seen, proportions, topics)
        proportions = 0.1 + proportions * (ratios @ topics.T)
        proportions /= proportions.sum(axis=1, keepdims=True)
    perplexity = np.exp(
        -np.average(np.log(_chances(scored, proportions, topics)), weights=scored.data)
    )
    assert max(perplexity, model.perplexity(seen + scored)) < runs["completion_perplexity"].min()
    filled = counts.getnnz(axis=1) > 0
    labels, main = newsgroups["train"]["label"][filled], model.proportions_[filled].argmax(axis=1)
    assert normalized_mutual_info_score(labels, main) > runs["nmi_top_topic_vs_label"].min()


def _chances(counts, proportions, topics):
    cells = counts.tocoo()
    return (proportions[cells.row] * topics.T[cells.col]).sum(axis=1)


def test_a_fitted_vectorizer_names_the_words_of_a_comparison():
    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform(["ball goal ball", "moon star moon"] * 4)
    model = zoo.TopicModel(2, vocabulary=vectorizer, random_state=0)
    fit = zoo.compare(model, counts, methods=["cvb0", "map"]).fits["map"]
    assert set(fit.top_words(1)["word"]) == {"ball", "moon"}
