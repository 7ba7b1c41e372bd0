"""Draw a graph as SVG, and turn that into PNG. Neither needs Graphviz or a browser.

Latents are shaded ellipses and measured nodes are boxes. An undetermined edge is dashed and bears a question mark.
The SVG uses no ids, styles or scripts, so several can stand inline in one HTML page.
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from xml.sax.saxutils import escape

import numpy as np
from numpy.typing import NDArray

from engine.graph import Edge, Graph
from engine.layout import NODE_HEIGHT, node_width, placed

__all__ = ["to_png", "to_svg"]

Points = NDArray[np.float64]

_INK, _LATENT_FILL = "#1f2933", "#dbe7f6"
_FONTS = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', 'Noto Sans', sans-serif"
_MARGIN = 16.0
_MOST_PIXELS = 25_000_000
_STEPS = np.linspace(0, 1, 33)[:, None]
_LEGEND = "Dashed, with ?: the data do not settle the direction."


def _text(text: str) -> str:
    return escape(re.sub("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", text), {'"': "&quot;"})


def _at(start: Points, control: Points, end: Points, t: float | Points) -> Points:
    return (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end


def _pair(point: Points) -> str:
    return f"{point[0]:.1f},{point[1]:.1f}"


class _Drawing:
    def __init__(self, graph: Graph) -> None:
        points = placed(graph)
        self.index = {name: number for number, name in enumerate(graph.nodes)}
        self.centres = np.array([points[name] for name in graph.nodes]).reshape(-1, 2)
        self.round = np.array([name in graph.latents for name in graph.nodes], dtype=bool)
        self.radii = np.array([(node_width(name) / 2, NODE_HEIGHT / 2) for name in graph.nodes]).reshape(-1, 2)
        self.radii[self.round] *= 1.1
        self.extent = [self.centres - self.radii, self.centres + self.radii]
        self.lines: list[str] = []
        self.labels: list[str] = []
        self.label_spots: list[Points] = []
        self.steer = len(graph.nodes) * (len(graph.edges) + len(graph.bidirected)) < 200_000

    def route(self, a: int, b: int, bends: Iterable[float]) -> tuple[Points, Points, Points]:
        """The start, control point and end of the first curve from a to b that passes the fewest other nodes."""
        along = self.centres[b] - self.centres[a]
        normal = np.array([along[1], -along[0]]) / max(math.hypot(*along), 1e-9)
        normal *= -1 if normal[1] > 0 else 1
        routes = []
        for bend in bends:
            control = (self.centres[a] + self.centres[b]) / 2 + bend * normal
            start, end = self.border(a, control), self.border(b, control)
            curve = start, control if bend else (start + end) / 2, end
            if not self.steer:
                return curve
            hit = (np.abs(_at(*curve, _STEPS)[:, None] - self.centres) < self.radii + 2).all(axis=2).any(axis=0)
            hit[[a, b]] = False
            if not hit.any():
                return curve
            routes.append((int(hit.sum()), curve))
        return min(routes, key=lambda route: route[0])[1]

    def border(self, node: int, towards: Points) -> Points:
        """Where an edge towards a point leaves the node. Edges keep to a box's top and bottom if they can."""
        offset, radii = towards - self.centres[node], self.radii[node] + 2
        scaled = np.abs(offset / radii)
        if self.round[node]:
            return self.centres[node] + offset / max(math.hypot(*scaled), 1e-9)
        if scaled[1] > 2:
            return self.centres[node] + np.sign(offset) * radii * (0.8 * math.tanh(scaled[0] / scaled[1]), 1)
        return self.centres[node] + offset / max(scaled.max(), 1e-9)

    def edge(self, tail: str, head: str, *, two_headed: bool, doubtful: bool, label: str) -> None:
        a, b = self.index[tail], self.index[head]
        arc = 45 + 0.2 * math.dist(self.centres[a], self.centres[b])
        bends = (arc, -arc, 1.6 * arc, -1.6 * arc) if two_headed else (0, 40, -40, 80, -80, 130, -130)
        start, control, end = self.route(a, b, bends)
        dash = ' stroke-dasharray="6 4"' if doubtful else ""
        self.lines.append(f'<path d="M{_pair(start)} Q{_pair(control)} {_pair(end)}" fill="none"{dash}/>')
        for tip in (end, start) if two_headed else (end,):
            back = (control - tip) / max(math.hypot(*(control - tip)), 1e-9)
            side = np.array([back[1], -back[0]])
            corners = (tip, tip + 9 * back + 3.5 * side, tip + 9 * back - 3.5 * side)
            self.lines.append(f'<polygon points="{" ".join(map(_pair, corners))}" fill="{_INK}"/>')
        self.extent.append(_at(start, control, end, _STEPS))
        if label := f"{label} ?".strip() if doubtful else label:
            self.label(label, [_at(start, control, end, t) for t in (0.55, 0.35, 0.72, 0.22)])

    def label(self, text: str, spots: list[Points]) -> None:
        """Write on an edge, at the first of these spots that no other label has taken."""
        half = np.array([3.4 * len(text) + 3, 8])
        taken = np.array(self.label_spots[-200:]).reshape(-1, 2)
        spot = next((s for s in spots if not (np.abs(taken - s) < 2 * half).all(axis=1).any()), spots[0])
        self.label_spots.append(spot)
        self.extent.append(np.array([spot - half, spot + half]))
        self.labels += [_box(spot, half, 'fill="#fff"'), _words(spot, text, 12)]

    def node(self, name: str) -> str:
        number = self.index[name]
        (x, y), (rx, ry) = centre, radii = self.centres[number], self.radii[number]
        outline = f'stroke="{_INK}" stroke-width="1.3"'
        if self.round[number]:
            shape = f'<ellipse cx="{x:.1f}" cy="{y:.1f}" rx="{rx:.1f}" ry="{ry:.1f}" fill="{_LATENT_FILL}" {outline}/>'
        else:
            shape = _box(centre, radii, f'fill="#fff" {outline}')
        return shape + _words(centre, name, 14)


