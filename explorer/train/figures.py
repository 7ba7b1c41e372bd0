"""The Train page's figures, as plain dicts: they are rebuilt several times a second, and go.Figure is slow to build."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from engine.crl import Scores
from engine.crl.study import Frame
from explorer.text import plot_text

Figure = dict[str, Any]

MOST_SCATTERS = 9
MOST_NUMBERS = 10
# One blue of rising opacity suits both themes' backgrounds, and the theme's text can be read on every shade.
_SHADES = [[0, "rgba(47,111,228,0.04)"], [1, "rgba(47,111,228,0.68)"]]
_OUTLINE, _GREY = "#e8710a", "#8a8f98"
_FLOORS = {"linear": "dash", "untrained": "dot"}


def leading(frame: Frame[Any], *, raw: bool) -> Figure:
    """A run's heatmap or, with no truth, its recovered sources against each other and against the first auxiliary."""
    if frame.scores:
        return heatmap(frame.model.groups, frame.scores, raw=raw)
    names, given = frame.model.graph.latents, frame.model.auxiliaries[0]
    found = dict(zip(names, frame.points[1].T, strict=True))
    panels = {f"{_short(name)} by {_short(given)}": (frame.points[0][:, 0], found[name]) for name in names}
    panels |= {f"{_short(b)} by {_short(a)}": (found[a], found[b]) for a, b in itertools.combinations(names, 2)}
    return _scatters(panels, "The recovered sources")


def heatmap(groups: Sequence[Sequence[str]], scores: Scores | None, *, raw: bool = False) -> Figure:
    """A run's absolute correlations, with its matches on the diagonal. Empty if unscored."""
    matrix = None if scores is None else scores.raw_matrix if raw else scores.conditional_matrix
    title = "Raw correlations" if raw else "How each true source correlates with each estimate, given the auxiliaries"
    return blocks(groups, matrix, title, scores.matched if scores else None)


def blocks(
    groups: Sequence[Sequence[str]], matrix: np.ndarray | None, title: str = "", matched: Sequence[str] | None = None
) -> Figure:
    """Values from 0 to 1, true sources down and their estimates across, with the groups outlined."""
    names = [name for group in groups for name in group]
    size = len(names)
    cells = list(np.ndenumerate(matrix)) if matrix is not None and size <= MOST_NUMBERS else []
    ends = np.cumsum([0, *map(len, groups)]) - 0.5
    line = {"color": _OUTLINE, "width": 3}

    def axis(label: str, ticks: Sequence[str]) -> Figure:
        fixed = {"showgrid": False, "zeroline": False, "fixedrange": True, "tickvals": list(range(size))}
        return fixed | {"title": {"text": label, "standoff": 4}, "ticktext": [_short(name) for name in ticks]}

    return {
        "data": [
            {
                "type": "heatmap",
                "z": (np.zeros((size, size)) if matrix is None else matrix).round(3).tolist(),
                "zmin": 0,
                "zmax": 1,
                "colorscale": _SHADES,
                "colorbar": {"thickness": 10, "outlinewidth": 0, "tickvals": [0, 0.5, 1]},
                "hovertemplate": "%{z:.3f}<extra></extra>",
                "xgap": 2,
                "ygap": 2,
            },
            {
                "x": [column for (_, column), _ in cells],
                "y": [row for (row, _), _ in cells],
                "text": [f"{value:.2f}" for _, value in cells],
                "mode": "text",
                "textfont": {"size": 13 if size < 7 else 10, "weight": 600},
                "hoverinfo": "skip",
                "showlegend": False,
            },
        ],
        "layout": {
            "title": {"text": title},
            "xaxis": axis("recovered, in order of best match" if matched else "recovered", matched or names)
            | {"range": [-0.55, size - 0.45]},
            "yaxis": axis("true", names) | {"range": [size - 0.45, -0.55]},
            "shapes": [
                {"type": "rect", "x0": a, "x1": b, "y0": a, "y1": b, "line": line}
                for a, b in zip(ends[:-1].tolist(), ends[1:].tolist(), strict=True)
            ],
        },
    }


