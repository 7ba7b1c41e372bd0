"""A graph in a spreadsheet: a list of edges, or an adjacency matrix."""

import re
import unicodedata

from engine.core.errors import InputError, quoted
from engine.formats.draft import Draft
from engine.formats.source import ChoiceNeeded, excerpt
from engine.formats.tables.delimiters import find_delimiter
from engine.formats.tables.numbers import is_number
from engine.formats.tables.splitting import Delimited, Row

MATRIX_WAYS = ("row-to-column", "column-to-row")

_ENDS = (
    ("from", "to"),
    ("source", "target"),
    ("cause", "effect"),
    ("parent", "child"),
    ("tail", "head"),
    ("src", "dst"),
)
_MARKS = {"->": "->", "-->": "->", "→": "->", "directed": "->", "<-": "<-", "<--": "<-", "←": "<-", "<->": "<->"}
_MARKS |= {"↔": "<->", "bidirected": "<->", "--": "--", "---": "--", "undirected": "--"}
_MARKS |= {mark: mark for mark in ("o->", "<-o", "o-o", "o--", "--o")}
_UNKNOWN = (
    "This does not look like a graph. Use DAGitty (dag { a -> b }), lavaan (f =~ a + b), Tetrad text, DOT, "
    "an edge list with the columns 'from' and 'to', or a square matrix."
)


def read(text: str, draft: Draft, *, matrix: str | None = None, header: bool | None = None) -> str:
    """Fill in the draft, and say which of the two forms the text has."""
    lines = ["\n" if line.startswith("# ") else line + "\n" for line in text.split("\n")]
    try:
        delimiter = find_delimiter(lines)
    except ChoiceNeeded:  # a graph is never a single column
        delimiter = ","
    rows = [
        (number, [" ".join(cell.split()) for cell in cells]) for number, cells in Delimited("".join(lines), delimiter)
    ]
    rows = [row for row in rows if any(row[1])]
    width = max((index + 1 for _, cells in rows for index, cell in enumerate(cells) if cell), default=0)
    if width < 2:
        raise draft.error(_UNKNOWN)
    rows = [(number, cells[:width]) for number, cells in rows]
    start = _start(rows)
    if start:
        draft.notes.append(f"Skipped as a title: {excerpt(' '.join(rows[0][1]))}.")
        rows = rows[start:]
    if _end_columns(rows[0][1]) is None and (square := _square(rows, draft)):
        _read_matrix(*square, draft, matrix)
        return "matrix"
    _read_edges(rows, draft, header, spaced=delimiter == " ")
    spellings: dict[str, list[str]] = {}
    for name in draft.nodes:
        spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), []).append(name)
    if alike := [name for names in spellings.values() if len(names) > 1 for name in names]:
        draft.notes.append(f"{quoted(alike)} are spelled nearly alike, and were read as different nodes.")
    return "edge list"


def _start(rows: list[Row]) -> int:
    """Where the table begins: at a header of known words, else after any lone cells that name no node."""
    for index, (_, cells) in enumerate(rows[:10]):
        if _end_columns(cells):
            return index
    for index, (_, cells) in enumerate(rows[:10]):
        if (
            not cells[0]
            or any(cells[1:])
            or is_number(cells[0])
            or any(cells[0] in row for _, row in rows[index + 1 :])
        ):
            return index
    return 0


def _end_columns(cells: list[str]) -> tuple[int, int] | None:
    names = [re.sub("[ _.]?(node|name|id)$", "", cell.lower()) for cell in cells]
    return next(((names.index(a), names.index(b)) for a, b in _ENDS if a in names and b in names), None)


def _is_zero(cell: str) -> bool:
    cell = unicodedata.normalize("NFKC", cell).strip("%$€£¥ ")
    return re.fullmatch(r"([+\-−]?0*+[.,]?0*+(e[+-]?[0-9]+)?|false)", cell, re.IGNORECASE) is not None


def _square(rows: list[Row], draft: Draft) -> tuple[list[str], list[str], list[Row]] | None:
    """The column names, row names and numbers of a matrix, with or without a header and row names."""
    top, body = rows[0][1], rows[1:]
    size = len(body)

    def fault(rows: list[Row], size: int) -> str:
        for number, cells in rows:
            if len(cells) != size:
                return f"Line {number} has {len(cells)} entries, but the matrix has {size} rows. Make it square."
            if odd := sorted(cell for cell in set(cells) if cell and not is_number(cell)):
                return f"Line {number} has {excerpt(odd[0])} in the matrix. Write a number there, 0 for no edge."
        return ""

    def hollow(rows: list[Row]) -> bool:
        return all(_is_zero(cells[index]) for index, (_, cells) in enumerate(rows))

    labelled = [(number, cells[1:]) for number, cells in body]
    labels = [cells[0] for _, cells in body]
    if size > 1 and len(top) in (size, size + 1) and not fault(labelled, size):
        names = top[-size:]
        if len(top) == size or not is_number(top[0]):
            counted = all(map(str.isdigit, labels)) and not set(labels) & set(names)
            return names, names if counted else labels, labelled
    if size > 1 and len(top) == size and not fault(body, size) and hollow(body):
        return top, top, body
    if not fault(rows, size + 1) and hollow(rows):
        return [], [], rows
    if len(top) > 2 and (set(top[1:]) <= set(labels) or not top[0]) and not all(map(is_number, labels)):
        raise draft.error(fault(labelled, size) or "The matrix needs one name above each column.")
    return None


