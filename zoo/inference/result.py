"""The one type that every method returns."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from sklearn.exceptions import ConvergenceWarning

from zoo.compiled.arrays import Array, Point, map_arrays


class FitWarning(ConvergenceWarning):
    """A fit that should not be trusted as it stands. The message says what to try."""


type Status = Literal["converged", "unfinished", "starved", "collapsed"]


class Optimum(NamedTuple):
    """Where one start ended."""

    objective: float
    status: Status
    """`unfinished` if it ran out of steps or was too far behind to be worth more of them."""
    n_iter: int
    all_rows: bool
    """False if it was only tried on a subsample, whose objective estimates that of all rows."""


class Rival(NamedTuple):
    """A different optimum that is nearly as high as the best."""

    gap: float
    parameters: Point


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """What a fit found. A field that does not apply to the method is None."""

    method: str
    parameters: Point = field(repr=False)
    """The estimate, or the posterior means."""
    log_likelihood: float
    """The total over the training rows, at `parameters`."""
    objective: str
    """The name of what `trace` holds."""
    trace: Array = field(repr=False)
    """The objective, with every constant, at each step; by (chain, draw) for a sampler."""
    n_iter: int
    converged: bool
    seconds: float = 0.0

    elbo: float | None = None
    elbo_error: float | None = None
    """The Monte Carlo standard error of an ELBO that is estimated."""
    log_evidence: float | None = None
    pareto_k: float | None = None
    r_hat: float | None = None
    """The largest over all parameters; `ess` is the smallest of the bulk and tail values."""
    ess: float | None = None
    divergences: int | None = None

    posterior: Any = field(default=None, repr=False)
    """The posterior in closed form, with a run axis of length 1."""
    statistics: Any = field(default=None, repr=False)
    """The rows' statistics; with `posterior`, those that the prior was updated by."""
    draws: Point | None = field(default=None, repr=False)
    """Relabelled draws, by (chain, draw)."""
    sample_stats: Point | None = field(default=None, repr=False)
    extra_dims: dict[str, tuple[str, ...]] = field(default_factory=dict, repr=False)
    """The axes of the declared variables, which a subclass may have added to."""

    optima: tuple[Optimum, ...] = field(default=(), repr=False)
    """One for each start, best first."""
    rivals: tuple[Rival, ...] = field(default=(), repr=False)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def has_posterior(self) -> bool:
        return self.posterior is not None or self.draws is not None

    def __post_init__(self) -> None:
        for name in ("parameters", "trace", "draws", "sample_stats"):
            map_arrays(lambda array: array.setflags(write=False), getattr(self, name))
