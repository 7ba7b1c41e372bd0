"""The graph canvas. pyvis builds the network; assets/canvas.js draws it and stays mounted, so nothing flashes."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import streamlit as st
from cachetools.func import lru_cache
from pyvis.network import Network

from engine import Graph
from engine.core import Edge, Point, leaning_text, leanings
from engine.drawing import framing, layout
from engine.formats import Panel
from engine.polingam import Claims
from explorer.widgets.components import Event, mount, style_sheet
from explorer.widgets.saving import saved_scene

Color = int | Literal["blue", "orange", "green", "red", "violet", "grey"]
"""A hue by name, or by its place in a categorical series. The theme decides the shade."""

_LONGEST_LABEL = 32
LAPTOP = (820, 450)
"""A canvas beside a column of text, in pixels."""
_OPTIONS = {
    "physics": False,
    "layout": {"improvedLayout": False, "randomSeed": 0},
    "interaction": {"hover": True, "hoverConnectedEdges": False, "selectConnectedEdges": False, "tooltipDelay": 150},
    "edges": {"hoverWidth": 0},
    "nodes": {"labelHighlightBold": False},
}


@dataclass(frozen=True, kw_only=True)
class NodeStyle:
    active: bool = False
    """A thick outline."""
    changed: bool = False
    """A halo."""
    faded: bool = False
    ghost: bool = False
    """A dashed outline: assumed, or not found."""
    color: Color | None = None
    badge: str = ""
    """A small tag at the corner, so that colour is not the only signal."""
    label: str | None = None
    tooltip: str | None = None


@dataclass(frozen=True, kw_only=True)
class EdgeStyle:
    changed: bool = False
    picked: bool = False
    faded: bool = False
    undetermined: bool = False
    """Dashed, with no arrowhead. Its label shows its likelier direction."""
    leaning: float | None = None
    """The probability of that direction."""
    verdict: Literal["right", "missing", "extra", "causal", "biasing"] | None = None
    color: Color | None = None
    label: str | None = None
    width: float | None = None
    tooltip: str | None = None


def claimed_styles(claims: Claims) -> dict[Edge, EdgeStyle]:
    """Each edge as a search leaves it: an arrow or an undetermined link, with its probabilities in a tooltip."""
    leanings = claims.leanings
    return {
        edge: EdgeStyle(undetermined=edge in leanings, leaning=leanings.get(edge), tooltip=claims.described(edge))
        for edge in claims.beliefs
    }


def claimed_legend(claims: Claims) -> list[tuple[str, str]]:
    """The legend's entry for undetermined links, if there are any."""
    return [("undetermined", "undetermined, with its leaning")] * bool(claims.undetermined)


@dataclass(frozen=True)
class Group:
    """An outline around some nodes."""

    members: Sequence[str]
    label: str = ""
    color: Color | None = None


@dataclass(frozen=True)
class Ball:
    """A marker at a node. It rolls there from `came_from`."""

    at: str
    came_from: str | None = None


