"""A tree with latents that fits a correlation matrix (CLNJ: Choi, Tan, Anandkumar and Willsky 2011).

Along a tree correlations multiply, so -log|r| is a distance. The spanning tree of the strongest correlations says which
columns are near one another. Neighbour joining then finds the latents around each of its nodes, from short distances
alone, which are the accurate ones.
"""

import math
from collections.abc import Iterator

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from engine.core.arrays import Array
from engine.search.climb.dag import Link

_SAME = -math.log(0.93)
"""A latent at less than this distance from a neighbour is merged with that neighbour."""


def latent_tree(correlation: Array, rows: int, numbers: Iterator[int]) -> frozenset[Link]:
    """Its edges, pointing away from the middle. New latents take their numbers from `numbers`."""
    count = len(correlation)
    distance = np.zeros((3 * count, 3 * count))
    distance[:count, :count] = -np.log(np.clip(np.abs(correlation), 1e-3, 1 - 1e-9))
    related = distance[:count, :count] < -math.log(4 / math.sqrt(rows))
    tree: nx.Graph[int] = nx.empty_graph(count)
    spanning = minimum_spanning_tree(np.triu(distance[:count, :count] * related, 1)).toarray()
    tree.add_edges_from((int(a), int(b)) for a, b in np.argwhere(spanning))
    free = list(range(3 * count - 1, count - 1, -1))
    for node in [node for node in range(count) if tree.degree[node] > 1]:
        near = [node, *sorted(tree[node])]
        tree.remove_edges_from((node, other) for other in near[1:])
        _join(tree, distance, near, free)
        _contract(tree, distance, count, free)
    number = {node: node if node < count else next(numbers) for node in sorted(tree)}
    edges: set[Link] = set()
    for part in nx.connected_components(tree):
        nodes = sorted(part)
        spread = distance[np.ix_(nodes, [node for node in nodes if node < count])].sum(axis=1)
        edges.update((number[a], number[b]) for a, b in nx.bfs_edges(tree, nodes[int(spread.round(6).argmin())]))
    return frozenset(edges)


def _join(tree: "nx.Graph[int]", distance: Array, near: list[int], free: list[int]) -> None:
    """Neighbour joining (Saitou and Nei 1987) among these nodes."""
    while len(near) > 2:
        block = distance[np.ix_(near, near)]
        np.fill_diagonal(block, 0)
        far = block.sum(axis=1) / (len(near) - 2)
        i, j = divmod(
            int((block - far - far[:, None] + np.diag(np.full(len(near), np.inf))).round(9).argmin()), len(near)
        )
        a, b, new = near[i], near[j], free.pop()
        to_a = float(np.clip((block[i, j] + far[i] - far[j]) / 2, 0, block[i, j]))
        to_b = block[i, j] - to_a
        lengths = np.maximum((distance[a] - to_a + distance[b] - to_b) / 2, 0)
        # The descendants of either of the two are reached through it.
        for end, length in ((a, to_a), (b, to_b)):
            below = list(nx.node_connected_component(tree, end))
            lengths[below] = distance[end, below] + length
        lengths[new] = 0
        distance[new], distance[:, new] = lengths, lengths
        tree.add_edges_from([(new, a), (new, b)])
        near = [*(node for node in near if node not in (a, b)), new]
    tree.add_edge(*near)


def _contract(tree: "nx.Graph[int]", distance: Array, columns: int, free: list[int]) -> None:
    while close := [
        (distance[a, b], min(a, b), max(a, b)) for a, b in tree.edges if max(a, b) >= columns and distance[a, b] < _SAME
    ]:
        _, kept, gone = min(close)
        tree.add_edges_from([(kept, other) for other in tree[gone] if other != kept])
        tree.remove_node(gone)
        free.append(gone)
