"""The TABLE argument, with the options for reading it and for searching it."""

import argparse
from typing import TYPE_CHECKING, Any

from engine import InputError
from explorer.cli import _output, _table_input

if TYPE_CHECKING:
    from engine.formats import Table


def add_arguments(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    kinds = "a CSV, TSV, .dat, Excel, Parquet, SPSS or Stata file"
    parser.add_argument("table", nargs="?" if optional else None, metavar="TABLE", help=kinds)
    parser.add_argument("--columns", type=_output.names, metavar="A,B,C", help="default: the items")

    search = parser.add_argument_group("the search")
    search.add_argument("--mode", choices=("best", "paper"), default="best", help="paper: Algorithms 1-5 alone")
    search.add_argument("--alpha", type=float, help="the level of each test")
    search.add_argument("--test", choices=("fast", "hsic"), default="fast", help="the GIN test (default: fast)")
    search.add_argument("--indicators-only", action="store_true", help="assume that no column causes anything")
    search.add_argument("--no-refine", action="store_true", help="stop after the three phases")
    for option in ("forbid", "require"):
        edge: dict[str, Any] = {"nargs": 2, "action": "append", "default": [], "metavar": ("A", "B")}
        search.add_argument(f"--{option}", **edge, help=f"{option} the edge A -> B; may be repeated")
    tier: dict[str, Any] = {"type": _output.names, "action": "append", "default": [], "metavar": "A,B"}
    search.add_argument("--tier", **tier, help="columns of one time; repeat it, from the earliest to the latest")
    search.add_argument("--max-parents", type=int, metavar="N", help="the most parent units of one unit")
    search.add_argument("--max-unit-size", type=int, metavar="N", help="the most latents in one unit")

    _table_input.add_arguments(parser)


def keywords(args: argparse.Namespace, table: "Table | None" = None) -> dict[str, Any]:
    """Read the table, print what was assumed to standard error, and give the arguments of `engine.discover`."""
    if table is None:
        _table_input.tell(table := _table_input.read(args, args.columns))
    if table.matrix is not None:
        raise InputError("This needs rows of cases. A matrix goes to 'discover' and 'fit', with its n as --rows.")
    plain = ("mode", "alpha", "test", "indicators_only", "max_parents", "max_unit_size")
    return {name: value for name in plain if (value := getattr(args, name)) is not None} | {
        "frame": table,
        "refine": not args.no_refine,
        "forbidden": [(tail, head) for tail, head in args.forbid],
        "required": [(tail, head) for tail, head in args.require],
        "tiers": args.tier,
    }
