"""The heatmaps that the page and the report both show."""

import math

import numpy as np
import pandas as pd

from engine.evaluation import Stability
from engine.formats import Figure, charts

_LARGE_RESIDUAL = 0.25


def correlations(table: pd.DataFrame) -> Figure:
    return charts.heatmap(table, "Correlations")


def residuals(table: pd.DataFrame) -> Figure:
    return charts.heatmap(table, "Correlations left unexplained", table.to_numpy() / _LARGE_RESIDUAL)


def together(stability: Stability) -> Figure:
    return charts.heatmap(stability.together, "How often two columns shared a hidden cause")


def pairs(p_values: pd.DataFrame, alpha: float) -> Figure:
    """A pair that passes is shaded from 0.5 to 1. The rejected ones that came nearest get up to 0.25, by their rank."""
    p = np.nan_to_num(p_values.to_numpy(dtype=float))
    rank = np.searchsorted(np.sort(p[p <= alpha]), p) / max((p <= alpha).sum(), 1)
    strength = np.where(p > alpha, 1 - 0.5 * np.log(p.clip(alpha, 1)) / math.log(alpha), 0.25 * rank**5)

    def cell(value: float) -> str:
        return "×" if value <= alpha else "<.01" if value < 0.01 else charts.two_digits(value)

    return charts.heatmap(p_values, "The GIN test of each pair", strength, cell)
