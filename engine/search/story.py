"""Tell the path that refinement took as steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from engine.errors import and_list
from engine.gin.sample import SampleTest
from engine.graph import Graph, fresh_names
from engine.metrics import compare
from engine.polingam.directions import Checks
from engine.polingam.steps import Action, DiscoveryStep
from engine.polingam.units import Unit, listed, natural
from engine.search.climb import Candidate
from engine.search.model import Model

_EDITS = {
    "add": "Adding {0} → {1}",
    "drop": "Dropping {0} → {1}",
    "prune": "Dropping the edges that do no work",
    "reverse": "Reversing {0} → {1}",
    "reroot": "Reversing the whole path from {0} to {1}",
    "move": "Moving {0} from under {1} to under {2}",
    "redirect": "Pointing {0} at {2} in place of {1}",
    "merge": "Merging {0} into {1}",
    "twin": "Making {0} and {1} one unit",
    "hide": "Treating {0} as the indicator of a new latent",
    "grow": "Adding one more latent to {0}",
    "shrink": "Taking one latent out of {0}",
    "insert": "Putting a new latent above {0} and {1}",
}


class Story:
    """Names the latents of numbered graphs, and turns changes into steps that follow the phases' own."""

    def __init__(self, columns: Sequence[str], test: SampleTest, before: Sequence[DiscoveryStep]) -> None:
        self._test, self._last = test, before[-1]
        self._columns = dict(enumerate(columns))
        self._names = dict(self._columns)

    def adopt(self, names: Mapping[int, str]) -> None:
        self._names |= names

    def sketch(self, model: Model) -> Graph:
        """The model as a graph, without using up any names."""
        return self._graph(
            model, self._names | dict(zip(model.latents, fresh_names("L", self._test.columns), strict=False))
        )

    def _graph(self, model: Model, names: Mapping[int, str]) -> Graph:
        latents = sorted((names[node] for node in model.latents), key=natural)
        edges = sorted(((names[a], names[b]) for a, b in model.edges), key=lambda edge: list(map(natural, edge)))
        return Graph([*self._test.columns, *latents], edges, latents=latents)

    def like(self, model: Model, shown: Graph) -> Graph:
        """The model as a graph whose latents are named after their counterparts in `shown`, where they have any."""
        sketch = self.sketch(model)
        matching = compare(sketch, shown).matching
        spare = fresh_names("L", shown.nodes)
        return sketch.renamed({name: matching.get(name) or next(spare) for name in sketch.latents})

    def _named(self, model: Model) -> Graph:
        new = [node for node in model.latents if node not in self._names]
        self._names |= zip(new, fresh_names("L", self._last.graph.nodes), strict=False)
        return self._graph(model, self._names)

    def tell(self, end: Candidate, origin: str | None) -> Iterator[DiscoveryStep]:
        """The steps to `end`. `origin` describes its starting graph, unless that is the one on show."""
        path = end.path
        if origin:
            first = path[0].model
            own = dict(zip(first.latents, fresh_names("L", self._test.columns), strict=False))
            matching = compare(self.sketch(first), self._last.graph).matching
            self._names = self._columns | {node: matching[name] for node, name in own.items() if name in matching}
            yield self._step("restart", f"Refinement starts again from {origin}.", self._named(first))
        elif len(path) == 1:
            yield self._step(
                "nothing", "No edit that was tried fits the data clearly better, so the graph stays.", self._last.graph
            )
        for here in path[1:]:
            yield self._edit(here)

    def decline(self, unresolved: Sequence[Unit]) -> DiscoveryStep:
        why = (
            f"Some graphs would join {listed(unresolved)}, but GIN tests cannot confirm the best of them, so those "
            "units stay unresolved."
        )
        last = self._last
        return replace(self._step("nothing", why, last.graph), active_after=last.active_after, units=last.units)

    def _edit(self, here: Candidate) -> DiscoveryStep:
        assert here.move
        assert here.before
        graph = self._named(here.model)
        labels = [and_list(self._names[node] for node in unit) for unit in here.move.about]
        dropped = here.before.model.edges - here.move.drop - here.model.edges
        tidy = ", and dropping what that leaves idle," if dropped else ""
        why = (
            f"{_EDITS[here.move.kind].format(*labels)}{tidy} fits the data better, by "
            f"{here.gain:,.1f} points after paying for complexity."
        )
        turned = [(b, a) for a, b in self._last.graph.edges if (b, a) in graph.edges]
        directions = Checks(graph, self._test).directions(turned) if turned else []
        return self._step("edit", why, graph, tests=directions[0].tests if directions else ())

    def _step(self, action: Action, why: str, graph: Graph, **more: Any) -> DiscoveryStep:
        last = self._last
        changed = set(graph.edges).symmetric_difference(last.graph.edges)
        self._last = DiscoveryStep(
            phase="refine",
            iteration=last.iteration,
            action=action,
            why=why,
            graph=graph,
            changed_nodes=frozenset(name for edge in changed for name in edge).intersection(graph.nodes),
            changed_edges=frozenset(changed.intersection(graph.edges)),
            active_before=last.active_after,
            active_after=(),
            units=Checks(graph, self._test).units(),
            beyond_paper=True,
            **more,
        )
        return self._last
