"""Phase III (Algorithm 3): find what the new units share with others, and dissolve those that are mere unions."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.core.errors import and_list
from engine.gin.base import Names, Query, Verdict
from engine.polingam.state import State
from engine.polingam.statements import Statement
from engine.polingam.steps import MOST_RIVALS, DiscoveryStep, Evidence
from engine.polingam.units import Unit, listed, members


def phase_three(state: State, new: Sequence[Unit]) -> Iterator[DiscoveryStep]:
    acted = False
    rejected: list[tuple[Verdict, Statement, Names, Names]] = []
    for i, unit in enumerate(new):
        pool = state.pool()
        shared: dict[Unit, tuple[Statement, Evidence]] = {}
        others = [other for other in state.active if other not in new[i:]]
        # The fewer of the unit's columns are needed to pass the test with all of another unit's, the more latents the
        # two share (Theorem 3).
        for count in range(1, unit.size + 1):
            open_ = [other for other in others if other not in shared and unit.size - count < other.size]
            queries = [Query((*unit.b[:count], *other.b)) for other in open_]
            for other, (y, _), verdict in zip(open_, queries, state.test.batch(pool, queries), strict=True):
                statement = Statement("merge", (unit, other), unit.size - count + 1)
                if not verdict.holds:
                    rejected.append((verdict, statement, pool, y))
                elif not state.test.holds(pool, other.b) and not state.test.holds(pool, unit.b[:count]):
                    shared[other] = statement, Evidence.of(statement, state.test(pool, y))
        acted |= bool(shared)
        for other in [other for other in shared if state.vetoed(shared[other][0])]:
            yield state.overruled("III", *shared.pop(other))
        if shared:
            yield identify(state, unit, others, shared)
    for unit in list(state.active):
        if parts := _partition(unit, [other for other in state.active if other != unit and unit.covers(other)]):
            acted = True
            state.substitute(unit, parts)
            why = f"{unit.label} is only {listed(parts)} together, so it dissolves and its children move to them."
            yield state.step("III", "dissolve", why, parts, line=(3, 17))
    if not acted:
        why = (
            f"The tests find no sign that {listed(new)} {'repeats' if len(new) == 1 else 'repeat'} another active "
            "unit, so Phase III merges nothing."
            if new
            else "Phase II made no new unit, so Phase III has nothing to check."
        )
        nearest = heapq.nlargest(MOST_RIVALS, rejected, key=lambda row: row[0].merit)
        rivals = (Evidence.of(statement, state.test(z, y)) for _, statement, z, y in nearest)
        yield state.step("III", "nothing", why, line=(3, 11 if new else 23), rivals=lambda: tuple(rivals))


def identify(
    state: State, unit: Unit, others: Sequence[Unit], shared: dict[Unit, tuple[Statement, Evidence]]
) -> DiscoveryStep:
    """Rename some of the new unit's latents to the known variables that best explain all that it shares."""
    partners = sorted(shared, key=lambda other: -shared[other][1].test.p_value)[: 2 * unit.size]
    counts = {other: statement.size for other, (statement, _) in shared.items()}

    def mismatch(names: Names) -> int:
        return sum(abs(len(set(names) & set(other.members)) - counts.get(other, 0)) for other in others)

    choices = (names for k in range(1, unit.size + 1) for names in itertools.combinations(members(partners), k))
    known = min(choices, key=mismatch)
    renamed = replace(unit, members=(*known, *unit.members[len(known) :]))
    partners = [other for other in partners if other.overlaps(renamed)]
    tests = tuple(shared[other][1] for other in partners)
    if same := next((other for other in partners if set(other.members) == set(renamed.members)), None):
        state.substitute(unit, (same,))
        why = f"{unit.label} passes as {same.label} over again, so the two merge."
        return state.step("III", "merge", why, [same], line=(3, 7), statement=shared[same][0], tests=tests)
    state.substitute(unit, (renamed,))
    which = "one of its latents passes" if len(known) == 1 else f"{len(known)} of its latents pass"
    why = f"{unit.label} overlaps {listed(partners)}: {which} as {and_list(known)}, so it becomes {renamed.label}."
    return state.step("III", "overlap", why, [renamed], line=(3, 6), statement=shared[partners[0]][0], tests=tests)


def _partition(unit: Unit, covered: Sequence[Unit]) -> tuple[Unit, ...] | None:
    """Disjoint smaller units that together are `unit` (Corollary 2)."""
    for count in range(2, unit.size + 1):
        for parts in itertools.combinations(covered, count):
            if sum(part.size for part in parts) == len(members(parts)) == unit.size:
                return parts
    return None
