"""Turn a sheet's cells into named columns: of numbers where every cell is one, and of text elsewhere."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.diagnostics import Diagnostic
from engine.core.errors import quoted
from engine.formats import limits
from engine.formats.export import FORMULA
from engine.formats.source import ChoiceNeeded, excerpt
from engine.formats.tables.answers import is_known
from engine.formats.tables.numbers import ABBREVIATION, LONGEST_NUMBER, Floats, Mask, Readings, read_numbers
from engine.formats.tables.sheet import Origin, Sheet

_CHOICES = r"^\s*[1-9][0-9]?(\s*[,;]\s*[1-9][0-9]?)*\s*$"


class Written(NamedTuple):
    cells: pd.DataFrame
    """Floats where every cell is a number, and text elsewhere, with any codes and words still in them."""
    origins: dict[str, Origin]
    typed: pd.DataFrame
    """The very text of each cell, in the columns that the file holds as text."""


def as_written(sheet: Sheet, decimal: str | None, delimiter: str | None, missing: Collection[str]) -> Written:
    """Notes are added to the sheet."""
    readings = [_readings(cells) for cells in sheet.columns]
    if _ends_in_sums(readings):
        sheet.notes.append(_note(f"Skipped, as it holds the sums of the columns: {sheet.place(-1)}.", "skipped-rows"))
        readings, sheet.columns = [read.at(slice(-1)) for read in readings], [cells[:-1] for cells in sheet.columns]
    kept = [i for i, read in enumerate(readings) if sheet.names[i].strip() or not read.gaps.all()]
    spelled = {i: readings[i] for i in kept if pa.types.is_string(sheet.columns[i].type)}
    spelled |= {i: read_numbers(sheet.columns[i], missing) for i in spelled if missing and spelled[i].unread.any()}
    voters = {i: read for i, read in spelled.items() if _is_numeric(read)}
    points = delimiter == "," and any("." in read.marks or _has_points(read) for read in voters.values())
    choices = {i for i in spelled if _lists_choices(sheet.columns[i], spelled[i], points and decimal != ",")}
    marks = set[str]().union(*(read.marks for i, read in voters.items() if i not in choices))
    spelling = _Spelling(sheet, decimal, delimiter, marks)
    data: dict[str, Floats | pd.Series] = {}
    origins, typed = {}, {}
    for index, name in zip(kept, _distinct_names(sheet, kept), strict=True):
        read, cells, origin = readings[index], sheet.columns[index], sheet.origins[index]
        if index in choices:
            origin.update({"holds": "choices", "decimal": ","})
        if not _is_numeric(read) and pc.any(pc.starts_with(cells, "'")).as_py():
            cells = pc.replace_substring_regex(cells, rf"^'('*(?:{FORMULA}))", r"\1")
        if index in spelled:
            typed[name] = pd.Series(pd.arrays.ArrowExtensionArray(cells))
        if _is_numeric(read) and index not in choices and not (index in spelled and _are_codes(cells, read)):
            data[name] = spelling.values(name, read, cells)
        else:
            text = pc.utf8_trim_whitespace(cells)
            gaps = _gaps_among_words(text, read.gaps)
            data[name] = pd.Series(pc.if_else(gaps, None, text) if gaps.any() else text, dtype="str")
            if index not in choices and (mark := spelling.mark(name, read, index in voters)) != ".":
                origin["decimal"] = mark
        if origin:
            origins[name] = origin
    sheet.notes += spelling.notes()
    return Written(pd.DataFrame(data, copy=False), origins, pd.DataFrame(typed, copy=False))


def _are_codes(cells: pa.ChunkedArray, read: Readings) -> bool:
    """Whether a float would change these digits: they have zeros in front, or are too many."""
    if np.nan_to_num(np.modf(read.point[:20])[0]).any() or not np.fmax.reduce(read.point) >= 10:
        return False
    suspects = cells if np.fmax.reduce(read.point) >= 10**LONGEST_NUMBER else cells.filter(pc.starts_with(cells, "0"))
    return bool(
        pc.any(pc.match_substring_regex(suspects, rf"^\s*(0[0-9]+|[0-9]{{{LONGEST_NUMBER + 1},}})\s*$")).as_py()
    )


def _gaps_among_words(text: pa.ChunkedArray, gaps: Mask) -> Mask:
    """Decide which words are gaps. Beside Mild and Severe, None is an answer. Beside EU and APAC, NA is a place."""
    if not gaps.any():
        return gaps
    words = pc.utf8_lower(text.filter(gaps))
    real = pc.equal(words, "none")
    others = text.filter(~gaps).unique()
    if pc.all(pc.match_substring_regex(others, ABBREVIATION)).as_py() and not any(
        map(is_known, others[:9].to_pylist())
    ):
        real = pc.or_(real, pc.equal(text.filter(gaps), "NA"))
    gaps = gaps.copy()
    gaps[gaps] = ~real.to_numpy()
    return gaps


def _note(text: str, code: str, columns: Collection[str] = ()) -> Diagnostic:
    return Diagnostic(text, code, "note", columns)


def _is_numeric(read: Readings) -> bool:
    return not read.unread.any() and len(read.units) < 2


def _has_points(read: Readings) -> bool:
    return read.point is not read.comma and bool((np.abs(read.point) < np.abs(read.comma)).any())


def _lists_choices(cells: pa.ChunkedArray, read: Readings, points: bool) -> bool:
    """Whether cells such as 2,3 list the boxes that were ticked. `points` says that other columns have points."""
    if "," not in read.marks and not read.unread.any():
        return False
    if not all(re.match(_CHOICES, cell) for cell in cells[:50].filter(~read.gaps[:50]).to_pylist()):
        return False
    filled = cells.filter(~read.gaps)
    if not pc.all(pc.match_substring_regex(filled.unique(), _CHOICES)).as_py():
        return False
    lists = [[int(part) for part in re.split("[,;]", cell)] for cell in filled.unique().to_pylist()]
    if any(len(set(own)) < len(own) for own in lists):
        return False
    if read.unread.any():
        return True
    pairs, used = [own for own in lists if len(own) > 1], {box for own in lists for box in own}
    fronts, backs = {own[0] for own in pairs}, {own[1] for own in pairs}
    rising = all(a < b for a, b in pairs)
    # Decimals may happen to rise too, but half steps and heights such as 1,6 and 1,8 do not fill a row of boxes.
    boxes = len(filled) >= 20 and min(len(fronts), len(backs)) > 1 and max(used) <= len(used) + 1
    boxes |= 10 in backs and min(backs) < 10  # No program writes 1,10 beside 2,3.
    return (boxes or (rising and backs != {5} and max(used) <= 20)) if points else boxes and rising


@dataclass
class _Spelling:
    """How one file writes its numbers and gaps, and what was assumed in reading them."""

    sheet: Sheet
    decimal: str | None
    delimiter: str | None
    marks: set[str]
    """The decimal marks that some cell of the file leaves no doubt about."""
    remarks: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    gap_words: list[str] = field(default_factory=list)

    def values(self, name: str, read: Readings, cells: pa.ChunkedArray) -> Floats:
        if read.point is read.comma and not read.units and not read.accounting:
            mark = "."
        elif (mark := self.mark(name, read, True)) == "?":
            row = int(read.ambiguous.argmax())
            raise ChoiceNeeded(
                f"In {self.sheet.place(row)} of column '{name}', {excerpt(cells[row].as_py())} could be "
                f"{read.point[row]:g} or {read.comma[row]:g}.",
                "Set the decimal mark to '.' or ','.",
                "decimal",
            )
        if pa.types.is_string(cells.type) and read.gaps.any():
            self.gap_words += cells.filter(read.gaps).unique().to_pylist()
        return read.values(mark)

    def mark(self, name: str, read: Readings, used: bool) -> str:
        """A column's decimal mark, or "?". If it is `used`, what had to be assumed is noted."""
        own, remarks = read.marks, []
        mark = self.decimal or _only(own) or _only(self.marks) or "."
        if not self.decimal and not _only(own) and read.ambiguous.any():
            mark = (not own and _only(self.marks)) or self.customary_mark(read)
            row = int(read.ambiguous.argmax())
            sign = "." if abs(read.point[row]) < abs(read.comma[row]) else ","
            remarks.append(f"A number such as 1{sign}234 was read as {'about one' if sign == mark else 1234}")
        if len(own) > 1:
            remarks.append("Both points and commas were read as decimal marks")
        elif own == {","} and len(self.marks) > 1:
            remarks.append("Unlike elsewhere, commas were read as decimal marks")
        if unit := "".join(read.units):
            remarks.append(f"The sign {unit} was dropped, and the numbers kept as written,")
        if read.accounting:
            remarks.append("A number written as (1.2) or 1.2- was read as negative")
        for remark in remarks if used else ():
            self.remarks[remark].append(name)
        return mark

    def customary_mark(self, read: Readings) -> str:
        """The mark for numbers that nothing else settles, if the delimiter leaves no real doubt."""
        if self.sheet.line_word != "line":  # Only a text file has a delimiter.
            return "?"
        has_point = (np.abs(read.point) < np.abs(read.comma))[read.ambiguous]
        # In a file with tabs, grouped thousands would hardly fill a whole column and meet no decimal anywhere.
        throughout = bool((read.ambiguous | read.gaps | read.unread).all()) and self.delimiter != ";"
        if not read.marks and (not self.marks or self.delimiter == ","):
            if has_point.all() and (self.delimiter in (",", " ") or throughout):
                return "."
            if not has_point.any() and self.delimiter == ";":
                return ","
        return "?"

    def notes(self) -> list[Diagnostic]:
        notes = [_note("The decimal mark is a comma.", "decimal")] * (self.marks == {","})
        if words := {word.lower(): word for word in map(str.strip, self.gap_words) if word}:
            notes.append(_note(f"Counted as missing: {quoted(words.values())}.", "gap-words"))
        return notes + [_note(f"{text} in {quoted(names)}.", "spelling", names) for text, names in self.remarks.items()]


