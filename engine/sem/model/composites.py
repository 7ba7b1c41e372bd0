"""Composites, as lavaan has them: `c <~ a + b` is exactly wᵀx, and its indicators meet the rest only through it.

That is a factor with the loadings λ = Sw / wᵀSw, the variance wᵀSw, and residuals that make up the indicators' own
covariances S (Schuberth, Henseler and Dijkstra 2018). So the matrices hold that factor, row for row: a loading in place
of each weight, and a residual covariance in place of each of S.
"""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import Array, Indices
from engine.sem.model.layout import Layout
from engine.sem.model.space import TINY, Part

_NUDGE = 1e-6


def as_loadings(layout: Layout, values: Array) -> Array:
    """What the matrices hold for one group's values, which may be a stack, and complex."""
    if not layout.composites:
        return values
    found, variances, means = values.copy(), [], []
    for weights, within, intercepts in layout.composites.values():
        w, cov = values[..., weights], values[..., within]
        shared = (cov @ w[..., None])[..., 0]
        variances.append(variance := (w * shared).sum(axis=-1, keepdims=True))
        loadings = found[..., weights] = shared / variance
        found[..., within] = cov - loadings[..., None] * shared[..., None, :]
        if len(intercepts):
            means.append((w * values[..., intercepts]).sum(axis=-1, keepdims=True))
            found[..., intercepts] -= loadings * means[-1]

    # A composite's own residual variance and intercept make up what its causes leave.
    nodes, own = list(layout.composites), layout.follows
    found[..., own] = 0
    total, residuals = layout.matrices(found)
    reach, among = total[..., nodes, :], total[..., nodes, :][..., nodes]
    left = np.concatenate(variances, axis=-1) - ((reach @ residuals) * reach).sum(axis=-1)
    found[..., own & layout.variances] = np.linalg.solve(among**2, left[..., None])[..., 0]
    if means:
        left = np.concatenate(means, axis=-1) - reach[..., layout.constant]
        found[..., own & ~layout.variances] = np.linalg.solve(among, left[..., None])[..., 0]
    return found


def _jacobian(layout: Layout, values: Array, rows: Indices) -> Array:
    """Of `as_loadings`: all rows by these."""
    return as_loadings(layout, values[..., None, :] + 1j * TINY * np.eye(len(layout.u))[rows]).imag.mT / TINY


def chained(layout: Layout, values: Array, part: Part) -> Part:
    """How the matrices move, if the table's rows move as `part` says."""
    if not layout.composites:
        return part
    return Part(np.arange(len(layout.u)), _jacobian(layout, values, part.rows) @ part.directions)


def bend(layout: Layout, values: Array, rows: Indices, slope: Callable[[Indices], Array]) -> Array:
    """The second derivatives of `as_loadings` by these rows, weighted by the `slope` of the loss by all rows."""
    slopes, nudges = slope(np.arange(len(values))), _NUDGE * np.eye(len(values))[rows]
    here = slopes @ _jacobian(layout, values, rows)
    found = np.array([slopes @ _jacobian(layout, values + nudge, rows) - here for nudge in nudges]) / _NUDGE
    return (found + found.T) / 2
