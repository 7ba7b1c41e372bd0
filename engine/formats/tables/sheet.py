"""Find the table among the rows of a file: its header and its data, without titles, totals and footnotes."""

import itertools
import re
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa

from engine.core.errors import InputError, and_list, counted
from engine.formats import limits
from engine.formats.source import excerpt
from engine.formats.tables.delimited import Row
from engine.formats.tables.numbers import GAPS, is_number

__all__ = ["Header", "Sheet", "arrange", "check_size"]

Header = int | bool | None

_SAMPLE_CELLS = 50_000
_BATCH_CELLS = 150_000
_SUMMARY = re.compile(r"(?i)(?P<total>(sub|grand )?totals?)|sum(me)?|gesamt|mean|average|median|sd|st\.?d(ev)?\.?")


@dataclass
class Sheet:
    """Named columns of raw cells: text, or floats where the file stores numbers. `lines` locates each row."""

    names: list[str]
    columns: list[pa.ChunkedArray]
    lines: Sequence[int]
    line_word: str = "row"
    notes: list[str] = field(default_factory=list)
    skipped: tuple[int, ...] = ()

    def place(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]}"


def check_size(rows: int, columns: int) -> None:
    for size, limit, what in (
        (columns, limits.COLUMNS, "columns"),
        (rows, limits.ROWS, "rows"),
        (rows * columns, limits.CELLS, "cells"),
    ):
        if size > limit:
            raise InputError(f"The table has more than {limit:,} {what}, the limit. Save fewer rows or columns.")


def arrange(
    rows: Iterable[Row],
    *,
    layout: Literal["cells", "delimited", "spaces"],
    header: Header = None,
    missing: Collection[str] = (),
    size: int = 0,
) -> Sheet:
    """Collect rows into columns.

    `header` is the header's line number, True for the first line that is not blank, False for none, or None to look
    for it. `size` is the line of the last row, if known, so that too many are refused at once.
    """
    return _Arranger(layout, GAPS | set(missing)).run(iter(rows), header, size)


