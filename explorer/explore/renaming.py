"""A model and its resampling under the names that the user has given to its latents."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from engine import Diagnostic
from engine.core import Edge
from engine.evaluation import Stability
from engine.formats import Table
from explorer.explore.study import Candidate, fitted

T = TypeVar("T")


def candidate(model: Candidate, names: Mapping[str, str], data: Table) -> Candidate:
    """The graph is fitted again, so that every table of the fit has the new names."""
    graph = model.graph.renamed(names)
    old = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, names))})(?!\w)")

    def reworded(text: str) -> str:
        new = old.sub(lambda match: names[match[0]], text)
        return text.reworded(new) if isinstance(text, Diagnostic) else new

    return replace(
        model,
        fit=replace(fitted(graph, data), graph=graph),
        claims=model.claims.renamed(names),
        first_names={new: old for old, new in names.items()},
        runners_up=tuple(
            (other.renamed(names) if set(other.nodes).isdisjoint(names.values()) else other, behind)
            for other, behind in model.runners_up
        ),
        assumed=tuple(names.get(name, name) for name in model.assumed),
        warnings=tuple(map(reworded, model.warnings)),
    )


def stability(found: Stability, model: Candidate) -> Stability:
    """`model` is the one that was resampled, whatever its latents were called then."""
    graph = model.graph
    names = dict(zip(found.graph.latents, graph.latents, strict=True))
    # The ends of a two-headed edge are in the order of their names.
    links = {frozenset(edge): share for edge, share in _by_edge(found.links, names).items()}
    return replace(
        found,
        graph=graph,
        undetermined=model.claims.undetermined,
        edges=_by_edge(found.edges, names),
        links={edge: links[frozenset(edge)] for edge in (*graph.edges, *graph.bidirected)},
        absent=_by_edge(found.absent, names),
        clusters={names[name]: share for name, share in found.clusters.items()},
    )


def _by_edge(values: Mapping[Edge, T], names: Mapping[str, str]) -> dict[Edge, T]:
    return {(names.get(a, a), names.get(b, b)): value for (a, b), value in values.items()}
