"""No hidden cause: the best causal order of the columns. It is quick, and the other readings must beat it."""

from collections.abc import Iterator
from typing import ClassVar

from engine.core.diagnostics import Diagnostic
from engine.core.graph import Edge
from engine.polingam.state import WIDE
from engine.polingam.steps import Method
from engine.search.climb.cumulants import Covariances
from engine.search.climb.dag import Dag
from engine.search.columns import Columns
from engine.search.part import TOLERANCE, Part
from engine.search.readings.base import Features, Fit, Reading, Stage, strength

BY_RANKS = Stage("transform", "A linear model of the values does no better here than the ranks, so those are searched.")
APPROXIMATE = Diagnostic(
    "This graph comes from the columns' ranks, since a linear model did no better. Some relations may be nonlinear, so "
    f"links under a partial correlation of about {TOLERANCE} are left out.",
    "approximate",
)


class Network(Reading):
    method: ClassVar[Method] = "correlations"
    fewest = WIDE
    """In a narrower table, the linear reading starts from this graph and improves on it."""
    _tolerance = 0.0

    def __init__(self, part: Part) -> None:
        super().__init__(part)
        correlation, rows = self.columns.correlation, self.columns.rows
        price = part.score(Covariances(correlation, rows), self._tolerance).price
        self._search = part.rules.order_search(correlation, rows, price)
        edges, score = self._search.run(
            self._start(), thorough=bool(self._tolerance), report=part.report("Ordering the columns")
        )
        self.fit = Fit(score - price * len(edges), len(edges), rows)
        self.dag = Dag(part.size, edges)
        if not part.rules.knowledge.indicators_only:
            self.dag = part.rules.obedient(self.dag)

    @property
    def columns(self) -> Columns:
        return self.part.raw

    def _start(self) -> list[int] | None:
        return None

    def stages(self) -> Iterator[Stage]:
        why = "The search starts again from the best causal order of the columns. No latent explains them better."
        yield Stage("restart", why, self.dag.graph(self.part.names))

    def features(self) -> Features:
        return self._of_fit(self.fit)

    def evidence(self) -> dict[Edge, Features]:
        found, names = {}, self.part.names
        for (a, b), (link, direction) in self._search.margins(self.dag).items():
            found[names[a], names[b]] = {"link margin": strength(link), "margin": strength(direction)}
            found[names[a], names[b]]["cause margin"] = strength(link)
        return found


class RankNetwork(Network):
    method = "ranks"
    fewest = 2
    _tolerance = 1.2 * TOLERANCE
    """Without latents there are many weak links, and which of them are significant would depend on a few rows."""

    @property
    def columns(self) -> Columns:
        return self.part.ranks

    def _start(self) -> list[int]:
        return self.part.read(Network).dag.order

    def stages(self) -> Iterator[Stage]:
        yield BY_RANKS
        yield from super().stages()

    def warnings(self) -> Iterator[Diagnostic]:
        yield APPROXIMATE
