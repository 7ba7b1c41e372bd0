"""Structural equation models: how well a graph, or a model in lavaan's syntax, explains a table."""

from engine.core.dataset import square_matrix
from engine.sem.advice import Advice, advise
from engine.sem.comparison import Difference, compare_fits, difference
from engine.sem.fitting import Fit, fit
from engine.sem.groups import MAX_GROUPS, GroupComparison, compare_groups, split
from engine.sem.invariance import Fault, Invariance, invariance
from engine.sem.modification import with_parameter
from engine.sem.table import EQUALITIES

__all__ = [
    "EQUALITIES",
    "MAX_GROUPS",
    "Advice",
    "Difference",
    "Fault",
    "Fit",
    "GroupComparison",
    "Invariance",
    "advise",
    "compare_fits",
    "compare_groups",
    "difference",
    "fit",
    "invariance",
    "split",
    "square_matrix",
    "with_parameter",
]
