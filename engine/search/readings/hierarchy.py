"""A tree of groups, found level by level with no fit of a whole graph. It suits a wide table of nested factors."""

import math
from collections.abc import Iterator
from functools import cached_property

from engine.core.diagnostics import Diagnostic
from engine.core.errors import counted
from engine.core.graph import Edge, Graph
from engine.polingam.cautions import PLAINLY
from engine.polingam.directions import Checks
from engine.polingam.state import WIDE
from engine.search.climb.dag import Dag, latent_name
from engine.search.levels import Levels
from engine.search.part import TOLERANCE, Part
from engine.search.readings.base import Features, Fit, Reading, Stage, verdicts

_SHARED = "Some columns relate to the rest only through two latents, so they are placed under both."


class Hierarchy(Reading):
    method = "hierarchy"
    fewest = WIDE

    def __init__(self, part: Part) -> None:
        super().__init__(part)
        part.report("Grouping the columns")(0, "")
        rounded = 2 * len(part.coarse) > part.size
        self._distorted = rounded or part.gain_of_ranks > TOLERANCE**2
        columns = part.scores if self._distorted else part.raw
        self._levels = Levels(columns.correlation, columns.rows, part.rules.constrained, rounded)

    @cached_property
    def _grouped(self) -> list[Stage]:
        part, levels, stages = self.part, self._levels, list[Stage]()
        graph = Graph(part.names)
        for groups, edges in levels.levels:
            why = (
                f"The nodes without a parent hold {counted(groups, 'group')} whose members relate to the rest only "
                "through one variable, which is their parent."
            )
            graph = Dag(part.size, edges).graph(part.names, expanded=True)
            stages.append(Stage("edit" if stages else "restart", why if groups else _SHARED, graph))
        if levels.left:
            edges = levels.joined(part.rules.limits.max_parents, TOLERANCE * self._distorted)
            graph = Dag(part.size, edges).graph(part.names, expanded=True)
            why = f"No tree explains the last {levels.left:,} nodes, so they are joined in their best causal order."
            stages.append(Stage("edit", why, graph))
        if required := sorted(part.rules.knowledge.required):
            stages.append(
                Stage("edit", "The required edges are added.", graph.replace(edges=[*graph.edges, *required]))
            )
        return stages or [Stage("restart", "No columns form a group.", graph)]

    def stages(self) -> Iterator[Stage]:
        return iter([*self._grouped, *self._rerooted])

    @cached_property
    def _rerooted(self) -> list[Stage]:
        """Correlations leave a tree's root open, but an edge that points at the true root fails its GIN test.

        So each root moves along its edges while one plainly fails.
        """
        graph, settled, stages = self._grouped[-1].graph, set[frozenset[str]](), list[Stage]()
        while graph and not self._distorted:
            top = [(a, b) for a, b in graph.edges if not graph.parents(a) and len(graph.parents(b)) == 1]
            directions = Checks(graph, self.part.test).directions(e for e in top if frozenset(e) not in settled)
            failing = [(d.forward.test.p_value, -d.forward.test.statistic, d) for d in directions if d.forward]
            chance, _, direction = min(failing, key=lambda row: row[:2], default=(1, 0, None))
            if chance > PLAINLY or direction is None:
                break
            a, b = min(direction.edges)
            rest = [edge for edge in graph.edges if edge != (a, b)]
            settled.add(frozenset((a, b)))
            if direction.reverse and direction.reverse.test.p_value > PLAINLY:
                if not (self.part.rules.constrained and b in graph.measured):
                    graph = graph.replace(edges=[*rest, (b, a)])
                    stages.append(
                        Stage("edit", f"The tests reject {a} → {b} and not its reverse, so it is reversed.", graph)
                    )
            elif direction.reverse and a in graph.latents and b in graph.latents:
                new = latent_name(-len(settled))
                graph = graph.replace(edges=[*rest, (new, a), (new, b)], latents=[*graph.latents, new])
                settled |= {frozenset((new, a)), frozenset((new, b))}
                why = f"The tests reject both {a} → {b} and its reverse, so they get a common cause."
                stages.append(Stage("edit", why, graph))
        return stages

    def features(self) -> Features:
        graph, size = self._grouped[-1].graph, self.part.size
        assert graph
        chi2 = math.comb(size, 2) - len(graph.edges) + self._levels.excess
        return self._of_fit(Fit(chi2, len(graph.edges), self.part.raw.rows)) | {
            "ungrouped": (self._levels.left / size) ** 0.5,
            "latents": 4 * len(graph.latents) / size,
            "causes": sum(bool(graph.children(name)) for name in graph.measured) / size,
        }

    def evidence(self) -> dict[Edge, Features]:
        found: dict[Edge, Features] = {edge: {} for edge in self.graph.edges}
        for direction in [] if self._distorted else Checks(self.graph, self.part.test).directions():
            found |= dict.fromkeys(direction.edges, verdicts(direction))
        return found

    def warnings(self) -> Iterator[Diagnostic]:
        if left := self._levels.left:
            yield Diagnostic(
                f"No tree explains {left:,} of the nodes, and latents among them may be missed.", "too-wide"
            )
