"""The dataset that every estimator reads: a checked table that keeps its gaps and knows each column's kind."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_complex_dtype, is_numeric_dtype, is_object_dtype, is_string_dtype

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted

MAX_COLUMNS = 1500
MIN_ROWS = 30
ROWS_PER_COLUMN = 3
FEW_VALUES = 11
"""The most distinct values that a rating scale has: 0 to 10."""
_COLLINEAR = 1e-9
"""A column of which the earlier ones leave less than this share of the variance is their combination."""

Kind = Literal["continuous", "ordinal", "binary"]


@dataclass(frozen=True)
class Prepared:
    """Complete rows of finite, varying, linearly independent float columns with text names."""

    frame: pd.DataFrame
    warnings: tuple[Diagnostic, ...]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Float columns with text names. Gaps stay, as NaN, and each column's kind is decided here and nowhere else."""

    frame: pd.DataFrame
    kinds: Mapping[str, Kind]

    @classmethod
    def of(
        cls, frame: pd.DataFrame, columns: Iterable[Hashable] | None = None, ordered: Iterable[str] = ()
    ) -> "Dataset":
        """Take `columns` (or all), and refuse what is not numbers. Those in `ordered` are always ordinal."""
        if not isinstance(frame, pd.DataFrame):
            raise InputError(
                f"The data are a {type(frame).__name__}. Pass a pandas DataFrame with a column per variable."
            )
        if len(frame) > 2 and square_matrix(frame) is not None:
            raise InputError(
                "This is a correlation or covariance matrix, and not rows of cases. Give it with the number of rows "
                "(n) that it came from, as fit(model, covariance=matrix, rows=n) or find_factors(matrix, n)."
            )
        names, values = as_numbers(frame, columns)
        ordered = set(ordered)
        kinds = {name: _kind(column, name in ordered) for name, column in zip(names, values, strict=True)}
        return cls(pd.DataFrame(values.T, columns=pd.Index(names), index=frame.index, copy=False), kinds)

    def typed(self, types: Mapping[str, str]) -> "Dataset":
        """With some columns declared "number" or "ordinal", whatever their count of different values."""
        if odd := [name for name, kind in types.items() if name not in self.kinds or kind not in ("number", "ordinal")]:
            raise InputError(
                f"'types' cannot be used for {quoted(odd)}. Give a column's name, and 'number' or 'ordinal'."
            )
        own: dict[str, Kind] = {
            name: "continuous" if kind == "number" else _kind(self.frame[name].to_numpy(), True)
            for name, kind in types.items()
        }
        return Dataset(self.frame, {**self.kinds, **own})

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
            cause = f" (the rest have gaps in {gappy})" if gappy else ""
            raise InputError(
                f"Too few rows: {len(clean)} are complete{cause}, and the columns {quoted(frame.columns)} need at "
                f"least {self.rows_needed}. Add rows, or choose fewer columns."
            )
        if lost := len(frame) - len(clean):
            text = f"Dropped {lost} of {len(frame)} rows as incomplete: they have gaps in {gappy}."
            warnings.append(Diagnostic(text, "dropped-rows", columns=self.gappy))
        check_varying(clean)
        return Prepared(clean, (*warnings, *check_collinearity(clean)))


def as_numbers(frame: pd.DataFrame, columns: Iterable[Hashable] | None = None) -> tuple[list[str], NDArray[np.float64]]:
    """The names of `columns` (or all) as text, and a row of floats for each. What is not numbers is refused."""
    labels, places = frame.columns.tolist(), dict[Hashable, list[int]]()
    for place, label in enumerate(labels):
        places.setdefault(label, []).append(place)
    wanted = list(places if columns is None else columns)
    if unknown := [name for name in wanted if name not in places]:
        raise InputError(f"The table has no column {quoted(unknown)}. Its columns are {quoted(labels, 20)}.")
    taken = [place for name in wanted for place in places[name]]
    names = [str(labels[place]) for place in taken]
    if not 1 <= len(names) <= MAX_COLUMNS:
        raise InputError(f"The table has {len(names)} columns. Choose between 1 and {MAX_COLUMNS} of them.")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Several columns are named {quoted(twice)}. Rename them.")
    if blank := [i + 1 for i, name in enumerate(names) if not name.strip()]:
        raise InputError(f"Column {blank[0]} has no name. Name it, or leave it out.")
    values = np.empty((len(names), len(frame)))
    for i, (name, place) in enumerate(zip(names, taken, strict=True)):
        values[i] = _numbers(name, frame[labels[place]])
    return names, values


def prepare(frame: pd.DataFrame, columns: Iterable[Hashable] | None = None) -> Prepared:
    """Take `columns` (or all), drop rows with a gap in them, and refuse what no estimator could use."""
    return Dataset.of(frame, columns).complete()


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


def _kind(column: NDArray[np.float64], ordered: bool) -> Kind:
    for part in (column[:200], column):
        levels = len(np.unique(part[~np.isnan(part)]))
        if levels > FEW_VALUES and not ordered:
            return "continuous"
    return "binary" if levels <= 2 else "ordinal"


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


def _numbers(name: str, column: "pd.Series[float]") -> NDArray[np.float64]:
    plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
    values = np.asarray(column.to_numpy(), np.float64) if plain else _converted(name, column)
    if np.isfinite(values).all():
        return values
    if len(infinite := np.flatnonzero(np.isinf(values))):
        raise InputError(f"Column '{name}' is infinite in row {infinite[0] + 1}. Correct that value, or empty it.")
    if np.isnan(values).all():
        raise InputError(f"Column '{name}' is empty. Leave it out.")
    return values


def _converted(name: str, column: "pd.Series[float]") -> NDArray[np.float64]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if is_object_dtype(column) or is_string_dtype(column):
        numbers = pd.to_numeric(column, errors="coerce")
        if len(text := column[numbers.isna() & column.notna()]):
            raise InputError(
                f"Column '{name}' holds text, such as '{str(text.iloc[0])[:40]}'. Leave it out, or code it as numbers."
            )
        column = numbers
    if not is_numeric_dtype(column) or is_complex_dtype(column):
        raise InputError(f"Column '{name}' holds {column.dtype} values, not real numbers. Leave it out.")
    return np.asarray(column.to_numpy(float, na_value=np.nan), np.float64)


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
