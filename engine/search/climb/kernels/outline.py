"""The counts and orders that the search needs of every graph, computed in one pass."""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import Indices
from engine.core.compiled import compiled, subroutine


class Outline(NamedTuple):
    """A node's *place* is its index in `nodes`: the columns, and then the latents."""

    nodes: Indices
    tails: Indices
    heads: Indices
    """The places of each edge's ends."""
    order: Indices
    """The places in causal order; too few of them if there is a cycle."""
    unit: Indices
    """For each place, the first of its twins."""


class Counts(NamedTuple):
    key: int
    twins: int
    unit_edges: int
    confounders: int
    repeated: int
    """Over the units with the same parents as an earlier one, the parent units after the first."""
    nested: int
    """Edges between latent units."""
    causes: int
    """Columns with a child."""
    root_causes: int
    """Those of them with no parent, and once more for each latent unit under one."""
    largest_unit: int
    most_parents: int
    """In units."""
    idle_latent: int
    """One with fewer than two children, or -1."""


@subroutine
def _scrambled(x: int) -> int:
    """A hash, after SplitMix64. Products wrap around."""
    x = (x ^ (x >> 30) ^ 0x1E3779B97F4A7C15) * 0x3F58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x14D049BB133111EB
    return x ^ (x >> 31)


@subroutine
def _causal_order(joined: np.ndarray, waiting: Indices) -> Indices:
    order, count = np.empty(len(joined), np.intp), 0
    for node in range(len(joined)):
        if not waiting[node]:
            order[count] = node
            count += 1
    for at in range(len(joined)):
        for child in range(len(joined) if at < count else 0):
            if joined[order[at], child]:
                waiting[child] -= 1
                if not waiting[child]:
                    order[count] = child
                    count += 1
    return order[:count]


@compiled
def outlined(columns: int, ends: Indices) -> tuple[Outline, Counts]:
    """`ends` holds each edge's parent and then its child, with the edges sorted."""
    largest = columns - 1
    for node in ends:
        largest = max(largest, node)
    place, nodes, size = np.zeros(largest + 1, np.intp), np.empty(columns + len(ends), np.intp), 0
    for node in ends:
        place[node] = 1
    for node in range(largest + 1):
        if node < columns or place[node]:
            place[node], nodes[size] = size, node
            size += 1

    edges = len(ends) // 2
    tails, heads, joined = np.empty(edges, np.intp), np.empty(edges, np.intp), np.zeros((size, size), np.intp)
    parents, children = np.zeros(size, np.intp), np.zeros(size, np.intp)
    for k in range(edges):
        tails[k], heads[k] = place[ends[2 * k]], place[ends[2 * k + 1]]
        joined[tails[k], heads[k]] = 1
        children[tails[k]] += 1
        parents[heads[k]] += 1
    order = _causal_order(joined, parents.copy())

    unit, members = np.empty(size, np.intp), np.zeros(size, np.intp)
    twins, confounders, largest_unit, idle_latent = 0, 0, 0, -1
    causes, root_causes, nested = 0, 0, 0
    for node in range(size):
        unit[node] = node
        if node < columns:
            causes += children[node] > 0
            root_causes += children[node] > 0 and parents[node] == 0
            continue
        for other in range(columns, node):
            differences = 0
            for k in range(size):
                differences += (joined[node, k] ^ joined[other, k]) + (joined[k, node] ^ joined[k, other])
            if not differences:
                unit[node] = unit[other]
        members[unit[node]] += 1
        twins += unit[node] != node
        confounders += parents[node] == 0 and children[node] == 2
        largest_unit = max(largest_unit, members[unit[node]])
        if children[node] < 2 and idle_latent < 0:
            idle_latent = nodes[node]

    # A latent is identified by its descendants, so that the key does not depend on its number.
    label = np.zeros(size, np.intp)
    for at in range(len(order) - 1, -1, -1):
        node, below = order[at], 0
        for child in range(size):
            below += joined[node, child] * label[child]
        label[node] = _scrambled(node if node < columns else below)
    key, unit_edges, most_parents, parent_units = 0, 0, 0, np.zeros(size, np.intp)
    family = np.zeros(size, np.intp)
    for k in range(edges):
        family[heads[k]] += _scrambled(tails[k])
        key += _scrambled(3 * label[tails[k]] + label[heads[k]])
        if unit[tails[k]] == tails[k]:
            unit_edges += unit[heads[k]] == heads[k]
            nested += unit[heads[k]] == heads[k] and min(tails[k], heads[k]) >= columns
            root_causes += unit[heads[k]] == heads[k] and tails[k] < columns <= heads[k] and parents[tails[k]] == 0
            parent_units[heads[k]] += 1
            most_parents = max(most_parents, parent_units[heads[k]])
    repeated = 0
    for node in range(size):
        for other in range(node if unit[node] == node and parent_units[node] > 1 else 0):
            if family[other] == family[node]:
                repeated += parent_units[node] - 1
                break
    counts = Counts(
        key,
        twins,
        unit_edges,
        confounders,
        repeated,
        nested,
        causes,
        root_causes,
        largest_unit,
        most_parents,
        idle_latent,
    )
    return Outline(nodes[:size], tails, heads, order, unit), counts
