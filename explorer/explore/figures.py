"""The page's Plotly figures. Colours are translucent, so that they suit both themes."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from engine.core import Edge, spelled
from engine.sem import GroupComparison
from explorer.text import plot_text

Figure = dict[str, Any]

BLUE, ORANGE = "rgba(59,130,246,{})", "rgba(234,120,20,{})"
MOST_NUMBERED = 16
"""Past this many columns a heatmap's cells are too small for numbers."""
_MOST_POINTS = 1500
_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x", "cross", "star", "triangle-down")


def short(text: str, most: int = 32) -> str:
    return plot_text(text if len(text) <= most else text[: most - 1] + "…")


def two_digits(value: float) -> str:
    """.45 for 0.45: a heatmap has little room."""
    return f"{value:z.2f}".replace("0.", ".").replace("1.00", "1")


def bins(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Counts and edges of about 18 bins. The farthest 0.2% of the values fall into the end bins.

    Scores on a scale get a whole number of its steps in each bin, or the bars would show a pattern that is not there.
    """
    levels = np.unique(values)
    low, high = np.quantile(values, (0.001, 0.999), method="nearest")
    if low == high:
        low, high = levels[0], levels[-1]
    step = min(np.median(np.diff(levels)), high - low) if len(levels) <= 100 else (high - low) / 1000
    width = step * math.ceil(((high - low) / step + 1) / 18)
    edges = low - step / 2 + width * np.arange(math.ceil((high - low + step / 2) / width) + 1)
    return np.histogram(values.clip(low, high), edges)[0].astype(float), edges


def histograms(frame: pd.DataFrame, titles: Sequence[str], across: int) -> Figure:
    """A histogram for each column, under the Gaussian curve of the same mean and spread."""
    down = math.ceil(frame.shape[1] / across)
    data: list[Figure] = []
    layout: Figure = {"showlegend": False, "margin": {"t": 22, "b": 24, "l": 4, "r": 4}, "annotations": [], "bargap": 0}
    layout["grid"] = {"rows": down, "columns": across, "pattern": "independent", "xgap": 0.1, "ygap": 0.42}
    for number, (title, values) in enumerate(
        zip(titles, (frame[name].dropna().to_numpy(float) for name in frame), strict=True), 1
    ):
        counts, edges = bins(values)
        suffix = str(number) if number > 1 else ""
        axes = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "hoverinfo": "skip"}
        widths, grid = np.diff(edges), np.linspace(edges[0], edges[-1], 50)
        curve = np.exp(-(((grid - values.mean()) / values.std()) ** 2) / 2) / values.std() / math.sqrt(2 * math.pi)
        bars = {"x": edges[:-1] + widths / 2, "y": counts / widths / len(values), "width": widths * 0.92}
        data += [
            {"type": "bar", "marker": {"color": BLUE.format(0.65), "line": {"width": 0}}} | bars | axes,
            {"x": grid, "y": curve, "mode": "lines", "line": {"color": ORANGE.format(1), "width": 1.5}} | axes,
        ]
        layout[f"xaxis{suffix}"] = {"fixedrange": True, "tickfont": {"size": 10}, "nticks": 6, "automargin": False}
        layout[f"yaxis{suffix}"] = {"visible": False, "fixedrange": True}
        place = {"xref": f"x{suffix} domain", "yref": f"y{suffix} domain", "x": 0, "y": 1}
        style = {"showarrow": False, "xanchor": "left", "yanchor": "bottom", "font": {"size": 12}}
        layout["annotations"].append({"text": short(title, 96 // across)} | place | style)
    return {"data": data, "layout": layout}


def heatmap(
    table: pd.DataFrame,
    titles: Sequence[str],
    *,
    strength: np.ndarray | None = None,
    cell: Callable[[float], str] = two_digits,
    hover: Callable[[float], str] = "{:z.3f}".format,
) -> Figure:
    """A square table of columns. `strength` colours it from -1 (orange) to 1 (blue); by default its values do."""
    values, size = table.to_numpy(dtype=float, copy=True), len(table)
    np.fill_diagonal(values, np.nan)
    names = [short(str(name), 14) for name in table.columns]
    scale = [[0, ORANGE.format(0.8)], [0.499, ORANGE.format(0.03)], [0.5, BLUE.format(0.03)], [1, BLUE.format(0.8)]]
    grid: Figure = {"type": "heatmap", "zmin": -1, "zmax": 1, "colorscale": scale, "hoverongaps": False}
    grid["z"] = np.where(np.isnan(values), np.nan, values if strength is None else strength).round(3).tolist()
    grid["text"] = [
        [f"{a}, {b}: {hover(v)}" for b, v in zip(names, row, strict=True)] for a, row in zip(names, values, strict=True)
    ]
    grid |= {"hovertemplate": "%{text}<extra></extra>", "xgap": int(size <= 40), "ygap": int(size <= 40)}
    grid |= {"showscale": size > MOST_NUMBERED and strength is None, "colorbar": {"thickness": 10, "outlinewidth": 0}}
    data = [grid]
    if size <= MOST_NUMBERED:
        rows, columns = np.nonzero(~np.isnan(values))
        text = [cell(value) for value in values[rows, columns]]
        font = {"size": 12 if size <= 12 else 10}
        data.append({"x": columns, "y": rows, "text": text, "mode": "text", "textfont": font, "hoverinfo": "skip"})
    every = math.ceil(size / 32)
    axis = {"tickvals": list(range(size))[::every], "showgrid": False, "zeroline": False, "fixedrange": True}
    axis["tickfont"] = {"size": 12 if size <= MOST_NUMBERED else 10}
    layout = {
        "xaxis": axis | {"ticktext": names[::every], "range": [-0.5, size - 0.5]},
        "yaxis": axis | {"ticktext": [short(title) for title in titles][::every], "range": [size - 0.5, -0.5]},
        "margin": {"t": 4},
        "showlegend": False,
    }
    return {"data": data, "layout": layout}


def pass_strength(p_values: pd.DataFrame, alpha: float) -> np.ndarray:
    """From 0.5 to 1 for a pair that passes. The rejected ones that came nearest get up to 0.25, by their rank."""
    p = np.nan_to_num(p_values.to_numpy(dtype=float))
    rank = np.searchsorted(np.sort(p[p <= alpha]), p) / max((p <= alpha).sum(), 1)
    return np.where(p > alpha, 1 - 0.5 * np.log(p.clip(alpha, 1)) / math.log(alpha), 0.25 * rank**5)


def residual_against(residual: np.ndarray, values: np.ndarray, name: str) -> Figure:
    """The residual ωᵀY against one column of Z, with its quartiles along the way. Independence keeps them level."""
    order = np.argsort(values, kind="stable")
    cuts = np.unique(np.searchsorted(values[order], np.quantile(values, np.linspace(0, 1, 9)[1:-1]), side="right"))
    parts = [part for part in np.split(order, cuts) if len(part)]
    x = [np.median(values[part]) for part in parts]
    low, middle, high = np.transpose([np.quantile(residual[part], (0.25, 0.5, 0.75)) for part in parts])
    some = slice(None, None, math.ceil(len(values) / _MOST_POINTS))
    line = {"x": x, "mode": "lines", "hoverinfo": "skip"}
    dotted = {"color": ORANGE.format(1), "dash": "dot"}
    data = [
        {"x": values[some], "y": residual[some], "mode": "markers", "hoverinfo": "skip", "showlegend": False}
        | {"marker": {"size": 5, "color": BLUE.format(0.45)}},
        line | {"y": middle, "name": "median", "line": {"color": ORANGE.format(1), "width": 3}},
        line | {"y": low, "name": "quartiles", "line": dotted},
        line | {"y": high, "showlegend": False, "line": dotted},
    ]
    layout = {
        "xaxis": {"title": {"text": short(name, 50)}, "zeroline": False},
        "yaxis": {"title": {"text": "residual ωᵀY"}},
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
    }
    return {"data": data, "layout": layout}


def group_weights(comparison: GroupComparison, undetermined: Collection[Edge]) -> Figure:
    """Each edge's standardised weight in each group, with its 95% interval."""
    edges, count = list(comparison.p_values), len(comparison.fits)
    data = [
        {
            "name": short(name),
            "x": [fit.weights[edge] for edge in edges],
            "y": np.arange(len(edges)) + 0.6 * (number - (count - 1) / 2) / count,
            "error_x": {
                "array": [fit.intervals[edge][1] - fit.weights[edge] for edge in edges],
                "width": 0,
                "thickness": 1.5,
            },
            "mode": "markers",
            "marker": {"symbol": _SYMBOLS[number], "size": 8},
            "hovertemplate": "%{x:.2f}",
        }
        for number, (name, fit) in enumerate(comparison.fits.items())
    ]
    ticks = [short(spelled(edge, undetermined)) + " *" * (comparison.p_values[edge] < 0.05) for edge in edges]
    layout = {
        "xaxis": {"title": {"text": "standardised weight, with its 95% interval"}},
        "yaxis": {
            "tickvals": list(range(len(edges))),
            "ticktext": ticks,
            "range": [len(edges) - 0.5, -0.5],
            "zeroline": False,
        },
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
    }
    return {"data": data, "layout": layout}


def pass_text(p: float, alpha: float) -> str:
    return "×" if p <= alpha else "<.01" if p < 0.01 else two_digits(p)
