"""A test's mix against the column of Z that it depends on most, as assets/cloud.js draws it."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from engine.gin import GinResult

POINTS = 2500
_ROWS = 5000
_BINS = 5

Ranks = NDArray[np.int64]


class Scatters:
    """Evenly spaced rows of a table, with each column ranked once."""

    def __init__(self, frame: pd.DataFrame) -> None:
        rows = frame.iloc[:: -(-len(frame) // _ROWS)]
        self._values = {name: rows[name].to_numpy() for name in rows}
        self._ranks = {name: _ranks(values) for name, values in self._values.items()}
        self._shown = slice(None, None, -(-len(rows) // POINTS))

    def of(self, test: GinResult) -> dict[str, Any]:
        """The column's ranks from 0 to 999, and the mix in hundredths of its spread."""
        mix = np.column_stack([self._values[name] for name in test.y]) @ test.omega
        ranks = _ranks(mix)
        column = max(test.z, key=lambda name: _unevenness(self._ranks[name], ranks))
        heights = np.rint(100 * (mix - mix.mean())).astype(np.int64)
        return {"column": column, "x": self._ranks[column][self._shown].tolist(), "y": heights[self._shown].tolist()}


def _ranks(values: NDArray[np.float64]) -> Ranks:
    return ((rankdata(values) - 0.5) * 1000 / len(values)).astype(np.int64)


def _unevenness(x: Ranks, y: Ranks) -> float:
    """Pearson's χ² on a coarse grid."""
    counts = np.bincount(x * _BINS // 1000 * _BINS + y * _BINS // 1000, minlength=_BINS**2).reshape(_BINS, _BINS)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(x)
    return float(((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum())
