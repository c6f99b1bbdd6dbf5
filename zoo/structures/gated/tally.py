"""The statistics of rows shared among experts."""

from typing import NamedTuple

from zoo.compiled.arrays import Array, map_arrays
from zoo.families.gaussian.moments import Moments


class GatedTally(NamedTuple):
    """Neither step has a closed form, so the parameters that they start from are here too."""

    moments: Moments
    log_variances: Array  # (run, component)
    logits: Array  # (run, component, 1 + input), as lines; no components under constant weights
    gate_sums: Array  # Of (1, centred inputs) under the gate, in the shape of `logits`
    is_guess: bool = False
    """Whether the logits were chosen along with the assignments, and are to be kept."""

    @property
    def counts(self) -> Array:
        return self.moments.counts[..., 0]

    def reordered(self, order: Array) -> "GatedTally":
        return map_arrays(lambda array: array[:, order] if array.size else array, self)

    def held_within(self, valid: "GatedTally") -> "GatedTally":
        return self._replace(moments=self.moments.held_within(valid.moments))
