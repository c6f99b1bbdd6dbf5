"""Fits of Old Faithful for a new process to run. Each imports only what it needs.

Each returns its seconds without the imports, and the posterior's means of the components' means.
"""

import time
from pathlib import Path

import numpy as np

CENTRES = np.array([[4.29, 79.97], [2.04, 54.48]])


def _faithful():
    return np.loadtxt(
        Path(__file__).parents[1] / "zoo/datasets/faithful.csv", delimiter=",", skiprows=1
    )


def ours(method):
    import pymc  # noqa: F401

    from zoo import ADVI, GaussianMixture

    __import__("nutpie" if method == "nuts" else "arviz_stats.base")
    began = time.perf_counter()
    method = ADVI(full_rank=False) if method == "advi" else method
    model = GaussianMixture(2, method=method, random_state=0).fit(_faithful())
    return time.perf_counter() - began, model.means_.tolist()


def plain_nuts():
    import nutpie

    from benchmarks.plain_pymc import plain_mixture

    began = time.perf_counter()
    compiled = nutpie.compile_pymc_model(plain_mixture(_faithful(), CENTRES), jitter_rvs=set())
    trace = nutpie.sample(compiled, chains=4, seed=0, progress_bar=False)
    return time.perf_counter() - began, trace.posterior["means"].values.mean((0, 1)).tolist()


def pymc_advi(declared):
    """Tuned: a start at the mode, and the rate and steps that first settle there."""
    import pymc as pm

    from benchmarks.plain_pymc import plain_mixture

    if declared:
        from zoo import GaussianMixture
    began = time.perf_counter()
    if declared:
        fit = GaussianMixture(2, random_state=0).fit(_faithful())
        model, start = fit.to_pymc(), dict(fit.result_.parameters)
    else:
        model, start = plain_mixture(_faithful(), CENTRES), None
    optimiser = pm.adam(learning_rate=0.01)
    with model:
        q = pm.fit(4000, start=start, obj_optimizer=optimiser, random_seed=0, progressbar=False)
        means = q.sample(4000, random_seed=0).posterior["means"].values.mean((0, 1))
    return time.perf_counter() - began, means.tolist()
