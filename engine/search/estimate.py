"""Choose how to read a table, and find its graph.

The readings are tried from the one that assumes most, and tells most, to the one that assumes least:

1. *Linear*, as it is. The score uses the higher cumulants, which show directions.
2. Linear once some columns are *straightened*.
3. *Approximate*: only rank correlations are trusted, and only where they are sizeable.

A questionnaire gets a *measurement* model, unless a linear graph explains it or edges among its items fit far better.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from engine.core.numbers import MOST_LEVELS, Kind
from engine.core.progress import Progress
from engine.gin import FastTest, SampleTest
from engine.polingam.cautions import Signal
from engine.polingam.remedies import CAUTIOUS
from engine.polingam.search import search
from engine.polingam.state import MOST_COLUMNS, WIDE
from engine.polingam.steps import Discovery, Method
from engine.search.bends import bends, curves
from engine.search.climb import Candidate, Climber
from engine.search.cumulants import Cumulants
from engine.search.dag import Dag
from engine.search.hierarchy import Hierarchy
from engine.search.measurement import Measurement, has_total
from engine.search.outcome import Climbed, bend_of, best_turned, bic, measures
from engine.search.reading import Reading
from engine.search.restarts import climb_until_agreed, without_idle_edges
from engine.search.rules import Rules
from engine.search.scores import Score
from engine.search.starts import Start, Starts
from engine.search.transforms import straighten

TOLERANCE = 0.1
"""Where relations are not linear, partial correlations of about this size arise with no link behind them."""
_BUDGET = 5500
"""In the units of `Climber.spent`: a few seconds. It grows with the columns past 30."""
_VERY_WIDE = 40
"""Columns. Past this many, a table that looks like a questionnaire is spared the free search."""
_STRAIGHTENED = range(4, _VERY_WIDE + 1)
"""Columns. Fewer put too few constraints on the curves."""
_SUSPECT, _UNTRUSTED, _BENT, _PLAINLY_BENT = 0.8, 1.0, 1.3, 3.0
"""What a term for a bend or a curve removes of the misfit, on average. On linear tables it is about 0.4."""
_CONVINCING = 0.6
"""Below this, a second climb seldom finds a better graph of modest effects."""
_SHORT = 1000
"""Rows. With fewer, and modest effects, a unit of two latents can absorb most of a bend."""
_DISTORTED, _UNDISTORTED = 0.015, 0.1
"""Gains and losses of ranks past which a table is suspect, or above suspicion."""
_STRONG = 0.04
"""The loss of ranks past which effects are strong and far from Gaussian. Modest ones lose about 0.01."""
_EARNED = 1.0
"""In parameters: what a latent must gain beyond its price, where it could stand in for a bend."""
_PILED = 2.5
"""In parameters. A true unit of two latents leaves the ranks' graph ahead by one or two."""
_NEAR = 3
"""In parameters: how far a graph may trail on the correlations, and still be chosen for its bends."""
_SLIGHT, _MILD = 0.01, 0.03
"""The mean square of the third cumulants that such bends leave unexplained, beyond twice their noise of 6/n."""
_SMALL_TABLE_DOUBT, _EXACT_FIT_DOUBT = 0.12, 0.015
"""The most, in χ² a row, by which a small table's measurement model may trail a free graph, and one that fits."""
_TRIED_BOTH_WAYS = 8
"""Columns of few levels."""


