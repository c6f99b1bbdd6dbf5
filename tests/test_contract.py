"""What must hold for every model, under every method that it supports."""

import functools
import pickle
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import zoo
from tests.cases import CASES
from zoo.compiled import threads
from zoo.compiled.arrays import as_one_run, take
from zoo.diagnostics.tables import draws_table
from zoo.inference import METHODS
from zoo.inference.density import DeclaredDensity
from zoo.models import MODELS

SHORT = {
    "gibbs": zoo.Gibbs(draws=500, tune=50, chains=2, thin=1),
    "nuts": zoo.NUTS(draws=300, tune=100, chains=2, thin=1),
    "advi": zoo.ADVI(draws=1000, tol=1e-3),
}
RANDOM = set(SHORT)

# Runs this short may fail their own checks, which other tests cover.
pytestmark = pytest.mark.filterwarnings("ignore::zoo.FitWarning")


def over(*methods, where=lambda case: True, refits=False):
    """Every case with each of the methods, or with all that it supports.

    ADVI and NUTS take seconds a fit, so a test that `refits` runs them on one case of each model.
    """
    firsts = {type(case.model): case for case in reversed(CASES)}
    pairs = [
        pytest.param(
            case,
            method,
            id=f"{case.name}-{method}",
            marks=pytest.mark.xdist_group(case.name.rsplit("-", 1)[0]),
        )
        for case in CASES
        for method in case.model.methods_for(case.X, case.y)
        if (not methods or method in methods) and where(case)
        if not (refits and method in ("advi", "nuts")) or case is firsts[type(case.model)]
    ]
    return pytest.mark.parametrize(("case", "method"), pairs)


def is_observed(case):
    return "exact" in case.model.methods_for(case.X, case.y)


def is_shared(case):
    """Where each row has parameters, scores and stopping differ. The model's own tests say how."""
    return not case.per_row


def fit(case, method, **options):
    return case.fit(SHORT.get(method, method), **options)


@functools.cache
def _fitted(name, method):
    return fit(next(case for case in CASES if case.name == name), method)


def fitted(case, method):
    return _fitted(case.name, method)


def assert_same_scores(method, scores, expected):
    """To rounding; or, for methods that draw, to well within the posterior's own spread."""
    errors = abs(scores - expected)
    assert errors.mean() < 0.02 if method in RANDOM else errors.max() < 1e-5


def test_every_model_has_cases():
    assert {type(case.model) for case in CASES} == set(MODELS) - {zoo.KMeans}  # It has no density.


@over("map")
def test_declared_density_is_scipys_and_the_hand_written_objective(case, method):
    model = fitted(case, method)
    point, declared = model.result_.parameters, model.to_pymc()
    expected = case.log_rows(case.X, case.y, point).sum() + case.log_prior(model.prior_, point)
    assert_allclose(model.result_.trace[-1], expected, rtol=1e-11)

    density = DeclaredDensity(model.to_pymc, as_one_run(point))
    at_mode = density.unconstrain(as_one_run(point))[0]
    for position in at_mode, at_mode + np.random.default_rng(0).normal(0, 0.2, density.size):
        there = take(density.constrain(position[None]), 0)
        expected = case.log_rows(case.X, case.y, there).sum() + case.log_prior(model.prior_, there)
        jacobian = _log_jacobian(declared, density)(position)
        assert_allclose(density(position)[0] - jacobian, expected, rtol=1e-10)


def _log_jacobian(declared, density):
    """By PyMC's own transforms; for a covariance, by the one that ours replaces."""
    import pytensor
    from pymc.distributions.transforms import CholeskyCovTransform

    terms = []
    for variable, value in zip(declared.free_RVs, declared.value_vars, strict=True):
        transform = declared.rvs_to_transforms[variable]
        if isinstance(transform, CholeskyCovTransform):
            transform = CholeskyCovTransform(transform.n)
        if transform is not None:
            terms.append(transform.log_jac_det(value, *variable.owner.inputs).sum())
    [total] = declared.replace_rvs_by_values([sum(terms)])
    function = pytensor.function(
        declared.value_vars, total, mode="FAST_COMPILE", on_unused_input="ignore"
    )
    return lambda position: function(*density.split(position))


