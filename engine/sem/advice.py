"""Which estimator suits a table."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.core.dataset import Dataset
from engine.core.errors import counted

_FEW_ANSWERS = 7
"""With more answers than this, an item does well enough as a number (Rhemtulla, Brosseau-Liard and Savalei 2012)."""
_HEAVY_TAILS = 5
"""The z of Mardia's kurtosis from which ML's χ² is too large (Bentler 2005)."""
_SKEWED = 2
"""The skewness from which the same holds (Curran, West and Finch 1996)."""


@dataclass(frozen=True, kw_only=True)
class Advice:
    """The arguments for `fit`, and a sentence for each that is not its default."""

    estimator: str
    missing: str
    ordered: tuple[str, ...]
    reasons: tuple[str, ...]


def advise(frame: pd.DataFrame | Dataset, columns: Iterable[str] | None = None) -> Advice:
    """For a model that explains these `columns`, or all."""
    table = Dataset.of(frame, columns).counted()
    data, reasons = table.numbers(table.numeric), []
    few = [name for name, kind in data.kinds.items() if kind != "continuous"]
    items = tuple(name for name in few if data.frame[name].nunique() <= _FEW_ANSWERS)
    complete = data.frame.dropna().to_numpy()
    if 2 * len(items) >= len(data.kinds):
        estimator = "WLSMV"
        reasons.append(
            f"{len(items)} of {counted(len(data.kinds), 'column')} have at most {_FEW_ANSWERS} different answers. "
            "WLSMV takes each for a normal variable cut into steps."
        )
    elif table.weights is not None or table.clusters is not None:
        estimator, items = "MLR", ()
    elif _kurtosis_z(complete) > _HEAVY_TAILS or (data.frame.skew().abs() > _SKEWED).any():
        estimator, items = "MLR", ()
        reasons.append("The columns are far from normal, which inflates χ². MLR corrects it, and the standard errors.")
    else:
        estimator, items = "ML", ()
    missing = "listwise"
    if lost := len(data.frame) - len(complete):
        missing, title = ("pairwise", "Taking each pair's own rows") if items else ("fiml", "FIML")
        reasons.append(
            f"{lost:,} of {counted(len(data.frame), 'row')} are incomplete. {title} uses every answer in them."
        )
    return Advice(estimator=estimator, missing=missing, ordered=items, reasons=tuple(reasons))


def _kurtosis_z(values: np.ndarray) -> float:
    rows, columns = values.shape
    if rows <= 2 * columns:
        return 0.0
    white = np.linalg.qr(values - values.mean(axis=0))[0]
    kurtosis = float(((rows * (white**2).sum(axis=1)) ** 2).mean())
    normal = columns * (columns + 2)
    return (kurtosis - normal * (rows - 1) / (rows + 1)) / (8 * normal / rows) ** 0.5