def _readings(cells: pa.ChunkedArray) -> Readings:
    if pa.types.is_string(cells.type):
        return read_numbers(cells)
    values = cells.to_numpy()
    return Readings(values, values, np.isnan(values))


def _ends_in_sums(readings: list[Readings]) -> bool:
    """Whether every number in the last row, of at least two, is the sum of those above it."""
    matches = 0
    for read in readings:
        if len(read.gaps) > 4 and not np.isnan([read.point[-1], read.comma[-1]]).all():
            values = read.values(_only(read.marks) or ".")
            rounding = 1e-12 * np.nansum(np.abs(values))
            if np.isinf(values).any() or not np.isclose(values[-1], np.nansum(values[:-1]), 1e-4, rounding):
                return False
            matches += bool(np.count_nonzero(np.nan_to_num(values)) > 3)
    return matches > 1


def _only(marks: set[str]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None


def _distinct_names(sheet: Sheet, kept: list[int]) -> list[str]:
    """Names on one line and without invisible signs, each different from the others."""
    given, most = [], limits.NAME_LENGTH - 10
    for index in kept:
        text = re.sub(rf"^'(?='*(?:{FORMULA}))", "", sheet.names[index])
        if len(text) > most:  # A long question ends in its item.
            sheet.origins[index].setdefault("label", " ".join(text[: 10 * most].split()))
            text = f"{text[: most // 2]}…{text[1 - most // 2 :]}"
        visible = "".join(
            " " if unicodedata.category(letter) == "Cc" else letter
            for letter in text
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
        text = f"Some names occur more than once. The later columns are called {quoted(repeats)}."
        sheet.notes.append(_note(text, "repeated-names", repeats))
    return list(names)
