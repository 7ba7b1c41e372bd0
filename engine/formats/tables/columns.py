"""Turn raw columns into numbers, and say what each one is: a measurement, a rating, an id or text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.core.errors import counted, quoted
from engine.formats import limits
from engine.formats.source import ChoiceNeeded, excerpt
from engine.formats.tables.numbers import Floats, Readings, read_numbers
from engine.formats.tables.sheet import Sheet

__all__ = ["Column", "convert"]

Kind = Literal["number", "likert", "constant", "id", "text", "mixed", "empty"]

_ID_NAME = re.compile(
    r"(?i:(?:.*[ _.-])?id|id[ _.-].*|(?:case|subject|subj|participant|respondent|person|patient|record|row|obs|vp)"
    r"[ _.-]?(?:id|no\.?|nr|num|number)?|index|nr\.?|no\.?|#|unnamed: 0|row[ _.]?names?)|.*[a-z]I[Dd]"
)
_LIKELY_CODES = (-9999, -999, -99, -88, -77, -9, 99, 999, 9999)
_MOST_LEVELS = 11


@dataclass(frozen=True)
class Column:
    """What a column holds. `remark` says, in a phrase, why it is of its `kind`; `warning` is a whole sentence."""

    name: str
    kind: Kind
    gaps: int
    remark: str = ""
    warning: str = ""

    @property
    def numeric(self) -> bool:
        """Whether it can be chosen."""
        return self.kind not in ("text", "mixed", "empty")

    @property
    def suggested(self) -> bool:
        """Whether it is chosen unless the user says otherwise."""
        return self.numeric and self.kind != "id"


def convert(
    sheet: Sheet, *, decimal: str | None, delimiter: str | None, missing: Collection[str]
) -> tuple[pd.DataFrame, list[Column]]:
    """Every column, as floats where it holds numbers and as text elsewhere. Notes are added to the sheet."""
    readings = [_readings(cells, missing) for cells in sheet.columns]
    if _ends_in_sums(readings):
        sheet.notes.append(f"Skipped, as it holds the sums of the columns: {sheet.place(-1)}.")
        readings, sheet.columns = [read.without_last() for read in readings], [cells[:-1] for cells in sheet.columns]
    kept = [i for i, read in enumerate(readings) if sheet.names[i].strip() or not read.gaps.all()]
    names = _distinct_names(sheet, kept)
    numeric = {index for index in kept if not readings[index].unread.any() and len(readings[index].units) < 2}
    written = [index for index in kept if index in numeric and pa.types.is_string(sheet.columns[index].type)]
    spelling = _Spelling(sheet, decimal, delimiter, missing, set().union(*(readings[i].marks for i in written)))
    data: dict[str, Floats | pd.Series] = {}
    columns = []
    for index, name in zip(kept, names, strict=True):
        read, cells = readings[index], sheet.columns[index]
        if index in numeric:
            data[name] = values = spelling.values(name, read, cells)
            columns.append(_describe_numbers(name, values))
        else:
            data[name] = pd.Series(cells, dtype="str").mask(read.gaps)
            columns.append(_describe_text(name, read, sheet, index))
        sheet.columns[index] = None  # frees the text
    sheet.notes += spelling.notes()
    return pd.DataFrame(data), columns


@dataclass
class _Spelling:
    """How one file writes its numbers and gaps, and what was assumed in reading them."""

    sheet: Sheet
    decimal: str | None
    delimiter: str | None
    missing: Collection[str]
    marks: set[str]
    """The decimal marks that some cell of the file leaves no doubt about."""
    remarks: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    gap_words: list[str] = field(default_factory=list)

    def values(self, name: str, read: Readings, cells: pa.ChunkedArray) -> Floats:
        own = read.marks
        mark = self.decimal or _only(own) or _only(self.marks) or "."
        if read.ambiguous.any() and not self.decimal and not _only(own):
            mark = (not own and _only(self.marks)) or self.customary_mark(name, read, cells)
            sign = "." if "." in cells[int(read.ambiguous.argmax())].as_py() else ","
            self.remarks[f"A number such as 1{sign}234 was read as {'about one' if sign == mark else 1234}"].append(
                name
            )
        if len(own) > 1:
            self.remarks["Both points and commas were read as decimal marks"].append(name)
        elif own == {","} and len(self.marks) > 1:
            self.remarks["Unlike elsewhere, commas were read as decimal marks"].append(name)
        if unit := "".join(read.units):
            self.remarks[f"The sign {unit} was dropped, and the numbers kept as written,"].append(name)
        if pa.types.is_string(cells.type) and read.gaps.any():
            self.gap_words += cells.filter(read.gaps).unique().to_pylist()
        values = read.values(mark)
        if not self.missing:
            return values
        codes = read_numbers(pa.chunked_array([list(self.missing)])).values(mark)
        return np.where(np.isin(values, codes), np.nan, values)

    def customary_mark(self, name: str, read: Readings, cells: pa.ChunkedArray) -> str:
        """The mark for numbers that nothing else settles, if the delimiter leaves no real doubt."""
        row = int(read.ambiguous.argmax())
        has_point = (np.abs(read.point) < np.abs(read.comma))[read.ambiguous]
        # In a file with tabs, grouped thousands would hardly fill a whole column and meet no decimal anywhere.
        throughout = bool((read.ambiguous | read.gaps).all()) and self.delimiter != ";"
        if not read.marks and (not self.marks or self.delimiter == ","):
            if has_point.all() and (self.delimiter in (",", " ") or throughout):
                return "."
            if not has_point.any() and self.delimiter == ";":
                return ","
        raise ChoiceNeeded(
            f"In {self.sheet.place(row)} of column '{name}', {excerpt(cells[row].as_py())} could be "
            f"{read.point[row]:g} or {read.comma[row]:g}.",
            "Set the decimal mark to '.' or ','.",
            "decimal",
        )

    def notes(self) -> list[str]:
        notes = ["The decimal mark is a comma."] * (self.marks == {","})
        if words := {word.lower(): word for word in map(str.strip, [*self.missing, *self.gap_words]) if word}:
            notes.append(f"Counted as gaps: {quoted(words.values())}.")
        return notes + [f"{remark} in {quoted(names)}." for remark, names in self.remarks.items()]


def _readings(cells: pa.ChunkedArray, missing: Collection[str]) -> Readings:
    if pa.types.is_string(cells.type):
        return read_numbers(cells, missing)
    values = cells.to_numpy()
    return Readings(values, values, np.isnan(values))


def _ends_in_sums(readings: list[Readings]) -> bool:
    """Whether every number in the last row, of at least two, is the sum of those above it."""
    matches = 0
    for read in readings:
        if len(read.gaps) > 4 and not np.isnan([read.point[-1], read.comma[-1]]).all():
            values = read.values(_only(read.marks) or ".")
            if np.isinf(values).any() or not np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-4):
                return False
            matches += bool(np.count_nonzero(np.nan_to_num(values)) > 3)
    return matches > 1


def _only(marks: set[str]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None


def _distinct_names(sheet: Sheet, kept: list[int]) -> list[str]:
    """Names on one line and without invisible signs, each different from the others."""
    given = []
    for index in kept:
        visible = "".join(
            " " if unicodedata.category(letter) == "Cc" else letter
            for letter in sheet.names[index][: limits.NAME_LENGTH - 10]
            if letter not in "\ufeff\u200b\u200e\u200f\u2060\u00ad"
        )
        name = unicodedata.normalize("NFC", " ".join(visible.split()))
        given.append(name or ("row names" if index == kept[0] else f"column {index + 1}"))
    names: dict[str, None] = {}
    taken, copies = set(given), dict.fromkeys(given, 1)
    for original in given:
        name = original
        while name in names or (name != original and name in taken):
            copies[original] += 1
            name = f"{original} ({copies[original]})"
        names[name] = None
    if repeats := [name for name in names if name not in taken]:
        sheet.notes.append(f"Some names occur more than once. The later columns are called {quoted(repeats)}.")
    return list(names)


def _describe_text(name: str, read: Readings, sheet: Sheet, index: int) -> Column:
    gaps, words = int(read.gaps.sum()), int(read.unread.sum())
    if words > (len(read.gaps) - gaps) / 2:
        return Column(name, "text", gaps, "text")
    if not words:
        remark = "numbers in different units"
        return Column(name, "mixed", gaps, remark, f"Column '{name}' holds {remark}. Write them all alike to use it.")
    row = int(read.unread.argmax())
    cell = excerpt(sheet.columns[index][row].as_py())
    others = f", and text in {counted(words - 1, 'other cell')}" if words > 1 else ""
    warning = (
        f"Column '{name}' has {cell} in {sheet.place(row)}{others}, among its numbers. "
        "To use the column, correct that or declare it as missing."
    )
    return Column(name, "mixed", gaps, f"{cell} in {sheet.place(row)} is no number", warning)


def _describe_numbers(name: str, values: Floats) -> Column:
    present = values[~np.isnan(values)]
    gaps = len(values) - len(present)
    levels = np.unique(present)
    if not len(levels):
        return Column(name, "empty", gaps, "empty")
    if len(levels) == 1 < len(present):
        return Column(name, "constant", gaps, f"always {levels[0]:g}")
    if not np.isfinite(levels).all():
        return Column(name, "number", gaps, "holds an infinite value")
    whole = bool((levels == np.round(levels)).all())
    distinct = len(levels) == len(present)
    counts_rows = distinct and len(present) >= 10 and bool((np.diff(present) == 1).all())
    named_id = _ID_NAME.fullmatch(name) and (len(levels) > _MOST_LEVELS or distinct or name.lower() == "id")
    if whole and (named_id or counts_rows):
        return Column(name, "id", gaps, "numbers the rows" if counts_rows else "looks like an id")
    warning = _likely_code(name, levels)
    if len(levels) <= (_MOST_LEVELS if whole else 7) and len(present) >= 2 * len(levels):
        return Column(name, "likert", gaps, f"only {len(levels)} different values", warning)
    return Column(name, "number", gaps, "", warning)


def _likely_code(name: str, levels: Floats) -> str:
    """A warning if a value such as -999 lies further from the others than they are spread."""
    coded = np.isin(levels, _LIKELY_CODES)
    rest = levels[~coded]
    for code in levels[coded] if len(rest) > 1 else ():
        if max(rest[0] - code, code - rest[-1]) > rest[-1] - rest[0]:
            return f"Column '{name}' holds {code:g}, far from its other values. If it marks a gap, declare it missing."
    return ""
