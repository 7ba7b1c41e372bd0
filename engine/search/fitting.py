"""Fit a graph's weights to the covariances and the higher cumulants at once.

The misfit is the Gaussian χ², less the weighted squared size of the part of each cumulant tensor that the graph's
noises can build. For nearly Gaussian data that is twice the negative log-likelihood, to the first terms of its
Edgeworth series. Each noise's own cumulants enter linearly and are solved for; Gauss-Newton steps find the rest.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from engine.gin.base import Array
from engine.search.cumulants import Covariances, Cumulants
from engine.sem.likelihood import Gaussian, information
from engine.sem.model import Solution, Structure, effects
from engine.sem.optimiser import Descent, Floor

_ORDERS = np.array([3.0, 4.0])
_RIDGE = 1e-7
_LEAST_DAMPING = 1e-9
_LEAST_VARIANCE = 1e-9
_TOLERANCE = 0.1
_ITERATIONS = 25


class _Layout:
    """The index arrays of one structure."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.edges = len(structure.edges)
        children, parents = (cells[: self.edges] for cells in structure.cells)
        self.heads, self.tails = children, parents - structure.size
        self.inner = np.array(sorted({parent for parent, _ in structure.edges}), np.intp)
        """The nodes with children: only their noises' effects depend on the weights."""


class _Point:
    """The misfit at one value of the parameters, and its local quadratic model."""

    def __init__(self, data: Covariances, layout: _Layout, theta: Array) -> None:
        self.data, self.layout, self.theta = data, layout, theta
        self.misfit = np.inf
        structure, columns = layout.structure, data.columns
        size = structure.size
        self.effects = effects(*structure.matrices(theta))
        self.gaussian = Gaussian(self.effects[:columns, size : size + columns])
        self.chi2 = data.rows * (self.gaussian.misfit(data.correlation) - columns - data.log_determinant)
        if not isinstance(data, Cumulants) or self.chi2 == np.inf:
            self.misfit = self.chi2
            return

        self.v = v = data.whitener @ self.effects[:columns, :size]
        self.gram = gram = v.T @ v
        self.powers = powers = np.empty((3, size, size))
        np.multiply(gram, gram, out=powers[0])
        np.multiply(powers[0], gram, out=powers[1])
        np.multiply(powers[0], powers[0], out=powers[2])
        inner = v.take(layout.inner, 1)
        self.contracted = data.contract(inner)
        seen = np.empty((2, size))
        seen[:, :columns] = data.of_leaves
        seen[:, layout.inner] = (self.contracted * inner).sum(axis=1)
        self.cumulants, self.roots = np.empty((2, size)), []
        for k in (0, 1):
            system = powers[k + 1].copy()
            system.ravel()[:: size + 1] *= 1 + _RIDGE
            root, self.cumulants[k], failed = lapack.dposv(system.T, seen[k], lower=1, overwrite_a=1)
            if failed:
                return
            self.roots.append(root)
        misfit = self.chi2 - float(data.weights @ (self.cumulants * seen).sum(axis=1))
        self.misfit = misfit if np.isfinite(misfit) else np.inf

    def moved(self, step: Array) -> "_Point":
        return _Point(self.data, self.layout, self.theta + step)

    def quadratic(self) -> tuple[Array, Array]:
        data, layout, edges = self.data, self.layout, self.layout.edges
        cells = layout.structure.cells
        products, scores = self.gaussian.products(self.effects[: data.columns])
        slope = data.rows * scores[cells]
        curvature = data.rows * information(products, cells)
        if not isinstance(data, Cumulants) or not edges:
            return slope, curvature

        # A change in the weight j → i moves the effects of each noise l by v[:, i]·T[j, l].
        inner, heads = layout.inner, layout.heads
        reach = self.effects.take(layout.tails, 0).take(inner, 1)
        gram = self.gram.take(heads, 0)
        powers = self.powers[:2].take(inner, 1)
        own = self.cumulants.take(inner, 1)
        factor = data.weights * _ORDERS
        left = self.contracted.mT @ self.v - (powers * self.cumulants[:, None]) @ self.gram
        left = ((factor[:, None] * own)[:, :, None] * left).sum(axis=0)
        slope[:edges] += (reach * left.take(heads, 1).T).sum(axis=1)

        pairs = factor[:, None, None] * own[:, :, None] * own[:, None]
        among = powers.take(inner, 2)
        block = gram.take(heads, 1) * (reach @ (pairs * among).sum(axis=0) @ reach.T)
        swapped = 2 * pairs[0] * self.gram.take(inner, 0).take(inner, 1) + 3 * pairs[1] * among[0]
        near = gram.take(inner, 1)
        forward = (reach[:, :, None] * near[:, None] * swapped).reshape(edges, -1)
        block += forward @ (near[:, :, None] * reach[:, None]).reshape(edges, -1).T
        # The noises' own cumulants follow each step, and take up part of it.
        crossed = (reach * (own * (_ORDERS * np.sqrt(data.weights))[:, None])[:, None]) @ powers * gram
        for root, part in zip(self.roots, crossed, strict=True):
            taken = lapack.dtrtrs(root, part.T, lower=1)[0]
            block -= taken.T @ taken
        curvature[:edges, :edges] += block
        return slope, curvature


