"""`hidden-causes train GRAPH`: recover a graph's hidden sources, from generated data or from a table."""

import argparse
import dataclasses
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine import Graph, InputError
from explorer.cli import _graph_input, _output, _table_input

if TYPE_CHECKING:
    import pandas as pd

    from engine.crl import Data, Model
    from engine.crl.study import Frame
    from engine.formats import Table

HELP = "recover a graph's hidden (latent) sources from their mixtures"

_DATA = (
    "default",
    "paper",
    "gaussian",
    "laplace",
    "curved",
    "squashed",
    "leaky",
    "leaky-curved",
    "classes",
    "pictures",
)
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
    own.add_argument("--source", **pair, help="a source's column, if named otherwise; may be repeated")
    outside = "the observed sources that are not mixed in (default: as the table shows)"
    own.add_argument("--outside", type=_output.names, metavar="A,B", help=outside)
    own.add_argument("--load", type=Path, metavar="FILE", help="apply this saved model to the table, with no training")
    _table_input.add_arguments(parser)

    how = parser.add_argument_group("training (the sizes default to each method's own)")
    how.add_argument("--method", choices=("graph-prior", "paper", "gin", "ivae"), default="graph-prior")
    how.add_argument("--auxiliaries", type=_output.names, metavar="A,B", help="default: use the whole graph")
    how.add_argument("--seed", type=int, default=0, metavar="N")
    for name in ("steps", "batch", "layers", "width", "starts"):
        how.add_argument(f"--{name}", type=int, metavar="N")
    how.add_argument("--learning-rate", type=float, metavar="RATE")
    how.add_argument("--volume", choices=("auto", "keep", "free"), help="whether the graph-prior flow keeps volume")
    how.add_argument("--device", choices=("cpu", "cuda", "auto"), default="cpu")


def run(args: argparse.Namespace) -> None:
    from engine.formats import to_csv

    _check(args)
    graph = _graph_input.read(args)
    if args.load:
        _output.write(to_csv(_apply(args, graph)), args.output)
        return
    last, data, table = _train(args, graph)
    model, assumption = last.model, _assumption(args, graph)
    _tell(model)
    if args.save:
        model.save(args.save)
    if args.output:
        estimates = model.encode(data.x) if table is None else _estimates(model, table, model.mixtures or ())
        _output.write(to_csv(estimates), args.output)
    print(json.dumps(_summary(last, assumption)) if args.json else "\n".join(_report(last, assumption)))


def _tell(model: "Model") -> None:
    for severity in ("note", "warning"):
        _output.tell(severity.title(), [said for said in model.warnings if said.severity == severity])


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


def _estimates(model: "Model", table: "Table", mixtures: Sequence[str]) -> "pd.DataFrame":
    from engine.crl import estimates_table

    _output.tell("Note", model.caveats)
    return estimates_table(lambda x: model.encode(_as_trained(model, x)), table, mixtures)


def _as_trained(model: "Model", x: "pd.DataFrame") -> Any:
    """The columns are in the model's order, whatever they are called."""
    return x.set_axis(model.mixtures, axis=1) if model.mixtures and len(model.mixtures) == x.shape[1] else x.to_numpy()


def _apply(args: argparse.Namespace, graph: Graph) -> "pd.DataFrame":
    from engine.crl import load

    model = load(args.load)
    if model.graph != graph:
        raise InputError(f"'{args.load}' was trained on another graph than '{args.graph}'. Give the same graph.")
    table = _read(args, list(args.columns or model.mixtures or ()))
    mixtures = list(args.columns or model.mixtures or table.frame.columns)
    _tell(model)
    _output.tell("Warning", model.mismatch(_as_trained(model, table.numbers(mixtures).frame)))
    return _estimates(model, table, mixtures)


