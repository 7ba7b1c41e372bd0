"""This project's JSON for a graph. The output of `hidden-causes discover --json` reads as one too."""

import json
from collections.abc import Collection
from typing import Any

from engine.core.graph import Edge, Graph
from engine.formats.draft import Draft

__all__ = ["read", "write"]

FORMAT, VERSION = "hidden-causes-graph", 1


def read(text: str, draft: Draft) -> None:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise draft.error(f"Line {error.lineno}: The JSON is broken ({error.msg}). Export the graph again.") from None
    except (RecursionError, ValueError):
        raise draft.error("The JSON is nested too deeply, or has too long a number. Export the graph again.") from None
    if not isinstance(data, dict) or "edges" not in data or data.get("format", FORMAT) != FORMAT:
        raise draft.error("This JSON is not a graph: that has 'nodes', 'latents' and 'edges'. Choose a graph file.")
    if data.get("version", VERSION) != VERSION:
        raise draft.error(f"This graph is not of version {VERSION}. Update Hidden Causes to open it.")

    def listed(key: str, *, pairs: bool = False) -> list[Any]:
        items = data.get(key, [])
        draft.place = f"In '{key}'"
        valid = isinstance(items, list) and all(_is_pair(i, str) if pairs else isinstance(i, str) for i in items)
        if not valid:
            raise draft.error(f"A list of {'pairs of names' if pairs else 'names'} is expected.")
        return items

    for name in listed("nodes"):
        draft.node(name)
    for name in listed("latents"):
        draft.node(name, latent=True)
    doubtful = set(map(tuple, listed("undetermined", pairs=True)))
    for a, b in listed("edges", pairs=True):
        draft.edge(a, "->", b, undetermined=(a, b) in doubtful)
    for a, b in listed("bidirected", pairs=True):
        draft.edge(a, "<->", b)
    positions = data.get("positions", {})
    draft.place = "In 'positions'"
    if not isinstance(positions, dict) or not all(_is_pair(point, int | float) for point in positions.values()):
        raise draft.error("A pair of numbers is expected for each name.")
    for name, (x, y) in positions.items():
        draft.position(draft.declared(name), f"{x},{y}")


def _is_pair(item: object, kind: Any) -> bool:
    return isinstance(item, list) and len(item) == 2 and all(isinstance(part, kind) for part in item)


def write(graph: Graph, undetermined: Collection[Edge] = ()) -> str:
    doubtful = [edge for edge in graph.edges if edge in undetermined]
    data = {"format": FORMAT, "version": VERSION, **graph.to_dict(), "undetermined": doubtful}
    fields = (f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in data.items())
    return "{\n" + ",\n".join(fields) + "\n}\n"
