"""`hidden-causes discover TABLE`: the graph behind a table's columns."""

import argparse
import json
import sys
from pathlib import Path

from engine import InputError
from explorer.cli import _output

HELP = "find the causal graph, hidden causes included, behind a table's columns"

_FORMATS = ("dagitty", "lavaan", "dot", "tetrad", "svg", "png")
_SUFFIXES = {
    ".lav": "lavaan",
    ".r": "lavaan",
    ".dot": "dot",
    ".gv": "dot",
    ".svg": "svg",
    ".png": "png",
    ".json": "json",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", help="a CSV, TSV, .dat, Excel, Parquet, SPSS or Stata file")
    parser.add_argument("--columns", type=_output.names, metavar="A,B,C", help="default: all numbers but ids")
    style = parser.add_mutually_exclusive_group()
    style.add_argument("--json", action="store_true", help="write the result as JSON")
    style.add_argument("--format", choices=_FORMATS, help="default: by the suffix of --output, else dagitty")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    parser.add_argument("--steps", action="store_true", help="also print every step's sentence, to standard error")

    search = parser.add_argument_group("the search")
    search.add_argument("--mode", choices=("best", "paper"), default="best", help="paper: Algorithms 1-5 alone")
    search.add_argument("--alpha", type=float, help="the level of each test")
    search.add_argument("--test", choices=("fast", "hsic"), default="fast", help="the GIN test (default: fast)")
    search.add_argument("--indicators-only", action="store_true", help="assume that no column causes anything")
    search.add_argument("--no-refine", action="store_true", help="stop after the three phases")
    for option in ("forbid", "require"):
        edge = {"nargs": 2, "action": "append", "default": [], "metavar": ("A", "B")}
        search.add_argument(f"--{option}", **edge, help=f"{option} the edge A -> B; may be repeated")  # type: ignore[arg-type]
    search.add_argument("--max-parents", type=int, metavar="N", help="the most parent units of one unit")
    search.add_argument("--max-unit-size", type=int, metavar="N", help="the most latents in one unit")

    reading = parser.add_argument_group("reading the table (each is worked out if left out)")
    reading.add_argument("--missing", action="append", default=[], metavar="CODE", help="marks a gap; may be repeated")
    reading.add_argument("--header", type=int, metavar="LINE", help="the header's line, or 0 for none")
    reading.add_argument("--delimiter", metavar="SIGN")
    reading.add_argument("--decimal", choices=(".", ","), metavar="SIGN")
    reading.add_argument("--encoding", metavar="NAME")
    reading.add_argument("--sheet", metavar="NAME")


def run(args: argparse.Namespace) -> None:
    from engine.formats import read_table, write_graph
    from engine.polingam import discover

    kind = "json" if args.json else args.format or _SUFFIXES.get(args.output and args.output.suffix.lower(), "dagitty")
    if kind == "png" and args.output is None:
        raise InputError("A PNG picture cannot be printed. Name a file with --output.")
    _output.check(args.output, source=args.table)
    reading = {name: getattr(args, name) for name in ("missing", "header", "delimiter", "decimal", "encoding", "sheet")}
    table = read_table(args.table, columns=args.columns, **reading)
    _output.tell("Note", table.notes)

    limits = {name: limit for name in ("max_parents", "max_unit_size") if (limit := getattr(args, name)) is not None}
    with _output.progress_bar() as progress:
        found = discover(
            table.frame,
            mode=args.mode,
            alpha=args.alpha,
            test=args.test,
            indicators_only=args.indicators_only,
            refine=not args.no_refine,
            forbidden=[(tail, head) for tail, head in args.forbid],
            required=[(tail, head) for tail, head in args.require],
            progress=progress,
            **limits,
        )
    for index, step in enumerate(found.steps if args.steps else ()):
        print(f"{index:>3} {step.phase:<6} {step.why}", file=sys.stderr)
    _output.tell("Warning", found.warnings)

    if kind == "json":
        result = {
            "version": 1,
            "latents": sorted(found.graph.latents),
            "edges": sorted(found.graph.edges),
            "nodes": sorted(found.graph.nodes),
            "bidirected": sorted(found.graph.bidirected),
            "undetermined": sorted(found.undetermined),
            "warnings": found.warnings,
        }
        _output.write((json.dumps(result) + "\n").encode(), args.output)
    else:
        export = write_graph(found.graph, kind, undetermined=found.undetermined)
        _output.tell("Note", export.notes)
        _output.write(export.data, args.output)
