"""One more batch, for a structure whose rows have parameters of their own.

As in `stream`, earlier batches live on as their statistics. Their rows' own parameters are gone, so
a batch takes a few plain steps from the present fit rather than a search.
"""

from dataclasses import replace

import numpy as np

from zoo.compiled.arrays import take
from zoo.inference.cavi import CAVI
from zoo.inference.optimiser import Iterative, Optimiser
from zoo.inference.problem import Problem
from zoo.inference.result import Result


def take_in(problem: Problem, method: Iterative, rng: np.random.Generator) -> Result:
    """Fit a problem whose data hold a summary of the earlier batches."""
    summary = problem.data.summary
    assert summary is not None
    start = problem.structure.localise(problem.data, problem.prior, summary.statistics)
    if isinstance(method, CAVI):
        method = replace(method, batch_size=None)
    # An optimiser's step passes over every shared parameter, which costs more than a batch does.
    steps = 2 if isinstance(method, Optimiser) else 10
    init = take(problem.update(start).average(), 0)
    result = replace(method, init=init, n_init=None, tol=0, max_iter=steps).fit(problem, rng)
    note = "The trace and the rows' own parameters are those of the last batch."
    return replace(result, elbo=None, converged=True, notes=(*result.notes, note))
