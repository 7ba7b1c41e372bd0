"""The entry points: a table or a graph in, a `Discovery` out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from engine.data import prepare
from engine.errors import InputError, quoted
from engine.gin import OracleTest, sample_test
from engine.graph import Edge, Graph
from engine.polingam.phase1 import Objection
from engine.polingam.remedies import in_a_triple
from engine.polingam.search import search
from engine.polingam.state import DEFAULT_MAX_PARENTS, DEFAULT_MAX_UNIT_SIZE, Limits
from engine.polingam.steps import Discovery, DiscoveryStep
from engine.polingam.units import listed
from engine.progress import Progress, silent

_OBJECTIONS: dict[str, Objection | None] = {"best": in_a_triple, "paper": None}


def discover(
    frame: pd.DataFrame,
    *,
    mode: str = "best",
    alpha: float | None = None,
    test: str = "fast",
    indicators_only: bool = False,
    forbidden: Iterable[Edge] = (),
    required: Iterable[Edge] = (),
    refine: bool = True,
    max_parents: int = DEFAULT_MAX_PARENTS,
    max_unit_size: int = DEFAULT_MAX_UNIT_SIZE,
    progress: Progress = silent,
) -> Discovery:
    """Find the causal graph, latents included, behind the columns of `frame`."""
    data = prepare(frame)
    found = search(sample_test(test, data.frame, alpha), Limits(max_parents, max_unit_size), _objection(mode), progress)
    return _finish(replace(found, frame=data.frame, warnings=(*data.warnings, *found.warnings)))


def discover_with_oracle(
    graph: Graph,
    *,
    mode: str = "best",
    max_parents: int = DEFAULT_MAX_PARENTS,
    max_unit_size: int = DEFAULT_MAX_UNIT_SIZE,
    progress: Progress = silent,
) -> Discovery:
    """What the search finds when every GIN test is answered exactly from `graph`, which it sees in no other way."""
    if not graph.measured:
        raise InputError("The graph has no measured node, so there is nothing to test. Mark some as measured.")
    return _finish(search(OracleTest(graph), Limits(max_parents, max_unit_size), _objection(mode), progress))


def first_contradiction(steps: Sequence[DiscoveryStep], truth: Graph) -> int | None:
    """The index of the first step with a deciding test that the exact oracle answers the other way."""
    oracle = OracleTest(truth)
    for index, step in enumerate(steps):
        for test in (evidence.test for evidence in step.tests):
            truth.require((*test.z, *test.y))
            if oracle.holds(test.z, test.y) != test.holds:
                return index
    return None


def _objection(mode: str) -> Objection | None:
    if mode not in _OBJECTIONS:
        raise InputError(f"There is no mode called '{mode}'. Choose among {quoted(_OBJECTIONS)}.")
    return _OBJECTIONS[mode]


def _finish(found: Discovery) -> Discovery:
    """Add the closing step, and a warning for all that the result leaves open."""
    warnings = list(found.warnings)
    if found.unresolved:
        warnings.append(
            f"The parents of {listed(found.unresolved)} are unresolved: they depend on one another, but no leaf or "
            "cluster explains how. The graph leaves those links out."
        )
    if found.assumed:
        warnings.append(
            f"The latent {quoted(found.assumed)} is assumed: nothing could test it, and a nonlinear link between its "
            "children would look the same."
        )
    graph, last = found.graph, found.steps[-1]
    counts = [(len(graph.latents), "latent"), (len(graph.edges), "edge")]
    why = "The search is over, with " + " and ".join(f"{n} {noun}{'s' * (n != 1)}" for n, noun in counts)
    if found.undetermined:
        why += f"; the data leave the direction of {len(found.undetermined)} open"
    if found.unresolved:
        why += f"; the parents of {listed(found.unresolved)} stay unresolved"
    done = DiscoveryStep(
        phase="done",
        iteration=last.iteration,
        action="done",
        why=why + ".",
        graph=graph,
        active_before=last.active_after,
        active_after=last.active_after,
        units=found.units,
    )
    return replace(found, steps=(*found.steps, done), warnings=tuple(warnings))
