"""Heatmaps, histograms and forest plots as SVG. The page, the report and a notebook all show these same pictures.

Text and axes take the current colour and fills are translucent, so that a page can show them in a dark theme.
"""

import math
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from engine.drawing.layout import node_width
from engine.formats.figures import Figure
from engine.formats.picture import FONTS, INK, escaped

__all__ = ["heatmap", "histograms", "two_digits"]

_MOST_NUMBERED = 16
"""Past this many columns a heatmap's cells are too small for numbers."""
_MOST_NAMED = 40
_SHADES = 8
_BLUE, _ORANGE = "#3b82f6", "#ea7814"


def _figure(width: float, height: float, about: str, parts: Iterable[str]) -> Figure:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width:.0f} {height:.0f}" role="img" '
        f'aria-label="{escaped(about)}" font-family="{FONTS}" font-size="12" color="{INK}" fill="currentColor">'
    )
    return Figure("\n".join([head, f'<rect class="paper" {size} fill="#fff"/>', *parts, "</svg>\n"]))


def _words(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}"{more}>{escaped(text)}</text>'


def _room(texts: Iterable[str]) -> float:
    return 0.8 * max(map(node_width, texts))


def two_digits(value: float) -> str:
    """.45 for 0.45: a heatmap has little room."""
    return f"{value:z.2f}".replace("0.", ".").replace("1.00", "1")


def heatmap(
    table: pd.DataFrame, about: str, strength: np.ndarray | None = None, cell: Callable[[float], str] = two_digits
) -> Figure:
    """A square table of columns. `strength` shades it from -1 (orange) to 1 (blue), and by default its values do."""
    values, names = table.to_numpy(dtype=float, copy=True), [str(name) for name in table.columns]
    np.fill_diagonal(values, np.nan)
    shades = np.rint(_SHADES * np.where(np.isnan(values), 0, values if strength is None else strength).clip(-1, 1))
    count, every = len(names), math.ceil(len(names) / _MOST_NAMED)
    step, left = 28 if count <= _MOST_NUMBERED else min(18, 500 / count), _room(names)
    parts = [f'<g transform="translate({left:.1f} 4) scale({step:.3f})">']
    for shade in np.unique(shades[shades != 0]):
        squares = "".join(f"M{x} {y}h.96v.96h-.96z" for y, x in np.argwhere(shades == shade))
        paint = f'fill="{_BLUE if shade > 0 else _ORANGE}" fill-opacity="{0.75 * abs(shade) / _SHADES:.2f}"'
        parts.append(f'<path d="{squares}" {paint}/>')
    parts.append("</g>")
    bottom = 4 + count * step
    for at in range(0, count, every):
        x, y = left + (at + 0.5) * step, bottom + 8
        parts.append(_words(left - 6, 4 + (at + 0.5) * step, names[at], "end"))
        parts.append(_words(x, y, names[at], "end", f' transform="rotate(-45 {x:.1f} {y:.1f})"'))
    for row, column in np.argwhere(~np.isnan(values)) if count <= _MOST_NAMED else ():
        x, y, text = left + column * step, 4 + row * step, cell(values[row, column])
        parts += [_words(x + step / 2, y + step / 2, text, more=' font-size="11"')] * (count <= _MOST_NUMBERED)
        parts.append(
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{step:.1f}" height="{step:.1f}" fill-opacity="0" '
            f'data-cell="{row} {column}"><title>{escaped(f"{names[row]}, {names[column]}: {text}")}</title></rect>'
        )
    return _figure(left + count * step + 8, bottom + 0.72 * left + 10, about, parts)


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


def _end(value: float) -> str:
    return f"{value:.0f}" if 999 < abs(value) < 1e9 else f"{value:.3g}"


def histograms(frame: pd.DataFrame, across: int = 3) -> Figure:
    """A histogram for each column, under the Gaussian curve of the same mean and spread."""
    parts, (width, height) = [], (190, 62)
    for number, (name, column) in enumerate(frame.items()):
        values = column.dropna().to_numpy(float)
        counts, edges = bins(values)
        bars, grid = counts / np.diff(edges) / len(values), np.linspace(edges[0], edges[-1], 40)
        curve = np.exp(-(((grid - values.mean()) / values.std()) ** 2) / 2) / values.std() / math.sqrt(2 * math.pi)
        wide, tall = width / len(bars), height / max(bars.max(), curve.max())
        outline = "".join(f"M{n * wide:.1f} 0v{-bar * tall:.1f}h{0.92 * wide:.1f}V0z" for n, bar in enumerate(bars))
        line = " ".join(f"{n * width / 39:.1f},{-y * tall:.1f}" for n, y in enumerate(curve))
        parts += [
            f'<g transform="translate({4 + 215 * (number % across)} {84 + 112 * (number // across)})">',
            _words(0, -height - 12, str(name), "start"),
            f'<path d="{outline}" fill="{_BLUE}" fill-opacity=".65"/>',
            f'<polyline points="{line}" fill="none" stroke="{_ORANGE}" stroke-width="1.5"/>',
            _words(0, 9, _end(max(edges[0], values.min())), "start", ' font-size="10"'),
            _words(width, 9, _end(min(edges[-1], values.max())), "end", ' font-size="10"'),
            "</g>",
        ]
    return _figure(215 * across, 112 * math.ceil(frame.shape[1] / across), "A histogram of each column", parts)


def forest(rows: pd.DataFrame, texts: Mapping[str, str], axis: str) -> Figure:
    """Each row's `estimate` from `lower` to `upper`: a square for the answer, and a ring for a `comparison`."""
    left, width, bottom = _room(rows.index) + 4, 230, 26 * len(rows) + 6
    low, high = min([0, *rows["lower"]]), max([0, *rows["upper"]])
    parts = []

    def at(value: float) -> float:
        return left + width * (value - low) / (high - low or 1)

    for number, (title, row) in enumerate(rows.iterrows()):
        y, x, aside = 26 * number + 16, at(row["estimate"]), row["comparison"]
        parts += [
            _words(left - 12, y, str(title), "end", ' font-weight="bold"' * (not aside)),
            f'<path d="M{at(row["lower"]):.1f} {y}H{at(row["upper"]):.1f}" stroke="{_BLUE}" stroke-width="2"/>',
            f'<rect x="{x - 5:.1f}" y="{y - 5}" width="10" height="10" rx="{5 * aside}" stroke="{_BLUE}" '
            f'stroke-width="1.5" fill="{"none" if aside else _BLUE}"/>',
            _words(left + width + 12, y, texts[str(title)], "start"),
        ]
    parts += [
        f'<path d="M{at(0):.1f} 2V{bottom}" stroke="currentColor" stroke-dasharray="3 3"/>',
        f'<path d="M{left:.1f} {bottom}h{width}" stroke="currentColor" stroke-opacity=".4"/>',
        _words(at(0), bottom + 9, "0"),
        _words(left + width / 2, bottom + 25, axis),
    ]
    return _figure(left + width + 12 + _room(texts.values()), bottom + 36, axis, parts)
