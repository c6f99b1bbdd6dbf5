"""Some columns of a Gaussian given the others, for `impute` and `sample(given=...)`."""

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import kernel
from zoo.compiled.linalg import whiten, whiten_one


def mix(shares: Array, means: Array, variances: Array) -> tuple[Array, Array]:
    """Each row's mean and standard deviation over components whose columns are independent."""
    origin = means.mean(axis=(0, 1))
    centred = means - origin
    centre = (shares @ centred).sum(axis=0)
    squares = (shares @ (centred**2 + variances)).sum(axis=0)
    least = (shares @ (variances + np.zeros(means.shape))).sum(axis=0)
    return origin + centre, np.sqrt(np.maximum(squares - centre**2, least))


def regress(means: Array, covariances: Array, shares: Array, values: Array) -> tuple[Array, Array]:
    """As `mix`, with each component's missing cells regressed on the row's other cells."""
    whiteners = whiten(covariances)[0]
    precisions = whiteners.mT @ whiteners
    values = np.array(values, dtype=np.float64, order="C")
    return _regress(np.ascontiguousarray(means), precisions, np.ascontiguousarray(shares), values)


@kernel
def _regress(means: Array, precisions: Array, shares: Array, values: Array) -> tuple[Array, Array]:
    (n_runs, n_components, d), n_rows = means.shape, len(values)
    centres, squares = np.zeros((n_rows, d)), np.zeros((n_rows, d))
    part, whitener, pull = np.empty((d, d)), np.empty((d, d)), np.empty(d)
    gaps = np.empty(d, dtype=np.intp)
    for row in range(n_rows):
        x, m, mass = values[row], 0, 0.0
        for i in range(d):
            gaps[m] = i
            m += np.isnan(x[i])
        for case in range(n_runs * n_components if m else 0):
            run, k = divmod(case, n_components)
            share, mean, precision = shares[run, row, k], means[run, k], precisions[run, k]
            if share < 1e-300:
                continue
            mass += share
            for a in range(m):
                pull[a] = 0.0
                for i in range(d):
                    pull[a] += 0.0 if np.isnan(x[i]) else precision[gaps[a], i] * (mean[i] - x[i])
                for b in range(m):
                    part[a, b] = precision[gaps[a], gaps[b]]
            whiten_one(part[:m, :m], whitener[:m, :m])
            for a in range(m):
                centre, variance = mean[gaps[a]], 0.0
                for c in range(a, m):
                    variance += whitener[c, a] ** 2
                    for b in range(c + 1):
                        centre += whitener[c, a] * whitener[c, b] * pull[b]
                step = centre - centres[row, gaps[a]]  # West's (1979) weighted update.
                centres[row, gaps[a]] += step * share / mass
                squares[row, gaps[a]] += share * (variance + step * step * (1 - share / mass))
    return centres, np.sqrt(squares)


def student(
    mean: Array, shape: Array, widening: Array, degrees: Array, values: Array
) -> tuple[Array, Array, Array, Array]:
    """A t distribution's missing cells given the others, for each row (Ding, 2016).

    Returns their centres and variances under a Gaussian of that `shape`, the factor that stretches
    those variances, and the degrees of freedom. A `shape` of variances has one set of `degrees`
    for the row, or else one for each column, which then tells nothing of the others.
    """
    present = ~np.isnan(values)
    if shape.ndim == 2:
        centres, spreads = regress(
            mean[None, None], shape[None, None], np.ones((1, len(values), 1)), values
        )
        squares = ((np.where(present, values, centres) - mean) @ whiten(shape)[0].T) ** 2
        variances = spreads**2
    else:
        centres, variances = mean + np.zeros(values.shape), shape + np.zeros(values.shape)
        present &= len(degrees) == 1
        squares = np.where(present, (values - mean) ** 2 / shape, 0)
    distances = (squares / widening).sum(axis=1, keepdims=True)
    after = degrees + present.sum(axis=1, keepdims=True)
    return centres, variances, widening * (degrees + distances) / after, after


def shift_draws(rows: Array, covariances: Array, runs: Array, labels: Array, given: Array) -> None:
    """Turn draws of whole rows into draws given some cells, by Matheron's rule."""
    seen = np.flatnonzero(~np.isnan(given))
    if len(seen):
        whiteners = whiten(covariances[..., seen, :][..., seen])[0]
        slopes = covariances[..., seen] @ whiteners.mT @ whiteners
        for j, misses in enumerate((given[seen] - rows[:, seen]).T):
            rows += slopes[runs, labels, :, j] * misses[:, None]
