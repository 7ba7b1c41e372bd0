"""Excel workbooks."""

import io
import itertools
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import pyarrow as pa

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, counted, quoted
from engine.formats.tables.answers import is_answer
from engine.formats.tables.guards import check_unpacked, reading
from engine.formats.tables.numbers import read_numbers
from engine.formats.tables.sheet import Header, Sheet, arrange
from engine.formats.tables.splitting import Row

# openpyxl tells these only of a workbook that it holds whole, which takes fifty times the file's size.
_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col)\s(?=[^>]*hidden="(?:1|true)")([^>]*)>')
_UNCALCULATED = re.compile(
    rb'<(?:\w+:)?c\s(?![^>]*t="str")[^>]*?r="([A-Z]+)\d+"[^>]*><(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[\w:]+>)'
    rb"(?!<(?:\w+:)?v>[^<])"
)
_ZERO = re.compile(rb'<c r="([A-Z]+)\d+"[^>]*><f>[^<]*</f><v>0</v>')
"""Some programs store 0 for every formula that they write."""
_RECALCULATE = "Open the workbook in a spreadsheet, recalculate it and save it again."


@contextmanager
def _workbook(data: bytes) -> Iterator[dict[str, Any]]:
    """The sheets by name."""
    import openpyxl

    with reading("Excel"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked(sum(member.file_size for member in archive.infolist()))
        with closing(
            openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        ) as book:
            yield {page.title: page for page in book.worksheets}


def sheet_names(data: bytes) -> tuple[str, ...]:
    """The sheets to choose from: none unless this is a workbook that opens."""
    with suppress(InputError), _workbook(data) as pages:
        return tuple(pages)
    return ()


def read_workbook(
    data: bytes, sheet: str | None, header: Header, missing: Collection[str]
) -> tuple[Sheet, tuple[str, ...]]:
    """The named sheet, else the first visible one that holds a table of numbers; and the names of all sheets."""
    from openpyxl.utils import column_index_from_string

    with _workbook(data) as pages:
        if sheet is None:
            visible = [name for name, page in pages.items() if page.sheet_state == "visible"] or list(pages)
            sheet = next((name for name in visible if len(visible) == 1 or _holds_table(pages[name])), visible[0])
        if sheet not in pages:
            raise InputError(f"There is no sheet named '{sheet}'. Choose among {quoted(pages)}.")
        with pages[sheet]._get_source() as member:
            source = member.read()
        letters = set(_UNCALCULATED.findall(source)) if re.search(rb"[<:]f[ >]", source) else set()
        texts: set[str] = set()
        try:
            found = arrange(_rows(pages[sheet], texts), layout="cells", header=header, missing=missing)
        except InputError as error:
            if letters:
                raise InputError(f"{error} The sheet has formulas with no stored value. {_RECALCULATE}") from None
            raise
        formulas, zeros = (
            {column_index_from_string(letter.decode()) - 1 for letter in own}
            for own in (letters, set(_ZERO.findall(source)))
        )
        for index in zeros.intersection(range(len(found.columns))):
            if found.columns[index].unique().to_pylist() == ["0"]:
                found.columns[index] = pa.chunked_array([pa.repeat("", len(found.lines))])
                formulas.add(index)
        _note_unseen(found, source, formulas)
    _unmark_stored(found, texts, missing)
    others = [name for name in pages if name != sheet]
    rest = f" The workbook also has {quoted(others)}." if others else ""
    found.notes.insert(0, Diagnostic(f"Read from the Excel sheet '{sheet}'.{rest}", "source", "note"))
    return found, tuple(pages)


def _rows(page: Any, texts: set[str]) -> Iterator[Row]:
    """The rows as text. What the cells hold as text, and not as a number, is added to `texts`."""
    page.reset_dimensions()  # Some programs state a size that is far too small, or far too large.
    for number, values in enumerate(page.iter_rows(values_only=True), 1):
        texts.update(value for value in values if isinstance(value, str))
        cells = [_spelled(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _spelled(value: object) -> str:
    """A cell as text. A stored 1.234 becomes 1.2340, which no one can take for 1234."""
    text = "" if value is None else str(value)
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text


def _unmark_stored(sheet: Sheet, texts: set[str], missing: Collection[str]) -> None:
    """A stored 2.5 says nothing of the mark in a text such as 1.234. Beside one it becomes 25e-1, which has none."""

    def unmarked(cell: str) -> str:
        parts = cell not in texts and re.fullmatch(r"(-?\d+)\.(\d+)(?:e(.+))?", cell)
        return f"{parts[1]}{parts[2]}e{int(parts[3] or 0) - len(parts[2])}" if parts else cell

    if read_numbers(pa.chunked_array([list(texts)], pa.string())).ambiguous.any():
        for index, cells in enumerate(sheet.columns):
            if pa.types.is_string(cells.type) and not read_numbers(cells, missing).unread.any():
                sheet.columns[index] = pa.chunked_array([list(map(unmarked, cells.to_pylist()))])


def _holds_table(page: Any) -> bool:
    page.reset_dimensions()
    rows = itertools.islice(page.iter_rows(values_only=True), 100)
    return (
        sum(sum(isinstance(value, int | float) or is_answer(str(value or "")) for value in row) > 1 for row in rows) > 2
    )


def _note_unseen(sheet: Sheet, source: bytes, formulas: set[int]) -> None:
    """Warn of hidden rows and columns, which are read, and of formulas, which cannot be."""
    rows, columns = set(), set[int]()
    for tag, text in _HIDDEN.findall(source) if b"hidden=" in source else ():
        at = {key: int(number) for key, number in re.findall(rb'\b(r|min|max)="(\d+)"', text)}
        if tag == b"row":
            rows.add(at.get(b"r"))
        else:
            columns.update(range(at.get(b"min", 1) - 1, min(at.get(b"max", 0), len(sheet.names))))
    if count := len(rows.intersection(sheet.lines)):
        text = (
            f"The sheet has {counted(count, 'hidden or filtered row')}, and all are in the table. "
            "To leave them out, copy the visible rows to a new sheet."
        )
        sheet.notes.append(Diagnostic(text, "hidden-rows"))
    if names := [sheet.names[index] for index in sorted(columns) if sheet.names[index]]:
        sheet.notes.append(
            Diagnostic(f"Hidden in the sheet, and read: {quoted(names)}.", "hidden-columns", "note", names)
        )
    if places := [index for index in sorted(formulas) if index < len(sheet.names)]:
        names = [sheet.names[index] for index in places]
        text = (
            f"{quoted(names)} {'hold' + 's' * (len(names) == 1)} formulas with no stored value, which count as missing."
        )
        sheet.notes.append(Diagnostic(f"{text} {_RECALCULATE}", "formulas", columns=names))
        for index in places:
            sheet.origins[index]["holds"] = "formulas"
