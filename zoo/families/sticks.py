"""Coordinates for a long Dirichlet. Importing this module imports PyMC."""

from typing import Any

import pytensor.tensor as pt
from pymc.logprob.transforms import Transform


class StickBreaking(Transform):
    """The logit of the share that each entry takes of what the earlier ones left.

    Under a Dirichlet these are independent. PyMC's centred logs are not: each large probability is
    tied to the noise of all the tiny ones, and NUTS takes many times the steps.
    """

    name = "sticks"
    ndim_supp = 1

    def forward(self, value: Any, *inputs: Any) -> Any:
        rest = pt.cumsum(value[..., :0:-1], axis=-1)[..., ::-1]
        return pt.log(value[..., :-1]) - pt.log(rest)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return pt.exp(_log_probabilities(value))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return _log_probabilities(value).sum(axis=-1)


def _log_probabilities(logits: Any) -> Any:
    zero = pt.zeros((*logits.shape[:-1], 1))
    left = pt.concatenate([zero, -pt.softplus(logits)], axis=-1).cumsum(axis=-1)
    return left + pt.concatenate([-pt.softplus(-logits), zero], axis=-1)
