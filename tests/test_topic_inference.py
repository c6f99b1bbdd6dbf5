"""The methods of the topic model, against enumeration, plain formulas and each other."""

import itertools

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import digamma, gammaln, logsumexp

import zoo
from tests.cases_topics import log_rows, matched, planted, two_subjects
from zoo.compiled import special, threads
from zoo.compiled.arrays import as_one_run
from zoo.inference.density import DeclaredDensity
from zoo.models import admixture

pytestmark = pytest.mark.xdist_group("topics")

X, TOPICS = planted(700, 200, 5, 60)
TRAIN, TEST = X[:500], X[500:]
TINY = np.array([[2, 1, 0], [0, 1, 2], [1, 0, 1]])
SHORT_GIBBS = zoo.Gibbs(draws=50, tune=20, chains=2, thin=1)
short_runs = pytest.mark.filterwarnings("ignore::zoo.FitWarning")


def fit(counts, n_topics, method="cvb0", sample_weight=None, **options):
    model = zoo.TopicModel(n_topics, method=method, **{"random_state": 0} | options)
    return model.fit(counts, sample_weight=sample_weight)


def log_beta(concentration):
    return gammaln(concentration).sum() - gammaln(concentration.sum(axis=-1)).sum()


def enumerate_topics(counts, alpha, eta):
    """For every assignment of the tokens: log p(counts, assignment), and its topics' counts."""
    rows, words = (np.repeat(at, counts[counts > 0]) for at in counts.nonzero())
    orders = gammaln(counts.sum(axis=1) + 1).sum() - gammaln(counts + 1).sum()
    constant = orders - len(counts) * log_beta(alpha) - len(alpha) * log_beta(eta)
    logs, tables = [], []
    for topics in itertools.product(range(len(alpha)), repeat=len(rows)):
        by_row, by_word = np.zeros((len(counts), len(alpha))), np.zeros((len(alpha), len(eta)))
        np.add.at(by_row, (rows, topics), 1)
        np.add.at(by_word, (topics, words), 1)
        logs.append(constant + log_beta(by_row + alpha) + log_beta(by_word + eta))
        tables.append((by_row, by_word))
    return np.array(logs), *map(np.array, zip(*tables, strict=True))


@pytest.mark.parametrize(
    "method",
    ["cvb0", "mle", "map", "cavi", zoo.CAVI(batch_size=50), zoo.CVB0(memory=1e5), SHORT_GIBBS],
    ids=str,
)
@short_runs
def test_planted_topics_are_recovered(method):
    model = fit(TRAIN, 5, method)
    assert matched(TOPICS, model.components_)[1] < 0.07
    assert model.converged_ or method is SHORT_GIBBS
    assert (np.diff(model.topic_shares_) < 0.005).all()  # Heaviest first.


@pytest.mark.parametrize("seed", range(3))
def test_many_topics_and_rare_ones_are_recovered(seed):
    for n_topics, doc_topic, bound in (40, 0.05, 0.15), (8, 0.5 * 0.65 ** np.arange(8), 0.3):
        counts, topics = planted(2500, 1000, n_topics, 60, doc_topic, 0.02, seed)
        assert matched(topics, fit(counts, n_topics, random_state=seed).components_)[1] < bound


@pytest.mark.parametrize("method", ["cvb0", "cavi", "map"])
def test_perplexity_falls_up_to_the_true_number_of_topics_and_then_stays(method):
    two, five, twenty = (fit(TRAIN, k, method).perplexity(TEST) for k in (2, 5, 20))
    assert five < 0.75 * two
    assert 0.995 * five < twenty
    assert twenty < 1.08 * five or method == "map"  # A point estimate does overfit.


@pytest.mark.parametrize("method", [zoo.CAVI(), zoo.CAVI(batch_size=64), zoo.MAP(), zoo.MLE()])
def test_objectives_never_fall_under_sparse_priors(method):
    result = fit(TRAIN, 8, method, doc_topic_prior=0.01, topic_word_prior=0.001).result_
    assert (np.diff(result.trace) > -1e-7).all()
    assert result.trace[-1] > result.trace[0]


