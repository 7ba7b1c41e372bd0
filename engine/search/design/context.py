"""Add to a graph the variables that its search could not use: categories, and those that are constant within a cluster.

Each is linked to the fewest nodes that make it independent of all the others. A latent is represented by its factor
score, which holds all that its indicators say about a difference in its mean.
"""

import contextlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from engine.core.arrays import Array
from engine.core.errors import InputError, and_list
from engine.core.graph import Edge, Graph
from engine.polingam.steps import Discovery, DiscoveryStep
from engine.search.columns import correlations, standard
from engine.search.confidence.beliefs import undirected, with_knowledge
from engine.search.knowledge import Knowledge
from engine.sem import fit
from engine.sem.model.categories import expanded_graph

_ALPHA = 0.01
"""The significance level for all of one variable's links together."""
_SLIGHT = 0.05
"""A partial correlation below this is no link, however many rows show it."""
_MOST_LINKS = 30


@dataclass(frozen=True, eq=False)
class Level:
    """The covariances of some independent rows. A variable is a block of weights on their columns."""

    cov: Array
    rows: int
    blocks: Mapping[str, Array]

    @classmethod
    def of(cls, blocks: Mapping[str, Array]) -> "Level":
        values = np.column_stack(list(blocks.values())).T
        varying = np.nanstd(values, axis=1) > 1e-12 * np.nanmax(np.abs(values), axis=1)
        spreads = np.nanstd(values[varying], axis=1)
        ends = np.cumsum([block.shape[1] for block in blocks.values()])[:-1]
        own = np.split(np.eye(len(values))[:, varying] * spreads, ends)
        return cls(correlations(standard(values[varying])), values.shape[1], dict(zip(blocks, own, strict=True)))

    def _axes(self, names: Iterable[str], cov: Array) -> Array:
        """Uncorrelated combinations of these variables, with variance 1 under `cov`."""
        weights = np.concatenate([np.empty((0, len(cov))), *(self.blocks[name] for name in names)])
        weights /= np.linalg.norm(weights, axis=1, keepdims=True) + 1e-300
        sizes, axes = np.linalg.eigh(weights @ cov @ weights.T)
        return np.asarray((axes[:, sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6])).T @ weights)

    def _given(self, names: Sequence[str]) -> tuple[Array, int]:
        """The partial covariances given these variables, and the degrees of freedom that remain."""
        shared = self._axes(names, self.cov) @ self.cov
        return self.cov - shared.T @ shared, self.rows - len(shared) - 1

    def surprises(self, name: str, others: Iterable[str], given: Sequence[str] = ()) -> dict[str, float]:
        """How clearly each of the `others` depends on `name`, given some more variables, by Pillai's test."""
        cov, rows = self._given(given)
        own, found = self._axes([name], cov) @ cov, {}
        for other in others:
            shared = own @ self._axes([other], cov).T
            size = float((shared**2).sum())
            if size > _SLIGHT**2 and special.chdtrc(shared.size, rows * size) < _ALPHA / len(self.blocks):
                found[other] = float(np.sqrt(2 * rows * size) - np.sqrt(2 * shared.size - 1))
        return found

    def related(self, name: str, others: Iterable[str], given: Sequence[str] = ()) -> bool:
        return bool(self.surprises(name, others, given))

    def bic(self, graph: Graph) -> float:
        """Of the part of the graph that these rows hold. It is infinite if that cannot be fitted."""
        graph = graph.without(name for name in graph.measured if name not in self.blocks)
        parts = {
            name: [f"{name} {k}" for k in range(len(block))] for name, block in self.blocks.items() if len(block) > 1
        }
        names = [part for name in self.blocks for part in parts.get(name, [name])]
        weights = np.concatenate(list(self.blocks.values()))
        with contextlib.suppress(InputError):
            cov = pd.DataFrame(weights @ self.cov @ weights.T, names, names)
            return fit(expanded_graph(graph, parts), covariance=cov, rows=self.rows).bic
        return np.inf

    def neighbours(self, name: str, nodes: Sequence[str]) -> list[str]:
        chosen: list[str] = []
        while len(chosen) < _MOST_LINKS and (
            found := self.surprises(name, (node for node in nodes if node not in chosen), chosen)
        ):
            chosen.append(max(found, key=found.__getitem__))
        for node in reversed(chosen.copy()):
            # Two causes seem related given their common effect, so the link must also hold without each of the other
            # nodes.
            rest = [other for other in chosen if other != node]
            subsets = [rest, [], *([other for other in rest if other != left] for left in rest)]
            if not all(self.related(name, [node], given) for given in subsets):
                chosen.remove(node)
        return chosen


