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


def marginal_gaussian_joint(X, point, kind):
    """As `gaussian_joint`, with each row's missing cells left out of its Gaussian."""
    X = np.asarray(X, dtype=float)
    covariances = matrices(point["covariances"], kind, *point["means"].shape)
    joint = np.log(point["weights"]) + np.zeros((len(X), 1))
    present = ~np.isnan(X)
    for seen in np.unique(present[present.any(axis=1)], axis=0):
        rows = (present == seen).all(axis=1)
        for k, (mean, covariance) in enumerate(zip(point["means"], covariances, strict=True)):
            marginal = stats.multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)])
            joint[rows, k] += marginal.logpdf(X[rows][:, seen])
    return joint


def bernoulli_rows(X, probabilities):
    """(row, component)."""
    X = np.asarray(X, dtype=float)[:, None]
    return np.where(np.isnan(X), 0, stats.bernoulli(probabilities).logpmf(np.nan_to_num(X))).sum(2)


def mixed_joint(X, point):
    """log p(row, component), for columns whose first letter gives their kind."""
    joint = np.log(point["weights"]) + np.zeros((len(X), 1))
    if "means" in point:
        joint = marginal_gaussian_joint(X.filter(regex="^g"), point, "diag")
    if "probabilities" in point:
        joint += bernoulli_rows(X.filter(regex="^b"), point["probabilities"])
    first = 0
    for _, column in X.filter(regex="^c").items():
        codes = column.cat.codes.to_numpy()
        joint += np.where(codes < 0, 0, np.log(point["level_probabilities"][:, first + codes])).T
        first += len(column.cat.categories)
    counts = X.filter(regex="^m").to_numpy()
    for k, probabilities in enumerate(point.get("count_probabilities", ())):
        joint[:, k] += stats.multinomial.logpmf(counts, counts.sum(axis=1), probabilities)
    return joint


def with_labels(joint, y):
    """Each row's log density, joint with its label where y has one."""
    if y is None:
        return logsumexp(joint, axis=1)
    y = np.asarray(y, dtype=float)
    own = joint[np.arange(len(y)), np.nan_to_num(y).astype(int)]
    return np.where(np.isnan(y), logsumexp(joint, axis=1), own)


def mixed_log_prior(prior, point, concentration, n_levels):
    total = stats.dirichlet(prior.weights.concentration).logpdf(point["weights"])
    if "means" in point:
        gaussian = getattr(prior.components, "first", prior.components)
        total = gaussian_log_prior(prior._replace(components=gaussian), point, "diag")
    total += stats.beta(concentration, concentration).logpdf(point.get("probabilities", [])).sum()
    simplexes = list(point.get("count_probabilities", ()))
    for row in point.get("level_probabilities", ()):
        simplexes += np.split(row, np.cumsum(n_levels)[:-1])
    return total + sum(stats.dirichlet([concentration] * len(p)).logpdf(p) for p in simplexes)
