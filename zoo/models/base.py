"""What every model shares: scikit-learn's estimator contract over a declared PyMC model."""

import time
import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from zoo.compiled.arrays import Array, as_one_run, as_runs, take
from zoo.data import Data, read_count, read_table
from zoo.families.base import Dims
from zoo.inference import METHODS, FitWarning, Method, Problem, Result
from zoo.inference.predictive import posterior_draws, predictive_density, replicate
from zoo.inference.relabel import Reference, reordered
from zoo.structures.mixture import Mixture, MixturePrior
from zoo.structures.scoring import Scores, score_rows

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr


class Model(BaseEstimator, ABC):
    """A generative model. Its file gives `structure`, `prior` and `declare`."""

    methods: ClassVar[tuple[str, ...]]
    """The names of the methods that can fit it, the default first."""

    method: str | Method
    random_state: Any

    result_: Result
    prior_: MixturePrior
    structure_: Mixture

    @abstractmethod
    def structure(self, data: Data) -> Mixture:
        """How rows meet components, and the family of a row."""

    @abstractmethod
    def prior(self, data: Data) -> MixturePrior:
        """Every hyperparameter, as the user set it or scaled to the data."""

    @abstractmethod
    def declare(self, data: Data, prior: MixturePrior) -> "pm.Model":
        """The model. Override this to change it; ADVI and NUTS then fit what you declare."""

    def supported_methods(self) -> tuple[str, ...]:
        """`methods`, less the hand-written ones if a subclass has changed `declare`."""
        original: Any = next(kind for kind in reversed(type(self).__mro__) if _declares(kind))
        if type(self).declare is original.declare:
            return self.methods
        return tuple(name for name in self.methods if METHODS[name].reads_declaration)

    def resolve_method(self, method: str | Method) -> Method:
        """The method that a name stands for, if it can fit this model."""
        name = method.name if isinstance(method, Method) else str(method).lower()
        supported, model = self.supported_methods(), type(self).__name__
        if name in supported:
            return method if isinstance(method, Method) else METHODS[name]()
        if name in self.methods:
            raise ValueError(
                f"{model} changes declare(), but {name!r} is written for the original model and "
                f"would fit that instead. Use one of {list(supported)}."
            )
        raise ValueError(f"{model} cannot be fitted by {method!r}. Use one of {list(supported)}.")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the model. A fit that fails leaves the earlier one as it was.

        Parameters
        ----------
        X : array or DataFrame of shape (n_rows, n_columns)
            A vector is one column.
        y : ignored
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.
        """
        began = time.perf_counter()
        method = self.resolve_method(self.method)
        problem = self._problem(read_table(X, sample_weight))
        result = method.fit(problem, random_generator(self.random_state))
        for message in result.warnings:
            warnings.warn(f"{method.name}: {message}", FitWarning, stacklevel=2)
        result = replace(result, seconds=time.perf_counter() - began)
        self._adopt(problem.structure, problem.data, problem.prior, result)
        return self

    def _problem(self, data: Data) -> Problem:
        structure, prior = self.structure(data), self.prior(data)
        return Problem(structure, data, prior, lambda: self.declare(data, prior))

    def _adopt(self, structure: Mixture, data: Data, prior: MixturePrior, result: Result) -> None:
        """Set the fitted attributes."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self.structure_, self._data = structure, data
        self.prior_, self.result_ = prior, result
        self.n_iter_, self.converged_ = result.n_iter, result.converged
        self.n_parameters_ = structure.n_parameters(len(prior.weights.concentration), data)
        self.n_features_in_ = data.n_columns
        if all(isinstance(column, str) for column in data.columns):
            self.feature_names_in_ = np.array(data.columns, dtype=object)
        for name, values in result.parameters.items():
            setattr(self, f"{name}_", values)

    def _read(self, X: Any, sample_weight: Any = None) -> Data:
        check_is_fitted(self, "result_")
        return read_table(X, sample_weight, like=self._data)

    def _predict(self, X: Any, **wanted: bool) -> Scores:
        data = self._read(X)
        density = predictive_density(self.structure_, self.result_)
        return score_rows(data, density, pooled=True, **wanted)

    def score_samples(self, X: Any) -> Array:
        """Each row's log density; after a Bayesian fit, under the posterior predictive."""
        return self._predict(X).log_density[0]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean of `score_samples`."""
        weights = self._read(X, sample_weight).weights
        return float(np.average(self.score_samples(X), weights=weights))

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """-2 log-likelihood + n_parameters log(n), at the fitted attributes. Lower is better."""
        data = self._read(X, sample_weight)
        return -2 * self._log_likelihood(data) + self.n_parameters_ * float(
            np.log(data.total_weight)
        )

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """-2 log-likelihood + 2 n_parameters, at the fitted attributes. Lower is better."""
        return -2 * self._log_likelihood(self._read(X, sample_weight)) + 2 * self.n_parameters_

    def _log_likelihood(self, data: Data) -> float:
        point = as_one_run(self.result_.parameters)
        return float(self.structure_.sweep(data, self.structure_.density(point))[0][0])

    def replicate(self, count: int, n_rows: int | None = None, random_state: Any = None) -> Array:
        """Whole tables from the fit, as (count, n_rows, n_columns); by default, of the data's size.

        After a Bayesian fit, each table has its own draw of the parameters.
        """
        rng, draws = self._generator(random_state), as_runs(posterior_draws(self.result_))
        runs = rng.integers(len(draws["weights"]), size=read_count("count", count))
        n_rows = len(self._data) if n_rows is None else read_count("n_rows", n_rows)
        return replicate(self.structure_, take(draws, runs), n_rows, rng)

    def _generator(self, random_state: Any) -> np.random.Generator:
        check_is_fitted(self, "result_")
        return random_generator(self.random_state if random_state is None else random_state)

    @property
    def dims(self) -> Dims:
        """The named axes of each fitted variable."""
        return {**self.structure_.dims, **self.result_.extra_dims}

    @property
    def coords(self) -> dict[str, Any]:
        """The labels along each of those axes."""
        return self._data.coords(component=len(self.prior_.weights.concentration))

    def align_with(self, other: "Model") -> float:
        """Put the components in the order of another fit's.

        Returns the largest share of a component's rows that the two fits still disagree about.
        """
        ours, theirs = (as_one_run(fit.result_.parameters) for fit in (self, other))
        orders, disagreements = Reference(self.structure_, theirs).match(ours)
        prior = self.prior_.reordered(orders[0])
        self._adopt(
            self.structure_, self._data, prior, reordered(self.result_, prior, self.dims, orders)
        )
        return float(disagreements[0])

    def to_pymc(self, X: Any = None, sample_weight: Any = None) -> "pm.Model":
        """The `pm.Model` that a fit to X would use; by default, that of the last fit."""
        if X is not None:
            return self._problem(read_table(X, sample_weight)).declare()
        return self.declare(self.training_data(), self.prior_)

    def to_datatree(self, X: Any = None, sample_weight: Any = None) -> "xr.DataTree":
        """The fit for ArviZ, with the log-likelihood and replicates of X or the training rows.

        The groups are `posterior`, `log_likelihood`, `observed_data`, `posterior_predictive`,
        `prior` and `prior_predictive`, and `sample_stats` where the method has any. A point
        estimate is a posterior of one draw. The groups with a value for each row keep fewer draws
        where they would pass 128 MB each; their `thinning` attribute says so.
        """
        from zoo.models.datatree import build_datatree

        data = self.training_data() if X is None else self._read(X, sample_weight)
        # Draws from the stock prior would misrepresent a changed declaration.
        prior = self.prior_ if self.supported_methods() == self.methods else None
        return build_datatree(self.structure_, data, prior, self.result_, self.dims)

    def training_data(self) -> Data:
        """The rows of the last fit. They are the user's own array, so check that it is the same."""
        check_is_fitted(self, "result_")
        then, now = self.result_.log_likelihood, self._log_likelihood(self._data)
        if not np.isclose(now, then, rtol=1e-10):
            raise ValueError("The training data have been changed since the fit. Pass them as X.")
        return self._data


def _declares(kind: type) -> bool:
    return "declare" in vars(kind) and kind is not Model


def random_generator(random_state: Any) -> np.random.Generator:
    """From a seed, a generator, or the legacy generator that scikit-learn's users pass."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)
