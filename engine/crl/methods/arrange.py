"""Assign independent noises to the graph's sources, and rebuild the sources from them.

The likelihood leaves two things open. A hidden source may be swapped with the noise of an observed child, and a
multiple of a parent may be added to a hidden source. The graph settles some of these cases, since a source's noise must
not affect a source that does not descend from it. The rest are settled by a convention, and not by evidence: prefer the
sources whose effects on x are most nearly orthogonal (independent mechanism analysis, Gresele et al. 2021).

Sources are arrays of rows × coordinates. `effects` holds ∂x/∂z at some rows, as rows × features × coordinates. Each
function returns the matrix that takes the old coordinates to the new.
"""

import itertools
from collections.abc import Mapping
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.core.arrays import Array
from engine.crl.linear import correlations, residuals
from engine.crl.structure import Structure

# How much the convention counts beside the evidence, which is roughly in nats a row.
CONVENTION = 0.03
# A set of auxiliaries does not say which noises depend on it. But it was chosen because the hidden sources do, so a
# noise that clearly depends on it gets this bonus for being a hidden source's. That is enough to break a near-tie.
MOVED, CLEAR_GAIN = 0.018, 0.03
GRAPH_WEIGHT = 100.0
MAX_SWEEPS = 6


def name(structure: Structure, z: Array, outside: Mapping[str, Array], effects: Array, unmixing: Array | None) -> Array:
    """`assign` the noises of `unmixing` or, if the coordinates are sources already, only `straighten` them.

    `outside` has a column for each observed source outside x.
    """
    if outside:
        z = residuals(z, np.hstack(list(outside.values())))
    return straighten(structure, z, effects) if unmixing is None else assign(structure, z, unmixing, effects, outside)


def assign(structure: Structure, z: Array, unmixing: Array, effects: Array, outside: Mapping[str, Array]) -> Array:
    """Match each noise (a row of `unmixing`) with the source that it fits best, and rebuild the hidden sources."""
    size, hidden, upstream = structure.size, structure.hidden, structure.upstream
    open_nodes = [node for node in range(size) if node not in upstream]
    covariance = np.cov(z.T) + 1e-9 * np.eye(size)
    noises = unmixing.copy()
    noises[open_nodes] -= (
        noises[open_nodes]
        @ covariance[:, upstream]
        @ np.linalg.solve(covariance[np.ix_(upstream, upstream)], np.eye(size)[upstream])
    )
    noises /= np.sqrt(np.diag(noises @ covariance @ noises.T))[:, None]
    gains = _scale_gains(structure, z, z @ noises.T, outside)
    inputs = {node: _inputs(structure, node) for node in open_nodes if node not in hidden}

    @cache
    def judge(owners: tuple[int, ...]) -> tuple[float, Array]:
        noise_of = dict(zip(open_nodes, owners, strict=True))
        matrix = np.eye(size)
        matrix[hidden] = noises[[noise_of[node] for node in hidden]]
        if abs(np.linalg.det(matrix @ covariance @ matrix.T)) < 1e-4 * abs(np.linalg.det(covariance)) / np.prod(
            np.diag(covariance)[hidden]
        ):
            return np.inf, matrix
        cost = -sum(gains[noise, node] for node, noise in noise_of.items())
        for node, parents in inputs.items():
            left = matrix[node] - _weights(matrix @ covariance @ matrix.T, node, parents) @ matrix
            cost += 1 - (left @ covariance @ noises[noise_of[node]]) ** 2 / (left @ covariance @ left)
        moved = effects @ np.linalg.inv(matrix)
        shear = _shear(structure, matrix @ covariance @ matrix.T, moved, repair=True)
        return cost + CONVENTION * _obliqueness(moved @ np.linalg.inv(shear)), shear @ matrix

    # Start from the noises that reach the fewest non-descendants, then swap pairs while that helps.
    reach = (noises @ covariance / np.sqrt(np.diag(covariance))) ** 2
    costs = -gains
    for node in open_nodes:
        below = _descendants(structure, node)
        costs[:, node] += reach[:, [other for other in structure.observed if other not in below]].sum(axis=1)
        if node not in hidden:
            costs[:, node] -= 0.05 * np.log(reach[:, node] + 1e-6)
    first = linear_sum_assignment(costs[np.ix_(open_nodes, open_nodes)].T)[1]
    best = min(tuple(open_nodes), tuple(open_nodes[i] for i in first), key=lambda owners: judge(owners)[0])
    for _ in range(MAX_SWEEPS):
        before = best
        for i, j in itertools.combinations(range(len(best)), 2):
            swapped = list(best)
            swapped[i], swapped[j] = best[j], best[i]
            best = min(best, tuple(swapped), key=lambda owners: judge(owners)[0])
        if best == before or len(best) > 16:
            break
    return _unit_hidden(structure, judge(best)[1], covariance)