def _slopes(function, position, step=1e-5):
    steps = step * np.eye(len(position))
    return np.array([function(position + h) - function(position - h) for h in steps]) / (2 * step)


@over("map", where=is_shared)
def test_declared_gradient_is_right_and_vanishes_at_the_map(case, method):
    model = fitted(case, method)
    point = as_one_run(model.result_.parameters)
    density = DeclaredDensity(model.to_pymc, point)
    mode = density.unconstrain(point)[0]
    of_jacobian = _slopes(_log_jacobian(model.to_pymc(), density), mode)
    assert_allclose(density(mode)[1] - of_jacobian, 0, atol=1e-3)

    away = mode + np.random.default_rng(0).normal(0, 0.2, density.size)
    assert_allclose(density(away)[1], _slopes(lambda x: density(x)[0], away), rtol=1e-5, atol=1e-5)


@over("mle", "map", "cavi")
@pytest.mark.parametrize("options", [{}, {"n_init": 1, "tol": 0, "max_iter": 25}])
def test_objectives_never_fall(case, method, options):
    rng = np.random.default_rng(0)  # Rows that hardly cluster take many steps.
    shuffled = case.X.apply(lambda column: column.sample(frac=1, random_state=rng).array)
    result = replace(case, X=shuffled).fit(METHODS[method](**options)).result_
    assert (np.diff(result.trace) > -1e-9).all()
    assert result.n_iter == len(result.trace) - 1
    assert result.n_iter == (0 if is_observed(case) else options.get("max_iter", result.n_iter))


@over()
def test_the_result_is_what_it_says(case, method):
    model = fitted(case, method)
    result = model.result_
    assert result.method == method
    assert_allclose(result.log_likelihood, case.log_rows(case.X, case.y, result.parameters).sum())
    assert_allclose(
        model.bic(case.X, case.y) - model.aic(case.X, case.y),
        model.n_parameters_ * (np.log(len(case.X)) - 2),
    )
    assert_allclose(model.aic(case.X, case.y), 2 * (model.n_parameters_ - result.log_likelihood))
    assert (result.elbo is not None) == (method in ("cavi", "advi"))
    assert (result.r_hat is not None) == (method in ("gibbs", "nuts"))
    for name, values in result.parameters.items():
        assert getattr(model, f"{name}_") is values
        assert not values.flags.writeable


@over("gibbs", "advi", "nuts", where=is_shared)
def test_draws_predict_by_their_average_density(case, method):
    model, some = fitted(case, method), case.rows(slice(5))
    draws = model.result_.draws
    rows = [
        case.log_rows(some.X, some.y, {name: values[index] for name, values in draws.items()})
        for index in np.ndindex(model.result_.sample_stats["lp"].shape)
    ]
    assert_allclose(some.scores(model), np.log(np.exp(rows).mean(axis=0)), atol=1e-10)


@over("cavi", "advi", "nuts", where=is_shared)
def test_posteriors_agree_with_the_closed_form_or_gibbs(case, method):
    best = next(
        x for x in ("exact", "gibbs", "nuts") if x in case.model.methods_for(case.X, case.y)
    )
    expected = draws_table(case.fit(best))
    found = draws_table(fitted(case, method))
    assert_allclose((found.mean() - expected.mean()) / expected.std(), 0, atol=0.25)
    assert_allclose(found.std() / expected.std(), 1, atol=0.2)


@over("exact")
def test_the_elbo_is_just_below_the_evidence(case, method):
    evidence, advi = fitted(case, method).result_.log_evidence, fitted(case, "advi").result_
    assert evidence - 1 < advi.elbo < evidence + 4 * advi.elbo_error