def scene(
    graph: Graph,
    *,
    height: int | str = 420,
    nodes: Mapping[str, NodeStyle] | None = None,
    edges: Mapping[Edge, EdgeStyle] | None = None,
    pairs: Mapping[Edge, EdgeStyle] | None = None,
    groups: Iterable[Group] = (),
    ball: Ball | None = None,
    positions: Mapping[str, Point] | None = None,
    legend: Iterable[tuple[str | int, str]] = (),
    rigid: bool = False,
) -> dict[str, Any]:
    """What assets/graph_view.js draws.

    `height` is in pixels, or CSS. `pairs` styles the two-headed edges. A styled edge is drawn even if the graph
    lacks it. `positions` may hold nodes that are still to come: the view leaves room for them.
    A `rigid` layout is not stretched to fill the canvas.
    """
    styles = {name: (nodes or {}).get(name, NodeStyle()) for name in graph.nodes}
    labels = {name: _shortened(style.label or name) for name, style in styles.items()}
    places = dict(positions or {})
    if not places.keys() >= styles.keys():
        places = _places(graph, tuple(graph.positions.items()), tuple(labels.items())) | places

    widths = layout.stacked({name: places[name] for name in graph.measured}, labels)
    network = Network(directed=True)
    network.options = _OPTIONS
    for name, style in styles.items():
        latent = name in graph.latents
        shape = "box" if not latent else "circle" if len(labels[name]) <= 3 else "ellipse"
        (x, y), own = places[name], _look(style, latent=latent, stacked=widths.get(name))
        network.add_node(name, labels[name], shape, x=x, y=y, title=style.tooltip, look=own)
    two_headed = {(min(pair), max(pair)): look for pair, look in (pairs or {}).items()}
    for both, drawn, looks in ((False, graph.edges, edges or {}), (True, graph.bidirected, two_headed)):
        for edge, look in (dict.fromkeys(drawn, EdgeStyle()) | dict(looks)).items():
            if styles.keys() >= set(edge):
                identity = json.dumps([*edge, both])
                texts = {"label": look.label, "leaning": leaning_text(look.leaning) if look.undetermined else None}
                network.add_edge(*edge, id=identity, twoHeaded=both, title=look.tooltip, look=_look(look), **texts)
    node_items, edge_items, _, _, _, options = network.get_network_data()

    outlines = [vars(group) | {"members": [name for name in group.members if name in styles]} for group in groups]
    loose = {edge for edge, look in (edges or {}).items() if look.undetermined}
    arrows = "; ".join(f"{a} with {b}, undetermined" if (a, b) in loose else f"{a} to {b}" for a, b in graph.edges[:60])
    return {
        "nodes": node_items,
        "edges": edge_items,
        "options": json.loads(options),
        "groups": [outline for outline in outlines if outline["members"]],
        "ball": vars(ball) if ball and ball.at in styles else None,
        "legend": list(legend),
        "height": height,
        **frame_around(list(places.values())),
        **({"span": None} if rigid else {}),
        "description": f"A graph of {len(graph.nodes)} nodes and {len(graph.edges)} edges. {arrows}",
    }


def canvas(
    graph: Graph,
    *,
    key: str,
    on_event: Callable[[Event], None] | None = None,
    plugin: str | None = None,
    plugin_data: Any = None,
    fit_token: str | int = 0,
    renamable: Iterable[str] = (),
    **looks: Any,
) -> None:
    """Draw a graph; `looks` are the arguments of `scene`.

    `on_event` gets {"type": "click", "node": name or None, "edge": [tail, head] or None} and
    {"type": "move", "positions": {name: [x, y]}}.
    A double click on a `renamable` node leads to {"type": "rename", "node": name, "name": text}.
    With `plugin`, assets/<plugin>.js has the mouse and sends its own events, and the view is refitted only when
    `fit_token` changes or a node falls outside it.
    """
    data = scene(graph, **looks) | {"clickable": on_event is not None, "renamable": list(renamable)}
    if plugin is not None:
        editing = {"name": plugin, "css": style_sheet(plugin), "data": plugin_data}
        data |= {"plugin": editing, "fit": fit_token, "span": None, "extent": []}
    moved = {} if plugin else apply_drags(data, key)

    def receive(event: Event) -> None:
        if event["type"] == "move" and plugin is None:
            moved.update(event["positions"])
        if on_event is not None:
            on_event(event)

    mount("canvas", key=key, data=data, on_event=receive, on_save=lambda event: saved_scene(event["scene"], event))


