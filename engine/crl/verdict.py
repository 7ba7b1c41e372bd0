"""What a contest shows: who won, and for each entry whether Bayes-ball's prediction held."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.auxiliary import spelled
from engine.core.errors import InputError, and_list, counted
from engine.core.graph import Graph
from engine.core.progress import Progress, silent
from engine.crl import contest, study
from engine.crl.contest import Entry, Result
from engine.crl.data.synthetic import Data
from engine.crl.structure import check_graph

DRAW_MARGIN = 0.01
"""Medians closer than this are a draw."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Entries and their runs so far. Only the seeds that every entry has finished are judged.

    The measure is conditional MCC over the sources that every entry has to recover. With no truth it is the agreement
    between starts on the weakest of them, which recovery needs and which does not prove it.
    """

    entries: Sequence[Entry]
    results: Sequence[Result]

    def __repr__(self) -> str:
        return "\n".join([self.verdict, *(f"{label}: {said}" for label, said in self.findings.items())])

    @property
    def scored(self) -> bool:
        return all(run.scores for run in self.results)

    @property
    def measure(self) -> str:
        return "conditional MCC" if self.scored else "agreement between starts"

    def runs(self, entry: Entry) -> list[Result]:
        return [run for run in self.results if run.entry == entry]

    def median_run(self, entry: Entry) -> Result:
        """Of an entry that has a run. With an even number of them, it is the worse of the middle two."""
        runs = sorted(self.runs(entry), key=self.value)
        return runs[(len(runs) - 1) // 2]

    def value(self, run: Result, floor: str = "") -> float:
        """The measure of a run, or of one of its floors."""
        shared = self._shared
        if run.scores and run.floors:
            scores = run.floors[floor] if floor else run.scores
            return float(scores.conditional_matrix.diagonal()[[name in shared for name in scores.sources]].mean())
        return min((run.record.checks.agreement.get(name, 0.0) for name in shared), default=0.0)

    @cached_property
    def seeds(self) -> set[int]:
        return set.intersection(*({run.seed for run in self.runs(entry)} for entry in self._rivals))

    @cached_property
    def medians(self) -> dict[str, float]:
        """By label, over `seeds`."""
        each = {
            one.label: [self.value(run) for run in self.runs(one) if run.seed in self.seeds] for one in self.entries
        }
        return {label: float(np.median(values)) for label, values in each.items() if values}

    @cached_property
    def findings(self) -> dict[str, str]:
        """For each entry, how it did beside what Bayes-ball predicted. It starts with ✕ if the prediction failed."""
        if not self.seeds:
            return {}
        found = {entry.label: self._finding(entry) for entry in self._rivals}
        aside = "A reference, and not in the contest: it knows every edge."
        return found | {entry.label: aside for entry in self.entries if entry.reference and entry.label in self.medians}

    @property
    def verdict(self) -> str:
        if not self.seeds or len(self._rivals) < 2:
            return ""
        ranked = sorted((entry.label for entry in self._rivals), key=lambda label: -self.medians[label])
        level = [label for label in ranked if not self._trails(label, ranked)]
        top, over = self.medians[ranked[0]], f"(the median of {counted(len(self.seeds), 'seed')})"
        if len(level) == len(ranked):
            said = f"A draw: in {self.measure}, all are within {DRAW_MARGIN} of {top:.3f} {over}."
        else:
            second = ranked[len(level)]
            said = (
                f"{and_list(level)} {'wins' if len(level) == 1 else 'share the lead'}: {self.measure} {top:.3f}, "
                f"against {self.medians[second]:.3f} for {second} {over}."
            )
        if not self.scored:
            return f"{said} The true sources are unknown, and starts can agree on a mistake."
        best = [run for run in self.results if run.entry.label == ranked[0] and run.seed in self.seeds]
        if top <= (floor := float(np.median([self.value(run, "linear") for run in best]))):
            said += f" But even the best does not beat the linear floor of {floor:.3f}, so the order says little."
        if self._predicts:
            failed = [label for label, finding in self.findings.items() if finding.startswith("✕")]
            said += (
                f" Bayes-ball's prediction {f'failed for {and_list(failed)}' if failed else 'held for every entry'}."
            )
        return said

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each run."""
        rows = []
        for run in self.results:
            checks = run.record.checks
            row: dict[str, Any] = {"entry": run.entry.label, "groups": spelled(run.record.groups), "seed": run.seed}
            if run.scores:
                row |= {"conditional MCC": self.value(run), "linear floor": self.value(run, "linear")}
                row |= {"block score": run.scores.block, "D": run.scores.disentanglement, "C": run.scores.completeness}
            row |= {
                "agreement": min(checks.agreement.values(), default=np.nan),
                "dependence left": max((max(pair[2:]) for pair in checks.dependence), default=np.nan),
                "held-out loss": checks.loss,
            }
            rows.append(row | {"CPU seconds": run.seconds, "warnings": " ".join(run.record.warnings)})
        return pd.DataFrame(rows)

    @cached_property
    def _shared(self) -> set[str]:
        return set.intersection(*({*entry.graph.latents} for entry in self.entries))

    @property
    def _rivals(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.reference]

    @property
    def _predicts(self) -> bool:
        """Whether Bayes-ball predicts anything here. That needs true sources, and entries with
        different auxiliaries.
        """
        return self.scored and len({entry.options.get("method") for entry in self._rivals}) == 1

    def _trails(self, label: str, others: Iterable[str]) -> bool:
        return max(map(self.medians.__getitem__, others)) - self.medians[label] >= DRAW_MARGIN

    def _fineness(self, entry: Entry) -> tuple[int, int]:
        """Its groups that hold any of the shared sources, and then those that hold no other."""
        groups = entry.groups
        return sum(not self._shared.isdisjoint(group) for group in groups), sum(map(self._shared.issuperset, groups))

    def _finding(self, entry: Entry) -> str:
        """Bayes-ball predicts that the entries with the finest groups lead, and that the rest trail."""
        label, fineness = entry.label, {one.label: self._fineness(one) for one in self._rivals}
        finest = [name for name, own in fineness.items() if own == max(fineness.values())]
        leader, trails = max(fineness, key=self.medians.__getitem__), self._trails(label, fineness)
        gap = f"trails {leader} by {self.medians[leader] - self.medians[label]:.3f}"
        if not self._predicts:
            return f"It {gap}." if trails else "None does better."
        if label in finest and trails:
            return f"✕ Not as predicted: no entry has finer groups, yet it {gap}."
        if label in finest:
            return "✓ As predicted: no entry has finer groups, and none does better."
        if self._trails(label, finest):
            return f"✓ As predicted: its groups are coarser, and it {gap}."
        return f"✕ Not as predicted: its groups are coarser than those of {finest[0]}, yet it does no worse."


def compare(
    data: Graph | Data,
    sets: Iterable[Iterable[str]] | None = None,
    *,
    seeds: int = 3,
    process: str = "default",
    rows: int = 20_000,
    progress: Progress = silent,
    **options: Any,
) -> Comparison:
    """Train with each set of auxiliaries by one rule, and with the whole graph as a reference.

    Given a graph, each seed draws new data of this `process`. `options` are those of `train`.
    """
    graph = data.graph if isinstance(data, Data) else data
    check_graph(graph)
    if not isinstance(seeds, int) or seeds < 1:
        raise InputError(f"{seeds!r} seeds were asked for. Give a whole number from 1 up.")
    first = options.pop("seed", 0)
    entries = [
        one.using(options) for one in contest.of_sets(graph, contest.usual_sets(graph) if sets is None else sets)
    ]
    if len(entries) < 2:
        raise InputError("No set of auxiliaries was given. Give at least one.")

    def data_of(seed: int) -> Data:
        return data if isinstance(data, Data) else study.make_data(graph, process, rows, seed)

    runs = [(entry, seed) for seed in range(first, first + seeds) for entry in entries]
    return Comparison(entries, list(contest.run(data_of, runs, progress)))
