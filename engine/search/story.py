"""Tell what the search did as steps that follow the phases' own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from engine.core.errors import and_list
from engine.core.graph import Graph, fresh_names
from engine.core.metrics import match_latents
from engine.gin.sample import SampleTest
from engine.polingam.directions import Checks
from engine.polingam.steps import Action, DiscoveryStep
from engine.polingam.units import natural
from engine.search.climb import Candidate
from engine.search.dag import Dag

_EDITS = {
    "add": "Adding {0} → {1}",
    "drop": "Dropping {0} → {1}",
    "prune": "Dropping the edges that do no work",
    "reverse": "Reversing {0} → {1}",
    "turn": "Reversing {0} → {1}, with the edges that must follow,",
    "reroot": "Reversing the whole path from {0} to {1}",
    "move": "Moving {0} from under {1} to under {2}",
    "redirect": "Pointing {0} at {2} in place of {1}",
    "merge": "Merging {0} into {1}",
    "twin": "Making {0} and {1} one unit",
    "hide": "Treating {0} as the indicator of a new latent",
    "grow": "Adding one more latent to {0}",
    "double": "Putting a unit of two latents above {0}, in place of what joined them,",
    "reorder": "Putting the nodes in a better causal order",
    "shrink": "Taking one latent out of {0}",
    "insert": "Putting a new latent above {0} and {1}",
    "confound": "Giving {0} and {1} a hidden common cause",
    "gather": "Putting one latent above {0}, in place of the edges among them,",
}


class Story:
    """Names the latents of numbered graphs, and keeps the steps."""

    def __init__(self, columns: Sequence[str], test: SampleTest, before: Sequence[DiscoveryStep]) -> None:
        self._test, self.steps = test, list(before)
        self._columns = dict(enumerate(columns))
        self.names = dict(self._columns)

    @property
    def graph(self) -> Graph:
        return self.steps[-1].graph

    def _graph(self, dag: Dag, names: Mapping[int, str]) -> Graph:
        latents = sorted((names[node] for node in dag.named_latents), key=natural)
        edges = [(names[a], names[b]) for a, b in dag.edges if a not in dag.two_headed]
        pairs = [(names[a], names[b]) for a, b in map(dag.children, dag.two_headed)]
        edges.sort(key=lambda edge: list(map(natural, edge)))
        return Graph([*self._test.columns, *latents], edges, latents=latents, bidirected=sorted(pairs))

    def _borrowed(self, dag: Dag) -> dict[int, str]:
        """For each latent that has a counterpart in the graph on show, that one's name."""
        own = dict(zip(dag.named_latents, fresh_names("L", self._test.columns), strict=False))
        matching = match_latents(self._graph(dag, self._columns | own), self.graph)
        return {node: matching[name] for node, name in own.items() if name in matching}

    def like(self, dag: Dag) -> Graph:
        """The numbered graph as one whose latents are named after their counterparts on show."""
        names, spare = self._borrowed(dag), fresh_names("L", self.graph.nodes)
        return self._graph(dag, self._columns | {n: names.get(n) or next(spare) for n in dag.named_latents})

    def named(self, dag: Dag) -> Graph:
        """With the names that its latents had before, and fresh ones for the rest."""
        present = {*self._columns, *dag.named_latents}
        self.names = {node: name for node, name in self.names.items() if node in present}
        new = [node for node in dag.named_latents if node not in self.names]
        self.names |= zip(new, fresh_names("L", {*self.graph.nodes, *self.names.values()}), strict=False)
        return self._graph(dag, self.names)

    def tell(self, end: Candidate) -> None:
        """The steps to `end`."""
        first, *rest = end.path
        if first.origin:
            self.names = self._columns | self._borrowed(first.dag)
            self.add("restart", f"The search starts again from {first.origin}.", self.named(first.dag))
        elif not rest:
            why = "No edit that was tried fits the data clearly better, so the graph stays."
            self.add("nothing", why, self.named(first.dag))
        for here in rest:
            self._edit(here)

    def _label(self, node: int, dag: Dag) -> str:
        if node in self.names:
            return self.names[node]
        return f"the hidden cause of {and_list(self._label(child, dag) for child in dag.children(node))}"

    def _edit(self, here: Candidate) -> None:
        assert here.move
        assert here.before
        labels = [and_list(self._label(node, here.before.dag) for node in unit) for unit in here.move.about]
        graph, what = self.named(here.dag), _EDITS[here.move.kind].format(*labels)
        if here.before.dag.edges - here.move.drop - here.dag.edges:
            what = f"{what.removesuffix(',')}, and dropping what that leaves idle,"
        why = f"{what} fits the data better, by {here.gain:,.1f} points after paying for complexity."
        if here.gain < 0.05 and len(here.dag.edges) < len(here.before.dag.edges):
            why = f"{what} leaves a sparser graph that fits about as well."
        elif here.gain < 0.05:
            why = f"{what} fits the correlations as well, and suits the columns' skew better."
        turned = [(b, a) for a, b in self.graph.edges if (b, a) in graph.edges]
        directions = Checks(graph, self._test).directions(turned) if turned else []
        self.add("edit", why, graph, tests=directions[0].tests if directions else ())

    def renumber(self) -> dict[str, str]:
        """Close the gaps in the latents' numbers. Gives the new names."""
        wanted = list(zip(fresh_names("L", self._test.columns), self.graph.latents, strict=False))
        free = [name for name, _ in wanted if name not in self.graph.latents]
        late = [name for name in self.graph.latents if name not in dict(wanted)]
        if names := dict(zip(late, free, strict=True)):
            graph = self.graph.renamed(names)
            graph = graph.replace(nodes=[*graph.measured, *sorted(graph.latents, key=natural)])
            renamed = and_list(f"{old} is now {new}" for old, new in names.items())
            self.add("rename", f"The latents are numbered without gaps: {renamed}.", graph)
            self.steps[-1] = replace(self.steps[-1], changed_nodes=frozenset(names.values()), changed_edges=frozenset())
            self.names = {node: names.get(name, name) for node, name in self.names.items()}
        return names

    def add(self, action: Action, why: str, graph: Graph | None = None, **more: Any) -> None:
        last = self.steps[-1]
        graph = last.graph if graph is None else graph
        changed = {*graph.edges, *graph.bidirected} ^ {*last.graph.edges, *last.graph.bidirected}
        marks: dict[str, Any] = {
            "changed_nodes": frozenset(name for edge in changed for name in edge).intersection(graph.nodes),
            "changed_edges": frozenset(changed.intersection(graph.edges)),
        }
        step = DiscoveryStep(
            phase="refine",
            iteration=last.iteration,
            action=action,
            why=why,
            graph=graph,
            active_before=last.active_after,
            active_after=(),
            units=Checks(graph, self._test).units(),
            beyond_paper=True,
            **(marks | more),
        )
        self.steps.append(step)
