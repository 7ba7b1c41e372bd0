"""The result of one search over graphs, and how well it accounts for the table."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from engine.core.graph import Graph, fresh_names
from engine.gin import SampleTest
from engine.polingam.cautions import plain_failures
from engine.polingam.directions import Checks, Direction
from engine.polingam.steps import Method
from engine.search.bends import bends, curves
from engine.search.climb import Candidate, Climber
from engine.search.cumulants import Cumulants
from engine.search.dag import Dag, Link
from engine.search.moves import turns
from engine.search.reading import Reading
from engine.sem.model import Solution

_DENSE = 1.75
"""Edges for each unit. An identifiable graph seldom has more."""


@dataclass(frozen=True, eq=False)
class Climbed:
    """The result of a search over graphs."""

    method: Method
    reading: Reading
    climber: Climber
    best: Candidate
    test: SampleTest | None = None
    """On `reading`, if GIN tests can be trusted there."""
    doubted: bool = False
    """Its links stand, but bends could feign the evidence for its arrows."""

    @cached_property
    def bend(self) -> float:
        return bend_of(self.climber, self.best)

    @cached_property
    def directions(self) -> dict[frozenset[Link], Direction]:
        """The GIN statements about the graph's edges."""
        if not self.test:
            return {}
        dag, columns = self.best.dag, self.reading.columns
        latents = list(itertools.islice(fresh_names("L", columns), len(dag.latents)))
        number = dict(zip((*columns, *latents), dag.nodes, strict=True))
        name = {node: name for name, node in number.items()}
        graph = Graph(number, [(name[a], name[b]) for a, b in sorted(dag.edges)], latents=latents)
        found = Checks(graph, self.test).directions()
        return {frozenset((number[a], number[b]) for a, b in direction.edges): direction for direction in found}

    @property
    def dense(self) -> bool:
        dag = self.best.dag
        return len(dag.unit_edges) > _DENSE * (len(dag.nodes) - dag.twins)

    @property
    def tangled(self) -> bool:
        """Is it so dense, with so many untestable latents, that it could fit anything?"""
        short = len(self.best.dag.short)
        return short > 1 and (self.dense or 2 * short >= self.best.dag.columns)

    @property
    def refuted(self) -> bool:
        """Do many of its GIN statements plainly fail, or is it a tangle that makes hardly any?"""
        return self.tangled or bool(plain_failures([d.forward for d in self.directions.values() if d.forward]))


def bic(found: Climbed, price: float) -> float:
    """On the covariances alone, so that it compares graphs across readings."""
    return found.best.fitted.chi2 + price * found.best.dag.size


def bend_of(climber: Climber, best: Candidate) -> float:
    """How far the table is from any linear model on this graph. It is about 1 or less if it is linear."""
    data, solution = climber.data, best.fitted.solution
    assert isinstance(data, Cumulants)
    both = bends(data, solution), curves(data, solution, list(range(data.columns)))
    return max(terms.gain / (terms.sizes.size + 4) for terms in both)


def measures(dag: Dag) -> bool:
    """Is every column only an indicator?"""
    return all(
        parent >= dag.columns and not (parent in dag.confounders and len(dag.parents(child)) > 1)
        for parent, child in dag.edges
    )


def best_turned(climber: Climber, candidates: list[Candidate], credit: Callable[[Solution], float]) -> Candidate:
    """The best of these graphs and of those with the same covariances, with `credit` for the cumulants explained."""

    def score(candidate: Candidate) -> float:
        return round(candidate.score - credit(candidate.fitted.solution), 2)

    best = min(candidates, key=score)
    for _ in range(2):
        best = min([best, *filter(None, (climber.made(best, edit) for edit in turns(best.dag)))], key=score)
    return best
