"""Correlations leave open where a tree's root is. GIN tests tell: edges that point at the true root fail theirs."""

from collections.abc import Iterator

from engine.core.graph import Graph, fresh_names
from engine.gin import SampleTest
from engine.polingam.cautions import PLAINLY
from engine.polingam.directions import Checks, Direction


def rerooted(graph: Graph, test: SampleTest, indicators_only: bool) -> Iterator[tuple[str, Graph, Direction]]:
    """Move each root along its edges while one plainly fails. Yields what was done, the graph, and the tests."""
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
