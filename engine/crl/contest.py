"""A fair comparison of runs: with each seed, every entry trains on the same data, which depend on no entry."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from engine.auxiliary import braced, partition, select_auxiliaries
from engine.core.errors import InputError
from engine.core.graph import Graph
from engine.core.progress import Progress, part_of, silent
from engine.crl import study
from engine.crl.data.synthetic import Data
from engine.crl.record import Record
from engine.crl.scores import Scores
from engine.crl.settings import METHODS
from engine.crl.structure import Structure

__all__ = ["MOST_SETS", "WHOLE_GRAPH", "Entry", "Result", "of_measuring", "of_methods", "of_sets", "run", "usual_sets"]

WHOLE_GRAPH = "Told the whole graph"
MOST_SETS = 15

Names = tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    """One way to train. `graph` says which sources it may see, and `options` go to `study.watch`.

    A `reference` is given more information than the others, so it is shown beside them and is not ranked.
    """

    label: str
    graph: Graph
    options: Mapping[str, Any] = field(default_factory=dict)
    reference: bool = False

    @cached_property
    def groups(self) -> tuple[Names, ...]:
        """What Bayes-ball predicts."""
        return partition(self.graph, self.options.get("auxiliaries") or select_auxiliaries(self.graph).selected)

    def using(self, options: Mapping[str, Any]) -> "Entry":
        """With these options, where it has none of its own."""
        return replace(self, options={**options, **self.options})


@dataclass(frozen=True, eq=False)
class Result:
    """The end of one run. It has scores if there is a truth. `seconds` is the CPU time of the thread that trained."""

    entry: Entry
    seed: int
    record: Record
    scores: Scores | None
    floors: Mapping[str, Scores] | None
    seconds: float


def usual_sets(graph: Graph) -> list[Names]:
    """Every set of observed sources, the best by Bayes-ball first. Of too many, the best few and the fullest."""
    selection = select_auxiliaries(graph, limit=MOST_SETS)
    ranked = [choice.selected for choice in selection.ranking]
    return ranked if selection.everything.selected in ranked else [*ranked[:-1], selection.everything.selected]


def of_sets(graph: Graph, sets: Iterable[Iterable[str]]) -> list[Entry]:
    """An entry for each set, and the whole graph as a reference. All observed sources are regressed out of all."""
    chosen = dict.fromkeys(Structure.of(graph, names).auxiliaries for names in sets)
    entries = [Entry(braced(names), graph, {"auxiliaries": names, "given": graph.measured}) for names in chosen]
    told = {"method": "graph-prior", "auxiliaries": None, "given": graph.measured}
    return [*entries, Entry(WHOLE_GRAPH, graph, told, reference=True)]


def of_measuring(graph: Graph, source: str) -> list[Entry]:
    """The best set today, and the best if a hidden `source` were observed too."""
    if source not in graph.latents or len(graph.latents) < 2:
        raise InputError("Name one of two or more hidden sources to measure.")
    richer = graph.replace(latents=set(graph.latents) - {source})
    entries = []
    for title, own in (("Today", graph), (f"With {source} observed", richer)):
        names = select_auxiliaries(own).selected
        entries.append(Entry(f"{title}: {braced(names)}", own, {"auxiliaries": names, "given": own.measured}))
    return entries


def of_methods(graph: Graph, auxiliaries: Iterable[str]) -> list[Entry]:
    """The four methods, each given this set."""
    names = Structure.of(graph, auxiliaries).auxiliaries
    return [Entry(title, graph, {"method": method, "auxiliaries": names}) for method, title in METHODS.items()]


def run(
    data_of: Callable[[int], Data], runs: Sequence[tuple[Entry, int]], progress: Progress = silent
) -> Iterator[Result]:
    """Train each entry with its seed, on the data of that seed."""
    done = 0
    for seed, of_seed in itertools.groupby(runs, key=lambda one: one[1]):
        data = data_of(seed)
        for entry, _ in of_seed:
            share, what = part_of(progress, done / len(runs), (done + 1) / len(runs)), f"{entry.label}, seed {seed}"
            done, start = done + 1, time.thread_time()

            def report(
                part: float, _: str, share: Progress = share, said: str = f"Run {done} of {len(runs)}: {what}"
            ) -> None:
                share(part, said)

            options = {"seed": seed, "live": False, "decoder": False, "progress": report, **entry.options}
            *_, last = study.watch(replace(data, graph=entry.graph), **options)
            yield Result(entry, seed, last.model.record, last.scores, last.floors, time.thread_time() - start)
