"""Recognise a correlation or covariance matrix, as programs save it and as papers print it."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.formats.tables.numbers import Floats, is_gap
from engine.formats.tables.splitting import Row

_ENTRY = re.compile(r"(?P<bracket>[(\[])?(?P<number>[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)[)\]]?\s*[*†]*", re.I)
_NUMBERING = re.compile(r"\(?\d+[.)]\s+|\d+\s+(?=\D)")
_STATISTIC = re.compile(r"(?i)m|means?|s\.?d\.?|st(d|andard)?\.? ?dev(iation)?s?\.?|n|α|ω|(cronbach's )?alpha")
_SPREAD = re.compile(r"(?i)s.*")


class Matrix(NamedTuple):
    names: list[str]
    values: Floats
    lines: list[int]
    notes: list[Diagnostic]


def find(rows: list[Row]) -> Matrix | None:
    """The matrix that these rows are, whole or as one triangle, with or without names, stars and a diagonal."""
    rows = [(line, [cell.strip().replace("−", "-").replace("–", "-") for cell in cells]) for line, cells in rows]
    if len(rows) > max(len(cells) for _, cells in rows) + 12:
        return None
    while rows and _is_prose(rows[-1][1]):
        rows.pop()
    for start in range(min(6, len(rows) - 1)):
        if found := _from(rows[start - 1][1] if start else [], rows[start:]):
            return found
        if start and not _is_prose(rows[start - 1][1]):
            break
    return None


def _is_word(cell: str) -> bool:
    return not is_gap(cell) and not _ENTRY.fullmatch(cell)


def _is_prose(cells: list[str]) -> bool:
    return any(map(_is_word, cells)) and (not any(cells[1:]) or any(map(_is_word, cells[1:])))


def _from(header: list[str], rows: list[Row]) -> Matrix | None:
    if any(_is_word(cell) for _, cells in rows for cell in cells[1:]):
        return None
    labelled = all(_is_word(cells[0]) for _, cells in rows)
    header = header[: max((i + 1 for i, cell in enumerate(header) if cell), default=0)]
    width = max(len(cells) - next((i for i, c in enumerate(reversed(cells)) if c), 0) for _, cells in rows)
    if len(header) < width - 1:
        header = []
    if not labelled and (any(_is_word(cells[0]) for _, cells in rows) or not all(map(_is_word, header[1:] or "a"))):
        return None
    skip = labelled or (width == len(rows) + 1 and [cells[0] for _, cells in rows] in _counts(len(rows)))
    titles = header[1:] if skip and (len(header) >= width or not header[:1] or not header[0]) else header
    # Means, spreads and the like, which a paper prints beside or under its correlations.
    labels = [_NUMBERING.sub("", cells[0], 1) if labelled else "" for _, cells in rows]
    beside = [i for i, title in enumerate(titles) if labelled and _STATISTIC.fullmatch(title) and title not in labels]
    under = [i for i, label in enumerate(labels) if titles and _STATISTIC.fullmatch(label) and label not in titles]
    spreads = [[row[1 + i] for _, row in rows if len(row) > 1 + i] for i in beside if _SPREAD.match(titles[i])]
    spreads += [rows[i][1][1:] for i in under if _SPREAD.match(labels[i])]
    ignored = [titles[i] for i in beside] + [labels[i] for i in under]
    titles = [_NUMBERING.sub("", title, 1) for i, title in enumerate(titles) if i not in beside]
    kept = [i for i in range(len(rows)) if i not in under]
    grid = [[cell for i, cell in enumerate(rows[k][1][skip:]) if i not in beside] for k in kept]
    labels, lines = [labels[i] for i in kept], [rows[i][0] for i in kept]
    # With no diagonal, a triangle may lack its first row or its first column.
    if len(grid) > 1 and labelled and titles[:-1] == labels[1:]:
        grid, titles = [["", *row] for row in grid] + [[]], [labels[0], *titles]
        labels, lines = titles, [*lines, lines[-1]]
    elif len(grid) > 1 and (titles[1:] == labels[:-1] if labelled else _is_staircase(grid, len(titles) - 1)):
        grid, titles = [[], *grid], [*titles, labels[-1]] if labelled else titles
        labels, lines = titles, [lines[0], *lines]
    size = len(grid)

    matched = labelled and sorted(titles) == sorted(labels)
    if matched:
        grid = [grid[labels.index(title)] for title in titles]
    if len(titles) == size and (matched or all(map(_is_word, titles))):
        names = titles
    else:
        names = labels if labelled else [f"X{number}" for number in range(1, size + 1)]
    if size < 3 - matched or len(set(names)) < size or (titles and not labelled and len(titles) != size):
        return None
    if (values := _completed(grid, names, sure=matched)) is None:
        return None
    notes = [Diagnostic("The matrix has no names, so they are X1, X2 and so on.", "header", "note")]
    notes *= not (titles or labelled)
    spread = np.array([_number(cell) for cell in (spreads[0] if spreads else ())][:size])
    if len(spread) == size and (spread > 0).all() and (values.diagonal() == 1).all():
        values, ignored = values * spread * spread[:, None], [name for name in ignored if not _SPREAD.match(name)]
        notes.append(Diagnostic("The correlations were made covariances by their SDs.", "matrix-spreads", "note"))
    if ignored:
        notes.append(Diagnostic(f"Not used, beside the matrix: {quoted(ignored)}.", "skipped-rows", "note"))
    return Matrix(names, values, lines, notes)


def _is_staircase(grid: list[list[str]], steps: int) -> bool:
    return [sum(map(bool, row)) for row in grid] == list(range(1, steps + 1))


def from_spss(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[Diagnostic]]:
    """The matrix in a table as SPSS's MATRIX OUT writes it. Any other table is given back."""
    if list(cells.columns[:2]) != ["ROWTYPE_", "VARNAME_"]:
        return cells, []
    kinds, numbers = cells["ROWTYPE_"].str.upper(), cells.iloc[:, 2:].select_dtypes("number")
    matrix = numbers[kinds == ("COV" if (kinds == "COV").any() else "CORR")].reset_index(drop=True)
    if len(matrix) != matrix.shape[1]:
        raise InputError("This SPSS matrix file has no single square of CORR or COV rows. Save one group's matrix.")
    if len(spread := numbers[kinds == "STDDEV"].to_numpy()) and not (kinds == "COV").any():
        matrix *= np.outer(spread[0], spread[0])
    counts = numbers[kinds == "N"].to_numpy()
    said = "Read as an SPSS matrix file." + (f" Its least n is {np.nanmin(counts):g}." if counts.size else "")
    return matrix, [Diagnostic(said, "source", "note")]


