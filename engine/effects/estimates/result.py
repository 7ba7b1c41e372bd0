"""An estimated effect, and the results paragraph that reports it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from engine.core.diagnostics import Diagnostic
from engine.core.errors import and_list
from engine.core.graph import Edge, Graph
from engine.core.shown import Shown
from engine.effects.estimates.checks import Confounder
from engine.effects.estimates.estimator import Estimate
from engine.formats import charts
from engine.formats.figures import Figure
from engine.formats.panel import Panel

Method = Literal["adjustment", "whole graph", "order", "no path", "earlier", "unidentified"]

NOISY = "Adjusting for the noisy indicators"
REVERSED = "If the outcome comes first"

_OWN = ("Total effect", "Direct", "Indirect")
_MOST_NAMED = 12
_PLAIN_BEND = 1.5
"""Nonlinearity is reported beyond this many half-widths of its interval, which is about three standard errors."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Effect(Shown):
    """In the outcome's units, for one unit of the cause. Read `warnings` before trusting it."""

    cause: str
    outcome: str
    total: Estimate
    method: Method
    adjusted: tuple[str, ...]
    mediators: tuple[str, ...] = ()
    direct: Estimate | None = None
    """The part that passes through none of the `mediators`. None if there are none, or if it is not identified."""
    indirect: Estimate | None = None
    others: Mapping[str, Estimate] = field(default_factory=dict)
    """What other orders and simpler adjustments give, by their titles."""
    assumptions: tuple[str, ...] = ()
    """What was taken as known of a found graph's order, and why the interval spans some of the `others`."""
    ordered: Estimate | None = None
    """The effect given that the cause comes before the outcome, if that is open."""
    questions: tuple[Edge, ...] = ()
    """Pairs whose order is unknown. The pair whose answer would narrow the interval most comes first."""
    curved: Estimate | None = None
    """The effect if the covariates may act nonlinearly."""
    bend: Estimate | None = None
    """How much larger the effect is above the cause's median than below it."""
    robustness: float = math.nan
    """The partial R², with both the cause and the outcome, of an unmeasured confounder that would explain it away."""
    strongest: Confounder | None = None
    compared: Edge | None = None
    """The two values of a cause that is a category."""
    event: str = ""
    """The value whose share is the outcome, if that is a category."""
    scales: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The indicator whose unit each latent has."""
    graph: Graph = field(repr=False)
    """With marks on the cause, the outcome and what was adjusted for. A found one is turned to the order in use."""
    undetermined: tuple[Edge, ...] = field(default=(), repr=False)
    rows: int
    warnings: tuple[Diagnostic, ...] = ()

    @property
    def estimate(self) -> float:
        """NaN if the effect is not identified."""
        return self.total.value

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval. From a found graph, it spans those of all the orders that remain open."""
        return self.total.low, self.total.high

    @property
    def estimates(self) -> dict[str, Estimate]:
        """The rows of a forest plot: the effect and its parts, and then those that are there for comparison."""
        own = zip(_OWN, (self.total, self.direct, self.indirect), strict=True)
        every = (*own, *self.others.items(), ("Adjusting along curves", self.curved))
        return {title: one for title, one in every if one and one.known}

    @property
    def table(self) -> pd.DataFrame:
        """The same, with a mark on each `comparison`."""
        rows = {title: (*one, title not in _OWN) for title, one in self.estimates.items()}
        return pd.DataFrame.from_dict(rows, "index", columns=["estimate", "lower", "upper", "comparison"])

    def figure(self) -> Figure:
        """The forest plot, or the graph if there is no estimate."""
        if not self.estimates:
            return Figure.of(Panel.of_result(self.graph, undetermined=self.undetermined))
        texts = {title: self.spelled(one) for title, one in self.estimates.items()}
        return charts.forest(self.table, texts, f"Change in {self.outcome}, with 95% intervals")

    def _summary(self) -> str:
        return self.sentence

    def number(self, value: float) -> str:
        """With the digits that the narrowest interval supports."""
        half = min(
            (one.high - one.value for one in (self.total, *self.others.values()) if one.high > one.value), default=0.1
        )
        digits = max(0, 1 - math.floor(math.log10(half)))
        return f"{round(value, digits) + 0.0:,.{digits}f}".replace("-", "−")

    def spelled(self, one: Estimate) -> str:
        return f"{self.number(one.value)} ({self.number(one.low)} to {self.number(one.high)})"

    @property
    def sentence(self) -> str:
        """The answer."""
        cause, outcome = self.cause, self.outcome
        if self.method == "unidentified":
            return f"The effect of {cause} on {outcome} cannot be told from this table."
        if self.method == "earlier":
            return f"Changing {cause} does nothing to {outcome}, as {outcome} comes first."
        if self.method == "no path":
            return f"This graph assumes that changing {cause} does nothing to {outcome}: no causal path joins them."
        if self.ordered and self.ordered.low * self.ordered.high > 0:
            return (
                f"If {cause} comes before {outcome}, {self._change(self.ordered)}. "
                "The data also allow the reverse order, under which the effect is zero."
            )
        said = self._change(self.total)
        return f"{said[0].upper()}{said[1:]}."

    def _change(self, one: Estimate) -> str:
        cause, outcome = (
            n + f" (on the scale of {self.scales.get(n)})" * (n in self.scales) for n in (self.cause, self.outcome)
        )
        change = (
            "changing {} from {} to {}".format(cause, *self.compared) if self.compared else f"one more unit of {cause}"
        )
        outcome = f"the share of “{self.event}” in {outcome}" if self.event else outcome
        value, low, high = map(self.number, (-one.value, -one.high, -one.low) if one.high < 0 else one)
        if one.low <= 0 <= one.high:
            return f"{change} may do nothing to {outcome}: the estimate is {value} (95% interval {low} to {high})"
        return f"{change} {'raises' if one.low > 0 else 'lowers'} {outcome} by {value} (95% interval {low} to {high})"

    @property
    def basis(self) -> str:
        """What the answer rests on."""
        return " ".join(self._basis())

    def _basis(self) -> Iterator[str]:
        latents = [name for name in self.adjusted if name in self.graph.latents]
        rows, adjusted = f"{self.rows:,} rows", _some(self.adjusted)
        yield from {
            "adjustment": [f"It comes from {rows}, adjusted for {adjusted}, as the graph calls for."],
            "order": [
                f"It comes from {rows}, adjusted for what may come before the cause: {adjusted}."
                if self.adjusted
                else f"It comes from {rows}, with no adjustment, as nothing is likely to come before the cause."
            ],
            "whole graph": [
                f"No adjustment blocks the biasing paths, so it comes from fitting the graph to {rows}.",
                "It depends on every link that the graph leaves out.",
            ],
            "earlier": [
                "That order is one that you gave, or else one that the search claims.",
                "If the search is wrong, a time order overrules it.",
            ],
            "no path": [f"To estimate the effect, give the graph an arrow from {self.cause} to {self.outcome}."],
        }.get(self.method, ())
        if latents and (noisy := self.others.get(NOISY)):
            yield (
                f"{and_list(latents)} {'are' if latents[1:] else 'is'} fitted as latent. Adjusting for the noisy "
                f"indicators instead would have given {self.number(noisy.value)}."
            )
        if self.method == "order":
            yield from self.assumptions
        if self.direct and self.indirect:
            through = f"{self.spelled(self.indirect)} passes through {_some(self.mediators)}"
            yield f"Of the effect, {through}, and {self.spelled(self.direct)} is direct."

    @property
    def bends(self) -> bool:
        """Whether a check speaks against linear relations."""
        return self._cause_bends or self._covariates_bend

    @property
    def _cause_bends(self) -> bool:
        return self.bend is not None and abs(self.bend.value) > _PLAIN_BEND * (self.bend.high - self.bend.value)

    @property
    def _covariates_bend(self) -> bool:
        """Whether nonlinear covariates would move the estimate by more than a standard error."""
        return (
            self.curved is not None
            and abs(self.curved.value - self.estimate) > (self.curved.high - self.curved.low) / 4
        )

    @property
    def linearity(self) -> str:
        """The assumption of straight lines, and what became of its checks."""
        if self.method in ("no path", "earlier", "unidentified"):
            return ""
        said = ["The estimate assumes linear relations, with the same effect for everyone."]
        if self.bend and self._cause_bends:
            said.append(
                f"That fails for {self.cause}: above its median the slope differs by {self.spelled(self.bend)} from "
                "that below, so the estimate is only an average."
            )
        elif self.bend:
            said.append(f"The slope shows no clear change at the median of {self.cause}.")
        if self.curved and self._covariates_bend:
            said.append(
                f"If the covariates may act nonlinearly, it moves to {self.spelled(self.curved)}, which is safer."
            )
        elif self.curved:
            said.append(f"If the covariates may act nonlinearly, it hardly moves ({self.number(self.curved.value)}).")
        elif not self.bend and (self.method == "whole graph" or self.graph.latents):
            said.append("That has not been checked here.")
        return " ".join(said)

    @property
    def fragility(self) -> str:
        """How strong an unmeasured confounder would have to be, beside the strongest measured one."""
        if math.isnan(self.robustness):
            return ""
        said = (
            f"To explain the estimate away, an unmeasured confounder would have to explain {_share(self.robustness)} "
            f"of what is left unexplained in both {self.cause} and {self.outcome}."
        )
        if one := self.strongest:
            name = one.name + " (by its indicators)" * (one.name in self.graph.latents)
            said += f" The strongest measured one, {name}, explains {_share(one.cause)} and {_share(one.outcome)}."
        return said

    @property
    def paragraph(self) -> str:
        """For the results section of a paper."""
        return " ".join(filter(None, (self.sentence, self.basis, self.linearity, self.fragility)))


def _some(names: Sequence[str]) -> str:
    return and_list(names, _MOST_NAMED) or "nothing"


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{share:.1%}" if share >= 0.0005 else "under 0.1%"