@over("exact")
def test_the_evidence_is_the_product_of_the_predictions(case, method):
    whole, earlier = fitted(case, method), case.rows(slice(-1))
    model = clone(case.model)
    model.prior = lambda data: whole.prior_
    model.fit(earlier.X, earlier.y)
    gain = whole.result_.log_evidence - model.result_.log_evidence
    assert_allclose(case.rows(slice(-1, None)).scores(model), gain, rtol=1e-9)


@over("exact", "mle", "map", where=is_observed)
@pytest.mark.parametrize("size", [1, 37])
def test_batches_give_the_full_fit(case, method, size):
    model, first = clone(case.model).set_params(method=method), 30 * (method == "mle")
    for rows in np.split(np.arange(len(case.X)), range(first + size, 100, size)):
        model.partial_fit(case.rows(rows).X, case.rows(rows).y)
    whole = fitted(case, method)
    assert_allclose(case.scores(model), case.scores(whole), rtol=1e-9)
    assert_allclose(model.result_.trace, whole.result_.trace, rtol=1e-10)


@over(refits=True)
def test_a_seed_fixes_the_result(case, method):
    first, again = fitted(case, method).result_, fit(case, method).result_
    assert_array_equal(first.trace, again.trace)
    for name, values in first.parameters.items():
        assert_array_equal(values, again.parameters[name])


@over(refits=True)
def test_chunking_changes_nothing(case, method, monkeypatch):
    expected = case.scores(fitted(case, method))
    monkeypatch.setattr(threads, "_LEAST_WORK", 1)
    assert_same_scores(method, case.scores(fit(case, method)), expected)


@over(where=is_shared, refits=True)
def test_weights_are_repeats(case, method):
    weights = np.resize([3, 1, 0, 2, 1, 1], len(case.X))
    weighted = fit(case, method, sample_weight=weights)
    repeated = fit(case.rows(np.repeat(np.arange(len(weights)), weights)), method)
    exact = method not in RANDOM
    assert_same_scores(method, case.scores(weighted), case.scores(repeated))
    assert_allclose(
        weighted.result_.log_likelihood,
        repeated.result_.log_likelihood,
        atol=1e-5 if exact else 0.5,
    )
    if not exact:
        assert_allclose(draws_table(weighted).std() / draws_table(repeated).std(), 1, atol=0.25)


@over(where=is_shared, refits=True)
def test_column_order_and_units_change_nothing(case, method):
    units = pd.Series(case.units, case.X.columns)
    stretched = case.X.assign(
        **{name: case.X[name] * unit for name, unit in units.items() if unit != 1}
    )
    changed = replace(case, X=stretched.iloc[:, ::-1])
    scores = changed.scores(fit(changed, method)) + case.X.notna().to_numpy() @ np.log(units)
    assert_same_scores(method, scores, case.scores(fitted(case, method)))


@over()
def test_a_fit_survives_pickling(case, method):
    model = fitted(case, method)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(case.scores(copy), case.scores(model))


@over(where=is_shared)
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_arviz_reads_the_fit(case, method):
    model = fitted(case, method)
    tree = model.to_datatree()
    assert {"posterior", "log_likelihood", "observed_data", "posterior_predictive"} <= set(
        tree.children
    )
    draw = {name: values.values[0, 0] for name, values in tree.posterior.items()}
    [pointwise] = tree.log_likelihood.values()
    assert_allclose(pointwise[0, 0], case.log_rows(case.X, case.y, draw), atol=1e-10)
    for name, observed in tree.observed_data.items():
        assert tree.posterior_predictive[name].shape[2:] == observed.shape
    if method not in ("mle", "map"):
        summary = az.summary(tree, round_to="none")
        assert_allclose(summary["mean"][draws_table(model).columns], draws_table(model).mean())
        loo = az.loo(tree)
        assert_allclose(loo.p, model.n_parameters_, rtol=0.35)
