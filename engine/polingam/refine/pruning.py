"""Which edges and latents of a fitted graph are not worth having: the insignificant, and the significant but slight.

With enough rows every small cross-loading of a real questionnaire is significant, and a graph that holds them all
teaches nothing. So an indicator's further edges must be sizeable, and so must a latent's own part.
"""

import numpy as np

from engine.polingam.refine.fitting import Fitted
from engine.polingam.refine.model import CHOICE, Link, Model
from engine.polingam.refine.moves import links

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


def idle_edges(model: Model, fitted: Fitted, price: float) -> tuple[list[Link], float]:
    """The edges to drop, one after another as Wald statistics direct, and about how much misfit that would add."""
    edges = sorted(model.edges)
    theta, spread = fitted.theta[: len(edges)].copy(), fitted.uncertainty.copy()
    bundles = [
        [edges.index(e) for e in sorted(links(*pair))] for pair in model.unit_edges if len(pair[0] + pair[1]) > 2
    ]
    single = np.array([len(model.unit[a] + model.unit[b]) == 2 for a, b in edges])
    slight = slight_edges(model, fitted)
    idle: list[Link] = []
    loss = 0.0
    while edges:
        variances = spread.diagonal()
        wald = np.where(single & (variances > 0), theta**2 / np.maximum(variances, 1e-300), np.inf)
        options = [(wald.min() - price, [int(wald.argmin())], wald.min())]
        options += [(-1 / (1 + wald[i]), [i], wald[i]) for i in slight if wald[i] < np.inf]
        for bundle in bundles:
            if variances[bundle].min() > 0 and (theta[bundle] ** 2 / variances[bundle]).max() < price * len(bundle):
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
