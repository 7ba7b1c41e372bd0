"""The optimiser of every fit: Fisher scoring and then Newton's method, with Levenberg-Marquardt damping.

The damping ignores unidentified directions, such as a latent's scale, so none needs to be fixed.
"""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import Array, Flags
from engine.sem.fitter.blocks import Arrowhead
from engine.sem.fitter.point import ModelPoint

_LEAST_DAMPING, _MOST_DAMPING = 1e-12, 100
_MOST_STEPS = 200
_LENGTHS = (1, 0.4, 0.12, 0.03)
STALLED = 1e-3
"""A descent that can go no further has converged if no more than this much χ² is left to gain."""
_ROUNDING = 1e-11
"""The rounding error of the misfit, for each row. A step whose predicted gain is smaller is
accepted without a check.
"""


class Solved(NamedTuple):
    point: ModelPoint
    converged: bool


def descend(point: ModelPoint, tolerance: float, positive: Flags | None = None) -> Solved:
    """Minimise until an undamped step predicts a gain in χ² below `tolerance`. The `positive` parameters stay at zero
    or above.
    """
    damping, before = _LEAST_DAMPING, np.inf
    scoring_steps = max(loss.scoring_steps for loss in point.losses)
    rounding = _ROUNDING * sum(loss.rows for loss in point.losses)
    for steps in range(_MOST_STEPS + 1):
        curvature = _curvature(point, newton=positive is None and steps >= scoring_steps)
        step, promise = _step(point, curvature, damping, positive)
        left = promise
        if damping > _LEAST_DAMPING and (promise < max(tolerance, rounding) or damping > _MOST_DAMPING):
            left = abs(_step(point, curvature, _LEAST_DAMPING, positive)[1])
        if left < tolerance or before <= left < rounding:
            last = point.moved(step)
            return Solved(last if last.misfit < point.misfit + rounding else point, True)
        if damping > _MOST_DAMPING:
            return Solved(point, bool(left < STALLED))
        for length in _LENGTHS:
            trial = point.moved(length * step)
            if point.misfit - trial.misfit > (0.1 * length * promise if left > rounding else -rounding):
                point = trial
                break
        damping = max(damping / 10, _LEAST_DAMPING) if length == 1 else max(damping * 10, 1e-5 / length)
        before = left
    return Solved(point, False)


def _curvature(point: ModelPoint, newton: bool) -> Arrowhead:
    """Fisher scoring is safe far from the optimum. Later Newton's method takes over wherever its matrix is clearly
    definite.
    """
    if newton and not point.layout.composites:
        curvature = point.matrix("observed")
        if np.isfinite(curvature.solve(point.slope, -1e-6 * np.abs(curvature.diagonal()))).all():
            return curvature
    return point.matrix("scoring")


def _step(point: ModelPoint, curvature: Arrowhead, damping: float, positive: Flags | None) -> tuple[Array, float]:
    """A step and its predicted gain. A parameter that would fall too low is held at its bound, and the rest adjust to
    that.
    """
    slope, diagonal = point.slope, np.abs(curvature.diagonal()) + 1e-10
    floor = np.full_like(slope, -np.inf) if positive is None else np.where(positive, -point.theta, -np.inf)
    step, held = np.zeros_like(slope), np.zeros(len(slope), bool)
    for _ in range(4):
        extra = np.where(held, 1e6, damping) * diagonal
        solved = curvature.solve(np.where(held, extra * floor, slope), extra)
        if not np.isfinite(solved).all():
            damping *= 1000
            continue
        step = np.where(held, floor, solved)
        if not (low := step < floor * (1 + 1e-3) - 1e-12).any():
            break
        held |= low
    step = np.maximum(step, floor)
    return step, float(step @ (2 * slope - curvature.times(step)))
