"""Where the posterior roughly lies in PyMC's coordinates, for ADVI and NUTS to start from."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.inference.problem import Problem
from zoo.inference.progress import reporter
from zoo.inference.result import Result
from zoo.inference.sampling import draw_from

if TYPE_CHECKING:
    from zoo.inference.density import DeclaredDensity

type LogDensity = Callable[[Array], tuple[float, Array]]

MOST_DENSE = 150
"""Unconstrained parameters up to which their correlations are worth a matrix."""


class Frame(NamedTuple):
    """position = centre + scale @ z, with z near a standard normal.

    Working in z frees both methods from the data's units and from most correlations.
    """

    centre: Array
    scale: Array
    """A lower triangular matrix, or only its diagonal."""

    def place(self, z: Array) -> Array:
        return self.centre + self.stretch(z)

    def stretch(self, z: Array) -> Array:
        return z @ self.scale.T if self.scale.ndim == 2 else z * self.scale

    def pull(self, gradient: Array) -> Array:
        """A gradient in z, from one in the position."""
        return gradient @ self.scale if self.scale.ndim == 2 else gradient * self.scale

    def unstretch(self, shift: Array) -> Array:
        return (
            np.linalg.solve(self.scale, shift.T).T if self.scale.ndim == 2 else shift / self.scale
        )

    @property
    def diagonal(self) -> Array:
        return self.scale.diagonal() if self.scale.ndim == 2 else self.scale


def compile_near(
    problem: Problem, mode: Result, rng: np.random.Generator
) -> tuple["DeclaredDensity", Frame]:
    """The declared model's density, and a frame from draws of the CAVI fit."""
    reporter()("compiling the model (slow only the first time)", None)
    from zoo.inference.density import DeclaredDensity

    density = DeclaredDensity(problem.declare, draw_from(mode.posterior, 1, rng))
    dense = density.size <= MOST_DENSE
    n_draws = 400 + 10 * density.size if dense else 100
    positions = density.unconstrain(draw_from(mode.posterior, n_draws, rng))
    centre = positions.mean(axis=0)
    log_density, gradient = density(centre)
    if not np.isfinite(log_density) or not np.isfinite(gradient).all():
        raise ValueError(
            "The declared model has no finite density near the CAVI fit, so there is nowhere "
            "to start. Look at its priors with to_pymc(X).debug()."
        )
    # A variable that a subclass added has no draws, and so no spread.
    spreads = np.where(np.ptp(positions, axis=0) > 0, positions.std(axis=0), 1.0)
    if not dense:
        return density, Frame(centre, spreads)
    scores = (positions - centre) / spreads
    correlations = 0.9999 * scores.T @ scores / n_draws
    np.fill_diagonal(correlations, 1.0)
    return density, Frame(centre, spreads[:, None] * np.linalg.cholesky(correlations))
