"""Linear-Gaussian experts, from the centred moments of their rows' inputs and response."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from zoo.compiled.arrays import Array, Branch, Point, sum_per_run
from zoo.compiled.linalg import whiten
from zoo.families.base import Health
from zoo.families.gaussian.algebra import LOG_2PI
from zoo.families.gaussian.moments import Moments
from zoo.structures.gated.units import Units


class Residuals(NamedTuple):
    """Of each expert's rows about a line."""

    mean: Array
    by_column: Array  # Sums of products with each column, both centred
    squares: Array

    @classmethod
    def of(cls, units: Units, moments: Moments, lines: Array) -> "Residuals":
        contrast = np.ones(lines.shape)
        contrast[..., :-1] = -lines[..., 1:]
        mean = moments.means[..., -1] - np.vecdot(units.design_means(moments.means), lines)
        by_column = np.matvec(moments.scatter[:, :, 0], contrast)
        about_mean = np.maximum(np.vecdot(by_column, contrast), 0)
        return cls(mean, by_column, about_mean + moments.counts[..., 0] * mean**2)


def _solve(
    units: Units, moments: Moments, penalty: Array, pull: Array | float
) -> tuple[Array, ...]:
    """Slopes by penalised least squares, and the whitener of the normal equations."""
    scatter, n_inputs = moments.scatter[:, :, 0], len(units.centre)
    matrix, index = scatter[..., :-1, :-1] + penalty, np.arange(n_inputs)
    # Inputs may be collinear or constant within one expert's rows; this is the size of rounding.
    matrix[..., index, index] *= 1 + 4e-15 * n_inputs
    matrix[..., index, index] += 1e-24 * moments.counts * units.spreads[:-1] ** 2
    whiteners = whiten(matrix)[0]
    return np.vecmat(np.matvec(whiteners, scatter[..., :-1, -1] + pull), whiteners), whiteners


def least_squares(units: Units, moments: Moments) -> tuple[Array, Array]:
    """Lines and variances. Of equally good slopes, the least in standard units."""
    spreads = units.spreads[:-1]
    penalty = moments.counts[..., None] * (units.blind_spots * spreads * spreads[:, None])
    slopes = _solve(units, moments, penalty, 0.0)[0]
    heights = moments.means[..., -1] - np.vecdot(moments.means[..., :-1] - units.centre, slopes)
    lines = np.concatenate([heights[..., None], slopes], axis=-1)
    return lines, Residuals.of(units, moments, lines).squares / moments.counts[..., 0]


def as_point(units: Units, lines: Array, variances: Array) -> Point:
    intercepts, slopes = units.from_lines(lines)
    return {"intercepts": intercepts, "slopes": slopes, "variances": variances}


def gradient(units: Units, moments: Moments, lines: Array, variances: Array) -> Point:
    """Of the log-likelihood, by Fisher's identity."""
    residuals, counts = Residuals.of(units, moments, lines), moments.counts[..., 0]
    by_intercept = counts * residuals.mean / variances
    by_slope = residuals.by_column[..., :-1] / variances[..., None]
    return {
        "intercepts": by_intercept,
        "slopes": by_slope + by_intercept[..., None] * moments.means[..., :-1],
        "variances": (residuals.squares / variances - counts) / (2 * variances),
    }


def health(units: Units, moments: Moments, unit_weight: float) -> tuple[Array, Array]:
    """Whether each expert is starved, and whether its least-squares fit has no noise left."""
    lines, variances = least_squares(units, moments)
    counts, n_coefficients = moments.counts[..., 0], lines.shape[-1]
    rounding = 1e-13 * moments.scatter[..., 0, -1, -1] / counts
    rounding += (1e-14 * (np.abs(moments.means[..., -1]) + units.spreads[-1])) ** 2
    rows = counts / unit_weight
    # Among a wide expert's rows, a few will always fall near some line.
    in_shadow = np.zeros(counts.shape, dtype=bool)
    for line, variance in zip(lines.swapaxes(0, 1), variances.T[..., None], strict=True):
        misfit = Residuals.of(units, moments, line[:, None]).squares / counts
        in_shadow |= (misfit < 9 * variance) & ~(50 * variances > variance)
    starved = (rows < n_coefficients + 1.5) | (in_shadow & (rows < 5 * (n_coefficients + 1)))
    return starved & (counts.shape[1] > 1), ~(variances > rounding)


