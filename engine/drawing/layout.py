"""Where to draw the nodes of a graph: in layers, causes above their effects (after Sugiyama et al. 1981).

Units are pixels for a 14-pixel font, with x to the right and y downwards. Edges are drawn straight, so the last
pass slides nodes sideways until no edge runs through a node, where there is room for that.
"""

import itertools
import unicodedata
from collections.abc import Mapping
from statistics import fmean

import networkx as nx
import numpy as np
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist

from engine.core.graph import Graph, Point

__all__ = ["layered", "node_width", "placed", "stacked"]

NODE_HEIGHT = 36.0
_GAP = 22.0
_LAYER_GAP = 100.0
_SWEEPS = 8
_MOST_TO_POLISH = 20_000  # nodes × edges


def node_width(name: str) -> float:
    """About how wide a node must be to hold its name."""

    def width(letter: str) -> float:
        if unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw@%":
            return 14
        return 0 if unicodedata.combining(letter) else 10 if letter.isupper() else 8.4

    return max(44.0, sum(map(width, name)) + 22)


def stacked(boxes: Mapping[str, Point], labels: Mapping[str, str]) -> dict[str, float]:
    """The boxes with long names that stand closely one above another, each with the one width of its stack."""
    widths: dict[str, float] = {}
    for _, column in itertools.groupby(sorted(boxes, key=boxes.__getitem__), lambda name: round(boxes[name][0])):
        names = list(column)
        width = max(node_width(labels.get(name, name)) for name in names)
        if width > 80 and (np.diff([boxes[name][1] for name in names]) < 2 * NODE_HEIGHT).any():
            widths |= dict.fromkeys(names, width)
    return widths


def layered(graph: Graph) -> dict[str, Point]:
    """A tidy position for every node, whatever positions the graph has. The same graph gives the same layout."""
    if not graph.nodes:
        return {}
    depth = _depths(graph)
    links: nx.Graph[str] = nx.Graph()
    links.add_nodes_from(graph.order)
    links.add_edges_from(graph.edges)
    layers: list[list[str]] = [[] for _ in range(max(depth.values()) + 1)]
    for name in nx.dfs_preorder_nodes(links):
        layers[depth[name]].append(name)
    width = {name: node_width(name) + _GAP for name in graph.nodes}
    x: dict[str, float] = {}
    for layer in layers:
        x |= _packed(layer, dict.fromkeys(layer, 0.0), width)
    for sweep in range(_SWEEPS):
        neighbours = graph.children if sweep % 2 else graph.parents
        for layer in reversed(layers) if sweep % 2 else layers:
            wanted = {name: round(fmean(x[other] for other in neighbours(name) or [name]), 3) for name in layer}
            layer.sort(key=wanted.__getitem__)
            x |= _packed(layer, wanted, width)
    # Wide graphs get taller layers, so that their edges do not lie flat.
    step = float(np.clip((max(x.values()) - min(x.values())) / 8, _LAYER_GAP, 2.5 * _LAYER_GAP))
    points = {name: (x[name], depth[name] * step) for name in graph.nodes}
    if len(graph.nodes) * len(graph.edges) <= _MOST_TO_POLISH:
        points = _cleared(graph, points, width)
    left = min(x for x, _ in points.values())
    return {name: (float(round(x - left)), float(round(y))) for name, (x, y) in points.items()}


def placed(graph: Graph) -> dict[str, Point]:
    """A position in pixels for every node: the graph's own where it has them, and a free spot for the rest.

    Positions in a small unit, such as DAGitty's, are scaled up.
    """
    points = dict(graph.positions)
    if not points or (len(points) > 1 and len(set(points.values())) == 1) or 2 * len(points) < len(graph.nodes):
        return layered(graph)
    if len(points) > 1 and np.median(pdist(np.array(list(points.values())))) < NODE_HEIGHT:
        points = _scaled(points)
    for name in graph.order:
        if name not in points:
            points[name] = _free_spot(graph, name, points)
    return {name: points[name] for name in graph.nodes}


def _scaled(points: dict[str, Point]) -> dict[str, Point]:
    """Stretch each axis to fill a wide frame, as DAGitty does, and grow the frame until the nodes are apart."""
    places = np.array(list(points.values()))
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9) * (1.6, 1)
    widths = np.array([node_width(name) for name in points])
    first, second = np.triu_indices(len(points), 1)
    room = np.column_stack([(widths[first] + widths[second]) / 2, np.full(len(first), NODE_HEIGHT)]) + _GAP / 2
    needed = (room / np.maximum(np.abs(places[first] - places[second]), 1e-9)).min(axis=1).max()
    least = 75 * np.sqrt(len(points))
    places = np.round(places * np.clip(needed, least, 2.5 * least))
    return {name: (x, y) for name, (x, y) in zip(points, places.tolist(), strict=True)}


