"""Estimate the change in χ² from adding or dropping one edge, and each weight's standard error, without refitting."""

from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import lapack

from engine.core.arrays import Array
from engine.search.climb.structure import Solution, Structure
from engine.sem.fitter.likelihood import Gaussian, generic_rank, information

_RIDGE = 1e-11


class Changes:
    """Wald and score statistics at a solution. Each table is worked out when first read."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution
        structure = solution.structure
        measured = structure.measured
        gaussian = Gaussian(solution.implied[:measured, :measured])
        if gaussian.misfit(solution.cov) == np.inf:
            raise np.linalg.LinAlgError("The implied covariance matrix is not positive definite.")
        self._products, self._slopes = gaussian.products(solution.effects[:measured])
        self._theta = structure.vector(solution.weights, solution.residuals)
        u, v = structure.cells
        curvature = information(self._products, structure.cells)
        scale = 1 / np.sqrt(curvature.diagonal() + 1e-10)
        scale[(u == v) & (np.abs(self._theta) < 1e-8)] = 0  # a variance held at zero is no longer free
        curvature *= scale * scale[:, None]
        ridge, failed = _RIDGE, 1
        while failed and ridge < 1e3:
            root, failed = lapack.dpotrf(curvature + ridge * np.eye(len(u)), lower=1)
            ridge *= 100
        self._root = lapack.dtrtri(root, lower=1)[0] * scale

    def errors(self, gradients: Array) -> Array:
        """The standard errors of functions that no latent's scale affects, given their gradients as rows."""
        return np.sqrt(((gradients @ self._root.T) ** 2).sum(axis=1) / self.solution.rows)

    @cached_property
    def spread_gradients(self) -> Array:
        """The gradient of the logarithm of each node's standard deviation."""
        u, v = self.solution.structure.cells
        both = self.solution.effects
        return both[:, u] * both[:, v] / np.maximum(np.abs(self.solution.implied.diagonal()), 1e-12)[:, None]

    @cached_property
    def drop(self) -> Array:
        """The Wald statistic of each edge and then of each covariance, which is about how far χ² would rise without it.

        It is near zero for a weight that the model does not identify.
        """
        structure = self.solution.structure
        count = len(structure.edges) + len(structure.covariances)
        u, v = (cells[:count] for cells in structure.cells)
        spread = self.spread_gradients.copy()
        spread[: structure.measured] = 0
        sign = np.where(v >= structure.size, 1, -1)[:, None]
        theta = self._theta[:count]
        gradients = np.eye(count, len(self._theta)) + theta[:, None] * (sign * spread[v % structure.size] - spread[u])
        return (theta / np.maximum(self.errors(gradients), 1e-100)) ** 2

    @cached_property
    def add(self) -> tuple[Array, Array]:
        """For every edge, at `[child, parent]`: about how far χ² would fall if it were added, and the weight it would
        get.

        Both are zero for an edge that is there already, or that would not let the model fit anything new. Cycles are
        not checked.
        """
        return self._scores(self.solution.structure.size)

    @cached_property
    def add_covariance(self) -> tuple[Array, Array]:
        """The same for every covariance."""
        return self._scores(0)

    @cached_property
    def add_loading(self) -> tuple[Array, Array]:
        """The part of `add` that has a row for each measured node and a column for each latent. It is much quicker."""
        structure = self.solution.structure
        return self._scores(structure.size, structure.measured)

    def _scores(self, offset: int, measured: int = 0) -> tuple[Array, Array]:
        size = self.solution.structure.size
        u, v = self.solution.structure.cells
        products, rows, second = self._products, measured or size, slice(offset + measured, offset + size)
        own = np.outer(products.diagonal()[:rows], products.diagonal()[second]) + products[:rows, second] ** 2
        by_u, by_v = products[:, u], products[:, v]
        left = own.copy()
        batch = max(1, 100_000 // (own.shape[1] * len(u)))
        for first in range(0, rows, batch):
            some = slice(first, min(first + batch, rows))
            shared = by_u[some, None] * by_v[second] + by_v[some, None] * by_u[second]
            explained = shared.reshape(-1, len(u)) @ self._root.T
            left[some] -= np.einsum("ij,ij->i", explained, explained).reshape(-1, own.shape[1])
        new = left > 1e-7 * own + 1e-12
        new &= np.arange(rows)[:, None] != np.arange(measured, size)
        # The scores are adjusted for what the present parameters could still gain, so the fit need not have fully
        # converged.
        pending = np.zeros_like(products)
        pending[u, v] = self._root.T @ (self._root @ self._slopes[u, v])
        slopes = self._slopes[:rows, second] - products[:rows] @ (pending + pending.T) @ products[:, second]
        change = np.where(new, slopes / np.where(new, left, 1), 0)
        return self.solution.rows * slopes * change, change


@lru_cache(maxsize=4096)
def free_parameters(structure: Structure) -> int:
    """The number of parameters that the covariances identify, at generic weights.

    An identified model has one for each edge, covariance and measured node. Two latents that share all their children
    have one fewer, since they can be rotated.
    """
    return generic_rank(structure.cells, structure.size, structure.measured)
