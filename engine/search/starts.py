"""The graphs that refinement starts from. They are made one at a time, as few are usually needed."""

import itertools
from collections.abc import Iterator

import pandas as pd

from engine.gin import FastTest, SampleTest
from engine.graph import Graph, fresh_names
from engine.polingam.remedies import CAUTIOUS, CLUSTERS_FIRST
from engine.polingam.search import search
from engine.polingam.state import Style
from engine.polingam.steps import Discovery
from engine.polingam.units import members
from engine.progress import Progress
from engine.search.model import Model
from engine.search.rules import Rules
from engine.sem.factors import find_factors

_OTHER_ALPHA = 0.03


class Starts:
    def __init__(
        self, found: Discovery, frame: pd.DataFrame, test: SampleTest, rules: Rules, report: Progress, plain: bool
    ) -> None:
        """`plain` data say little beyond their correlations, so a factor model is a better bet than more phases."""
        self._found, self._frame, self._test, self._rules, self._report = found, frame, test, rules, report
        self._factors_first = plain or rules.knowledge.indicators_only
        shown, self.names = rules.numbered(found.graph)
        self._own = rules.obedient(shown)
        self.origins = {self._own: None if self._own == shown else "the nearest graph that obeys what you specified"}
        """A phrase for each start; None for the graph on show."""
        self.stalled = bool(found.unresolved)
        """Has every run of the phases left units unresolved?"""

    def __iter__(self) -> Iterator[Model]:
        yield self._own
        if self._factors_first:
            yield self.factors()
        test = self._test
        if not isinstance(test, FastTest) or test.x.shape[1] > len(self._frame):
            test = FastTest(self._frame, test.alpha)
        limits = self._rules.limits.hurried(len(test.columns))
        if self._found.unresolved and limits.max_unit_size > 1:
            found = search(test, limits, CAUTIOUS, self._report, Style(rivals=False, doubts_pairs=True))
            if found.graph != self._found.graph:
                yield self._start("the phases run with larger units before pairs", found.graph)
        yield from self._completed(self._found)
        other = test.at_level(_OTHER_ALPHA if test.alpha < _OTHER_ALPHA / 5 else test.alpha / 30)
        for origin, gin, objections in (
            (f"the phases run at α = {other.alpha:g} with clusters before leaves", other, CLUSTERS_FIRST),
            (f"the phases run at α = {other.alpha:g}", other, CAUTIOUS),
            ("the phases run with clusters before leaves", test, CLUSTERS_FIRST),
        ):
            found = search(gin, limits, objections, self._report, Style(rivals=False))
            self.stalled &= bool(found.unresolved)
            yield self._start(origin, found.graph)
        if not self._factors_first:
            yield self.factors()
        yield self._start("a graph with no edges", Graph(test.columns))

    def factors(self) -> Model:
        graph = find_factors(self._frame, progress=self._report)
        return self._start("the factors that the correlations suggest", graph)

    def _completed(self, found: Discovery) -> Iterator[Model]:
        """A root unit of two latents is easily missed, as few columns are left to test it against."""
        graph, orphans = found.graph, members(found.unresolved)
        if len(orphans) >= 4 and self._rules.limits.max_unit_size > 1:
            new = list(itertools.islice(fresh_names("L", graph.nodes), 2))
            graph = graph.replace(
                edges=[*graph.edges, *itertools.product(new, orphans)], latents=[*graph.latents, *new]
            )
            yield self._start("two new latents above all that is unresolved", graph)

    def _start(self, origin: str, graph: Graph) -> Model:
        model = self._rules.obedient(self._rules.numbered(graph)[0])
        self.origins.setdefault(model, origin)
        return model
