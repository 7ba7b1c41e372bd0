"""The third and fourth cumulants of a table: what non-Gaussian data say beyond their covariances.

With independent noises, the cumulant tensor of order k is Σ cₗ·tₗ^⊗k, where tₗ holds the total effects of noise l on
the columns. Graphs that imply the same covariances have different tₗ, and only the right ones can build the tensors.
"""

import numpy as np
from scipy.linalg import eigh, solve_triangular

from engine.gin.base import Array

_TENSOR_COLUMNS = 36
"""Up to here the tensors are stored; wider tables are read again for each contraction."""
_CHUNK = 4096
_NOISE_MARGIN = 2.0
_BIAS_MARGIN = 3.0


def _trimmed(x: Array) -> Array:
    """Without the farthest rows: at most √n of them, and none that Gaussian data could hold.

    One row in which two heavy tails meet would otherwise pass for an edge or a latent. Such rows nearly always owe
    their distance to a single noise, so leaving them out keeps the noises all but independent.
    """
    columns, rows = x.shape
    distance = (solve_triangular(np.linalg.cholesky(x @ x.T / rows), x, lower=True) ** 2).sum(axis=0)
    limit = max(np.quantile(distance, 1 - 1 / np.sqrt(rows)), columns + 5 * np.sqrt(2 * columns) + 10)
    kept = x[:, distance <= limit]
    kept -= kept.mean(axis=1, keepdims=True)
    # A column that varies only in those rows, such as a rare event's, needs them.
    if eigh(kept @ kept.T, x @ x.T, eigvals_only=True)[0] < 0.01:
        return x
    return kept / kept.std(axis=1, keepdims=True)


class Cumulants:
    """Of standardised columns `x` (one a row), after whitening."""

    def __init__(self, x: Array) -> None:
        x = _trimmed(x)
        self.columns, self.rows = x.shape
        self.correlation = x @ x.T / self.rows
        root = np.linalg.cholesky(self.correlation)
        self.log_determinant = float(2 * np.log(root.diagonal()).sum())
        self.whitener = solve_triangular(root, np.eye(self.columns), lower=True)
        white = self.whitener @ x
        if self.columns <= _TENSOR_COLUMNS:
            self._store(white)
        else:
            self._white = white.astype(np.float32)
        self.of_leaves = np.einsum("kil,il->kl", self.contract(self.whitener), self.whitener)
        """Each tensor applied to the direction of a childless column's noise, which no graph changes."""
        self.weights = self._weights(white)
        """What a unit of squared misfit in each tensor is worth, on the scale of χ²."""
        self.ignored = False
        """Set where the tensors would only mislead: the misfit is then the χ² alone."""

    def _store(self, white: Array) -> None:
        self._a, self._b = np.triu_indices(self.columns)
        pairs = len(self._a)
        self._twice = np.where(self._a == self._b, 1.0, 2.0)
        self._pair = np.zeros((self.columns, self.columns), np.intp)
        self._pair[self._a, self._b] = self._pair[self._b, self._a] = self.columns + np.arange(pairs)
        self._moments = np.zeros((pairs, self.columns + pairs))
        for start in range(0, self.rows, _CHUNK):
            block = white[:, start : start + _CHUNK]
            products = block[self._a] * block[self._b]
            self._moments[:, : self.columns] += products @ block.T / self.rows
            self._moments[:, self.columns :] += products @ products.T / self.rows

    def contract(self, v: Array) -> Array:
        """K₃(·, v, v) and K₄(·, v, v, v) for each column of `v`."""
        result = np.empty((2, *v.shape))
        if self.columns <= _TENSOR_COLUMNS:
            across = np.ascontiguousarray(v.T)
            both = (across.take(self._a, 1) * across.take(self._b, 1) * self._twice) @ self._moments
            result[0] = both[:, : self.columns].T
            result[1] = (both.take(self._pair, 1) @ across[:, :, None])[:, :, 0].T
        else:
            y = v.T.astype(np.float32) @ self._white
            square = y * y
            result[0], result[1] = self._white @ square.T / self.rows, self._white @ (square * y).T / self.rows
        result[1] -= 3 * (v * v).sum(axis=0) * v
        return result

    def _weights(self, white: Array) -> Array:
        """n/k! would be right for nearly Gaussian data. Heavy tails make the tensors noisier, and they count for less.

        The noise that matters is that of the entries which tilt one source towards another. It is measured on each
        column's regression residual. Trimming adds a bias in proportion to the cumulants themselves. Both margins
        were set on simulated graphs.
        """
        spread, signal = np.zeros(2), np.zeros(2)
        for direction in self.whitener.T:
            y = direction / np.linalg.norm(direction) @ white
            square = y * y
            cube = square * y
            third, fourth, sixth = cube.mean(), square @ square / self.rows, cube @ cube / self.rows
            spread += (fourth - 1 - third**2) / 2, (sixth - fourth**2 - third**2) / 6
            signal += third**2, max(fourth - 3, 0) ** 2
        spread = np.maximum(spread / self.columns, 1)
        return self.rows / np.array([6, 24]) / (1 + _NOISE_MARGIN * (spread - 1) + _BIAS_MARGIN * signal / self.columns)
