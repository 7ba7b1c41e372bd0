"""Positions for a fitted graph, where the usual layers would mislead."""

import networkx as nx

from engine.core import Edge, Point
from engine.drawing.framing import LEGIBLE, size
from engine.drawing.layout import node_width
from engine.sem import Fit

_GAP, _ROW = 18.0, 130.0
_WIDEST = 700
"""Pixels. A longer row could not be read beside another graph, or on a page."""


def in_a_row(fit: Fit, undetermined: tuple[Edge, ...]) -> dict[str, Point]:
    """Factors side by side over their columns, if no order among them is claimed: layers would suggest one."""
    graph = fit.graph
    between = [edge for edge in graph.edges if edge[1] in graph.latents]
    if not set(between) <= set(undetermined) or any(map(graph.children, graph.measured)):
        return {}
    if not (between := between + [pair for pair in graph.bidirected if set(pair) <= set(graph.latents)]):
        return {}
    under: dict[str | None, list[str]] = {}
    for column in graph.measured:
        main = max(graph.parents(column), key=lambda latent: abs(fit.weights[latent, column]), default=None)
        under.setdefault(main, []).append(column)
    if not under.keys() >= set(graph.latents):
        return {}

    links: nx.Graph[str] = nx.Graph()
    links.add_nodes_from(sorted(graph.latents, key=lambda latent: sum(latent in edge for edge in between)))
    links.add_edges_from(between)
    row = list(nx.dfs_preorder_nodes(links))
    # Either end may come first. Going by name keeps graphs that are shown side by side from mirroring each other.
    if (len(row[0]), row[0]) > (len(row[-1]), row[-1]):
        row.reverse()
    places, x = {}, 0.0
    for latent in (*row, None):
        left = x
        for column in under.get(latent, []):
            places[column] = x + node_width(column) / 2, _ROW
            x += node_width(column) + _GAP
        if latent is not None:
            places[latent] = (left + x - _GAP) / 2, 0.0
        x += _GAP
    return places if size(places)[0] * LEGIBLE <= _WIDEST else {}
