"""How each gesture on the canvas, and each change of the text, changes a graph. Nothing here calls Streamlit."""

from collections.abc import Mapping
from typing import Any

import networkx as nx

from engine import Graph, InputError
from engine.core import fresh_names
from engine.drawing import layout
from engine.formats import checked_name, limits
from explorer.widgets.canvas import screen_places


def edited(graph: Graph, event: Mapping[str, Any]) -> Graph:
    """The graph after one event of assets/editor.js. Every other node stays where it is drawn."""
    if event["type"] == "tidy":
        return graph.replace(positions={})
    # An event can arrive after an earlier one has removed its node.
    if not set(event.get("nodes", ())) <= set(graph.nodes):
        return graph
    pinned = graph.replace(positions=screen_places(graph))
    match event:
        case {"type": "add", "latent": latent, "at": [x, y]}:
            if len(graph.nodes) >= limits.NODES:
                raise InputError(f"A graph may have {limits.NODES:,} nodes. Delete one first.")
            name = next(fresh_names("L" if latent else "X", graph.nodes))
            return pinned.replace(
                nodes=[*graph.nodes, name],
                latents=[*graph.latents, *[name] * latent],
                positions={**pinned.positions, name: (round(x), round(y))},
            )
        case {"type": "move", "nodes": [name], "at": [x, y]}:
            return pinned.replace(positions={**pinned.positions, name: (round(x), round(y))})
        case {"type": "rename", "nodes": [name], "name": new}:
            return pinned.renamed({name: checked_name(new.strip())})
        case {"type": "toggle", "nodes": [name]}:
            return pinned.replace(latents=set(graph.latents) ^ {name})
        case {"type": "mark", "nodes": [name], "mark": mark}:
            # There is one cause and one outcome, and a second press takes a mark off.
            others = {n: m for n, m in graph.marks.items() if n != name and (m != mark or mark == "adjusted")}
            return graph.replace(marks=others | ({} if graph.marks.get(name) == mark else {name: mark}))
        case {"type": "delete", "nodes": [name]}:
            return pinned.without([name])
        case {"type": "connect", "nodes": [a, b], "twoHeaded": two_headed}:
            if len(graph.edges) + len(graph.bidirected) >= limits.EDGES:
                raise InputError(f"A graph may have {limits.EDGES:,} edges. Delete one first.")
            if two_headed:
                return pinned.replace(bidirected=[*graph.bidirected, (a, b)])
            return _with_edge(pinned, a, b)
        case {"type": "delete", "nodes": [a, b], "twoHeaded": True}:
            return pinned.replace(bidirected=[pair for pair in graph.bidirected if set(pair) != {a, b}])
        case {"type": "delete" | "reverse" as kind, "nodes": [a, b]}:
            cut = pinned.replace(edges=[edge for edge in graph.edges if edge != (a, b)])
            turned = {(b, a): graph.weights[a, b]} if (a, b) in graph.weights else {}
            return cut if kind == "delete" else _with_edge(cut, b, a).replace(weights={**cut.weights, **turned})
    return graph


def _with_edge(graph: Graph, tail: str, head: str) -> Graph:
    if tail in graph.descendants([head]):
        cycle = [tail, *nx.shortest_path(graph.to_networkx(), head, tail)]
        raise InputError(f"That edge would close a cycle: {' → '.join(cycle)}. Remove another of these edges first.")
    return graph.replace(edges=[*graph.edges, (tail, head)])


def retyped(old: Graph, new: Graph) -> Graph:
    """A graph read from the text pane, with the order and the places that its nodes had before.

    If one name has gone and one has come, that is taken for a renaming.
    """
    gone, come = set(old.nodes) - set(new.nodes), set(new.nodes) - set(old.nodes)
    if len(gone) == len(come) == 1:
        old = old.renamed({gone.pop(): come.pop()})
    kept = [name for name in old.nodes if name in new.nodes]
    if 2 * len(kept) < len(new.nodes) or 2 * len(new.positions) >= len(new.nodes):
        return new
    places = layout.placed(old) if old.positions or new.positions else {}
    return new.replace(nodes=[*kept, *new.nodes], positions=places | dict(new.positions))
