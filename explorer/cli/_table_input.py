"""The options for reading a table."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.formats import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading = parser.add_argument_group("reading the table (each is worked out if left out)")
    reading.add_argument("--missing", action="append", default=[], metavar="CODE", help="marks a gap; may be repeated")
    reading.add_argument("--header", type=int, metavar="LINE", help="the header's line, or 0 for none")
    reading.add_argument("--delimiter", metavar="SIGN")
    reading.add_argument("--decimal", choices=(".", ","), metavar="SIGN")
    reading.add_argument("--encoding", metavar="NAME")
    reading.add_argument("--sheet", metavar="NAME")


def read(args: argparse.Namespace, columns: Sequence[str] | None = None) -> "Table":
    """The table that `args.table` names."""
    from engine.formats import read_table

    reading = {name: getattr(args, name) for name in ("missing", "header", "delimiter", "decimal", "encoding", "sheet")}
    return read_table(args.table, columns=columns, **reading)
