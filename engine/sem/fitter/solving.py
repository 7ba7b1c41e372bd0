"""Minimise the sum of the groups' losses over the values that a table of parameters allows."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.formats.lavaan_syntax import Constraint
from engine.sem.fitter.optimiser import Solved, descend
from engine.sem.fitter.point import Loss, ModelPoint
from engine.sem.model.layout import Layout, anchors
from engine.sem.model.space import Space

TOLERANCE = 1e-9
"""In χ². It leaves each estimate within 0.00003 standard errors of the optimum."""
RUNAWAY = -10
"""A standardised residual variance below this is taken to be diverging to minus infinity."""


def solve(
    layout: Layout, losses: Sequence[Loss], starts: Iterable[Array], at_least: int = 1, tolerance: float | None = None
) -> Solved:
    """Descend from `at_least` so many of the starts, and from more until one converges."""
    best, tolerance = None, tolerance or _tolerance(layout, losses[0])
    for tried, start in enumerate(starts, 1):
        found = _within_bounds(layout, losses, start, tolerance)
        if found and not found.converged and tried == 1:
            found = _past_the_markers(layout, losses, start, tolerance) or found
        if found and (not best or _rank(found) < _rank(best) - 1e-4):
            best = found
        if best and best.converged and tried >= at_least:
            break
    if best is None:
        raise InputError(
            "No values were found that meet the model's constraints and give a possible covariance matrix. Look for "
            "constraints that contradict each other, and for variances fixed at zero or below."
        )
    return best


def _tolerance(layout: Layout, loss: Loss) -> float:
    """Any remaining gradient enters the observed information times each predictor's mean, which for a year is 1,000
    SDs. So large means need a finer tolerance.
    """
    predictors = slice(layout.constant - len(layout.table.predictors), None)
    return TOLERANCE if loss.offsets is None else TOLERANCE / (loss.offsets[predictors] ** 2).max(initial=1)


def _past_the_markers(layout: Layout, losses: Sequence[Loss], values: Array, tolerance: float) -> Solved | None:
    """Fit without markers, and then rescale each latent. None unless that converges.

    A weak marker cannot otherwise change its sign, as the other loadings would have to pass through infinity.
    """
    table, count = layout.table, len(layout.u)
    markers = [table.block.index(row) for _, row in anchors(table) if row.op in ("=~", "<~")]
    rows = tuple(row._replace(free=True) if at % count in markers else row for at, row in enumerate(table.rows))
    loose = copy.copy(layout)
    loose.table = replace(table, rows=rows, constraints=())
    if not markers or not (found := _descend(loose, losses, values, (), tolerance)) or not found.converged:
        return None
    free, moved = np.array([row.free for row in table.rows]), found.point.values.reshape(-1, count).copy()
    for own, wanted in zip(moved, values.reshape(-1, count), strict=True):
        scales = np.ones(layout.size)
        for at in markers:
            ratio = (own[at] / wanted[at]) ** (-1 if layout.composing[at] else 1) if wanted[at] else 1
            scales[layout.v[at] - layout.size] = scales[layout.u[at]] * ratio
        own *= np.where(layout.in_matrix, layout.rescaling(scales), 1)
    found = _within_bounds(layout, losses, np.where(free, moved.ravel(), values), tolerance)
    return found if found and found.converged else None


def _rank(found: Solved) -> float:
    return float(found.point.misfit) + (0 if found.converged else 1)


def _within_bounds(layout: Layout, losses: Sequence[Loss], values: Array, tolerance: float) -> Solved | None:
    """An inequality that the optimum breaks is imposed as an equality, and released once the fit would move back inside
    it.
    """
    constraints = layout.table.constraints
    held, bounds = [c for c in constraints if c.op == "=="], [c for c in constraints if c.op != "=="]
    signs = np.array([1.0 if c.op == ">" else -1.0 for c in bounds])
    for _ in range(1 + 4 * len(bounds)):
        found = _descend(layout, losses, values, held, tolerance)
        if not found or not bounds:
            return found
        values, space = found.point.values, found.point.space
        gaps, gradients = space.evaluate(values, bounds)
        room = np.nan_to_num(signs * gaps / (np.linalg.norm(gradients, axis=1) + 1e-300), nan=-1)
        if room.min() < -1e-9 and bounds[room.argmin()] not in held:
            held = [*held, bounds[room.argmin()]]
        elif loose := _pulling_away(found.point):
            held = [c for c in held if c is not loose]
        else:
            return found
    return found and Solved(found.point, False)


def _pulling_away(point: ModelPoint) -> Constraint | None:
    space = point.space
    if not space.held:
        return None
    pulls = np.linalg.lstsq(space.normals(point.theta)[1].T, space.by_number(point.row_slopes()))[0]
    pulls *= [{">": 1, "<": -1, "==": 0}[c.op] for c in space.held]
    return space.held[pulls.argmax()] if pulls.max() > 1e-3 else None


def _descend(
    layout: Layout, losses: Sequence[Loss], values: Array, held: Sequence[Constraint], tolerance: float
) -> Solved | None:
    variances, covariances = (np.tile(rows, len(losses)) for rows in (layout.variances, layout.ops == "~~"))
    free = np.array([row.free for row in layout.table.rows])
    for attempt in range(12):
        space = Space(layout, values, held)
        if (point := ModelPoint(layout, losses, space, space.start)).misfit < np.inf:
            break
        values = np.where(free & variances, np.abs(values) + 0.02 * 2**attempt, values)
        values = np.where(free & covariances & ~variances, 0.6 * values, values)
    else:
        return None
    point, converged = descend(point, tolerance)
    return Solved(point, converged and bool(point.standardised_residuals().min() > RUNAWAY))
