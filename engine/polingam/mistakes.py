"""Where a search left the path of the exact tests, and where two searches part.

A search may take its steps in another order than exact tests would, and pick other surrogates, and be right all the
same. So each step is judged from the state before it: by what it did, and by what it passed over.
"""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from engine.core.graph import Graph
from engine.core.metrics import compare
from engine.gin import OracleTest
from engine.polingam.discovery import discover_with_oracle, first_contradiction
from engine.polingam.leaves import Leaf, best, try_parents
from engine.polingam.moves import judge
from engine.polingam.phase2 import phase_two
from engine.polingam.phase3 import phase_three
from engine.polingam.roots import check_roots
from engine.polingam.state import DEFAULT_MAX_PARENTS, DEFAULT_MAX_UNIT_SIZE, Limits, State
from engine.polingam.steps import Discovery, DiscoveryStep, Evidence
from engine.polingam.units import Unit

_LOOP = ("I", "II", "III", "roots")
_VETOED = "Exact tests take the decision that you overruled."
Stretch = list[tuple[int, DiscoveryStep]]


@dataclass(frozen=True)
class Mistake:
    index: int
    why: str
    missed: Evidence | None = None
    """The test that would have set the search right, as exact tests answer it."""


def first_mistake(found: Discovery, truth: Graph) -> int | None:
    """The index of the first step that exact tests on `truth` would not have taken, or None.

    A false statement that was accepted counts, and so does a true one that was rejected.
    """
    wrong = mistake(found, truth)
    return None if wrong is None else wrong.index


def mistake(
    found: Discovery,
    truth: Graph,
    *,
    max_parents: int = DEFAULT_MAX_PARENTS,
    max_unit_size: int = DEFAULT_MAX_UNIT_SIZE,
) -> Mistake | None:
    """The first mistake, with its reason. Give the limits that the search had."""
    steps, columns = found.steps, found.steps[0].graph.nodes
    truth.require(columns)
    truth = truth.replace(latents=[name for name in truth.nodes if name not in columns])
    marker = _Marker(OracleTest(truth), Limits(max_parents, max_unit_size), steps)
    wrong = next(marker.mistakes(), None)
    index = first_contradiction(steps[: wrong.index + 1] if wrong else steps, truth)
    if index is not None and steps[index].phase in _LOOP:
        item = next(i for i in steps[index].tests if marker.oracle.holds(i.test.z, i.test.y) != i.test.holds)
        verdict = "passed, and with unlimited rows would fail" if item.test.holds else "failed, and should have passed"
        return Mistake(index, f"The test “{item.claim}” {verdict}.")
    if wrong:
        return wrong
    last = max(at for at, step in enumerate(steps) if step.phase in ("start", *_LOOP))
    exact = [
        discover_with_oracle(truth, mode=mode, max_parents=max_parents, max_unit_size=max_unit_size).graph
        for mode in (("paper", "best") if not _same(steps[last].graph, truth) else ())
    ]
    if exact and not any(_same(steps[last].graph, graph) for graph in exact):
        # What is left lies in Algorithms 4 and 5, which rest on more than the active set.
        false = set(compare(steps[last].graph, exact[0]).extra)
        index = next((at for at, step in enumerate(steps) if false & step.changed_edges), last)
        return Mistake(index, "Exact tests end with another graph, and this step's edges are not all in it.")
    for at in range(last + 1, len(steps)):
        if not _same(steps[at].graph, steps[last].graph):
            return Mistake(at, "The phases found what exact tests find, and refinement changed it.")
    return None


def _same(first: Graph, second: Graph) -> bool:
    scores = compare(first, second)
    return scores.f1 == 1 and not scores.latent_error


def _stretches(steps: Sequence[DiscoveryStep]) -> list[Stretch]:
    """The steps of each run of a phase."""
    runs = itertools.groupby(enumerate(steps), lambda item: (item[1].phase, item[1].iteration, item[1].by_hand))
    return [list(run) for _, run in runs]


