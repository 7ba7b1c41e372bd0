"""A graph with all that is to be drawn of it, and where. The canvas, SVG and TikZ all draw from this."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from engine.core.graph import Edge, Graph, Mark, Point
from engine.drawing.framing import LEGIBLE, filling, fitted, zoom
from engine.drawing.layout import node_width, placed, stacked

_SCREEN = (900, 490)
"""In pixels: the room for a result's graph on a laptop."""
_MOST_WEIGHTS, _MOST_DOUBLE_LABELS = 40, 14
"""The most links of a result that have their weights written on them, and the most that also have a leaning."""
PAGE = (720, 1000)
"""In pixels. At the least legible zoom, names on the 17 cm of an A4 page's text are then 7 points high."""
_LEGEND = "Dashed: the direction is undetermined. The label shows its leaning."
_LONG_NAME, _MANY_ITEMS = 150, 12
MARKS: dict[Mark, tuple[str, str]] = {
    "exposure": ("green", "cause"),
    "outcome": ("blue", "outcome"),
    "adjusted": ("grey", "✓"),
    "selected": ("red", "selected"),
}
"""The hue and the badge of a marked node."""


@dataclass(frozen=True)
class Panel:
    """A graph, and how it is to look."""

    graph: Graph
    _: KW_ONLY
    undetermined: Collection[Edge] = ()
    """These edges, or a mapping from each to the probability of its leaning."""
    weights: Mapping[Edge, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    """What to write on nodes in place of their names."""
    badges: Mapping[str, str] = field(default_factory=dict)
    active: Collection[str] = ()
    changed: Collection[str | Edge] = ()
    ghosts: Collection[str | Edge] = ()
    """Nodes that are assumed or not found, and edges that are missing: their lines are broken."""
    causal: Collection[Edge] = ()
    biasing: Collection[Edge] = ()
    """The edges on the two kinds of path from a cause to its outcome."""
    colors: Mapping[str, str] = field(default_factory=dict)
    """The hues of some nodes, by name."""
    groups: Sequence[Sequence[str]] = ()
    title: str = ""
    caption: str = ""

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    @property
    def notes(self) -> list[str]:
        """The caption, and a key to any undetermined edge."""
        paths = "Thick: on a causal path. " * bool(self.causal) + "Dotted: on a biasing path." * bool(self.biasing)
        return [self.caption, _LEGEND * any(edge in self.undetermined for edge in self.graph.edges), paths]

    @classmethod
    def of_result(
        cls, graph: Graph, weights: Mapping[Edge, float] | None = None, frame: tuple[int, int] = _SCREEN, **looks: Any
    ) -> "Panel":
        """Laid out to fill a laptop's screen, so that the page, the report and a notebook show one picture."""
        few, loose = len(graph.edges) + len(graph.bidirected) <= _MOST_WEIGHTS, looks.get("undetermined", ())
        unwritten = loose if len(loose) > _MOST_DOUBLE_LABELS else ()
        written = (item for item in (weights or {}).items() if few and item[0] not in unwritten)
        texts = {edge: f"{value:z.2f}" for edge, value in written if math.isfinite(value)}
        panel = cls(graph, weights=texts, **looks)
        if graph.positions or not graph.nodes:
            return panel
        layers, (width, height) = _skeleton(graph, weights or {}, panel.undetermined), frame
        if zoom(places := fitted(layers, width, height), width, height) < 0.9 * LEGIBLE:
            places = fitted(layers, width, height := 2 * height)
        positions = filling(places, width, height, bool(stacked({name: places[name] for name in graph.measured}, {})))
        return replace(panel, graph=graph.replace(positions=positions))

    def places(self, orientation: str = "auto") -> dict[str, Point]:
        """The graph's own positions, unless it has none or another orientation is asked for."""
        if self.graph.positions and orientation == "auto":
            return placed(self.graph)
        # The layout makes room for names, so each node is laid out under its label, with a mark that takes no room.
        long = {
            name: self.label(name) + "\u0301" * n if self.labels else name for n, name in enumerate(self.graph.nodes)
        }
        places = fitted(self.graph.renamed(long), *PAGE, orientation)
        return {name: places[long[name]] for name in self.graph.nodes}


def _skeleton(graph: Graph, weights: Mapping[Edge, float], undetermined: Collection[Edge]) -> Graph:
    """The edges that the layout goes by.

    Layers would suggest an order among factors where none is claimed, and long items leave no room for one. Among many
    such items, each stands by the factor on which it loads most.
    """
    factors = {name for name in graph.latents if set(graph.children(name)).difference(graph.latents)}
    items = not any(map(graph.children, graph.measured)) and max(map(node_width, graph.nodes)) > _LONG_NAME
    idle = {edge for edge in graph.edges if factors.issuperset(edge) and (items or edge in undetermined)}
    for name in graph.measured if items and len(graph.measured) > _MANY_ITEMS else ():
        loadings = sorted(((parent, name) for parent in graph.parents(name)), key=lambda e: -abs(weights.get(e, 0)))
        idle.update(loadings[1:])
    return graph.replace(edges=[edge for edge in graph.edges if edge not in idle])