def _filled(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def _used_width(cells: list[str]) -> int:
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


class _Arranger:
    def __init__(self, layout: str, gaps: Collection[str]) -> None:
        self.layout, self.gaps = layout, gaps
        self.word = "row" if layout == "cells" else "line"
        self.notes: list[str] = []
        self.skipped: dict[str, tuple[int, list[str]]] = {}
        self.numeric: list[int] = []

    def is_text(self, cell: str) -> bool:
        return cell.strip().lower() not in self.gaps and not is_number(cell)

    def words_in(self, cells: list[str]) -> int:
        """How many columns of numbers hold text in this row."""
        return sum(self.is_text(cells[index]) for index in self.numeric if index < len(cells))

    def remark(self, what: str, row: Row, *, show: bool = True) -> None:
        count, places = self.skipped.get(what, (0, []))
        if count < 3:
            places.append(f"{self.word} {row[0]}" + (f" ({excerpt(' '.join(row[1]), 30)})" if show else ""))
        self.skipped[what] = count + 1, places

    def run(self, rows: Iterator[Row], header: Header, size: int) -> Sheet:
        every = array("q")

        def noted(rows: Iterator[Row]) -> Iterator[Row]:
            for row in rows:
                every.append(row[0])
                yield row

        rows = noted(rows)
        head = self.sample(rows, 0 if header is None or isinstance(header, bool) else header)
        if not head:
            raise InputError("The table is empty. Choose a file with a header and rows of numbers.")
        self.find_numeric_columns(head)
        at = self.find_header(head) if header is None else self.given_header(head, header)
        start = at + 1 if at is not None else 0 if header is False else self.first_data(head)
        for row in head[: start if at is None else at]:
            self.remark("Skipped above the table", row)
        body = head[start:]
        if at is None:
            widths = Counter(len(cells) for _, cells in body)
            width = max(widths) if self.layout == "cells" else widths.most_common(1)[0][0]
            names = [""] * width
            self.notes.append("There is no header, so the columns are named X1, X2 and so on.")
        else:
            names = self.names(head[at][1], body)
            self.notes.append(f"The column names are those of {self.word} {head[at][0]}.")
        check_size(size - (body[0][0] - 1 if body else size), len(names))
        labels = Counter(_filled(cells)[0].lower() for _, cells in body)
        data = self.data(itertools.chain(body, rows), names, {label for label, count in labels.items() if count > 3})
        columns, lines = _collect(data, len(names))
        if not lines:
            raise InputError("The table has no rows of data under its header. Check the file, or set the header.")
        for what, (count, places) in self.skipped.items():
            self.notes.append(f"{what}: {and_list([*places, f'{count - 3:,} more'] if count > 3 else places)}.")
        if at is None:
            names = [f"X{number}" for number in range(1, len(names) + 1)]
        under = every[bisect_right(every, lines[0] - 1 if at is None else head[at][0]) : bisect_right(every, lines[-1])]
        skipped = tuple(np.flatnonzero(~np.isin(under, lines)).tolist())
        return Sheet(names, columns, lines, self.word, self.notes, skipped)

    def sample(self, rows: Iterator[Row], reach: int) -> list[Row]:
        """The first rows that are not blank, going at least a little past line `reach`."""
        head: list[Row] = []
        cells = 0
        for row in rows:
            check_size(row[0] - 1, 0)
            if any(map(str.strip, row[1])):
                check_size(len(head), _used_width(row[1]))
                head.append(row)
                cells += len(row[1])
                if row[0] > reach + 20 and (len(head) >= 300 or cells > _SAMPLE_CELLS):
                    break
        return head

    def find_numeric_columns(self, head: list[Row]) -> None:
        votes: Counter[int] = Counter()
        for _, cells in head:
            if len(cells) > 1 and not any(map(is_number, cells)):
                continue
            for index, cell in enumerate(cells):
                votes[index] += 1 if is_number(cell) else -self.is_text(cell) * (len(cells) > 1)
        self.numeric = [index for index in sorted(votes) if votes[index] > 0]

    def first_data(self, head: list[Row]) -> int:
        """The first row that fills the columns of numbers much as the later ones do."""
        counts = [sum(i < len(cells) and is_number(cells[i]) for i in self.numeric) for _, cells in head]
        usual = sorted(count for count in counts if count) or [1]
        least = max(usual[len(usual) // 2] / 2, min(usual[len(usual) // 2], 2))
        start = next((i for i, count in enumerate(counts) if count >= least and not self.words_in(head[i][1])), 1)
        while 0 < start < len(head) and self.is_sparse(head[start - 1][1], len(head[start][1])):
            start -= 1
        return start

    def is_sparse(self, cells: list[str], width: int) -> bool:
        """Whether a row is data with many gaps."""
        return len(cells) == width and not any(map(self.is_text, cells))

    def find_header(self, head: list[Row]) -> int | None:
        start = self.first_data(head)
        if start >= len(head):
            return 0
        width = Counter(_used_width(cells) for _, cells in head[start:]).most_common(1)[0][0]
        filled = Counter(len(_filled(cells)) for _, cells in head[start:]).most_common(1)[0][0]
        above = [i for i in range(start) if len(_filled(head[i][1])) >= max(min(filled, 2), (filled + 1) // 2)]
        if not above:
            rows = [[cells[i].strip() for i in self.numeric if i < len(cells)] for _, cells in head[start : start + 20]]
            return start if _counts_up(rows[0], rows[1:]) else None

        def merit(index: int) -> tuple[object, ...]:
            """A header is as wide as the data, has distinct words, and no blank line parts it from another such."""
            line, cells = head[index]
            names = _filled(cells)
            fits = _used_width(cells) in (width - 1, width) or len(cells) == len(head[start][1])
            joined = head[start][0] - line == start - index
            words = sum(not is_number(name) for name in set(names))
            return self.words_in(cells) > 0, fits, min(words, filled), joined, not names[0].startswith("#"), -index

        return max(above, key=merit)

    def given_header(self, head: list[Row], header: int) -> int | None:
        if isinstance(header, bool):
            return 0 if header else None
        for index, (line, _) in enumerate(head):
            if line == header:
                return index
        raise InputError(f"{self.word.capitalize()} {header} is blank or absent. Choose another for the header.")

    def names(self, cells: list[str], body: list[Row]) -> list[str]:
        """The header's cells, less NumPy's '#', and with one more in front where R left it out for its row names."""
        rows = [row for _, row in body if any(map(is_number, row))]
        if cells[0].startswith("# "):
            cells = [cells[0][2:], *cells[1:]]
        elif cells[0] == "#" and rows and len(cells) == len(rows[0]) + 1:
            cells = cells[1:]
        wider = all(len(row) == len(cells) + 1 for row in rows) and any(row[-1].strip() for row in rows)
        if self.layout != "cells" and wider:
            labels = {row[0] for row in rows if row[0].isdigit() or not is_number(row[0])}
            if len(labels) == len(rows):
                self.notes.append("The header is one name short, so the first column is taken for R's row names.")
                return ["", *cells]
        return cells

    def data(self, rows: Iterable[Row], names: list[str], categories: set[str]) -> Iterator[Row]:
        """The rows of data, each as wide as the header."""
        width, header = len(names), _filled(names)
        probe = next((index for index in reversed(self.numeric) if index < width), 0)
        begun, heading = False, None
        held: list[Row] = []
        for row in rows:
            line, cells = row
            label = next((cell.strip() for cell in cells if cell.strip()), "")
            if not label:
                check_size(line - 1, 0)
                continue
            if (summary := _SUMMARY.fullmatch(label.rstrip(":"))) and label.lower() not in categories:
                # In a column of text, "SD" may be a state: it is a summary only if no data follow.
                if summary["total"] or self.words_in(cells):
                    self.remark("Skipped as a summary", row)
                else:
                    held.append(row)
                continue
            if len(cells) != width or not is_number(cells[probe]):
                filled = _filled(cells)
                if filled == header:
                    self.remark("Skipped as a repeat of the header", row, show=False)
                    continue
                rule = not begun and not "".join(filled).strip("-–—")
                if rule or self.is_prose(cells, filled, width):
                    if begun and self.words_in(cells) > max(1, len(self.numeric) / 2):
                        heading = heading or row
                    self.remark("Skipped as text without numbers", row)
                    continue
                cells = self.fitted(row, width)
            if heading:
                raise InputError(
                    f"{self.word.capitalize()} {heading[0]} ({excerpt(' '.join(heading[1]))}) looks like the header of "
                    "a second table. Save each table by itself, or declare these words as missing."
                )
            if held:
                yield from ((other[0], self.fitted(other, width)) for other in held)
                held.clear()
            begun = True
            yield line, cells
        for row in held:
            self.remark("Skipped as a summary", row)

    def is_prose(self, cells: list[str], filled: list[str], width: int) -> bool:
        """Whether a row is a comment, a footnote or a line of units."""
        if len(cells) != width and filled[0].startswith("#") and self.is_text(filled[0]):
            return True
        if len(filled) == 1 and self.is_text(filled[0]) and width > 1:
            return len(cells) == 1 or " " in filled[0] or bool(self.words_in(cells))
        if self.layout == "spaces" and len(cells) != width and sum(map(self.is_text, cells)) > len(cells) / 2:
            return bool(self.words_in(cells))
        return width > 1 and not any(map(is_number, filled)) and bool(self.words_in(cells))

    def fitted(self, row: Row, width: int) -> list[str]:
        line, cells = row
        if _used_width(cells) > width and self.layout == "cells":
            self.remark("Ignored, to the right of the header", (line, cells[width:]))
        elif _used_width(cells) > width or (len(cells) < width and self.layout == "spaces"):
            raise InputError(
                f"Line {line} has {counted(len(cells), 'cell')} where the table has {counted(width, 'column')}. "
                "Write NA for a gap and put quotes around cells that hold the delimiter, or set the delimiter."
            )
        elif len(cells) < width and self.layout == "delimited":
            self.remark("Too short, so the last cells count as gaps", row, show=False)
        return cells[:width] + [""] * (width - len(cells))


def _counts_up(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row of numbers is a header all the same, as 0, 1, 2 or 1990, 2000, 2010 above other kinds of value."""
    names = _filled(cells)
    if len(names) < 2 or not all(re.fullmatch("[0-9]{1,4}", name) for name in names):
        return False
    steps = {int(b) - int(a) for a, b in itertools.pairwise(names)}
    if steps != {1} and (len(steps) > 1 or min(steps) < 1 or len(names) < 3):
        return False
    values = [cell for row in below for cell in _filled(row)]
    return len(names) > 5 or sum(not value.isdigit() for value in values) > len(values) / 2


def _collect(rows: Iterator[Row], width: int) -> tuple[list[pa.ChunkedArray], Sequence[int]]:
    """Move rows into Arrow columns a batch at a time, since Python strings take ten times the room."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines = array("q")
    while batch := list(itertools.islice(rows, max(_BATCH_CELLS // (width + 4), 200))):
        lines.extend(line for line, _ in batch)
        check_size(len(lines), width)
        for chunk, cells in zip(chunks, zip(*(cells for _, cells in batch), strict=True), strict=True):
            chunk.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(chunk, pa.string()) for chunk in chunks], lines
