"""A solution's parameters in the data's units and standardised, with standard errors by the delta method."""

import numpy as np
from scipy import special

from engine.core.arrays import Array, Indices
from engine.sem.fitter.point import ModelPoint
from engine.sem.model.layout import Layout
from engine.sem.results.inference import Inference

Columns = dict[str, Array]
"""Of `Fit.parameters`, with an entry for each row, and then for each definition."""

_UNKNOWABLE = 1e3
"""A standardised error this large, times √rows, comes from a direction in which the likelihood is flat."""
HALF_WIDTH = float(special.ndtri(0.975))
"""Of a 95% interval, in standard errors."""


def _spreads(layout: Layout, residuals: Array) -> tuple[Indices, Indices, Array, Array]:
    """Each row is multiplied by two spreads, each to a power. A spread is a node's, or after those its residual's.

    As in lavaan, a covariance becomes the correlation of the two residuals, with a node in place of a zero residual.
    """
    size, left = layout.size, layout.size * (residuals.diagonal(0, -2, -1) != 0).reshape(-1, layout.size).any(axis=0)
    pairs = (layout.ops == "~~") & ~layout.variances
    pairs[layout.given] = False
    first, second = layout.u, np.where(layout.in_matrix, layout.v % size, layout.constant)
    sign = np.where(layout.composing, -1.0, 1.0)
    return first + left[first] * pairs, second + left[second] * pairs, -sign, np.where(layout.v >= size, sign, -1.0)


def standardising(layout: Layout, values: Array) -> Array:
    """What each row of a group is multiplied by, to give every node variance 1."""
    total, residuals = layout.matrices(values)
    variances = ((total @ residuals) * total).sum(axis=-1)
    variances[..., layout.constant] = 1
    spreads = np.sqrt(np.concatenate((variances, np.abs(residuals.diagonal(0, -2, -1))), axis=-1))
    first, second, own, other = _spreads(layout, residuals)
    return spreads[..., first] ** own * spreads[..., second] ** other


def _log_gradients(layout: Layout, values: Array, moves: Array) -> Array:
    """Of `standardising`, where what the matrices hold has the gradients `moves`."""
    total, residuals = layout.matrices(values)
    effects = np.concatenate((total, total @ residuals @ total.T), axis=1)
    variances = np.where(np.arange(layout.size) == layout.constant, np.inf, effects[:, layout.size :].diagonal())
    by_node = effects[:, layout.u] * effects[:, layout.v] * (layout.half * layout.in_matrix) / variances[:, None]
    alone = (layout.u == np.arange(layout.size)[:, None]) * layout.variances / (2 * values)
    logs = np.concatenate((by_node, alone))
    logs = np.where(np.isfinite(logs), logs, 0) @ moves
    first, second, own, other = _spreads(layout, residuals)
    return own[:, None] * logs[first] + other[:, None] * logs[second]


def figures(point: ModelPoint) -> tuple[Array, Array]:
    """The values of the rows and the definitions: in the data's units, and standardised."""
    layout, space, values = point.layout, point.space, point.values
    factors = np.concatenate([standardising(layout, group.values) for group in point.groups], axis=-1)
    standard = np.where(np.tile(layout.ops == "~*~", len(point.groups)), 1, np.where(values == 0, 0, values * factors))
    return space.defined(values * space.units), space.defined(standard)


def estimates(inference: Inference) -> Columns:
    """The estimates with their standard errors, which are NaN for a parameter that is not identified."""
    point = inference.point
    layout, space, definitions = point.layout, point.space, point.layout.table.definitions
    (est, std), count = figures(point), len(layout.u)
    se, std_se, size = np.zeros(len(est)), np.zeros(len(est)), len(point.values)
    by_rows = [space.evaluate(one, definitions)[1] for one in (point.values, std[:size] / space.units) if definitions]
    across: tuple[list[Array], list[Array]] = [], []
    for number, group in enumerate(point.groups):
        own, (moves, held) = slice(number * count, (number + 1) * count), inference.moves(number)
        factors, logs = standardising(layout, group.values), _log_gradients(layout, group.values, held)
        standard = (factors[:, None] * moves + std[own, None] * logs) * (layout.ops != "~*~")[:, None]
        standard[~(np.abs(standard) < 1e100)] = 0
        se[own], std_se[own] = inference.errors(number, moves) * layout.units, inference.errors(number, standard)
        if definitions:
            across[0].append(by_rows[0][:, own] @ moves)
            across[1].append(np.nan_to_num(by_rows[1][:, own] / layout.units) @ standard)
    if definitions:
        se[size:], std_se[size:] = map(inference.errors_across, across)

    # A residual correlation is also imprecise where a residual is merely small, so its error is no sign of
    # unidentifiability.
    telling = np.tile((layout.ops != "~1") & ((layout.ops != "~~") | layout.variances), len(point.groups))
    rows = sum(loss.rows for loss in point.losses)
    flat = np.flatnonzero(telling & (std_se[:size] * np.sqrt(rows) > _UNKNOWABLE) & (np.abs(std[:size]) < 10))
    se[flat] = std_se[flat] = std_se[~np.isfinite(std)] = np.nan
    se[np.delete(np.arange(size), space.free)] = 0
    bounds = [(value - HALF_WIDTH * error, value + HALF_WIDTH * error) for value, error in ((est, se), (std, std_se))]
    return columns_of(est, se, std, std_se, *bounds)


def columns_of(
    est: Array, se: Array, std: Array, std_se: Array, interval: tuple[Array, Array], std_interval: tuple[Array, Array]
) -> Columns:
    z = est / np.where(se > 0, se, np.nan)
    found = {"est": est, "se": se, "std": std, "std_se": std_se, "z": z, "pvalue": 2 * special.ndtr(-np.abs(z))}
    names = "ci_lower", "ci_upper", "std_ci_lower", "std_ci_upper"
    return found | dict(zip(names, (*interval, *std_interval), strict=True))
