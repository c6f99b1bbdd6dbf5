"""Frequent itemsets and association rules, with their uncertainty.

Names load when they are first used, from the list in `__init__.pyi`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