def _counts(size: int) -> list[list[str]]:
    return [[str(number) for number in range(first, first + size)] for first in (0, 1)]


def _number(cell: str) -> float:
    entry = _ENTRY.fullmatch(cell)
    return float(entry["number"].replace(",", ".")) if entry else np.nan


def _completed(grid: list[list[str]], names: list[str], *, sure: bool) -> Floats | None:
    """`sure` says that the rows are named as the columns are."""
    size = len(grid)
    if any(any(row[size:]) for row in grid):
        return None
    if [len(row) for row in grid] == list(range(size, 0, -1)):
        grid = [[""] * (size - len(row)) + row for row in grid]
    grid = [[*row, *[""] * size][:size] for row in grid]
    values = np.array([[_number(cell) for cell in row] for row in grid])
    # A paper leaves the diagonal empty, or puts each scale's reliability there in brackets.
    if all(is_gap(row[i]) or row[i][0] in "([" for i, row in enumerate(grid)):
        np.fill_diagonal(values, 1)
    below, above = np.tril_indices(size, -1)
    lower, upper = values[below, above], values[above, below]
    if sure and (values.diagonal() == 1).all() and (holes := np.isnan(lower) & np.isnan(upper)).any():
        pair = quoted([names[above[holes.argmax()]], names[below[holes.argmax()]]])
        raise InputError(f"This looks like a correlation matrix, but it has no number for {pair}. Fill that in.")
    if not np.nan_to_num(lower).any() and np.isfinite(upper).all():
        lower = upper
    elif not np.nan_to_num(upper).any():
        upper = lower
    if not (np.isfinite([lower, upper]).all() and (values.diagonal() > 0).all()):
        return None
    scale = np.sqrt(values.diagonal()[below] * values.diagonal()[above])
    if (np.maximum(np.abs(lower), np.abs(upper)) > scale).any() or not (sure or (lower % 1).any()):
        return None
    if (uneven := np.abs(lower - upper) > 1e-6 * scale).any():
        if not (sure and (values.diagonal() == 1).all()):
            return None
        k = int(uneven.argmax())
        raise InputError(
            f"This looks like a correlation matrix, but {quoted([names[above[k]], names[below[k]]])} have {upper[k]:g} "
            f"above the diagonal and {lower[k]:g} below it. Correct that, or keep one triangle."
        )
    values[below, above] = values[above, below] = lower
    return values
