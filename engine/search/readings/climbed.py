"""What the readings that use hill climbing share: their steps, their runners-up, and each edge's margins."""

from collections.abc import Iterator

from engine.core.diagnostics import Diagnostic
from engine.core.errors import and_list
from engine.core.graph import Edge
from engine.core.metrics import match_latents
from engine.polingam.steps import RunnerUp
from engine.search.climb.climber import Candidate, Climber
from engine.search.climb.dag import Dag, Link
from engine.search.climb.moves import SENTENCES, reversals, turns
from engine.search.climb.score import Score
from engine.search.climb.starts import Starts
from engine.search.readings.base import Features, Fit, Reading, Stage, strength

_BUDGET = 5500
"""In the units of `Climber.spent`: a few seconds. It grows with the columns past 30."""
_RUNNERS_UP = 4
_FAR = 60.0
"""A rival graph is ignored if its score is worse by more than this, on the scale of χ²."""


class Climbed(Reading):
    affordable = 35
    climber: Climber
    best: Candidate

    def _prepare(self, score: Score, what: str, effort: float = 1) -> Starts:
        budget = effort * _BUDGET * max(1, self.part.size / 30) ** 1.3
        report = self.part.report(what)
        self.climber = Climber(score, self.part.rules, budget, lambda share: report(share, ""))
        return Starts(score, self.part.rules, self.climber.report)

    def stages(self) -> Iterator[Stage]:
        first, *rest = self.best.path
        yield Stage("restart", f"The search starts again from {first.origin}.", first.dag.graph(self.part.names))
        for here in rest:
            yield Stage("edit", self._sentence(here), here.dag.graph(self.part.names))

    def _sentence(self, here: Candidate) -> str:
        assert here.move
        assert here.before
        before, names = here.before.dag, here.before.dag.names(self.part.names)
        for node in before.two_headed:
            names[node] = f"the hidden cause of {and_list(names[child] for child in before.children(node))}"
        what = SENTENCES[here.move.kind].format(*(and_list(names[n] for n in unit) for unit in here.move.about))
        if before.edges - here.move.drop - here.dag.edges:
            what = f"{what.removesuffix(',')}, and dropping the edges that this makes needless,"
        if here.gain >= 0.05:
            return f"{what} fits the data better, by {here.gain:,.1f} points after the penalty for complexity."
        if len(here.dag.edges) < len(before.edges):
            return f"{what} leaves a sparser graph that fits about as well."
        return f"{what} fits the correlations as well, and suits the columns' skew better."

    def features(self) -> Features:
        dag = self.best.dag
        return self._of_fit(Fit(self.best.fitted.chi2, dag.size, self.climber.data.rows)) | {
            "latents": 4 * len(dag.named_latents) / dag.columns,
            "further latents": 4 * dag.twins / dag.columns,
            "unidentified": 4 * len(dag.short) / dag.columns,
            "causes": dag.counts.causes / dag.columns,
        }

    def evidence(self) -> dict[Edge, Features]:
        dag, names, margins = self.best.dag, self.best.dag.names(self.part.names), self._margins()
        unidentified = {node for unit in dag.short for node in unit}
        return {
            (names[a], names[b]): {name: strength(chi2) for name, chi2 in margins[a, b].items()}
            | {
                "unidentified end": float(a in unidentified or b in unidentified),
                "unit of latents": float(len(dag.unit[a]) + len(dag.unit[b]) > 2),
            }
            for a, b in dag.edges
            if a not in dag.two_headed
        }

    def _margins(self) -> dict[Link, dict[str, float]]:
        """For each edge, by how much the graph beats every graph that was tried and that differs at this edge.

        A larger graph fits at least as well, and loses only by its penalty. So it gives no margin, and its gain in fit
        is recorded as a *hint* against the edge. The prior is left out, so that these figures depend on the data alone.
        """
        climber, best, dag = self.climber, self.best, self.best.dag
        for edit in (*turns(dag), *reversals(dag)):
            climber.attempt(best, edit)
        found = {
            edge: {"link margin": min(wald - climber.price, _FAR), "margin": _FAR, "cause margin": _FAR, "hint": 0}
            for edge, wald in zip(dag.listed, best.fitted.wald, strict=True)
        }
        for rival, misfit in climber.tried.values():
            gain = best.fitted.misfit - misfit
            if (behind := climber.price * (rival.size - dag.size) - gain) >= _FAR:
                continue
            twin, larger = self._counterparts(rival), rival.size > dag.size + 0.4
            for a, b in dag.edges - rival.edges:
                own, tail, head = found[a, b], twin.get(a, -1), twin.get(b, -1)
                joined = (tail, head) in rival.edges or (head, tail) in rival.edges
                causes, follows = tail in rival.above.get(head, ()), head in rival.above.get(tail, ())
                lost = {"margin": follows, "link margin": not (joined or larger)}
                lost["cause margin"] = not (causes or follows or larger)
                own |= {name: min(own[name], behind) for name in lost if lost[name]}
                if larger and not (joined and causes) and behind < climber.price:
                    own["hint"] = max(own["hint"], climber.price - behind)
        return found

    def _counterparts(self, rival: Dag) -> dict[int, int]:
        """The rival's node for each of the best graph's. An edit keeps the numbers of the latents that it leaves."""
        dag, columns = self.best.dag, self.part.names
        if {*dag.latents} <= {*rival.latents} or {*rival.latents} <= {*dag.latents}:
            return {node: node for node in rival.nodes}
        ours, theirs = ({name: node for node, name in one.names(columns).items()} for one in (dag, rival))
        matching = match_latents(dag.graph(columns, expanded=True), rival.graph(columns, expanded=True))
        return {node: node for node in range(dag.columns)} | {ours[a]: theirs[b] for a, b in matching.items()}

    def warnings(self) -> Iterator[Diagnostic]:
        counts, limits = self.best.dag.counts, self.part.rules.limits
        if not self.climber.finished:
            said = "The search reached its limit of effort before it had tried every edit: a better graph may exist."
            yield Diagnostic(said, "work-limit")
        if not self.climber.fits(self.best):
            said = f"No graph fits the covariances exactly: at best, χ² is {self.best.dispersion:.1f} times its df."
            yield Diagnostic(said, "inexact-fit")
        if self.best.dispersion > 1 and counts.largest_unit == limits.max_unit_size:
            said = f"The limit on the latents in a unit ({limits.max_unit_size}) may have restricted the search."
            yield Diagnostic(said, "unit-limit")

    def runners_up(self) -> list[RunnerUp]:
        found: list[Candidate] = []
        for other in sorted(self.climber.seen.values(), key=lambda c: round(c.bound, 2)):
            if len(found) == _RUNNERS_UP and other.bound > found[-1].score:
                break
            if other.dag.key != self.best.dag.key and self.part.rules.allow(other.dag):
                found = sorted([*found, other], key=lambda c: round(c.score, 2))[:_RUNNERS_UP]
        return [RunnerUp(c.dag.graph(self.part.names), max(c.score - self.best.score, 0.0)) for c in found]
