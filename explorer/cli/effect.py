"""`hidden-causes effect`: what changing a cause does to an outcome, from a graph, a table or both."""

import argparse
import json
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from engine import Diagnostic, InputError
from explorer.cli import _graph_input, _output, _search_input, _table_input

if TYPE_CHECKING:
    from engine.effects import Identification
    from engine.effects.estimates import Effect, Estimate

HELP = "say what to adjust for, and estimate what changing a cause does to an outcome"

_OF_A_SEARCH = ("columns", "forbid", "require", "tier", "before", "indicators_only", "no_refine", "alpha")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _graph_input.add_arguments(parser, "--graph")
    parser.add_argument("--cause", metavar="X", help="default: the node that the graph marks as the exposure")
    parser.add_argument("--outcome", metavar="Y", help="default: the node that the graph marks as the outcome")
    parser.add_argument("--value", help="for a cause with three values or more: the one to compare with the first")
    parser.add_argument("--adjust", type=_output.names, metavar="A,B", help="a set of your own, to judge by the graph")
    pair: dict[str, Any] = {"nargs": 2, "action": "append", "default": [], "metavar": ("A", "B")}
    parser.add_argument("--before", **pair, help="A comes before B, in a graph that is searched for; may be repeated")
    parser.add_argument("--json", action="store_true", help="print JSON")
    _search_input.add_arguments(parser, optional=True)


def run(args: argparse.Namespace) -> None:
    from engine.effects import identify

    if not (args.graph or (args.table and args.cause and args.outcome)):
        raise InputError("Give a --graph, or a TABLE with a --cause and an --outcome.")
    if args.graph and (unused := [name for name in _OF_A_SEARCH if getattr(args, name)]):
        raise InputError(f"A --graph is taken as it is, with no search. Leave out --{unused[0].replace('_', '-')}.")
    if args.adjust is not None and not args.graph:
        raise InputError("Only a --graph can judge a set. Give one, or leave out --adjust.")
    graph = _graph_input.read(args) if args.graph else None
    paths = graph and identify(graph, args.cause, args.outcome, args.adjust)
    if graph and args.adjust is not None:
        kept = {name: mark for name, mark in graph.marks.items() if mark != "adjusted"}
        graph = graph.replace(marks=dict.fromkeys(args.adjust, "adjusted") | kept)
    effect = _estimated(args, graph) if args.table else None
    if args.json:
        parts = {"graph": paths and _of_graph(paths), "effect": effect and _of_effect(effect)}
        print(json.dumps({"version": 1, **parts}, allow_nan=False))
        return
    if effect:
        print(f"{effect.paragraph}\n")
        print(*(f"{title:<40}{effect.spelled(one)}" for title, one in effect.estimates.items()), sep="\n")
        if effect.questions:
            print(
                "\nTo narrow it: does {} come before {}? Answer with --before EARLIER LATER.".format(
                    *effect.questions[0]
                )
            )
    if paths:
        print("\n" * bool(effect) + " ".join([paths.verdict, *[paths.review] * bool(paths.proposed)]))
        for title, lines in paths.details.items():
            print(f"\n{title}:", *lines, sep="\n  ")


def _estimated(args: argparse.Namespace, graph: Any) -> "Effect":
    from engine import discover, effect

    table = _table_input.read(args, args.columns)
    doubts = _table_input.tell(table)
    keywords = _search_input.keywords(args, table)
    with _output.progress_bar() as progress:
        model = graph or discover(**keywords, progress=progress)
        found = effect(model, table, args.cause, args.outcome, before=args.before, value=args.value, progress=progress)
    _output.tell("Warning", found.warnings)
    return replace(found, warnings=(*(Diagnostic.of(said, "file") for said in doubts), *found.warnings))


def _of_graph(found: "Identification") -> dict[str, Any]:
    return {
        "cause": found.cause,
        "outcome": found.outcome,
        "minimal": list(map(sorted, found.minimal)),
        "more": found.more,
        "efficient": None if found.efficient is None else sorted(found.efficient),
        "instruments": {name: sorted(held) for name, held in found.instruments.items()},
        "causal_paths": found.causal.texts,
        "biasing_paths": found.biasing.texts,
        "proposed": found.proposed,
        "faults": found.faults,
        "verdict": found.verdict,
    }


def _of_effect(found: "Effect") -> dict[str, Any]:
    def figures(one: "Estimate | None") -> dict[str, Any] | None:
        return {"estimate": one.value, "interval": [one.low, one.high]} if one and one.known else None

    names = (
        "cause",
        "outcome",
        "compared",
        "method",
        "adjusted",
        "mediators",
        "questions",
        "rows",
        "warnings",
        "paragraph",
    )
    return {
        **(figures(found.total) or {"estimate": None, "interval": None}),
        **{name: figures(getattr(found, name)) for name in ("direct", "indirect", "ordered", "curved", "bend")},
        **{name: getattr(found, name) for name in names},
        "others": {title: figures(one) for title, one in found.others.items()},
        "robustness": None if math.isnan(found.robustness) else found.robustness,
        "strongest": found.strongest and found.strongest._asdict(),
    }