class Estimator:
    def __init__(
        self,
        raw: Reading,
        kinds: Mapping[str, Kind],
        test: SampleTest,
        signal: Signal,
        rules: Rules,
        progress: Progress,
    ) -> None:
        self.raw, self.test = raw, test
        self.phases: Discovery | None = None
        """The run of PO-LiNGAM on `test`. A wide table may be spared it."""
        self.shown, self.names = Dag(len(raw.columns), frozenset()), dict[int, str]()
        """Its graph, and the names of that graph's latents."""
        self.signal, self.rules, self._progress = signal, rules, progress
        self.coarse = [i for i, name in enumerate(raw.columns) if kinds[name] != "continuous"]
        self.size = len(raw.columns)
        self._done = 0.0

    def best(self) -> Climbed | Measurement | Hierarchy:
        if self.size > _VERY_WIDE and (found := self._by_parts()):
            return found
        if self.size <= _VERY_WIDE or (self._strong and not self.signal.uninformative):
            self.phases = search(self.test, self.rules.limits, CAUTIOUS, self._report("Running the phases"))
            self.shown, self.names = self.rules.numbered(self.phases.graph)
        return self._as_a_whole()

    def _by_parts(self) -> Measurement | Hierarchy | None:
        """What a wide table allows without any fit of a whole graph."""
        signal, rules, too_wide = self.signal, self.rules, self.size > MOST_COLUMNS
        if not too_wide and (signal.rounded or signal.scant or rules.names_columns):
            return None
        self._report("Grouping the columns")(0, "")
        reading = self.raw.by_ranks() if self.distorted else self.raw
        found = Hierarchy(reading.correlation, reading.rows, rules.constrained, signal.rounded)
        return found if too_wide or found.whole else None

    @property
    def distorted(self) -> bool:
        return self.signal.rounded or self._gain_of_ranks > _DISTORTED

    @property
    def _strong(self) -> bool:
        return self._gain_of_ranks < -_STRONG

    @property
    def _finished(self) -> bool:
        """Have the phases placed every unit?"""
        return self.phases is not None and not self.phases.unresolved

    def _as_a_whole(self) -> Climbed | Measurement:
        signal, only = self.signal, self.rules.knowledge.indicators_only
        plain = signal.rounded or signal.scant
        if (only and plain) or ((signal.rounded or self._too_wide) and self._questionnaire):
            return self.measurement
        if plain:
            found = self._correlational("correlations", self.ranks if self.coarse else self.raw, 0)
            return self._or_factors(found if found.climber.fits(found.best) else self._approximate)
        linear = self._linear()
        undistorted = self._gain_of_ranks < -_UNDISTORTED
        fits = linear.bend < _SUSPECT and not linear.refuted and linear.climber.fits(linear.best)
        if fits and not self._mimics(linear) and self._distortion(linear) < _DISTORTED:
            doubtful = signal.gaussian or (self.size > WIDE and not undistorted)
            if signal.rows < _SHORT and linear.best.dag.twins and linear.bend > _CONVINCING and not self._strong:
                linear = replace(linear, doubted=True)
            return self._or_factors(linear) if doubtful else linear
        concise = not linear.dense and linear.best.dispersion == 1 and linear.bend < _SUSPECT
        # A tangle tells against a linear table only if the search had the work to undo it.
        tangled = linear.tangled and (linear.climber.finished or self.size <= WIDE)
        if undistorted and not tangled and (concise or not linear.refuted or self._beats_ranks(linear)):
            linear = replace(linear, doubted=linear.bend > _BENT)
            return self._or_factors(linear) if only else linear
        if self.size > WIDE and self._questionnaire and (only or not undistorted):
            return self.measurement
        found = self._straightened(linear) or (linear if self._stands(linear) else self._curved(linear))
        if found is linear and linear.bend > _UNTRUSTED:
            found = replace(linear, doubted=True)
        return found if found.method == "straightened" and not only else self._or_factors(found)

    @cached_property
    def _gain_of_ranks(self) -> float:
        """How much more the columns explain of one another by their ranks, in log variance for each column.

        A distortion weakens correlations, and so do normal scores where the table was linear as it stood.
        """
        raw, ranks = (np.linalg.slogdet(reading.correlation)[1] for reading in (self.raw, self.raw.by_ranks()))
        return float(raw - ranks) / self.size

    def _distortion(self, linear: Climbed) -> float:
        """The gain of ranks, less what leaving out the outliers gains as well."""
        trimming = np.linalg.slogdet(self.raw.correlation)[1] - linear.climber.data.log_determinant
        return self._gain_of_ranks - max(float(trimming), 0) / self.size

    def _beats_ranks(self, linear: Climbed) -> bool:
        """Even at the high price of the search on ranks?"""
        rough = self._approximate
        return bic(linear, rough.climber.price) < bic(rough, rough.climber.price)

    def _mimics(self, linear: Climbed) -> bool:
        """Has the search piled up untestable latents, which can pass for bends, where ranks need far fewer edges?"""
        dag, price = linear.best.dag, linear.climber.price
        if self._strong or self.size > WIDE or len(dag.short) + max(dag.twins - 1, 0) < 2:
            return False
        return bic(linear, price) > bic(self._approximate, price) + _PILED * price

    def _stands(self, linear: Climbed) -> bool:
        """Is a suspect linear graph still the better account? A dense one can mimic bends and curves."""
        rough = self._approximate
        if linear.refuted:
            return linear.bend < _BENT and self._beats_ranks(linear)
        price = linear.climber.price
        return linear.bend < _BENT and bic(linear, price) < bic(rough, price) + price / 2

    def _or_factors(self, found: Climbed) -> Climbed | Measurement:
        best = found.best
        if self.rules.knowledge.indicators_only:
            return found if best.dispersion < 2 and not self.signal.gaussian else self.measurement
        if measures(best.dag) and best.dispersion == 1:
            return found
        wide, measurement = self.size > WIDE, self.measurement
        chi2, parameters = best.fitted.chi2, len(best.dag.edges) - len(best.dag.confounders)
        exact = found.method == "linear" and best.dispersion == 1 and not wide
        doubt = _EXACT_FIT_DOUBT if exact else _SMALL_TABLE_DOUBT * max(self.size / 10, 1)
        preferred = measurement.plausible(strictly=not wide) and measurement.competes(chi2, parameters, doubt)
        return measurement if preferred and not self.rules.required else found

    @property
    def _too_wide(self) -> bool:
        """For a free search to be worth its time, or to have the rows that it needs?"""
        if self.signal.scant:
            return self.size > WIDE
        return self.size > _VERY_WIDE and not self._finished

    @cached_property
    def _questionnaire(self) -> bool:
        if self.rules.knowledge.indicators_only:
            return True
        return (
            not self.rules.required
            and self.measurement.plausible(strictly=False)
            and self.measurement.competes_with_edges(self.rules.limits.max_parents)
        )

    @cached_property
    def measurement(self) -> Measurement:
        # A total is a sum of its items' values, and not of their ranks.
        as_it_is = (self.signal.gaussian and not self.signal.rounded) or has_total(self.raw)
        reading = self.raw if as_it_is else self.raw.by_ranks()
        return Measurement(reading, not self.rules.constrained, self._report("Looking for factors"))

    @cached_property
    def ranks(self) -> Reading:
        """Normal scores. A column of few levels is read as cut from a continuous one, unless that fits worse."""
        scores = self.raw.by_ranks()

        def misfit(cut: set[int]) -> float:
            price = Score.of_correlations(scores, TOLERANCE).price
            return self.rules.order_search(scores.cutting(cut).correlation, scores.rows, price)[1]

        # Adjusting a column shifts its steps apart, and then they can no longer be read as cuts.
        cut = {i for i in self.coarse if pd.Series(self.raw.values[i]).nunique() <= MOST_LEVELS}
        if not cut:
            return scores
        margin = Score.of_correlations(scores, TOLERANCE).price / 2
        lowest = misfit(cut)
        for some in [{i} for i in self.coarse] if len(cut) <= _TRIED_BOTH_WAYS else [set(cut)]:
            if (other := misfit(cut - some)) < lowest - margin:
                cut, lowest = cut - some, other
        return scores.cutting(cut)

    def _report(self, what: str) -> Progress:
        """Each stage takes half of what is left, as it is not known how many will be needed."""
        start, self._done = self._done, (1 + self._done) / 2
        return lambda share, _: self._progress(start + (1 - start) * min(share, 1) / 2, what)

    def _climber(self, score: Score, what: str, effort: float = 1) -> tuple[Climber, Starts]:
        budget = effort * _BUDGET * max(1, self.size / 30) ** 1.3
        climber = Climber(score, self.rules, budget, partial(_without_words, self._report(what)))
        return climber, Starts(score, self.rules, climber.report)

    def _fast(self, reading: Reading) -> FastTest:
        return FastTest(reading.frame(), self.test.alpha)

    def _linear(self) -> Climbed:
        reading = self.raw.cutting(self.ranks.cut) if self.coarse else self.raw
        strong, finished = self._strong, self._finished
        climber, starts = self._climber(Score.of_cumulants(reading, strong), "Refining the graph", 2 if strong else 1)
        same = isinstance(self.test, FastTest) and not reading.cut and self.signal.rows == reading.values.shape[1]
        test = self.test if same and isinstance(self.test, FastTest) else self._fast(reading)

        others = starts.phases(test, None if reading.cut else self.phases) if self.phases else iter(())

        def each() -> Iterator[Start]:
            yield starts.given(self.shown, "")
            if strong and self.size > WIDE:
                # Work runs out on a wide table, and here the phases make the better starts.
                yield from others
            yield starts.tree()
            yield starts.factors()
            yield starts.ordered()
            yield from others

        # On a wide table each further start is dear, so a finished search is climbed before any is made.
        at_once = 1 if finished and self.size > WIDE and not self.signal.gaussian else 4 + strong * (self.size > WIDE)

        @cache
        def climbed(best: Candidate) -> Climbed:
            return Climbed("linear", reading, climber, best, test)

        def hopeless(best: Candidate) -> bool:
            found = climbed(best)
            if self._distortion(found) > _DISTORTED:
                return found.bend > _BENT or found.refuted
            return found.tangled or (found.bend > _PLAINLY_BENT and not strong)

        def convincing(best: Candidate) -> bool:
            return not strong and self.size <= WIDE and climbed(best).bend < _CONVINCING

        best = climb_until_agreed(
            climber, each(), at_once, first_stands=finished, convincing=convincing, hopeless=hopeless
        )
        # Where effects are strong, some run of the phases finds a true unit of two latents.
        doubtful = best.dag.twins and not finished and strong
        if doubtful and starts.stalled and all(starts.stalled for _ in others):
            best = without_idle_edges(climber, best)
        return climbed(best)

    def _straightened(self, linear: Climbed) -> Climbed | None:
        if self.size not in _STRAIGHTENED:
            return None
        rough, data = self._approximate, Cumulants(self.ranks)
        free = [i for i in range(self.size) if i not in self.ranks.cut]
        best = best_turned(rough.climber, [rough.best], lambda solution: curves(data, solution, free).explained[0])
        for again in (False, True):
            reading, bent = straighten(self.raw, self.ranks, best.dag, best.fitted)
            climber, starts = self._climber(
                Score.of_cumulants(reading), "Straightening the columns", 0.4 if again else 1
            )
            first = starts.given(best.dag, "the graph that the rank correlations suggest")
            if not bent or not (start := climber.start(*first)) or bend_of(climber, start) > _PLAINLY_BENT:
                return None
            best = climb_until_agreed(climber, [first] if again else [first, starts.tree(), starts.ordered()], 3)
            if bend_of(climber, best) > _BENT:
                return None
        found, price = Climbed("straightened", reading, climber, best, self._fast(reading)), climber.price
        plainly = linear.refuted or linear.bend > _BENT or self._distortion(linear) > 2 * _DISTORTED
        sparse = bic(found, price) < min(bic(rough, price) + price, math.inf if plainly else bic(linear, price) - price)
        return found if sparse and found.bend < _SUSPECT and not found.refuted else None

    @cached_property
    def _approximate(self) -> Climbed:
        return self._correlational("approximate", self.ranks, TOLERANCE)

    def _curved(self, linear: Climbed) -> Climbed:
        """Where slight bends account for the table, they choose among the graphs that its correlations allow."""
        rough, data = self._approximate, linear.climber.data
        assert isinstance(data, Cumulants)
        explained = bends(data, rough.best.fitted.solution).explained
        left = (data.skew - explained[0]) / data.weights[0] / math.comb(self.size + 2, 3) - 12 / data.rows
        if left > _SLIGHT:
            mild = left < _MILD and abs(self._gain_of_ranks) < _DISTORTED
            return replace(self._with_latents_earned(rough), doubted=mild)
        near = [c for c in rough.climber.seen.values() if c.score < rough.best.score + _NEAR * rough.climber.price]
        allowed = [rough.best, *(c for c in near if self.rules.allow(c.dag))]
        best = best_turned(rough.climber, allowed, lambda solution: bends(data, solution).explained[0] / 2)
        return replace(rough, method="curved", best=best)

    def _with_latents_earned(self, rough: Climbed) -> Climbed:
        """Where relations are far from straight a latent can stand in for a bend, so each must gain more."""
        climber = rough.climber

        def score(candidate: Candidate) -> float:
            return round(candidate.score + _EARNED * climber.price * len(candidate.dag.latents), 2)

        allowed = (candidate for candidate in climber.seen.values() if self.rules.allow(candidate.dag))
        return replace(rough, best=min([rough.best, *allowed], key=score))

    def _correlational(self, method: Method, reading: Reading, tolerance: float) -> Climbed:
        climber, starts = self._climber(Score.of_correlations(reading, tolerance), "Searching the correlations")
        each = [starts.tree(), starts.ordered(), starts.factors(), starts.given(self.shown, "")]
        return Climbed(method, reading, climber, climb_until_agreed(climber, each, len(each), patient=True))


def _without_words(progress: Progress, share: float) -> None:
    progress(share, "")
