"""Normal rows with gaps: what the gaps are expected to hold, and the EM estimate of the mean and covariance.

With the precision matrix K, a row's gaps m have the conditional covariance K[m, m]⁻¹. So each pattern of gaps costs one
inverse as small as its number of gaps, and patterns with equally many are inverted together.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from engine.core.arrays import Array, Indices

_MOST_SWEEPS = 2000


class _Batch(NamedTuple):
    """The patterns that have one number of gaps."""

    columns: Indices
    """Patterns by gaps."""
    counts: Array
    """The weight of each pattern's rows."""
    rows: Indices
    patterns: Indices
    """The pattern of each of `rows`."""


class Filled(NamedTuple):
    """What a normal distribution with mean zero expects of the rows, given what is seen of them."""

    rows: Array
    """With each gap at its conditional mean."""
    moments: Array
    """The expected mean of xxᵀ."""
    correction: float
    """The mean of log|K[m, m]| - |m|. It turns the complete rows' expected misfit into that of the observed values."""
    uncertainties: list[Array]
    """For each batch, each pattern's conditional covariance."""


class Gaps:
    """Rows with NaN in them, sorted by pattern. Each row is held times the root of its weight, whose mean is 1."""

    def __init__(self, values: Array, weights: Array | None = None) -> None:
        missing = np.isnan(values)
        weights = np.ones(len(values)) if weights is None else weights
        self.seen: Array = np.where(missing, 0.0, values) * np.sqrt(weights)[:, None]
        self.batches: list[_Batch] = []
        numbers = missing.sum(axis=1)
        whole = self.seen[numbers == 0]
        self._whole, self._gappy = whole.T @ whole, np.flatnonzero(numbers)
        for number in np.unique(numbers[self._gappy]):
            rows = np.flatnonzero(numbers == number)
            packed = np.ascontiguousarray(np.packbits(missing[rows], axis=1))
            keys = packed.view(f"V{packed.shape[1]}").ravel()
            _, first, patterns = np.unique(keys, return_index=True, return_inverse=True)
            counts = np.bincount(patterns, weights[rows]).astype(float)
            columns = np.nonzero(missing[rows[first]])[1].reshape(-1, number)
            self.batches.append(_Batch(columns, counts, rows, patterns))

    def fill(self, precision: Array) -> Filled:
        """The expectation step. To allow for means, give the rows a column of ones."""
        count, size = self.seen.shape
        rows, spread, correction, uncertainties = self.seen.copy(), np.zeros(size * size), 0.0, []
        for columns, counts, members, patterns in self.batches:
            block = precision[columns[:, :, None], columns[:, None]]
            uncertainty = np.asarray(np.linalg.inv(block), float)
            correction += float(counts @ (np.linalg.slogdet(block)[1] - columns.shape[1]))
            at = columns[patterns]
            pull = np.take_along_axis(self.seen[members] @ precision, at, 1)
            rows[members[:, None], at] = -np.einsum("rij,rj->ri", uncertainty[patterns], pull)
            cells = columns[:, :, None] * size + columns[:, None]
            spread += np.bincount(cells.ravel(), (uncertainty * counts[:, None, None]).ravel(), size * size)
            uncertainties.append(uncertainty)
        gappy = rows[self._gappy]
        moments = (self._whole + gappy.T @ gappy + spread.reshape(size, size)) / count
        return Filled(rows, moments, correction / count, uncertainties)

    def hidden(
        self, filled: Filled, pulls: Array, cells: tuple[Indices, Indices], others: tuple[Indices, Indices]
    ) -> tuple[Array, Array]:
        """Sums over the rows, where V is a row's conditional covariance, taken between the columns of `pulls`.

        The first is of V[u, s] V[v, t] + V[u, t] V[v, s], for `cells` (u, v) by `others` (s, t). The second is of V.
        Each of `others` is summed over the table's columns, where V is sparse, so no step is over pairs of cells.
        """
        size, places = len(pulls), np.concatenate([batch.columns.ravel() for batch in self.batches])
        numbers = np.concatenate([np.full(len(batch.counts), batch.columns.shape[1]) for batch in self.batches])
        owners, lengths = np.arange(len(numbers)).repeat(numbers), numbers.repeat(numbers)
        counts = np.concatenate([batch.counts for batch in self.batches])[owners]
        entries = np.concatenate([uncertainty.ravel() for uncertainty in filled.uncertainties])
        columns = np.concatenate([b.columns.repeat(b.columns.shape[1], 0).ravel() for b in self.batches])
        # A row for each gap of each pattern, with its covariances.
        spread = sparse.csr_array((entries, columns, np.append(0, lengths.cumsum())), (len(places), size))
        first = sparse.csc_array((counts.copy(), places, np.append(0, numbers.cumsum())), (size, len(numbers)))
        whole = sparse.csr_array((counts, (places, np.arange(len(places)))), (size, len(places))) @ spread

        used, (u, v) = np.unique(np.stack(cells), return_inverse=True)
        needed, second, last = pulls[:, used], np.zeros((len(numbers), size)), -1
        found = np.empty((len(others[0]), len(u)))
        for at in np.argsort(others[1], kind="stable"):
            s, t = others[0][at], others[1][at]
            if t != last:
                last, by_t = t, spread @ pulls[:, t]
                second[owners, places] = by_t
            first.data = counts * (by_t if s == t else spread @ pulls[:, s])
            both = needed.T @ np.asarray(first @ second) @ needed
            found[at] = both[u, v] + both[v, u]
        return found.T, pulls.T @ (whole @ pulls)

    def moments(self, tolerance: float) -> tuple[Array, bool]:
        """The most likely mean of xxᵀ, and whether EM converged. The columns should have a scale near 1.

        Each round takes two EM steps and extrapolates along them (SQUAREM: Varadhan and Roland 2008).
        """
        moments = self.seen.T @ self.seen / len(self.seen)
        if not self.batches:
            return moments, True
        moments += np.diag(np.maximum(1 - moments.diagonal(), 1e-3))
        for _ in range(_MOST_SWEEPS // 3):
            first, misfit = self._sweep(moments)
            change = first - moments
            # With too few rows the likelihood grows without bound as the matrix turns singular.
            if (settled := np.abs(change).max() < tolerance) or np.linalg.eigvalsh(first)[0] < 1e-7:
                return first, bool(settled)
            second = self._sweep(first)[0]
            bend = second - first - change
            length = max(float(np.linalg.norm(change) / (np.linalg.norm(bend) + 1e-100)), 1.0)
            leap = moments + 2 * length * change + length**2 * bend
            moments = second
            if np.linalg.eigvalsh(leap)[0] > 1e-7:
                landed, leap_misfit = self._sweep(leap)
                moments = landed if leap_misfit <= misfit else second
        return moments, False

    def _sweep(self, moments: Array) -> tuple[Array, float]:
        """One EM step, and the misfit before it."""
        precision = np.asarray(np.linalg.inv(moments), float)
        filled = self.fill(precision)
        return filled.moments, np.linalg.slogdet(moments)[1] + np.vdot(precision, filled.moments) + filled.correction


def saturated(values: Array, tolerance: float = 1e-6) -> tuple[Array, Array]:
    """The maximum-likelihood mean and covariance of rows with NaN in them. Every column must vary."""
    values = values[~np.isnan(values).all(axis=1)]
    centres, scales = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    moments, _ = Gaps(np.column_stack(((values - centres) / scales, np.ones(len(values))))).moments(tolerance)
    mean = moments[-1, :-1]
    cov = moments[:-1, :-1] - np.outer(mean, mean)
    return centres + scales * mean, (cov + cov.T) / 2 * np.outer(scales, scales)
