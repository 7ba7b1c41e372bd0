"""Which edges and latents of a fitted graph are not worth having: the insignificant, and the significant but slight.

With enough rows every small cross-loading of a real questionnaire is significant, and a graph that holds them all
teaches nothing. So an indicator's further edges must be sizeable, and so must a latent's own part.
"""

import numpy as np

from engine.search.fitting import Fitted
from engine.search.model import CHOICE, Group, Link, Model
from engine.search.moves import links

SIZEABLE = 0.3
"""A standardised weight."""
SIZEABLE_BESIDE_NOISE = 0.42
"""The same against the child's own noise alone: for a child with half its variance explained, the two agree."""


def slight_edges(model: Model, fitted: Fitted) -> list[int]:
    """Positions in the sorted edges of those that touch an indicator, are not its main loading, and are small."""
    solution, columns = fitted.solution, model.columns
    weights, noise = np.abs(solution.weights), np.sqrt(solution.residuals.diagonal())
    if not model.latents:
        return []
    main = np.where(weights[:columns, columns:].any(axis=1), weights[:columns, columns:].argmax(axis=1) + columns, -1)
    return [
        i
        for i, (parent, child) in enumerate(solution.structure.edges)
        if weights[child, parent] < min(SIZEABLE, SIZEABLE_BESIDE_NOISE * noise[child])
        and ((child < columns and main[child] not in (-1, parent)) or (parent < columns and main[parent] >= 0))
        and len(model.unit[model.nodes[parent]] + model.unit[model.nodes[child]]) == 2
    ]


def clutter(model: Model, fitted: Fitted) -> float:
    """A penalty that takes back what slight edges and slight latents have gained."""
    solution = fitted.solution
    noise = np.sqrt(solution.residuals.diagonal())
    own_part = (np.abs(solution.weights) * noise / noise[:, None]).max(axis=0)[model.columns :]
    slight = slight_edges(model, fitted)
    edges = np.minimum(fitted.wald[slight], solution.rows * SIZEABLE_BESIDE_NOISE**2).sum() if slight else 0.0
    return 1.5 * float(edges) + solution.rows * SIZEABLE_BESIDE_NOISE**4 * 2 * int(
        (own_part < SIZEABLE_BESIDE_NOISE).sum()
    )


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
    slight = slight_edges(model, fitted)
    idle: list[Link] = []
    loss = 0.0
    while edges:
        variances = spread.diagonal()
        alone = np.where(variances > 0, theta**2 / np.maximum(variances, 1e-300), np.inf)
        wald = np.where(single, alone, np.inf)
        options = [(wald.min() - price, [int(wald.argmin())], wald.min())]
        options += [(-1 / (1 + wald[i]), [i], wald[i]) for i in slight if wald[i] < np.inf]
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
