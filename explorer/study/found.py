"""A search's result as the study shows it: under the user's names, and with what they have said of its latents."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any, NamedTuple

import engine
from engine import Diagnostic, Graph, InputError
from engine.core import Edge, Progress
from engine.evaluation import Stability
from engine.formats import Panel, Table
from engine.polingam import Belief, Claims, Discovery
from engine.sem import Fit
from explorer.study import names
from explorer.study.rows import Rows
from explorer.study.work import Known

CLEAR_BIC_GAP = 10


class Leaf(NamedTuple):
    """A step at which Phase I makes one column the cause of another."""

    step: int
    cause: str
    effect: str
    p_value: float


class Searched(NamedTuple):
    result: Discovery
    """The search's result, without its steps and its rows."""
    first_leaf: Leaf | None


def searched(table: Table, arguments: Mapping[str, Any], progress: Progress) -> Searched:
    """Search the table. This takes no names, so renaming a node does not need a new search."""
    found = engine.discover(table, progress=progress, **arguments)
    leaves = (
        Leaf(number, cause, effect, step.tests[0].test.p_value)
        for number, step in enumerate(found.steps)
        if step.action == "leaf" and step.tests and len(step.changed_edges) == 1
        for cause, effect in step.changed_edges
        if {cause, effect} <= set(step.graph.measured)
    )
    return Searched(replace(found, steps=(), units=(), frame=None, tested=None), next(leaves, None))


@dataclass(frozen=True, kw_only=True)
class Found:
    search: Searched
    names: Mapping[str, str]
    """What each node of the search's graph is called."""
    keys: Mapping[str, str]
    """What the study knows each node by, by what it is called."""
    unnamed: tuple[str, ...]
    """The latents that have no name but a number."""
    claims: Claims
    """Each edge's probabilities. The fit gives an undetermined edge its likelier direction."""
    fit: Fit
    panel: Panel
    warnings: tuple[Diagnostic, ...]

    @property
    def graph(self) -> Graph:
        return self.fit.graph

    @property
    def latent_keys(self) -> dict[str, str]:
        return {name: self.keys[name] for name in self.graph.latents}

    @property
    def edited(self) -> bool:
        """Whether the user's knowledge has changed the graph since the search."""
        return self.graph != self.search.result.graph.renamed(self.names)

    def nodes(self, stored: Iterable[str]) -> dict[str, str]:
        """The node that each of these keys stands for, if any does."""
        return _nodes(stored, self.keys, self.graph)

    def stability(self, found: Stability) -> Stability:
        """A resampling of the search's graph, under these names."""

        def renamed(shares: Mapping[Edge, float]) -> dict[Edge, float]:
            return {(self.names[a], self.names[b]): share for (a, b), share in shares.items()}

        links = {frozenset(pair): share for pair, share in renamed(found.links).items()}
        drawn = (*self.graph.edges, *self.graph.bidirected)
        return replace(
            found,
            graph=self.graph,
            undetermined=self.claims.undetermined,
            edges=renamed(found.edges),
            links={pair: links[frozenset(pair)] for pair in drawn if frozenset(pair) in links},
            absent=renamed(found.absent),
            clusters={new: share for name, share in found.clusters.items() if (new := self.names[name]) in self.keys},
            together=found.together.rename(index=self.names, columns=self.names),
            warnings=tuple(names.reworded(said, self.names) for said in found.warnings),
        )


def _nodes(stored: Iterable[str], keys: Mapping[str, str], graph: Graph) -> dict[str, str]:
    stored, columns = list(stored), {keys[name]: name for name in graph.measured}
    latents = names.meant(set(stored) - columns.keys(), {name: keys[name] for name in graph.latents})
    return {key: found[key] for key in stored for found in (columns, latents) if key in found}


def in_order(graph: Graph, columns: Sequence[str]) -> list[str]:
    """The latents, as their columns stand in the table. Those with none of their own come last."""
    places = {name: place for place, name in enumerate(columns)}
    return sorted(
        graph.latents, key=lambda name: median([places[c] for c in graph.children(name) if c in places] or [math.inf])
    )


