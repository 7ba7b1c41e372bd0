"""The entry points: a table or a graph in, a `Discovery` out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from engine.data import prepare
from engine.errors import InputError, and_list, counted, quoted
from engine.gin import OracleTest, SampleTest, sample_test
from engine.graph import Edge, Graph
from engine.polingam.cautions import Signal, model_cautions
from engine.polingam.directions import Checks
from engine.polingam.knowledge import Knowledge
from engine.polingam.phase1 import Objection
from engine.polingam.remedies import CAUTIOUS
from engine.polingam.search import search
from engine.polingam.state import DEFAULT_MAX_PARENTS, DEFAULT_MAX_UNIT_SIZE, Limits
from engine.polingam.steps import Discovery, DiscoveryStep
from engine.polingam.units import listed
from engine.progress import Progress, part_of, silent
from engine.search import Refinement

_OBJECTIONS: dict[str, Sequence[Objection]] = {"best": CAUTIOUS, "paper": ()}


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
    """Find the causal graph, latents included, behind the columns of `frame`.

    `mode="paper"` is Algorithms 1-5 and nothing else. `mode="best"` also postpones doubtful leaves and, unless `refine`
    is off, edits the graph afterwards while that improves its fit. `alpha` is the level of each GIN test (0.001 if
    None), and `test` is "fast" or "hsic".

    `indicators_only` says that no column causes anything; `forbidden` and `required` are (cause, effect) pairs of
    columns. Refinement obeys them. Without it, a warning names each conflict.

    Incomplete rows are dropped, with a warning. Columns that cannot be used raise `InputError`.
    """
    objections, limits = _objections(mode), Limits(max_parents, max_unit_size)
    data = prepare(frame)
    knowledge = Knowledge.checked(list(data.frame.columns), indicators_only, forbidden, required, max_parents)
    gin = sample_test(test, data.frame, alpha)
    refining = refine and mode == "best" and len(gin.columns) > 1
    found = search(gin, limits, objections, part_of(progress, 0, 0.3 if refining else 1))
    signal = Signal.of(gin)
    if refining:
        found = Refinement(found, data.frame, gin, signal, knowledge, limits, part_of(progress, 0.3, 1)).result()
    found = _judged(found, gin, signal, knowledge)
    return _finish(replace(found, frame=data.frame, warnings=(*data.warnings, *signal.cautions(), *found.warnings)))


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
    return _finish(search(OracleTest(graph), Limits(max_parents, max_unit_size), _objections(mode), progress))


def first_contradiction(steps: Sequence[DiscoveryStep], truth: Graph) -> int | None:
    """The index of the first step with a deciding test that the exact oracle answers the other way."""
    oracle = OracleTest(truth)
    for index, step in enumerate(steps):
        for test in (evidence.test for evidence in step.tests):
            truth.require((*test.z, *test.y))
            if oracle.holds(test.z, test.y) != test.holds:
                return index
    return None


def _objections(mode: str) -> Sequence[Objection]:
    if mode not in _OBJECTIONS:
        raise InputError(f"There is no mode called '{mode}'. Choose among {quoted(_OBJECTIONS)}.")
    return _OBJECTIONS[mode]


def _judged(found: Discovery, test: SampleTest, signal: Signal, knowledge: Knowledge) -> Discovery:
    """Mark what the data do not support: directions, latents that no test can confirm, and the model itself."""
    graph, checks = found.graph, Checks(found.graph, test)
    untestable = [
        unit
        for unit, children in checks.peeling.children.items()
        if unit in checks.peeling.short
        or (
            len(children) == 2
            and not graph.parents(unit[0])
            and len(graph.children(unit[0])) == sum(map(len, children))
        )
    ]
    assumed = tuple(name for name in graph.latents if name in found.assumed or any(name in unit for unit in untestable))
    directions = [] if signal.rounded else checks.directions()
    supported = {edge for direction in directions if direction.supported for edge in direction.edges}
    undetermined = tuple(
        edge
        for edge in graph.edges
        if not knowledge.directs(edge, graph) and (edge not in supported or not set(assumed).isdisjoint(edge))
    )
    statements = [direction.forward for direction in directions if direction.forward]
    warnings = [*found.warnings, *model_cautions(statements + ([] if found.unresolved else checks.root_pairs()))]
    if conflicts := knowledge.conflicts(graph):
        warnings.append(
            f"The graph conflicts with what you specified: {and_list(conflicts)}. The published phases take no prior "
            'knowledge; "Best estimate" with refinement obeys it.'
        )
    return replace(found, undetermined=undetermined, assumed=assumed, warnings=tuple(warnings))


def _finish(found: Discovery) -> Discovery:
    """Add the closing step, and a warning for all that the result leaves open."""
    warnings = list(found.warnings)
    if found.unresolved:
        warnings.append(
            f"The parents of {listed(found.unresolved)} are unresolved: they depend on one another, but no leaf or "
            "cluster explains how, so the graph leaves those links out. A latent may lack pure children, or the "
            "relations may be nonlinear."
        )
    if found.assumed:
        warnings.append(
            f"Assumed, not confirmed: {quoted(found.assumed)}. A latent with so few pure children cannot be tested, "
            "and a nonlinear link between its children would look the same."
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
