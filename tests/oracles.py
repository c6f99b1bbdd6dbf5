"""Densities and closed forms written with SciPy alone."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp, multigammaln


def matrices(covariances, kind, n_components, n_columns):
    if kind == "full":
        return covariances
    if kind == "tied":
        return np.stack([covariances] * n_components)
    return np.stack([np.eye(n_columns) * variances for variances in covariances])


def gaussian_joint(X, point, kind):
    """log p(row, component)."""
    covariances = matrices(point["covariances"], kind, *point["means"].shape)
    parts = zip(point["weights"], point["means"], covariances, strict=True)
    return np.column_stack(
        [np.log(w) + stats.multivariate_normal(m, c).logpdf(X) for w, m, c in parts]
    )


def gaussian_mixture_rows(X, point, kind):
    return logsumexp(gaussian_joint(X, point, kind), axis=1)


def gaussian_log_prior(prior, point, kind):
    weights, (mean, precision, degrees, scale) = prior.weights, hyperparameters(prior)
    total = stats.dirichlet(weights.concentration).logpdf(point["weights"])
    covariances = point["covariances"]
    if kind in ("diag", "spherical"):
        total += stats.invgamma(degrees / 2, scale=scale / 2).logpdf(covariances).sum()
    else:
        stack = covariances if kind == "full" else [covariances]
        total += sum(stats.invwishart(degrees, scale).logpdf(each) for each in stack)
    whole = matrices(covariances, kind, *point["means"].shape)
    for centre, covariance in zip(point["means"], whole, strict=True):
        total += stats.multivariate_normal(mean, covariance / precision).logpdf(centre)
    return total


def hyperparameters(prior):
    own = prior.components
    return own.mean, float(own.mean_precision), float(own.degrees_of_freedom), own.scale


def one_gaussian_posterior(X, mean, precision, degrees, scale):
    """The hyperparameters after seeing X, and the log evidence (Murphy, 2007, 250-254 and 266)."""
    (n, d), centre = X.shape, X.mean(axis=0) if len(X) else mean
    shift = centre - mean
    after = (
        scale
        + (X - centre).T @ (X - centre)
        + precision * n / (precision + n) * np.outer(shift, shift)
    )
    log_evidence = (
        multigammaln((degrees + n) / 2, d)
        - multigammaln(degrees / 2, d)
        + degrees / 2 * np.linalg.slogdet(scale)[1]
        - (degrees + n) / 2 * np.linalg.slogdet(after)[1]
        + d / 2 * np.log(precision / (precision + n))
        - n * d / 2 * np.log(np.pi)
    )
    return (mean + n / (precision + n) * shift, precision + n, degrees + n, after), log_evidence
