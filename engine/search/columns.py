"""The forms in which the search uses a table: as it is, as ranks, or with each column transformed.

No row is dropped. Correlations come from every value that was observed. Whatever needs complete rows gets a copy in
which each gap holds a normal draw given the rest of its row, which adds nothing to the higher cumulants. A column of
few levels can likewise be replaced by a draw of the continuous variable that was cut to make it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from engine.core.arrays import Array, Indices
from engine.sem.observed.gaps import Gaps, saturated
from engine.sem.observed.polychoric import mixed_correlations

_LEAST_EIGENVALUE = 0.2
"""As a share of the least eigenvalue of the product-moment matrix. Pairwise estimates could otherwise be singular."""
_SWEEPS = 8


def standard(values: Array) -> Array:
    """Each row with mean 0 and variance 1, gaps aside."""
    values = values / np.ldexp(0.5, np.frexp(np.nanmax(np.abs(values), axis=1, keepdims=True))[1])
    values -= np.nanmean(values, axis=1, keepdims=True)
    return np.asarray(values / np.nanstd(values, axis=1, keepdims=True))


def correlations(values: Array) -> Array:
    """Of columns given as rows; with gaps, the maximum-likelihood estimate."""
    cov = saturated(values.T, 1e-4)[1] if np.isnan(values).any() else np.atleast_2d(np.cov(values))
    scale = np.sqrt(cov.diagonal())
    return definite(cov / scale / scale[:, None], 1e-10)


def definite(matrix: Array, least: float = 0.01) -> Array:
    """Shrink correlations that were estimated pair by pair until their matrix is positive definite."""
    matrix = matrix + max(least - float(np.linalg.eigvalsh(matrix)[0]), 0) * np.eye(len(matrix))
    scale = np.sqrt(matrix.diagonal())
    return np.asarray(matrix / scale / scale[:, None])


@dataclass(frozen=True, eq=False)
class Columns:
    names: tuple[str, ...]
    values: Array
    """A standardised row for each column, with NaN at the gaps."""
    cut: tuple[int, ...] = ()
    """The columns that are read as cut from a continuous variable."""

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Columns":
        """The columns are put in an order that the data decide, so that neither their order nor their names can break a
        tie.
        """
        values = standard(np.array(frame.to_numpy(float).T, order="C"))
        x = np.nan_to_num(values)
        rank = ((x @ x.T / len(frame)) ** 2).sum(axis=1) + (x * x * x * x).sum(axis=1) / len(frame)
        order = np.argsort(rank, kind="stable")
        return cls(tuple(str(frame.columns[i]) for i in order), values[order])

    def by_ranks(self) -> "Columns":
        return replace(self, values=standard(ndtri(self.shares)))

    @cached_property
    def shares(self) -> Array:
        """Each value's rank in its column, between 0 and 1."""
        ranks = pd.DataFrame(self.values.T).rank().to_numpy().T
        return np.asarray(ranks / (np.isfinite(self.values).sum(axis=1, keepdims=True) + 1))

    def cutting(self, columns: Iterable[int]) -> "Columns":
        return replace(self, cut=tuple(sorted(columns)))

    @cached_property
    def _sides(self) -> Array:
        """-1 for each column that is read as its mirror image, so that the two get mirrored draws."""
        return np.where(np.nansum(self.values**3, axis=1, keepdims=True) < 0, -1.0, 1.0)

    @cached_property
    def places(self) -> Indices:
        """Each row's place when the rows are sorted by value. Random draws use this, so the table's order cannot affect
        them.
        """
        mix = np.random.default_rng(0).random(len(self.values))
        return np.argsort(np.argsort(mix @ np.nan_to_num(self._sides * self.values, nan=np.pi), kind="stable"))

    @property
    def lottery(self) -> Array:
        """A random number from 0 to 1 for each row."""
        return np.random.default_rng(0).random(len(self.places))[self.places]

    def chances(self) -> dict[str, Array]:
        """One for each cell, by column."""
        draws = np.random.default_rng(1).random(self.values.shape)[:, self.places]
        return dict(zip(self.names, 0.5 + self._sides * (draws - 0.5), strict=True))

    @cached_property
    def whole(self) -> bool:
        return not (self.cut or np.isnan(self.values).any())

    @cached_property
    def _plain(self) -> Array:
        return correlations(self.values)

    @cached_property
    def correlation(self) -> Array:
        if not self.cut:
            return self._plain
        marked = np.isin(np.arange(len(self.names)), self.cut)
        matrix = np.where(marked | marked[:, None], mixed_correlations(self.values.T, marked), self._plain)
        sizes, axes = np.linalg.eigh(matrix)
        matrix = axes * np.maximum(sizes, _LEAST_EIGENVALUE * np.linalg.eigvalsh(self._plain)[0]) @ axes.T
        scale = np.sqrt(matrix.diagonal())
        return np.asarray(matrix / scale / scale[:, None])

    @cached_property
    def _cuts(self) -> dict[int, tuple[Array, Array]]:
        """For each cut column, the bounds that each row's level puts on the variable behind it."""
        found = {}
        for column in self.cut:
            x = self.values[column]
            seen = np.isfinite(x).sum()
            low = (rankdata(x, "min", nan_policy="omit") - 1) / seen
            high = rankdata(x, "max", nan_policy="omit") / seen
            found[column] = ndtri(np.nan_to_num(low, nan=0)), ndtri(np.nan_to_num(high, nan=1))
        return found

    @cached_property
    def rows(self) -> int:
        """The effective sample size: how many complete, continuous rows would estimate a correlation about as well."""
        kept = np.isfinite(self.values).mean(axis=1)
        for column, (low, high) in self._cuts.items():
            means = (np.exp(-(low**2) / 2) - np.exp(-(high**2) / 2)) / np.sqrt(2 * np.pi) / (ndtr(high) - ndtr(low))
            kept[column] = np.mean(means**2)
        return max(round(self.values.shape[1] * float(kept.mean()) ** 2), 10)

    @cached_property
    def filled(self) -> Array:
        """The table with every gap filled."""
        if self.whole:
            return self.values
        rng, precision = np.random.default_rng(0), np.linalg.inv(self.correlation).astype(float)
        sides = self._sides
        root = np.linalg.cholesky(self.correlation * sides * sides.T)
        draws = sides * (root @ rng.standard_normal(self.values.shape)[:, self.places])
        x = draws + Gaps((self.values - draws).T).fill(precision).rows.T
        for _ in range(_SWEEPS):
            for column, (low, high) in self._cuts.items():
                spread = precision[column, column] ** -0.5
                mean = x[column] - precision[column] @ x * spread**2
                a, b = ndtr((low - mean) / spread), ndtr((high - mean) / spread)
                share = 0.5 + sides[column] * (rng.random(len(a))[self.places] - 0.5)
                x[column] = np.clip(mean + spread * ndtri(np.clip(a + share * (b - a), 1e-12, 1 - 1e-12)), low, high)
        return standard(x)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.filled.T, columns=list(self.names))
