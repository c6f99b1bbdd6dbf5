"""The No-U-Turn sampler, by nutpie, on the declared model."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.threads import n_threads
from zoo.inference.frame import compile_near
from zoo.inference.problem import Problem
from zoo.inference.progress import reporter
from zoo.inference.result import Result
from zoo.inference.sampling import Sampler, find_mode

_STATISTICS = {
    "lp": "logp",
    "diverging": "diverging",
    "energy": "energy",
    "tree_depth": "depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "acceptance_rate": "mean_tree_accept",
}
_LEAST_PARALLEL_WORK = 1e6
"""Multiply-adds a gradient below which chains that run together only fight over the GIL."""


@dataclass(frozen=True, kw_only=True, repr=False)
class NUTS(Sampler):
    """Hamiltonian Monte Carlo on the declared `pm.Model`, with the assignments summed out.

    Parameters
    ----------
    draws : int
        Draws to keep from each chain.
    tune : int
        Draws to adapt on first. Few are needed, since the CAVI fit sets the start and the scales.
    chains : int
    target_accept : float
        Raise it for smaller steps, if transitions diverge.
    init : dict or list of dicts, optional
        As for `Gibbs`.
    """

    name = "nuts"
    objective = "log joint density, unconstrained"
    reads_declaration = True

    target_accept: float = 0.8

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.target_accept < 1:
            raise ValueError(f"target_accept must lie between 0 and 1, not {self.target_accept}.")
        if self.tune < 10:
            raise ValueError(
                f"NUTS needs tune of at least 10 to find a step size, not {self.tune}."
            )

    def fit(self, problem: Problem, rng: np.random.Generator) -> Result:
        mode = find_mode(problem, self.init, rng)
        density, frame = compile_near(problem, mode, rng)
        positions = density.unconstrain(self.chain_starts(problem, mode, rng))
        starts = frame.unstretch(positions - frame.centre)

        def in_frame(z: Array) -> tuple[float, Array]:
            log_density, gradient = density(frame.place(z))
            return log_density, frame.pull(gradient)

        work = len(problem.data) * mode.posterior.expected_density().work_per_row
        at_once = n_threads() if work > _LEAST_PARALLEL_WORK else 1
        seeds, traces = rng.integers(2**32, size=self.chains).tolist(), []
        for first in range(0, self.chains, at_once):
            with ExitStack() as running:
                samplers = []
                for chain in range(first, min(first + at_once, self.chains)):
                    samplers.append(self._launch(in_frame, starts[chain], seeds[chain], chain))
                    running.callback(samplers[-1].cancel)
                traces += [sampler.wait() for sampler in samplers]
                running.pop_all()

        stats = {
            ours: np.concatenate([trace.sample_stats[theirs].values for trace in traces])
            for ours, theirs in _STATISTICS.items()
        }
        z = np.concatenate([trace.posterior["z"].values for trace in traces])
        return self.diagnose(problem, mode, density.constrain(frame.place(z)), density.dims, stats)

    def _launch(
        self, log_density: Callable[[Array], Any], start: Array, seed: int, chain: int
    ) -> Any:
        """Start one chain in the background; nutpie itself takes no start for each chain."""
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

        def near_start(attempt: int) -> Array:
            # nutpie refuses a point where any slope is exactly zero.
            return start + np.random.default_rng(attempt).normal(0, 0.01, len(start))

        model = from_pyfunc(
            len(start),
            lambda: log_density,
            lambda *_: lambda z: {"z": z},
            [np.dtype(float)],
            [start.shape],
            ["z"],
            make_initial_point_fn=near_start,
        )
        report, length = reporter(), self.tune + self.draws
        return nutpie.sample(
            model,
            draws=self.draws,
            tune=self.tune,
            chains=1,
            seed=seed,
            target_accept=self.target_accept,
            save_warmup=False,
            blocking=False,
            progress_bar=False,
            progress_callback=lambda states: report(
                "sampling", (chain + states[0].finished_draws / length) / self.chains
            ),
        )
