"""Climb from several starting graphs, and choose among the summits."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from engine.data import standardise
from engine.gin import SampleTest
from engine.polingam.cautions import NOT_LINEAR, Signal
from engine.polingam.knowledge import Knowledge
from engine.polingam.state import WIDE, Limits
from engine.polingam.steps import Discovery, RunnerUp
from engine.polingam.units import members
from engine.progress import Progress
from engine.search.climb import Candidate, Climber, first_of_best
from engine.search.cumulants import Cumulants
from engine.search.judge import Judge
from engine.search.rules import Rules
from engine.search.starts import Starts
from engine.search.story import Story
from engine.sem.changes import free_parameters

MAX_ROWS = 100_000
"""Of a longer table, refinement reads evenly spaced rows."""
_RUNNERS_UP = 4
_BUDGET = 5500
"""In the units of `Climber.spent`: a few seconds. It grows with the columns past 30."""
_ENOUGH = 0.3
"""After this share of the budget, a graph that fits needs no second opinion."""
_EXACT = 0.001
_CHANCE = 0.5
"""In parameters. Among so many edits one may gain this much by chance, so it overturns no finished search."""


class Refinement:
    def __init__(
        self,
        found: Discovery,
        frame: pd.DataFrame,
        test: SampleTest,
        signal: Signal,
        knowledge: Knowledge,
        limits: Limits,
        progress: Progress,
    ) -> None:
        self.found, self.test, self.signal = found, test, signal
        frame = frame.iloc[:: -(-len(frame) // MAX_ROWS)]
        x, _ = standardise(frame)
        # An order that the data decide, so that neither the order nor the names of the columns can break a tie.
        order = np.argsort(((x @ x.T / len(frame)) ** 2).sum(axis=1) + [c**2 @ c**2 / len(c) for c in x], kind="stable")
        columns = [str(frame.columns[i]) for i in order]
        data = Cumulants(x[order])
        data.ignored = signal.rounded or signal.scant
        self.rules = Rules(columns, knowledge, limits)
        self.story = Story(columns, test, found.steps)
        budget = _BUDGET * max(1, len(columns) / 30) ** 1.3
        self.hill = Climber(data, self.rules, budget, lambda share: progress(share, "Refining the graph"))
        self.starts = Starts(found, frame, test, self.rules, self.hill.report, signal.uninformative)
        self.story.adopt(self.starts.names)
        self.finished = False
        """Has some climb reached its summit?"""

    def result(self) -> Discovery:
        hill, story = self.hill, self.story
        best = self._best()
        near = sorted((c for c in hill.seen.values() if c.model.key != best.model.key), key=lambda c: c.score)
        ranked = [best, *(c for c in near if self.rules.allow(c.model))]
        judge = Judge(hill, story, self.test)
        if not self.signal.uninformative:
            best = judge.least_refuted(ranked)
            if self._may_decline() and ((rival := judge.sparser(best, ranked)) or not judge.confirms(best)):
                return self._declined(rival or best)
        steps = tuple(story.tell(best, self.starts.origins[best.path[0].model]))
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

    def _may_decline(self) -> bool:
        """Did the phases stall, with a graph that could stand as the result?"""
        rules = self.rules
        return self.starts.stalled and rules.measurement is None and not rules.knowledge.conflicts(self.found.graph)

    def _declined(self, best: Candidate) -> Discovery:
        """Leave unresolved what no test can confirm. The best guess becomes the runner-up."""
        found = self.found
        return replace(
            found,
            steps=(*found.steps, self.story.decline(found.unresolved)),
            warnings=(*found.warnings, *self._misfit_warnings(best)),
            runners_up=(RunnerUp(self.story.like(best.model, found.graph), 0.0),),
        )

    def _best(self) -> Candidate:
        if self.rules.knowledge.indicators_only:
            return self._best_with_indicators_only()
        if self.signal.rounded:
            # Rating scales fit no sparse graph exactly. At the plain price, edges among items would crowd out factors.
            factors = self._relate_factors()
            self.rules.measurement = None
            if _dispersion(factors) > 1:
                self.hill.start(next(iter(self.starts)))
                return self._charge_more(factors)
        return self._charge_more(self._climb_until_agreed())

    def _best_with_indicators_only(self) -> Candidate:
        """A free search where the data can guide one to a graph that fits, and otherwise the factor model."""
        if not self.signal.uninformative and _dispersion(best := self._climb_until_agreed()) == 1:
            return best
        return self._charge_more(self._relate_factors())

    def _climb_until_agreed(self) -> Candidate:
        """Climb from one start after another, until the best graph fits and a second climb or much work is done.

        An unidentifiable summit is more often a wrong turn than the truth, so only a second climb settles on one.
        """
        hill = self.hill
        feet = map(
            hill.connect, filter(None, map(hill.start, itertools.islice(self.starts, 2 if self.signal.scant else None)))
        )
        own = next(feet)
        # On a wide table each further start is dear, so a finished search that fits is climbed before any is made.
        trusted = not (self.found.unresolved or self.signal.uninformative) and _dispersion(own) == 1
        waiting = [own] if trusted and self.signal.columns > WIDE else [own, *itertools.islice(feet, 1)]
        if own.model.key != waiting[-1].model.key:
            waiting += itertools.islice(feet, 2 if self.starts.stalled else 1)
        # Work may run out, so the best start goes first. The graph on show has a head start.
        waiting.sort(key=lambda c: c.score - 3 * hill.price * (c is own))
        summits: list[Candidate] = []
        routes: list[tuple[int, int]] = []
        for foot in itertools.chain(waiting, feet):
            summits.append(hill.climb(foot))
            self.finished |= not hill.tired
            best = first_of_best(summits, 0.5)
            routes.append((foot.model.key, summits[-1].model.key))
            # Two climbs from one start are one opinion, unless that start needed no edit.
            sources = [source for source, summit in routes if summit == best.model.key]
            agreed = len(set(sources)) > 1 or sources.count(best.model.key) > 1
            settled = agreed or (hill.spent > _ENOUGH * hill.budget and not best.model.short)
            if hill.tired or self.signal.scant or (settled and _dispersion(best) == 1):
                break
        shown = own.path[0]
        return shown if not self.found.unresolved and shown.score < best.score + _CHANCE * hill.price else best

    def _relate_factors(self) -> Candidate:
        """Keep the factor model's loadings, and find only the edges among its latents.

        That model is built for tables that no sparse graph fits exactly, where a free search chases small misfits.
        """
        model = self.starts.factors()
        self.rules.measurement = frozenset(edge for edge in model.edges if edge[1] < model.columns)
        self.hill.budget += self.hill.spent
        foot = self.hill.start(model)
        assert foot, "positive residual variances always give a first fit"
        best = self.hill.climb(self.hill.connect(foot))
        self.finished = not self.hill.tired
        return best

    def _charge_more(self, best: Candidate) -> Candidate:
        """Where no graph fits exactly, χ² overstates the evidence for each edge: scale it, as in quasi-likelihood."""
        if (dispersion := _dispersion(best)) == 1:
            return best
        hill = self.hill
        hill.charge_more(dispersion)
        hill.budget = max(hill.budget, hill.spent + hill.budget / 5)
        reached = (c for c in hill.seen.values() if self.rules.allow(c.model) and (c.before is None or c.gain > 0.5))
        return hill.climb(first_of_best([hill.seen[best.model.key], *reached], 0.5))

    def _warnings(self, best: Candidate) -> Iterator[str]:
        model, limits = best.model, self.rules.limits
        if not self.finished:
            yield "Refinement reached its limit on work before it had tried every edit: a better graph may exist."
        yield from self._misfit_warnings(best)
        # A limit may have bound the search if the graph reaches it, and the phases or the fit asked for more.
        if self.found.warnings or _dispersion(best) > 1:
            if any(self.rules.excess_parents(model, node) == 0 for node in model.nodes):
                yield f"The limit on parents (max_parents = {limits.max_parents}) may have bound the search."
            if any(len(model.unit[node]) == limits.max_unit_size for node in model.latents):
                yield f"The limit on unit size (max_unit_size = {limits.max_unit_size}) may have bound the search."

    def _misfit_warnings(self, best: Candidate) -> Iterator[str]:
        if (dispersion := _dispersion(best)) > 1:
            yield (
                f"No graph that was tried fits the covariances exactly: at best, χ² is {dispersion:.1f} times its "
                "degrees of freedom. Small effects are left out."
            )
            if 2 * len(members(self.found.unresolved)) > best.model.columns and not self.signal.uninformative:
                yield NOT_LINEAR.format("the phases could place few of the columns, and no graph fits")


def _dispersion(candidate: Candidate) -> float:
    """χ² per degree of freedom where the covariances reject the graph, and otherwise 1."""
    solution = candidate.fitted.solution
    columns = solution.structure.measured
    df = columns * (columns + 1) // 2 - free_parameters(solution.structure)
    return solution.chi2 / df if df > 0 and chdtrc(df, solution.chi2) < _EXACT else 1.0
