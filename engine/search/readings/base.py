"""What every reading of a table gives."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, NamedTuple

from engine.core.diagnostics import Diagnostic
from engine.core.graph import Edge, Graph
from engine.polingam.directions import Direction
from engine.polingam.steps import Action, Method, RunnerUp, Transform
from engine.search.climb.score import edge_price
from engine.search.part import TOLERANCE, Part

Features = dict[str, float]
"""Figures by name, as the fitted tables of `confidence` know them. One that is left out counts as 0."""


class Stage(NamedTuple):
    """One step on the way to a reading's graph. Latents have `latent_name`s, in `why` too."""

    action: Action
    why: str
    graph: Graph | None = None


class Fit(NamedTuple):
    """How a graph fits the correlations. This is the same measure under every reading."""

    chi2: float
    parameters: float
    rows: int


class Reading(ABC):
    """A set of assumptions, and the best graph under them. Making one searches the part."""

    method: ClassVar[Method]
    fewest: ClassVar[int] = 2
    """The fewest columns that it needs."""
    affordable: ClassVar[float] = math.inf
    """Well past this many columns the reading is slow, and is searched only if its predicted merit is much the best."""
    transforms: tuple[Transform, ...] = ()

    def __init__(self, part: Part) -> None:
        self.part = part

    @abstractmethod
    def stages(self) -> Iterator[Stage]:
        """The steps by which the graph was reached."""

    @cached_property
    def graph(self) -> Graph:
        return [stage.graph for stage in self.stages() if stage.graph][-1]

    @abstractmethod
    def features(self) -> Features:
        """How well the assumptions hold."""

    @abstractmethod
    def evidence(self) -> dict[Edge, Features]:
        """What the search learned of each edge."""

    def warnings(self) -> Iterator[Diagnostic]:
        return iter(())

    def runners_up(self) -> list[RunnerUp]:
        return []

    def _of_fit(self, fit: Fit) -> Features:
        size = self.part.size
        excess = max(fit.chi2 - max(math.comb(size, 2) - fit.parameters, 0), 0)
        price = edge_price(fit.rows, size)
        return {
            "BIC": (fit.chi2 / price + fit.parameters) / size,
            "tolerant BIC": (fit.chi2 / (price + fit.rows * TOLERANCE**2) + fit.parameters) / size,
            "misfit": math.asinh(excess / size / 2),
            "misfit per row": math.asinh(100 * excess / size / fit.rows),
            "density": fit.parameters / size - 1,
        }


def strength(chi2: float) -> float:
    """A χ² as a feature. It grows in proportion at first, and then as a logarithm, since a model may be wrong."""
    return math.asinh(min(chi2, 200) / 4)


def verdicts(direction: Direction) -> Features:
    """Of the GIN tests of an edge and of its reverse."""
    tests = {"GIN against": direction.forward, "GIN against reverse": direction.reverse}
    found = {name: -math.log10(max(one.test.p_value, 1e-10)) for name, one in tests.items() if one}
    return {name: max(value - 1, 0) / 3 for name, value in found.items()}
