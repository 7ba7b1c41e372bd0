"""Minimise the sum of the groups' losses over the values that a table of parameters allows."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from engine.core.errors import InputError
from engine.formats.lavaan_syntax import Constraint
from engine.sem.guesses import Loss
from engine.sem.implied import Layout, anchors
from engine.sem.model import Array, Indices
from engine.sem.normal import NormalPoint
from engine.sem.optimiser import Descent
from engine.sem.space import Space
from engine.sem.weighted import WeightedPoint

TOLERANCE = 1e-9
"""In χ². It leaves each estimate within 0.00003 standard errors of the optimum."""
_MOST_ITERATIONS = 200
_SCORING_STEPS = 3
"""Fisher scoring is safe from afar. After this many steps, Newton's method takes over wherever it can."""
RUNAWAY = -10
"""A standardised residual variance below this is on its way to minus infinity."""


class ModelPoint:
    """All groups at one value of the free parameters."""

    def __init__(self, layout: Layout, losses: Sequence[Loss], space: Space, theta: Array, steps: int = 0) -> None:
        self.layout, self.losses, self.space, self.steps = layout, losses, space, steps
        self.theta, self.misfit = theta, np.inf
        self.groups: list[NormalPoint | WeightedPoint] = []
        if np.isfinite(theta).all() and (allowed := space.projected(theta)) is not None:
            self.theta, values = allowed, space.values(allowed).reshape(len(losses), -1)
            self.groups = [loss.at(layout, own) for loss, own in zip(losses, values, strict=True)]
            misfit = sum(group.misfit for group in self.groups)
            self.misfit = misfit if np.isfinite(misfit) else np.inf

    @cached_property
    def values(self) -> Array:
        """Of every row of the table."""
        return np.concatenate([group.values for group in self.groups])

    @cached_property
    def tangent(self) -> Array | None:
        return self.space.tangent(self.theta)

    @cached_property
    def directions(self) -> Array:
        """How each row moves along each direction that is open: rows by directions."""
        return self.space.spread if self.tangent is None else self.space.spread @ self.tangent

    @cached_property
    def parts(self) -> list[tuple[Indices, Array]]:
        """For each group, its free rows and their part of `directions`."""
        count, free = len(self.layout.u), self.space.free
        owns = (free[free // count == group] for group in range(len(self.groups)))
        return [(own % count, self.directions[own]) for own in owns]

    def matrix(self, kind: str) -> Array:
        """The sum of one of the groups' matrices, such as "expected", along the open directions."""
        total = np.zeros((self.directions.shape[1],) * 2)
        for group, (rows, directions) in zip(self.groups, self.parts, strict=True):
            if len(rows):
                used = np.flatnonzero(directions.any(axis=0))
                own = directions[:, used]
                total[np.ix_(used, used)] += own.T @ getattr(group, kind)(rows) @ own
        return total

    def quadratic(self) -> tuple[Array, Array]:
        slope = np.zeros(self.directions.shape[1])
        for group, (rows, directions) in zip(self.groups, self.parts, strict=True):
            slope += group.slope(rows) @ directions if len(rows) else 0
        if self.steps >= _SCORING_STEPS and isinstance(self.groups[0], NormalPoint):
            curvature = self.matrix("observed")
            root, failed = lapack.dpotrf(curvature)
            if not failed and (root.diagonal() ** 2 > 1e-5 * curvature.diagonal()).all():
                return slope, curvature
        return slope, self.matrix("scoring")

    def moved(self, step: Array) -> "ModelPoint":
        theta = self.theta + (step if self.tangent is None else self.tangent @ step)
        return ModelPoint(self.layout, self.losses, self.space, theta, self.steps + 1)

    def standardised_residuals(self) -> Array:
        """Each node's residual variance as a share of the size of its whole one: groups by nodes."""
        shares = []
        for group in self.groups:
            total, residuals = self.layout.matrices(group.values)
            whole = np.abs(((total @ residuals) * total).sum(axis=1))
            shares.append(residuals.diagonal() / np.maximum(whole, 1e-12))
        return np.array(shares)


@dataclass(frozen=True, eq=False)
class Solved:
    point: ModelPoint
    converged: bool


def solve(layout: Layout, losses: Sequence[Loss], starts: Iterable[Array], at_least: int = 1) -> Solved:
    """Descend from `at_least` so many of the starts, and from more until one converges."""
    best = None
    with np.errstate(all="ignore"):
        for tried, start in enumerate(starts, 1):
            found = _within_bounds(layout, losses, start)
            if found and not found.converged and tried == 1:
                found = _past_the_markers(layout, losses, start) or found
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


def _past_the_markers(layout: Layout, losses: Sequence[Loss], values: Array) -> Solved | None:
    """A weak marker cannot change its sign, as the other loadings would pass through infinity. So let go of the
    markers, descend, and scale each latent back. None unless that converges."""
    table, count = layout.table, len(layout.u)
    markers = [table.block.index(row) for _, row in anchors(table) if row.op == "=~"]
    rows = tuple(row._replace(free=True) if at % count in markers else row for at, row in enumerate(table.rows))
    loose = copy.copy(layout)
    loose.table = replace(table, rows=rows, constraints=())
    if not markers or not (found := _descend(loose, losses, values, ())) or not found.converged:
        return None
    free, moved = np.array([row.free for row in table.rows]), found.point.values.reshape(-1, count).copy()
    for own, wanted in zip(moved, values.reshape(-1, count), strict=True):
        scales = np.ones(layout.size)
        for at in markers:
            scales[layout.v[at] - layout.size] = scales[layout.u[at]] * own[at] / wanted[at] if wanted[at] else 1
        own *= np.where(layout.in_matrix, layout.rescaling(scales), 1)
    found = _within_bounds(layout, losses, np.where(free, moved.ravel(), values))
    return found if found and found.converged else None


def _rank(found: Solved) -> float:
    return found.point.misfit + (0 if found.converged else 1)


def _within_bounds(layout: Layout, losses: Sequence[Loss], values: Array) -> Solved | None:
    """An inequality that the optimum breaks is held as an equality, and let go once the fit pulls away from it."""
    constraints = layout.table.constraints
    held, bounds = [c for c in constraints if c.op == "=="], [c for c in constraints if c.op != "=="]
    signs = np.array([1.0 if c.op == ">" else -1.0 for c in bounds])
    for _ in range(1 + 4 * len(bounds)):
        found = _descend(layout, losses, values, held)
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
    space, count = point.space, len(point.layout.u)
    if not space.held:
        return None
    slopes = np.zeros((len(point.groups), count))
    for slope, group, (rows, _) in zip(slopes, point.groups, point.parts, strict=True):
        slope[rows] = group.slope(rows)
    normals = space.evaluate(point.values, space.held)[1] @ space.spread
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    pulls = np.linalg.lstsq(normals.T, slopes.ravel() @ space.spread)[0]
    pulls *= [{">": 1, "<": -1, "==": 0}[c.op] for c in space.held]
    return space.held[pulls.argmax()] if pulls.max() > 1e-3 else None


def _descend(layout: Layout, losses: Sequence[Loss], values: Array, held: Sequence[Constraint]) -> Solved | None:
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
    descent = Descent(point, least_damping=1e-12)
    converged = descent.settle(max(TOLERANCE, 1e-13 * sum(loss.rows for loss in losses)), _MOST_ITERATIONS)
    converged = converged and descent.point.standardised_residuals().min() > RUNAWAY
    return Solved(_with_exact_means(descent) if converged else descent.point, converged)


def _with_exact_means(descent: Descent[ModelPoint]) -> ModelPoint:
    """The loss is quadratic in the intercepts, so one step takes away all the slope that is left in them.

    The observed information holds that slope times each predictor's mean, which for a year is thousands of SDs.
    """
    point, step = descent.point, np.zeros_like(descent.slope)
    intercepts = np.tile(point.layout.ops == "~1", len(point.groups))
    means = ~point.directions[~intercepts].any(axis=0)
    if not means.any() or not point.layout.table.exogenous:
        return point
    step[means] = np.linalg.lstsq(point.matrix("expected")[np.ix_(means, means)], descent.slope[means])[0]
    moved = point.moved(step)
    return moved if moved.misfit < point.misfit + TOLERANCE else point