@dataclass(frozen=True, eq=False)
class Fitted:
    solution: Solution
    """Standardised weights, and the χ² of the covariances alone."""
    misfit: float
    theta: Array
    curvature: Array

    @property
    def wald(self) -> Array:
        """About what the misfit would gain without each edge."""
        variances = self.uncertainty.diagonal()
        return np.where(variances > 0, self.theta[: len(variances)] ** 2 / np.maximum(variances, 1e-200), np.inf)

    @cached_property
    def uncertainty(self) -> Array:
        """The covariance of the edges' entries in `theta`. Each latent's strongest edge fixes its scale."""
        structure = self.solution.structure
        edges = len(structure.edges)
        strongest: dict[int, tuple[float, int]] = {}
        for i, (parent, child) in enumerate(structure.edges):
            if parent >= structure.measured:
                size = abs(self.solution.weights[child, parent]), i
                strongest[parent] = max(size, strongest.get(parent, size))
        scale = 1 / np.sqrt(np.abs(self.curvature.diagonal()) + 1e-10)
        scale[[i for _, i in strongest.values()]] = 0
        system = self.curvature * scale * scale[:, None]
        system.ravel()[:: len(scale) + 1] += 1e-9
        return (np.linalg.inv(system) * scale * scale[:, None])[:edges, :edges]


def fit_jointly(
    data: Covariances,
    structure: Structure,
    weights: Array,
    residuals: Array,
    mark: float | None = None,
    slack: float = 0,
) -> tuple[Fitted | None, float, int]:
    """Improve on a start. Gives the fit, its misfit, and the evaluations spent.

    With a `mark` to beat, fitting goes only as far as it takes to tell. There is no fit once the misfit clearly cannot
    come within `slack` of the mark; the misfit is then a forecast.
    """
    layout, size = _Layout(structure), structure.size
    point = _Point(data, layout, structure.vector(weights, residuals))
    if point.misfit == np.inf:
        return None, np.inf, 1
    descent, earlier = Descent(point, Floor(size, _LEAST_VARIANCE, 0.97), _LEAST_DAMPING), [np.inf] * 3
    for iteration in descent:
        point, promise = descent.point, descent.promise
        if mark is not None and point.misfit - (2.5 if iteration < 2 else 1.2) * promise > mark + slack:
            return None, point.misfit - promise, descent.evaluations
        enough = _TOLERANCE if mark is None else max(3 * _TOLERANCE, abs(point.misfit - mark) / 8)
        # Along a curved valley the steps keep promising more than they give.
        if promise < enough or earlier[-3] - point.misfit < enough or iteration == _ITERATIONS:
            break
        earlier.append(point.misfit)

    point = descent.point
    weights, residuals = structure.matrices(point.theta)
    spread = np.sqrt(np.maximum(point.effects[:, size:].diagonal(), 1e-100))
    spread[: data.columns] = 1
    weights, residuals = weights * spread / spread[:, None], residuals / spread / spread[:, None]
    solution = Solution(
        structure, data.correlation, data.rows, weights, residuals, point.chi2, True, descent.iterations
    )
    return Fitted(solution, point.misfit, point.theta, descent.curvature), point.misfit, descent.evaluations
