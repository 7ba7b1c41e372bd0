"""How far to trust a result: screening before a search, then resampling, confirmation and simulation studies."""

from engine.core.metrics import Comparison, compare
from engine.core.parallel import check_cluster
from engine.evaluation.confirmation import Confirmation, confirm
from engine.evaluation.experiments import DEFAULT_SEEDS, DEFAULT_SIZES, MODES, Experiment, accuracy_by_rows
from engine.evaluation.screening import SHAPES, correlations, pairwise_gin, shapes
from engine.evaluation.stability import ALPHAS, Stability, SweepPoint, bootstrap, sweep_alpha

__all__ = [
    "ALPHAS",
    "DEFAULT_SEEDS",
    "DEFAULT_SIZES",
    "MODES",
    "SHAPES",
    "Comparison",
    "Confirmation",
    "Experiment",
    "Stability",
    "SweepPoint",
    "accuracy_by_rows",
    "bootstrap",
    "check_cluster",
    "compare",
    "confirm",
    "correlations",
    "pairwise_gin",
    "shapes",
    "sweep_alpha",
]
