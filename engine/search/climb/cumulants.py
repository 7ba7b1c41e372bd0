"""The third and fourth cumulants of a table, which hold what non-Gaussian data say beyond their covariances.

With independent noises, the cumulant tensor of order k is Σ cₗ·tₗ^⊗k, where tₗ holds the total effects of noise l on
the columns. Graphs that imply the same covariances have different tₗ, and only the right ones reproduce the tensors.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, solve_triangular

from engine.core.arrays import Array
from engine.search.climb.kernels.misfit import Moments, contract
from engine.search.columns import Columns, standard

_TENSOR_COLUMNS = 36
"""The tensors are stored for up to this many columns. Wider tables are read again for each contraction."""
_CHUNK = 4096
_MILD = 4.5
"""If most columns have a kurtosis above this, extreme cells are not taken for errors of entry."""
_SLIP = 4.5
"""A cell may be an error of entry if it is this many standard deviations from what the rest of its row predicts."""
_NOISE_MARGIN = 2.0
_BIAS_MARGIN = 3.0


def _central_rows(x: Array) -> NDArray[np.bool_]:
    """The rows without the most extreme. At most √n are left out, and none that is plausible for Gaussian data.

    One row with two extreme values would otherwise look like an edge or a latent. An extreme row nearly always comes
    from a single noise, so leaving it out keeps the noises nearly independent. A row is also left out if it is ordinary
    but for one cell that is far from what the others predict, as after a typing error.
    """
    columns, rows = x.shape
    usual = columns + 5 * np.sqrt(2 * columns) + 10
    distance = (solve_triangular(np.linalg.cholesky(x @ x.T / rows), x, lower=True) ** 2).sum(axis=0)
    central = distance <= max(np.quantile(distance, 1 - 1 / np.sqrt(rows)), usual)
    precision = np.linalg.pinv(np.atleast_2d(np.cov(x[:, central])), hermitian=True)
    centred = x - x[:, central].mean(axis=1, keepdims=True)
    pulls = precision @ centred
    surprise = (pulls**2 / np.maximum(precision.diagonal(), 1e-100)[:, None]).max(axis=0)
    slips = (surprise > _SLIP**2) & ((pulls * centred).sum(axis=0) - surprise < columns + 2 * np.sqrt(2 * columns))
    slips &= (np.abs(centred) > (_SLIP - 1) * centred[:, central].std(axis=1, keepdims=True)).any(axis=0)
    square = (centred[:, central] / centred[:, central].std(axis=1, keepdims=True).clip(1e-100)) ** 2
    if np.median((square * square).mean(axis=1)) < _MILD:
        central &= ~slips
    # A column that varies only in those rows, such as one for a rare event, needs them kept.
    needed = eigh(np.atleast_2d(np.cov(x[:, central])), x @ x.T / rows, eigvals_only=True)[0] < 0.01
    return np.asarray(central | needed)


def _tensors(white: Array) -> Array:
    columns, rows = white.shape
    a, b = np.triu_indices(columns)
    tensors = np.zeros((len(a), columns + len(a)))
    for start in range(0, rows, _CHUNK):
        block = white[:, start : start + _CHUNK]
        products = block[a] * block[b]
        tensors[:, :columns] += products @ block.T / rows
        tensors[:, columns:] += products @ products.T / rows
    return tensors


class Covariances:
    """All that a Gaussian likelihood needs."""

    ignored = True
    """Whether the higher cumulants are left out."""

    def __init__(self, correlation: Array, rows: int) -> None:
        self.correlation, self.rows, self.columns = correlation, rows, len(correlation)
        root = np.linalg.cholesky(correlation)
        self.log_determinant = float(2 * np.log(root.diagonal()).sum())
        self.whitener = solve_triangular(root, np.eye(self.columns), lower=True)
        none = np.empty((0, 0))
        roots = np.array(root, order="C"), np.array(self.whitener.T, order="C")
        self.moments = Moments(float(rows), *roots, np.empty(0), none, none, none.astype(np.float32))


class Cumulants(Covariances):
    """The cumulants of the whitened columns."""

    ignored = False

    def __init__(self, columns: Columns) -> None:
        central = _central_rows(columns.filled)
        x = standard(columns.filled[:, central])
        own = x @ x.T / x.shape[1]
        if columns.whole:
            super().__init__(own, x.shape[1])
        else:
            # The random draws that fill the gaps add noise to the correlations, so the reading's own correlations are
            # used.
            drawn = columns.filled @ columns.filled.T / len(central)
            better = own + columns.correlation - drawn
            usable = eigh(better, own, eigvals_only=True)[0] > 0.3
            super().__init__(better if usable else own, round(columns.rows * central.mean()))
        white: Array = solve_triangular(np.linalg.cholesky(own), x, lower=True)
        self._white = white
        if self.columns <= _TENSOR_COLUMNS:
            self.moments = self.moments._replace(tensors=_tensors(white))
        else:
            self.moments = self.moments._replace(white=np.array(white, np.float32, order="C"))
        self.weights = self._weights(white)
        of_leaves = np.ascontiguousarray(np.einsum("kil,il->kl", self.contract(self.whitener), self.whitener))
        self.moments = self.moments._replace(weights=self.weights, of_leaves=of_leaves)

    @cached_property
    def skew(self) -> float:
        """The misfit of a graph that explains none of the third cumulants."""
        x = self._white
        return float(self.weights[0] * sum((((x * one) @ x.T / x.shape[1]) ** 2).sum() for one in x))

    def contract(self, v: Array) -> Array:
        """K₃(·, v, v) and K₄(·, v, v, v) for each column of `v`."""
        return contract(self.moments, np.array(v.T, order="C")).mT

    def _weights(self, white: Array) -> Array:
        """The weight of each tensor in the misfit. It is n/k! for nearly Gaussian data, and less where heavy tails add
        noise.

        The noise that matters is that of the entries which rotate one source towards another. It is measured on each
        column's regression residual. Leaving out extreme rows adds a bias in proportion to the cumulants themselves.
        The allowances for both were set on simulated graphs.
        """
        spread, signal = np.zeros(2), np.zeros(2)
        for direction in self.whitener.T:
            y = direction / np.linalg.norm(direction) @ white
            square = y * y
            cube = square * y
            third, fourth, sixth = cube.mean(), square @ square / len(y), cube @ cube / len(y)
            spread += (fourth - 1 - third**2) / 2, (sixth - fourth**2 - third**2) / 6
            signal += third**2, max(fourth - 3, 0) ** 2
        spread = np.maximum(spread / self.columns, 1)
        return self.rows / np.array([6, 24]) / (1 + _NOISE_MARGIN * (spread - 1) + _BIAS_MARGIN * signal / self.columns)
