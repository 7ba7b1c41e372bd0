"""Columns of floats as the estimators read them, and the checks that all of them need."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted

MAX_COLUMNS = 1500
MIN_ROWS = 30
ROWS_PER_COLUMN = 3
FEW_VALUES = 11
"""The most distinct values that a rating scale has: 0 to 10."""
MOST_LEVELS = 20
"""More answers than any rating scale has. Such a column is better taken as a number."""
_COLLINEAR = 1e-9
"""A column counts as a combination of the earlier ones if they leave less than this share of its variance."""

Kind = Literal["continuous", "ordinal", "binary"]


@dataclass(frozen=True)
class Prepared:
    """Complete rows of finite, varying, linearly independent float columns with text names."""

    frame: pd.DataFrame
    warnings: tuple[Diagnostic, ...]


@dataclass(frozen=True, eq=False)
class Numbers:
    """Float columns with text names, as `Dataset.numbers` gives them. Gaps stay, as NaN."""

    frame: pd.DataFrame
    kinds: Mapping[str, Kind]

    @property
    def rows_needed(self) -> int:
        return max(MIN_ROWS, ROWS_PER_COLUMN * self.frame.shape[1])

    @cached_property
    def gappy(self) -> tuple[str, ...]:
        """The columns that have gaps, those with most first."""
        counts = self.frame.isna().sum().sort_values(ascending=False, kind="stable")
        return tuple(counts.index[counts > 0])

    def complete(self) -> Prepared:
        """The rows that have no gap, for estimators that can use no others."""
        frame, gappy, warnings = self.frame, quoted(self.gappy), []
        clean = frame.dropna() if self.gappy else frame
        if len(clean) < self.rows_needed:
            cause = f" (the rest have missing values in {gappy})" if gappy else ""
            raise InputError(
                f"Too few rows: {len(clean)} are complete{cause}, and the columns {quoted(frame.columns)} need at "
                f"least {self.rows_needed}. Add rows, or choose fewer columns."
            )
        if lost := len(frame) - len(clean):
            text = f"Dropped {lost} of {len(frame)} rows as incomplete: they have missing values in {gappy}."
            warnings.append(Diagnostic(text, "dropped-rows", columns=self.gappy))
        check_varying(clean)
        return Prepared(clean, (*warnings, *check_collinearity(clean)))


def square_matrix(frame: pd.DataFrame) -> pd.DataFrame | None:
    """The symmetric matrix that a table holds, whole or as one triangle, if it holds one.

    The rows' names may be the index or the first column. Without any, they are taken to be in the columns' order.
    """
    if not 0 <= frame.shape[1] - len(frame) <= 1 or not len(frame):
        return None
    frame = frame.rename(columns=str)
    if frame.shape[1] > len(frame):
        frame = frame.set_index(frame.columns[0])
    names = list(frame.columns)
    if frame.columns.is_unique and sorted(map(str, frame.index)) == sorted(names):
        frame = frame.rename(index=str).loc[names]
    try:
        values = frame.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        return None
    lower, upper = np.tril(values, -1), np.triu(values, 1)
    if not np.nan_to_num(lower).any() or not np.nan_to_num(upper).any():
        values = np.where(np.isnan(values) | (values == 0), np.where(np.isnan(values.T), values, values.T), values)
    if not np.isfinite(values).all() or values.diagonal().min() <= 0:
        return None
    spread = np.sqrt(values.diagonal())
    if np.abs((values - values.T) / spread / spread[:, None]).max() > 1e-6:
        return None
    return pd.DataFrame((values + values.T) / 2, names, names)


def check_varying(frame: pd.DataFrame) -> None:
    if len(constant := frame.columns[frame.min() == frame.max()]):
        raise InputError(f"Column {quoted(constant)} is constant, so it says nothing about causes. Leave it out.")


def standardise(frame: pd.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The columns as rows with mean 0 and variance 1, and their standard deviations."""
    x = np.array(frame.to_numpy(float).T, order="C")
    scales = np.empty(len(x))
    for i, column in enumerate(x):
        # A power of two loses no digits, and keeps squares from overflowing.
        size = np.ldexp(0.5, np.frexp(np.abs(column).max())[1])
        column /= size
        column -= column.mean()
        spread = column.std()
        column /= spread
        scales[i] = size * spread
    return x, scales


def check_collinearity(frame: pd.DataFrame) -> list[Diagnostic]:
    """Refuse a column that is a combination of others; warn of those that nearly are, as rounded totals are."""
    x, _ = standardise(frame)
    correlation = x @ x.T / len(frame)
    left = correlation.copy()
    warnings = []
    for i, name in enumerate(frame.columns):
        if left[i, i] < 1e-5:
            weights = np.abs(np.linalg.solve(correlation[:i, :i], correlation[:i, i]))
            parts = frame.columns[:i][weights > 1e-3 * weights.max()]
            what = f"a {'duplicate' if len(parts) == 1 else 'linear combination'} of {quoted(parts)}"
            if left[i, i] < _COLLINEAR:
                raise InputError(f"Column '{name}' is {what} (they are collinear). Leave one of them out.")
            text = f"Column '{name}' is almost exactly {what}. If it was computed so, leave it out."
            warnings.append(Diagnostic(text, "nearly-collinear", columns=[name, *parts]))
        left[i + 1 :, i + 1 :] -= np.outer(left[i + 1 :, i], left[i, i + 1 :]) / left[i, i]
    return warnings
