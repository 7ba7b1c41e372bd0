"""This project's JSON for a graph. The output of `hidden-causes discover --json` reads as one too."""

import json
from collections.abc import Collection
from typing import Any, Literal

import msgspec

from engine.core.graph import Edge, Graph, Mark, Point
from engine.formats.draft import Draft

FORMAT, VERSION = "hidden-causes-graph", 1


class _Versioned(msgspec.Struct):
    edges: Any
    format: Literal["hidden-causes-graph"] = "hidden-causes-graph"
    version: Any = VERSION


class _Content(msgspec.Struct):
    edges: list[Edge]
    nodes: list[str] = []
    latents: list[str] = []
    bidirected: list[Edge] = []
    undetermined: set[Edge] = set()
    positions: dict[str, Point] = {}
    marks: dict[str, Mark] = {}
    weights: list[tuple[str, str, float]] = []


def read(text: str, draft: Draft) -> None:
    try:
        if msgspec.json.decode(text, type=_Versioned).version != VERSION:
            raise draft.error(f"This graph is not of version {VERSION}. Update Hidden Causes to open it.")
        data = msgspec.json.decode(text, type=_Content)
    except msgspec.ValidationError as error:
        raise draft.error(
            f"This JSON is not a graph, with 'nodes' and with pairs of names as 'edges'. {error}."
        ) from None
    except RecursionError:
        raise draft.error("The JSON is nested too deeply. Export the graph again.") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise draft.error(f"The JSON is broken. {error}. Export the graph again.") from None
    for name in data.nodes:
        draft.node(name)
    for name in data.latents:
        draft.node(name, latent=True)
    for a, b in data.edges:
        draft.edge(a, "->", b, undetermined=(a, b) in data.undetermined)
    for a, b in data.bidirected:
        draft.edge(a, "<->", b)
    for name, (x, y) in data.positions.items():
        draft.position(draft.declared(name), f"{x},{y}")
    for name, mark in data.marks.items():
        draft.mark(draft.declared(name), mark)
    for a, b, weight in data.weights:
        if (draft.declared(a), draft.declared(b)) not in draft.edges:
            raise draft.error(f"'{a} -> {b}' has a weight, and is not among the edges. Add it, or remove the weight.")
        draft.weight(a, "->", b, repr(weight))


def write(graph: Graph, undetermined: Collection[Edge] = ()) -> str:
    doubtful = [edge for edge in graph.edges if edge in undetermined]
    data = {"format": FORMAT, "version": VERSION, **graph.to_dict(), "undetermined": doubtful}
    fields = (f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in data.items())
    return "{\n" + ",\n".join(fields) + "\n}\n"
