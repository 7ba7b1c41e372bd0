"""Find the table among the rows of a file: its header and its data, without titles, totals and footnotes."""

import itertools
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, and_list, counted
from engine.formats import limits
from engine.formats.source import excerpt
from engine.formats.tables import headings, matrices
from engine.formats.tables.answers import is_answer
from engine.formats.tables.numbers import is_gap, is_number
from engine.formats.tables.splitting import Bulk, Row

Header = int | bool | None
Lines = NDArray[np.int64]
Rest = Callable[[int, int], Bulk | None]

_SAMPLE_CELLS = 50_000
_BATCH_CELLS = 150_000
_DATE = re.compile(r"\d{1,4}[-./]\d\d?[-./]\d{1,4}")
_SUMMARY = re.compile(r"(?i)(?P<total>(sub|grand )?totals?)|sum(me)?|gesamt|mean|average|median|sd|st\.?d(ev)?\.?")


class Origin(TypedDict, total=False):
    """What a file says of a column, beyond its cells."""

    label: str
    decimal: str
    """The mark of the numbers among its text, if not a point. "?" where they read both ways."""
    non_answers: dict[str, str]
    """The values that bear a label such as "Don't know"."""
    values: dict[str, str]
    """The other values that bear a label."""
    measure: str
    """As SPSS has it: "nominal", "ordinal" or "scale"."""
    holds: Literal["index", "choices", "formulas", "weights"]


@dataclass
class Sheet:
    """Named columns of raw cells: text, or floats where the file stores numbers. `lines` locates each row."""

    names: list[str]
    columns: list[pa.ChunkedArray]
    lines: Sequence[int] | Lines
    line_word: str = "row"
    notes: list[Diagnostic] = field(default_factory=list)
    skipped: tuple[int, ...] = ()
    origins: defaultdict[int, Origin] = field(default_factory=lambda: defaultdict(Origin))
    """By the column's place."""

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
    rest: Rest | None = None,
) -> Sheet:
    """Collect rows into columns.

    `header` is the header's line number, True for the first line that is not blank, False for none, or None to look
    for it. `size` is the line of the last row, if known, so that too many are refused at once. `rest` is a
    quicker way to all the rows from some line on, given the table's width.
    """
    return _Arranger(layout, set(missing)).run(iter(rows), header, size, rest)


def _filled(cells: list[str]) -> list[str]:
    return list(filter(None, map(str.strip, cells)))


def _used_width(cells: list[str]) -> int:
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


