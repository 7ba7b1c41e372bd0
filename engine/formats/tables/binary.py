"""Tables that are not text: Parquet, SPSS and Stata, and how each kind of file is told."""

import io
import math
import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.formats import limits
from engine.formats.tables.answers import is_non_answer, numbered
from engine.formats.tables.guards import check_unpacked, reading
from engine.formats.tables.sheet import Sheet, check_size

_UNREAD = {
    b"\xd0\xcf\x11\xe0": "This is an old Excel file (.xls), or one with a password. Save it as a plain .xlsx or CSV.",
    b"\x1f\x8b": "This file is compressed, or is R's own format. Unpack it, or save it from R with write.csv.",
    b"%PDF": "This is a PDF file. Choose a CSV or an Excel file.",
}
_EPOCHS = {
    "[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR": (datetime(1582, 10, 14), timedelta(seconds=1)),
    "%-?t?d": (datetime(1960, 1, 1), timedelta(days=1)),
    "%-?t[cC]": (datetime(1960, 1, 1), timedelta(milliseconds=1)),
}
"""By SPSS's or Stata's display format: when its count begins, and its unit."""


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


def read_parquet(data: bytes) -> Sheet:
    import pyarrow.parquet as pq

    with reading("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        check_size(about.num_rows, about.num_columns)
        check_unpacked(sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)))
        flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        nested = [name for name in file.schema_arrow.names if name not in flat]
        # Repeated text is stored once, and could otherwise unpack to any size.
        table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=flat).read(flat, use_threads=False)
        sheet = _from_arrow(table, "Read as a Parquet file.")
        index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
    for place in (place for place, name in enumerate(sheet.names) if name in index):
        sheet.origins[place]["holds"] = "index"
    sheet.names = ["row names" if name.startswith("__index_level_") else name for name in sheet.names]
    if nested:
        sheet.notes.append(Diagnostic(f"Left out, as lists or records: {quoted(nested)}.", "left-out", "note", nested))
    return sheet


