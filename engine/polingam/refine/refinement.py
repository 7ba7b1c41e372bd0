"""Climb from several starting graphs, and choose among the summits."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from engine.data import standardise
from engine.gin import FastTest, SampleTest
from engine.graph import Graph
from engine.polingam.cautions import NOT_LINEAR, coarse, nearly_gaussian
from engine.polingam.directions import Checks
from engine.polingam.knowledge import Knowledge
from engine.polingam.refine.climb import Candidate, Climber
from engine.polingam.refine.cumulants import Cumulants
from engine.polingam.refine.model import Model
from engine.polingam.refine.rules import Rules
from engine.polingam.refine.story import Story
from engine.polingam.remedies import CAUTIOUS, CLUSTERS_FIRST
from engine.polingam.search import search
from engine.polingam.state import Limits
from engine.polingam.steps import Discovery, RunnerUp
from engine.polingam.units import members
from engine.progress import Progress
from engine.sem.changes import free_parameters
from engine.sem.factors import find_factors

MAX_ROWS = 100_000
"""Of a longer table, refinement reads evenly spaced rows."""
_RUNNERS_UP = 4
_BUDGET = 5500
"""In the units of `Climber.spent`: a few seconds. It grows with the columns past 30."""
_ENOUGH = 0.3
"""After this share of the budget, a graph that fits needs no second opinion."""
_EXACT = 0.001
_OTHER_ALPHA = 0.03


def refine(
    found: Discovery, frame: pd.DataFrame, test: SampleTest, knowledge: Knowledge, limits: Limits, progress: Progress
) -> Discovery:
    return _Refinement(found, frame.iloc[:: -(-len(frame) // MAX_ROWS)], test, knowledge, limits, progress).result()


class _Refinement:
    def __init__(
        self,
        found: Discovery,
        frame: pd.DataFrame,
        test: SampleTest,
        knowledge: Knowledge,
        limits: Limits,
        progress: Progress,
    ) -> None:
        self.found, self.frame, self.test = found, frame, test
        x, _ = standardise(frame)
        # An order that the data decide, so that neither the order nor the names of the columns can break a tie.
        order = np.argsort(((x @ x.T / len(frame)) ** 2).sum(axis=1) + [c**2 @ c**2 / len(c) for c in x], kind="stable")
        columns = [str(frame.columns[i]) for i in order]
        data = Cumulants(x[order])
        if rounded := 2 * coarse(test) > len(columns):
            data.weights[:] = 0
        self.uninformative = rounded or 2 * nearly_gaussian(test) > len(columns)
        """Do the data say little beyond their correlations?"""
        self.rules = Rules(columns, knowledge, limits)
        self.story = Story(columns, test, found.steps)
        budget = _BUDGET * max(1, len(columns) / 30) ** 1.3
        self.hill = Climber(data, self.rules, budget, lambda share: progress(share, "Refining the graph"))
        self.origins: dict[Model, str | None] = {}
        self.finished = False
        """Has some climb reached its summit?"""

    def result(self) -> Discovery:
        hill, story = self.hill, self.story
        best = self._best()
        near = sorted((c for c in hill.seen.values() if c.model.key != best.model.key), key=lambda c: c.score)
        ranked = [best, *(c for c in near if self.rules.allow(c.model))]
        # Between graphs that fit about equally well, the GIN tests decide.
        if (
            len(ties := [c for c in ranked[:_RUNNERS_UP] if c.score < best.score + hill.price]) > 1
            and not self.uninformative
        ):
            best = min(
                ties, key=lambda c: sum(d.refuted for d in Checks(story.sketch(c.model), self.test).directions())
            )
        steps = tuple(story.tell(best, self.origins[best.path[0].model]))
        graph = steps[-1].graph
        others = [c for c in ranked if c is not best][:_RUNNERS_UP]
        return replace(
            self.found,
            graph=graph,
            steps=(*self.found.steps, *steps),
            warnings=tuple(self._warnings(best)),
            units=steps[-1].units,
            assumed=(),
            unresolved=(),
            runners_up=tuple(RunnerUp(story.like(c.model, graph), max(c.score - best.score, 0.0)) for c in others),
        )

    def _best(self) -> Candidate:
        factors_only = self.rules.knowledge.indicators_only
        if not (factors_only and self.uninformative):
            best = self._climb_until_agreed()
            if _dispersion(best) == 1:
                return best
            if not factors_only:
                return self._charge_more(best)
        return self._charge_more(self._relate_factors())

    def _starts(self) -> Iterator[Model]:
        shown, names = self.rules.numbered(self.found.graph)
        self.story.adopt(names)
        own = self.rules.obedient(shown)
        self.origins[own] = None if own == shown else "the nearest graph that obeys what you specified"
        yield own
        if self.uninformative or self.rules.knowledge.indicators_only:
            yield self._factors()
        if self.uninformative:
            return
        test, limits, report = self.test, self.rules.limits, self.hill.report
        if not isinstance(test, FastTest) or test.x.shape[1] > len(self.frame):
            test = FastTest(self.frame, test.alpha)
        other = test.at_level(_OTHER_ALPHA if test.alpha < _OTHER_ALPHA / 5 else test.alpha / 30)
        for origin, gin, objections in (
            (f"the phases run at α = {other.alpha:g} with clusters before leaves", other, CLUSTERS_FIRST),
            (f"the phases run at α = {other.alpha:g}", other, CAUTIOUS),
            ("the phases run with clusters before leaves", test, CLUSTERS_FIRST),
        ):
            yield self._start(origin, search(gin, limits, objections, report).graph)
        if not self.rules.knowledge.indicators_only:
            yield self._factors()
            yield self._start("a graph with no edges", Graph(test.columns))

    def _factors(self) -> Model:
        return self._start(
            "the factors that the correlations suggest", find_factors(self.frame, progress=self.hill.report)
        )

    def _start(self, origin: str, graph: Graph) -> Model:
        model = self.rules.obedient(self.rules.numbered(graph)[0])
        self.origins.setdefault(model, origin)
        return model

    def _climb_until_agreed(self) -> Candidate:
        """Climb from one start after another, until the best graph fits, and a second climb or much work has gone by."""
        hill = self.hill
        feet = map(hill.connect, filter(None, map(hill.start, self._starts())))
        waiting = list(itertools.islice(feet, 2))
        if waiting[0].model.key != waiting[-1].model.key:
            waiting += itertools.islice(feet, 1)
        # Work may run out, so the best start goes first. The graph on show has a head start.
        own = waiting[0]
        waiting.sort(key=lambda c: c.score - 3 * hill.price * (c is own))
        summits: list[Candidate] = []
        for foot in itertools.chain(waiting, feet):
            summits.append(hill.climb(foot))
            self.finished |= not hill.tired
            best = min(summits, key=lambda c: c.score)
            settled = sum(c.model.key == best.model.key for c in summits) > 1 or hill.spent > _ENOUGH * hill.budget
            if hill.tired or (settled and _dispersion(best) == 1):
                break
        lowest = min(c.score for c in summits)
        return next(c for c in summits if c.score < lowest + 0.5)

    def _relate_factors(self) -> Candidate:
        """Keep the factor model's loadings, and find only the edges among its latents.

        That model is built for tables that no sparse graph fits exactly, where a free search chases small misfits.
        """
        model = self._factors()
        self.rules.measurement = frozenset(edge for edge in model.edges if edge[1] < model.columns)
        self.hill.budget += self.hill.spent
        foot = self.hill.start(model)
        assert foot, "positive residual variances always give a first fit"
        best = self.hill.climb(self.hill.connect(foot))
        self.finished = not self.hill.tired
        return best

    def _charge_more(self, best: Candidate) -> Candidate:
        """Where no graph fits exactly, χ² overstates the evidence for each edge: scale it, as quasi-likelihood does."""
        if (dispersion := _dispersion(best)) == 1:
            return best
        hill = self.hill
        hill.charge_more(dispersion)
        hill.budget = max(hill.budget, hill.spent + hill.budget / 5)
        reached = (c for c in hill.seen.values() if self.rules.allow(c.model) and (c.before is None or c.gain > 0))
        return hill.climb(min(reached, key=lambda c: c.score))

    def _warnings(self, best: Candidate) -> Iterator[str]:
        model, limits = best.model, self.rules.limits
        if not self.finished:
            yield "Refinement reached its limit on work before it had tried every edit: a better graph may exist."
        if (dispersion := _dispersion(best)) == 1:
            return
        yield (
            f"No graph that was tried fits the covariances exactly (χ² is {dispersion:.1f} times its degrees of "
            "freedom). This one is an approximation that leaves small effects out."
        )
        if 2 * len(members(self.found.unresolved)) > model.columns and not self.uninformative:
            yield NOT_LINEAR.format("the phases could place few of the columns, and no graph fits")
        if any(self.rules.excess_parents(model, node) == 0 for node in model.nodes):
            yield f"The limit on parents (max_parents = {limits.max_parents}) bound the search. Raise the limit."
        if any(len(model.unit[node]) == limits.max_unit_size for node in model.latents):
            yield f"The limit on unit size (max_unit_size = {limits.max_unit_size}) may have bound the search."


def _dispersion(candidate: Candidate) -> float:
    """χ² per degree of freedom where the covariances reject the graph, and otherwise 1."""
    solution = candidate.fitted.solution
    columns = solution.structure.measured
    df = columns * (columns + 1) // 2 - free_parameters(solution.structure)
    return solution.chi2 / df if df > 0 and chdtrc(df, solution.chi2) < _EXACT else 1.0
