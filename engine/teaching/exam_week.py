"""The invented study on which the lesson rests: the example graph "exam_week", with weights and everyday units."""

import pandas as pd

from engine.core.graph import Graph
from engine.teaching.demonstrations import sample

__all__ = ["GRAPH", "ROWS", "table"]

ROWS = 5000
"""With the paper's strongly skewed noise. On milder noise or fewer rows, its algorithm places false leaves."""
_WEIGHTS = {
    ("Workload", "Stress"): 0.8,
    ("Stress", "Pulse"): 1.0,
    ("Stress", "Cortisol"): 1.0,
    ("Stress", "Worry"): 1.0,
    ("Stress", "Focus"): -0.6,
    ("Focus", "Reading"): 1.0,
    ("Focus", "Puzzles"): 1.0,
    ("Focus", "Recall"): 1.0,
    ("Recall", "Grade"): 0.8,
}
_COLUMNS = {
    # The mean, and the spread of the noise, in the column's own units.
    "Workload": (36, 3.5),
    "Pulse": (70, 3.0),
    "Cortisol": (18, 4.0),
    "Worry": (22, 4.0),
    "Reading": (55, 2.5),
    "Puzzles": (48, 2.5),
    "Recall": (52, 2.5),
    "Grade": (56, 2.5),
}
GRAPH = Graph([*_COLUMNS, "Stress", "Focus"], _WEIGHTS, latents=["Stress", "Focus"])


def table(rows: int = ROWS, *, noise: str = "squared-exponential", seed: int = 0) -> pd.DataFrame:
    """The eight measured columns. Another seed gives other students.

    >>> table(100).shape
    (100, 8)
    """
    drawn = sample(_WEIGHTS, noise=noise, rows=rows, seed=seed)
    return pd.DataFrame({name: mean + unit * drawn[name] for name, (mean, unit) in _COLUMNS.items()}).round(1)
