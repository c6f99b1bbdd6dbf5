"""Set fits side by side: tables, plots and the report."""

from zoo.diagnostics.comparison import Comparison, compare

__all__ = ["Comparison", "compare"]
