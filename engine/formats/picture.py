"""Draw a graph as SVG, and turn that into PNG or PDF. None needs Graphviz or a browser.

Latents are shaded ellipses and measured nodes are boxes. An undetermined edge is a dashed line with no arrowhead.
Its label points the way that it leans.
The SVG uses no ids, styles or scripts, so several can stand inline in one HTML page.
"""

import math
import re
import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence
from xml.sax.saxutils import escape

import numpy as np
from numpy.typing import NDArray

from engine.core.graph import Edge, Graph
from engine.core.links import leaning_text, leanings
from engine.drawing.layout import NODE_HEIGHT, node_width, stacked
from engine.formats.panel import Panel

Points = NDArray[np.float64]

# The light theme's colours in assets/theme.js, blended as assets/graph_view.js blends them.
INK, _LINE, _OUTLINE = "#1d2433", "#777c85", "#555b66"
_LATENT, _LATENT_FILL = "#9b73d5", "#eae1f6"
_ACTIVE, _CHANGED, _HALO, _CAUSAL = "#2563c9", "#c95f00", "#f4d3b5", "#14804a"
_FILLS = {"green": "#c2ded0", "blue": "#c6d6f1", "grey": "#d7dadf", "red": "#f2c9cf", "orange": "#f1d5bd"}
_WIDEST_ROW = 1250
_SIZE = r'width="([\d.]+)" height="([\d.]+)"'
FONTS = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', 'Noto Sans', sans-serif"
_MARGIN = 16.0
_HALO_WIDTH = 7.0
_TIP = 4.0
"""How far the stroke of a thick arrowhead reaches past its point."""
_MOST_PIXELS = 25_000_000
_STEPS = np.linspace(0, 1, 33)[:, None]
_COMPASS = "→↘↓↙←↖↑↗"


def escaped(text: str) -> str:
    return escape(re.sub("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", text), {'"': "&quot;"})


