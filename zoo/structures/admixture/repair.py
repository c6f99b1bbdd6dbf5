"""The usual poor optimum has one subject in two topics, and two subjects in one."""

import numpy as np
import scipy.sparse
from scipy.special import entr

from zoo.compiled.arrays import Array, as_one_run, take
from zoo.structures.admixture.prior import TopicCounts

_ALIKE = 0.5
"""How far a pair's overlap must lie from the usual one towards 1. In prose it seldom does."""
_FAINT = 0.05
"""Of an even share. Rarer words add next to nothing to an overlap."""


def merge_and_split(
    tally: TopicCounts, failures: int, rng: np.random.Generator
) -> TopicCounts | None:
    """Merge each pair of near-duplicates, and split a broad topic, by documents, to fill the gap.

    Each failure so far passes over the broadest one left.
    """
    words, documents = take(tally, 0)
    topics = words / np.maximum(words.sum(axis=0), 1e-300)
    if not (pairs := _duplicates(topics)):
        return None
    words, documents = words.copy(), documents.copy()
    broadest = [k for k in np.argsort(-entr(topics).sum(axis=0)) if k not in np.ravel(pairs)]
    if len(broadest) <= failures:
        return None
    for (kept, freed), split in zip(pairs, broadest[failures:], strict=False):
        for counts, share in (words, 0.5), (documents, rng.choice([0.05, 0.95], len(documents))):
            counts[:, kept] += counts[:, freed]
            counts[:, freed] = share * counts[:, split]
            counts[:, split] *= 1 - share
    return as_one_run(TopicCounts(words, documents))


def _duplicates(topics: Array) -> list[tuple[int, int]]:
    """Disjoint pairs, by Bhattacharyya's coefficient."""
    first, second = np.triu_indices(topics.shape[1], k=1)
    roots = scipy.sparse.csc_array(np.sqrt(topics * (topics > _FAINT / len(topics))))
    overlaps = (roots.T @ roots).toarray()[first, second]
    usual = np.median(overlaps)
    pairs: list[tuple[int, int]] = []
    taken: set[int] = set()
    for at in np.argsort(-overlaps)[: np.count_nonzero(overlaps > usual + _ALIKE * (1 - usual))]:
        if taken.isdisjoint(pair := (first[at], second[at])):
            pairs.append(pair)
            taken.update(pair)
    return pairs
