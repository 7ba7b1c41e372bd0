"""Train on generated data and score against the truth: one run watched throughout, or several compared.

The last 15% of the rows are held out for scoring, and training never sees them or any hidden source.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from engine.auxiliary import select_auxiliaries
from engine.auxiliary.groups import braced
from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.graph import Graph
from engine.core.progress import Progress, part_of, silent
from engine.crl.linear import residuals, standardised
from engine.crl.scenes import SCENES, generate_images
from engine.crl.scores import Scores, linear_floor, score
from engine.crl.settings import METHODS
from engine.crl.structure import Structure, check_graph
from engine.crl.synthetic import Data, generate

__all__ = [
    "PICTURES",
    "Frame",
    "Result",
    "below_floor",
    "by_auxiliaries",
    "by_measuring",
    "by_method",
    "compare",
    "make_data",
    "predicted",
    "scene_of",
    "split",
    "watch",
    "watch_scored",
]

if TYPE_CHECKING:
    from engine.crl.model import Model

HELD_OUT, MAX_HELD_OUT = 0.15, 5000
# Frames thin out as a long run goes on: each is at least this many times as far in as the one before.
THINNING = 1.02
POINTS = 400
PICTURES = "pictures"


@dataclass(frozen=True, eq=False)
class Frame:
    """A snapshot with its scores. `points` are some held-out rows, true and recovered, with `given` regressed out."""

    step: int
    steps: int
    stage: str
    loss: float
    model: "Model"
    scores: Scores | None = None
    floors: Mapping[str, Scores] | None = None
    points: tuple[Array, Array] | None = None


@dataclass(frozen=True, eq=False)
class Result:
    """The end of one run of a comparison. `seconds` is the CPU time of the thread that trained."""

    label: str
    seed: int
    scores: Scores
    floors: Mapping[str, Scores]
    seconds: float
    diverged: bool


def below_floor(scores: Scores | None, floors: Mapping[str, Scores] | None) -> str | None:
    """A sentence if a scored run did no better than one of its floors."""
    if scores is None or not floors:
        return None
    name = max(floors, key=lambda floor: floors[floor].conditional_mcc)
    if scores.conditional_mcc > floors[name].conditional_mcc:
        return None
    return (
        f"This run did not beat its {name} floor: conditional MCC {scores.conditional_mcc:.3f} against "
        f"{floors[name].conditional_mcc:.3f}. Training gained nothing here."
    )


def scene_of(graph: Graph) -> str | None:
    """The scene whose graph this is, if any."""
    return next((name for name, own in SCENES.items() if own == graph), None)


def make_data(graph: Graph, process: str, rows: int, seed: int, progress: Progress = silent) -> Data:
    """`process` is one of `PROCESSES`, or `PICTURES` for the graph of a scene."""
    if process != PICTURES:
        return generate(graph, rows, process=process, seed=seed)
    if (scene := scene_of(graph)) is None:
        raise InputError("Only the Pendulum and Flow graphs have pictures. Pick one of those, or other data.")
    return generate_images(scene, rows, seed=seed, progress=progress)


def split(data: Data) -> tuple[Data, Data]:
    """The rows to train on, and the rows to score on."""
    cut = len(data.x) - min(round(HELD_OUT * len(data.x)), MAX_HELD_OUT)
    return data.rows(slice(cut)), data.rows(slice(cut, None))


def watch(graph: Graph, x: Any, observed: pd.DataFrame, *, live: bool = True, **options: Any) -> Iterator[Frame]:
    """The first and the last snapshot of a run, and if `live` those between. `options` go to `snapshots`."""
    from engine.crl.training import snapshots

    due = 0.0
    for snapshot in snapshots(graph, x, observed, **options):
        if due <= snapshot.step < snapshot.steps or snapshot.stage in ("Finished", "Diverged"):
            due = snapshot.step * THINNING if live else snapshot.steps
            yield Frame(snapshot.step, snapshot.steps, snapshot.stage, snapshot.loss, snapshot.model)


def watch_scored(data: Data, *, given: Sequence[str] | None = None, **options: Any) -> Iterator[Frame]:
    """The same, with scores. `given` is what to regress out: by default, the run's auxiliaries."""
    training, test = split(data)
    floors: dict[str, Scores] = {}
    for frame in watch(data.graph, training.x, training.observed, **options):
        model = frame.model
        known = list(model.auxiliaries if given is None else given)
        estimates = model.encode(test.x)
        scores = score(test.sources, estimates, model.groups, known)
        if not floors:
            linear = linear_floor(test.x, test.sources[list(model.auxiliaries)].to_numpy(), len(data.graph.nodes))
            floors = {"untrained": scores, "linear": score(test.sources, linear, model.groups, known)}
        true, found = (
            standardised(residuals(table[list(names)].to_numpy(), test.sources[known].to_numpy()))
            for table, names in ((test.sources, scores.sources), (estimates, scores.matched))
        )
        found *= np.where((true * found).sum(axis=0) < 0, -1, 1)
        points = true[:POINTS].copy(), found[:POINTS].copy()
        yield Frame(frame.step, frame.steps, frame.stage, frame.loss, model, scores, floors, points)


