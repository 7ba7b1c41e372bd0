"""The graph with each node's role and group on it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from engine import Graph
from engine.auxiliary import partition
from engine.core import Edge
from explorer.auxiliaries.marks import HIDE
from explorer.widgets.canvas import Ball, Color, EdgeStyle, NodeStyle, canvas
from explorer.widgets.components import Event

# No blue or orange: those mark an auxiliary and the place to look.
_GROUP_HUES: tuple[Color, ...] = ("green", "violet", 5, 6, 7, "red")
_LEGEND = (("measured", "measured"), ("active", "auxiliary"))


def draw(
    graph: Graph,
    given: Collection[str],
    *,
    key: str,
    on_click: Callable[[str], None],
    height: int = 420,
    lit: Collection[str] = (),
    lit_means: str = "",
    path: Iterable[Edge] = (),
    walked: Iterable[Edge] = (),
    faded: Collection[str] = (),
    ball: Ball | None = None,
    grouped: bool | None = None,
) -> None:
    """Draw the sources in their groups, unless the answer is hidden. A `<->` edge appears as a hidden parent."""
    model, grouped = graph.expanded(), not HIDE.value if grouped is None else grouped
    styles = dict.fromkeys(model.nodes, NodeStyle(ghost=True, tooltip="Stands for a two-headed edge; in no group"))
    styles |= dict.fromkeys(graph.nodes, NodeStyle())
    styles |= dict.fromkeys(given, NodeStyle(active=True, color="blue", badge="aux"))
    for number, group in enumerate(partition(graph, given) if grouped else ()):
        hue = _GROUP_HUES[number % len(_GROUP_HUES)]
        styles |= dict.fromkeys(group, NodeStyle(color=hue, badge=f"G{number + 1}"))

    def receive(event: Event) -> None:
        if event["type"] == "click" and event["node"] in graph.nodes:
            on_click(event["node"])

    canvas(
        model,
        key=key,
        on_event=receive,
        height=height,
        nodes={name: replace(style, changed=name in lit, faded=name in faded) for name, style in styles.items()},
        edges=dict.fromkeys(walked, EdgeStyle(color="red")) | dict.fromkeys(path, EdgeStyle(changed=True)),
        ball=ball,
        legend=[
            ("latent", "latent" + " (G1, G2…: its group)" * grouped),
            *_LEGEND,
            *([("changed", lit_means)] if lit and lit_means else ()),
        ],
    )
