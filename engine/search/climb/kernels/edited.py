"""Use the fit of one graph for its neighbours: their starting values, and which edges could be dropped."""

import math

import numpy as np

from engine.core.arrays import Array, Indices
from engine.core.compiled import block, compiled, factorise, inner, inverted, solved, subroutine
from engine.search.climb.kernels.outline import Outline

_POWER_STEPS = 30


@subroutine
def _matching(keys: Indices, key: int, values: Indices) -> Indices:
    found, count = np.empty(len(keys), np.intp), 0
    for k in range(len(keys)):
        if keys[k] == key:
            found[count] = values[k]
            count += 1
    return found[:count]


@subroutine
def _ridged_root(joint: Array, at: Indices) -> Array:
    ridge = 1e-9
    while True:
        root = block(joint, at)
        for i in range(len(at)):
            root[i, i] += ridge
        if factorise(root) or ridge > 1:
            return root
        ridge *= 1000


@subroutine
def _add_factor(graph: Outline, joint: Array, latent: int) -> None:
    """A new latent starts as the common factor of its children, by Jöreskog's starting solution."""
    children = _matching(graph.tails, latent, graph.heads)
    pure, count = children.copy(), 0
    for child in children:
        if len(_matching(graph.heads, child, graph.tails)) == 1:
            pure[count] = child
            count += 1
    children = pure[:count] if count > 1 else children
    count, inverse, among = len(children), inverted(_ridged_root(joint, children)), block(joint, children)
    precision, scale, axis = inverse.T @ inverse, np.empty(count), np.empty(count)
    for i in range(count):
        scale[i], axis[i] = math.sqrt(precision[i, i] / (1 - 0.5 / count)), 0.1 + (i == 0)
    for i in range(count):
        for j in range(count):
            among[i, j] *= scale[i] * scale[j]
    value, image = 1.0, np.empty(count)
    for _ in range(_POWER_STEPS):
        for i in range(count):
            image[i] = inner(among[i], axis)
        value = math.sqrt(inner(image, image))
        for i in range(count):
            axis[i] = image[i] / value
    value = max(value, 1.1)
    for other in range(len(joint)):
        total = 0.0
        for i in range(count):
            total += scale[i] * axis[i] * joint[children[i], other]
        joint[latent, other] = joint[other, latent] = total * math.sqrt(value - 1) / value
    joint[latent, latent] = 1


@compiled
def carried_over(graph: Outline, before: Outline, theta: Array, known: Array) -> Array:
    """A θ for `graph`, from that of `before` and the covariances `known` of all its nodes.

    A node with new parents is regressed on them, and the others keep their weights.
    """
    size, edges = len(graph.nodes), len(graph.tails)
    old, joint = np.empty(size, np.intp), np.zeros((size, size))
    for i in range(size):
        old[i] = -1
        for j in range(len(before.nodes)):
            if before.nodes[j] == graph.nodes[i]:
                old[i] = j
    for i in range(size):
        for j in range(size):
            if min(old[i], old[j]) >= 0:
                joint[i, j] = known[old[i], old[j]]
    for at in range(size - 1, -1, -1):
        if old[graph.order[at]] < 0:
            _add_factor(graph, joint, graph.order[at])

    result, numbers = np.empty(edges + size), np.empty(max(edges, len(before.tails)), np.intp)
    for k in range(len(numbers)):
        numbers[k] = k
    for node in range(size):
        into, earlier = _matching(graph.heads, node, numbers), _matching(before.heads, old[node], numbers)
        parents, weights, target = into.copy(), np.empty(len(into)), np.empty(len(into))
        same = len(into) == len(earlier)
        for i in range(len(into)):
            parents[i] = graph.tails[into[i]]
            target[i] = joint[node, parents[i]]
            same = same and before.tails[earlier[i]] == old[parents[i]]
            weights[i] = theta[earlier[i]] if same else 0.0
        if not same:
            weights = solved(_ridged_root(joint, parents), target)
        left = joint[node, node] - 2 * inner(weights, target)
        for i in range(len(into)):
            result[into[i]] = weights[i]
            for j in range(len(into)):
                left += weights[i] * weights[j] * joint[parents[i], parents[j]]
        result[edges + node] = max(left, 1e-9) / 2
    return result


