"""Maximum likelihood on a covariance matrix, quick enough to sit inside a search.

No weight is fixed to set a latent's scale: a marker with a weak loading, or a unit residual variance whose true value
is near zero, would send the other weights to infinity. Each latent is scaled to variance 1 afterwards.
"""

from collections.abc import Sequence

import numpy as np

from engine.sem.likelihood import Gaussian, information, least_misfit
from engine.sem.model import Array, Solution, Structure, effects
from engine.sem.optimiser import Descent, Floor
from engine.sem.starts import starting_values


class _Point:
    def __init__(self, structure: Structure, cov: Array, rows: int, theta: Array) -> None:
        self.structure, self.cov, self.rows, self.theta = structure, cov, rows, theta
        measured, size = structure.measured, structure.size
        self.effects = effects(*structure.matrices(theta))
        self.gaussian = Gaussian(self.effects[:measured, size : size + measured])
        self.misfit = rows * self.gaussian.misfit(cov)

    def moved(self, step: Array) -> "_Point":
        return _Point(self.structure, self.cov, self.rows, self.theta + step)

    def quadratic(self) -> tuple[Array, Array]:
        cells = self.structure.cells
        products, scores = self.gaussian.products(self.effects[: self.structure.measured])
        return self.rows * scores[cells], information(products * np.sqrt(self.rows), cells)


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
    first = _first_point(structure, cov, rows, *starting_values(structure, cov, start, origin))
    descent = Descent(first, Floor(structure.size) if nonnegative else None)
    converged = descent.settle(tolerance, max_iterations)
    point = descent.point
    weights, residuals = structure.matrices(point.theta)
    spread = np.sqrt(np.maximum(np.abs(point.effects[:, structure.size :].diagonal()), 1e-200))
    spread[: structure.measured] = 1
    chi2 = max(point.misfit - rows * least_misfit(cov), 0.0)
    weights, residuals = weights * spread / spread[:, None], residuals / spread / spread[:, None]
    return Solution(structure, cov, rows, weights, residuals, chi2, converged, descent.iterations)


def _first_point(structure: Structure, cov: Array, rows: int, weights: Array, residuals: Array) -> _Point:
    theta = structure.vector(weights, residuals)
    for _ in range(40):
        if (point := _Point(structure, cov, rows, theta)).misfit < np.inf:
            return point
        theta[len(structure.edges) : -structure.size] *= 0.7
        theta[-structure.size :] += 1e-3
    point = _Point(structure, cov, rows, structure.vector(np.zeros_like(weights), np.eye(structure.size)))
    if point.misfit == np.inf:
        raise np.linalg.LinAlgError("The covariance matrix is not finite.")
    return point
