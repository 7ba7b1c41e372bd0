"""`hidden-causes train GRAPH`: recover a graph's hidden sources, from generated data or from a table."""

import argparse
import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine import Graph, InputError
from explorer.cli import _graph_input, _output, _table_input

if TYPE_CHECKING:
    import pandas as pd

    from engine.crl import Model
    from engine.crl.study import Frame
    from engine.formats import Table

HELP = "recover a graph's hidden (latent) sources from their mixtures"

_DATA = ("default", "paper", "gaussian", "laplace", "curved", "squashed", "leaky", "leaky-curved", "pictures")
_SCORES = {
    "conditional_mcc": "conditional MCC",
    "mcc": "raw MCC",
    "block": "block score",
    "disentanglement": "D",
    "completeness": "C",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _graph_input.add_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write the recovered sources as CSV")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the model (.npz)")
    parser.add_argument("--json", action="store_true", help="print JSON")

    made = parser.add_argument_group("generated data, which is scored against its truth")
    made.add_argument("--data", choices=_DATA, help="default: default")
    made.add_argument("--rows", type=int, metavar="N", help="default: 20000")

    own = parser.add_argument_group("your own data")
    own.add_argument("--table", metavar="FILE", help="a table with the mixtures and the observed sources")
    own.add_argument("--columns", type=_output.names, metavar="A,B,C", help="the mixtures (default: the other numbers)")
    pair: dict[str, Any] = {"nargs": 2, "action": "append", "default": [], "metavar": ("SOURCE", "COLUMN")}
    own.add_argument("--source", **pair, help="an observed source's column, if named otherwise; may be repeated")
    own.add_argument("--load", type=Path, metavar="FILE", help="apply this saved model to the table, with no training")
    _table_input.add_arguments(parser)

    how = parser.add_argument_group("training (the sizes default to each method's own)")
    how.add_argument("--method", choices=("graph-prior", "paper", "gin", "ivae"), default="graph-prior")
    how.add_argument("--auxiliaries", type=_output.names, metavar="A,B", help="default: the graph's selection")
    how.add_argument("--seed", type=int, default=0, metavar="N")
    for name in ("steps", "batch", "layers", "width", "starts"):
        how.add_argument(f"--{name}", type=int, metavar="N")
    how.add_argument("--learning-rate", type=float, metavar="RATE")
    how.add_argument("--volume", choices=("auto", "keep", "free"), help="whether the graph-prior flow keeps volume")
    how.add_argument("--device", choices=("cpu", "cuda", "auto"), default="cpu")


def run(args: argparse.Namespace) -> None:
    from engine.crl.study import below_floor
    from engine.formats import to_csv

    _check(args)
    graph = _graph_input.read(args)
    if args.load:
        _output.write(to_csv(_apply(args, graph)), args.output)
        return
    last, x, table, assumption = _train(args, graph)
    model = last.model
    _output.tell("Warning", [*model.warnings, *filter(None, [below_floor(last.scores, last.floors)])])
    if args.save:
        model.save(args.save)
    if args.output:
        _output.write(to_csv(model.encode(x) if table is None else _estimates(model, table, list(x))), args.output)
    print(json.dumps(_summary(last, assumption)) if args.json else "\n".join(_report(last, assumption)))


def _check(args: argparse.Namespace) -> None:
    if args.table is None and (args.columns or args.source or args.load):
        raise InputError("--columns, --source and --load concern a table. Name one with --table.")
    if args.table is not None and (args.data or args.rows is not None):
        raise InputError("--data and --rows concern generated data. Leave them out, or leave out --table.")
    if args.load and (args.save or args.json):
        raise InputError("--load only writes the table's sources as CSV. Leave out --save and --json.")
    if args.save and args.output and args.save.resolve() == args.output.resolve():
        raise InputError("--save and --output name the same file. Give each its own.")
    for option, path in (("--output", args.output), ("--save", args.save)):
        for source in filter(None, (args.graph, args.table, args.load)):
            try:
                _output.check(path, source=str(source))
            except InputError as error:
                raise InputError(str(error).replace("--output", option)) from None


def _read(args: argparse.Namespace, named: list[str]) -> "Table":
    """The table's usual columns, and those `named` even if they look like ids."""
    table = _table_input.read(args)
    table = table.choose(dict.fromkeys([*table.chosen, *(name for name in named if name in table.full)]))
    _table_input.tell(table, but=())
    return table


def _estimates(model: "Model", table: "Table", mixtures: list[str]) -> "pd.DataFrame":
    from engine.crl import estimates_table, naming_caveats

    # The columns are in the model's order, whatever they are called.
    estimates = estimates_table(lambda x: model.encode(x.to_numpy()), table, mixtures)
    _output.tell("Note", naming_caveats(model.graph))
    return estimates


