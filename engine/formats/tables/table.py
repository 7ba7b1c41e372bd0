"""`read_table`, and the `Table` that it gives."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, counted, quoted
from engine.core.numbers import square_matrix
from engine.formats import limits
from engine.formats.source import Source, decode, garbled, opened
from engine.formats.tables import binary, matrices, notes
from engine.formats.tables.coding import coded, unusable
from engine.formats.tables.columns import as_written
from engine.formats.tables.delimiters import DELIMITERS, find_delimiter, text_lines
from engine.formats.tables.drafts import Column, without_decimals
from engine.formats.tables.options import EVERY, Coding, Missing, Scale, gap_codes
from engine.formats.tables.sheet import Header, Origin, Sheet, arrange, check_size
from engine.formats.tables.splitting import Delimited
from engine.formats.tables.workbook import read_workbook

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DATA = re.compile(r"[\s\"+-]*[\d.]|\W*\w*\d\w*\W")


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Dataset):
    """A dataset as read from a file, with `notes` on what was assumed."""

    columns: tuple[Column, ...]
    assumed: tuple[str, ...]
    """The notes on the file as a whole."""
    sheets: tuple[str, ...] = ()
    skipped: tuple[int, ...] = ()
    """Where the file has rows that `full` lacks, such as empty ones, counting from 0 under the header."""
    written: pd.DataFrame | None = None
    """The columns in which words became numbers or categories, or codes became gaps, as they were before."""
    origins: Mapping[str, Origin] = field(default_factory=dict)
    typed: pd.DataFrame | None = None
    """The very text of each cell, in the columns that the file holds as text."""

    @classmethod
    def from_cells(
        cls,
        cells: pd.DataFrame,
        origins: Mapping[str, Origin] | None = None,
        assumed: Iterable[str] = (),
        place: Callable[[int], str] = lambda row: f"row {row + 1}",
        **coding: Any,
    ) -> "Table":
        """Code a frame's columns as `read_table` does a file's. `coding` is its `missing`, `answers` and so on."""
        full, columns, repeats = coded(cells, origins or {}, Coding.checked(list(cells.columns), **coding), place)
        changed = [c.name for c in columns if c.blanked or c.levels or full[c.name].dtype != cells[c.name].dtype]
        if (matrix := square_matrix(full)) is not None:
            plain: dict[str, Any] = {"kind": "number", "role": "item", "remark": "", "warning": "", "suspects": ()}
            columns = [replace(column, **plain) if column.name in matrix else column for column in columns]
        return cls(
            full=full,
            chosen=tuple(column.name for column in columns if column.suggested),
            types={column.name: column.type for column in columns},
            roles={column.name: column.role for column in columns},
            repeats=repeats,
            questions={column.name: column.warning for column in columns if column.numeric and column.warning},
            columns=tuple(columns),
            assumed=tuple(assumed),
            written=cells[changed] if changed else None,
            origins=origins or {},
        )

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The chosen columns of numbers as floats, with NaN at their gaps, in every row but the repeated records."""
        numeric = {column.name for column in self.columns if column.numeric}
        frame = self.full[[name for name in self.chosen if name in numeric]]
        frame = frame.astype({name: float for name in frame if frame[name].dtype != float})
        return frame.drop(index=list(self.repeats)) if self.repeats else frame

    def as_typed(self, names: Iterable[str]) -> pd.DataFrame:
        """These columns as the file has them, before any word, code or gap was read."""
        sources = [own for own in (self.typed, self.written, self.full) if own is not None]
        columns = {name: next(own[name] for own in sources if name in own) for name in names}
        return pd.DataFrame({name: without_decimals(column) for name, column in columns.items()}, self.full.index)

    def carried(self, used: Collection[str]) -> pd.DataFrame:
        """Here they are all the columns but the items of numbers and a survey tool's records."""
        aside = (c for c in self.columns if c.name not in used and c.kind != "empty")
        return self.as_typed(
            c.name for c in aside if not (c.numeric and c.suggested) and (c.role != "unused" or not c.record)
        )

    @cached_property
    def matrix(self) -> pd.DataFrame | None:
        """The correlations or covariances of the chosen columns, if the table is such a matrix."""
        whole = square_matrix(self.full)
        return None if whole is None else whole.loc[whole.index.isin(self.chosen), whole.columns.isin(self.chosen)]

    @property
    def labels(self) -> dict[str, str]:
        """The question or longer name of each column that has one."""
        return {column.name: column.label for column in self.columns if column.label}

    @property
    def groups(self) -> tuple[str, ...]:
        """The columns that are offered for splitting the rows."""
        return tuple(c.name for c in self.columns if c.role == "group" and c.name not in self.chosen)

    @property
    def wordings(self) -> list[notes.Wording]:
        """Each set of words that some columns hold, with its numbers as far as it has any."""
        return notes.wordings(self.columns)

    @cached_property
    def incomplete_rows(self) -> int:
        """How many rows have a gap in a chosen column."""
        return int(self.full[list(self.chosen)].isna().any(axis=1).sum())

    @property
    def notes(self) -> tuple[str, ...]:
        """How the file was read, which columns were left out, and the `warnings`."""
        columns = [column for column in self.columns if self.matrix is None or column.numeric]
        said = (*self.assumed, *notes.on_coding(columns), *notes.on_left_out(columns, self.chosen))
        said += self.assumption(**{"time": ""} if self.column_for("time") else {})
        warnings = self.warnings
        return (*(note for note in said if note not in warnings), *warnings)

    @cached_property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """The notes that may call for action. Those whose severity is "warning" put any result in doubt."""
        chosen = [column for column in self.columns if column.name in self.chosen]
        said = [note for note in self.assumed if isinstance(note, Diagnostic) and note.severity == "warning"]
        if self.matrix is not None:
            text = (
                "This is a correlation or covariance matrix. To use it, give the number of rows (n) that it came from."
            )
            return (*said, Diagnostic(text, "matrix", "note"))
        said += notes.on_trials(self.full, self.columns)
        said += [*notes.on_doubts(self.columns, self.chosen), *notes.on_unknown_words(self.columns)]
        if names := [column.name for column in chosen if column.kind == "constant"]:
            text = f"The same in every row, and so of no use: {quoted(names)}."
            said.append(Diagnostic(text, "constant", "note", names))
        if names := [column.name for column in chosen if column.kind == "likert"]:
            text = (
                f"Likert-like, with only a few different values: {quoted(names)}. "
                "Methods for continuous measurements suit them only roughly."
            )
            said.append(Diagnostic(text, "few-values", "note", names))
        if self.incomplete_rows:
            names = [column.name for column in sorted(chosen, key=lambda column: -column.gaps) if column.gaps]
            text = (
                f"{self.incomplete_rows:,} of {counted(len(self.full), 'row')} will be dropped for missing values in "
                f"{quoted(names, 4)}, by methods that need whole rows."
            )
            said.append(Diagnostic(text, "incomplete-rows", "note", names))
        return tuple(said)

    def choose(self, names: Iterable[str]) -> "Table":
        """The same table with other chosen columns. Ids may be chosen, but not text."""
        chosen = tuple(dict.fromkeys(unicodedata.normalize("NFC", name.strip()) for name in names))
        known = {column.name: column for column in self.columns}
        if unknown := [name for name in chosen if name not in known]:
            raise InputError(f"The table has no column {quoted(unknown)}. Its columns are {quoted(known, 30)}.")
        for column in (known[name] for name in chosen):
            if not column.usable:
                raise unusable(column)
        return replace(self, chosen=chosen)