def straighten(structure: Structure, z: Array, effects: Array) -> Array:
    """Add to the hidden sources those multiples of their parents that the convention prefers and the graph allows."""
    covariance = np.cov(z.T) + 1e-9 * np.eye(structure.size)
    unit = _unit_hidden(structure, np.eye(structure.size), covariance)
    shear = _shear(structure, unit @ covariance @ unit, effects @ np.linalg.inv(unit), repair=False)
    return _unit_hidden(structure, shear @ unit, covariance)


def _shear(structure: Structure, covariance: Array, effects: Array, repair: bool) -> Array:
    """For each parent p, the multiples of p to add to its hidden children.

    An observed source that is not p's child must depend on p only through hidden sources. With `repair` the multiples
    are chosen to make that true, and otherwise to keep it true.
    """
    hidden, parents = structure.hidden, structure.parents
    weights = {node: _weights(covariance, node, _inputs(structure, node)) for node in structure.observed}
    lengths = np.linalg.norm(effects, axis=1) + 1e-12
    step = np.zeros((structure.size, structure.size))
    for parent in structure.order:
        children = [node for node in hidden if parent in parents[node]]
        if not children:
            continue
        # Rows where x moves little count as much as the others.
        emphasis = 1 / (lengths[:, parent] * lengths[:, children].mean(axis=1))
        theirs = effects[:, :, children] * np.sqrt(emphasis)[:, None, None]
        left = np.einsum("nfi,nfj->ij", theirs, theirs) / len(effects)
        right = np.einsum("nfi,nf->i", theirs, effects[:, :, parent] * np.sqrt(emphasis)[:, None]) / len(effects)
        for node, weight in weights.items():
            if node != parent and parent not in parents[node]:
                row = weight[children] / np.sqrt(covariance[node, node])
                left += GRAPH_WEIGHT * np.outer(row, row)
                right += GRAPH_WEIGHT * row * weight[parent] / np.sqrt(covariance[node, node]) * repair
        step[children, parent] = np.linalg.solve(left + 1e-9 * np.eye(len(children)), right)
    return np.eye(structure.size) + step


def _inputs(structure: Structure, node: int) -> list[int]:
    """The node's parents, and through each hidden one, that one's."""
    found = set(structure.parents[node])
    hidden = structure.hidden
    for other in reversed(structure.order):
        if other in found and other in hidden:
            found.update(structure.parents[other])
    return sorted(found)


def _descendants(structure: Structure, node: int) -> set[int]:
    found = {node}
    for other in structure.order:
        if found.intersection(structure.parents[other]):
            found.add(other)
    return found


def _weights(covariance: Array, node: int, inputs: list[int]) -> Array:
    weights = np.zeros(len(covariance))
    weights[inputs] = np.linalg.solve(covariance[np.ix_(inputs, inputs)], covariance[inputs, node])
    return weights


def _scale_gains(structure: Structure, z: Array, noises: Array, outside: Mapping[str, Array]) -> Array:
    """How much of each noise's size (rows) the observed parents of each source (columns) explain."""
    sizes = np.abs(noises - noises.mean(axis=0))
    # A noise that is a cause of a parent is predicted by that parent for this reason alone.
    drives = np.abs(correlations(noises, z)) > 0.1

    @cache
    def gain(noise: int, parents: tuple[int, ...], context: tuple[str, ...]) -> float:
        given = np.hstack([z[:, parents], *(outside[name] for name in context)])
        return 1 - residuals(sizes[:, noise], given).var() / sizes[:, noise].var() if given.size else 0

    gains = np.zeros((structure.size, structure.size))
    for noise, node in np.ndindex(gains.shape):
        movers = tuple(one for one in structure.movers(node) if not drives[noise, one])
        gains[noise, node] = gain(noise, movers, structure.context[node])
    if not structure.whole:
        gains[:, structure.hidden] += MOVED * np.tanh(gains[:, structure.hidden] / CLEAR_GAIN)
    return gains


def _obliqueness(effects: Array) -> float:
    """0 when the effects are at right angles in every row, and more the less they are."""
    lengths = np.linalg.norm(effects, axis=1) + 1e-12
    return float(np.mean(np.log(lengths).sum(axis=1) - np.linalg.slogdet(effects)[1]))


def _unit_hidden(structure: Structure, matrix: Array, covariance: Array) -> Array:
    scaled = matrix.copy()
    scaled[structure.hidden] /= np.sqrt(np.diag(matrix @ covariance @ matrix.T))[structure.hidden, None]
    return scaled
