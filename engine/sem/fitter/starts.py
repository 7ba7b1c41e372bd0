"""Starting values: guess the covariances of all nodes, latents included, then regress each node on its parents."""

from collections.abc import Collection, Iterable, Sequence
from graphlib import TopologicalSorter

import numpy as np

from engine.core.arrays import Array

Parents = Sequence[list[int]]
"""Of each node, with no loop."""


def regress(parents: Parents, joint: Array, weights: Array, nodes: Iterable[int]) -> tuple[Array, Array]:
    """`weights`, with new ones for these nodes, and the covariances of the residuals that they leave of `joint`."""
    for node in nodes:
        own = parents[node]
        weights[node] = 0
        if len(own) == 1:
            weights[node, own[0]] = joint[node, own[0]] / max(joint[own[0], own[0]], 1e-12)
        elif own:
            block = joint.take(own, 0).take(own, 1) + 1e-9 * np.eye(len(own))
            weights[node, own] = np.linalg.solve(block, joint[node, own])
    rest = np.eye(len(joint)) - weights
    residuals = rest @ joint @ rest.T
    np.fill_diagonal(residuals, np.maximum(residuals.diagonal(), 1e-9))
    return weights, residuals


def add_latents(parents: Parents, joint: Array, new: Collection[int]) -> None:
    """Fill in each new latent as a common factor of its children, from the bottom of the graph up."""
    children: dict[int, list[int]] = {node: [] for node in sorted(new)}
    for child, own in enumerate(parents):
        for parent in own:
            if parent in children:
                children[parent].append(child)
    twins: dict[tuple[int, ...], list[int]] = {}
    for latent in TopologicalSorter(children).static_order():
        if latent in children:
            twins.setdefault(tuple(children[latent]), []).append(latent)
    for shared, unit in twins.items():
        pure = [child for child in shared if len(parents[child]) == len(unit)]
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
