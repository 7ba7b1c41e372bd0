"""A search that someone steers: moves made by hand, decisions that are vetoed, and verdicts that are dictated."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from engine.core.arrays import Array
from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError
from engine.core.graph import Graph
from engine.core.progress import Progress, silent
from engine.gin import OracleTest, sample_test
from engine.gin.base import GinResult, GinTest, Names, Query, Verdict
from engine.polingam.cautions import Signal
from engine.polingam.clusters import surrogates
from engine.polingam.covered import check_sub_units
from engine.polingam.discovery import finish, judged, objections_of
from engine.polingam.moves import judge, newer_first
from engine.polingam.phase1 import Objection
from engine.polingam.phase3 import identify, phase_three
from engine.polingam.search import iterations, search
from engine.polingam.state import DEFAULT_MAX_PARENTS, DEFAULT_MAX_UNIT_SIZE, Limits, State
from engine.polingam.statements import Move
from engine.polingam.steps import Discovery, DiscoveryStep
from engine.polingam.units import Unit, listed


@dataclass(frozen=True)
class Overruling:
    """GIN(z, y) is to count as `holds`, whatever the test says."""

    z: Names
    y: Names
    holds: bool


class Overruled(GinTest):
    """Another test, with some verdicts dictated. Its figures stay as they were."""

    def __init__(self, test: GinTest, overrulings: Iterable[Overruling]) -> None:
        super().__init__(test.columns, test.alpha)
        self._test = test
        self._dictated = {(frozenset(one.z), frozenset(one.y)): one.holds for one in overrulings}
        self._ys = {y for _, y in self._dictated}

    def dictated(self, z: Names, y: Names) -> bool | None:
        return self._dictated.get((frozenset(z), frozenset(y)))

    def _run(self, z: Names, y: Names) -> GinResult:
        holds, result = self.dictated(z, y), self._test(z, y)
        return result if holds is None else replace(result, holds=holds)

    def batch(self, pool: Names, queries: Sequence[Query]) -> list[Verdict]:
        self._test.tick = self.tick
        verdicts = self._test.batch(pool, queries)
        for at, query in enumerate(queries):
            if frozenset(query.y) in self._ys and (holds := self.dictated(query.z(pool), query.y)) is not None:
                verdicts[at] = Verdict(holds, float(holds), 0.0)
        return verdicts

    def relevance(self, z: Names, helpers: Names, target: str) -> Array:
        return self._test.relevance(z, helpers, target)


def drive(
    source: Graph | pd.DataFrame,
    moves: Iterable[tuple[int, Move]] = (),
    overrulings: Iterable[Overruling] = (),
    *,
    vetoes: Iterable[Move] = (),
    mode: str = "paper",
    alpha: float | None = None,
    test: str = "fast",
    max_parents: int = DEFAULT_MAX_PARENTS,
    max_unit_size: int = DEFAULT_MAX_UNIT_SIZE,
    progress: Progress = silent,
) -> Discovery:
    """Run the phases on a table, or with exact tests on a graph, and make each move after the step of its number.

    A move is made even if the tests are against it, and the search goes on from there. One that no longer fits the
    run is left out, with a warning. The search never makes a move among `vetoes`, whichever tests lead to it.
    Refinement never follows, as it would undo what was done.
    """
    limits, objections = Limits(max_parents, max_unit_size), objections_of(mode)
    left_out: list[Diagnostic] = []

    def run(gin: GinTest) -> Discovery:
        plan = sorted(moves, key=lambda one: one[0])
        found = search(
            Overruled(gin, overrulings),
            limits,
            progress=progress,
            course=lambda state: _steered(state, objections, plan, vetoes, left_out),
        )
        return replace(found, warnings=(*left_out, *found.warnings))

    if isinstance(source, Graph):
        return finish(run(OracleTest(source)))
    data = Dataset.of(source).numbers()
    prepared = data.complete()
    gin = sample_test(test, prepared.frame, alpha)
    signal = Signal.of(gin, data.kinds)
    found = judged(run(gin), gin, signal)
    warnings = (*prepared.warnings, *signal.cautions(), *found.warnings)
    return finish(replace(found, frame=prepared.frame, tested=prepared.frame, warnings=warnings))


def _steered(
    state: State,
    objections: Sequence[Objection],
    plan: list[tuple[int, Move]],
    vetoes: Iterable[Move],
    left_out: list[Diagnostic],
) -> Iterator[DiscoveryStep]:
    """The steps after the opening one. A move abandons the phase under way, and a new iteration follows it."""
    state.vetoes = {move.key for move in vetoes}
    unchecked: set[Names] = set()
    course, index = iterations(state, objections), 0

    def resumed(parents: Sequence[Unit]) -> Iterator[DiscoveryStep]:
        yield from check_sub_units(state, parents)
        if new := [unit for unit in state.active if unit.b in unchecked]:
            yield from phase_three(state, new)
        yield from iterations(state, objections)

    while True:
        step = None
        while step is None and plan and plan[0][0] <= index:
            at, move = plan.pop(0)
            try:
                parents = move.among(state.active)[1:] if move.kind == "leaf" else ()
                step, course = _made(state, move), resumed(parents)
            except InputError as error:
                left_out.append(
                    Diagnostic(
                        f"Your move after step {at} does not fit this run, and is left out. {error}", "move-left-out"
                    )
                )
        if (step := step or next(course, None)) is None:
            break
        if step.action == "cluster":
            unchecked |= {unit.b for unit in step.active_after if unit not in step.active_before}
        elif step.phase == "III" and not step.by_hand:
            unchecked.clear()
        index += 1
        yield step
    left_out += [
        Diagnostic(f"The run ends before step {at}, so your move there is left out.", "move-left-out") for at, _ in plan
    ]


def _made(state: State, move: Move) -> DiscoveryStep:
    active = tuple(state.active)
    ruling, units = judge(state.test, active, move), move.among(active)
    statement = ruling.statement
    why = f"Your move{'' if ruling.sound else ', against the tests'}: take it that {statement.text}."
    state.iteration = max(state.iteration, 1)
    if move.kind == "leaf":
        state.place(units[0], units[1:])
        action = "leaf" if units[1:] else "root"
        step = state.step("I", action, why, units[:1], line=(1, 7))  # type: ignore[arg-type]
    elif move.kind == "cluster":
        try:
            parent = state.new_unit(*surrogates(state.test, active, units, statement.size))
        except StopIteration:
            raise InputError(f"{listed(units)} are too few to stand in for their parents.") from None
        for child in units:
            state.place(child, [parent])
        step = state.step("II", "cluster", f"{why[:-1]}, {parent.label}.", units, line=(2, 21))
    else:
        unit, other = newer_first(active, units)
        step = identify(state, unit, [other], {other: (statement, ruling.tests[0])})
    return replace(
        step, why=step.why if move.kind == "cluster" else why, statement=statement, tests=ruling.tests, by_hand=True
    )
