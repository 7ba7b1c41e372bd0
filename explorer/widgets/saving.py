"""The files that the Save menu of a graph or a chart gives. assets/saving.js is the menu."""

from collections.abc import Mapping
from typing import Any

from engine import Graph
from engine.formats import FIGURE_FORMATS, Panel, figure, svg_as


def saved_chart(event: Mapping[str, Any]) -> tuple[str, bytes]:
    return f"chart.{event['format']}", svg_as(event["svg"], event["format"])


def saved_scene(scene: Mapping[str, Any], event: Mapping[str, Any], stem: str = "graph") -> tuple[str, bytes]:
    """A scene of `explorer.canvas`, with its nodes where the browser has them."""
    nodes = {node["id"]: node for node in scene["nodes"]}
    arrows = {(edge["from"], edge["to"]): edge for edge in scene["edges"] if not edge["twoHeaded"]}
    graph = Graph(
        nodes,
        latents=[name for name, node in nodes.items() if node["look"].get("latent")],
        bidirected=[(edge["from"], edge["to"]) for edge in scene["edges"] if edge["twoHeaded"]],
        positions=event["places"] if event["orientation"] == "screen" else {},
    )
    # With the truth laid over a wrong result, a missing edge may run against the others, and no graph has a cycle.
    missing, causal, biasing = (
        [(edge["from"], edge["to"]) for edge in scene["edges"] if edge["look"].get("verdict") == verdict]
        for verdict in ("missing", "causal", "biasing")
    )
    graph = graph.replace(edges=[edge for edge in arrows if edge not in missing])
    for tail, head in missing:
        if tail not in graph.descendants([head]):
            graph = graph.replace(edges=[*graph.edges, (tail, head)])

    def having(look: str) -> list[Any]:
        return [key for key, item in (*nodes.items(), *arrows.items()) if item["look"].get(look)]

    labels = event["labels"]
    weights = {
        (edge["from"], edge["to"]): (edge.get("label") or "") * event["weights"]
        + "✕" * (edge["look"].get("verdict") == "extra")
        for edge in scene["edges"]
    }
    panel = Panel(
        graph,
        undetermined={edge: arrows[edge]["look"].get("leaning") for edge in having("undetermined")},
        weights=weights,
        labels={name: node["label"] for name, node in nodes.items() if labels or node["label"] == "?"},
        badges={name: node["look"]["badge"] for name, node in nodes.items() if labels and "badge" in node["look"]},
        active=having("active"),
        changed=having("changed"),
        ghosts=[*having("ghost"), *missing],
        causal=causal,
        biasing=biasing,
        colors={name: node["look"]["color"] for name, node in nodes.items() if "color" in node["look"]},
        groups=[group["members"] for group in scene["groups"]],
    )
    content = figure([panel], event["format"], orientation=event["orientation"].replace("screen", "auto"))
    return stem + FIGURE_FORMATS[event["format"]], content
