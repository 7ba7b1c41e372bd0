"""Maximum likelihood on a covariance matrix, quick enough to sit inside a search.

It minimises log|Σ| + tr(SΣ⁻¹) by Fisher scoring with Levenberg-Marquardt damping. No weight is fixed to set a
latent's scale: a marker with a weak loading, or a unit residual variance whose true value is near zero, would send the
other weights to infinity. The damping ignores the directions that the data cannot see, whether scales or rotations of
latents that share their children, and each latent is scaled to variance 1 afterwards.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from engine.sem.model import Array, Solution, Structure, effects, information
from engine.sem.starts import starting_values

__all__ = ["Solution", "Structure", "fit_ml"]

_LEAST_DAMPING = 1e-11
_MOST_DAMPING = 1e4


class _Point(NamedTuple):
    theta: Array
    misfit: float
    effects: Array
    whitener: Array
    """The inverse of Σ's Cholesky factor."""
    sample: Array
    """S, whitened: the identity when the fit is perfect."""


def fit_ml(
    structure: Structure,
    cov: Array,
    rows: int,
    *,
    start: Solution | None = None,
    origin: Sequence[int] | None = None,
    nonnegative: bool = True,
    max_iterations: int = 60,
    tolerance: float = 0.01,
) -> Solution:
    """Fit `structure` to `cov`, a positive definite correlation matrix of `rows` rows.

    `start` is the solution of any other structure on the same columns. `origin` gives, for each latent here, its node
    number there, or -1 if it is new; by default the numbers are the same. Fitting stops when the next step promises
    less than `tolerance` in χ².
    """
    saturated = _log_determinant(cov) + structure.measured
    point = _first_point(structure, cov, *starting_values(structure, cov, start, origin))
    damping, converged, iterations = _LEAST_DAMPING, False, 0
    while iterations < max_iterations:
        slope, curvature, scale = _local_model(structure, point, nonnegative)
        step = _solve(curvature, slope, _LEAST_DAMPING)
        if converged := bool(rows * (slope @ step) < tolerance):
            break
        iterations += 1
        better = None
        while better is None and damping <= _MOST_DAMPING:
            damped = step if damping == _LEAST_DAMPING else _solve(curvature, slope, damping)
            if nonnegative:
                damped = _stop_at_zero(structure.size, point.theta / scale, damped, curvature, slope, damping)
            better, length = _search_line(structure, cov, point, damped * scale, float(slope @ damped), nonnegative)
            damping = max(damping / 10, _LEAST_DAMPING) if length >= 0.5 else max(damping * 10, 1e-6)
        if better is None:
            converged = bool(rows * (slope @ step) < max(tolerance, 1e-3))
            break
        point = better

    weights, residuals = structure.matrices(point.theta)
    spread = np.sqrt(np.maximum(np.abs(point.effects[:, structure.size :].diagonal()), 1e-200))
    spread[: structure.measured] = 1
    chi2 = max(rows * (point.misfit - saturated), 0.0)
    weights, residuals = weights * spread / spread[:, None], residuals / spread / spread[:, None]
    return Solution(structure, cov, rows, weights, residuals, float(chi2), converged, iterations)


def _log_determinant(cov: Array) -> float:
    return float(2 * np.log(np.linalg.cholesky(cov).diagonal()).sum())


def _evaluate(structure: Structure, cov: Array, theta: Array) -> _Point | None:
    """None where the implied covariance is not positive definite."""
    measured, size = structure.measured, structure.size
    both = effects(*structure.matrices(theta))
    root, failed = lapack.dpotrf(both[:measured, size : size + measured], lower=1)
    if failed:
        return None
    whitener = lapack.dtrtri(root, lower=1)[0]
    sample = whitener @ cov @ whitener.T
    misfit = (2 * np.log(root.diagonal()) + sample.diagonal()).sum()
    return _Point(theta, misfit, both, whitener, sample) if np.isfinite(misfit) else None


def _first_point(structure: Structure, cov: Array, weights: Array, residuals: Array) -> _Point:
    theta = structure.vector(weights, residuals)
    for _ in range(40):
        if point := _evaluate(structure, cov, theta):
            return point
        theta[len(structure.edges) : -structure.size] *= 0.7
        theta[-structure.size :] += 1e-3
    if point := _evaluate(structure, cov, structure.vector(np.zeros_like(weights), np.eye(structure.size))):
        return point
    raise np.linalg.LinAlgError("The covariance matrix is not finite.")


def _local_model(structure: Structure, point: _Point, nonnegative: bool) -> tuple[Array, Array, Array]:
    """The score and the information, in units that give the information a diagonal of ones, and those units."""
    u, v = structure.cells
    white = point.whitener @ point.effects[: structure.measured]
    products = white.T @ white
    slope = (white.T @ point.sample @ white)[u, v] - products[u, v]
    curvature = information(products, structure.cells)
    scale = 1 / np.sqrt(curvature.diagonal() + 1e-10)
    slope *= scale
    curvature *= scale
    curvature *= scale[:, None]
    if nonnegative and point.theta[-structure.size :].min() < 1e-8:
        held = np.flatnonzero((point.theta < 1e-8) & (slope < 0) & (u == v))
        slope[held], curvature[held], curvature[:, held] = 0, 0, 0
    return slope, curvature, scale


def _solve(curvature: Array, slope: Array, damping: float) -> Array:
    damped = curvature.copy()
    damped.ravel()[:: len(slope) + 1] += damping
    _, step, failed = lapack.dposv(damped.T, slope, lower=1, overwrite_a=1)
    return _solve(curvature, slope, damping * 100) if failed and damping < _MOST_DAMPING else step


def _stop_at_zero(size: int, theta: Array, step: Array, curvature: Array, slope: Array, damping: float) -> Array:
    """Where a step would make a variance negative, put it at zero and let the other parameters make up for that."""
    held = np.zeros(len(theta), dtype=bool)
    while (theta[-size:] + step[-size:]).min() < 0:
        held[-size:] |= theta[-size:] + step[-size:] < 0
        free = np.flatnonzero(~held)
        step = np.where(held, -theta, 0)
        step[free] = _solve(curvature.take(free, 0).take(free, 1), (slope - curvature @ step)[free], damping)
    return step


def _search_line(
    structure: Structure, cov: Array, point: _Point, step: Array, promise: float, nonnegative: bool
) -> tuple[_Point | None, float]:
    """A better point along `step`, and how far along it lies."""
    length = 1.0
    while promise > 0 and length > 0.1:
        theta = point.theta + length * step
        if nonnegative:
            np.maximum(theta[-structure.size :], 0, out=theta[-structure.size :])
        trial = _evaluate(structure, cov, theta)
        if trial and point.misfit - trial.misfit > 0.2 * length * promise:
            return trial, length
        length /= 2
    return None, 0.0