def show_panel(
    panel: Panel,
    *,
    key: str,
    height: int | str = "max(420px, calc(100vh - 228px))",
    tooltips: Mapping[Any, str] | None = None,
    picked: Collection[str | Edge] = (),
    **more: Any,
) -> None:
    """A picture that the report and the downloads also draw. `tooltips` and `picked` go by node or edge."""
    graph, tips = panel.graph, tooltips or {}
    leans = {edge: share for edge, share in leanings(panel.undetermined).items() if edge in graph.edges}

    def node(name: str) -> NodeStyle:
        color: Any = panel.colors.get(name)
        looks: dict[str, Any] = {"active": name in (*panel.active, *picked), "ghost": name in panel.ghosts}
        return NodeStyle(color=color, badge=panel.badges.get(name, ""), tooltip=tips.get(name), **looks)

    def edge(ends: Edge) -> EdgeStyle:
        return EdgeStyle(
            undetermined=ends in leans,
            leaning=leans.get(ends),
            verdict="causal" if ends in panel.causal else "biasing" if ends in panel.biasing else None,
            picked=ends in picked,
            label=panel.weights.get(ends),
            tooltip=tips.get(ends),
        )

    keys = (
        ("latent", "hidden", graph.latents),
        ("measured", "measured", graph.latents),
        ("ghost", "assumed", panel.ghosts),
        ("undetermined", "direction unknown" + "; % is the chance of the direction shown" * any(leans.values()), leans),
        ("causal", "causal path", panel.causal),
        ("biasing", "biasing path", panel.biasing),
        ("grey", "✓ adjusted for", "grey" in panel.colors.values()),
        ("words", "↔ go together", graph.bidirected),
        ("words", "numbers are standardised weights", panel.weights),
    )
    canvas(
        graph,
        key=key,
        height=height,
        positions=panel.places(),
        rigid=True,
        nodes={name: node(name) for name in graph.nodes},
        edges={ends: edge(ends) for ends in graph.edges},
        pairs={ends: edge(ends) for ends in graph.bidirected},
        legend=[(swatch, words) for swatch, words, present in keys if present],
        **more,
    )


def frame_around(points: Sequence[Point]) -> dict[str, Any]:
    """The part of a scene that keeps these points in view. The view is fitted again only when they change."""
    axes = list(zip(*points, strict=True))
    return {
        "extent": [[extreme(axis) for axis in axes] for extreme in (min, max) if axes],
        "span": [max(axis) - min(axis) for axis in axes] or None,
        "fit": hash(frozenset(map(tuple, points))) % 2**48,
    }


def apply_drags(drawn: dict[str, Any], key: str) -> dict[str, Point]:
    """Move a scene's nodes to where the user left them, and return that record for further drags to be added.

    It is kept here because a page change unmounts the canvas. Another layout starts afresh.
    """
    drags = st.session_state.setdefault("canvas.drags", {})
    if key not in drags or drags[key][0] != drawn["fit"]:
        drags[key] = drawn["fit"], {}
    moved: dict[str, Point] = drags[key][1]
    for node in drawn["nodes"]:
        node["x"], node["y"] = moved.get(node["id"], (node["x"], node["y"]))
    return moved


def screen_places(graph: Graph) -> dict[str, Point]:
    """The graph's own positions, or else a layout that a laptop's canvas can hold."""
    return layout.placed(graph) if graph.positions else framing.fitted(graph, *LAPTOP)


@lru_cache(maxsize=64)
def _places(graph: Graph, given: object, labels: tuple[tuple[str, str], ...]) -> dict[str, Point]:
    """`given` is there for the cache alone: graphs are equal whatever their positions."""
    if given or all(name == label for name, label in labels):
        return screen_places(graph)
    # The layout makes room for names, so each node is laid out under a name as long as its label.
    long = {name: f"{label} {number}" for number, (name, label) in enumerate(labels)}
    places = screen_places(graph.renamed(long))
    return {name: places[long[name]] for name in graph.nodes}


def _look(style: NodeStyle | EdgeStyle, **more: object) -> dict[str, Any]:
    fields = vars(style) | more
    return {
        name: value
        for name, value in fields.items()
        if name not in ("label", "tooltip") and value is not None and value is not False and value != ""
    }


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"
