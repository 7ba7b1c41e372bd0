"""Decide whether the covariances of the measured nodes identify an effect, if relations are linear.

They can where no adjustment does: by an instrument, by a front door, or by a latent's indicators. They do if, at random
weights, the effect's gradient is a combination of the covariances' gradients.
"""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import Array
from engine.core.graph import Graph

MOST_EDGES = 500
"""The test takes a matrix with a row and a column for each edge, so on a larger graph it waits for a fit."""


class Settled(NamedTuple):
    total: bool
    direct: bool


def settled(graph: Graph, cause: str, outcome: str) -> Settled:
    """A latent cause or outcome has the unit of a child, so one weight of each counts as known."""
    model, rng = graph.expanded(), np.random.default_rng(0)
    at, size = {name: number for number, name in enumerate(model.nodes)}, len(model.nodes)
    tails, heads = np.array([(at[a], at[b]) for a, b in model.edges]).T
    weights = np.zeros((size, size))
    weights[heads, tails] = rng.uniform(0.5, 1, len(heads)) / np.bincount(heads)[heads]
    total = np.linalg.inv(np.eye(size) - weights)
    cov = total * rng.uniform(0.5, 1.5, size) @ total.T

    def of_weight(tail: str, head: str) -> Array:
        return np.append((tails == at[tail]) & (heads == at[head]), np.zeros(size))

    # Random combinations of the covariances stand for them all.
    a, b = rng.normal(size=(2, len(heads) + size + 10, size)) * np.isin(model.nodes, model.measured)
    by_edge = (a @ total)[:, heads] * (b @ cov)[:, tails] + (b @ total)[:, heads] * (a @ cov)[:, tails]
    known = [*np.hstack([by_edge, (a @ total) * (b @ total)])]
    for latent in {cause, outcome}.intersection(model.latents):
        children = sorted(model.children(latent), key=lambda name: (name in model.latents, len(model.parents(name))))
        known += [of_weight(latent, child) for child in children if child != outcome][:1]
    whole = np.append(total[at[outcome], heads] * total[tails, at[cause]], np.zeros(size))
    wanted, seen = np.column_stack([whole, of_weight(cause, outcome)]), np.transpose(known)
    left = np.linalg.norm(seen @ np.linalg.lstsq(seen, wanted, 1e-11)[0] - wanted, axis=0)
    return Settled(*(left <= 1e-7 * np.linalg.norm(wanted, axis=0)).tolist())
