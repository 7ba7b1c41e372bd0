"""`read_table`, and the `Table` that it gives."""

import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from engine.core.errors import InputError, counted, quoted
from engine.formats import limits
from engine.formats.source import Source, decode, opened
from engine.formats.tables import binary
from engine.formats.tables.columns import Column, convert
from engine.formats.tables.delimited import DELIMITERS, find_delimiter, split_rows, text_lines
from engine.formats.tables.sheet import Header, Sheet, arrange, check_size

__all__ = ["Table", "read_table"]

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DATA = re.compile(r"[\s\"+-]*[\d.]|\W*\w*\d\w*\W")
_LEFT_OUT = {"id": "as ids", "text": "as text", "empty": "as empty"}


@dataclass(frozen=True, eq=False)
class Table:
    """A table as read. `frame` holds the chosen columns, `full` all of them, and `notes` what was assumed."""

    full: pd.DataFrame
    columns: tuple[Column, ...]
    chosen: tuple[str, ...]
    assumed: tuple[str, ...]
    sheets: tuple[str, ...] = ()
    skipped: tuple[int, ...] = ()
    """Where the file has rows that `full` lacks, such as empty ones, counting from 0 under the header."""

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The chosen columns as floats. Every row is kept, with NaN at its gaps."""
        return self.full[list(self.chosen)]

    @cached_property
    def incomplete_rows(self) -> int:
        """How many rows have a gap in a chosen column."""
        return int(self.frame.isna().any(axis=1).sum())

    @property
    def notes(self) -> tuple[str, ...]:
        """How the file was read, which columns were left out, and the `warnings`."""
        notes = list(self.assumed)
        for kind, reason in _LEFT_OUT.items():
            if names := [c.name for c in self.columns if c.kind == kind and c.name not in self.chosen]:
                notes.append(f"Left out {reason}: {quoted(names)}.")
        return (*notes, *self.warnings)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The notes that may call for action."""
        chosen = [column for column in self.columns if column.name in self.chosen]
        doubts = [c.warning for c in self.columns if c.warning and (c.kind == "mixed" or c in chosen)]
        notes = doubts if len(doubts) <= 5 else [*doubts[:4], f"{len(doubts) - 4} more columns have such values."]
        if names := [column.name for column in chosen if column.kind == "constant"]:
            notes.append(f"The same in every row, and so of no use: {quoted(names)}.")
        if names := [column.name for column in chosen if column.kind == "likert"]:
            notes.append(
                f"Likert-like, with only a few different values: {quoted(names)}. "
                "The methods assume continuous measurements, so read their results with care."
            )
        if self.incomplete_rows:
            gappy = sorted((column for column in chosen if column.gaps), key=lambda column: -column.gaps)
            notes.append(
                f"{self.incomplete_rows:,} of {counted(len(self.full), 'row')} will be dropped for gaps in "
                f"{quoted((column.name for column in gappy), 4)}."
            )
        return tuple(notes)

    def choose(self, names: Iterable[str]) -> "Table":
        """The same table with other chosen columns. Ids may be chosen, but not text."""
        chosen = tuple(dict.fromkeys(unicodedata.normalize("NFC", name.strip()) for name in names))
        known = {column.name: column for column in self.columns}
        if unknown := [name for name in chosen if name not in known]:
            raise InputError(f"The table has no column {quoted(unknown)}. Its columns are {quoted(known, 30)}.")
        for column in (known[name] for name in chosen):
            if not column.numeric:
                reason = f"Column '{column.name}' is {column.remark}. Choose only columns of numbers."
                raise InputError(column.warning or reason)
        return replace(self, chosen=chosen)


def read_table(
    source: Source,
    *,
    name: str | None = None,
    columns: Iterable[str] | None = None,
    missing: Iterable[str | float] = (),
    header: Header = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read CSV, TSV, blank-separated text, Excel, Parquet, SPSS or Stata from a path, bytes or an open file.

    What is left as None is worked out, and reported in the table's notes. `columns` defaults to all columns of numbers
    but ids. `missing` lists codes such as -999 that mark a gap. `header` is the header's line number, or 0 if there
    is none. `decimal` settles numbers such as 1.234. `name` is the file's name for messages.

    >>> read_table(b"Wave 1\\nid;a;b\\n1;0,5;2\\n2;-999;3", missing=[-999]).frame.to_dict("list")
    {'a': [0.5, nan], 'b': [2.0, 3.0]}
    """
    declared = [missing] if isinstance(missing, str | int | float) else missing
    codes = list(dict.fromkeys(str(code).strip().lower() for code in declared))
    delimiter = _DELIMITER_NAMES.get(delimiter or "", delimiter)
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError(f"The delimiter is {delimiter!r}. Give one character, such as ';', or the word tab or space.")
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is {decimal!r}. Choose '.' or ','.")
    if not (header is None or isinstance(header, int)):
        raise InputError(f"The header is {header!r}. Give the number of its line.")
    if header == 0:
        header = False

    sheets: tuple[str, ...] = ()
    with opened(source, limits.TABLE_BYTES, name) as data:
        kind = binary.kind_of(data)
        if kind == "text":
            found, delimiter = _read_text(data, header, delimiter, encoding, codes)
        elif kind == "Excel":
            found, sheets = binary.read_workbook(data, sheet, header, codes)
        else:
            found = binary.read_parquet(data) if kind == "Parquet" else binary.read_statistics(data, kind)
        del data
        full, described = convert(found, decimal=decimal, delimiter=delimiter, missing=codes)
        if not any(column.numeric for column in described):
            reason = next((column.warning for column in described if column.warning), "")
            raise InputError(f"No column holds only numbers. {reason or 'Check the delimiter and the header.'}")
        chosen = tuple(column.name for column in described if column.suggested)
        table = Table(full, tuple(described), chosen, tuple(found.notes), sheets, found.skipped)
        return table if columns is None else table.choose([columns] if isinstance(columns, str) else columns)


def _read_text(
    data: bytes, header: Header, delimiter: str | None, encoding: str | None, missing: Collection[str]
) -> tuple[Sheet, str]:
    text, encoding = decode(data, encoding)
    size = _last_line(text)
    del text
    check_size(size - 1, 1)
    delimiter = delimiter or find_delimiter(text_lines(data, encoding))
    rows = split_rows(text_lines(data, encoding), delimiter)
    sheet = arrange(
        rows, layout="spaces" if delimiter == " " else "delimited", header=header, missing=missing, size=size
    )
    separator = DELIMITERS.get(delimiter, repr(delimiter))
    sheet.notes.insert(0, f"Read as {encoding.upper().replace('WINDOWS', 'Windows')} text, separated by {separator}.")
    return sheet, delimiter


def _last_line(text: str) -> int:
    """The number of the last line that begins as a row of numbers may, so without blank lines, totals and footnotes."""
    end = "\n" if "\n" in text else "\r"
    tail = text[-20_000:].split(end)[-100:]
    notes = len(list(itertools.takewhile(lambda line: not _DATA.match(line), reversed(tail))))
    return text.count(end) + 1 - notes
