"""The one splitter reads any text as Python's own reader does at its strictest."""

import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import InputError
from engine.core.source import ENGINE
from engine.formats.tables.splitting import Delimited

PIECES = ["a", "é", "1", " ", ",", ",", ";", "§", "\t", "\n", "\n", "\r\n", "\r", '"', '""', '"x"', '"p,\n§;q"']


def plain(cells):
    return [" ".join(cell.split()) for cell in cells or [""]]


def reference(text, delimiter):
    """The rows before any fault, and that fault's line."""
    lines = [line.rstrip(" \n") for line in io.StringIO(text, newline=None)]
    lines = [(" ".join(line.split()) if delimiter == " " else line) + "\n" for line in lines]
    reader, rows, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), [], 1
    with suppress(csv.Error):
        for cells in reader:
            rows.append((start, plain(cells)))
            start = reader.line_num + 1
        return rows, None
    return rows, start


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=30).map("".join), st.sampled_from(",;§\t "))
def test_cells_lines_and_faults_are_those_of_the_reference(text, delimiter):
    (expected, fault), split = reference(text, delimiter), Delimited(text, delimiter)
    rows = iter(split)
    assert [(line, plain(cells)) for _, (line, cells) in zip(expected, rows, strict=False)] == expected
    if fault:
        assert split.bulk(1, 2) is None
        with pytest.raises(InputError, match=f"Line {fault} has a quote"):
            next(rows)
        return
    assert next(rows, None) is None
    cells, lines, others = split.bulk(1, 2)
    together = sorted([*zip(lines, (list(row.values()) for row in cells.to_pylist()), strict=True), *others])
    assert [(line, plain(own)) for line, own in together if any(plain(own))] == [row for row in expected if any(row[1])]


def test_a_table_is_split_and_a_picture_is_drawn_by_one_library_each():
    source = "".join(path.read_text(encoding="utf-8") for path in (ENGINE / "formats").rglob("*.py"))
    assert (source.count("read_csv("), source.count("csv.reader("), source.count("resvg")) == (1, 0, 0)
