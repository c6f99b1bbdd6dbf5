"""The mixture of experts against R's flexmix, which needs `Rscript` on the path."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LinearRegression

import zoo
from benchmarks.gaussian_mixture import per_step
from benchmarks.harness import Row, benchmark, seconds

# flexmix is given a head start: the true labels, a fifth of them shuffled.
_FLEXMIX = """
suppressMessages(library(flexmix))
given <- commandArgs(trailingOnly = TRUE)
table <- as.data.frame(matrix(readBin(given[1], "double", 1e8), ncol = as.integer(given[2])))
names(table)[1:2] <- c("start", "y")
inputs <- names(table)[-(1:2)]
gate <- if (given[3] == "softmax") FLXPmultinom(reformulate(inputs)) else FLXPconstant()
run <- function(steps, tolerance) flexmix(
    reformulate(inputs, "y"), data = table, cluster = table$start + 1, concomitant = gate,
    control = list(iter.max = steps, tolerance = tolerance, minprior = 0)
)
invisible(run(1, 0))
first <- system.time(run(1, 0))[["elapsed"]]
whole <- system.time(fit <- run(200, 1e-7))[["elapsed"]]
cat(whole, (whole - first) / (fit@iter - 1), sprintf("%.6f", fit@logLik))
"""


def lines(n_rows, n_columns, n_components, gate):
    rng = np.random.default_rng(n_columns)
    X = rng.normal(size=(n_rows, n_columns))
    logits = X @ rng.normal(size=(n_columns, n_components)) * (gate == "softmax")
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    slopes = rng.normal(size=(n_components, n_columns))
    y = 3 * labels + np.vecdot(X, slopes[labels]) + rng.normal(0, 0.5, n_rows)
    return X, y, np.where(rng.random(n_rows) < 0.2, rng.permutation(labels), labels)


def flexmix(X, y, start, gate):
    """Its seconds in all and for a step, and its log-likelihood."""
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "table"), Path(folder, "fit.R")
        np.vstack([start, y, X.T]).tofile(table)
        script.write_text(_FLEXMIX)
        command = ["Rscript", script, table, str(X.shape[1] + 2), gate]
        done = subprocess.run(command, capture_output=True, check=True, text=True, timeout=300)
    return map(float, done.stdout.split())


def _start(X, y, labels):
    """The least-squares line of each group, under an even gate."""
    lines = [LinearRegression().fit(X[labels == k], y[labels == k]) for k in np.unique(labels)]
    misses = np.column_stack([y - line.predict(X) for line in lines])[np.arange(len(y)), labels]
    return {
        "intercepts": [line.intercept_ for line in lines],
        "slopes": [line.coef_ for line in lines],
        "variances": np.bincount(labels, misses**2) / np.bincount(labels),
    }


def _against_flexmix(n_rows, n_columns, n_components, gate):
    X, y, labels = lines(n_rows, n_columns, n_components, gate)
    start, work = _start(X, y, labels), f"{n_components} experts, {gate}, {n_rows:,} x {n_columns}"
    whole, step, log_likelihood = flexmix(X, y, labels, gate)
    target = 10 if n_rows >= 100_000 else None

    def ours(**options):
        method = zoo.MLE(**options)
        model = zoo.MixtureOfExperts(n_components, gate=gate, method=method, random_state=0)
        return model.fit(X, y).result_

    # flexmix stops sooner, and corrects its variances for degrees of freedom.
    for result in ours(), ours(init=start):
        assert 0 <= result.log_likelihood - log_likelihood < 0.1
    if target:
        our_step = per_step(lambda steps: ours(init=start, tol=0, max_iter=steps), 8)
        yield Row(f"EM step, {work}", "flexmix", our_step, step, target)
    from_start = seconds(lambda: ours(init=start), 3)
    yield Row(f"Fit from the same start, {work}", "flexmix", from_start, whole, target)
    yield Row(f"Default search, {work}", "flexmix, one good start", seconds(ours, 3), whole, target)


@benchmark
def experts():
    yield from _against_flexmix(100_000, 5, 3, "softmax")
    yield from _against_flexmix(100_000, 1, 2, "softmax")
    yield from _against_flexmix(100_000, 5, 3, "constant")
    yield from _against_flexmix(500, 1, 2, "softmax")
