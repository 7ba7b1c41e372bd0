"""Monotone relations, with latents. Only rank correlations of some size are trusted."""

from collections.abc import Iterator
from typing import ClassVar

from engine.core.diagnostics import Diagnostic
from engine.polingam.state import WIDE
from engine.polingam.steps import Method
from engine.search.climb.bends import bends
from engine.search.climb.cumulants import Covariances, Cumulants
from engine.search.climb.restarts import climb_until_agreed
from engine.search.climb.structure import Solution
from engine.search.part import TOLERANCE, Part
from engine.search.readings.base import Stage
from engine.search.readings.climbed import Climbed
from engine.search.readings.network import APPROXIMATE, BY_RANKS

_CURVED_TOLERANCE = 0.07
"""Slight nonlinearity produces only slight spurious links, so the tolerance can be smaller."""


class Approximate(Climbed):
    method: ClassVar[Method] = "approximate"

    def __init__(self, part: Part) -> None:
        super().__init__(part)
        score = part.score(Covariances(part.ranks.correlation, part.ranks.rows), TOLERANCE)
        starts = self._prepare(score, "Searching the correlations")
        each = [starts.tree(), starts.ordered(), starts.factors()]
        each += [starts.shown(part.phases)] if part.size <= WIDE else []
        self.best = climb_until_agreed(self.climber, each, len(each), patient=True)

    def stages(self) -> Iterator[Stage]:
        yield BY_RANKS
        yield from super().stages()

    def warnings(self) -> Iterator[Diagnostic]:
        yield APPROXIMATE
        yield from super().warnings()


class Curved(Approximate):
    """Each edge may bend a little. The third cumulants then show directions, although no linear graph explains them."""

    method = "curved"

    def __init__(self, part: Part) -> None:
        self.part, data, rough = part, Cumulants(part.raw), part.read(Approximate).best.dag

        def unexplained(solution: Solution) -> float:
            return max(data.skew - float(bends(data, solution).explained[0]), 0) / 2

        ranks = Covariances(part.ranks.correlation, part.ranks.rows)
        starts = self._prepare(
            part.score(ranks, _CURVED_TOLERANCE, unexplained, further_latent=0.5), "Bending the edges", 0.5
        )
        each = [starts.given(rough, "the graph that the rank correlations suggest")]
        each += [starts.shown(part.phases)] if part.size <= WIDE else []
        self.best = climb_until_agreed(self.climber, each, len(each), patient=True)
