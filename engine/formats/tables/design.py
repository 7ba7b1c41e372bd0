"""How a table's rows were collected: which column holds weights, clusters or time, and which records came twice."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from engine.core.dataset import DESIGN, Role
from engine.core.errors import InputError, quoted
from engine.core.values import as_dates
from engine.formats.tables.sheet import Origin

_WEIGHT_NAME = re.compile(r"(?i)(sampl(e|ing)|survey|design|svy|samp|p|d)[ _.]?(weight|wgt|wt)s?")
_ANY_WEIGHT_NAME = re.compile(r"(?i).*(weight|wgt|wght|gewicht).*|wt.*|.*wt")
_TIME_NAME = re.compile(
    r"(?i)(date|time|datetime|timestamp|timepoint|day|week|month|quarter|year|period|wave|visit|session|trial|occasion"
    r"|beep|t|datum|tag|jahr)([ _.]?(id|no|nr|num|number|point))?"
)
_BIRTH = re.compile("(?i)birth|born|dob|geb")
_DATE = re.compile(r"\d{1,4}[-./]\d\d?([-./]\d{1,4})?([ T].*)?")
_MOSTLY = 0.9


def with_design(
    cells: pd.DataFrame, roles: Mapping[str, Role], given: Mapping[str, Role], origins: Mapping[str, Origin]
) -> tuple[dict[str, Role], tuple[int, ...]]:
    """The columns with a role in the design, and the places of the repeated records. `given` are the user's roles."""
    found = {name: role for name, role in given.items() if role in DESIGN}
    for role in DESIGN:
        if len(names := [name for name in found if found[name] == role]) > 1:
            raise InputError(f"{quoted(names)} all have the role '{role}'. Give it to one column.")
    free = {name: role for name, role in roles.items() if name not in given}

    def settle(role: Role, name: str | None) -> str | None:
        if role not in found.values() and name is not None:
            found[name] = role
            del free[name]
        return next((name for name in found if found[name] == role), None)

    declared = [name for name in free if origins.get(name, {}).get("holds") == "weights"]
    named = (name for name in free if free[name] == "item" and _are_weights(name, cells[name]))
    settle("weight", next(iter(declared), None) or next(named, None))

    ids = [name for name, role in roles.items() if role in ("id", "cluster")]
    times = [name for name in found if found[name] == "time"] or [name for name in free if _is_time(name, cells[name])]
    repeated = _repeated(cells, ids, times)
    once = cells[~repeated] if repeated.any() else cells
    cluster = settle("cluster", _cluster(once, [name for name in ids if name in free and name not in times]))
    ordering = (name for name in times if name in free and _tell_apart(once, [*filter(None, [cluster]), name]))
    settle("time", next(ordering, None))
    return found, tuple(np.flatnonzero(repeated).tolist())


def _are_weights(name: str, column: "pd.Series[Any]") -> bool:
    """Whether a column holds survey weights. One called "weight" may be body weight, unless its mean is 1."""
    if column.dtype.kind != "f" or not column.min() >= 0:
        return False
    scaled = _ANY_WEIGHT_NAME.fullmatch(name) and abs(column.mean() - 1) < 0.005
    return bool(scaled or _WEIGHT_NAME.fullmatch(name))


def holds_dates(column: "pd.Series[Any]") -> bool:
    first = [_DATE.fullmatch(str(cell)) for cell in column.head(20).dropna().tolist()]
    return bool(first) and all(first) and as_dates(column.astype("str")) is not None


def _is_time(name: str, column: "pd.Series[Any]") -> bool:
    """Dates, or whole numbers that are named like a time and rise in even steps, as a reaction time does not."""
    if column.dtype.kind not in "iuf":
        return not _BIRTH.search(name) and holds_dates(column)
    if not _TIME_NAME.fullmatch(name) or len(steps := np.diff(np.unique(column.dropna()))) == 0 or (steps % 1).any():
        return False
    return bool(len(steps) < 12 or np.unique(steps, return_counts=True)[1].max() > 0.7 * len(steps))


def _tell_apart(cells: pd.DataFrame, names: list[str]) -> bool:
    """Do these columns give nearly every row a value of its own?"""
    return len(cells) >= 10 and (~cells.duplicated(names)).mean() > _MOSTLY


def _repeated(cells: pd.DataFrame, ids: list[str], times: list[str]) -> "np.ndarray[Any, Any]":
    """Two pupils of one class may give the same answers, so equal rows are one record only if ids name the records."""
    if ids and cells.duplicated(keys := list(dict.fromkeys([*ids, *times]))).any():
        repeated = cells.duplicated() & cells[ids].notna().any(axis=1)
        if _tell_apart(cells[~repeated], keys):
            return repeated.to_numpy()
    return np.zeros(len(cells), bool)


def _cluster(cells: pd.DataFrame, ids: list[str]) -> str | None:
    """Of the ids that repeat, the one with the smallest clusters. Stray repeats count only if no other id repeats."""
    counts = {name: cells[name].nunique() for name in ids}
    sizes = {name: cells[name].count() / count for name, count in counts.items() if count > 1}
    repeating = [name for name, size in sizes.items() if size > 1 and cells[name].count() > _MOSTLY * len(cells)]
    return min(repeating, key=lambda name: (sizes[name] < 1.5, sizes[name]), default=None)
