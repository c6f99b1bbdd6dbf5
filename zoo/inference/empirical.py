"""Empirical Bayes for the prior of each row's own parameters."""

from typing import Any

import numpy as np

from zoo.compiled.arrays import Point, as_one_run, map_arrays, take
from zoo.inference.cvb0 import CVB0
from zoo.inference.problem import Init, Problem
from zoo.inference.progress import reporter
from zoo.structures.hierarchical import Hierarchical

_ROUNDS, _AVERAGED = 50, 15
_SWEEPS_PER_ROUND = 4


def learn_prior(problem: Problem, init: Init, rng: np.random.Generator) -> tuple[Any, Point]:
    """The prior of highest marginal likelihood, by stochastic EM, and a point that goes with it.

    The assignments are drawn, since expected counts hide how many components a row leaves out, and
    so overstate the concentration. With no `init`, the heaviest component comes first.
    """
    structure = problem.structure
    assert isinstance(structure, Hierarchical)
    start = as_one_run(CVB0(init=init).fit(problem, rng).parameters)
    trial = problem.on(structure.countable(problem.data, rng))
    priors = [trial.prior]
    chain = structure.chains(trial.data, trial.prior, structure.carried(start, trial.data), rng)
    for done in range(_ROUNDS):
        reporter()("learning the prior", done / _ROUNDS)
        chain.sweep(_SWEEPS_PER_ROUND)
        priors.append(chain.learn(priors[-1]))
    prior = map_arrays(lambda *values: sum(values) / _AVERAGED, *priors[-_AVERAGED:])
    tally = chain.tally()
    if init is None:
        order = np.argsort(-tally.counts[0], kind="stable")
        prior, tally = prior.reordered(order), tally.reordered(order)
    point = structure.carried(prior.update(tally).average(), problem.data)
    return prior.over(problem.data), take(point, 0)
