"""Run the phases on a known graph, and close a run on data: which directions hold, and what is left open."""

from collections.abc import Sequence
from dataclasses import replace

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, counted, quoted
from engine.core.graph import Graph
from engine.core.progress import Progress, silent
from engine.gin import OracleTest, SampleTest
from engine.polingam.cautions import Signal, model_cautions
from engine.polingam.directions import Checks
from engine.polingam.phase1 import Objection
from engine.polingam.remedies import CAUTIOUS
from engine.polingam.search import search
from engine.polingam.state import DEFAULT_MAX_PARENTS, DEFAULT_MAX_UNIT_SIZE, Limits
from engine.polingam.steps import Discovery, DiscoveryStep
from engine.polingam.units import listed

_OBJECTIONS: dict[str, Sequence[Objection]] = {"best": CAUTIOUS, "paper": ()}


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
    return finish(search(OracleTest(graph), Limits(max_parents, max_unit_size), objections_of(mode), progress))


def first_contradiction(steps: Sequence[DiscoveryStep], truth: Graph) -> int | None:
    """The index of the first step with a deciding test that the exact oracle answers the other way."""
    oracle = OracleTest(truth)
    for index, step in enumerate(steps):
        for test in (evidence.test for evidence in step.tests if step.action != "overruled"):
            truth.require((*test.z, *test.y))
            if oracle.holds(test.z, test.y) != test.holds:
                return index
    return None


def objections_of(mode: str) -> Sequence[Objection]:
    if mode not in _OBJECTIONS:
        raise InputError(f"There is no mode called '{mode}'. Choose among {quoted(_OBJECTIONS)}.")
    return _OBJECTIONS[mode]


def judged(found: Discovery, test: SampleTest, signal: Signal) -> Discovery:
    """Mark what the data do not support: directions, latents that no test can confirm, and the model itself."""
    checks = Checks(found.graph, test)
    assumed = tuple(name for name in found.graph.latents if name in (*found.assumed, *checks.untestable()))
    directions = [] if signal.rounded else checks.directions()
    supported = [edge for d in directions if d.supported for edge in d.edges if set(assumed).isdisjoint(edge)]
    statements = [direction.forward for direction in directions if direction.forward]
    warnings = (*found.warnings, *model_cautions(statements + ([] if found.unresolved else checks.root_pairs())))
    return replace(found, assumed=assumed, warnings=warnings).grounded(dict.fromkeys(supported, "non-Gaussianity"))


def finish(found: Discovery) -> Discovery:
    """Add the closing step, and a warning for all that the result leaves open."""
    warnings = list(found.warnings)
    if found.unresolved:
        warnings.append(
            Diagnostic(
                f"The parents of {listed(found.unresolved)} are unresolved: they depend on one another, but no leaf or "
                "cluster explains how, so the graph leaves those links out. A latent may lack pure children, or the "
                "relations may be nonlinear.",
                "unresolved",
            )
        )
    if found.assumed:
        warnings.append(
            Diagnostic(
                f"Assumed, not confirmed: {quoted(found.assumed)}. A latent with so few pure children cannot be "
                "tested, and a nonlinear link between its children would look the same.",
                "assumed-latents",
            )
        )
    graph, last = found.graph, found.steps[-1]
    why = f"The search is over, with {counted(len(graph.latents), 'latent')} and {counted(len(graph.edges), 'edge')}"
    if found.undetermined:
        why += f"; the data leave {counted(len(found.undetermined), 'direction')} open"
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