def _free_spot(graph: Graph, name: str, points: dict[str, Point]) -> Point:
    """The nearest empty place below the node's parents, else above its children, else under everything."""
    parents = [points[other] for other in graph.parents(name) if other in points]
    children = [points[other] for other in graph.children(name) if other in points]
    near = parents or children or list(points.values())
    x = float(round(fmean(x for x, _ in near)))
    y = min(y for _, y in near) - _LAYER_GAP if near is children else max(y for _, y in near) + _LAYER_GAP
    row = [
        (other_x, (node_width(name) + node_width(other)) / 2 + _GAP)
        for other, (other_x, other_y) in points.items()
        if abs(other_y - y) < NODE_HEIGHT + _GAP
    ]
    spots = [x, *(round(centre + side * (room + 1)) for centre, room in row for side in (1, -1))]
    spots.sort(key=lambda spot: abs(spot - x))
    return float(next(spot for spot in spots if all(abs(spot - centre) >= room for centre, room in row))), y


def _depths(graph: Graph) -> dict[str, int]:
    """Each node's layer: just under its lowest parent, or for a root just above its highest child."""
    depth: dict[str, int] = {}
    for name in graph.order:
        depth[name] = max((depth[parent] + 1 for parent in graph.parents(name)), default=0)
    for name in reversed(graph.order):
        if len(graph.children(name)) > len(graph.parents(name)):
            depth[name] = min(depth[child] for child in graph.children(name)) - 1
    # Indicators with correlated errors share a layer, as in a path diagram.
    ends = nx.Graph([pair for pair in graph.bidirected if not any(map(graph.children, pair))])
    for group in nx.connected_components(ends):
        depth |= dict.fromkeys(group, max(depth[name] for name in group))
    used = {layer: index for index, layer in enumerate(sorted(set(depth.values())))}
    return {name: used[layer] for name, layer in depth.items()}


def _packed(layer: list[str], wanted: dict[str, float], width: dict[str, float]) -> dict[str, float]:
    """The places nearest to those wanted that keep the layer's order and leave every node its width."""
    widths = np.array([width[name] for name in layer])
    offsets = np.cumsum(widths) - widths / 2
    places = isotonic_regression(np.array([wanted[name] for name in layer]) - offsets).x + offsets
    return dict(zip(layer, places.tolist(), strict=True))


def _cleared(graph: Graph, points: dict[str, Point], width: dict[str, float]) -> dict[str, Point]:
    """Slide nodes, pushing their neighbours in the layer along, while that takes edges off other nodes."""
    index = {name: number for number, name in enumerate(graph.nodes)}
    x, y = np.array([points[name] for name in graph.nodes]).T
    room = np.array([width[name] for name in graph.nodes])
    tails, heads = np.array([(index[a], index[b]) for a, b in graph.edges], dtype=int).reshape(-1, 2).T
    edge, node = np.nonzero((y[tails, None] < y) & (y < y[heads, None]))
    tail, head = tails[edge], heads[edge]
    share = (y[node] - y[tail]) / (y[head] - y[tail])

    def overlaps(x: np.ndarray) -> np.ndarray:
        slope = np.abs(x[head] - x[tail]) / (y[head] - y[tail])
        gap = np.abs(x[tail] + share * (x[head] - x[tail]) - x[node])
        return np.clip(1 - gap / (room[node] / 2 + slope * NODE_HEIGHT / 2), 0, None) ** 0.3

    def slid(moved: int, shift: float) -> np.ndarray:
        layer = np.flatnonzero((y == y[moved]) & ((x - x[moved]) * shift >= 0))
        layer = layer[np.argsort(x[layer] * shift)]
        least = np.cumsum(room[layer]) - room[layer] / 2 - room[moved] / 2 + abs(shift)
        result = x.copy()
        result[layer] = x[moved] + np.sign(shift) * np.maximum(np.abs(x[layer] - x[moved]), least)
        return result

    def cost(x: np.ndarray) -> float:
        return float(overlaps(x).sum() + np.abs(x[heads] - x[tails]).sum() / 2000)

    for _ in range(4):
        hit = overlaps(x) > 0
        for moved in np.unique([node[hit], tail[hit], head[hit]])[:40]:
            x = min([x, *(slid(moved, side * by) for by in (20, 40, 70, 110, 160) for side in (1, -1))], key=cost)
    return {name: (float(x[number]), float(y[number])) for name, number in index.items()}
