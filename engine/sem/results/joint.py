"""The parameters of a category's link, as one size with one test."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from engine.core.arrays import Array, as_correlations
from engine.core.graph import Graph
from engine.sem.model.categories import Blocks
from engine.sem.results.inference import Inference

Link = tuple[str, ...]
"""An edge, or "~~" and the ends of a two-headed one."""


class Joint(NamedTuple):
    """For a category's effect, `size` is the standard deviation of the effects of its values on a standardised column:
    Heise's sheaf coefficient. Its error takes the columns' spreads as known. `p` is Wald's test that all are zero."""

    size: float
    error: float
    p: float


def joint_links(inference: Inference, graph: Graph, blocks: Blocks, columns: Mapping[str, Array]) -> dict[Link, Joint]:
    """For each link of `graph` that has a category at an end, in the first group."""
    links = [link for link in (*graph.edges, *(("~~", *pair) for pair in graph.bidirected)) if blocks.keys() & link]
    if not links:
        return {}
    point, layout, found = inference.point, inference.point.layout, {}
    places = {row.edge or (row.op, *sorted(row[:3:2])): at for at, row in enumerate(layout.table.block)}

    def correlations(name: str) -> Array:
        own = [layout.at[part] for part in blocks.get(name, ())]
        return as_correlations(point.losses[0].moments.cov[np.ix_(own, own)]) if own else np.eye(1)

    for link in links:
        (a, b), directed = link[-2:], len(link) == 2
        pairs = itertools.product(blocks.get(a, [a]), blocks.get(b, [b]))
        rows = [places[pair if directed else ("~~", *sorted(pair))] for pair in pairs]
        values, first = columns["std"][rows], correlations(a)
        factors = values / np.where(values == 0, 1, point.values[rows])
        covariance = inference.covariance(0, factors[:, None] * inference.moves(0)[0][rows])
        pull = np.kron(first if directed else np.linalg.pinv(first), np.linalg.pinv(correlations(b))) @ values
        size = float(np.sqrt(pull @ values))
        found[link] = Joint(size, np.nan, np.nan)
        if np.isfinite(columns["std_se"][rows]).all():
            statistic = values @ np.linalg.pinv(covariance, hermitian=True) @ values
            error = float(np.sqrt(pull @ covariance @ pull) / max(size, 1e-12))
            found[link] = Joint(size, error, float(special.chdtrc(len(rows), statistic)))
    return found
