"""A graph in a spreadsheet: a list of edges, or an adjacency matrix."""

import re

from engine.errors import quoted
from engine.formats import limits
from engine.formats.draft import Draft
from engine.formats.source import ChoiceNeeded, excerpt
from engine.formats.tables.delimited import Row, find_delimiter, split_rows
from engine.formats.tables.numbers import is_number

__all__ = ["MATRIX_WAYS", "read"]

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
    delimiter = find_delimiter(lines)
    rows = [(number, [cell.strip() for cell in cells]) for number, cells in split_rows(lines, delimiter)]
    rows = [row for row in rows if any(row[1])]
    while (
        len(rows) > 2 and sum(map(bool, rows[0][1])) == 1 < sum(map(bool, rows[1][1])) and not is_number(rows[0][1][0])
    ):
        if not rows[0][1][0] or any(rows[0][1][0] in cells for _, cells in rows[1:3]):
            break
        draft.notes.append(f"Line {rows[0][0]} ({excerpt(rows[0][1][0])}) was skipped as a title.")
        rows.pop(0)
    if not rows or max(len(cells) for _, cells in rows) < 2:
        raise draft.error(_UNKNOWN)
    if _end_columns(rows[0][1]) is None and (square := _square(rows)):
        _read_matrix(*square, draft, matrix)
        return "matrix"
    _read_edges(rows, draft, header, spaced=delimiter == " ")
    return "edge list"


def _end_columns(cells: list[str]) -> tuple[int, int] | None:
    names = [re.sub("[ _.]?(node|name|id)$", "", cell.lower()) for cell in cells]
    return next(((names.index(a), names.index(b)) for a, b in _ENDS if a in names and b in names), None)


def _is_zero(cell: str) -> bool:
    return re.fullmatch(r"([+\-−]?0*[.,]?0*(e[+-]?[0-9]+)?|false)", cell, re.IGNORECASE) is not None


def _square(rows: list[Row]) -> tuple[list[str], list[str], list[Row]] | None:
    """The column names, row names and numbers of a matrix, with or without a header and row names."""
    top, body = rows[0][1], rows[1:]
    size = len(body)

    def numbers(rows: list[Row], size: int) -> bool:
        return all(len(cells) == size and all(not c or is_number(c) for c in set(cells)) for _, cells in rows)

    labelled = [(number, cells[1:]) for number, cells in body]
    labels = [cells[0] for _, cells in body]
    if size > 1 and len(top) in (size, size + 1) and numbers(labelled, size):
        names = top[-size:]
        if not is_number(top[0]) or len(top) == size:
            return (
                names,
                names if not set(labels) & set(names) and all(map(str.isdigit, labels)) else labels,
                labelled,
            )
    if size > 1 and len(top) == size and numbers(body, size) and all(_is_zero(c[i]) for i, (_, c) in enumerate(body)):
        return top, top, body
    if numbers(rows, size + 1) and all(_is_zero(cells[index]) for index, (_, cells) in enumerate(rows)):
        return [], [], rows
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
            f"(row-to-column, as in networkx and R) or {column} → {row} (column-to-row, as in lingam). "
            "Set 'matrix' to one of the two, or save the graph as an edge list with the columns 'from' and 'to'.",
            "matrix",
        )
    for (row, column), number in entries.items():
        draft.place = f"Line {number}"
        draft.edge(row, "->" if way == MATRIX_WAYS[0] else "<-", column)
    if entries:
        draft.notes.append(f"The matrix was read {way}. Any entry but zero is an edge.")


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
                f"Is line {rows[0][0]} ({excerpt(', '.join(first))}) a header or an edge? "
                "Set 'header', or put the line from,to above the edges.",
                "header",
            )
        header = bool(header)
        draft.notes.append("Each edge was read as running from the first name on its line to the second.")
    elif header is None:
        header = True
    titles = [cell.lower() for cell in first] if header else []
    weight = next((titles.index(title) for title in ("weight", "coefficient") if title in titles), None)
    if len(rows) > 20 * limits.EDGES:
        draft.count_written(len(rows))
    for number, cells in rows[bool(header) :]:
        draft.place = f"Line {number}"
        tail, head = (cells[end] if end < len(cells) else "" for end in ends)
        if len(cells) > len(first) and any(cells[max(len(first), 3 * (not header)) :]):
            raise draft.error("There are more cells than on the first line. Put quotes around names with commas.")
        others = [cell.lower() for index, cell in enumerate(cells) if index not in ends]
        absent = weight is not None and weight < len(cells) and cells[weight] and _is_zero(cells[weight])
        if tail and head and not absent:
            draft.edge(tail, next((_MARKS[cell] for cell in others if cell in _MARKS), "->"), head)
        else:
            for name in filter(None, (tail, head)):
                draft.node(name)
