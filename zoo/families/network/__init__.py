"""Discrete columns that depend on each other along a directed graph."""

from zoo.families.network.family import Tables
from zoo.families.network.graph import Graph

__all__ = ["Graph", "Tables"]
