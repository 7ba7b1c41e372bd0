"""One part of a table, with all that its readings share. Each thing is worked out when it is first needed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from engine.core.numbers import MOST_LEVELS, Numbers
from engine.core.progress import Progress
from engine.gin import SampleTest, sample_test
from engine.polingam.remedies import CAUTIOUS
from engine.polingam.search import search
from engine.polingam.state import WIDE, Limits
from engine.polingam.steps import Discovery
from engine.search.climb.cumulants import Covariances
from engine.search.climb.prior import Prior
from engine.search.climb.rules import Rules
from engine.search.climb.score import Misfit, Score
from engine.search.columns import Columns
from engine.search.gaps import whole_rows
from engine.search.knowledge import Knowledge

TOLERANCE = 0.1
"""Where relations are not linear, partial correlations of about this size arise with no link behind them."""
MAX_ROWS = 100_000
"""Of a longer table, the search reads a random sample."""
_FEW_CUT = 8
"""Columns of few levels. Up to this many, each is tried both as it is and as cut from a continuous variable."""

T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    knowledge: Knowledge = field(default_factory=Knowledge)
    limits: Limits = field(default_factory=Limits)
    test: str = "fast"
    alpha: float | None = None
    score: type[Score] = Score
    prior: Prior = Prior()
    nonlinear: bool = True
    """Whether dependence without correlation counts as a link."""


class Part:
    def __init__(self, numbers: Numbers, options: Options, progress: Progress) -> None:
        self.numbers, self.options, self._progress, self._done = numbers, options, progress, 0.0
        self.frame = numbers.frame.iloc[Columns.of(numbers.frame).lottery.argsort()[:MAX_ROWS]]
        """The rows in a random order, which does not depend on their order in the table."""
        self.raw = Columns.of(self.frame)
        self.names, self.size = self.raw.names, len(self.raw.names)
        self.coarse = [i for i, name in enumerate(self.names) if numbers.kinds[name] != "continuous"]
        """The columns of few levels."""
        self.rules = Rules(self.names, options.knowledge.among(self.names), options.limits)
        self._readings: dict[object, object] = {}

    def read(self, reading: Callable[["Part"], T]) -> T:
        """The part under this reading, which is searched only once."""
        if reading not in self._readings:
            self._readings[reading] = reading(self)
        return cast(T, self._readings[reading])

    def has_read(self, reading: type) -> bool:
        return reading in self._readings

    @property
    def has_phases(self) -> bool:
        """Whether PO-LiNGAM's phases are quick on this part, or have been run already."""
        return self.size <= WIDE or "phases" in vars(self)

    def report(self, what: str) -> Progress:
        """Each stage takes half of what is left, as it is not known how many will be needed."""
        start, self._done = self._done, (1 + self._done) / 2
        return lambda share, _: self._progress(start + (1 - start) * min(share, 1) / 2, what)

    def score(self, data: Covariances, tolerance: float = 0.0, more: Misfit | None = None, **costs: float) -> Score:
        """With these `costs` in place of the prior's. Knowledge of columns implies that they cause one another."""
        costs |= {"cause": 0, "root_cause": 0} if self.rules.names_columns else {}
        return self.options.score(data, replace(self.options.prior, **costs), tolerance, more)

    @cached_property
    def test(self) -> SampleTest:
        return sample_test(self.options.test, whole_rows(self.numbers).frame, self.options.alpha)

    @cached_property
    def phases(self) -> Discovery:
        return search(self.test, self.options.limits, CAUTIOUS, self.report("Running the phases"))

    @cached_property
    def scores(self) -> Columns:
        """The normal scores of the ranks."""
        return self.raw.by_ranks()

    @cached_property
    def gain_of_ranks(self) -> float:
        """How much more the columns explain of one another as ranks than as values, in log variance for each column.

        A nonlinear transform weakens correlations. So do normal scores, if the table was linear as it stood.
        """
        raw, ranks = (np.linalg.slogdet(columns.correlation)[1] for columns in (self.raw, self.scores))
        return float(raw - ranks) / self.size

    @cached_property
    def ranks(self) -> Columns:
        """Normal scores, with a column of few levels read as cut from a continuous one unless that fits worse.

        Among many ratings all correlations are weakened alike, which makes no false link, and so none is cut.
        """
        # Adjusting a column spreads out its levels, and then they can no longer be treated as thresholds.
        cut = {i for i in self.coarse if self.numbers.frame[self.names[i]].nunique() <= MOST_LEVELS}
        if not cut or len(cut) > max(_FEW_CUT, self.size / 2):
            return self.scores
        plain, behind = self.scores.correlation, self.scores.cutting(cut).correlation
        price = self.score(Covariances(plain, self.scores.rows), TOLERANCE).price

        def misfit(some: set[int]) -> float:
            matrix = behind if some == cut else self.scores.cutting(some).correlation
            return self.rules.order_search(matrix, self.scores.rows, price).run()[1]

        kept, lowest = cut, misfit(cut)
        for some in [{i} for i in sorted(cut)] if len(cut) <= _FEW_CUT else [cut]:
            if (other := misfit(kept - some)) < lowest - price / 2:
                kept, lowest = kept - some, other
        return self.scores.cutting(kept)