def curves(frames: Sequence[Frame[Any]], at: Frame[Any]) -> Figure:
    """MCC above the held-out loss, with a line at the frame on show. With no truth, the loss alone."""
    steps = [frame.step for frame in frames]
    losses = [frame.loss for frame in frames]
    loss = {"x": steps, "y": losses, "name": "held-out loss", "mode": "lines", "showlegend": False}
    # The untrained loss would flatten the rest of the curve.
    low, high = min(losses), max(losses[1:] or losses)
    pad = max(0.1 * (high - low), 0.05)
    loss_axis = {"title": {"text": "held-out loss"}, "range": [low - pad, high + 2 * pad], "fixedrange": True}
    marker = {"type": "line", "x0": at.step, "x1": at.step, "y0": 0, "y1": 1, "yref": "paper", "line": {"width": 1}}
    layout: Figure = {
        "xaxis": {"title": {"text": "step", "standoff": 4}, "range": [0, at.steps], "fixedrange": True},
        "shapes": [marker] if at is not frames[-1] else [],
        "hovermode": "x",
    }
    if not at.floors:
        return {"data": [loss], "layout": layout | {"yaxis": loss_axis, "title": {"text": "Loss"}}}
    scored = [frame.scores for frame in frames if frame.scores]
    data: list[Figure] = [
        {"x": steps, "y": [s.conditional_mcc for s in scored], "name": "conditional", "line": {"width": 3}},
        {"x": steps, "y": [s.mcc for s in scored], "name": "raw", "line": {"width": 1.5}},
        *(
            {
                "x": [0, at.steps],
                "y": [at.floors[name].conditional_mcc] * 2,
                "name": name,
                "line": {"dash": dash, "color": _GREY, "width": 1.5},
            }
            for name, dash in _FLOORS.items()
        ),
    ]
    layout["xaxis"] |= {"anchor": "y2"}
    layout |= {
        "yaxis": {"title": {"text": "MCC"}, "range": [0, 1.03], "domain": [0.42, 1], "fixedrange": True},
        "yaxis2": loss_axis | {"domain": [0, 0.36]},
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom", "font": {"size": 12}},
    }
    return {"data": [*(trace | {"mode": "lines"} for trace in data), loss | {"yaxis": "y2"}], "layout": layout}


def against_truth(frame: Frame[Any]) -> Figure:
    """Each true hidden source across, and its match upwards. A straight line is a perfect recovery."""
    assert frame.scores
    panels = dict(
        zip(map(_short, frame.scores.sources), zip(*(points.T for points in frame.points), strict=True), strict=True)
    )
    return _scatters(panels, "True (across) against recovered (up)")


def _scatters(panels: Mapping[str, tuple[np.ndarray, np.ndarray]], title: str) -> Figure:
    """Standardised values, across and upwards, under each panel's name."""
    names = list(panels)[:MOST_SCATTERS]
    columns = math.ceil(math.sqrt(len(names)))
    rows = math.ceil(len(names) / columns)
    layout: Figure = {
        "title": {"text": title},
        "grid": {"rows": rows, "columns": columns, "pattern": "independent", "xgap": 0.08, "ygap": 0.08},
        "showlegend": False,
        "annotations": [],
    }
    data = []
    for place, name in enumerate(names):
        n = str(place + 1) if place else ""
        true, found = (values.round(2).tolist() for values in panels[name])
        dots = {"mode": "markers", "marker": {"size": 4, "opacity": 0.5, "color": "#3f7fe0"}, "hoverinfo": "skip"}
        data.append(dots | {"x": true, "y": found, "xaxis": f"x{n}", "yaxis": f"y{n}"})
        frame_style = {"showticklabels": False, "showgrid": False, "showline": True, "mirror": True, "fixedrange": True}
        layout[f"xaxis{n}"] = layout[f"yaxis{n}"] = frame_style | {"range": [-3.5, 4.5]}
        corner = {"x": 0.02, "y": 0.98, "xref": f"x{n} domain", "yref": f"y{n} domain", "showarrow": False}
        layout["annotations"].append(corner | {"text": name})
    return {"data": data, "layout": layout}


def boxes(by_label: Mapping[str, Sequence[float]], title: str) -> Figure:
    """A box and its points for each label, the first on top."""
    style = {
        "type": "box",
        "boxpoints": "all",
        "pointpos": 0,
        "jitter": 0.5,
        "marker": {"size": 4},
        "line": {"width": 1},
    }
    return {
        "data": [style | {"x": list(values), "name": plot_text(label)} for label, values in by_label.items()],
        "layout": {
            "title": {"text": title},
            "yaxis": {"autorange": "reversed", "fixedrange": True},
            "xaxis": {"fixedrange": True},
            "showlegend": False,
        },
    }


def _short(name: str) -> str:
    return plot_text(name if len(name) <= 16 else name[:15] + "…")
