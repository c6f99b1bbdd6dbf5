"""Linear experts under a gate: rows of inputs, each with a response from one expert."""

from zoo.structures.gated.gates import GATES, SoftmaxPrior, WeightsPrior
from zoo.structures.gated.structure import Gated, GatedPrior
from zoo.structures.gated.units import Units

__all__ = [
    "GATES",
    "Gated",
    "GatedPrior",
    "SoftmaxPrior",
    "Units",
    "WeightsPrior",
]
