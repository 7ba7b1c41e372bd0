"""`hidden-causes select GRAPH`: the best auxiliaries for a graph."""

import argparse
import dataclasses
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from explorer.cli import _graph_input

if TYPE_CHECKING:
    from engine.auxiliary import Prospect, Selection

HELP = "choose the observed sources that best separate a graph's latent ones"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _graph_input.add_arguments(parser)
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many subsets to rank (default: 10)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
    from engine.auxiliary import measure_next, select_auxiliaries

    graph = _graph_input.read(args)
    selection, prospects = select_auxiliaries(graph, limit=args.top), measure_next(graph)
    if args.json:
        advice = [dataclasses.asdict(prospect) for prospect in prospects]
        print(json.dumps({"version": 1, **dataclasses.asdict(selection), "measure_next": advice}))
    else:
        print("\n".join(_report(selection, prospects)))


def _report(selection: "Selection", prospects: Sequence["Prospect"]) -> Iterator[str]:
    from engine.auxiliary import braced, recoverable, spelled

    yield f"Auxiliaries: {', '.join(selection.selected)}"
    yield f"Groups: {spelled(selection.groups)}"
    yield recoverable(selection.groups)
    if count := selection.tie_count:
        yield f"{count:,} other {'choice is' if count == 1 else 'choices are'} as good."
    yield from (f"Note: {note}" for note in selection.notes)
    yield ""
    rows = [(braced(row.selected), str(len(row.groups)), spelled(row.groups), mark) for row, mark in selection.marked()]
    yield from _aligned([("Auxiliaries", "Groups", "Split", ""), *rows])
    if prospects:
        yield ""
        header = ("If also observed", "Groups gained", "Newly single", "Auxiliaries", "Split of the others")
        advice = [
            (p.source, str(p.gain), ", ".join(p.freed), braced(p.choice.selected), spelled(p.choice.groups))
            for p in prospects
        ]
        yield from _aligned([header, *advice])


def _aligned(rows: Sequence[Sequence[str]]) -> Iterable[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows)
