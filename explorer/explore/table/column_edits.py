"""What the grid of columns shows of a table, and what each edit there does to it."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from engine.core import DESIGN
from engine.formats import Column, Wording
from explorer.study import StudyTable

TYPES = {"number": "Number", "ordinal": "Ordinal", "category": "Category", "text": "Text"}
ROLES: dict[str, str] = {role: role.capitalize() for role in ("item", "group", "id", *DESIGN, "unused")}
_FIRST_VALUES = 5


def overview(table: StudyTable) -> pd.DataFrame:
    """A row for each column, by its name. A survey tool's records, which may be dozens, come last."""
    rows, first = {}, table.described.full.head(_FIRST_VALUES)
    codes, ranges = table.gap_codes, table.reading.get("ranges", {})
    for column in sorted(table.described.columns, key=lambda column: column.record):
        ends = zip(ranges.get(column.name, (None, None)), column.span or (None, None), strict=True)
        low, high = (seen if given is None else given for given, seen in ends)
        rows[column.name] = {
            "Column": column.name,
            "Role": ROLES[table.role(column)],
            "Type": TYPES[column.type],
            "Missing codes": "; ".join(codes.get(column.name, ())),
            "Lowest": low,
            "Highest": high,
            "Missing": column.gaps,
            "First values": " · ".join(map(_shown, first[column.name])),
            "About": _about(table, column),
        }
    return pd.DataFrame.from_dict(rows, orient="index").astype({"Lowest": float, "Highest": float})


def _shown(value: object) -> str:
    return "NA" if pd.isna([value])[0] else f"{value:.6g}" if isinstance(value, float) else str(value)[:20]


def _about(table: StudyTable, column: Column) -> str:
    if column.suspects:
        return f"⚠ Is {' or '.join(column.suspects)} a missing-value code?"
    if column.assumed_gaps:
        return f"{' and '.join(column.assumed_gaps)} counted as missing"
    why = column.remark if column.name not in table.columns and column.remark != "text" else ""
    return (
        f"{'⚠ ' * bool(column.warning)}{why[:1].upper()}{why[1:]}" or column.label or table.labels.get(column.name, "")
    )


def edited(table: StudyTable, name: str, field: str, value: Any) -> StudyTable:
    """The table after one cell of `overview` has been set."""
    if field == "Role":
        role = next((key for key, title in ROLES.items() if title == value), "unused")
        if not table.sample:
            earlier = table.with_role(role) if role in DESIGN else []
            table = table.recoded(roles=dict.fromkeys(earlier, "unused") | {name: role})
        wanted = {*table.columns, name} if role == "item" else set(table.columns) - {name}
        return table.with_columns(other for other in table.frame if other in wanted)
    if field == "Type":
        return table.recoded(types={name: next((key for key, title in TYPES.items() if title == value), None)})
    if field == "Missing codes":
        return table.recoded(missing={name: _codes(value or "")})
    ends = dict(zip(("Lowest", "Highest"), table.reading.get("ranges", {}).get(name, (None, None)), strict=True))
    ends[field] = value
    return table.recoded(ranges={name: list(ends.values()) if set(ends.values()) != {None} else None})


def _codes(text: str) -> list[str]:
    """Codes are parted by semicolons or commas, and numbers also by blanks."""
    parts = re.split(r"[;,]|(?<=\d)\s+(?=-?\d)", text)
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def answers(wording: Wording) -> pd.DataFrame:
    """A row for each word."""
    numbers = [wording.answers.get(word) for word in wording.words]
    gaps = [wording.answers.get(word, 0) is None for word in wording.words]
    frame = pd.DataFrame({"Answer": wording.words, "Number": numbers, "Missing": gaps}, list(wording.words))
    return frame.astype({"Number": float})


def renumbered(table: StudyTable, wording: Wording, changes: Mapping[str, Mapping[str, Any]]) -> StudyTable:
    """The table after cells of `answers` have been set, by their word and their field."""
    # The table may have changed since `wording` was shown.
    own = (column.answers for column in table.described.columns if column.name in wording.columns)
    numbers = {word: number for answers in own for word, number in answers.items()}
    for word, cells in changes.items():
        numbers.pop(word, None)
        if cells.get("Missing") or cells.get("Number") is not None:
            numbers[word] = None if cells.get("Missing") else cells["Number"]
    return table.recoded(answers=dict.fromkeys(wording.columns, numbers))
