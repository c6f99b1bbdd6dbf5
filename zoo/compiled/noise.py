"""Random numbers by counter: a row's draw depends on its number, not on how rows are divided."""

import math
from typing import Any

import numpy as np

from zoo.compiled.jit import inlined, inner


@inlined
def substream(stream: Any, counter: int) -> Any:
    """SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (np.uint64(stream) + np.uint64(counter)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(stream: Any, counter: int) -> float:
    return np.int64(substream(stream, counter) >> np.uint64(11)) * 2.0**-53


@inlined
def normal(stream: Any, counter: int) -> float:
    """By Box and Muller's transform."""
    radius = math.sqrt(-2 * math.log(1 - uniform(stream, 2 * counter)))
    return radius * math.cos(2 * math.pi * uniform(stream, 2 * counter + 1))


@inner
def binomial(stream: Any, trials: int, chance: float) -> int:
    """Halve the trials by their median's Beta distribution (Devroye, 1986, X.4.3)."""
    successes, turn = 0, 0
    while trials > 24:
        below = trials // 2 + 1
        left, right = (
            _gamma(substream(stream, turn), below),
            _gamma(substream(stream, turn + 1), trials + 1 - below),
        )
        median, turn = left / (left + right), turn + 2
        if median < chance:
            successes, trials = successes + below, trials - below
            chance = (chance - median) / (1 - median)
        else:
            trials, chance = below - 1, chance / median
    for trial in range(trials):
        successes += uniform(stream, turn + trial) < chance
    return successes


@inner
def _gamma(stream: Any, shape: int) -> float:
    """Marsaglia and Tsang (2000), for a shape of at least 1."""
    d, attempt = shape - 1 / 3, 0
    while True:
        attempt += 1
        z = normal(stream, attempt)
        cube = (1 + z / math.sqrt(9 * d)) ** 3
        if cube > 0 and math.log(uniform(stream, -attempt)) < z * z / 2 + d * (
            1 - cube + math.log(cube)
        ):
            return d * cube