def _apply(args: argparse.Namespace, graph: Graph) -> "pd.DataFrame":
    from engine.crl import id_columns, load

    model = load(args.load)
    if model.graph != graph:
        raise InputError(f"'{args.load}' was trained on another graph than '{args.graph}'. Give the same graph.")
    table = _read(args, list(args.columns or model.columns or ()))
    mixtures = list(args.columns or model.columns or table.frame.columns.drop(id_columns(table.frame)))
    x = table.numbers(mixtures).frame
    _output.tell("Warning", model.mismatch(x.to_numpy()))
    return _estimates(model, table, mixtures)


def _train(args: argparse.Namespace, graph: Graph) -> tuple["Frame", Any, "Table | None", Any]:
    """The last frame, x, the user's table, and what assumption 3 comes to where that is known."""
    from engine.crl import assumption_3, id_columns, split_table, study

    names = ("method", "auxiliaries", "seed", "steps", "batch", "layers", "width", "starts", "learning_rate", "volume")
    options: dict[str, Any] = {name: getattr(args, name) for name in (*names, "device")}
    options |= {"live": False, "decoder": bool(args.save)}
    if args.table is not None:
        sources = dict(args.source)
        table = _read(args, [*graph.measured, *sources.values(), *(args.columns or ())])
        x, observed = split_table(graph, table, sources, args.columns)
        ids = [name for name in id_columns(table.frame) if name not in (*x, *graph.measured, *sources.values())]
        _output.tell("Note", [f"Left out of x, as it looks like an id: '{name}'." for name in ids])
        _output.tell("Note", [f"The mixtures are {', '.join(x.columns)}."])
        with _output.progress_bar() as progress:
            *_, last = study.watch(graph, x, observed, progress=progress, **options)
        return last, x, table, None
    process = args.data or "default"
    with _output.progress_bar() as progress:
        data = study.make_data(graph, process, 20_000 if args.rows is None else args.rows, args.seed, progress)
    with _output.progress_bar() as progress:
        *_, last = study.watch_scored(data, progress=progress, **options)
    if process == study.PICTURES:
        return last, data.x, None, None
    return last, data.x, None, assumption_3(graph, process=process, seed=args.seed, auxiliaries=args.auxiliaries)


def _summary(last: "Frame", assumption: Any) -> dict[str, Any]:
    model = last.model
    rows = {"trained": last.scores, **last.floors} if last.scores and last.floors else {}
    return {
        "version": 1,
        "settings": dataclasses.asdict(model.settings),
        "auxiliaries": model.auxiliaries,
        "groups": model.groups,
        "diverged": model.diverged,
        "warnings": model.warnings,
        "checks": dataclasses.asdict(model.checks),
        "scores": {row: {name: getattr(scores, name) for name in _SCORES} for row, scores in rows.items()} or None,
        "assumption_3": assumption and dataclasses.asdict(assumption) | {"holds": assumption.holds},
    }


def _report(last: "Frame", assumption: Any) -> Iterator[str]:
    from engine.crl import METHODS

    model, checks = last.model, last.model.checks
    yield f"{METHODS[model.settings.method]}, {model.steps:,} steps, seed {model.settings.seed}"
    yield f"Auxiliaries: {', '.join(model.auxiliaries)}"
    yield f"Groups: {', '.join('{' + ', '.join(group) + '}' for group in model.groups)}"
    if assumption:
        yield str(assumption)
    yield f"Held-out loss: {checks.loss:.3f} on {checks.rows:,} rows"
    yield f"Observed sources against their coordinates: {', '.join(f'{n} {r:.3f}' for n, r in checks.tied.items())}"
    if checks.dependence:
        first, second, *found = max(checks.dependence, key=lambda pair: max(pair[2:]))
        yield f"Most dependence left between groups: {max(found):.3f}, between {{{first}}} and {{{second}}}"
    if checks.agreement:
        yield f"Agreement between starts: {', '.join(f'{n} {r:.3f}' for n, r in checks.agreement.items())}"
    if last.scores and last.floors:
        yield ""
        yield " " * 15 + "".join(f"  {title:>5}" for title in _SCORES.values())
        for row, scores in {"trained": last.scores, **{f"{k} floor": v for k, v in last.floors.items()}}.items():
            yield f"{row:<15}" + "".join(f"  {getattr(scores, k):>{max(5, len(t))}.3f}" for k, t in _SCORES.items())
    else:
        yield "The true sources are unknown, so recovery itself cannot be scored."
