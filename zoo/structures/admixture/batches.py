"""Stochastic CVB0, after Foulds et al. (2013): only one batch's shares are held at a time."""

from collections.abc import Iterator

import numpy as np

from zoo.compiled.arrays import Array
from zoo.data import Data
from zoo.structures.admixture.prior import AdmixturePrior, Factors, TopicCounts
from zoo.structures.admixture.responsibilities import Responsibilities

_STRIDES = 1.8, 1.8, 1.0
"""The sweeps of one visit to a batch."""


class BatchedResponsibilities:
    """Between visits, a document lives on as its count of each topic.

    A batch is swept against the counts of the batches before it in this pass, and the last pass's
    counts for those after it. So there is no step size, and a pass ends with no noise.
    """

    def __init__(self, data: Data, prior: AdmixturePrior, start: Factors, n_batches: int) -> None:
        self._data, self._prior, self._n_batches = data, prior, n_batches
        self._documents = np.zeros(start.documents.shape[1:])
        self._words = np.zeros(start.words.shape[1:])
        for rows, batch in self._batches():
            factors = Factors(start.words, start.documents[:, rows])
            tally = Responsibilities(batch, prior, factors).tally()
            self._words += tally.words[0]
            self._documents[rows] = tally.documents[0]

    def _batches(self) -> Iterator[tuple[slice, Data]]:
        """Every n-th row, since corpora often come sorted by subject."""
        weights = self._data.weights
        for first in range(self._n_batches):
            rows = slice(first, None, self._n_batches)
            yield rows, self._data.take(rows, None if weights is None else weights[rows])

    def sweep(self, stride: float) -> float:
        fresh, objective = np.zeros(self._words.shape), 0.0
        summary = self._data.summary
        earlier = 0.0 if summary is None else summary.statistics.words[0]
        for done, (rows, batch) in enumerate(self._batches()):
            to_come = 1 - done / self._n_batches
            gain, tally = self._visit(batch, rows, earlier + fresh, to_come, stride)
            objective += gain
            fresh += tally.words[0]
            self._documents[rows] = tally.documents[0]
        self._words = fresh
        return objective

    def _visit(
        self, batch: Data, rows: slice, before: Array, to_come: float, stride: float
    ) -> tuple[float, TopicCounts]:
        counts = TopicCounts((before + to_come * self._words)[None], self._documents[None, rows])
        start = self._prior.update(counts).predictive_density()
        shares = Responsibilities(batch, self._prior, start)
        # The last pass's counts include the batch's own, which must not vouch for themselves.
        others = np.maximum(self._words - shares.tally().words[0], 0)
        shares.add_background(before + to_come * others)
        objectives = [shares.sweep(each * stride) for each in _STRIDES]
        return objectives[-1], shares.tally()

    def tally(self) -> TopicCounts:
        return TopicCounts(self._words[None], self._documents[None])
