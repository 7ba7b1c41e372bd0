"""Structural equation models: how well a graph explains a table's covariances."""

from engine.sem.fitting import Fit, fit
from engine.sem.groups import GroupComparison, compare_groups

__all__ = ["Fit", "GroupComparison", "compare_groups", "fit"]
