"""Run every benchmark, or those whose names are given, and print a Markdown table."""

import sys
import warnings

from benchmarks import experts, gaussian_mixture, latent, network, observed
from benchmarks.harness import BENCHMARKS, HEADER

__all__ = ["experts", "gaussian_mixture", "latent", "network", "observed"]

names = sys.argv[1:] or list(BENCHMARKS)
if unknown := [name for name in names if name not in BENCHMARKS]:
    sys.exit(f"There is no benchmark {unknown[0]!r}. Choose from: {' '.join(BENCHMARKS)}")
warnings.simplefilter("ignore")
print(HEADER)
for name in names:
    for row in BENCHMARKS[name]():
        print(row, flush=True)
