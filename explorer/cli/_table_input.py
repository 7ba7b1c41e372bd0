"""The options for reading a table."""

import argparse
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine import InputError
from explorer.cli import _output

if TYPE_CHECKING:
    from engine.formats import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading = parser.add_argument_group(
        "reading the table (each is worked out if left out)",
        "The first five may be repeated. They hold for all columns, or with A,B= in front for those alone.",
    )
    repeated: dict[str, Any] = {"action": "append", "default": []}
    reading.add_argument("--missing", **repeated, metavar="CODE", help="marks a missing value, as -999 or Q1,Q2=9")
    reading.add_argument("--range", **repeated, metavar="LOW:HIGH", help="other values are missing, as Q1,Q2=1:5")
    reading.add_argument("--answers", **repeated, metavar="WORDS", help="from 1 upwards, as Cold,Warm,Hot")
    reading.add_argument("--type", **repeated, metavar="TYPE", help="number, ordinal, category or text, as Q1=number")
    reading.add_argument(
        "--role", **repeated, metavar="ROLE", help="weight, cluster, time, id, item, group or unused, as w=weight"
    )
    reading.add_argument("--header", type=int, metavar="LINE", help="the header's line, or 0 for none")
    reading.add_argument("--delimiter", metavar="SIGN")
    reading.add_argument("--decimal", choices=(".", ","), metavar="SIGN")
    reading.add_argument("--encoding", metavar="NAME")
    reading.add_argument("--sheet", metavar="NAME")


def by_column(values: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each column's name, or "*" for all, with its part of an option."""
    for text in values:
        names, _, value = text.rpartition("=")
        yield from ((name, value) for name in _output.names(names) or ["*"])


def _range(text: str) -> list[float | None]:
    try:
        low, high = (float(end) if end else None for end in text.split(":"))
    except ValueError:
        raise InputError(f"--range is '{text}'. Write it as 1:5, or as Q1,Q2=1:5.") from None
    return [low, high]


def read(args: argparse.Namespace, columns: Sequence[str] | None = None) -> "Table":
    """The table that `args.table` names."""
    from engine import samples
    from engine.formats import read_table

    path = Path(args.table)
    is_sample = path.parts[-3:-1] == ("sample_data", "tables") or str(path) == path.stem
    if is_sample and (gone := samples.withdrawn().get(path.stem)) and not path.exists():
        raise InputError(gone.notice)
    missing: dict[str, list[str]] = {}
    for name, code in by_column(args.missing):
        missing.setdefault(name, []).append(code)
    answers: dict[str, dict[str, float | None]] = {}
    for name, words in by_column(args.answers):
        answers.setdefault(name, {}).update({word: number for number, word in enumerate(_output.names(words), 1)})
    return read_table(
        args.table,
        columns=columns,
        missing=missing,
        answers=answers,
        ranges={name: _range(ends) for name, ends in by_column(args.range)},
        types=dict(by_column(args.type)),
        roles=dict(by_column(args.role)),
        **{name: getattr(args, name) for name in ("header", "delimiter", "decimal", "encoding", "sheet")},
    )


def tell(table: "Table", but: Container[str] = ("design",)) -> list[str]:
    """Print a table's notes, except those with the codes in `but`. Gives the notes that a result should include.

    The excepted ones are said elsewhere: a result reports the design that it used, and an analysis that needs an answer
    asks for it.
    """
    doubts: list[str] = [said for said in table.warnings if said.severity == "warning"]
    _output.tell("Note", (note for note in table.notes if note not in doubts and getattr(note, "code", "") not in but))
    _output.tell("Warning", (said for said in doubts if getattr(said, "code", "") != "gap-code"))
    return [*doubts, *(note for note in table.notes if getattr(note, "code", "") == "assumed-gaps")]
