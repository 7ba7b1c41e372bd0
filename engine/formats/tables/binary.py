"""Tables that are not text: Excel workbooks, Parquet, SPSS and Stata."""

import io
import itertools
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.errors import InputError, quoted
from engine.formats import limits
from engine.formats.source import excerpt
from engine.formats.tables.delimited import Row
from engine.formats.tables.sheet import Header, Sheet, arrange, check_size

__all__ = ["kind_of", "read_parquet", "read_statistics", "read_workbook", "sheet_names"]

_UNREAD = {
    b"\xd0\xcf\x11\xe0": "This is an old Excel file (.xls), or one with a password. Save it as a plain .xlsx or CSV.",
    b"\x1f\x8b": "This file is compressed, or is R's own format. Unpack it, or save it from R with write.csv.",
    b"%PDF": "This is a PDF file. Choose a CSV or an Excel file.",
}


def kind_of(data: bytes) -> str:
    """Excel, Parquet, SPSS, Stata or text. The content decides, since files are often misnamed."""
    for start, message in _UNREAD.items():
        if data.startswith(start):
            raise InputError(message)
    if data.startswith(b"PK\x03\x04"):
        return "Excel"
    if data.startswith(b"PAR1") and b"\0" in data[:200]:
        return "Parquet"
    if data.startswith((b"$FL2", b"$FL3")):
        return "SPSS"
    old_stata = len(data) > 4 and 102 <= data[0] <= 115 and data[1] in (1, 2) and data[2] == 1
    return "Stata" if old_stata or data.startswith(b"<stata_dta>") else "text"


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """The libraries raise many kinds of error on a damaged file, and warn of styles that they drop."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The file cannot be read as {kind} ({excerpt(str(error), 80)}). Save it again, or as CSV."
        ) from error


def _check_unpacked(size: int) -> None:
    if size > limits.UNPACKED_BYTES:
        raise InputError(
            f"The file unpacks to more than {limits.UNPACKED_BYTES // limits.MB} MB, the limit. "
            "Save only the columns that you need."
        )


@contextmanager
def _workbook(data: bytes) -> Iterator[dict[str, Any]]:
    """The sheets by name."""
    import openpyxl

    with _reading("Excel"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_unpacked(sum(member.file_size for member in archive.infolist()))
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
    with _workbook(data) as pages:
        if sheet is None:
            visible = [name for name, page in pages.items() if page.sheet_state == "visible"] or list(pages)
            sheet = next((name for name in visible if len(visible) == 1 or _holds_table(pages[name])), visible[0])
        if sheet not in pages:
            raise InputError(f"There is no sheet named '{sheet}'. Choose among {quoted(pages)}.")
        found = arrange(_rows(pages[sheet]), layout="cells", header=header, missing=missing)
    others = [name for name in pages if name != sheet]
    rest = f" The workbook also has {quoted(others)}." if others else ""
    found.notes.insert(0, f"Read from the Excel sheet '{sheet}'.{rest}")
    return found, tuple(pages)


def _rows(page: Any) -> Iterator[Row]:
    page.reset_dimensions()  # Some programs state a size that is far too small, or far too large.
    for number, values in enumerate(page.iter_rows(values_only=True), 1):
        cells = [_spelled(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _spelled(value: object) -> str:
    """A cell as text. A stored 1.234 becomes 1.2340, which no one can take for 1234."""
    text = "" if value is None else str(value)
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text


def _holds_table(page: Any) -> bool:
    page.reset_dimensions()
    rows = itertools.islice(page.iter_rows(values_only=True), 100)
    return sum(sum(isinstance(value, int | float) for value in row) > 1 for row in rows) > 2


def read_parquet(data: bytes) -> Sheet:
    import pyarrow.parquet as pq

    with _reading("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        check_size(about.num_rows, about.num_columns)
        _check_unpacked(sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)))
        flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        nested = [name for name in file.schema_arrow.names if name not in flat]
        # Repeated text is stored once, and could otherwise unpack to any size.
        table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=flat).read(flat, use_threads=False)
        sheet = _from_arrow(table, "Read as a Parquet file.")
    sheet.names = ["row names" if name.startswith("__index_level_") else name for name in sheet.names]
    if nested:
        sheet.notes.append(f"Left out, as lists or records: {quoted(nested)}.")
    return sheet


def read_statistics(data: bytes, kind: str) -> Sheet:
    """An SPSS or Stata file, with its stored values in place of their labels."""
    try:
        import pyreadstat
    except ImportError as error:
        raise InputError(
            f"{kind} files need one more package. Run 'pip install pyreadstat', or save the table as CSV."
        ) from error

    read: Any = pyreadstat.read_sav if kind == "SPSS" else pyreadstat.read_dta
    with _reading(kind):
        _, about = read(io.BytesIO(data), metadataonly=True)
        rows, width = about.number_rows or 0, max(about.number_columns, 1)
        check_size(rows, width)
        _check_unpacked(rows * sum(about.variable_storage_width.values()))
        frame: pd.DataFrame = read(io.BytesIO(data), row_limit=min(limits.CELLS // width, limits.ROWS) + 1)[0]
        check_size(*frame.shape)
        note = f"Read as {'an' if kind == 'SPSS' else 'a'} {kind} file. The values that it declares missing are gaps."
        return _from_arrow(pa.Table.from_pandas(frame, preserve_index=False), note)


def _from_arrow(table: pa.Table, note: str) -> Sheet:
    if not table.num_rows:
        raise InputError("The table is empty. Choose a file with rows of numbers.")
    columns = []
    size = 0
    for column in table.columns:
        kind = column.type
        if pa.types.is_dictionary(kind) and kind.value_type in (pa.string(), pa.large_string()):
            size += sum(pc.sum(pc.binary_length(c.dictionary).take(c.indices)).as_py() or 0 for c in column.chunks)
            _check_unpacked(size)
        if any(is_a(kind) for is_a in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)):
            columns.append(column.cast(pa.float64(), safe=False))
        elif pa.types.is_decimal(kind):
            columns.append(column.cast(pa.string()).cast(pa.float64()))
        else:
            try:
                columns.append(column.cast(pa.string()).fill_null(""))
            except pa.ArrowException:
                columns.append(pa.chunked_array([pa.repeat("(binary)", len(column))]))
    return Sheet(list(table.column_names), columns, range(1, table.num_rows + 1), notes=[note])