def called(graph: Graph, rows: Rows, latents: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """What each node of a found graph is called, and the latents that nobody has named."""
    result, unnamed = {name: rows.called(name) for name in graph.measured}, list[str]()
    taken = {*rows.table.full.columns, *rows.names.values()}
    result |= names.given_names(latents, names.latent_keys([graph]), taken)
    stems = {name: names.stem([c for c in graph.children(name) if c in graph.measured]) for name in graph.latents}
    stems |= {name: "general factor" for name in graph.latents if set(graph.children(name)) <= set(graph.latents)}
    # Each latent keeps its number while the others are being named.
    for number, name in enumerate(in_order(graph, rows.table.chosen), 1):
        if name in result:
            continue
        stem, others = stems[name], {*taken, *result.values()}
        telling = stem[1:] or not all(column.startswith(stem) for column in graph.measured)
        if telling and stem not in others and list(stems.values()).count(stem) == 1:
            result[name] = stem[: names.LONGEST]
        else:
            unnamed.append(result.setdefault(name, names.unused(f"Hidden {number}", others)))
    return result, unnamed


def presented(search: Searched, rows: Rows, latents: Mapping[str, str], known: Known) -> Found:
    result = search.result
    new, unnamed = called(result.graph, rows, latents)
    own_keys = names.latent_keys([result.graph])
    keys = {new[name]: own_keys.get(name, name) for name in result.graph.nodes}
    first = result.graph.renamed(new)
    graph, claims, conflicts = _overlaid(first, Claims.of(result).renamed(new), known, keys)
    fit = rows.fitted(graph)
    if graph != first and (loss := fit.bic - rows.fitted(first).bic) > CLEAR_BIC_GAP:
        text = f"What you said of the hidden causes makes the fit worse, by {loss:,.0f} in BIC."
        conflicts.append(Diagnostic(f"{text} The Model view shows what the graph now lacks.", "knowledge-conflict"))
    said = (*(names.reworded(one, new) for one in result.warnings), *conflicts, *fit.warnings)
    return Found(
        search=search,
        names=new,
        keys={name: keys[name] for name in graph.nodes},
        unnamed=tuple(name for name in unnamed if name in graph.nodes),
        claims=claims,
        fit=fit,
        panel=fit.panel(undetermined=claims.leanings, ghosts=[new[name] for name in result.assumed]),
        warnings=tuple({one.code if one.code == "design" else one: one for one in said}.values()),
    )


def _overlaid(
    graph: Graph, claims: Claims, known: Known, keys: Mapping[str, str]
) -> tuple[Graph, Claims, list[Diagnostic]]:
    """The search accepts knowledge about columns only. What is known about a latent's links is
    applied to its result.
    """
    nodes = _nodes((key for pair in (*known.forbidden, *known.required, *known.before) for key in pair), keys, graph)
    forbidden, required, before = (
        [(nodes[a], nodes[b]) for a, b in pairs if a in nodes and b in nodes and nodes[a] != nodes[b]]
        for pairs in (known.forbidden, known.required, known.before)
    )
    hidden, beliefs, conflicts = set(graph.latents), dict(claims.beliefs), []
    had_parents = {name for name in hidden if graph.parents(name)}
    graph = graph.replace(
        edges=[edge for edge in graph.edges if edge not in forbidden or hidden.isdisjoint(edge)],
        bidirected=[(a, b) for a, b in graph.bidirected if not {(a, b), (b, a)} <= set(forbidden)],
    )
    # Forbidding one link does not say that a latent is unrelated to all the others.
    roots = [name for name in graph.latents if not graph.parents(name)]
    freed = (pair for pair in itertools.combinations(roots, 2) if had_parents.intersection(pair))
    graph = graph.replace(
        bidirected=[*graph.bidirected, *(pair for pair in freed if {pair, pair[::-1]}.isdisjoint(forbidden))]
    )
    ordered = [(a, b) for a, b in before if {(a, b), (b, a)} & set(graph.edges)]
    directed = []
    for a, b in (pair for pair in (*required, *ordered) if not hidden.isdisjoint(pair)):
        try:
            graph = graph.replace(
                edges=[*(edge for edge in graph.edges if edge != (b, a)), (a, b)],
                bidirected=[pair for pair in graph.bidirected if {*pair} != {a, b}],
            )
        except InputError:
            said = f"You said that '{a}' leads to '{b}', but that would close a loop here. Direct the other links too."
            conflicts.append(Diagnostic(said, "knowledge-conflict"))
            continue
        earlier = beliefs.get((a, b)) or beliefs.get((b, a))
        beliefs[a, b] = Belief(earlier.link if earlier else math.nan, 1.0, 0.0, "knowledge")
        directed.append((a, b))
    graph = graph.without(name for name in hidden if not graph.children(name))
    loose = tuple(edge for edge in claims.undetermined if edge in graph.edges and edge not in directed)
    return graph, Claims({edge: beliefs[edge] for edge in graph.edges}, loose), conflicts
