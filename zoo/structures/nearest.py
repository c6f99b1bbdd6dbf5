"""Each row belongs wholly to its nearest centre: the mixture's limit as its variance falls to 0."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array, Point
from zoo.data import Data
from zoo.families.base import Dims, Health
from zoo.structures.base import Structure
from zoo.structures.scoring import Scores
from zoo.structures.starts import CENTRES, around, nearest, seed_centres, swap_centres
from zoo.structures.sweep import Assignment, Tally, row_cost, sweep, tally_labels

_CANDIDATES = 4096
"""Rows that an empty cluster may move to."""


class _Certain(NamedTuple):
    """A posterior with no spread."""

    point: Point

    def average(self) -> Point:
        return self.point


@dataclass(frozen=True)
class Nearest(Structure):
    """k-means. Its density is just the centres.

    Its log-likelihood is that of the rows and their assignments, under equal weights and the best
    common variance. That falls as the inertia rises, and has no units to upset a tolerance.
    """

    n_components: int

    @property
    def dims(self) -> Dims:
        return {"cluster_centers": ("component", "feature")}

    def coords(self, data: Data) -> dict[str, Any]:
        features = data.schema.labels()
        return {"component": np.arange(self.n_components), "feature": features, "column": features}

    def n_parameters(self, data: Data) -> int:
        return self.n_components * data.n_columns + 1

    def cost(self, data: Data) -> float:
        return self.n_components * row_cost(CENTRES, data)

    def unseen(self, data: Data) -> str:
        return "the rows' clusters are unseen"

    def interchangeable(self, data: Data) -> bool:
        return self.n_components > 1

    def no_tally(self, data: Data) -> Tally:
        return Tally.empty(CENTRES, (1, self.n_components), data)

    def density(self, point: Point) -> Array:
        return point["cluster_centers"]

    def sweep_rows(
        self, data: Data, density: Array, rng: np.random.Generator | None = None
    ) -> tuple[Array, Tally]:
        closeness, tally = sweep(CENTRES, data, around(density, data), Assignment.NEAREST)
        n_cells = tally.components.counts.sum(axis=(1, 2))
        variance = np.maximum(-closeness / n_cells, 1e-300)
        of_assignments = -data.total_weight * np.log(self.n_components)
        return of_assignments - n_cells / 2 * (np.log(2 * np.pi * variance) + 1), tally

    def score(self, data: Data, density: Array, **wanted: bool) -> Scores:
        """`log_density` and `joint` are minus the squared distances."""
        scores = nearest(data, density, joint=wanted.get("joint", False))
        if not wanted.get("probabilities"):
            return scores
        return scores._replace(probabilities=np.eye(self.n_components)[scores.labels])

    def estimate(self, data: Data, tally: Tally) -> Point:
        sums = tally.components
        centres = sums.means
        if data.incomplete:  # A cluster that has seen nothing of a column takes the column's mean.
            overall = sums.sums.sum(1, keepdims=True) / sums.counts.sum(1, keepdims=True).clip(
                1e-300
            )
            centres = np.where(sums.counts > 0, centres, overall)
        for run, empty in np.argwhere(tally.counts == 0):
            rows = data.thin(_CANDIDATES)
            closeness = nearest(rows, centres[run, None]).log_density[0]
            centres[run, empty] = rows.filled()[closeness.argmin()]
        return {"cluster_centers": centres}

    def update(self, data: Data, prior: None, tally: Tally) -> _Certain:
        return _Certain(self.estimate(data, tally))

    def health(self, data: Data, tally: Tally) -> Array:
        return np.where(tally.counts == 0, Health.STARVED, Health.SOUND)

    def describe(self, data: Data, tally: Tally, component: int) -> str:
        return f"cluster {component}"

    def surprise(self, pilot: Data, prior: None) -> Callable[[Data], Array]:
        centre = np.average(pilot.filled(), axis=0, weights=pilot.weights)[None, None]
        usual = np.average(nearest(pilot, centre).log_density[0], weights=pilot.weights) - 1e-300
        return lambda rows: nearest(rows, centre).log_density[0] / usual

    def propose(self, data: Data, count: int, rng: np.random.Generator) -> Tally:
        points = _centred(data)
        trials = 2 + int(np.log(self.n_components))
        greedy = seed_centres(points, self.n_components, count - count // 2, rng, trials)
        plain = seed_centres(points, self.n_components, count // 2, rng, trials=1)
        return self._tally(data, points, np.concatenate([greedy, plain]))

    def vary(self, data: Data, point: Point, count: int, rng: np.random.Generator) -> Tally:
        points = replace(data, matrix=data.filled(), incomplete=False)
        return self._tally(data, points, swap_centres(points, self.density(point)[0], count, rng))

    def _tally(self, data: Data, points: Data, centres: Array) -> Tally:
        return tally_labels(CENTRES, data, nearest(points, centres).labels, self.n_components)

    def checked(self, point: Point) -> Point:
        return point

    def sample(
        self,
        point: Point,
        runs: Array,
        rng: np.random.Generator,
        like: Data,
        labels: Array | None = None,
    ) -> Data:
        """Rows of `like` that lie in the clusters; for a cluster that has none, its centre."""
        centres = self.density(point)
        members = nearest(like, centres[:1]).labels[0]
        labels = rng.choice(members, len(runs)) if labels is None else labels
        rows = centres[runs, labels]
        for cluster in np.intersect1d(members, labels):
            own = like.values[members == cluster]
            rows[labels == cluster] = rng.choice(own, np.count_nonzero(labels == cluster))
        return Data(rows, like.schema, labels=labels, incomplete=like.incomplete)


def _centred(data: Data) -> Data:
    values = data.filled()
    return Data(values - values.mean(axis=0), weights=data.weights)
