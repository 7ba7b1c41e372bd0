"""Starting values: guess the covariances of all nodes, latents included, then regress each node on its parents."""

from collections.abc import Sequence
from graphlib import TopologicalSorter

import numpy as np

from engine.sem.model import Array, Solution, Structure


@np.errstate(over="ignore", invalid="ignore")  # a fit starts afresh from values that are not finite
def starting_values(
    structure: Structure, cov: Array, start: Solution | None, origin: Sequence[int] | None
) -> tuple[Array, Array]:
    """B and Ψ. What `start` knows about a node carries over; `origin` is as in `fit_ml`."""
    measured, size = structure.measured, structure.size
    old = list(range(measured)) + [-1] * structure.latents
    if start is None:
        joint = np.zeros((size, size))
        joint[:measured, :measured] = cov
        weights, residuals = np.zeros((size, size)), np.zeros((size, size))
        changed = list(range(size))
    else:
        before = start.structure
        old[measured:] = [k if k < before.size else -1 for k in range(measured, size)] if origin is None else origin
        at = np.array(old)
        joint, weights, residuals = (m.take(at, 0).take(at, 1) for m in (start.joint, start.weights, start.residuals))
        changed = [
            node
            for node, parents in enumerate(structure.parents)
            if old[node] < 0 or {old[parent] for parent in parents} != set(before.parents[old[node]])
        ]
    if new := [node for node in range(measured, size) if old[node] < 0]:
        joint[new], joint[:, new], weights[:, new] = 0, 0, 0
        _extend_with_latents(structure, joint, set(new))

    for node in changed:
        parents = structure.parents[node]
        weights[node] = 0
        if len(parents) == 1:
            weights[node, parents[0]] = joint[node, parents[0]] / max(joint[parents[0], parents[0]], 1e-12)
        elif parents:
            block = joint.take(parents, 0).take(parents, 1) + 1e-9 * np.eye(len(parents))
            weights[node, parents] = np.linalg.solve(block, joint[node, parents])
    rest = np.eye(size) - weights
    residuals = rest @ joint @ rest.T
    np.fill_diagonal(residuals, np.maximum(residuals.diagonal(), 1e-9))
    return weights, residuals


def _extend_with_latents(structure: Structure, joint: Array, new: set[int]) -> None:
    """Fill in each new latent as a common factor of its children, from the bottom of the graph up."""
    children: dict[int, list[int]] = {node: [] for node in sorted(new)}
    for parent, child in sorted(structure.edges):
        if parent in new:
            children[parent].append(child)
    twins: dict[tuple[int, ...], list[int]] = {}
    for latent in TopologicalSorter(children).static_order():
        if latent in new:
            twins.setdefault(tuple(children[latent]), []).append(latent)
    for shared, unit in twins.items():
        pure = [child for child in shared if len(structure.parents[child]) == len(unit)]
        _add_factors(joint, unit, pure if len(pure) > len(unit) else list(shared))


def _add_factors(joint: Array, unit: list[int], children: list[int]) -> None:
    """Each latent is its regression on `children`, under Jöreskog's starting factor solution, plus fresh noise."""
    if children:
        block = joint.take(children, 0).take(children, 1) + 1e-9 * np.eye(len(children))
        precision = np.abs(np.linalg.inv(block).diagonal())
        scale = np.sqrt(precision / max(1 - len(unit) / (2 * len(children)), 0.5))
        values, vectors = np.linalg.eigh(block * scale * scale[:, None])
        count = min(len(unit), len(children))
        values = np.maximum(values[::-1][:count], 1.1)
        mix = scale[:, None] * vectors[:, ::-1][:, :count] * np.sqrt(values - 1) / values
        joint[unit[:count]] = mix.T @ joint[children]
        joint[:, unit[:count]] = joint[unit[:count]].T
    joint[unit, unit] = 1