def read_table(
    source: Source,
    *,
    name: str | None = None,
    columns: Iterable[str] | None = None,
    missing: Missing = (),
    answers: Scale | Mapping[str, Scale] = (),
    types: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    ranges: Mapping[str, Sequence[float | None]] | None = None,
    header: Header = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read CSV, TSV, blank-separated text, Excel, Parquet, SPSS or Stata from a path, bytes or an open file.

    What is left out is worked out, and reported in the table's notes. `columns` defaults to the items. `missing` lists
    codes such as -999 that mark a gap, and `answers` gives words their numbers, both for all columns or by a column's
    name. `types`, `roles` and `ranges` go by name; the roles "weight", "cluster" and "time" say how the rows were
    collected. `header` is the header's line number, or 0 if there is none. `decimal` settles numbers such as 1.234.
    `name` is the file's name for messages.

    >>> read_table(b"Wave 1\\nid;a;b\\n1;0,5;2\\n2;-999;3", missing=[-999]).frame.to_dict("list")
    {'a': [0.5, nan], 'b': [2.0, 3.0]}
    >>> text = b"age,q\\n99,99\\n20,meh\\n31,wow"
    >>> read_table(text, missing={"q": [99]}, answers=["meh", "wow"]).frame.to_dict("list")
    {'age': [99.0, 20.0, 31.0], 'q': [nan, 1.0, 2.0]}
    """
    missing = gap_codes(missing)
    codes = [code.lower() for code in missing.get(EVERY, ())]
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
            found, sheets = read_workbook(data, sheet, header, codes)
        else:
            found = binary.read_parquet(data) if kind == "Parquet" else binary.read_statistics(data, kind)
        del data
        cells, origins, typed = as_written(found, decimal, delimiter, codes)
        cells, said = matrices.from_spss(cells)
        found.notes += said
        coding = {"missing": missing, "answers": answers, "types": types, "roles": roles, "ranges": ranges}
        table = replace(
            Table.from_cells(cells, origins, found.notes, found.place, **coding),
            sheets=sheets,
            skipped=found.skipped,
            typed=None if said else typed,
        )
        causes = [warning for warning in table.warnings if warning.severity == "warning"]
        # With no columns asked for, a table of words is given back so that they can be numbered.
        if not any(column.usable for column in table.columns) and not (causes and columns == ()):
            raise InputError(
                f"No column holds only numbers. {causes[-1] if causes else 'Check the delimiter and the header.'}"
            )
        if columns is None and not table.chosen and causes:
            raise InputError(f"No column holds an item's numbers. {causes[-1]}")
        return table if columns is None else table.choose([columns] if isinstance(columns, str) else columns)


def _read_text(
    data: bytes, header: Header, delimiter: str | None, encoding: str | None, missing: Collection[str]
) -> tuple[Sheet, str]:
    text, used = decode(data, encoding)
    end = "\n" if "\n" in text else "\r"
    tail = text[-20_000:].split(end)[-100:]
    ends = text.count(end)
    # The last line that begins as a row of numbers may, so without blank lines, totals and footnotes.
    size = ends + 1 - len(list(itertools.takewhile(lambda line: not _DATA.match(line), reversed(tail))))
    check_size(max(size - 1, text.count("\r") - len(tail)), 1)  # a file may mix the two ends of lines
    sign = delimiter or find_delimiter(text_lines(data, used))
    rows = Delimited(text, sign)
    del text
    sheet = arrange(
        rows, layout="spaces" if sign == " " else "delimited", header=header, missing=missing, size=size, rest=rows.bulk
    )
    title = "UTF-8" if used.lower() in ("ascii", "utf-8-sig") else used.upper().replace("WINDOWS", "Windows")
    said = f"Read as {title} text, separated by {DELIMITERS.get(sign, repr(sign))}."
    hint = " If letters look wrong, set the option 'encoding'." * (used != "ascii")
    sheet.notes.insert(0, Diagnostic(said + hint, "source", "note"))
    if encoding is None and (doubt := garbled(sheet.names, used)):
        sheet.notes.append(doubt)
    return sheet, sign
