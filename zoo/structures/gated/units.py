"""Where a table's inputs and response lie, so that their units and offsets change nothing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zoo.compiled.arrays import Array
from zoo.data import Data
from zoo.structures.gated.kernels import GatedDensity, Pass
from zoo.structures.sweep import JointDensity, sweep

_COLLINEAR = 1e-13
"""An eigenvalue of the inputs' correlations below this is rounding."""


@dataclass(frozen=True, eq=False)
class Units:
    """Of the inputs and then the response. A constant column's spread is its size, or else 1."""

    means: Array
    spreads: Array
    correlations: Array

    @classmethod
    def of(cls, data: Data) -> "Units":
        origin, size = np.zeros(data.n_columns), data.n_columns + 1
        no_lines = np.zeros((1, 0, size))
        density = GatedDensity(origin, no_lines, no_lines, np.zeros((1, 0)))
        whole = JointDensity(np.zeros((1, 1)), density)
        moments = sweep(Pass(centre=origin, experts=True), data, whole)[1].components.experts
        means, covariances = moments.means[0, 0], moments.scatter[0, 0, 0] / data.total_weight
        spreads = np.sqrt(covariances.diagonal())
        varies = spreads > 1e-14 * np.abs(means)
        spreads = np.where(varies, spreads, np.where(means == 0, 1, np.abs(means)))
        return cls(means, spreads, covariances / spreads / spreads[:, None])

    @cached_property
    def centre(self) -> Array:
        return self.means[:-1].copy()

    @cached_property
    def line_scales(self) -> Array:
        """What turns a line's height and slopes into those for standardised inputs."""
        return np.concatenate([[1.0], self.spreads[:-1]])

    @cached_property
    def blind_spots(self) -> Array:
        """The projection onto directions in which the standardised inputs do not vary."""
        sizes, directions = np.linalg.eigh(self.correlations[:-1, :-1])
        flat = directions[:, sizes < _COLLINEAR]
        return flat @ flat.T

    def standardise(self, data: Data) -> Array:
        """A copy of a few rows."""
        assert data.targets is not None
        return (np.column_stack([data.values, data.targets]) - self.means) / self.spreads

    def to_lines(self, intercepts: Array, slopes: Array) -> Array:
        return np.concatenate([(intercepts + slopes @ self.centre)[..., None], slopes], axis=-1)

    def from_lines(self, lines: Array) -> tuple[Array, Array]:
        """Intercepts and slopes."""
        return lines[..., 0] - lines[..., 1:] @ self.centre, lines[..., 1:]

    def pull(self, by_line: Array) -> tuple[Array, Array]:
        """A gradient in the intercepts and the slopes, from one in the lines."""
        return by_line[..., 0], by_line[..., 1:] + by_line[..., :1] * self.centre

    def design_means(self, means: Array) -> Array:
        """(1, centred inputs), from means of the inputs and the response."""
        design = np.ones(means.shape)
        design[..., 1:] = means[..., :-1] - self.centre
        return design