def test_the_elbo_is_the_textbooks_and_lies_below_the_evidence():
    alpha, eta = np.array([0.7, 0.4]), np.array([0.3, 0.5, 0.9])
    result = fit(TINY, 2, "cavi", doc_topic_prior=alpha, topic_word_prior=eta).result_
    words = result.posterior.components.concentration[0].T
    rows = result.posterior.proportions.concentration[0]
    elbo, logs = gammaln(TINY.sum(axis=1) + 1).sum() - gammaln(TINY + 1).sum(), []
    for q, prior in (rows, alpha), (words, eta):
        logs.append(digamma(q) - digamma(q.sum(axis=1, keepdims=True)))
        elbo += ((prior - 1) * logs[-1]).sum() - len(q) * log_beta(prior)
        elbo += sum(stats.dirichlet(each).entropy() for each in q)
    elbo += (TINY * logsumexp(logs[0][:, :, None] + logs[1], axis=1)).sum()
    assert_allclose(result.elbo, elbo, rtol=1e-12)
    assert result.elbo < logsumexp(enumerate_topics(TINY, alpha, eta)[0])


def test_with_one_topic_the_elbo_is_the_evidence():
    model, eta = fit(TINY, 1, "cavi", topic_word_prior=0.5), np.full(3, 0.5)
    assert_allclose(model.result_.elbo, enumerate_topics(TINY, np.ones(1), eta)[0][0])
    assert_allclose(model.components_[0], (TINY.sum(axis=0) + eta) / 9.5)


def test_online_cavi_from_a_poor_start_ends_near_the_batch_fit():
    start = {"components": 0.2 * TOPICS + 0.8 * TOPICS.mean(axis=0)}
    online, batch = (fit(TRAIN, 5, zoo.CAVI(init=start, batch_size=n)) for n in (50, None))
    assert online.n_iter_ > 1
    assert_allclose(online.result_.elbo, batch.result_.elbo, rtol=1e-3)
    assert_allclose(online.components_, batch.components_, atol=5e-3)


@pytest.mark.parametrize("n_topics", [3, 11])
def test_cvb0_ends_on_the_fixed_point_of_the_plain_update(n_topics):
    counts = planted(12, 10, 3, 8, 0.5, 0.5)[0].toarray()
    start = np.random.default_rng(0).dirichlet(np.ones(10), n_topics)
    method = zoo.CVB0(init={"components": start}, tol=0, max_iter=300)
    model = fit(counts, n_topics, method, doc_topic_prior=0.3, topic_word_prior=0.2)
    words, rows = (table[0] for table in model.result_.statistics)
    # With the counts held, each token's shares solve an equation of their own.
    shares = np.zeros((*counts.shape, n_topics))
    for _ in range(200):
        chances = (rows[:, None] - shares + 0.3) * (words - shares + 0.2)
        chances /= words.sum(axis=0) - shares + 2
        chances = np.where(counts[..., None] > 0, chances, 1)
        shares = 0.7 * shares + 0.3 * chances / chances.sum(axis=2, keepdims=True)
    assert_allclose(np.einsum("dw,dwk->wk", counts, shares), words, atol=5e-3)
    assert_allclose(np.einsum("dw,dwk->dk", counts, shares), rows, atol=5e-3)
    others = counts.sum(axis=1, keepdims=True) - 1 + 0.3 * n_topics
    left_out = (counts * np.log(chances.sum(axis=2) / others)).sum()
    assert_allclose(model.result_.trace[-1], left_out, rtol=1e-4)
    assert model.n_iter_ == 300


@pytest.mark.parametrize(
    ("counts", "alpha"),
    [(TINY, [0.7, 0.3]), (np.array([[2, 0, 0], [0, 0, 1]]), np.arange(1, 12) / 9)],
)
def test_the_collapsed_chain_visits_assignments_as_often_as_enumeration_says(counts, alpha):
    alpha, eta = np.array(alpha), np.array([0.3, 0.5, 0.9])
    logs, by_row, by_word = enumerate_topics(counts, alpha, eta)
    chances = np.exp(logs - logsumexp(logs))
    model = fit(counts, len(alpha), doc_topic_prior=alpha, topic_word_prior=eta)
    start, rng = as_one_run(model.result_.parameters), np.random.default_rng(0)
    chain, tallies = model.structure_.chains(model.training_data(), model.prior_, start, rng), []
    for _ in range(6000):
        chain.sweep(8)
        tallies.append(chain.tally())
    words, rows = (np.concatenate(tables) for tables in zip(*tallies, strict=True))
    for power, (drawn, exact) in itertools.product((1, 2), [(rows, by_row), (words.mT, by_word)]):
        mean, square = (np.tensordot(chances, exact ** (power * n), 1) for n in (1, 2))
        errors = np.sqrt((square - mean**2) / len(drawn))
        assert (abs((drawn**power).mean(axis=0) - mean) <= 4 * errors + 1e-12).all()


