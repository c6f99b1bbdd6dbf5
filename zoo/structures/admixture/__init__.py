"""Each token of a row comes from a component of its own, drawn by the row's proportions."""

from zoo.structures.admixture.prior import AdmixturePrior
from zoo.structures.admixture.structure import Admixture

__all__ = ["Admixture", "AdmixturePrior"]