class _Marker:
    def __init__(self, oracle: OracleTest, limits: Limits, steps: Sequence[DiscoveryStep]) -> None:
        self.oracle, self.limits, self.steps = oracle, limits, steps

    def mistakes(self) -> Iterator[Mistake]:
        """In the order of the steps."""
        for stretch in _stretches(self.steps):
            (_, first), (end, _) = stretch[0], stretch[-1]
            whole = end + 1 < len(self.steps) and not self.steps[end + 1].by_hand
            if first.by_hand:
                yield from self._by_hand(stretch)
            elif first.phase == "I":
                yield from self._leaves(stretch, whole)
            elif first.phase in _LOOP:
                yield from self._replayed(stretch, whole)

    def _by_hand(self, stretch: Stretch) -> Iterator[Mistake]:
        for index, step in stretch:
            if not self._sound(step, step.active_before):
                yield Mistake(index, "Exact tests are against this move.")

    def _sound(self, step: DiscoveryStep, active: Sequence[Unit]) -> bool:
        """Would exact tests allow the move that this step made, or was forbidden?"""
        move = step.statement.move if step.statement else None
        return move is not None and judge(self.oracle, active, move).sound

    def _leaf(self, unit: Unit, active: Sequence[Unit]) -> Leaf | None:
        leaf = best(try_parents(self.oracle, unit, active))
        return leaf if leaf and len(leaf.parents) <= self.limits.max_parents else None

    def _missed(self, index: int, leaf: Leaf) -> Mistake:
        return _passed_over(index, leaf.evidence(self.oracle))

    def _leaves(self, stretch: Stretch, whole: bool) -> Iterator[Mistake]:
        for index, step in stretch:
            if step.action == "overruled" and self._sound(step, step.active_before):
                yield Mistake(index, _VETOED)
            elif step.action in ("leaf", "root", "postpone"):
                leaf = self._leaf(step.subject[0], step.active_before)
                if leaf is None:
                    yield Mistake(index, f"By exact tests, {step.subject[0].label} is no leaf yet.")
                elif step.tests and len(leaf.y) < len(step.tests[-1].test.y):
                    yield self._missed(index, leaf)
        end, last = stretch[-1]
        if whole and self.steps[end + 1].phase != "III" and last.action != "recluster":
            held = {step.subject[0] for _, step in stretch if step.action == "postpone"}
            for unit in last.active_after:
                if unit not in held and (leaf := self._leaf(unit, last.active_after)):
                    yield self._missed(next((at for at, step in stretch if step.action == "nothing"), end + 1), leaf)

    def _replayed(self, stretch: Stretch, whole: bool) -> Iterator[Mistake]:
        """Run this phase again from the same active units, with exact tests."""
        (start, first), (end, _) = stretch[0], stretch[-1]
        state = State.resumed(self.oracle, self.limits, first.active_before)
        if first.phase == "II":
            hurried = any(step.action == "postpone" and step.iteration == first.iteration for step in self.steps)
            limits = self.limits.hurried(len(self.oracle.columns)) if hurried else self.limits
            exact = list(phase_two(state, limits.max_unit_size))
        elif first.phase == "III":
            since = max((at for at in range(start) if _closes(self.steps[at])), default=0)
            made = {step.active_after[-1].b for step in self.steps[since:start] if step.action == "cluster"}
            exact = list(phase_three(state, [unit for unit in first.active_before if unit.b in made]))
        else:
            exact = list(check_roots(state))
        taken = {_effect(step) for _, step in stretch}
        taken |= {("impure", frozenset(step.subject), 0) for _, step in stretch if step.action == "overruled"}
        skipped = [step for step in exact if _effect(step) not in taken and step.action != "nothing"]
        allowed = set(map(_effect, exact))
        for index, step in stretch:
            if step.action == "overruled":
                if self._sound(step, first.active_before if step.phase == "II" else step.active_before):
                    yield Mistake(index, _VETOED)
            elif _effect(step) not in allowed:
                near = [other for other in skipped if not set(other.subject).isdisjoint(step.subject)]
                yield _instead(index, next(iter(near or skipped * (step.action == "nothing")), None))
        if whole and skipped:
            yield _instead(end + 1, skipped[0])


def _closes(step: DiscoveryStep) -> bool:
    return step.phase == "III" and not step.by_hand


def _passed_over(index: int, missed: Evidence) -> Mistake:
    found = missed.statement.text if missed.statement else missed.claim
    return Mistake(index, f"Exact tests decide here that {found}. The search passed that over.", missed)


def _instead(index: int, exact: DiscoveryStep | None) -> Mistake:
    if exact is None:
        return Mistake(index, "Exact tests do not take this step.")
    if exact.action == "cluster":
        names = ", ".join(unit.label for unit in exact.subject)
        return Mistake(index, f"Exact tests first put {names} under one latent unit. The search did not.")
    if exact.action == "impure":
        why = "Exact tests make this pair wait, as one causes the other. On these rows the sign of that was too faint."
        return Mistake(index, why, replace(exact.tests[1], statement=None))
    if exact.tests and exact.tests[0].test.holds:
        return _passed_over(index, exact.tests[0])
    return Mistake(index, f"Exact tests do otherwise: {exact.why}")


def _effect(step: DiscoveryStep) -> Hashable:
    """What a step does to the active units, whatever its new latents are called and whoever stands in for them."""
    if step.phase == "III":
        pairs = itertools.product(step.active_after, repeat=2)
        return step.action, frozenset((a.b, b.b, len(set(a.members) & set(b.members))) for a, b in pairs)
    made = step.active_after[-1].size if step.action == "cluster" else 0
    return step.action, frozenset(step.subject), made


def parting(first: Sequence[DiscoveryStep], second: Sequence[DiscoveryStep]) -> int | None:
    """The first index at which one run takes a step that the other does not. Order within a phase does not count."""
    ended: Stretch = []
    for one, other in itertools.zip_longest(_stretches(first), _stretches(second), fillvalue=ended):
        deeds = [{_deed(step, stretch[0][1]): index for index, step in stretch} for stretch in (one, other)]
        if apart := [at for own, others in (deeds, deeds[::-1]) for deed, at in own.items() if deed not in others]:
            return min(apart)
    return None


def _deed(step: DiscoveryStep, opening: DiscoveryStep) -> Hashable:
    """A step in terms that two runs share: a latent is known by the columns that were under it as the phase began."""
    graph, known = step.graph, opening.graph
    retired = {name for unit in opening.active_before for name in unit.members} if step.phase == "I" else set()

    def key(name: str) -> Hashable:
        if name not in graph.latents:
            return name
        below = (known if step.phase == "I" and name in known.latents else graph).without(retired - {name})
        return frozenset(below.descendants([name]).difference(below.latents))

    edges = graph.edges if step.phase in ("refine", "done") else step.changed_edges
    subject = frozenset(key(name) for unit in step.subject for name in unit.members if name in graph.nodes)
    return step.phase, step.action, subject, frozenset((key(tail), key(head)) for tail, head in edges)