@short_runs
def test_gibbs_draws_match_enumeration():
    alpha, eta = np.full(2, 0.5), np.full(3, 0.4)
    logs, by_row, by_word = enumerate_topics(TINY, alpha, eta)
    rows, words = (
        (x + a) / (x + a).sum(2, keepdims=True) for x, a in [(by_row, alpha), (by_word, eta)]
    )
    exact = np.tensordot(np.exp(logs - logsumexp(logs)), rows @ words, 1)
    draws = fit(TINY, 2, zoo.Gibbs(thin=3), doc_topic_prior=0.5, topic_word_prior=0.4).result_.draws
    assert_allclose(
        (draws["proportions"] @ draws["components"]).mean(axis=(0, 1)), exact, atol=0.015
    )


@short_runs
def test_nuts_and_advi_match_gibbs():
    methods = ["gibbs", zoo.NUTS(draws=600, chains=2, thin=1), zoo.ADVI(tol=1e-3), "cvb0"]
    model = zoo.TopicModel(2, doc_topic_prior=0.8, topic_word_prior=0.7, random_state=0)
    fits = zoo.compare(model, two_subjects(), methods=methods).fits
    for name, values in fits["gibbs"].result_.draws.items():
        mean, spread = values.mean(axis=(0, 1)), values.std(axis=(0, 1))
        for method, bound in ("nuts", 0.2), ("advi", 0.5), ("cvb0", 0.5):
            assert_allclose((fits[method].result_.parameters[name] - mean) / spread, 0, atol=bound)
        assert_allclose(fits["nuts"].result_.draws[name].std(axis=(0, 1)) / spread, 1, atol=0.2)


def test_the_declared_gradient_is_right_and_vanishes_at_the_softmax_mode():
    """In stick-breaking coordinates, the Jacobian is the product that the softmax mode adds."""
    model = fit(two_subjects(), 2, zoo.MAP(tol=1e-13), doc_topic_prior=0.8, topic_word_prior=0.7)
    point = as_one_run(model.result_.parameters)
    density = DeclaredDensity(model.to_pymc, point)
    mode = density.unconstrain(point)[0]
    assert "softmax" in model.result_.notes[0]
    assert_allclose(density(mode)[0], model.result_.trace[-1])
    assert_allclose(density(mode)[1], 0, atol=1e-4)
    away = mode + np.random.default_rng(0).normal(0, 0.5, density.size)
    steps = 1e-5 * np.eye(density.size)
    slopes = [(density(away + h)[0] - density(away - h)[0]) / 2e-5 for h in steps]
    assert_allclose(density(away)[1], slopes, atol=1e-6)


@short_runs
def test_chains_from_permuted_starts_are_relabelled():
    starts = [{"components": np.roll(TOPICS, shift, axis=0) + 1e-4} for shift in range(3)]
    model = fit(TRAIN, 5, zoo.Gibbs(draws=60, tune=20, chains=3, thin=1, init=starts))
    assert model.result_.r_hat < 1.2
    assert matched(TOPICS, model.components_)[1] < 0.07


@short_runs
def test_gibbs_keeps_fewer_draws_where_they_would_not_fit(monkeypatch):
    monkeypatch.setattr("zoo.inference.gibbs._MOST_NUMBERS", 70_000)
    result = fit(TRAIN, 5, SHORT_GIBBS).result_
    assert result.draws["components"].shape == (2, 10, 5, 200)
    assert result.n_iter == 70
    assert "keeps 10 draws of the 50" in result.notes[-1]


@pytest.mark.parametrize("method", [zoo.MLE, zoo.MAP, zoo.CAVI, zoo.CVB0, zoo.Gibbs])
@short_runs
def test_weights_are_repeats(method):
    counts, weights = two_subjects(6).to_numpy(), np.array([3, 1, 0, 2, 1, 1])
    start = {"components": [[4, 3, 1, 1, 1], [1, 1, 1, 3, 4]]}
    options = {"draws": 20} if method is zoo.Gibbs else {"tol": 0, "max_iter": 60}
    weighted = fit(counts, 2, method(init=start, **options), weights)
    repeated = fit(np.repeat(counts, weights, axis=0), 2, method(init=start, **options))
    precision = 1e-4 if method is zoo.CVB0 else 1e-10  # It works in single precision.
    assert_allclose(weighted.components_, repeated.components_, atol=precision)
    assert_allclose(weighted.result_.log_likelihood, repeated.result_.log_likelihood, precision)
    assert_allclose(weighted.result_.trace[-1], repeated.result_.trace[-1], precision)


