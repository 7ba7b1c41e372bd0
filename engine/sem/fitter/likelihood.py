"""The Gaussian likelihood: the misfit log|Σ| + tr(SΣ⁻¹), and its derivatives.

Every node is a weighted sum of its parents plus a residual: x = Bx + e, with Cov(e) = Ψ. The total effects are
T = (I - B)⁻¹, and all nodes together have the covariance C = TΨTᵀ.

A parameter's cell (u, v) names two columns a and b of the effects [T C], and moves Σ by abᵀ + baᵀ. So each derivative
is a few entries of two small matrices, the effects' products under Σ⁻¹ and under Σ⁻¹(S - Σ)Σ⁻¹.

The misfit, its slope and the information also take a stack of matrices, one for each bootstrap sample.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from engine.core.arrays import Array, Indices

Cells = tuple[Indices, Indices]


def whitener(matrix: Array) -> Array:
    """The inverse of the Cholesky factor. NaN for a matrix that is not positive definite."""
    if not matrix.size:
        return matrix
    if matrix.ndim > 2:
        return np.array([whitener(one) for one in matrix])
    root, failed = lapack.dpotrf(matrix, 1)
    return np.full_like(matrix, np.nan) if failed else lapack.dtrtri(root, 1, 0, 1)[0]


class Gaussian:
    """A normal distribution with mean zero."""

    def __init__(self, implied: Array) -> None:
        self.whitener = whitener(implied)
        self.log_determinant = -2 * np.log(self.whitener.diagonal(0, -2, -1)).sum(axis=-1)
        """NaN unless the covariance is positive definite."""

    def misfit(self, sample: Array) -> Any:
        """-2/n times the log-likelihood of rows whose mean of xxᵀ is `sample`, less a constant, or infinity."""
        self._sample = self.whitener @ sample @ self.whitener.mT
        return np.fmin(self.log_determinant + self._sample.trace(0, -2, -1), np.inf)

    def products(self, effects: Array) -> tuple[Array, Array]:
        """After `misfit`: the matrix that `information` needs, and the one whose cells hold the mean scores."""
        white = self.whitener @ effects
        products = white.mT @ white
        return products, white.mT @ self._sample @ white - products


def discrepancy(sample: Array, implied: Array) -> float:
    """The χ² of one row: the misfit of `implied`, less that of the sample's own covariance."""
    return float(Gaussian(implied).misfit(sample) - Gaussian(sample).log_determinant - len(sample))


def paired(first: Array, second: Array, cells: Cells, others: Cells) -> Array:
    """For each of `cells` (u, v) and each of `others` (s, t): first[u, s] second[v, t] + first[u, t] second[v, s]."""
    by_u, by_v = first.take(cells[0], -2), second.take(cells[1], -2)
    result = by_u.take(others[0], -1)
    result *= by_v.take(others[1], -1)
    result += by_u.take(others[1], -1) * by_v.take(others[0], -1)
    return result


def information(products: Array, cells: Cells) -> Array:
    """The Fisher information of one row."""
    return paired(products, products, cells, cells)


def information_change(products: Array, change: Array, cells: Cells) -> Array:
    """The derivative of `information` as `products` moves along `change`."""
    return paired(products, change, cells, cells) + paired(change, products, cells, cells)


def observed_information(products: Array, scores: Array, effects: Array, cells: Cells) -> Array:
    """Half the misfit's Hessian. `effects` is [T C] over all nodes, which also gives Σ's second derivatives."""
    size = len(effects)
    bends = np.zeros_like(products)
    bends[size:], bends[:size, size:] = effects, effects[:, :size].T
    return information(products, cells) + information_change(products - bends, scores, cells)


def generic_rank(cells: Cells, size: int, measured: int) -> int:
    """How many of a graph's parameters the covariances can tell apart, at weights in general position.

    The cells are of [Ψ B], for `size` nodes of which the first are `measured`.
    """
    rng, (u, v) = np.random.default_rng(0), cells
    edges, pairs = v >= size, (v < size) & (u != v)
    theta = rng.uniform(0.3, 0.6, len(u))
    theta[u != v] *= rng.choice((-2.0, 2.0), (u != v).sum())
    theta[edges] /= np.sqrt(np.bincount(u[edges], minlength=size))[u[edges]]
    theta[pairs] /= 2 * max(1, np.bincount(np.append(u[pairs], v[pairs]), minlength=1).max())
    both = np.zeros((size, 2 * size))
    both[cells] = theta
    total = np.linalg.inv(np.eye(size) - both[:, size:])
    effects = np.hstack((total, total @ (both[:, :size] + both[:, :size].T) @ total.T))[:measured]
    white = np.linalg.solve(np.linalg.cholesky(effects[:, size : size + measured]), effects)
    curvature = information(white.T @ white, cells)
    scale = 1 / np.sqrt(curvature.diagonal() + 1e-14)
    return int(lapack.dpstrf(curvature * scale * scale[:, None], tol=1e-10)[2])
