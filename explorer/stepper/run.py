"""One search as the stepper shows it."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from engine import Diagnostic, Graph, InputError, discover, simulate
from engine.core import Dataset, Progress, quoted, silent
from engine.evaluation import Comparison, compare
from engine.gin import GinTest, OracleTest, sample_test
from engine.polingam import (
    Discovery,
    Mistake,
    Overruled,
    Statement,
    Unit,
    discover_with_oracle,
    drive,
    fault,
    mistake,
    renamed,
    tempting,
)
from engine.search import independent_rows
from engine.teaching import with_true_names
from explorer.service import Cost, costs
from explorer.stepper.request import Request
from explorer.stepper.scatter import Scatters
from explorer.stepper.stage import Stage, staged

_LIMITS = ("max_parents", "max_unit_size")


@dataclass(frozen=True, eq=False)
class Run:
    request: Request
    found: Discovery
    stage: Stage
    comparison: Comparison | None
    """None where the truth is not known."""
    mistake: Mistake | None
    """The first step that exact tests would not have taken."""
    meanings: Mapping[str, str] = field(default_factory=dict)
    """The true latent that each found one is named after."""

    def fault(self, statement: Statement, active: Sequence[Unit]) -> str | None:
        """Why it is false, or "" if it is true. None where the truth is not known, or has no such latent."""
        return None if self.truth is None else fault(statement, self.truth, active, self.meanings)

    @cached_property
    def truth(self) -> Graph | None:
        return self.request.truth and self.request.truth.expanded()

    @cached_property
    def oracle(self) -> OracleTest | None:
        return None if self.truth is None else OracleTest(self.truth)

    @cached_property
    def test(self) -> Overruled:
        """The test that the search used, for the learner's own questions. Hold `lock`: a class shares one run."""
        return _test(self.request, self.found)

    @cached_property
    def lock(self) -> threading.RLock:
        return threading.RLock()

    @cached_property
    def scatters(self) -> Scatters | None:
        return None if self.found.tested is None else Scatters(self.found.tested)

    def renamed(self, names: Mapping[str, str]) -> "Run":
        if not names:
            return self
        places = {names.get(name, name): place for name, place in self.stage.places.items()}
        twins = {names.get(name, name): twin for name, twin in self.stage.twins.items()}
        meanings = {names.get(name, name): true for name, true in self.meanings.items()}
        stage = replace(self.stage, places=places, twins=twins)
        run = replace(self, found=renamed(self.found, names), stage=stage, meanings=meanings)
        vars(run).update(test=self.test, lock=self.lock, scatters=self.scatters)
        return run


def _test(request: Request, found: Discovery) -> Overruled:
    test: GinTest
    if found.tested is not None:
        test = sample_test(request.search.get("test", "fast"), found.tested, request.alpha)
    else:
        test = OracleTest(request.truth or Graph())
    return Overruled(test, request.steering.overrulings)


def _cost(request: Request) -> Cost:
    if request.table is not None:
        return Cost.of_cells(len(request.table.frame) * len(request.table.columns))
    nodes = len(request.graph.nodes) + len(request.graph.bidirected) if request.graph else 0
    return Cost.of_cells(nodes * request.sampling["rows"]) if request.sampling else Cost(0, 0.05 + (nodes / 40) ** 3)


def _searched(request: Request, progress: Progress) -> Discovery:
    graph, truth = request.graph, request.truth
    source: pd.DataFrame | Dataset
    if request.table is not None:
        source = request.table.described.renamed(request.names)
    elif graph is None or truth is None or not graph.nodes:
        raise InputError("The graph is empty. Choose an example, or add nodes on the Draw page.")
    elif request.sampling is not None:
        source = (request.dial.sample if request.dial else simulate)(graph, **request.sampling)
    elif request.steering:
        return drive(truth, **vars(request.steering), **request.search, progress=progress)
    else:
        return discover_with_oracle(truth, **request.search, progress=progress)
    if not request.steering:
        return discover(source, **request.search, progress=progress)
    search = {name: value for name, value in request.search.items() if name in ("mode", "alpha", "test", *_LIMITS)}
    rows = independent_rows(Dataset.of(source))
    found = drive(rows.numbers.frame, **vars(request.steering), **search, progress=progress)
    unrefined = Diagnostic(
        "A run that you steer stops after the phases: it is not refined, and takes no prior knowledge.",
        "not-refined",
        "note",
    )
    left_out = Diagnostic(f"A run that you steer leaves out {quoted(rows.outside)}.", "left-out", "note", rows.outside)
    notes = [unrefined] * (search.get("mode") == "best") + [left_out] * bool(rows.outside)
    return replace(found, warnings=(*rows.warnings, *found.warnings, *notes))


@costs(_cost)
def carried_out(request: Request, progress: Progress = silent) -> Run:
    found, truth = _searched(request, progress), request.truth
    if truth is not None:
        found = with_true_names(found, truth)
    test, steps = _test(request, found), list(found.steps)
    for at, step in enumerate(steps):
        if step.phase == "I" and step.action in ("leaf", "root", "nothing") and not step.by_hand:
            steps[at] = replace(step, rivals=tempting(test, step, found.graph))
    found = replace(found, steps=tuple(steps))
    if truth is None:
        return Run(request, found, staged(found), None, None)
    limits = {name: request.search[name] for name in _LIMITS if name in request.search}
    wrong = mistake(found, truth, **limits) if found.tested is not None or request.steering else None
    model, latents = truth.expanded(), {name for step in steps for name in step.graph.latents}
    meanings = {name: true for name in latents for true in (name.rstrip("′"), name) if true in model.latents}
    return Run(request, found, staged(found, model), compare(found.graph, truth), wrong, meanings)
