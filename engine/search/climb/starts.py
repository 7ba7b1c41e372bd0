"""The graphs that the search starts from. They are made one at a time, as few are usually needed."""

import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.core.graph import Graph, fresh_names
from engine.core.progress import Progress
from engine.gin import FastTest
from engine.polingam.remedies import CAUTIOUS, CLUSTERS_FIRST
from engine.polingam.search import search
from engine.polingam.state import Style
from engine.polingam.steps import Discovery
from engine.polingam.units import members
from engine.search.climb.dag import Dag
from engine.search.climb.permutation import OrderSearch
from engine.search.climb.rules import Rules
from engine.search.climb.score import Score
from engine.search.climb.tree import latent_tree
from engine.search.columns import definite
from engine.search.factors import Factors, find_factors

SHOWN = "the graph that the phases find"
_OTHER_ALPHA = 0.03
_NO_NOISE = 0.97
"""A column with a loading this high is taken to be the factor itself."""


class Start(NamedTuple):
    dag: Dag
    origin: str
    """Where it comes from, as a phrase."""


class Starts:
    def __init__(self, score: Score, rules: Rules, report: Progress) -> None:
        self._score, self._rules, self._report = score, rules, report
        self.stalled = True
        """Whether every run of the phases that was made here has left some units unresolved."""

    def given(self, dag: Dag, origin: str) -> Start:
        obedient = self._rules.obedient(dag)
        if obedient.edges != dag.edges and origin == SHOWN:
            origin = "the nearest graph that obeys what you specified"
        return Start(obedient, origin)

    def _named(self, graph: Graph, origin: str) -> Start:
        return self.given(self._rules.numbered(graph), origin)

    def shown(self, phases: Discovery) -> Start:
        return self._named(phases.graph, SHOWN)

    def ordered(self) -> Start:
        data = self._score.data
        edges, _ = self._rules.order_search(data.correlation, data.rows, self._score.price).run()
        return self.given(Dag(data.columns, edges), "the best causal order of the columns, with no latent")

    def tree(self) -> Start:
        data = self._score.data
        edges = latent_tree(data.correlation, data.rows, self._rules.numbers)
        return self.given(Dag(data.columns, edges), "the tree that the correlations suggest")

    @cached_property
    def _factors(self) -> Factors:
        return find_factors(self._score.data.correlation, self._score.data.rows, self._report, rough=True)

    def factors(self) -> Start:
        """The factor model, with the best causal order of its factors."""
        data, factors = self._score.data, self._factors
        sizes, count = np.abs(factors.loadings), len(factors.correlations)
        exact = sizes.max(axis=0) > _NO_NOISE if count else []
        nodes = [int(sizes[:, k].argmax()) if exact[k] else next(self._rules.numbers) for k in range(count)]
        edges = {(nodes[k], int(column)) for column, k in np.argwhere(sizes) if nodes[k] != column}
        if count > 1:
            # Factors are measured with error, so their correlations count as if from fewer rows.
            among = definite(factors.correlations)
            found, _ = OrderSearch(among, data.rows / 3, self._score.price, self._rules.limits.max_parents).run()
            edges |= {(nodes[a], nodes[b]) for a, b in found if nodes[a] != nodes[b]}
        return self.given(Dag(data.columns, frozenset(edges)), "the factors that the correlations suggest")

    def phases(self, test: FastTest, found: Discovery | None) -> Iterator[Start]:
        """Other runs of PO-LiNGAM. `found` is the plain run on this test, if there has been one."""
        limits, quiet = self._rules.limits.hurried(len(test.columns)), Style(rivals=False)
        if found is None:
            found = search(test, limits, CAUTIOUS, self._report, quiet)
            yield self._named(found.graph, "the phases run on the transformed columns")
        if found.unresolved and limits.max_unit_size > 1:
            larger = search(test, limits, CAUTIOUS, self._report, Style(rivals=False, doubts_pairs=True))
            if larger.graph != found.graph:
                yield self._named(larger.graph, "the phases run with larger units before pairs")
        yield from self._completed(found)
        other = test.at_level(_OTHER_ALPHA if test.alpha < _OTHER_ALPHA / 5 else test.alpha / 30)
        for origin, gin, objections in (
            (f"the phases run at α = {other.alpha:g} with clusters before leaves", other, CLUSTERS_FIRST),
            (f"the phases run at α = {other.alpha:g}", other, CAUTIOUS),
            ("the phases run with clusters before leaves", test, CLUSTERS_FIRST),
        ):
            run = search(gin, limits, objections, self._report, quiet)
            self.stalled &= bool(run.unresolved)
            yield self._named(run.graph, origin)

    def _completed(self, found: Discovery) -> Iterator[Start]:
        """A root unit of two latents is easily missed, as few columns are left to test it against."""
        graph, orphans = found.graph, members(found.unresolved)
        if len(orphans) >= 4 and self._rules.limits.max_unit_size > 1:
            new = list(itertools.islice(fresh_names("L", graph.nodes), 2))
            graph = graph.replace(
                edges=[*graph.edges, *itertools.product(new, orphans)], latents=[*graph.latents, *new]
            )
            yield self._named(graph, "two new latents above all that is unresolved")
