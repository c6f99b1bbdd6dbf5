"""Contract cases for the mixture of experts, and its densities by SciPy."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.linalg import null_space
from scipy.special import log_softmax, logsumexp, softmax

import zoo


def log_gates(X, point):
    if "weights" in point:
        return np.tile(np.log(point["weights"]), (len(X), 1))
    return log_softmax(point["gate_intercepts"] + X @ point["gate_slopes"].T, axis=1)


def normals(X, point):
    return stats.norm(point["intercepts"] + X @ point["slopes"].T, np.sqrt(point["variances"]))


def log_joint(X, y, point):
    X = np.reshape(np.asarray(X, dtype=float), (len(X), -1))
    return log_gates(X, point) + normals(X, point).logpdf(np.asarray(y)[:, None])


def log_rows(X, y, point):
    return logsumexp(log_joint(X, y, point), axis=1)


def log_prior(prior, point, centre):
    experts, gate = prior
    heights, shape = point["intercepts"] + point["slopes"] @ centre, experts.degrees_of_freedom / 2
    total = stats.norm(experts.mean, experts.intercept_scale).logpdf(heights).sum()
    total += stats.norm(0, experts.slope_scale).logpdf(point["slopes"]).sum()
    total += stats.invgamma(shape, scale=shape * experts.variance).logpdf(point["variances"]).sum()
    if "weights" in point:
        return total + stats.dirichlet(gate.weights.concentration).logpdf(point["weights"])
    basis = null_space(np.ones((1, len(heights)))).T
    heights = point["gate_intercepts"] + point["gate_slopes"] @ centre
    total += stats.norm(0, gate.intercept_scale).logpdf(basis @ heights).sum()
    return total + stats.norm(0, gate.slope_scale).logpdf(basis @ point["gate_slopes"]).sum()


def gated_lines(n_rows, n_columns, n_components, seed=0, steepness=1.0):
    """Inputs, a response, and the parameters behind it."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    gate = steepness * rng.normal(size=(n_components, n_columns)) / n_columns**0.5
    point = {
        "intercepts": 4.0 * np.arange(n_components),
        "slopes": rng.normal(size=(n_components, n_columns)),
        "variances": np.linspace(0.2, 0.5, n_components),
        "gate_intercepts": np.linspace(0.4, -0.4, n_components),
        "gate_slopes": gate - gate.mean(axis=0),
    }
    experts = rng.multinomial(1, softmax(log_gates(X, point), axis=1)).argmax(axis=1)
    y = normals(X, point).rvs(random_state=rng)[np.arange(n_rows), experts]
    return pd.DataFrame(X, columns=[f"x{i}" for i in range(n_columns)]), y, point


def _case(Case, model, units):
    X, y, _ = gated_lines(300, len(units), model.n_components)
    X += 3
    return Case(
        f"experts_{model.gate}-{model.n_components}_experts_{len(units)}_columns",
        model,
        X,
        log_rows,
        lambda prior, point: log_prior(prior, point, X.mean().to_numpy()),
        np.array(units),  # Their product is 1, since the inputs have no density to rescale.
        y,
    )


def experts_cases(Case):
    constant = zoo.MixtureOfExperts(2, gate="constant", concentration=1.5)
    return [
        _case(Case, zoo.MixtureOfExperts(3), [1e-6, 1e6]),
        _case(Case, constant, [1e-6, 1e6]),
    ]
