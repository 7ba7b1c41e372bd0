"""Tetrad's text format: `Graph Nodes:`, the names, `Graph Edges:`, and numbered lines such as `1. a --> b`."""

import re
from collections.abc import Collection

from engine.core.graph import Edge, Graph
from engine.formats.draft import Draft
from engine.formats.source import excerpt

START = re.compile(r"^[ \t]*Graph Nodes:", re.MULTILINE | re.IGNORECASE)

_EDGE = re.compile(r"(?:\d+\.\s+)?(\S.*?) ([<o-]-[>o-]) (.+)")
_MARKS = {"-->": "->", "<--": "<-", "---": "--"}
_AFTER_EDGE = re.compile(r"(?: (?:dd|pd|nl|pl))*(?: [\[(].*)?")


def read(text: str, draft: Draft) -> None:
    lines = [(number, " ".join(line.split())) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    section = ""
    for number, line in lines:
        draft.place = f"Line {number}"
        if heading := re.match(r"Graph (Nodes|Edges):", line, re.IGNORECASE):
            if heading[1].lower() == "nodes" and section:
                raise draft.error("A second graph begins here. Save each graph by itself.")
            section, line = heading[1].lower(), line[heading.end() :].strip()
        elif section == "edges" and line.endswith(":") and not _EDGE.match(line):
            section = "attributes"
        if line and section == "nodes":
            _read_nodes(line, draft)
        elif line and section == "edges":
            _read_edge(line, draft)
    if section in ("", "nodes"):
        raise draft.error("The text ends before 'Graph Edges:'. Add that line, with the edges under it.")


def _read_nodes(line: str, draft: Draft) -> None:
    for word in filter(None, map(str.strip, line.split(next((sign for sign in ";," if sign in line), " ")))):
        brackets = word[0] + word[-1]
        name = draft.node(_unquoted(word[1:-1] if brackets in ("()", "[]") else word), latent=brackets == "()")
        if brackets == "[]":
            draft.mark(name, "selected")


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 2 and word[0] == word[-1] == '"' else word


def _read_edge(line: str, draft: Draft) -> None:
    edge = _EDGE.fullmatch(line)
    if not edge:
        raise draft.error(f"{excerpt(line)} is no edge. Write it as '1. a --> b'.")
    left, mark, rest = edge.groups()
    ends = [space.start() for space in re.finditer(" |$", rest[:300])]
    right = next((rest[:end] for end in ends if _AFTER_EDGE.fullmatch(rest, end)), rest)
    left, right = (
        draft.declared(_unquoted(name if name in draft.nodes else name.strip("()"))) for name in (left, right)
    )
    draft.edge(left, _MARKS.get(mark, mark), right)


def respell(name: str) -> str:
    """The name without the blanks, separators and brackets that Tetrad gives a meaning, and unlike a Markdown fence."""
    return re.sub(r'[\s;,:()\[\]"]+|^[<o-]-[>o-]$|^```', "_", name)


def write(graph: Graph, undetermined: Collection[Edge] = ()) -> str:
    """An undetermined edge is `a --- b`, leaning from a to b."""
    edges = [f"{a} {'---' if (a, b) in undetermined else '-->'} {b}" for a, b in graph.edges]
    edges += [f"{a} <-> {b}" for a, b in graph.bidirected]
    # causal-learn knows no brackets. It reads one line under any heading of nodes, and Tetrad all lines under its own.
    lines = ["Latent Nodes:", ";".join(graph.latents), ""] if graph.latents else []
    nodes = ";".join(graph.measured), ";".join(f"({name})" for name in graph.latents)
    lines += ["Graph Nodes:", *filter(None, nodes), ""]
    lines += ["Graph Edges:", *(f"{number}. {edge}" for number, edge in enumerate(edges, 1))]
    return "\n".join(lines) + "\n"