def _train(args: argparse.Namespace, graph: Graph) -> tuple["Frame[Model]", "Data", "Table | None"]:
    """The last frame, the data, and the user's table."""
    from engine.crl import from_table, study

    names = ("method", "auxiliaries", "outside", "seed", "steps", "batch", "layers", "width", "starts", "learning_rate")
    options, table = {name: getattr(args, name) for name in (*names, "volume", "device")}, None
    if args.table is None:
        with _output.progress_bar() as progress:
            rows = 20_000 if args.rows is None else args.rows
            data = study.make_data(graph, args.data or "default", rows, args.seed, progress)
    else:
        sources = dict(args.source)
        table = _read(args, [*graph.nodes, *sources.values(), *(args.columns or ())])
        data = from_table(graph, table, sources, args.columns)
    with _output.progress_bar() as progress:
        *_, last = study.watch(data, live=False, decoder=bool(args.save), progress=progress, **options)
    if table is not None:
        _output.tell("Note", [f"The mixtures are {', '.join(last.model.mixtures or ())}."])
    return last, data, table


def _assumption(args: argparse.Namespace, graph: Graph) -> Any:
    """Whether the paper's assumption 3 holds, where that is known."""
    from engine.crl import assumption_3, study

    if args.table is not None or args.data == study.PICTURES:
        return None
    return assumption_3(graph, process=args.data or "default", seed=args.seed, auxiliaries=args.auxiliaries)


def _summary(last: "Frame[Model]", assumption: Any) -> dict[str, Any]:
    model = last.model
    rows = {"trained": last.scores, **last.floors} if last.scores and last.floors else {}
    return {
        "version": 1,
        "settings": dataclasses.asdict(model.settings),
        "auxiliaries": model.auxiliaries,
        "groups": model.groups,
        "whole_graph": model.whole_graph,
        "outside": model.outside,
        "verdicts": model.verdicts,
        "diverged": model.diverged,
        "warnings": model.warnings,
        "checks": dataclasses.asdict(model.checks),
        "scores": {row: {name: getattr(scores, name) for name in _SCORES} for row, scores in rows.items()} or None,
        "assumption_3": assumption and dataclasses.asdict(assumption) | {"holds": assumption.holds},
    }


def _report(last: "Frame[Model]", assumption: Any) -> Iterator[str]:
    from engine.crl import METHODS

    model, checks = last.model, last.model.checks
    yield f"{METHODS[model.settings.method]}, {model.steps:,} steps, seed {model.settings.seed}"
    yield f"Auxiliaries: {', '.join(model.auxiliaries)}" + " (and told the whole graph)" * model.whole_graph
    if model.outside:
        yield f"Not mixed into x: {', '.join(model.outside)}"
    yield f"Groups: {', '.join('{' + ', '.join(group) + '}' for group in model.groups)}"
    if assumption:
        yield str(assumption)
    yield f"Held-out loss: {checks.loss:.3f} on {checks.rows:,} rows"
    if checks.tied:
        yield f"Observed sources against their coordinates: {', '.join(f'{n} {r:.3f}' for n, r in checks.tied.items())}"
    if checks.dependence:
        first, second, *found = max(checks.dependence, key=lambda pair: max(pair[2:]))
        yield f"Most dependence left between groups: {max(found):.3f}, between {{{first}}} and {{{second}}}"
    if checks.agreement:
        yield f"Agreement between starts: {', '.join(f'{n} {r:.3f}' for n, r in checks.agreement.items())}"
    yield from (f"{name}: {verdict}" for name, verdict in model.verdicts.items())
    if last.scores and last.floors:
        yield ""
        yield " " * 15 + "".join(f"  {title:>5}" for title in _SCORES.values())
        for row, scores in {"trained": last.scores, **{f"{k} floor": v for k, v in last.floors.items()}}.items():
            yield f"{row:<15}" + "".join(f"  {getattr(scores, k):>{max(5, len(t))}.3f}" for k, t in _SCORES.items())
    else:
        yield "The true sources are unknown, so recovery itself cannot be scored."
