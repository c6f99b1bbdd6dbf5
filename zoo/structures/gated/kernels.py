"""What the shared sweep needs to serve experts: rows of (inputs, response), a density, statistics.

A *line* is a height at the inputs' centre and then a slope for each input. Experts and logits are
both lines. An array with no components switches its part of a kernel off, so that one compiled
sweep serves the experts' step, the gate's step and the gradient.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zoo.compiled.arrays import Array
from zoo.compiled.jit import allocating_method, inlined, inner, method
from zoo.compiled.lanes import (
    BLOCK,
    LANES,
    Lanes,
    exp,
    load,
    log,
    new_buffer,
    splat,
    store,
    total,
    where,
)
from zoo.data import Data
from zoo.data.rows import Cells
from zoo.families.gaussian.moments import Moments
from zoo.families.gaussian.rows import Block
from zoo.structures.sweep import largest


class GatedBlock(NamedTuple):
    rows: Block  # With the response as its last column
    gates: Array  # (component, row)
    pair_shares: Array  # (pair of components, row)


class GatedRows(NamedTuple):
    inputs: Cells
    targets: Array

    @allocating_method
    def new_block(self, n_components: int) -> GatedBlock:
        n_pairs = n_components * (n_components - 1) // 2
        d = len(self.inputs.offsets) + 1
        rows = Block(new_buffer(d, BLOCK), new_buffer(d + 1, BLOCK), new_buffer(d, LANES))
        return GatedBlock(rows, new_buffer(n_components, BLOCK), new_buffer(n_pairs, BLOCK))

    @method
    def gather(self, block: GatedBlock, chosen: Array) -> None:
        values = block.rows.values
        self.inputs.copy_rows(values, chosen)
        for slot in range(len(chosen)):
            values[len(values) - 1, slot] = self.targets[chosen[slot]]


class GatedDensity(NamedTuple):
    """log softmax(logits) + log Normal(response | line, variance); with no experts, the logits."""

    centre: Array  # (input,)
    logits: Array  # (run, component, 1 + input)
    lines: Array  # (run, component, 1 + input)
    variances: Array  # (run, component)

    @method
    def add_to(self, joint: Array, run: int, block: Any, n: int) -> None:
        values = block.rows.values
        for k in range(self.logits.shape[1]):
            for at in range(0, n, LANES):
                store(joint, k, at, _height(self.logits[run, k], self.centre, values, at))
        if self.logits.size and self.lines.size:
            _log_softmax(joint, block.gates, n)
        for k in range(self.lines.shape[1]):
            line, variance = self.lines[run, k], self.variances[run, k]
            offset, scale = -math.log(2 * math.pi * variance) / 2, 1 / math.sqrt(2 * variance)
            for at in range(0, n, LANES):
                response = load(values, len(self.centre), at)
                z = (response - _height(line, self.centre, values, at)) * scale
                store(joint, k, at, load(joint, k, at) + (offset - z * z))


@inlined
def _height(line: Array, centre: Array, values: Array, at: int) -> Lanes:
    rise = splat(0.0)
    for i in range(len(centre)):
        rise += (load(values, i, at) - centre[i]) * line[i + 1]
    return rise + line[0]


@inner
def _log_softmax(logits: Array, gates: Array, n: int) -> None:
    """In place, leaving the probabilities in `gates`."""
    for at in range(0, n, LANES):
        top, mass = largest(logits, at), splat(0.0)
        for k in range(len(logits)):
            odds = exp(load(logits, k, at) - top)
            store(gates, k, at, odds)
            mass += odds
        log_mass, scale = log(mass), 1.0 / mass
        for k in range(len(logits)):
            store(logits, k, at, load(logits, k, at) - top - log_mass)
            store(gates, k, at, load(gates, k, at) * scale)


class GatedSums(NamedTuple):
    """Sums over rows, of the inputs and then the response."""

    centre: Array
    experts: Moments
    """Under the responsibilities."""
    gates: Array
    """(run, component, 1 + input): of 1 and the centred inputs, under the gate's probabilities."""
    pairs: Moments
    """Under the products of two components' probabilities, in the order of `np.tril_indices`."""

    def merge(self, other: "GatedSums") -> "GatedSums":
        experts, pairs = (
            ours.merge(theirs) if ours.counts.size else ours
            for ours, theirs in ((self.experts, other.experts), (self.pairs, other.pairs))
        )
        return GatedSums(self.centre, experts, self.gates + other.gates, pairs)

    @method
    def absorb(
        self, run: int, first: int, last: int, block: Any, n: int, shares: Array, noise: int
    ) -> None:
        if self.experts.counts.size:
            self.experts.absorb(run, first, last, block.rows, n, shares, noise)
            if self.gates.size:
                _weigh(block.gates, shares, n)
                shares = block.gates
        for k in range(self.gates.shape[1]):
            _add_sums(self.gates[run, k], self.centre, block.rows.values, shares, k, n)
        if self.pairs.counts.size:
            pair_shares = block.pair_shares
            _pair_up(pair_shares, shares, n)
            self.pairs.absorb(run, first, len(pair_shares), block.rows, n, pair_shares, noise)


@inlined
def _row_weights(shares: Array, at: int) -> Lanes:
    weights = splat(0.0)
    for k in range(len(shares)):
        weights += load(shares, k, at)
    return weights


@inner
def _weigh(gates: Array, shares: Array, n: int) -> None:
    for at in range(0, n, LANES):
        weights = _row_weights(shares, at)
        for k in range(len(gates)):
            store(gates, k, at, load(gates, k, at) * weights)


@inner
def _add_sums(sums: Array, centre: Array, values: Array, shares: Array, k: int, n: int) -> None:
    for i in range(len(sums)):
        products = splat(0.0)
        for at in range(0, n, LANES):
            x = load(values, i - 1, at) - centre[i - 1] if i else splat(1.0)
            products += load(shares, k, at) * x
        sums[i] += total(products)


@inner
def _pair_up(pair_shares: Array, shares: Array, n: int) -> None:
    for at in range(0, n, LANES):
        weights, pair = _row_weights(shares, at), 0
        scale = where(weights == 0.0, 0.0, 1.0 / weights)
        for k in range(len(shares)):
            for other in range(k):
                share = load(shares, k, at) * scale * load(shares, other, at)
                # Subnormal numbers are slow.
                store(pair_shares, pair, at, where(share < 1e-200, 0.0, share))
                pair += 1


def no_moments(n_runs: int, n_components: int, n_columns: int) -> Moments:
    shape = (n_runs, n_components)
    scatter = np.zeros((*shape, 1, n_columns, n_columns))
    return Moments(np.zeros((*shape, 1)), np.zeros((*shape, n_columns)), scatter)


@dataclass(frozen=True, eq=False)
class Pass:
    """What the sweep takes for a family: inputs and response together, and which sums to take."""

    centre: Array
    experts: bool = False
    gates: bool = False
    pairs: bool = False

    def rows(self, data: Data) -> Any:
        assert data.targets is not None
        return GatedRows(Cells.of(data), data.targets)

    def no_statistics(self, shape: tuple[int, int], data: Data) -> Any:
        (n_runs, k), size = shape, data.n_columns + 1
        return GatedSums(
            self.centre,
            no_moments(n_runs, k * self.experts, size),
            np.zeros((n_runs, k * self.gates, size)),
            no_moments(n_runs, k * (k - 1) // 2 * self.pairs, size),
        )

    def cost(self, data: Data) -> float:
        size = data.n_columns + 1
        return size * (4 + (size + 8) * (self.experts or self.pairs)) + 60 * self.gates