def _read_matrix(columns: list[str], labels: list[str], rows: list[Row], draft: Draft, way: str | None) -> None:
    if not columns:
        columns = labels = [f"X{number}" for number in range(1, len(rows) + 1)]
        draft.notes.append("The matrix has no names, so the nodes are called X1, X2 and so on.")
    if len(set(columns)) < len(columns) or sorted(labels) != sorted(columns):
        odd = sorted(set(labels) ^ set(columns)) or [name for name in columns if columns.count(name) > 1][:1]
        raise draft.error(f"A matrix needs each name once as a row and once as a column. Check {quoted(odd)}.")
    for name in columns:
        draft.node(name)
    entries = {
        (label, column): number
        for label, (number, cells) in zip(labels, rows, strict=True)
        for column, cell in zip(columns, cells, strict=True)
        if cell != "0" and not _is_zero(cell)
    }
    for (row, column), number in entries.items():
        draft.place = f"Line {number}"
        if row == column:
            raise draft.error(f"'{row}' has an entry on the diagonal. Use a matrix of edges, not of correlations.")
        if (column, row) in entries:
            raise draft.error(
                f"'{row}' and '{column}' have an entry each way, which is an undirected edge or a cycle. Keep one."
            )
    if entries and way is None:
        row, column = next(iter(entries))
        raise ChoiceNeeded(
            f"Which way does this matrix point? Its entry in row '{row}', column '{column}' may mean {row} → {column} "
            f"(row-to-column, as in networkx and R) or {column} → {row} (column-to-row, as in lingam).",
            "Set 'matrix' to one of the two, or save the graph as an edge list with the columns 'from' and 'to'.",
            "matrix",
        )
    for (row, column), number in entries.items():
        draft.place = f"Line {number}"
        draft.edge(row, "->" if way == MATRIX_WAYS[0] else "<-", column)
    if entries:
        draft.notes.append(f"Each entry but zero is an edge, read {way}.")


def _read_edges(rows: list[Row], draft: Draft, header: bool | None, *, spaced: bool) -> None:
    first = rows[0][1]
    ends = _end_columns(first)
    if ends is None:
        last = rows[-1][1]
        ends = (0, 2) if len(last) > 2 and last[1].lower() in _MARKS else (0, 1)
        pairs = [[cells[end] for end in ends if end < len(cells)] for _, cells in rows]
        names = {name for pair in pairs[1:] for name in pair}
        extra = max(sum(map(bool, cells)) for _, cells in rows) > 3
        measured = any(is_number(name) and not name.isdigit() for name in names)
        linked = bool(names & set(pairs[0])) or any(cell.lower() in _MARKS or is_number(cell) for cell in first[1:])
        if extra or measured or (spaced and (not linked or any(len(cells) != 2 for _, cells in rows))):
            raise draft.error(_UNKNOWN)
        if header is None and not linked and len(rows) > 1:
            raise ChoiceNeeded(
                f"Is line {rows[0][0]} ({excerpt(', '.join(first))}) a header or an edge?",
                "Set 'header', or put the line from,to above the edges.",
                "header",
            )
        header = bool(header)
        draft.notes.append("Each edge was read as running from the first name on its line to the second.")
    elif header is None:
        header = True
    titles = [cell.lower() for cell in first] if header else []
    weight = next((titles.index(title) for title in ("weight", "coefficient") if title in titles), None)
    draft.count_written(len(rows))
    lone: dict[str, None] = {}
    for number, cells in rows[bool(header) :]:
        draft.place = f"Line {number}"
        tail, head = (cells[end] if end < len(cells) and cells[end] != "NA" else "" for end in ends)
        if len(cells) > len(first) and any(cells[max(len(first), 3 * (not header)) :]):
            raise draft.error("There are more cells than on the first line. Put quotes around names with commas.")
        others = [cell.lower() for index, cell in enumerate(cells) if index not in ends]
        absent = weight is not None and weight < len(cells) and cells[weight] and _is_zero(cells[weight])
        if tail and head and not absent:
            draft.edge(tail, next((_MARKS[cell] for cell in others if cell in _MARKS), "->"), head)
        else:
            lone.update((draft.node(name), None) for name in (tail, head) if name)
    if not draft.edges and not draft.bidirected:
        raise InputError("The edge list has no edges. Write one on each line, as a,b.")
    if lone:
        draft.notes.append(f"Lines without a second name, or with a weight of 0, add no edge: see {quoted(lone)}.")
