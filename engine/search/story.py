"""Describe what the search did, as steps that follow those of the phases."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from engine.core.errors import and_list
from engine.core.graph import Graph, fresh_names
from engine.core.metrics import match_latents
from engine.gin.sample import SampleTest
from engine.polingam.directions import Checks
from engine.polingam.steps import DiscoveryStep
from engine.polingam.units import natural
from engine.search.readings.base import Stage

_STAND_IN = re.compile("\0-?\\d+\0")
"""A `latent_name`."""


class Story:
    """Puts each part's graphs into the whole table's, and gives their latents names."""

    def __init__(self, test: SampleTest, before: Sequence[DiscoveryStep]) -> None:
        self._test, self.steps = test, list(before)
        self._others = Graph(test.columns)
        """The graph without the part that is being described."""

    @property
    def graph(self) -> Graph:
        return self.steps[-1].graph

    def tell(self, columns: Collection[str], stages: Sequence[Stage], phases: Graph | None) -> dict[str, str]:
        """The steps of one part. Its latents are named after those that its `phases` found. Gives their last names."""
        self._others = self.graph if len(columns) < len(self._test.columns) else Graph(self._test.columns)
        first, told = next(stage.graph for stage in stages if stage.graph), len(self.steps)
        names = self._borrowed(first, phases) if phases else {}
        for action, why, graph in stages:
            before = names
            if graph:
                names = self._completed(graph, names)
                graph = self._whole(graph, names)
            if action != "restart" or graph != self.graph:
                self.add(Stage(action, _spelled(why, before | names), graph))
        if len(self.steps) == told:
            self.add(Stage("nothing", "No edit that was tried fits the data clearly better, so the graph stays."))
        renamed = self._renumber()
        return {stand_in: renamed.get(name, name) for stand_in, name in names.items()}

    def rival(self, graph: Graph) -> Graph:
        """Another graph of the last part, with its latents named after their counterparts on show."""
        return self._whole(graph, self._completed(graph, self._borrowed(graph, self.graph)))

    def _borrowed(self, graph: Graph, like: Graph) -> dict[str, str]:
        return {own: name for own, name in match_latents(graph, like).items() if name not in self._others.nodes}

    def _completed(self, graph: Graph, names: Mapping[str, str]) -> dict[str, str]:
        fresh = fresh_names("L", {*self.graph.nodes, *names.values()})
        return {latent: names.get(latent) or next(fresh) for latent in graph.latents}

    def _whole(self, graph: Graph, names: Mapping[str, str]) -> Graph:
        graph, others = graph.renamed(names), self._others
        latents = sorted((*others.latents, *graph.latents), key=natural)
        edges = sorted((*others.edges, *graph.edges), key=lambda edge: list(map(natural, edge)))
        pairs = sorted((*others.bidirected, *graph.bidirected))
        return Graph([*self._test.columns, *latents], edges, latents=latents, bidirected=pairs)

    def _renumber(self) -> dict[str, str]:
        """Close the gaps in the latents' numbers. Gives the new names."""
        wanted = list(zip(fresh_names("L", self._test.columns), self.graph.latents, strict=False))
        free = [name for name, _ in wanted if name not in self.graph.latents]
        late = [name for name in self.graph.latents if name not in dict(wanted)]
        if names := dict(zip(late, free, strict=True)):
            graph = self.graph.renamed(names)
            graph = graph.replace(nodes=[*graph.measured, *sorted(graph.latents, key=natural)])
            why = f"The latents are numbered consecutively: {and_list(f'{a} is now {b}' for a, b in names.items())}."
            self.add(Stage("rename", why, graph), changed_nodes=frozenset(free), changed_edges=frozenset())
        return names

    def add(self, stage: Stage, **more: Any) -> None:
        """A stage of the whole table. An edit that reverses an edge shows that edge's GIN tests."""
        last = self.steps[-1]
        graph = stage.graph or last.graph
        changed, checks = (
            {*graph.edges, *graph.bidirected} ^ {*last.graph.edges, *last.graph.bidirected},
            Checks(graph, self._test),
        )
        turned = [(a, b) for a, b in graph.edges if (b, a) in changed and stage.action == "edit"]
        marks: dict[str, Any] = {
            "changed_nodes": frozenset(name for edge in changed for name in edge).intersection(graph.nodes),
            "changed_edges": frozenset(changed.intersection(graph.edges)),
            "tests": next((one.tests for one in checks.directions(turned[:1])), ()) if turned else (),
        }
        step = DiscoveryStep(
            phase="refine",
            iteration=last.iteration,
            action=stage.action,
            why=stage.why,
            graph=graph,
            active_before=last.active_after,
            active_after=(),
            units=checks.units(),
            beyond_paper=True,
            **(marks | more),
        )
        self.steps.append(step)


def _spelled(why: str, names: Mapping[str, str]) -> str:
    return _STAND_IN.sub(lambda found: names.get(found[0], found[0]), why)
