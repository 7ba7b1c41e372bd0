"""Make a summary for a run in version 1 of work.sqlite, which kept only the run's result.

That result is a JSON tree which names the classes of its day. Each object is read here as its bare fields, and the few
kinds of run that existed are then given the shape that today's summaries take.
"""

import base64
import io
import json
import math
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from engine import Diagnostic, Graph
from engine.auxiliary import partition, select_auxiliaries
from engine.crl import study
from engine.crl.paper import Trial
from engine.evaluation import Confirmation, Experiment, Stability
from engine.sem import Measures, Misfit
from explorer.experiments import figures as experiments
from explorer.explore import fit_tables, runs
from explorer.service import codec
from explorer.service.shelf import Record
from explorer.service.summary import Block, File, Table, Words
from explorer.train import summaries

Fetch = Callable[[str], bytes]
_CLASSES = {kind.__name__: kind for kind in (Graph, File, Trial, Experiment, Stability)}
"""Those that still take the same fields."""


def summary_of(run: Record, result: Record, fetch: Fetch) -> Iterable[Block | File]:
    snapshots = [_read(part, fetch) for part in result.content["snapshots"]]
    value = result.content["result"] and _read(result.content["result"], fetch)
    if not snapshots and not value:
        return ()
    match run.content["name"].split(".")[:2]:
        case ["train"]:
            fields = ("step", "steps", "stage", "loss", "model", "points", "scores", "floors")
            return summaries.of_training([study.Frame(*(getattr(one, name) for name in fields)) for one in snapshots])
        case ["train", "compare"]:
            return _comparison(_read(run.content["about"], fetch), snapshots)
        case ["train", "paper"]:
            return summaries.of_trials(snapshots)
        case ["experiments"]:
            return experiments.summary(value)
        case ["explore", "resampling"]:
            return runs.of_resampling(value)
        case ["explore", "sweep"]:
            return runs.of_sweep(value)
    return _confirmation(value[1])


def _comparison(contest: Any, results: list[Any]) -> Iterator[Block]:
    graphs = {
        label: contest.graph.replace(latents=variant.get("latents", contest.graph.latents))
        for label, variant in contest.variants.items()
    }
    shared = set.intersection(*(set(graph.latents) for graph in graphs.values()))

    def value(scores: Any) -> float:
        return float(scores.conditional_matrix.diagonal()[[name in shared for name in scores.sources]].mean())

    medians, said = {}, []
    for label, graph in graphs.items():
        if own := sorted((run.scores for run in results if run.label == label), key=value):
            given = contest.variants[label].get("auxiliaries") or select_auxiliaries(graph).selected
            medians[label] = partition(graph, given), own[(len(own) - 1) // 2]
            said.append(f"{np.median(list(map(value, own))):.3f} for {label}")
    yield Words(f"The median conditional MCC is {', '.join(said)}.")
    yield from summaries.boards(medians)
    yield Table.of(
        pd.DataFrame(
            {"entry": run.label, "seed": run.seed, "conditional MCC": value(run.scores)}
            | {"linear floor": value(run.floors["linear"]), "raw MCC": run.scores.mcc, "block score": run.scores.block}
            | {"D": run.scores.disentanglement, "C": run.scores.completeness, "diverged": run.diverged}
            | {"CPU seconds": run.seconds}
            for run in results
        )
    )


def _confirmation(old: Any) -> Iterator[Block]:
    for fit in (old.found, old.tested):
        errors = {(row[0], row[2]): error for row, error in zip(fit.table.rows, fit._columns["std_se"], strict=False)}
        rows = [("weight", *edge, weight, fit.errors[edge]) for edge, weight in fit.weights.items()]
        rows += [
            ("covariance", *pair, weight, errors.get(pair, errors.get(pair[::-1], math.nan)))
            for pair, weight in fit.correlations.items()
        ]
        table = pd.DataFrame(rows, columns=["kind", "from", "to", "standardised", "standardised error"])
        middle, half = table["standardised"], 1.96 * table["standardised error"]
        more: dict[str, Any] = {
            "estimate": middle,
            "p": math.nan,
            "standardised lower": middle - half,
            "standardised upper": middle + half,
        }
        fit.estimates, fit.reported = table.assign(**more), fit.scaled or fit.standard
    claims: Any = SimpleNamespace(undetermined=old.undetermined, renamed=lambda _: claims)
    found = Confirmation(
        graph=old.graph, claims=claims, parts=old.parts, found=old.found, tested=old.tested, warnings=()
    )
    yield Words(f"{found.links['held'].sum()} of the {len(found.links)} links held in {old.parts[1]}.")
    yield from (Words(said, "warning") for said in old.warnings)
    yield Table.of(fit_tables.confirmation(found))
    yield Table.of(fit_tables.confirmed_links(found, {}))


def _read(root: str, fetch: Fetch) -> Any:
    seen: list[Any] = []

    def array(form: str, *rest: Any) -> Any:
        if form == "objects":
            return np.fromiter(read(rest[1]), object).reshape(rest[0])
        return np.load(
            io.BytesIO(base64.b64decode(rest[0]) if form == "inline" else fetch(rest[0])), allow_pickle=False
        )

    def index(labels: Any, names: Any) -> Any:
        return pd.Index(read(labels), name=read(names)[0])

    def frame(part: str, rows: Any, columns: Any, mixed: Any) -> pd.DataFrame:
        return codec.frame_of(fetch(part), index(*rows[1:]), index(*columns[1:]), dict(read(mixed)))

    def instance(name: str, base: Any, fields: dict[str, Any]) -> Any:
        name, base, fields = name.partition(":")[2], read(base), {key: read(item) for key, item in fields.items()}
        if name == "Diagnostic":
            return Diagnostic(base, **fields)
        if name == "Measures":
            own, baseline = (Misfit(fields[f"{of}chi2"], fields[f"{of}df"]) for of in ("", "baseline_"))
            return Measures(own.chi2, own.df, own, baseline, fields["rows_per_group"])
        return _CLASSES.get(name, SimpleNamespace)(**fields) if base is None else base

    kinds: dict[str, Callable[..., Any]] = {
        "object": instance,
        "dict": lambda *halves: {read(key): read(item) for key, item in zip(halves[::2], halves[1::2], strict=True)},
        "array": array,
        "scalar": lambda *rest: array(*rest)[()],
        "frame": frame,
        "series": lambda whole, name: frame(*whole[1:])[0].rename(read(name)),
        "index": index,
        "bytes": fetch,
        "range": range,
    }

    def read(tree: Any) -> Any:
        if type(tree) is not list:
            return tree
        tag, *rest = tree
        if tag in ("tuple", "list", "set", "frozenset"):
            return tuple(map(read, rest))
        if tag == "again":
            return seen[rest[0]]
        seen.append(value := kinds[tag](*rest) if tag in kinds else None)
        return value

    return read(json.loads(fetch(root)))
