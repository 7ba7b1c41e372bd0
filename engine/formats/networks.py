"""GML and GraphML, parsed by networkx. A node is latent if it says so, or says as in DoWhy that it is not observed."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import networkx as nx

from engine.core.errors import InputError
from engine.formats.dot import NO_LATENTS, is_latent
from engine.formats.draft import Draft
from engine.formats.source import excerpt

GML_START = re.compile(r"""(?:\s*(?:Creator|Version)\b[^\n]*)*\s*graph\s*\[\s*(?:\w+\s+[^\s=]|node\s*\[)""")
GRAPHML_START = re.compile(r"\s*<(?:\?xml|!--|graphml)")


def read_gml(text: str, draft: Draft) -> None:
    # networkx takes a blank line inside the file for a fault.
    _read(lambda: nx.parse_gml([line for line in text.split("\n") if line.strip()], label="id"), "GML", draft)


def read_graphml(text: str, draft: Draft) -> None:
    if "<!ENTITY" in text:
        raise InputError("This XML defines entities of its own, which no GraphML file needs. Export the graph again.")
    if len(re.findall(r"<graph[\s>]", text)) > 1:
        raise InputError("The file holds several graphs, or one inside another. Save a single flat one.")
    _read(lambda: nx.parse_graphml(text.strip()), "GraphML", draft)


def _read(parse: Callable[[], Any], title: str, draft: Draft) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            network = parse()
    except Exception as error:  # networkx lets many kinds through
        raise InputError(f"The text cannot be read as {title} ({excerpt(str(error), 90)}). Correct that.") from error
    if network.number_of_edges() and not network.is_directed():
        cure = "directed 1" if title == "GML" else 'edgedefault="directed"'
        raise InputError(f"This {title} graph is undirected. If its edges are arrows, give it {cure}.")
    nodes = dict(network.nodes(data=True))
    names = {node: str(data.get("label") or data.get("name") or node) for node, data in nodes.items()}
    if len(set(names.values())) < len(names):
        names = {node: str(node) for node in nodes}
        draft.notes.append("Some nodes have the same label, so all are named by their ids.")
    for node, data in nodes.items():
        draft.node(names[node], latent=is_latent(data))
    for tail, head in network.edges():
        draft.edge(names[tail], "->", names[head])
    if not any("latent" in data or "observed" in data for data in nodes.values()):
        draft.notes.append(NO_LATENTS)
