"""Tell a `Hierarchy` as steps, and give it directions."""

from collections.abc import Iterator
from dataclasses import replace

from engine.core.diagnostics import Diagnostic
from engine.core.errors import counted
from engine.core.graph import Graph, fresh_names
from engine.gin import SampleTest
from engine.polingam.cautions import PLAINLY
from engine.polingam.directions import Checks, Direction
from engine.polingam.discovery import judged
from engine.polingam.steps import Discovery
from engine.search.dag import Dag
from engine.search.estimate import TOLERANCE, Estimator
from engine.search.hierarchy import Hierarchy
from engine.search.story import Story

_SHARED = "Some columns relate to the rest only through two latents, so they are placed under both."
_OBEYED = "In a table so wide, what you specified is met by letting no column cause another unless you require it."


def grouped(found: Discovery, hierarchy: Hierarchy, story: Story, estimator: Estimator) -> Discovery:
    rules, test, warnings = estimator.rules, estimator.test, []
    for groups, edges in hierarchy.levels:
        why = (
            f"The nodes without a parent hold {counted(groups, 'group')} whose members relate to the rest only "
            "through one variable, which is their parent."
        )
        story.add("edit", why if groups else _SHARED, story.named(Dag(estimator.size, edges)))
    if hierarchy.left:
        edges = hierarchy.joined(rules.limits.max_parents, TOLERANCE * estimator.distorted)
        why = f"No tree explains the last {hierarchy.left:,} nodes, so they are joined in their best causal order."
        story.add("edit", why, story.named(Dag(estimator.size, edges)))
        said = f"{why} A table so wide gets no further search, so latents among them may be missed."
        warnings.append(Diagnostic(said, "too-wide"))
    if required := sorted(rules.knowledge.required):
        story.add("edit", "The required edges are added.", story.graph.replace(edges=[*story.graph.edges, *required]))
    if rules.names_columns:
        warnings.append(Diagnostic(_OBEYED, "too-wide", "note"))
    if not estimator.distorted:
        for why, graph, direction in _rerooted(story.graph, test, rules.constrained):
            story.add("edit", why, graph, tests=direction.tests)
    story.renumber()
    found = replace(found, graph=story.graph, method="hierarchy", warnings=tuple(warnings))
    return found if estimator.distorted else judged(found, test, estimator.signal)


def _rerooted(graph: Graph, test: SampleTest, indicators_only: bool) -> Iterator[tuple[str, Graph, Direction]]:
    """Correlations leave a tree's root open, but an edge that points at the true root fails its GIN test.

    So each root moves along its edges while one plainly fails. Yields what was done, the graph, and the tests.
    """
    settled: set[frozenset[str]] = set()
    while True:
        edges = [
            (a, b)
            for a, b in graph.edges
            if not graph.parents(a) and len(graph.parents(b)) == 1 and frozenset((a, b)) not in settled
        ]
        directions = Checks(graph, test).directions(edges)
        failing = [(d.forward.test.p_value, -d.forward.test.statistic, d) for d in directions if d.forward]
        chance, _, direction = min(failing, key=lambda row: row[:2], default=(1, 0, None))
        if chance > PLAINLY or direction is None:
            return
        a, b = min(direction.edges)
        rest = [edge for edge in graph.edges if edge != (a, b)]
        settled.add(frozenset((a, b)))
        if direction.reverse and direction.reverse.test.p_value > PLAINLY:
            if not (indicators_only and b in graph.measured):
                graph = graph.replace(edges=[*rest, (b, a)])
                yield f"The tests reject {a} → {b} and not its reverse, so it is reversed.", graph, direction
        elif direction.reverse and a in graph.latents and b in graph.latents:
            new = next(fresh_names("L", graph.nodes))
            graph = graph.replace(edges=[*rest, (new, a), (new, b)], latents=[*graph.latents, new])
            settled |= {frozenset((new, a)), frozenset((new, b))}
            yield f"The tests reject both {a} → {b} and its reverse, so they get a common cause.", graph, direction