def _at(start: Points, control: Points, end: Points, t: float | Points) -> Points:
    return (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end


def _pair(point: Points) -> str:
    return f"{point[0]:.1f},{point[1]:.1f}"


class Drawing:
    def __init__(self, panel: Panel) -> None:
        self.panel, graph, points = panel, panel.graph, panel.places()
        self.routes: list[tuple[Edge, bool, Points | None, str]] = []
        """Each edge, whether it is two-headed, its control point if it bends, and its label."""
        self.index = {name: number for number, name in enumerate(graph.nodes)}
        self.centres = np.array([points[name] for name in graph.nodes]).reshape(-1, 2)
        self.round = np.array([name in graph.latents for name in graph.nodes], dtype=bool)
        wide = stacked({name: points[name] for name in graph.measured}, panel.labels)
        self.stacked = np.array([name in wide for name in graph.nodes], dtype=bool)
        halves = [((wide.get(name) or node_width(panel.label(name))) / 2, NODE_HEIGHT / 2) for name in graph.nodes]
        self.radii = np.array(halves).reshape(-1, 2)
        self.radii[self.round] *= 1.1
        self.haloed = np.array([name in panel.changed for name in graph.nodes], dtype=bool)
        outer = self.radii + _HALO_WIDTH * self.haloed[:, None]
        self.extent = [self.centres - outer, self.centres + outer]
        self.lines: list[str] = []
        self.heads: list[str] = []
        self.labels: list[str] = []
        self.label_boxes: list[Points] = []
        self.steer = len(graph.nodes) * (len(graph.edges) + len(graph.bidirected)) < 200_000

    def route(self, a: int, b: int, bends: Iterable[float], two_headed: bool) -> tuple[Points, Points, Points]:
        """The start, control point and end of the first curve from a to b that passes the fewest other nodes."""
        gaps = self.gap(a, b, two_headed), self.gap(b, a, True)
        ports = self.port(a, b, gaps[0]), self.port(b, a, gaps[1])
        first, last = (self.centres[node] if port is None else port for node, port in zip((a, b), ports, strict=True))
        along = last - first
        normal = np.array([along[1], -along[0]]) / max(math.hypot(*along), 1e-9)
        normal *= -1 if (normal[1], normal[0]) > (0, 0) else 1
        routes = []
        for bend in bends:
            control = (first + last) / 2 + bend * normal
            start, end = (
                self.border(node, control, gap) if port is None else port
                for node, port, gap in zip((a, b), ports, gaps, strict=True)
            )
            curve = start, control if bend else (start + end) / 2, end
            if not self.steer:
                return curve
            hit = (np.abs(_at(*curve, _STEPS)[:, None] - self.centres) < self.radii + 2).all(axis=2).any(axis=0)
            hit[[a, b]] = False
            if not hit.any():
                return curve
            routes.append((int(hit.sum()), curve))
        return min(routes, key=lambda route: route[0])[1]

    def gap(self, node: int, other: int, arrowhead: bool) -> float:
        """How far short of a node an edge stops. An arrowhead stays outside a halo, if the nodes leave it room."""
        room = (np.abs(self.centres[node] - self.centres[other]) - self.radii[node] - self.radii[other]).max()
        return float(np.clip(room - 12, 2, _HALO_WIDTH + _TIP + 1 if arrowhead and self.haloed[node] else 2))

    def port(self, node: int, other: int, gap: float) -> Points | None:
        """An edge meets a stacked box at its side, where the boxes above and below cannot hide the arrowhead."""
        across = self.centres[other, 0] - self.centres[node, 0]
        if not self.stacked[node] or abs(across) < self.radii[node, 0] + self.radii[other, 0]:
            return None
        return np.asarray(self.centres[node] + (np.sign(across) * (self.radii[node, 0] + gap), 0))

    def border(self, node: int, towards: Points, gap: float) -> Points:
        """Where an edge towards a point leaves the node. Edges keep to a box's top and bottom if they can."""
        offset, radii = towards - self.centres[node], self.radii[node] + gap
        scaled = np.abs(offset / radii)
        if self.round[node]:
            return self.centres[node] + offset / max(math.hypot(*scaled), 1e-9)
        if scaled[1] > 2:
            return self.centres[node] + np.sign(offset) * radii * (0.8 * math.tanh(scaled[0] / scaled[1]), 1)
        return self.centres[node] + offset / max(scaled.max(), 1e-9)

    def edge(self, tail: str, head: str, *, two_headed: bool, label: str, leaning: str = "") -> None:
        """Only an undetermined edge has a `leaning`."""
        a, b = self.index[tail], self.index[head]
        upright = abs(self.centres[a, 0] - self.centres[b, 0]) <= 2
        arc = max(45, (0.46 if upright else 0.3) * math.dist(self.centres[a], self.centres[b]))
        bends = (arc, -arc, 1.6 * arc, -1.6 * arc) if two_headed else (0, 40, -40, 80, -80, 130, -130)
        start, control, end = self.route(a, b, bends, two_headed)
        look, edge = self.panel, (tail, head)
        ghost, changed, causal = (not two_headed and edge in some for some in (look.ghosts, look.changed, look.causal))
        biasing = edge in look.biasing and not causal
        ink = _CAUSAL if causal else _CHANGED if changed or biasing else _LINE
        dash = ' stroke-dasharray="2 5"' if ghost or biasing else ' stroke-dasharray="8 5"' * bool(leaning)
        paint = f' stroke="{ink}" stroke-width="2.8"' * (ink != _LINE)
        self.lines.append(f'<path d="M{_pair(start)} Q{_pair(control)} {_pair(end)}" fill="none"{dash}{paint}/>')
        for tip in (end, start) if two_headed else () if leaning else (end,):
            back = (control - tip) / max(math.hypot(*(control - tip)), 1e-9)
            side = np.array([back[1], -back[0]])
            corners = (tip, tip + 10 * back + 4 * side, tip + 10 * back - 4 * side)
            self.heads.append(f'<polygon points="{" ".join(map(_pair, corners))}" fill="{ink}"{paint}/>')
        self.extent.append(_at(start, control, end, _STEPS))
        across, down = end - start
        leans = f"{_COMPASS[round(4 * math.atan2(down, across) / math.pi) % 8]} {leaning}" * bool(leaning)
        if lines := list(filter(None, (label, leans))):
            self.label(lines, [_at(start, control, end, t) for t in (0.5, 0.62, 0.38, 0.72, 0.28, 0.8, 0.2)])
        label = f"{label} ({leans})" if label and leans else label or leans
        self.routes.append(
            ((tail, head), two_headed, None if np.allclose(control, (start + end) / 2) else control, label)
        )

    def label(self, lines: list[str], spots: list[Points]) -> None:
        """Write on an edge, at the first of these spots that covers the fewest nodes and other labels."""
        half = np.array([3.7 * max(map(len, lines)) + 3, 7 * len(lines) + 1])
        taken = np.array([*self.label_boxes[-200:], *np.stack([self.centres, self.radii], axis=1)[: 200 * self.steer]])
        taken = taken.reshape(-1, 2, 2)
        spot = min(spots, key=lambda at: int((np.abs(taken[:, 0] - at) < taken[:, 1] + half).all(axis=1).sum()))
        self.label_boxes.append(np.array([spot, half]))
        self.extent.append(np.array([spot - half, spot + half]))
        rows = (spot + np.array([0, 14 * row - 7 * (len(lines) - 1)]) for row in range(len(lines)))
        self.labels += [
            _box(spot, half, 'fill="#fff"'),
            *(_words(at, line, 12) for at, line in zip(rows, lines, strict=True)),
        ]

    def node(self, name: str) -> str:
        number, look = self.index[name], self.panel
        centre, radii = self.centres[number], self.radii[number]
        ink, width = (_ACTIVE, 3) if name in look.active else (_LATENT if self.round[number] else _OUTLINE, 1.5)
        fill = _LATENT_FILL if self.round[number] and name not in look.ghosts else "#fff"
        fill = _FILLS.get(look.colors.get(name, ""), fill)
        paint = f'fill="{fill}" stroke="{ink}" stroke-width="{width}"' + ' stroke-dasharray="4 4"' * (
            name in look.ghosts
        )
        drawn = self.shape(number, 0, paint) + _words(centre, look.label(name), 14)
        if badge := look.badges.get(name):
            corner, half = centre + radii * (1, -1), np.array([3.4 * len(badge) + 5, 8])
            self.extent.append(np.array([corner - half, corner + half]))
            drawn += _box(corner, half, f'fill="#fff" stroke="{INK}"', 8) + _words(corner, badge, 11)
        return drawn

    def shape(self, number: int, wider: float, paint: str) -> str:
        (x, y), (rx, ry) = centre, radii = self.centres[number], self.radii[number] + wider
        if self.round[number]:
            return f'<ellipse cx="{x:.1f}" cy="{y:.1f}" rx="{rx:.1f}" ry="{ry:.1f}" {paint}/>'
        return _box(centre, radii, paint, 3 + round(wider))

    def halos(self) -> list[str]:
        return [self.shape(int(number), _HALO_WIDTH, f'fill="{_HALO}"') for number in np.flatnonzero(self.haloed)]

    def group(self, members: Iterable[str]) -> str:
        at = [self.index[name] for name in members]
        low, high = (self.centres - self.radii)[at].min(axis=0) - 11, (self.centres + self.radii)[at].max(axis=0) + 11
        self.extent.append(np.array([low, high]))
        return _box((low + high) / 2, (high - low) / 2, 'fill="none" stroke="#7a45c7" stroke-dasharray="5 4"', 20)


def _box(centre: Points, half: Points, paint: str, rounding: int = 3) -> str:
    (x, y), (width, height) = centre - half, 2 * half
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" rx="{rounding}" {paint}/>'


def _words(centre: Points, text: str, tall: int, more: str = "") -> str:
    x, y = centre[0], centre[1] + 0.35 * tall
    return f'<text x="{x:.1f}" y="{y:.1f}" font-size="{tall}"{more}>{escaped(text)}</text>'


def drawn(panel: Panel) -> Drawing:
    """The panel with its edges routed."""
    graph, labels, drawing = panel.graph, panel.weights, Drawing(panel)
    leans = {edge: leaning_text(share) for edge, share in leanings(panel.undetermined).items()}
    for edge in graph.edges:
        drawing.edge(*edge, two_headed=False, label=labels.get(edge, ""), leaning=leans.get(edge, ""))
    arrows = set(graph.edges)
    for a, b in graph.bidirected:
        label = next((labels[pair] for pair in ((a, b), (b, a)) if pair in labels and pair not in arrows), "")
        drawing.edge(a, b, two_headed=True, label=label)
    return drawing


def svg_of(panels: Sequence[Panel]) -> str:
    """One picture, or several in rows, each under its title and above its caption. Their nodes line up."""
    drawings = [drawn(panel) for panel in panels]
    bodies = [
        [
            *drawing.halos(),
            *map(drawing.group, panel.groups),
            f'<g stroke="{_LINE}" stroke-width="1.5">',
            *drawing.lines,
            "</g>",
            *map(drawing.node, panel.graph.nodes),
            *drawing.heads,
            *drawing.labels,
        ]
        for panel, drawing in zip(panels, drawings, strict=True)
    ]
    extent = np.vstack([part for drawing in drawings for part in drawing.extent])
    extent = extent if len(extent) else np.zeros((1, 2))
    low, high = extent.min(axis=0) - _MARGIN, extent.max(axis=0) + _MARGIN
    middle = (low[0] + high[0]) / 2
    notes = [panel.notes for panel in panels]
    if any(map(any, notes)) or any(panel.title for panel in panels):
        low[0], high[0] = min(low[0], middle - 190), max(high[0], middle + 190)
    letters = int(np.clip((high[0] - low[0] - 2 * _MARGIN) / 6.6, 50, 120))
    captions = [[line for note in own for line in textwrap.wrap(note, letters)] for own in notes]
    low[1] -= 26 * any(panel.title for panel in panels)
    for panel, body, caption in zip(panels, bodies, captions, strict=True):
        body += [_words(np.array([middle, low[1] + 18]), panel.title, 16, ' font-weight="bold"')] * bool(panel.title)
        body += [_words(np.array([middle, high[1] + 4 + 17 * n]), line, 13) for n, line in enumerate(caption)]
    high[1] += 17 * max(map(len, captions)) + 7 * any(captions)
    (x, y), cell = np.floor(low), np.ceil(high - low) + 1
    columns = int(np.clip(_WIDEST_ROW // cell[0], 1, len(panels)))
    width, height = cell * (columns, math.ceil(len(panels) / columns))
    graph = panels[-1].graph
    title = f"A graph of {len(graph.measured)} measured and {len(graph.latents)} latent nodes"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="{x:.0f} {y:.0f} {width:.0f} {height:.0f}" role="img" aria-label="{title}" '
        f'font-family="{FONTS}" text-anchor="middle" fill="{INK}">',
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="#fff"/>',
    ]
    for number, body in enumerate(bodies):
        parts += [f'<g transform="translate({_pair(cell * divmod(number, columns)[::-1])})">', *body, "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def png_of(svg: str, edges: int = 0) -> bytes:
    """Three times the size, for print, in the fonts of this computer. The time grows with pixels and with edges."""
    import vl_convert

    width, height = map(float, re.findall(_SIZE, svg)[0])
    pixels = _MOST_PIXELS / max(1, edges / 500)
    scale = min(3.0, math.sqrt(pixels / (width * height)), 16_000 / max(width, height))
    larger = f'width="{max(width * scale, 1):.0f}" height="{max(height * scale, 1):.0f}"'
    return bytes(vl_convert.svg_to_png(re.sub(_SIZE, larger, svg, count=1)))


def pdf_of(svg: str) -> bytes:
    """One page of the picture's size, with its lines and text kept as such."""
    import vl_convert

    return bytes(vl_convert.svg_to_pdf(svg))


def to_svg(graph: Graph, undetermined: Collection[Edge] = (), *, labels: Mapping[Edge, str] | None = None) -> str:
    """The graph at its own positions, or laid out for a page if it has none. `labels` go on edges, as weights might."""
    return svg_of([Panel(graph, undetermined=undetermined, weights=labels or {})])


def to_png(graph: Graph, undetermined: Collection[Edge] = ()) -> bytes:
    """The same picture at three times the size."""
    return png_of(to_svg(graph, undetermined), len(graph.edges))