def joined(found: Discovery, outside: Mapping[str, Level], effects: Sequence[str], knowledge: Knowledge) -> Discovery:
    """`found` with the `outside` variables, and a step that says so. No direction is claimed from the data."""
    assert found.tested is not None
    before, scores = found.graph, _scores(found.graph, found.tested)
    graph = before.replace(nodes=[*before.measured, *outside, *before.latents])
    graph = graph.replace(edges=dict.fromkeys([*graph.edges, *sorted(knowledge.required)]))
    surprises: dict[frozenset[str], float] = {}
    for name, level in outside.items():
        scored = _with_scores(level, scores, found.tested, ())
        near = scored.neighbours(name, [node for node in scored.blocks if node != name])
        for node in near:
            given = [other for other in near if other != node]
            surprises[frozenset((name, node))] = scored.surprises(name, [node], given).get(node, 0)
            # A factor score contains its indicators, so it must also differ without the indicators that another link
            # explains.
            others = [other for other in near if other in before.nodes and node not in before.descendants([other])]
            if node not in scores or _with_scores(level, scores, found.tested, before.descendants(others)).related(
                name, [node]
            ):
                graph = _linked(graph, (node, name) if name in effects else (name, node), knowledge)
        graph = _led_away(graph, name, scored, found.undetermined, knowledge)
    added = {*graph.edges, *graph.bidirected} - {*before.edges, *before.bidirected}
    last, linked = found.steps[-1], {end for edge in added for end in edge}
    parts = (
        f"{name} is joined to the variables that it is directly related to"
        if name in linked
        else f"{name} is related to nothing else"
        for name in outside
    )
    step = DiscoveryStep(
        phase="refine",
        iteration=last.iteration,
        action="edit",
        why=f"Last come the variables that the search could not use: {and_list(parts)}.",
        graph=graph,
        active_before=last.active_after,
        active_after=(),
        units=last.units,
        changed_nodes=frozenset(outside),
        changed_edges=frozenset(added.intersection(graph.edges)),
        beyond_paper=True,
    )
    found = replace(found, graph=graph, steps=(*found.steps, step), runners_up=())
    if before.edges and not found.beliefs:
        return knowledge.claimed(found)
    beliefs = {edge[::-1]: belief.turned() for edge, belief in found.beliefs.items()} | dict(found.beliefs)
    for edge in set(graph.edges).difference(beliefs):
        beliefs[edge] = undirected(surprises.get(frozenset(edge), 0) ** 2)
    return found.believing(with_knowledge(graph, {edge: beliefs[edge] for edge in graph.edges}, knowledge))


def _scores(graph: Graph, frame: pd.DataFrame) -> pd.DataFrame:
    """Each latent's factor score. A graph too large to fit has none."""
    with contextlib.suppress(InputError):
        if graph.latents:
            return fit(graph, frame).scores
    return pd.DataFrame(index=frame.index)


def _with_scores(level: Level, scores: pd.DataFrame, frame: pd.DataFrame, without: Collection[str]) -> Level:
    """With each score as a variable, as well as the columns of `frame` but those `without` can tell it."""
    if (frame := frame.drop(columns=list(without), errors="ignore")).empty or scores.empty:
        return replace(level, blocks={**level.blocks, **dict.fromkeys(scores.columns, np.zeros((1, len(level.cov))))})
    weights = np.linalg.lstsq((frame - frame.mean()) / frame.std(), scores)[0].T / frame.std().to_numpy()
    blocks = weights @ np.concatenate([level.blocks[column] for column in frame.columns])
    return replace(level, blocks={**level.blocks, **dict(zip(scores.columns, blocks[:, None], strict=True))})


def _linked(graph: Graph, edge: Edge, knowledge: Knowledge) -> Graph:
    """With this edge, or else its reverse, or else a two-headed one, as far as cycles and prior knowledge allow."""
    if {edge, edge[::-1]} & {*graph.edges, *graph.bidirected}:
        return graph
    for a, b in (edge, edge[::-1]):
        if a not in graph.descendants([b]) and knowledge.allows((a, b), graph):
            return graph.replace(edges=[*graph.edges, (a, b)])
    return graph.replace(bidirected=[*graph.bidirected, edge])


def _led_away(graph: Graph, name: str, level: Level, undetermined: Sequence[Edge], knowledge: Knowledge) -> Graph:
    """Reverse undetermined edges that would put a collider on a path along which `name` clearly has an effect."""
    for a, b in sorted(undetermined, key=lambda edge: -graph.order.index(edge[1])):
        below = graph.descendants([name])
        covered = set(graph.parents(b)) - below - {a, name} == set(graph.parents(a))
        if (a, b) in graph.edges and covered and b in below and a not in below and a in level.blocks:
            rest = graph.replace(edges=[edge for edge in graph.edges if edge != (a, b)])
            if level.related(name, [a]) and b not in rest.descendants([a]) and knowledge.allows((b, a), rest):
                graph = rest.replace(edges=[*rest.edges, (b, a)])
    return graph