def by_method() -> dict[str, dict[str, Any]]:
    """Variants for `compare`: the four methods, each with its own defaults."""
    return {title: {"method": method} for method, title in METHODS.items()}


def by_auxiliaries(graph: Graph, sets: Iterable[Iterable[str]]) -> dict[str, dict[str, Any]]:
    """Variants for `compare`: one for each set of auxiliaries. To be fair, all observed sources are regressed out."""
    chosen = (tuple(sorted(names)) for names in sets)
    return {braced(names): {"auxiliaries": names, "given": graph.measured} for names in chosen}


def by_measuring(graph: Graph, source: str) -> tuple[Graph, dict[str, dict[str, Any]]]:
    """The graph in which `source` is observed too, and variants for `compare` on it: without that column, and with."""
    richer = graph.replace(latents=set(graph.latents) - {source})
    check_graph(richer)
    variants = {}
    for title, own in (("Today", graph), (f"With {source} observed", richer)):
        names = select_auxiliaries(own).selected
        variants[f"{title}: {braced(names)}"] = {"auxiliaries": names, "given": own.measured, "latents": own.latents}
    return richer, variants


def predicted(graph: Graph, variant: Mapping[str, Any]) -> tuple[tuple[str, ...], ...]:
    """The groups that Bayes-ball finds for a variant."""
    return Structure.of(graph.replace(latents=variant.get("latents", graph.latents)), variant.get("auxiliaries")).groups


def compare(
    graph: Graph,
    variants: Mapping[str, Mapping[str, Any]],
    seeds: Sequence[int],
    *,
    process: str = "default",
    rows: int = 20_000,
    progress: Progress = silent,
    **options: Any,
) -> Iterator[Result]:
    """Run every variant (options of `watch_scored`, over `options`) on the same data for each seed.

    A variant's `latents` hide more of the graph's sources from its run.
    """
    total = len(seeds) * len(variants)
    for round_, seed in enumerate(seeds):
        before = round_ * len(variants)
        data = make_data(graph, process, rows, seed, part_of(progress, before / total, before / total))
        for done, (label, variant) in enumerate(variants.items(), before):

            def report(share: float, _: str, done: int = done, what: str = f"{label}, seed {seed}") -> None:
                progress((done + share) / total, f"Run {done + 1} of {total}: {what}")

            start, chosen = time.thread_time(), {**options, **variant}
            seen = replace(data, graph=graph.replace(latents=chosen.pop("latents", graph.latents)))
            *_, last = watch_scored(seen, seed=seed, live=False, decoder=False, progress=report, **chosen)
            assert last.scores
            assert last.floors
            yield Result(label, seed, last.scores, last.floors, time.thread_time() - start, last.model.diverged)