@pytest.mark.parametrize(
    "method", [zoo.CVB0(n_init=1), zoo.CAVI(n_init=1, tol=1), zoo.Gibbs(draws=8, tune=4, chains=2)]
)
@short_runs
def test_threads_change_nothing(method, monkeypatch):
    counts, fits = planted(2500, 400, 10, 250, topic_word=0.2)[0], []
    for count in (1, 3):
        monkeypatch.setattr(threads, "n_threads", lambda count=count: count)
        threads._pool.cache_clear()
        fits.append(fit(counts, 10, method))
    threads._pool.cache_clear()
    assert_array_equal(fits[0].components_, fits[1].components_)
    assert_array_equal(fits[0].result_.trace, fits[1].result_.trace)


def test_past_its_memory_cvb0_goes_on_in_batches():
    whole, batched = (fit(TRAIN, 5, zoo.CVB0(memory=memory)) for memory in (1e9, 5e4))
    assert "in batches" in batched.result_.notes[0]
    assert not whole.result_.notes
    assert_allclose(batched.perplexity(TEST), whole.perplexity(TEST), rtol=2e-3)
    assert_allclose(batched.result_.statistics.words[0].sum(axis=1), TRAIN.sum(axis=0), rtol=1e-3)


@pytest.mark.parametrize("method", ["cvb0", "cavi", "map", "mle"])
@pytest.mark.parametrize("kept", [3000, 1 << 20])
def test_batches_end_near_the_full_fit(method, kept, monkeypatch):
    monkeypatch.setattr(admixture, "_MOST_KEPT", kept)
    model, orders = zoo.TopicModel(5, method=method, random_state=0), []
    for first in range(0, 500, 25):
        model.partial_fit(TRAIN[first : first + 25])
        orders.append(matched(TOPICS, model.components_)[0])
    assert matched(TOPICS, model.components_)[1] < 0.07
    assert_array_equal(orders[5], orders[-1])
    assert_allclose(model.result_.statistics.words[0].sum(axis=1), TRAIN.sum(axis=0), rtol=1e-3)
    assert (model._memory is None) == (kept == 3000)


@pytest.mark.parametrize("method", ["cvb0", "cavi", SHORT_GIBBS])
@short_runs
def test_an_asymmetric_prior_is_learnt(method):
    alpha = np.array([0.8, 0.4, 0.2, 0.1, 0.05])
    counts, topics = planted(1200, 200, 5, 50, alpha)
    model = fit(counts[:1000], 5, method, learn_doc_topic_prior=True)
    assert_array_equal(matched(topics, model.components_)[0], range(5))
    assert_allclose(model.doc_topic_prior_, alpha, rtol=0.2)
    assert model.perplexity(counts[1000:]) < fit(counts[:1000], 5, method).perplexity(counts[1000:])


@given(
    shape=st.tuples(st.integers(1, 6), st.integers(1, 6)),
    n_topics=st.sampled_from([1, 2, 9, 17]),
    scale=st.sampled_from([1e-6, 0.4, 1, 1e9]),
    prior=st.sampled_from([None, 1e-12, 1e-3, 1, 1e6]),
    method=st.sampled_from([zoo.CVB0, zoo.CAVI, zoo.MAP, zoo.MLE]),
    seed=st.integers(0, 99),
)
@short_runs
def test_odd_tables_give_valid_topics(shape, n_topics, scale, prior, method, seed):
    counts = np.random.default_rng(seed).poisson(0.8, shape) * scale
    counts[0, 0] = scale
    priors = {"doc_topic_prior": prior, "topic_word_prior": prior}
    model = fit(counts, n_topics, method(n_init=1, max_iter=30), **priors)
    for table in model.components_, model.proportions_, model.transform(counts):
        assert table.min() >= 0
        assert_allclose(table.sum(axis=1), 1)
    assert np.isfinite([*model.result_.trace, model.result_.log_likelihood]).all()
    assert model.perplexity(counts) >= 1 - 1e-9
    if scale == 1:
        assert_allclose(
            model.result_.log_likelihood,
            log_rows(counts, None, model.result_.parameters).sum(),
            atol=1e-8,
        )


@pytest.mark.parametrize("name", ["digamma", "gammaln"])
def test_special_functions_by_lanes_are_scipys(name):
    x = np.geomspace(1e-20, 1e20, 5005).reshape(5, -1).T
    expected = getattr(scipy.special, name)(x)
    assert_allclose(getattr(special, name)(x), expected, rtol=1e-13, atol=1e-13)
