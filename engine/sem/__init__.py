"""Structural equation models: how well a graph, or a model in lavaan's syntax, explains a table."""

from engine.sem.advice import Advice, advise
from engine.sem.comparison import Difference, compare_fits, difference
from engine.sem.fitting import fit
from engine.sem.groups import MAX_GROUPS, GroupComparison, compare_groups
from engine.sem.invariance import Fault, Invariance, invariance
from engine.sem.model.table import EQUALITIES
from engine.sem.request import used_by
from engine.sem.result import Fit
from engine.sem.results.indices import Measures
from engine.sem.results.modification import with_parameter
from engine.sem.results.robust import Misfit

__all__ = [
    "EQUALITIES",
    "MAX_GROUPS",
    "Advice",
    "Difference",
    "Fault",
    "Fit",
    "GroupComparison",
    "Invariance",
    "Measures",
    "Misfit",
    "advise",
    "compare_fits",
    "compare_groups",
    "difference",
    "fit",
    "invariance",
    "used_by",
    "with_parameter",
]
