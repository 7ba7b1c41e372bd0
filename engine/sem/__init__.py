"""Structural equation models: how well a graph, or a model in lavaan's syntax, explains a table."""

from engine.sem.comparison import Difference, compare_fits, difference
from engine.sem.fitting import Fit, fit
from engine.sem.groups import GroupComparison, compare_groups
from engine.sem.invariance import Invariance, invariance
from engine.sem.modification import with_parameter

__all__ = [
    "Difference",
    "Fit",
    "GroupComparison",
    "Invariance",
    "compare_fits",
    "compare_groups",
    "difference",
    "fit",
    "invariance",
    "with_parameter",
]
