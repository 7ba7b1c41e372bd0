"""Split delimited text into rows, having found its delimiter."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from engine.core.errors import InputError
from engine.formats import limits
from engine.formats.source import ChoiceNeeded
from engine.formats.tables.numbers import is_gap, is_number

Row = tuple[int, list[str]]

DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas", " ": "spaces"}

_MOST_UNEVEN = 1000
_DECLARED = re.compile(r'\s*"?sep=([^\r\n])"?[,;\t ]*\s*', re.IGNORECASE)


def text_lines(data: bytes, encoding: str) -> Iterator[str]:
    """The lines of a file, decoded as they are needed. One past the length limit comes in pieces."""
    stream = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace", newline=None)
    first = stream.readline(limits.ROW_LENGTH + 2).lstrip("\ufeff")
    return itertools.chain([first], iter(lambda: stream.readline(limits.ROW_LENGTH + 1), ""))


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Each row's first line number and its cells. With a space for delimiter, any run of blanks separates."""
    start, length = 1, 0

    def checked() -> Iterator[str]:
        nonlocal length
        for number, line in enumerate(lines, 1):
            length += len(line)
            if length - line.endswith("\n") > limits.ROW_LENGTH:
                limit = f"the limit of {limits.ROW_LENGTH:,} characters"
                raise InputError(
                    f"Line {start} has a quote that is never closed within {limit}. Close it, or shorten the cell."
                    if number > start
                    else f"Line {start} is longer than {limit}. Save fewer columns, with one row on each line."
                )
            if number == 1 and _DECLARED.fullmatch(line):
                yield ""
            else:
                yield line.strip().replace("\t", " ") + "\n" if delimiter == " " else line.rstrip(" \n") + "\n"

    # This limit is the whole process's, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_LENGTH))
    reader = csv.reader(checked(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield start, cells
            start, length = reader.line_num + 1, 0
    except csv.Error as error:
        raise InputError(
            f"Line {start} has a quote that is never closed, or text after a closing quote. "
            'Correct it: a quote inside a quoted cell is written twice ("").'
        ) from error


class Bulk(NamedTuple):
    """Many rows at once: those that are as wide as the table, with their line numbers, and the others."""

    cells: pa.Table
    lines: NDArray[np.int64]
    others: list[Row]


def split_bulk(data: bytes, encoding: str, delimiter: str, lines: range, width: int) -> Bulk | None:
    """These lines, which end the file, split by Arrow. None unless each is a row and nearly all have this width."""
    if delimiter == " " or not delimiter.isascii():
        return None
    others: dict[int, str] = {}

    def other(row: Any) -> str:
        others[row.number] = row.text
        return "skip" if len(others) < _MOST_UNEVEN else "error"

    names = [str(number) for number in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=lines[0] - 1,
                encoding="utf8" if encoding in ("ascii", "utf-8") else encoding,
                block_size=max(limits.ROW_LENGTH, 10_000 * width),
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=other),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        uneven = [(line, next(split_rows([text], delimiter))[1]) for line, text in others.items()]
    except (pa.ArrowInvalid, InputError):
        return None
    even = np.setdiff1d(np.arange(lines.start, lines.stop), list(others), assume_unique=True)
    return Bulk(cells, even, uneven) if len(even) == len(cells) else None


def find_delimiter(lines: Iterable[str]) -> str:
    """The delimiter of a `sep=` line, else the one that gives the most even rows and the most numbers.

    `csv.Sniffer` and CleverCSV both take the decimal commas under a header such as `Weight, kg;Height, m` for
    delimiters, which gives wrong numbers and no error.
    """
    sample: list[str] = []
    size = 0
    for line in itertools.islice((line for line in lines if line.strip()), 200):
        sample.append(line)
        if (size := size + len(line)) > limits.ROW_LENGTH // 4 and len(sample) > 4:
            break
    if sample and (declared := _DECLARED.fullmatch(sample[0])) and declared[1] != '"':
        return declared[1]
    pairs = [re.fullmatch(r"-?[0-9]+(,[0-9]+)?", line.strip()) for line in sample[1:]]
    if all(pairs) and any("," in line for line in sample[1:]) and "," not in sample[0] and not is_number(sample[0]):
        raise ChoiceNeeded(
            "This could be one column with decimal commas, or two columns under a title.",
            "Set the delimiter to ';' for one column, or to ',' for two.",
            "delimiter",
        )
    scores = {delimiter: _score(sample, delimiter) for delimiter in DELIMITERS}
    # Spaces also stand inside cells, so they must be clearly better.
    spaces, others = scores[" "], [score for delimiter, score in scores.items() if delimiter != " "]
    if spaces.merit < 1.5 * max(others).merit or spaces.even < 1 == max(others).even:
        del scores[" "]
    best = max(scores, key=scores.__getitem__)
    return best if scores[best].merit else ","


class _Score(NamedTuple):
    merit: float
    even: float
    """The share of the rows that have the usual width."""


def _score(sample: list[str], delimiter: str) -> _Score:
    rows: list[list[str]] = []
    with suppress(InputError):
        rows.extend(cells for _, cells in split_rows(sample, delimiter))
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return _Score(0, 0)
    width = max(widths, key=lambda width: (widths[width], width))
    seen = Counter(cell for row in rows[-50:] if len(row) == width for cell in row[:100])
    cells = Counter({cell: count for cell, count in seen.items() if not is_gap(cell)})
    numbers = sum(count for cell, count in cells.items() if is_number(cell))
    even = widths[width] / len(rows)
    return _Score(even * (0.1 + numbers / max(cells.total(), 1)), even)
