"""The Gaussian likelihood, for every fit and for the search: the misfit log|Σ| + tr(SΣ⁻¹), and its derivatives.

A parameter's cell (u, v) names two columns a and b of the effects [T C], and moves Σ by abᵀ + baᵀ. So each derivative
is a few entries of two small matrices, the effects' products under Σ⁻¹ and under Σ⁻¹(S - Σ)Σ⁻¹.
"""

import numpy as np
from scipy.linalg import lapack

from engine.sem.model import Array, Indices

Cells = tuple[Indices, Indices]


class Gaussian:
    """A normal distribution with mean zero. It is `proper` if its covariance is positive definite."""

    def __init__(self, implied: Array) -> None:
        root, failed = lapack.dpotrf(implied, lower=1)
        self.proper = not failed
        if self.proper:
            self.whitener: Array = lapack.dtrtri(root, lower=1)[0]
            self.log_determinant = float(2 * np.log(root.diagonal()).sum())

    def misfit(self, sample: Array) -> float:
        """-2/n times the log-likelihood of rows whose mean of xxᵀ is `sample`, less a constant."""
        if not self.proper:
            return np.inf
        self._sample = self.whitener @ sample @ self.whitener.T
        misfit = self.log_determinant + float(self._sample.trace())
        return misfit if np.isfinite(misfit) else np.inf

    def products(self, effects: Array) -> tuple[Array, Array]:
        """After `misfit`: the matrix that `information` needs, and the one whose cells hold the mean scores."""
        white = self.whitener @ effects
        products = white.T @ white
        return products, white.T @ self._sample @ white - products


def least_misfit(sample: Array) -> float:
    """The misfit of the saturated model."""
    return float(2 * np.log(np.linalg.cholesky(sample).diagonal()).sum()) + len(sample)


def information(products: Array, cells: Cells) -> Array:
    """The Fisher information of one row."""
    u, v = cells
    by_u, by_v = products.take(u, 0), products.take(v, 0)
    crossed = by_u.take(v, 1)
    result = by_u.take(u, 1)
    result *= by_v.take(v, 1)
    result += crossed * crossed.T
    return result


def information_change(products: Array, change: Array, cells: Cells) -> Array:
    """The derivative of `information` as `products` moves along `change`."""
    u, v = cells
    by_u, change_u = products.take(u, 0), change.take(u, 0)
    crossed = by_u.take(v, 1) * change_u.take(v, 1).T
    straight = by_u.take(u, 1) * change.take(v, 0).take(v, 1) + change_u.take(u, 1) * products.take(v, 0).take(v, 1)
    return straight + crossed + crossed.T


def observed_information(products: Array, scores: Array, effects: Array, cells: Cells) -> Array:
    """Half the misfit's Hessian. `effects` is [T C] over all nodes, which also gives Σ's second derivatives."""
    size = len(effects)
    bends = np.zeros_like(products)
    bends[size:], bends[:size, size:] = effects, effects[:, :size].T
    return information(products, cells) + information_change(products - bends, scores, cells)