def as_health(starved: Array, collapsed: Array) -> Array:
    return np.where(collapsed, Health.COLLAPSED, np.where(starved, Health.STARVED, Health.SOUND))


@dataclass(frozen=True, eq=False)
class ExpertsPrior:
    """height at the inputs' mean ~ Normal(mean, intercept_scale), slopes ~ Normal(0, slope_scale),
    variance ~ InverseGamma(degrees_of_freedom / 2, degrees_of_freedom * variance / 2).

    The line's prior is independent of the variance. The conjugate one, whose width is a multiple
    of the noise, would take a steep, tight line for evidence of more noise.
    """

    units: Units
    mean: Array
    intercept_scale: Array
    slope_scale: Array
    degrees_of_freedom: Array
    variance: Array

    def log_density(self, point: Point) -> Array:
        lines = self.units.to_lines(point["intercepts"], point["slopes"])
        lines[..., 0] -= self.mean
        scales = np.append(self.intercept_scale, self.slope_scale)
        of_lines = -((lines / scales) ** 2 + LOG_2PI) / 2 - np.log(scales)
        shape, variances = self.degrees_of_freedom / 2, point["variances"]
        ratios = shape * self.variance / variances
        of_variances = shape * np.log(ratios) - ratios - np.log(variances) - gammaln(shape)
        return sum_per_run(of_lines) + sum_per_run(of_variances)

    def update(self, moments: Moments, variances: Array) -> "ExpertsPosterior":
        """The lines given these variances, then the variances given the likeliest lines."""
        units, counts = self.units, moments.counts[..., 0]
        shifts, gaps = moments.means[..., :-1] - units.centre, moments.means[..., -1] - self.mean
        # With the height integrated out, its prior is one more row, of this weight.
        prior_share = variances / (variances + counts * self.intercept_scale**2)
        weighted = (counts * prior_share)[..., None] * shifts
        penalty = weighted[..., None] * shifts[..., None, :]
        penalty += variances[..., None, None] * np.diag(self.slope_scale**-2.0)
        slopes, whiteners = _solve(units, moments, penalty, weighted * gaps[..., None])
        heights = self.mean + (1 - prior_share) * (gaps - np.vecdot(shifts, slopes))
        lines = np.concatenate([heights[..., None], slopes], axis=-1)
        return ExpertsPosterior(
            units,
            lines,
            whiteners * np.sqrt(variances)[..., None, None],
            (prior_share - 1)[..., None] * shifts,
            self.intercept_scale * np.sqrt(prior_share),
            self.degrees_of_freedom + counts,
            self.degrees_of_freedom * self.variance + Residuals.of(units, moments, lines).squares,
        )


@dataclass(frozen=True, eq=False)
class ExpertsPosterior(Branch):
    """Normal lines and inverse gamma variances, for each run and expert."""

    units: Units
    lines: Array
    slope_factors: Array  # factor.T @ factor is the slopes' covariance.
    height_by_slope: Array
    height_spreads: Array  # Given the slopes
    degrees_of_freedom: Array
    squares: Array

    def mode(self) -> Point:
        return as_point(self.units, self.lines, self.squares / (self.degrees_of_freedom + 2))

    def average(self) -> Point:
        """With E[precision]^-1 for the variance, which may have no mean."""
        return as_point(self.units, self.lines, self.squares / self.degrees_of_freedom)

    def draw(self, rng: np.random.Generator) -> Point:
        noise = rng.standard_normal(self.lines.shape)
        noise[..., 1:] = np.vecmat(noise[..., 1:], self.slope_factors)
        noise[..., 0] *= self.height_spreads
        noise[..., 0] += np.vecdot(self.height_by_slope, noise[..., 1:])
        variances = self.squares / rng.chisquare(self.degrees_of_freedom)
        return as_point(self.units, self.lines + noise, variances)
