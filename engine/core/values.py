"""One column's values, read as numbers, as a category or as times."""

import warnings
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype, is_complex_dtype, is_numeric_dtype, is_object_dtype, is_string_dtype

from engine.core.errors import InputError
from engine.core.numbers import FEW_VALUES

Type = Literal["number", "ordinal", "category", "text"]
Floats = NDArray[np.float64]

MOST_CATEGORIES = 50
"""A column with more different values is more likely an id, a cluster or free text."""


def type_of(column: "pd.Series[Any]") -> Type:
    """The type of a column that nobody has declared. Many different numbers in text are numbers all the same."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        if column.dtype.ordered:
            return "ordinal"
    elif not (is_object_dtype(column) or is_string_dtype(column)) or infer_dtype(column) not in ("string", "mixed"):
        return "number"
    values = pd.Series(column.dropna().astype(str).unique())
    numbers = pd.to_numeric(values, errors="coerce").count()
    if numbers == len(values) and not 0 < numbers <= FEW_VALUES:
        return "number"
    mixed = len(values) / 2 < numbers < len(values)
    return "text" if mixed or len(values) > min(MOST_CATEGORIES, column.count() / 2) else "category"


def as_floats(column: "pd.Series[Any]") -> Floats:
    """With NaN at the gaps. Whatever is not a finite number is refused."""
    plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
    values = np.asarray(column.to_numpy(), np.float64) if plain else _converted(column)
    if np.isfinite(values).all():
        return values
    if len(infinite := np.flatnonzero(np.isinf(values))):
        raise InputError(
            f"Column '{column.name}' is infinite in row {infinite[0] + 1}. Correct that value, or empty it."
        )
    if np.isnan(values).all():
        raise InputError(f"Column '{column.name}' is empty. Leave it out.")
    return values


def _converted(column: "pd.Series[Any]") -> Floats:
    if isinstance(column.dtype, pd.CategoricalDtype):
        if column.dtype.ordered and not is_numeric_dtype(column.dtype.categories):
            return np.where(column.isna(), np.nan, column.cat.codes)
        column = column.astype(object)
    if is_object_dtype(column) or is_string_dtype(column):
        numbers = pd.to_numeric(column, errors="coerce")
        if len(text := column[numbers.isna() & column.notna()]):
            raise InputError(
                f"Column '{column.name}' holds text, such as '{str(text.iloc[0])[:40]}'. "
                "Leave it out, or code it as numbers."
            )
        column = numbers
    if not is_numeric_dtype(column) or is_complex_dtype(column):
        raise InputError(f"Column '{column.name}' holds {column.dtype} values, not real numbers. Leave it out.")
    return np.asarray(column.to_numpy(float, na_value=np.nan), np.float64)


def label(value: object) -> str:
    """A value as text, so that the code 1.0 is called 1."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_category(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """With text labels, in the column's own order or else sorted.

    Spellings that differ only in case or in blanks are one value, under the commonest of them, unless that would leave
    a single value, as with the genotypes AA, Aa and aa.
    """
    codes, values = pd.factorize(column, sort=not is_object_dtype(column))
    spellings = [label(value).strip() for value in values]
    keys = [" ".join(spelling.casefold().split()) for spelling in spellings]
    keys = keys if len(set(keys)) > 1 else spellings
    counts = np.bincount(codes[codes >= 0], minlength=len(keys)).tolist()
    commonest = {key: spelling for _, spelling, key in sorted(zip(counts, spellings, keys, strict=True), key=_rarer)}
    order = list(dict.fromkeys(keys if is_numeric_dtype(column) or column.dtype == "category" else sorted(keys)))
    places = {key: place for place, key in enumerate(filter(None, order))}
    recoded = np.array([*(places.get(key, -1) for key in keys), -1])[codes]
    labels = pd.Index([commonest[key] for key in places], dtype="str")
    return pd.Series(pd.Categorical.from_codes(recoded, labels), column.index, name=column.name)


def _rarer(spelled: tuple[int, str, str]) -> tuple[int, str]:
    return spelled[0], spelled[1].swapcase()


def as_dates(column: "pd.Series[Any]") -> "pd.Series[Any] | None":
    """None unless every value is a date. Where days and months could be swapped, the file's order decides."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas says which format it has inferred
        readings = [pd.to_datetime(column, errors="coerce", dayfirst=first, utc=True) for first in (False, True)]
    whole = [dates for dates in readings if dates.count() == column.count()]
    return min(whole, key=lambda dates: float(dates.diff().dt.total_seconds().abs().sum()), default=None)


def as_times(column: "pd.Series[Any]") -> Floats:
    """Numbers that rise with time. Names of occasions, such as pre and post, count in the order of their first rows."""
    if column.dtype.kind not in "biufM":
        column = pd.to_numeric(column, errors="coerce") if all_numbers(column) else column.astype("str")
    if is_numeric_dtype(column):
        return as_floats(column)
    if (dates := as_dates(column)) is not None:
        return np.asarray((dates - dates.min()).dt.total_seconds(), float)
    return np.where(column.isna(), np.nan, pd.factorize(column)[0])


def all_numbers(column: "pd.Series[Any]") -> bool:
    return bool(pd.to_numeric(column, errors="coerce").count() == column.count())
