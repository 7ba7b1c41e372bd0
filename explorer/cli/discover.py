"""`hidden-causes discover TABLE`: the graph behind a table's columns."""

import argparse
import itertools
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine import Graph, InputError
from engine.core import Edge, spelled
from explorer.cli import _output, _search_input, _table_input

if TYPE_CHECKING:
    from engine.polingam import Claims, Discovery

HELP = "find the causal graph, hidden causes included, behind a table's columns"

_Leanings = dict[Edge, float | None]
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
    _write(found, [*doubts, *found.warnings], table, args.output, kind)


def _factors(matrix: Any, args: argparse.Namespace, kind: str) -> None:
    from engine import find_factors
    from engine.polingam import Discovery

    if matrix is None or args.rows is None:
        raise InputError("A correlation or covariance matrix needs its n as --rows, and only a matrix takes that.")
    if args.forbid or args.require or args.tier or args.mode != "best" or args.no_refine:
        raise InputError("A matrix gives factors alone. Leave out --forbid, --require, --tier, --mode and --no-refine.")
    graph = find_factors(matrix, args.rows)
    warnings = ["A matrix shows no directions, so this assumes that factors cause the columns. Test it with 'fit'."]
    _output.tell("Warning", warnings)
    found = Discovery(graph=graph, steps=(), method="measurement").grounded(dict.fromkeys(graph.edges, "knowledge"))
    _write(found, warnings, None, args.output, kind)


def _write(found: "Discovery", warnings: Sequence[str], table: Any, output: Path | None, kind: str) -> None:
    """`table` gives lavaan its starting values. With any format but JSON, the links are printed to standard error."""
    from engine.formats import write_graph
    from engine.polingam import Claims

    if kind == "json":
        return _output.write((json.dumps(_summary(found, warnings), allow_nan=False) + "\n").encode(), output)
    claims = Claims.of(found)
    graph, leanings, estimates = found.graph, claims.leanings, None
    if kind == "lavaan" and table is not None:
        graph, leanings, estimates = _fitted(graph, leanings, table)
    export = write_graph(graph, kind, undetermined=leanings, estimates=estimates)
    _output.tell("Note", export.notes)
    if found.beliefs:
        print(_links(claims), file=sys.stderr)
    _output.write(export.data, output)


def _summary(found: "Discovery", warnings: Sequence[str]) -> dict[str, Any]:
    links = found.links.sort_values(["from", "to"])
    return {
        "version": 1,
        **{name: sorted(getattr(found.graph, name)) for name in ("latents", "edges", "nodes", "bidirected")},
        "undetermined": sorted(found.undetermined),
        "warnings": warnings,
        "method": found.method,
        "grounds": sorted([*edge, ground] for edge, ground in found.grounds.items()),
        "links": links.astype(object).where(links.notna(), None).to_dict("records"),
        "transforms": {curve.column: curve.shape for curve in found.transforms},
    }


def _links(claims: "Claims") -> str:
    """A table of each edge's probabilities, in columns."""
    cells = [{"Link": spelled(edge, claims.undetermined), **claims.cells(edge)} for edge in claims.beliefs]
    rows = [list(cells[0]), *(list(row.values()) for row in cells)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _fitted(graph: Graph, leanings: _Leanings, table: Any) -> tuple[Graph, _Leanings, Any]:
    """The graph with each category as its indicators, as lavaan needs it, and starting values if there are any."""
    from engine.sem import fit

    try:
        found = fit(graph, table)
    except InputError as error:
        _output.tell("Note", [f"The model has no starting values. {error}"])
        return graph, leanings, None
    parts = {name: found.request.blocks.get(name, [name]) for name in graph.nodes}
    expanded = {edge: share for (a, b), share in leanings.items() for edge in itertools.product(parts[a], parts[b])}
    return found.expanded, expanded, found.parameters
