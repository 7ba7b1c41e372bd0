"""Which edges of a fitted graph do no work, by their Wald statistics."""

import numpy as np

from engine.search.fitting import Fitted
from engine.search.model import CHOICE, Group, Link, Model
from engine.search.moves import links


def pruned(model: Model, fitted: Fitted, price: float) -> tuple[Model | None, float]:
    """The graph without its idle edges, if it has any, and about how much misfit that adds.

    Twin latents lose an edge together, or else each its own, which turns one unit into overlapping ones.
    """
    ways = [model.unit_edges]
    if any(len(upper) > 1 for upper, _ in model.unit_edges):
        ways.append([((parent,), lower) for upper, lower in model.unit_edges for parent in upper])
    options = []
    for bundles in ways:
        idle, loss = _idle_edges(model, fitted, price, bundles)
        if idle and (smaller := model.edited(idle)):
            options.append((smaller, loss))
    return min(options, key=lambda option: option[1] + price * option[0].size, default=(None, 0.0))


def thinned(model: Model, fitted: Fitted, price: float) -> list[Link]:
    """The edges that are idle when each latent of a unit is judged by itself."""
    return _idle_edges(model, fitted, price, [])[0]


def _idle_edges(
    model: Model, fitted: Fitted, price: float, pairs: list[tuple[Group, Group]]
) -> tuple[list[Link], float]:
    """The edges to drop, one bundle after another as Wald statistics direct."""
    edges = sorted(model.edges)
    at = {edge: i for i, edge in enumerate(edges)}
    theta, spread = fitted.theta[: len(edges)].copy(), fitted.uncertainty.copy()
    bundles = [[at[edge] for edge in sorted(links(*pair))] for pair in pairs if len(pair[0] + pair[1]) > 2]
    single = np.ones(len(edges), bool)
    single[[i for bundle in bundles for i in bundle]] = False
    idle: list[Link] = []
    loss = 0.0
    while edges:
        variances = spread.diagonal()
        alone = np.where(variances > 0, theta**2 / np.maximum(variances, 1e-200), np.inf)
        wald = np.where(single, alone, np.inf)
        options = [(wald.min() - price, [int(wald.argmin())], wald.min())]
        for bundle in bundles:
            if all(alone[i] < price * len(bundle) for i in bundle):
                size = theta[bundle] @ np.linalg.solve(
                    spread.take(bundle, 0).take(bundle, 1) + np.diag(1e-9 * variances[bundle]), theta[bundle]
                )
                options.append((size - price * (CHOICE + (1 - CHOICE) * len(bundle)), bundle, size))
        change, chosen, size = min(options)
        if not change < 0:
            break
        idle += [edges[i] for i in chosen]
        loss += size
        # The other weights take up what they can of a dropped one's work.
        for i in chosen:
            if spread[i, i] > 0:
                pull = spread[i] / spread[i, i]
                theta -= pull * theta[i]
                spread -= np.outer(pull, spread[i])
            spread[i], spread[:, i] = 0, 0
    return idle, loss
