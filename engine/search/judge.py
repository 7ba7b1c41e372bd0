"""What the score alone may not settle: near-ties, and graphs that join units which the phases could not."""

from collections.abc import Sequence

from engine.gin import OracleTest, SampleTest
from engine.polingam.directions import Checks
from engine.polingam.search import search
from engine.polingam.state import Style
from engine.search.climb import Candidate, Climber
from engine.search.story import Story

_TIES = 4
_ROTATION = 2
"""How many edges a true unit of two latents can lose at no cost in χ², by turning its axes."""


class Judge:
    """Each `ranked` has the best graph first."""

    def __init__(self, hill: Climber, story: Story, test: SampleTest) -> None:
        self._hill, self._story, self._test = hill, story, test

    def least_refuted(self, ranked: Sequence[Candidate]) -> Candidate:
        """Between graphs that fit about equally well, the GIN tests decide."""

        def refuted(candidate: Candidate) -> int:
            return sum(d.refuted for d in Checks(self._story.sketch(candidate.model), self._test).directions())

        ties = [c for c in ranked[:_TIES] if c.score < ranked[0].score + self._hill.price]
        return min(ties, key=refuted) if len(ties) > 1 else ranked[0]

    def sparser(self, best: Candidate, ranked: Sequence[Candidate]) -> Candidate | None:
        """An unidentifiable graph that is clearly better once every edge costs the same, if there is one.

        The score favours whole units and identifiable latents, and may buy them with edges that the data do not need.
        """
        price = self._hill.price

        def plain(candidate: Candidate) -> float:
            return candidate.score - price * (candidate.model.cost - candidate.model.parameters)

        rival = min((c for c in ranked if c.model.short), key=plain, default=best)
        return rival if plain(rival) < plain(best) - _ROTATION * price else None

    def confirms(self, best: Candidate) -> bool:
        """Would the phases find this graph if it were true, by tests that the data do not plainly reject?"""
        oracle, hill = OracleTest(self._story.sketch(best.model)), self._hill
        ideal = search(oracle, hill.rules.limits, progress=hill.report, style=Style(rivals=False))
        relied_on = (evidence.test for step in ideal.steps for evidence in step.tests if evidence.test.holds)
        return not ideal.unresolved and all(self._test(t.z, t.y).p_value > self._test.alpha**2 for t in relied_on)
