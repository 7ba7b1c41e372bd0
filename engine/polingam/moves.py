"""A move that someone proposes: this leaf under these parents, this cluster, this merge. The tests judge it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from engine.core.errors import InputError, and_list, quoted
from engine.gin.base import GinTest, Names
from engine.polingam.clusters import impurity
from engine.polingam.leaves import independent_columns
from engine.polingam.statements import Move, Statement
from engine.polingam.steps import Evidence
from engine.polingam.units import Unit, a_of, b_of, listed, splits_in_two

MOST_IN_A_CLUSTER = 12
"""The most columns in a proposed cluster. Every set of them may need a test."""


@dataclass(frozen=True)
class Ruling:
    """What the tests say of a move. Only `fault` says whether its statement is true."""

    statement: Statement
    sound: bool
    why: str
    tests: tuple[Evidence, ...]
    """The one that settles it comes first."""


def judge(test: GinTest, active: Sequence[Unit], move: Move) -> Ruling:
    """Build Z and Y for the move, as its phase would, and test every condition of its theorem.

    >>> from engine import Graph
    >>> from engine.gin import OracleTest
    >>> test, units = OracleTest(Graph(edges=[("a", "b")])), [Unit.measured("a"), Unit.measured("b")]
    >>> judge(test, units, Move("leaf", ("b", "a"))).sound, judge(test, units, Move("leaf", ("a", "b"))).sound
    (True, False)
    """
    if move.kind not in _JUDGES:
        raise InputError(f"There is no move called '{move.kind}'. Choose among {quoted(_JUDGES)}.")
    return _JUDGES[move.kind](test, active, move.among(active))


def leaf_test(test: GinTest, active: Sequence[Unit], unit: Unit, parents: Sequence[Unit]) -> Evidence:
    """Theorem 1."""
    z = a_of(other for other in active if not other.overlaps(unit))
    if not z:
        raise InputError(f"No other unit is active, so Z would be empty: {unit.label} can only be a root.")
    return Evidence.of(
        Statement("leaf", (unit, *parents)), test(z, (*independent_columns(test, z, parents), unit.b[0]))
    )


def cluster_test(test: GinTest, active: Sequence[Unit], y: Names) -> Evidence:
    """The first condition of Theorem 2."""
    units = [unit for unit in active if not set(unit.b).isdisjoint(y)]
    z = a_of(other for other in active if not any(unit.covers(other) for unit in units))
    if not z:
        raise InputError(f"No unit is active beside {listed(units)}, so Z would be empty and nothing can be tested.")
    return Evidence.of(Statement("cluster", tuple(units), len(y) - 1), test(z, y))


def overlap_test(test: GinTest, active: Sequence[Unit], unit: Unit, other: Unit, columns: int) -> Evidence:
    """Theorem 3, with so many columns of `unit`."""
    statement = Statement("merge", (unit, other), unit.size - columns + 1)
    return Evidence.of(statement, test(a_of(active), (*unit.b[:columns], *other.b)))


def column_sets(units: Sequence[Unit], size: int) -> list[Names]:
    """Every `size` b-surrogates that come from two or more of the units."""
    return [y for y in itertools.combinations(b_of(units), size) if not any(set(y) <= set(unit.b) for unit in units)]


def _leaf(test: GinTest, active: Sequence[Unit], units: Sequence[Unit]) -> Ruling:
    if not units:
        raise InputError("Pick the leaf, and then its parents.")
    unit, *parents = units
    if shared := [parent for parent in parents if parent.overlaps(unit)]:
        raise InputError(f"{unit.label} shares a variable with {listed(shared)}, which therefore cannot be its parent.")
    statement, main = Statement("leaf", tuple(units)), leaf_test(test, active, unit, parents)
    if not main.test.holds:
        rest = f"With {listed(parents)} taken out, {unit.label} still" if parents else unit.label
        why = (
            f"{rest} depends on the other active units. That happens when one of its parents is left out, or when it "
            "causes an active unit."
        )
        return Ruling(statement, False, why, (main,))
    fewer = [leaf_test(test, active, unit, [other for other in parents if other != one]) for one in parents]
    for parent, without in zip(parents, fewer, strict=True):
        if without.test.holds:
            why = f"The test passes without {parent.label} too, and Phase I takes the fewest parents that pass."
            return Ruling(statement, False, why, (without, main))
    why = "The test passes" + ", and fails if any one of these parents is left out" * bool(parents) + "."
    return Ruling(statement, True, why, (main, *fewer))


def _cluster(test: GinTest, active: Sequence[Unit], units: Sequence[Unit]) -> Ruling:
    columns = len(b_of(units))
    if len(units) < 2 or columns > MOST_IN_A_CLUSTER:
        raise InputError(f"Pick two or more units, with at most {MOST_IN_A_CLUSTER} variables in all.")
    failed: list[Evidence] = []
    for size in range(1, columns // 2 + 1):
        tests = (cluster_test(test, active, y) for y in column_sets(units, size + 1))
        if (failure := next((item for item in tests if not item.test.holds), None)) is None:
            break
        failed.append(failure)
    else:
        why = (
            f"No mix of {and_list(failed[0].test.y)} is independent of the rest. If one latent were all that tied them "
            "to the rest, the right mix would cancel it."
        ) + f" Mixes of up to {len(failed) + 1} columns, which would cancel more latents, fail too." * (len(failed) > 1)
        return Ruling(Statement("cluster", tuple(units)), False, why, tuple(failed))
    statement = Statement("cluster", tuple(units), size)
    sets = [cluster_test(test, active, y) for y in column_sets(units, size + 1)]
    spoilers = [_spoiler(test, active, item) for item in sets]
    # As in the search, one set that meets all three conditions is enough.
    if all(spoilers) and (spoiler := spoilers[0]):
        return Ruling(statement, False, spoiler[0], (spoiler[1], sets[0]))
    main = sets[spoilers.index(None)]
    if not splits_in_two((unit.size for unit in units), size):
        why = f"They pass as the children of {size} latents, which need two separate groups of {size} as surrogates."
        return Ruling(statement, False, why, (main,))
    if len(units) == 2 and (proof := impurity(test, active, units, size)):
        why = "They pass as a cluster, but further tests say that one also causes the other. Pure children do not."
        return Ruling(statement, False, why, (*proof, main))
    why = f"Any {size + 1} of their columns have a mix that shows no dependence on the rest, and fewer do not."
    return Ruling(statement, True, why, (main, *failed))


def _spoiler(test: GinTest, active: Sequence[Unit], main: Evidence) -> tuple[str, Evidence] | None:
    """A test that breaks the second or the third condition of Theorem 2."""
    z, y = main.test.z, main.test.y
    for part in itertools.combinations(y, len(y) - 1):
        if test.holds(z, part):
            alone = f"A mix of {and_list(part)}" if part[1:] else part[0]
            why = f"The test passes with {and_list(part)} alone, so it is no sign of a parent that they all share."
            return why, Evidence(f"{alone} is independent of the rest", test(z, part))
    for unit in active:
        if not set(unit.b).isdisjoint(y) and test.holds((*z, *unit.a), y):
            why = f"The mix is independent of {unit.label} too, as it is when {unit.label} itself is their parent."
            return why, Evidence(f"{main.claim}, and of {unit.label}", test((*z, *unit.a), y))
    return None


def _merge(test: GinTest, active: Sequence[Unit], units: Sequence[Unit]) -> Ruling:
    if len(units) != 2 or not any(unit.latent for unit in units):
        raise InputError("Pick two units, at least one of them latent: two columns are never the same variable.")
    unit, other = newer_first(active, units)
    most = min(unit.size, other.size)
    tests = {shared: overlap_test(test, active, unit, other, unit.size - shared + 1) for shared in range(most, 0, -1)}
    for shared, item in tests.items():
        parts = (other.b, item.test.y[: -other.size])
        if item.test.holds and not any(test.holds(item.test.z, part) for part in parts):
            why = "One mix of their surrogates cancels both, as it does when they hold the same variable."
            return Ruling(Statement("merge", (unit, other), shared), True, why, (item,))
    why = "The tests find no mix of their surrogates that cancels one with the other, as a shared variable would allow."
    return Ruling(Statement("merge", (unit, other), most), False, why, tuple(tests.values()))


def newer_first(active: Sequence[Unit], pair: Sequence[Unit]) -> list[Unit]:
    return sorted(pair, key=lambda unit: (unit.latent, active.index(unit)), reverse=True)


_JUDGES = {"leaf": _leaf, "cluster": _cluster, "merge": _merge}
