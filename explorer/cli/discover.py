"""`hidden-causes discover TABLE`: the graph behind a table's columns."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from engine import Graph, InputError
from explorer.cli import _output, _search_input, _table_input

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
    _search_input.add_arguments(parser)
    parser.add_argument("--rows", type=int, metavar="N", help="TABLE is a correlation or covariance matrix of N rows")
    style = parser.add_mutually_exclusive_group()
    style.add_argument("--json", action="store_true", help="write the result as JSON")
    style.add_argument("--format", choices=_FORMATS, help="default: by the suffix of --output, else dagitty")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    parser.add_argument("--steps", action="store_true", help="also print every step's sentence, to standard error")


def run(args: argparse.Namespace) -> None:
    from engine.formats import write_graph
    from engine.search import discover

    kind = "json" if args.json else args.format or _SUFFIXES.get(args.output and args.output.suffix.lower(), "dagitty")
    if kind == "png" and args.output is None:
        raise InputError("A PNG picture cannot be printed. Name a file with --output.")
    _output.check(args.output, source=args.table)
    table = _table_input.read(args, args.columns)
    doubts = _table_input.tell(table, but=["matrix", "design"])
    if table.matrix is not None or args.rows is not None:
        return _factors(table.matrix, args, kind)
    keywords = _search_input.keywords(args, table)
    with _output.progress_bar() as progress:
        found = discover(**keywords, progress=progress)
    for index, step in enumerate(found.steps if args.steps else ()):
        print(f"{index:>3} {step.phase:<6} {step.why}", file=sys.stderr)
    _output.tell("Warning", found.warnings)
    if found.method == "straightened":
        _output.tell("Note", [f"The curve for {curve.column} {curve.shape}." for curve in found.transforms])

    if kind == "json":
        result = {
            "version": 1,
            **_parts(found.graph),
            "undetermined": sorted(found.undetermined),
            "warnings": [*doubts, *found.warnings],
            "method": found.method,
            "grounds": sorted([*edge, ground] for edge, ground in found.grounds.items()),
            "transforms": {curve.column: curve.shape for curve in found.transforms},
        }
        _output.write((json.dumps(result) + "\n").encode(), args.output)
    else:
        graph, estimates = _fitted(found.graph, table) if kind == "lavaan" else (found.graph, None)
        export = write_graph(graph, kind, undetermined=found.undetermined, estimates=estimates)
        _output.tell("Note", export.notes)
        _output.write(export.data, args.output)


def _parts(graph: Graph) -> dict[str, Any]:
    return {name: sorted(getattr(graph, name)) for name in ("latents", "edges", "nodes", "bidirected")}


def _factors(matrix: Any, args: argparse.Namespace, kind: str) -> None:
    from engine import find_factors
    from engine.formats import write_graph

    if matrix is None or args.rows is None:
        raise InputError("A correlation or covariance matrix needs its n as --rows, and only a matrix takes that.")
    if args.forbid or args.require or args.tier or args.mode != "best" or args.no_refine:
        raise InputError("A matrix gives factors alone. Leave out --forbid, --require, --tier, --mode and --no-refine.")
    graph = find_factors(matrix, args.rows)
    warnings = ["A matrix shows no directions, so this assumes that factors cause the columns. Test it with 'fit'."]
    _output.tell("Warning", warnings)
    if kind == "json":
        grounds = sorted([*edge, "knowledge"] for edge in graph.edges)
        result = {"version": 1, **_parts(graph), "undetermined": [], "warnings": warnings, "method": "measurement"}
        _output.write((json.dumps(result | {"grounds": grounds, "transforms": {}}) + "\n").encode(), args.output)
    else:
        export = write_graph(graph, kind)
        _output.tell("Note", export.notes)
        _output.write(export.data, args.output)


def _fitted(graph: Graph, table: Any) -> tuple[Graph, Any]:
    """The graph with each category as its indicators, as lavaan needs it, and starting values if there are any."""
    from engine.sem import fit

    try:
        found = fit(graph, table)
    except InputError as error:
        _output.tell("Note", [f"The model has no starting values. {error}"])
        return graph, None
    return found.expanded, found.parameters
