"""A solution's parameters in the data's units and standardised, with standard errors by the delta method."""

import numpy as np
from scipy import special

from engine.sem.implied import Layout
from engine.sem.inference import Inference
from engine.sem.model import Array

_UNKNOWABLE = 1e3
"""A standardised error this large, times √rows, comes from a direction in which the likelihood is flat."""


def standardising(layout: Layout, values: Array, gradients: bool = True) -> tuple[Array, Array]:
    """What each row of a group is multiplied by to give every node variance 1, and the gradients of its logarithm.

    As in lavaan, a covariance becomes the correlation of the two residuals, with a node in place of a zero residual.
    """
    total, residuals = layout.matrices(values)
    effects = np.concatenate((total, total @ residuals @ total.T), axis=1)
    size, (u, v), ops = layout.size, (layout.u, layout.v), layout.ops
    variances = effects[:, size:].diagonal().copy()
    variances[layout.constant] = 1

    # Each row is divided by one spread, and then divided or multiplied by a second.
    pairs, left = (ops == "~~") & ~layout.variances, size * (residuals.diagonal() != 0)
    spreads = np.sqrt(np.append(variances, np.abs(residuals.diagonal())))
    first, second = u, np.where(layout.in_matrix, v % size, layout.constant)
    first, second = first + left[first] * pairs, second + left[second] * pairs
    power = np.where(v >= size, 1.0, -1.0)
    factors = spreads[second] ** power / spreads[first]
    if not gradients:
        return factors, np.empty(0)
    by_node = effects[:, u] * effects[:, v] * (layout.half * layout.in_matrix) / variances[:, None]
    own = (u == np.arange(size)[:, None]) * layout.variances / (2 * np.where(values == 0, np.inf, values))
    logs = np.concatenate((by_node, own))
    logs[~np.isfinite(logs)] = 0
    return factors, power[:, None] * logs[second] - logs[first]


def estimates(inference: Inference) -> dict[str, Array]:
    """Columns with an entry for each row, and then for each definition. An error is NaN if nothing settles it."""
    point = inference.point
    layout, space, values, moves = point.layout, point.space, point.values, inference.moves
    count, definitions = len(layout.u), layout.table.definitions
    with np.errstate(all="ignore"):
        standard, standard_moves = np.empty_like(values), np.empty_like(moves)
        for first in range(0, len(values), count):
            own = slice(first, first + count)
            factors, logs = standardising(layout, values[own])
            standard[own] = np.where(values[own] == 0, 0, values[own] * factors)
            standard_moves[own] = np.nan_to_num(factors)[:, None] * moves[own] + np.nan_to_num(standard[own, None]) * (
                logs @ moves[own]
            )
        scales = np.tile(layout.ops == "~*~", len(point.losses))
        standard[scales], standard_moves[scales] = 1, 0
        standard_moves[~np.isfinite(standard_moves) | (np.abs(standard_moves) > 1e100)] = 0
        still = np.array([not row.free for row in layout.table.rows])
        columns = {
            "est": values * space.units,
            "se": np.where(still, 0, inference.errors(moves) * space.units),
            "std": standard,
            "std_se": np.where(np.isfinite(standard), inference.errors(standard_moves), np.nan),
        }
        rows = sum(loss.rows for loss in point.losses)
        # A residual correlation is also unsure where a residual is merely small, so its error is no sign.
        telling = (layout.ops != "~1") & ((layout.ops != "~~") | layout.variances)
        flat = (columns["std_se"] * np.sqrt(rows) > _UNKNOWABLE) & np.tile(telling, len(point.losses))
        flat &= np.abs(standard) < 10
        columns["se"][flat & ~still] = columns["std_se"][flat] = np.nan
        if definitions:
            raw, gradients = space.evaluate(values, definitions)
            unitless, unit_gradients = space.evaluate(standard / space.units, definitions)
            more = (raw, inference.errors(gradients @ moves), unitless)
            more_se = inference.errors(np.nan_to_num(unit_gradients / space.units) @ standard_moves)
            columns = {
                name: np.append(old, new) for (name, old), new in zip(columns.items(), (*more, more_se), strict=True)
            }
        est, se = columns["est"], columns["se"]
        z = np.where(se > 0, est / se, np.nan)
        half = special.ndtri(0.975) * se
        return columns | {
            "z": z,
            "pvalue": 2 * special.ndtr(-np.abs(z)),
            "ci_lower": est - half,
            "ci_upper": est + half,
        }
