"""How rows meet components: the sweep over the rows, and its PyMC likelihood."""
