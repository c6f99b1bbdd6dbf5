"""The mixture of experts, against references, closed forms and SciPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import softmax
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import zoo
from tests.cases_experts import gated_lines, log_gates, log_joint, log_rows
from zoo.compiled.arrays import as_runs, take
from zoo.inference.sampling import draw_from

GRID = np.linspace(-2.5, 2.5, 6)


def fit(X, y, n_components=2, random_state=0, **options):
    return zoo.MixtureOfExperts(n_components, random_state=random_state, **options).fit(X, y)


def two_regimes(seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, 200)
    return x, np.where(x < 0, 2 * x + 1, 2 - 1.5 * x) + rng.normal(0, 0.3, 200)


def vee(noise, n_rows=200):
    rng = np.random.default_rng(1)
    x = rng.uniform(-3, 3, n_rows)
    return x, np.abs(x) + rng.normal(0, noise, n_rows)


@pytest.fixture(scope="module")
def posterior():
    return fit(*two_regimes(), method="advi")


# Known answers.


@pytest.mark.parametrize("method", ["mle", "map", "advi"])
def test_two_regimes(method, posterior):
    model = posterior if method == "advi" else fit(*two_regimes(), method=method)
    order = model.slopes_[:, 0].argsort()
    assert_allclose(model.slopes_[order, 0], [-1.5, 2], atol=0.1)
    assert_allclose(model.intercepts_[order], [2, 1], atol=0.2)
    assert_allclose(np.sqrt(model.variances_), 0.3, atol=0.05)
    assert abs(model.gate_intercepts_[0] / model.gate_slopes_[0, 0]) < 0.1
    assert model.score(*two_regimes(1)) > 0.95


def test_constant_weights_predict_two_regimes_far_worse():
    gated, constant = (fit(*two_regimes(), gate=gate) for gate in ("softmax", "constant"))
    new = two_regimes(1)
    assert constant.score(*new) < 0.2
    assert gated.score_samples(*new).mean() > constant.score_samples(*new).mean() + 0.4


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "name",
    [
        "tone/mixture_of_experts/tuned/k2",
        "tone/mixture_of_regressions/tuned/k2",
        *[f"mcycle/mixture_of_experts/accel/k{k}" for k in (2, 3, 4)],
    ],
)
def test_references(references, name, seed):
    entry, gate = references[name], "softmax" if "experts" in name else "constant"
    table, best = zoo.datasets.load(name.split("/")[0]), entry["search"]["optima"][0]
    X, y, n_components = table[entry["columns"]], table[entry["target"]], int(name[-1])
    model = fit(X, y, n_components, seed, gate=gate, method="mle")
    found = log_rows(X, y, model.result_.parameters).sum()
    assert_allclose(model.result_.log_likelihood, found)
    assert model.n_parameters_ == entry["value"]["n_parameters"]
    if best.get("hard_gate"):  # A bound, and for four experts one of many close optima.
        assert -(0.01 if n_components == 3 else 0.9) < found - best["loglik"] < 0.1
    else:
        assert_allclose(model.bic(X, y), entry["value"]["bic"], atol=1e-5)
        order = model.slopes_[:, 0].argsort()
        assert_allclose(np.sqrt(model.variances_[order]), best["sigma"], rtol=1e-4)


@pytest.mark.parametrize("gate", ["softmax", "constant"])
def test_every_seed_finds_the_tone_datas_tight_expert(gate):
    tone = zoo.datasets.load("tone")
    for seed in range(10):
        model = fit(tone["stretchratio"], tone["tuned"], random_state=seed, gate=gate)
        assert_allclose(np.sqrt(model.variances_), [0.217, 0.0045], rtol=0.07)


def test_one_expert_is_weighted_least_squares():
    X, y, _ = gated_lines(100, 3, 2)
    weights = np.random.default_rng(0).uniform(0, 2, 100)
    model = zoo.MixtureOfExperts(1, method="mle").fit(X, y, weights)
    peer = LinearRegression().fit(X, y, weights)
    assert_allclose(model.slopes_[0], peer.coef_)
    assert_allclose(model.predict(X), peer.predict(X))
    assert_allclose(model.variances_, np.average((y - peer.predict(X)) ** 2, weights=weights))


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
def test_the_gate_of_distant_experts_is_logistic_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    labels = (X @ rng.normal(size=(2, 3)) + rng.gumbel(size=(600, 3))).argmax(axis=1)
    model = fit(X, 100 * labels + rng.normal(size=600), 3, method="mle")
    peer = LogisticRegression(C=np.inf, tol=1e-12).fit(X, labels)
    order = model.intercepts_.argsort()
    assert_allclose(model.predict_gate(X)[:, order], peer.predict_proba(X), atol=1e-6)
    assert_allclose(model.gate_slopes_.sum(axis=0), 0, atol=1e-12)


@pytest.mark.filterwarnings("ignore:.*too few rows")  # A steep gate may leave an expert idle.
@settings(max_examples=12)
@given(st.integers(0, 1000), st.integers(1, 4), st.integers(2, 4), st.sampled_from([1, 1000]))
def test_plain_steps_never_fall_and_report_scipys_likelihood(seed, n_columns, k, steepness):
    X, y, start = gated_lines(400, n_columns, k, seed, steepness)
    result = fit(X, y, k, method=zoo.MAP(init=start, tol=0, max_iter=20)).result_
    assert np.diff(result.trace).min() > -1e-9
    assert_allclose(result.log_likelihood, log_rows(X, y, result.parameters).sum())


def test_the_likelihood_never_falls_as_the_gate_becomes_a_step():
    start = {"intercepts": [1, 2], "slopes": [2, -1.5], "variances": 1}
    x, y = two_regimes()
    model = fit(x, y, method=zoo.MLE(init=start, tol=0, max_iter=300))
    assert np.diff(model.result_.trace).min() > -1e-10
    assert "nearly a step" in " ".join(model.result_.notes)
    apart = [fit(x[side], y[side], 1, method="mle") for side in (x < 0, x > 0)]
    assert_allclose(model.result_.trace[-1], sum(one.result_.trace[-1] for one in apart))


# Predictions.


@pytest.mark.parametrize("kind", ["softmax", "constant", "posterior"])
def test_predictions_are_those_of_the_mixture_by_scipy(kind, posterior):
    model = posterior if kind == "posterior" else fit(*vee(0.2), gate=kind)
    result, X = model.result_, np.append(GRID, 0.02)[:, None]
    points = [result.parameters]
    if result.draws is not None:
        points = [take(as_runs(result.draws), run) for run in range(4000)]
    gates = np.exp([log_gates(X, point) for point in points]) / len(points)
    means = np.array([point["intercepts"] + X @ point["slopes"].T for point in points])
    parts = stats.norm(means, np.sqrt([point["variances"] for point in points])[:, None])

    mean, std = model.predict(X, return_std=True)
    assert_allclose(model.predict_gate(X), gates.sum(axis=0), atol=1e-12)
    assert_allclose(model.predict_experts(X), means.mean(axis=0))
    assert_allclose(mean, (gates * means).sum(axis=(0, 2)))
    assert_allclose(std**2 + mean**2, (gates * (parts.var() + means**2)).sum(axis=(0, 2)))
    levels = [1e-9, 0.1, 0.5, 0.97]
    for level, quantiles in zip(levels, model.predict_quantiles(X, levels).T, strict=True):
        assert_allclose((gates * parts.cdf(quantiles[:, None])).sum(axis=(0, 2)), level, rtol=1e-7)
    joint = (gates * parts.pdf(quantiles[:, None])).sum(axis=0)
    assert_allclose(model.score_samples(X, quantiles), np.log(joint.sum(axis=1)))
    shares = joint / joint.sum(axis=1, keepdims=True)
    assert_allclose(model.responsibilities(X, quantiles), shares, atol=1e-12)

    draws, experts = model.sample(X, 4000)
    assert_allclose((draws < quantiles[:, None]).mean(axis=1), 0.97, atol=0.012)
    assert_allclose((draws.mean(axis=1) - mean) / std, 0, atol=0.07)
    assert_allclose(experts.mean(axis=1), gates.sum(axis=0)[:, 1], atol=0.035)


def test_a_vee_gives_gates_means_and_memberships():
    model = fit(*vee(0.1))
    right = model.slopes_[:, 0].argmax()
    assert_allclose(model.predict(GRID), np.abs(GRID), atol=0.06)
    assert_allclose(model.predict_gate(GRID)[:, right], GRID > 0, atol=0.02)
    assert_array_equal(model.responsibilities(GRID, np.abs(GRID)).argmax(axis=1) == right, GRID > 0)
    assert model.predict_quantiles(GRID, 0.5).shape == (6,)
    assert_array_equal(model.sample(GRID, 3, random_state=1), model.sample(GRID, 3, random_state=1))


def test_far_inputs_have_finite_answers():
    model, far = fit(*two_regimes(), method="mle"), np.array([-1e12, 1e12])
    expected = softmax(log_joint(far, [0, 0], model.result_.parameters), axis=1)
    assert_allclose(model.responsibilities(far, [0, 0]), expected)
    assert_allclose(model.predict_quantiles(far, 0.5), model.predict(far))


# Priors.


@pytest.mark.parametrize("noise", [1e-2, 1e-5])
def test_the_default_prior_does_not_swamp_tight_experts(noise):
    assert_allclose(np.sqrt(fit(*vee(noise)).variances_), noise, rtol=0.2)


def test_a_firm_prior_gives_ridge_regression():
    X, y, _ = gated_lines(50, 2, 2)
    firm = {"variance_prior": 4.0, "degrees_of_freedom_prior": 1e12}
    model = fit(X, y, 1, mean_prior=1.0, intercept_scale=0.5, slope_scale=[0.2, 0.3], **firm)
    design = np.column_stack([np.ones(50), X - X.mean()])
    penalty = np.diag(4 / np.array([0.5, 0.2, 0.3]) ** 2)
    line = np.linalg.solve(design.T @ design + penalty, design.T @ y + penalty[0])
    assert_allclose(model.predict(X), design @ line, rtol=1e-8)


def test_prior_draws_follow_the_prior():
    X, y, _ = gated_lines(60, 2, 3)
    options = {"intercept_scale": 2, "slope_scale": [1, 3], "gate_slope_scale": [0.5, 4]}
    model = fit(X + 5, y, 3, variance_prior=0.3, degrees_of_freedom_prior=3, **options)
    unfitted = model.prior_.update(model.structure_.no_tally(model.training_data()))
    draws, centre = draw_from(unfitted, 4000, np.random.default_rng(0)), X.mean().to_numpy() + 5
    zero_sum = np.sqrt(2 / 3)
    for values, law in [
        (draws["intercepts"] + draws["slopes"] @ centre, stats.norm(y.mean(), 2)),
        (draws["slopes"][..., 1], stats.norm(0, 3)),
        (draws["variances"], stats.invgamma(1.5, scale=0.45)),
        (draws["gate_intercepts"] + draws["gate_slopes"] @ centre, stats.norm(0, 20 * zero_sum)),
        (draws["gate_slopes"][..., 0], stats.norm(0, 0.5 * zero_sum)),
    ]:
        assert stats.kstest(values[:, 2], law.cdf).pvalue > 1e-3


def test_the_gates_transforms_have_the_jacobians_that_they_state():
    import pytensor.tensor as pt

    from zoo.structures.gated.declared import _RadialZeroSum

    transform, value, rng = _RadialZeroSum(3), pt.dmatrix(), np.random.default_rng(0)
    inputs, at = (None, 0.0, None, pt.as_tensor([0.5, 7.0])), rng.normal(size=(2, 2))

    def backward(point):
        return transform.backward(value, *inputs).eval({value: point}, mode="FAST_COMPILE")

    steps = 1e-6 * np.eye(4).reshape(4, 2, 2)
    jacobian = np.array([(backward(at + h) - backward(at - h)).ravel() / 2e-6 for h in steps])
    stated = transform.log_jac_det(value, *inputs).eval({value: at}, mode="FAST_COMPILE")
    assert_allclose(stated, np.linalg.slogdet(jacobian @ jacobian.T)[1] / 2, rtol=1e-7)


# Hard cases.


@pytest.mark.parametrize("method", ["mle", "map"])
def test_four_rows_on_a_line_of_their_own_get_an_expert(method):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 204)
    y = np.where(np.arange(204) < 4, 20 - 3 * x, 2 * x) + rng.normal(0, 0.3, 204)
    model = fit(x, y, method=method)
    assert_allclose(model.responsibilities(x, y).sum(axis=0), [200, 4])
    assert "Expert 1 rests on only 4 rows" in " ".join(model.result_.notes)


def test_an_emptied_expert_keeps_its_place_and_is_flagged():
    x, y = two_regimes()
    start = {"intercepts": [0, 1e4], "slopes": 0, "variances": 1}
    with pytest.warns(zoo.FitWarning, match=r"expert 1 \(.* has too few rows"):
        model = fit(x, y, gate="constant", method=zoo.MAP(init=start))
    assert model.slopes_.shape == (2, 1)
    assert np.isfinite(model.predict_quantiles(x)).all()


def test_a_small_distant_expert_is_found_among_many_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 30_000)
    y = np.where(np.arange(len(x)) < 20, 50 - x, 2 * x) + rng.normal(size=len(x))
    assert_allclose(fit(x, y).responsibilities(x, y).sum(axis=0), [29_980, 20])


def test_without_noise_maximum_likelihood_refuses_and_map_is_finite():
    x, y = vee(0)
    with pytest.raises(ValueError, match=r"expert \d .* collapsed.*method='map'"):
        fit(x, y, method="mle")
    assert_allclose(fit(x, y).predict(GRID), np.abs(GRID), atol=1e-3)


@pytest.mark.parametrize("method", ["mle", "map"])
def test_collinear_and_constant_inputs_change_no_prediction(method):
    X, y, _ = gated_lines(300, 2, 2)
    wide = X.assign(total=X["x0"] + X["x1"], level=0.1, zero=0)
    model = fit(wide, y, method=method)
    assert_allclose(model.predict(wide), fit(X, y, method=method).predict(X), atol=1e-3)
    assert np.abs(model.slopes_).max() < 5
    assert "['x0', 'x1', 'total', 'level', 'zero'] are constant" in " ".join(model.result_.notes)


@pytest.mark.parametrize("method", ["map", "advi"])
def test_offsets_and_units_change_nothing(method, posterior):
    x, y = two_regimes()
    near = posterior if method == "advi" else fit(x, y)
    far = fit(1e9 + 60 * x, 1e-6 * y - 5, method=method)
    assert_allclose((far.predict(1e9 + 60 * GRID) + 5) * 1e6, near.predict(GRID), atol=2e-3)


# As an estimator.


def test_gaps_and_bad_values_are_refused_by_column_and_row():
    X, y, _ = gated_lines(40, 2, 2)
    X.index = [f"r{i}" for i in range(40)]
    y, at = pd.Series(y, X.index, name="yield"), X.index == "r7"
    model = fit(X, y)
    gappy = X.assign(x1=X["x1"].mask(at))
    for call, message in [
        (lambda: model.fit(gappy, y), "Column 'x1', row r7: the value is missing"),
        (lambda: model.predict(gappy), "Column 'x1', row r7: the value is missing"),
        (lambda: model.fit(X, y.mask(at)), "Column 'yield', row r7: the value is missing"),
        (lambda: model.fit(X, [None, *y[1:]]), "Column 'y', row 0: the value is missing"),
        (lambda: model.fit(X, y.mask(at, np.inf)), "Column 'yield', row r7: .* infinite"),
        (lambda: model.fit(X, ["low"] * 40), "'y'.*'low'"),
        (lambda: model.fit(X, y[1:]), "each of the 40 rows"),
        (lambda: model.score_samples(X), "requires y"),
        (lambda: model.predict_quantiles(X, [5, 95]), "between 0 and 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert_array_equal(model.predict(X[["x1", "x0"]]), fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gate": "tree"}, "gate must be one of"),
        ({"method": "gibbs"}, r"Use one of \['map', 'mle', 'advi', 'nuts'\]"),
        ({"concentration": 2}, "concentration is for gate='constant'"),
        ({"gate": "constant", "gate_slope_scale": 1}, "gate_slope_scale is for gate='softmax'"),
        ({"slope_scale": [1, 2]}, r"slope_scale must have shape \(1,\)"),
        ({"variance_prior": 0}, "variance_prior must be finite and above 0"),
        ({"n_components": 501}, "1002 coefficients, and the limit is 1000"),
        ({"n_components": 201}, "more than the number of rows"),
        ({"method": zoo.MLE(init={"variances": [1, -1]})}, "must be positive"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fit(*two_regimes(), **options)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    differences = {
        "check_methods_sample_order_invariance": "score_samples needs the response.",
        "check_methods_subset_invariance": "score_samples needs the response.",
        "check_fit1d": "A vector is one column.",
        "check_n_features_in_after_fitting": "The message does not name the class.",
    }
    check_estimator(
        zoo.MixtureOfExperts(method=zoo.MAP(n_init=3)),
        expected_failed_checks=differences,
    )


def test_grid_search_prefers_a_gate():
    grid = {"n_components": [1, 2], "gate": ["softmax", "constant"]}
    search = GridSearchCV(zoo.MixtureOfExperts(random_state=0), grid, cv=2).fit(*two_regimes())
    assert search.best_params_ == {"n_components": 2, "gate": "softmax"}


def test_a_fit_is_put_in_the_order_of_another(posterior):
    start = {name: values[::-1] for name, values in posterior.result_.parameters.items()}
    model = fit(*two_regimes(), method=zoo.MLE(init=start))
    assert model.align_with(posterior) < 0.1
    assert_allclose(model.predict_gate(GRID), posterior.predict_gate(GRID), atol=0.01)


def test_compare_writes_its_report(tmp_path):
    tone, model = zoo.datasets.load("tone"), zoo.MixtureOfExperts(random_state=0)
    fits = zoo.compare(model, tone[["stretchratio"]], tone["tuned"], methods=["mle", "map"])
    assert_allclose(fits.table["slopes[1, stretchratio]"], 0.9989, atol=1e-3)
    fits.to_html(tmp_path / "report.html")
    assert "gate_slopes[0, stretchratio]" in (tmp_path / "report.html").read_text()