def _box(centre: Points, half: Points, paint: str) -> str:
    (x, y), (width, height) = centre - half, 2 * half
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" rx="3" {paint}/>'


def _words(centre: Points, text: str, size: int) -> str:
    return f'<text x="{centre[0]:.1f}" y="{centre[1] + 0.35 * size:.1f}" font-size="{size}">{_text(text)}</text>'


def _drawn(graph: Graph, undetermined: Collection[Edge], labels: Mapping[Edge, str]) -> tuple[str, float, float]:
    drawing = _Drawing(graph)
    for a, b in graph.edges:
        drawing.edge(a, b, two_headed=False, doubtful=(a, b) in undetermined, label=labels.get((a, b), ""))
    arrows = set(graph.edges)
    for a, b in graph.bidirected:
        label = next((labels[pair] for pair in ((a, b), (b, a)) if pair in labels and pair not in arrows), "")
        drawing.edge(a, b, two_headed=True, doubtful=False, label=label)
    extent = np.vstack(drawing.extent) if graph.nodes else np.zeros((1, 2))
    low, high = extent.min(axis=0) - _MARGIN, extent.max(axis=0) + _MARGIN
    if any(edge in undetermined for edge in graph.edges):
        middle = (low[0] + high[0]) / 2
        drawing.labels.append(_words(np.array([middle, high[1] + 4]), _LEGEND, 12))
        low[0], high[0], high[1] = min(low[0], middle - 170), max(high[0], middle + 170), high[1] + 24
    (x, y), (width, height) = np.floor(low), np.ceil(high - low) + 1
    title = f"A graph of {len(graph.measured)} measured and {len(graph.latents)} latent nodes"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="{x:.0f} {y:.0f} {width:.0f} {height:.0f}" role="img" aria-label="{title}" '
        f'font-family="{_FONTS}" text-anchor="middle" fill="{_INK}">',
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="#fff"/>',
        f'<g stroke="{_INK}" stroke-width="1.3">',
        *drawing.lines,
        "</g>",
        *map(drawing.node, graph.nodes),
        *drawing.labels,
        "</svg>\n",
    ]
    return "\n".join(parts), width, height


def to_svg(graph: Graph, undetermined: Collection[Edge] = (), *, labels: Mapping[Edge, str] | None = None) -> str:
    """The graph at its own positions, or tidily laid out if it has none. `labels` go on edges, as weights might."""
    return _drawn(graph, undetermined, labels or {})[0]


def to_png(graph: Graph, undetermined: Collection[Edge] = (), *, labels: Mapping[Edge, str] | None = None) -> bytes:
    """The same picture at three times the size, for print, in the fonts of this computer."""
    import resvg_py

    svg, width, height = _drawn(graph, undetermined, labels or {})
    pixels = _MOST_PIXELS / max(1, len(graph.edges) / 500)  # the time grows with both
    zoom = min(3.0, math.sqrt(pixels / (width * height)), 16_000 / max(width, height))
    size = f'width="{max(width * zoom, 1):.0f}" height="{max(height * zoom, 1):.0f}"'
    return bytes(resvg_py.svg_to_bytes(svg_string=re.sub(r'width="\d+" height="\d+"', size, svg, count=1)))
