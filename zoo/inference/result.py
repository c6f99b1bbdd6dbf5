"""The one type that every method returns."""

from dataclasses import dataclass, field, fields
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


class _Figure:
    """A field that may be given as a function, which is called when the field is first read.

    For a fit in closed form to a large vocabulary, the figures cost more than the fit.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: Any, owner: type) -> Any:
        if result is not None and callable(value := vars(result)[self._name]):
            self.__set__(result, value())
        return None if result is None else vars(result)[self._name]

    def __set__(self, result: Any, value: Any) -> None:
        vars(result)[self._name] = value
        map_arrays(_freeze, value)


def _freeze(array: Array) -> None:
    array.setflags(write=False)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """What a fit found. A field that does not apply to the method is None."""

    method: str
    parameters: Point = field(repr=False)
    """The estimate, or the posterior means."""
    log_likelihood: Any = _Figure()
    """The total over the training rows, at `parameters`."""
    objective: str
    """The name of what `trace` holds."""
    trace: Any = _Figure()
    """The objective, with every constant, at each step; by (chain, draw) for a sampler."""
    n_iter: int
    converged: bool
    seconds: float = 0.0

    elbo: Any = _Figure()
    elbo_error: float | None = None
    """The Monte Carlo standard error of an ELBO that is estimated."""
    log_evidence: Any = _Figure()
    pareto_k: float | None = None
    r_hat: float | None = None
    """The largest over all parameters; `ess` is the smallest of the bulk and tail values."""
    ess: float | None = None
    divergences: int | None = None

    posterior: Any = field(default=None, repr=False)
    """The posterior in closed form, with a run axis of length 1."""
    statistics: Any = field(default=None, repr=False)
    """The rows' expected statistics at the mode. They update the prior to `posterior`."""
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
        map_arrays(_freeze, (self.parameters, self.draws, self.sample_stats))

    def updated(self, **changes: Any) -> "Result":
        """As `dataclasses.replace`, without reading the figures."""
        return Result(**vars(self) | changes)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in list(vars(self))}

    def __repr__(self) -> str:
        shown = [each.name for each in fields(self) if each.repr and each.name != "trace"]
        values = {name: getattr(self, name) for name in shown}
        given = [f"{name}={x!r}" for name, x in values.items() if x is not None and x != ()]
        return f"Result({', '.join(given)})"