class _Arranger:
    def __init__(self, layout: str, gaps: Collection[str]) -> None:
        self.layout, self.gaps = layout, gaps
        self.word = "row" if layout == "cells" else "line"
        self.notes: list[Diagnostic] = []
        self.answers: set[str] = set()
        self.values: set[str] = set()
        """The numbers and answers among the first rows."""
        self.skipped: dict[str, tuple[int, list[str]]] = {}
        self.numeric: list[int] = []
        self.is_numeric: list[bool] = []

    def is_text(self, cell: str) -> bool:
        return not (self.is_value(cell) or is_gap(cell) or cell.strip().lower() in self.gaps)

    def is_value(self, cell: str) -> bool:
        return cell in self.answers or is_number(cell)

    def note(self, text: str, code: str) -> None:
        self.notes.append(Diagnostic(text, code, "note"))

    def words_in(self, cells: list[str]) -> int:
        """How many columns of numbers hold text in this row."""
        return sum(self.is_text(cells[index]) for index in self.numeric if index < len(cells))

    def remark(self, what: str, row: Row, *, show: bool = True) -> None:
        count, places = self.skipped.get(what, (0, []))
        if count < 3:
            places.append(f"{self.word} {row[0]}" + (f" ({excerpt(' '.join(row[1]), 30)})" if show else ""))
        self.skipped[what] = count + 1, places

    def run(self, rows: Iterator[Row], header: Header, size: int, rest: Rest | None) -> Sheet:
        every = array("q")

        def noted(rows: Iterator[Row]) -> Iterator[Row]:
            for row in rows:
                every.append(row[0])
                yield row

        rows = noted(rows)
        head = self.sample(rows, 0 if header is None or isinstance(header, bool) else header)
        if not head:
            raise InputError("The table is empty. Choose a file with a header and rows of numbers.")
        following = list(itertools.islice(rows, 1))
        if not following and header is None and (matrix := matrices.find(head)):
            cells = [pa.chunked_array([column]) for column in (matrix.names, *matrix.values)]
            return Sheet(["", *matrix.names], cells, matrix.lines, self.word, matrix.notes)
        self.find_numeric_columns(head)
        at = self.find_header(head) if header is None else self.given_header(head, header)
        if at is None:
            start = 0 if header is False else self.first_data(head)
            widths = Counter(len(cells) for _, cells in head[start:])
            width = max(widths) if self.layout == "cells" else widths.most_common(1)[0][0]
            heading = headings.Heading(start, start, [""] * width, {})
            self.note("There is no header, so the columns are named X1, X2 and so on.", "header")
        else:
            heading = headings.around([cells for _, cells in head], at, self.is_text, upward=header is None)
            said = and_list(str(line) for line, _ in head[heading.start : heading.stop])
            several = "s" * (heading.stop > heading.start + 1)
            self.note(
                f"The column names{' and labels' * bool(heading.labels)} are those of {self.word}{several} {said}.",
                "header",
            )
        for row in head[: heading.start]:
            self.remark("Skipped above the table", row)
        body = head[heading.stop :]
        names = heading.names if at is None else self.names(heading.names, body)
        check_size(size - (body[0][0] - 1 if body else size), len(names))
        labels = Counter(_filled(cells)[0].lower() for _, cells in body)
        categories = {label for label, count in labels.items() if count > 3}

        bulk = rest(following[0][0], len(names)) if rest and following else None
        if bulk:
            plain, doubtful = self.sorted_out(bulk, categories)
            every.extend(sorted([*bulk.lines.tolist(), *(line for line, _ in bulk.others)])[1:])
        data = self.data(
            itertools.chain(body, doubtful if bulk else itertools.chain(following, rows)), names, categories
        )
        columns, lines = _collect(data, len(names))
        if bulk:
            columns, lines = _merged(columns, lines, plain)
        if not len(lines):
            raise InputError("The table has no rows of data under its header. Check the file, or set the header.")
        for what, (count, places) in self.skipped.items():
            self.note(f"{what}: {and_list([*places, f'{count - 3:,} more'] if count > 3 else places)}.", "skipped-rows")
        top, seen = lines[0] - 1 if at is None else head[heading.stop - 1][0], np.array(every)
        skipped = tuple(np.flatnonzero(~np.isin(seen[(seen > top) & (seen <= lines[-1])], lines)).tolist())
        if at is None:
            names = [f"X{number}" for number in range(1, len(names) + 1)]
        sheet = Sheet(names, columns, lines, self.word, self.notes, skipped)
        for index, label in heading.labels.items():
            sheet.origins[index]["label"] = label
        return sheet

    def sorted_out(self, bulk: Bulk, categories: set[str]) -> tuple[Bulk, list[Row]]:
        """The rows that are plainly data, and the others, which `data` must judge, each with the row after it."""
        cells, doubt = bulk.cells, np.ones(len(bulk.lines), bool)
        for index in [index for index in reversed(self.numeric) if index < cells.num_columns][:8]:
            if doubt.any():
                some = cells[index].filter(doubt)
                known = pc.is_in(some, pa.array(self.answers, pa.string()))
                doubt[doubt] = ~pc.or_(known, pc.match_substring_regex(some, r"^ *-?[0-9]*[.,]?[0-9]+$")).to_numpy()
        unlabelled = np.ones(len(doubt), bool)
        for column in itertools.takewhile(lambda _: unlabelled.any(), cells.columns):
            labels = pc.utf8_lower(pc.utf8_trim_whitespace(column.filter(unlabelled)))
            summary = pc.match_substring_regex(labels, f"^(?:{_SUMMARY.pattern}):*$")
            doubt[unlabelled] |= pc.and_not(summary, pc.is_in(labels, pa.array(categories, pa.string()))).to_numpy()
            unlabelled[unlabelled] = pc.equal(labels, "").to_numpy()
        after_uneven = np.searchsorted(bulk.lines, [line for line, _ in bulk.others])
        doubt |= np.append(True, doubt[:-1]) | np.isin(np.arange(len(doubt)), after_uneven)
        rows = zip(*(column.to_pylist() for column in cells.filter(doubt).columns), strict=True)
        others = [*bulk.others, *zip(bulk.lines[doubt].tolist(), map(list, rows), strict=True)]
        plain = cells[1:] if doubt.sum() == 1 else cells.filter(~doubt)
        return Bulk(plain, bulk.lines[~doubt], []), sorted(others)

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
        often = Counter(itertools.chain.from_iterable(cells for _, cells in head))
        known = {cell for cell in often if is_answer(cell)}
        # Answers count as numbers. A word that stands only in the first rows, as "High" or "No" may, is a name.
        self.answers = known if sum(often[cell] for cell in known) > len(head) / 2 + 2 * len(known) else set()
        self.answers -= {cell for cell in head[0][1] if often[cell] == 1}
        vote = {cell: 1 if self.is_value(cell) else -self.is_text(cell) for cell in often}
        self.values = {cell for cell, cast in vote.items() if cast > 0}
        votes = np.zeros(max(len(cells) for _, cells in head), int)
        for _, cells in head:
            if len(cells) == 1:
                votes[0] += vote[cells[0]] > 0
            elif 1 in (cast := list(map(vote.__getitem__, cells))):
                votes[: len(cells)] += cast
        self.numeric, self.is_numeric = np.flatnonzero(votes > 0).tolist(), (votes > 0).tolist()

    def first_data(self, head: list[Row]) -> int:
        """The first row that fills the columns of numbers much as the later ones do."""
        counts = [sum(map(self.values.__contains__, itertools.compress(cells, self.is_numeric))) for _, cells in head]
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
            """How likely a row is to be the header: one is as wide as the data, has distinct words, and is not parted
            by a blank line from another such row.
            """
            line, cells = head[index]
            names = _filled(cells)
            fits = _used_width(cells) in (width - 1, width) or len(cells) == len(head[start][1])
            joined = head[start][0] - line == start - index
            words = sum(not is_number(name) for name in set(names))
            dated = len(names) == 2 and not _DATE.match(names[0]) and bool(_DATE.match(names[1]))
            return (
                self.words_in(cells) > 0,
                fits,
                min(words, filled),
                not dated,
                joined,
                not names[0].startswith("#"),
                -index,
            )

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
        rows = [row for _, row in body if any(map(self.is_value, row))]
        if cells[0].startswith("# "):
            cells = [cells[0][2:], *cells[1:]]
        elif cells[0] == "#" and rows and len(cells) == len(rows[0]) + 1:
            cells = cells[1:]
        wider = all(len(row) == len(cells) + 1 for row in rows) and any(row[-1].strip() for row in rows)
        if self.layout == "cells":
            # A column that most rows fill is data, with a name or without. A remark beside the table is not.
            width = sorted(map(len, rows))[len(rows) // 2] if rows else 0
            return cells + [""] * (width - len(cells))
        if wider:
            labels = {row[0] for row in rows if row[0].isdigit() or not is_number(row[0])}
            if len(labels) == len(rows):
                self.note("The header is one name short, so the first column is taken for R's row names.", "header")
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
            if len(cells) != width or not self.is_value(cells[probe]):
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
        return width > 1 and not any(map(self.is_value, filled)) and bool(self.words_in(cells))

    def fitted(self, row: Row, width: int) -> list[str]:
        line, cells = row
        if _used_width(cells) > width and self.layout == "cells":
            self.remark("Ignored, to the right of the header", (line, cells[width:]))
        elif _used_width(cells) > width or (len(cells) < width and self.layout == "spaces"):
            raise InputError(
                f"Line {line} has {counted(len(cells), 'cell')} where the table has {counted(width, 'column')}. "
                "Write NA for a missing value and quote any cell that holds the delimiter, or set the delimiter."
            )
        elif len(cells) < width and self.layout == "delimited":
            self.remark("Too short, so the last cells count as missing", row, show=False)
        return cells[:width] + [""] * (width - len(cells))


def _counts_up(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row of numbers is a header all the same, as 0, 1, 2 or 1990, 2000, 2010 above other kinds of value."""
    names = _filled(cells)
    if len(names) > 1 and names == [f"({number})" for number in range(1, len(names) + 1)]:
        return True
    if len(names) < 2 or not all(re.fullmatch("[0-9]{1,4}", name) for name in names):
        return False
    steps = {int(b) - int(a) for a, b in itertools.pairwise(names)}
    if steps != {1} and (len(steps) > 1 or min(steps) < 1 or len(names) < 3):
        return False
    values = [cell for row in below for cell in _filled(row)]
    return len(names) > 5 or sum(not value.isdigit() for value in values) > len(values) / 2


def _collect(rows: Iterator[Row], width: int) -> tuple[list[pa.ChunkedArray], Lines]:
    """Move rows into Arrow columns a batch at a time, since Python strings take ten times the room."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines = array("q")
    while batch := list(itertools.islice(rows, max(_BATCH_CELLS // (width + 4), 200))):
        lines.extend(line for line, _ in batch)
        check_size(len(lines), width)
        for chunk, cells in zip(chunks, zip(*(cells for _, cells in batch), strict=True), strict=True):
            chunk.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(chunk, pa.string()) for chunk in chunks], np.array(lines, np.int64)


def _merged(columns: list[pa.ChunkedArray], lines: Lines, more: Bulk) -> tuple[list[pa.ChunkedArray], Lines]:
    """Both sets of rows, in the file's order."""
    lines = np.concatenate([lines, more.lines])
    check_size(len(lines), len(columns))
    columns = [pa.chunked_array(a.chunks + b.chunks, pa.string()) for a, b in zip(columns, more.cells, strict=True)]
    if (np.diff(lines) > 0).all():
        return columns, lines
    order = np.argsort(lines, kind="stable")
    return [column.take(order) for column in columns], lines[order]
