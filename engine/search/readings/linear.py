"""Linear relations and independent noises, as PO-LiNGAM assumes. The higher cumulants then show directions."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from engine.core.graph import Edge
from engine.gin import FastTest
from engine.polingam.directions import Checks, Direction
from engine.polingam.state import WIDE
from engine.polingam.steps import Method
from engine.search.climb.bends import nonlinearity
from engine.search.climb.climber import Candidate
from engine.search.climb.cumulants import Cumulants
from engine.search.climb.restarts import climb_until_agreed, without_idle_edges
from engine.search.climb.starts import Start, Starts
from engine.search.columns import Columns
from engine.search.part import Part
from engine.search.readings.base import Features, verdicts
from engine.search.readings.climbed import Climbed

_CUT_TOLERANCE = 0.07
"""What lies behind a column of few levels is taken to be normal, which is only nearly true."""
_STRONG = 0.04
"""How much less ranks explain than values where effects are strong and far from Gaussian. For modest effects it is
about 0.01.
"""
_STRAIGHT, _BENT = 0.6, 2.0
"""A second climb is tried only if `nonlinearity` lies between these. Below, the first graph explains all. Above, no
graph will.
"""


class Linear(Climbed):
    method: ClassVar[Method] = "linear"
    columns: Columns

    def __init__(self, part: Part) -> None:
        super().__init__(part)
        self.columns = part.raw.cutting(part.ranks.cut) if part.ranks.cut else part.raw
        strong, wide, finished = part.gain_of_ranks < -_STRONG, part.size > WIDE, not part.phases.unresolved
        starts = self._linear("Refining the graph", strong, effort=2 if strong else 1)
        others = starts.phases(self.test, None if self.columns.cut else part.phases)

        def each() -> Iterator[Start]:
            yield starts.shown(part.phases)
            if strong and wide:
                # On a wide table the budget runs out, and in this case the phases give the better starts.
                yield from others
            yield from (start() for start in (starts.tree, starts.factors, starts.ordered))
            yield from others

        def enough(best: Candidate) -> bool:
            return not strong and not wide and self._nonlinearity(best) < _STRAIGHT

        def hopeless(best: Candidate) -> bool:
            return not strong and self._hopeless(best)

        # On a wide table each further start is costly, so a finished run of the phases is climbed before any other is
        # made.
        at_once = 1 if finished and wide and strong else 4 + (strong and wide)
        self.best = climb_until_agreed(
            self.climber, each(), at_once, first_stands=finished, enough=enough, hopeless=hopeless
        )
        # Where effects are strong, some run of the phases finds a true unit of two latents.
        if strong and self.best.dag.twins and not finished and starts.stalled and all(starts.stalled for _ in others):
            self.best = without_idle_edges(self.climber, self.best)

    def _linear(self, what: str, strong: bool = False, effort: float = 1) -> Starts:
        """The cumulants can confirm a unit of several latents, so its penalty is raised only where a true one would be
        confirmed.
        """
        costs = {} if strong else {"further_latent": 0.0}
        score = self.part.score(Cumulants(self.columns), _CUT_TOLERANCE * bool(self.columns.cut), None, **costs)
        return self._prepare(score, what, effort)

    def _nonlinearity(self, candidate: Candidate) -> float:
        assert isinstance(self.climber.data, Cumulants)
        return nonlinearity(self.climber.data, candidate.fitted.solution)

    def _hopeless(self, candidate: Candidate) -> bool:
        return self._nonlinearity(candidate) > _BENT

    @cached_property
    def test(self) -> FastTest:
        """On the columns as they are read."""
        given = self.part.test
        same = self.columns is self.part.raw and given.x.shape == self.columns.values.shape
        return given if same and isinstance(given, FastTest) else FastTest(self.columns.frame(), given.alpha)

    @cached_property
    def _directions(self) -> list[Direction]:
        return Checks(self.best.dag.graph(self.part.names, expanded=True), self.test).directions()

    def features(self) -> Features:
        fitted, against = self.best.fitted, [verdicts(one).get("GIN against", 0) for one in self._directions]
        return super().features() | {
            "nonlinearity": math.log(max(self._nonlinearity(self.best), 0.3) / 0.3),
            "GIN failures": sum(against) / max(len(against), 1),
            "noise explained": math.asinh(max(fitted.chi2 - fitted.misfit, 0) / self.part.size / 10),
        }

    def evidence(self) -> dict[Edge, Features]:
        found = super().evidence()
        for direction in self._directions:
            for edge in direction.edges & found.keys():
                found[edge] |= verdicts(direction)
        return found