@compiled
def uncertainty(graph: Outline, columns: int, theta: Array, curvature: Array) -> Array:
    """The covariances of the edges' weights. Each latent's strongest edge fixes its scale."""
    count, edges = len(theta), len(graph.tails)
    scale, strongest = np.empty(count), np.zeros(len(graph.nodes), np.intp)
    for k in range(count):
        scale[k] = 1 / math.sqrt(abs(curvature[k, k]) + 1e-10)
    for k in range(edges):
        tail = graph.tails[k]
        if graph.tails[strongest[tail]] != tail or abs(theta[k]) >= abs(theta[strongest[tail]]):
            strongest[tail] = k
    for latent in range(columns, len(graph.nodes)):
        scale[strongest[latent]] = 0
    # In reverse order the edges come last, so their block of the inverse needs only their own corner of the Cholesky
    # factor.
    root, corner, ridge = np.empty((count, count)), np.empty(edges, np.intp), 1e-9
    while True:
        for k in range(count):
            for j in range(k, count):
                root[count - 1 - k, count - 1 - j] = curvature[k, j] * scale[k] * scale[j] + ridge * (k == j)
        if factorise(root) or ridge > 1:
            break
        ridge *= 100
    for k in range(edges):
        corner[k] = count - edges + k
    inverse = inverted(block(root, corner))
    backwards, result = inverse.T @ inverse, np.empty((edges, edges))
    for k in range(edges):
        for j in range(edges):
            result[k, j] = backwards[edges - 1 - k, edges - 1 - j] * scale[k] * scale[j]
    return result


@compiled
def idle_edges(
    graph: Outline, weights: Array, spread: Array, price: float, choice: float, twin_tails: bool, twin_heads: bool
) -> tuple[Indices, float]:
    """The edges to drop, one bundle at a time in the order of their Wald statistics, and about how far the misfit
    rises.

    The flags say at which ends the edges of twin latents form a bundle. A bundle's penalty counts the share `choice` of
    an edge's `price` only once.
    """
    edges, theta, spread = len(graph.tails), weights.copy(), spread.copy()
    bundle, numbers = np.empty(edges, np.intp), np.empty(edges, np.intp)
    for k in range(edges):
        tail = graph.unit[graph.tails[k]] if twin_tails else graph.tails[k]
        head = graph.unit[graph.heads[k]] if twin_heads else graph.heads[k]
        bundle[k], numbers[k] = tail * len(graph.nodes) + head, k
    idle, count, loss = np.empty(edges, np.intp), 0, 0.0
    while True:
        lowest, size, chosen = 0.0, 0.0, numbers[:0]
        for k in range(edges):
            if not theta[k] * theta[k] < 9 * price * spread[k, k]:
                continue
            members = _matching(bundle, bundle[k], numbers)
            root, values, weak = block(spread, members), np.empty(len(members)), members[0] == k
            for i in range(len(members)):
                values[i] = theta[members[i]]
                weak = weak and values[i] * values[i] < price * len(members) * root[i, i]
                root[i, i] *= 1 + 1e-9
            if weak and factorise(root):
                wald = inner(values, solved(root, values))
                change = wald - price * (choice + (1 - choice) * len(members))
                if change < lowest:
                    lowest, size, chosen = change, wald, members
        if not len(chosen):
            return idle[:count], loss
        loss += size
        # The other weights adjust to make up for the dropped one, as far as they can.
        for k in chosen:
            idle[count] = k
            count += 1
            row, value = spread[k].copy(), theta[k]
            for i in range(edges):
                pull = row[i] / row[k] if row[k] > 0 else 0.0
                theta[i] -= pull * value
                for j in range(edges):
                    spread[i, j] -= pull * row[j]
            for i in range(edges):
                spread[i, k] = spread[k, i] = 0
