"""Split delimited text into rows and cells. Arrow reads every cell, once the text is in the form that it expects."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from engine.core.errors import InputError
from engine.formats import limits

Row = tuple[int, list[str]]

DECLARED = re.compile(r'\s*"?sep=([^\r\n])"?[,;\t ]*\s*', re.IGNORECASE)
"""The first line by which Excel is told the delimiter."""

_MOST_UNEVEN = 1000
_BATCH_BYTES = 100_000
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*"'
_STAND_IN = "\x1f"
"""For a delimiter that is not ASCII, which Arrow does not take."""
_LIMIT = f"the limit of {limits.ROW_LENGTH:,} characters"
_TOO_LONG = f"is longer than {_LIMIT}. Save fewer columns, with one row on each line."
_CLOSED_LATE = f"has a quote that is never closed within {_LIMIT}. Close it, or shorten the cell."
_UNCLOSED = (
    "has a quote that is never closed, or text after a closing quote. "
    'Correct it: a quote inside a quoted cell is written twice ("").'
)


class Bulk(NamedTuple):
    """Many rows at once: those that are as wide as the table, with their line numbers, and the others."""

    cells: pa.Table
    lines: NDArray[np.int64]
    others: list[Row]


class Delimited:
    """The rows of a text. With a space for delimiter, any run of blanks separates.

    A row that cannot be read raises `InputError` only when it is reached.
    """

    def __init__(self, text: str, delimiter: str) -> None:
        self._delimiter, self._sign = delimiter, delimiter if delimiter.isascii() else _STAND_IN
        self._data = _tidied(text.replace(delimiter, self._sign), self._sign.encode())
        letters = np.frombuffer(self._data, np.uint8)
        starts = np.append(0, np.flatnonzero(letters == ord("\n")) + 1)
        begins_row = np.ones(len(starts), bool)
        if b'"' in self._data:
            begins_row[1:] = ~np.logical_xor.accumulate(np.logical_xor.reduceat(letters == ord('"'), starts[:-1]))
        # Both have one more entry than there are sound rows, which says where the last of those ends.
        self._starts, self._lines = starts[begins_row], np.flatnonzero(begins_row) + 1
        self._fault = "" if begins_row[-1] else _UNCLOSED
        for row in np.flatnonzero(np.diff(self._starts) > limits.ROW_LENGTH).tolist():
            if len(self._text(row, row + 1).decode()) - 1 > limits.ROW_LENGTH:
                self._fault = _TOO_LONG if self._lines[row + 1] == self._lines[row] + 1 else _CLOSED_LATE
                self._starts, self._lines = self._starts[: row + 1], self._lines[: row + 1]
                break
        self._block = max(limits.MB, 2 * int(np.diff(self._starts).max(initial=0)))

    def __iter__(self) -> Iterator[Row]:
        """Each row's first line number and its cells."""
        first = 0
        while first < len(self._starts) - 1:
            stop = min(int(np.searchsorted(self._starts, self._starts[first] + _BATCH_BYTES)), len(self._starts) - 1)
            yield from self._rows(self._text(first, stop), self._lines[first:stop].tolist())
            first = stop
        if self._fault:
            raise InputError(f"Line {self._lines[-1]} {self._fault}")

    def bulk(self, line: int, width: int) -> Bulk | None:
        """The rows from this line on. None unless all are sound, and nearly all have this width."""
        first = int(np.searchsorted(self._lines, line))
        lines = self._lines[first:-1]
        if self._fault or len(lines) * width > limits.CELLS:
            return None
        try:
            cells, uneven = self._read(memoryview(self._data)[self._starts[first] :], width, _MOST_UNEVEN)
        except pa.ArrowInvalid:
            return None
        text = b"".join(self._text(first + row, first + row + 1) for row in uneven)
        others = self._rows(text, lines[list(uneven)].tolist()) if uneven else []
        return Bulk(cells, np.delete(lines, list(uneven)), others)

    def _text(self, first: int, stop: int) -> bytes:
        return self._data[self._starts[first] : self._starts[stop]]

    def _rows(self, text: bytes, lines: Sequence[int]) -> list[Row]:
        """Arrow wants rows of one width. So it first counts their cells, and then reads them one to a line."""
        widths = self._read(text, 1)[1]
        column = self._read(text.replace(self._sign.encode(), b"\r\n"), 1)[0][0]
        cells = iter(pc.utf8_trim(pc.replace_substring(column, "\r\n", self._delimiter), " ").to_pylist())
        return [(line, list(itertools.islice(cells, widths.get(row, 1)))) for row, line in enumerate(lines)]

    def _read(self, text: bytes | memoryview, width: int, most: float = np.inf) -> tuple[pa.Table, dict[int, int]]:
        """The rows of this width, and the width of each other one by its place. Past `most` of those, Arrow raises."""
        uneven: dict[int, int] = {}

        def other(row: Any) -> str:
            uneven[row.number - 1] = row.actual_columns
            return "skip" if len(uneven) < most else "error"

        names = [str(number) for number in range(width)]
        block = max(self._block, 10_000 * width)
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=self._sign,
                newlines_in_values=self._lines[-1] > len(self._lines) or width == 1,
                ignore_empty_lines=False,
                invalid_row_handler=other,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        if self._sign != self._delimiter:
            cells = pa.table([pc.replace_substring(own, self._sign, self._delimiter) for own in cells.columns], names)
        return cells, uneven


def _tidied(text: str, sign: bytes) -> bytes:
    """As UTF-8 with every line ended by LF, and with quotes only around whole cells and doubled within them.

    Arrow takes a quote that follows a blank for a part of the cell, and passes over one that is never closed. Here
    the first loses its blanks, and the text ends at the second.
    """
    data = text.lstrip("\ufeff").encode(errors="replace")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data += b"\n" * (not data.endswith(b"\n"))
    if DECLARED.fullmatch(data[: (end := data.index(b"\n"))].decode()):
        data = data[end:]
    if sign == b" ":
        data = b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))
    if b'"' not in data:
        return data

    def mended(found: re.Match[bytes]) -> bytes:
        if found["padded"]:
            return b"".join(re.findall(rb"%s|[^ ]" % _QUOTED, found["padded"]))
        if found["bare"]:
            return b'"' + found["bare"].replace(b'"', b'""') + b'"' + found[0][-1:]
        return b'"\n' if found["unclosed"] else found[0]

    cases = (
        rb'(?:[^"]*[%(sign)s\n]|%(quoted)s[%(sign)s\n]){1,1000}',
        rb"(?P<padded>(?: *+%(quoted)s(?:%(sign)s| *+\n)){1,1000})",
        rb'(?P<bare> *+[^"%(sign)s\n][^%(sign)s\n]*+)[%(sign)s\n]',
        rb"(?P<unclosed>(?s:.+))",
    )
    return re.sub(b"|".join(cases) % {b"sign": re.escape(sign), b"quoted": _QUOTED}, mended, data)
