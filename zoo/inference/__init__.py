"""The fitting methods. None of them names a model."""

from zoo.inference.advi import ADVI
from zoo.inference.cavi import CAVI
from zoo.inference.cvb0 import CVB0
from zoo.inference.em import MAP, MLE
from zoo.inference.exact import Exact
from zoo.inference.gibbs import Gibbs
from zoo.inference.nuts import NUTS
from zoo.inference.problem import Method, Problem
from zoo.inference.result import FitWarning, Result

METHODS: dict[str, type[Method]] = {
    method.name: method for method in (Exact, MLE, MAP, CAVI, CVB0, Gibbs, ADVI, NUTS)
}

__all__ = [
    "ADVI",
    "CAVI",
    "CVB0",
    "MAP",
    "METHODS",
    "MLE",
    "NUTS",
    "Exact",
    "FitWarning",
    "Gibbs",
    "Method",
    "Problem",
    "Result",
]