def read_statistics(data: bytes, kind: str) -> Sheet:
    """An SPSS or Stata file, with its stored values in place of their labels."""
    import pyreadstat

    read: Any = pyreadstat.read_sav if kind == "SPSS" else pyreadstat.read_dta
    with reading(kind):
        _, about = read(io.BytesIO(data), metadataonly=True)
        rows, width = about.number_rows or 0, max(about.number_columns, 1)
        check_size(rows, width)
        check_unpacked(rows * sum(about.variable_storage_width.values()))
        most = min(limits.CELLS // width, limits.ROWS) + 1
        frame: pd.DataFrame = read(io.BytesIO(data), row_limit=most, disable_datetime_conversion=True)[0]
        check_size(*frame.shape)
        for name, style in about.original_variable_types.items():
            if frame[name].dtype.kind in "iuf" and (spell := _clock(style or "")):
                frame[name] = frame[name].map(spell, na_action="ignore").astype("str")
        weights = _spss_weights(data, about.variable_storage_width) if kind == "SPSS" else _stata_weights(data)
        note = f"Read as {'an' if kind == 'SPSS' else 'a'} {kind} file. Its missing-value codes are applied."
        sheet = _from_arrow(pa.Table.from_pandas(frame, preserve_index=False), note)
    for place, name in enumerate(sheet.names):
        if (label := about.column_names_to_labels.get(name)) and label != name:
            sheet.origins[place]["label"] = " ".join(label.split())
        labelled = about.variable_value_labels.get(name, {}).items()
        if _out_of_order(dict(labelled)) and set(frame[name].dropna()) <= dict(labelled).keys():
            sheet.columns[place] = pa.chunked_array([frame[name].map(dict(labelled)).fillna("").tolist()], pa.string())
            said = f"The codes of '{name}' are not in the order of their labels, so the labels were read."
            sheet.notes.append(Diagnostic(said, "answers", "note", [name]))
        codes = {f"{value:.15g}": text for value, text in labelled if not isinstance(value, str)}
        if non_answers := {code: text for code, text in codes.items() if is_non_answer(text)}:
            sheet.origins[place]["non_answers"] = non_answers
        if values := {code: text for code, text in codes.items() if code not in non_answers}:
            sheet.origins[place]["values"] = values
        if (measure := about.variable_measure.get(name, "unknown")) != "unknown":
            sheet.origins[place]["measure"] = measure
        if name == weights:
            sheet.origins[place]["holds"] = "weights"
    return sheet


def _clock(style: str) -> Callable[[float], str] | None:
    """How to spell the numbers of a date or a duration. pyreadstat wraps hours at 24, and gives up at one bad date."""
    if re.match("[DM]?TIME", style):
        return lambda seconds: f"{'-' * (seconds < 0)}{abs(seconds) // 3600:02.0f}:{_minutes(abs(seconds) % 3600)}"
    for pattern, (start, unit) in _EPOCHS.items():
        if re.match(pattern, style):
            return partial(_date, start, unit)
    return None


def _minutes(seconds: float) -> str:
    return f"{seconds // 60:02.0f}:{'0' * (seconds % 60 < 10)}{seconds % 60:g}"


def _date(start: datetime, unit: timedelta, number: float) -> str:
    try:
        return str(start + number * unit).removesuffix(" 00:00:00")
    except OverflowError:
        return f"{number:.15g}"


def _spss_weights(data: bytes, widths: Mapping[str, int]) -> str | None:
    """The header counts the weights' place in slots of 8 bytes. A text over 255 bytes is stored in pieces of 252."""
    order: Literal["little", "big"] = "little" if data[64] else "big"
    wanted, slot = int.from_bytes(data[76:80], order), 1
    for name, width in widths.items():
        if slot == wanted:
            return name
        pieces = (width - 1) // 252 if width > 256 else 0
        slot += 32 * pieces + math.ceil((width - 252 * pieces) / 8)
    return None


def _stata_weights(data: bytes) -> str | None:
    """What svyset has stored, in a field that is 33 bytes wide, or 129 from format 118 on."""
    padding = 119 if re.search(rb"<release>1(1[89]|2\d)", data[:60]) else 23
    found = re.search(rb"_svy_wvar\0.{%d}([^\0]+)\0" % padding, data, re.DOTALL)
    return found[1].decode(errors="replace") if found else None


def _out_of_order(labels: dict[Any, str]) -> bool:
    """Whether the steps of a known scale were numbered in another order, as R and pandas do by the alphabet."""
    steps = numbered({"": list(labels.values())}, {"": ()}, 0).get("", {})
    order = [step for code in sorted(labels, key=_rank) if (step := steps.get(labels[code])) is not None]
    return order not in (sorted(order), sorted(order, reverse=True))


def _rank(code: object) -> float:
    return code if isinstance(code, int | float) else math.inf


def _from_arrow(table: pa.Table, note: str) -> Sheet:
    if not table.num_rows:
        raise InputError("The table is empty. Choose a file with rows of numbers.")
    columns = []
    size = 0
    for column in table.columns:
        kind = column.type
        if pa.types.is_dictionary(kind) and kind.value_type in (pa.string(), pa.large_string()):
            size += sum(pc.sum(pc.binary_length(c.dictionary).take(c.indices)).as_py() or 0 for c in column.chunks)
            check_unpacked(size)
        if pa.types.is_integer(kind) and max(abs(end or 0) for end in pc.min_max(column).as_py().values()) > 2**53:
            columns.append(column.cast(pa.string()).fill_null(""))
        elif any(is_a(kind) for is_a in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)):
            columns.append(column.cast(pa.float64(), safe=False))
        elif pa.types.is_decimal(kind):
            columns.append(column.cast(pa.string()).cast(pa.float64()))
        else:
            try:
                columns.append(column.cast(pa.string()).fill_null(""))
            except pa.ArrowException:
                columns.append(pa.chunked_array([pa.repeat("(binary)", len(column))]))
    return Sheet(
        list(table.column_names), columns, range(1, table.num_rows + 1), notes=[Diagnostic(note, "source", "note")]
    )
