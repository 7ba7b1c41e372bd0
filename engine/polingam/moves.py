"""A move that someone proposes: this leaf under these parents, this cluster, this merge. The tests judge it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from engine.core.errors import InputError, counted, quoted
from engine.gin.base import GinTest, Names
from engine.polingam.clusters import impurity
from engine.polingam.leaves import independent_columns
from engine.polingam.steps import Evidence
from engine.polingam.units import Unit, a_of, b_of, listed, splits_in_two

Kind = Literal["leaf", "cluster", "merge"]
MOST_IN_A_CLUSTER = 12
"""Columns. Every set of them may need a test."""


@dataclass(frozen=True)
class Move:
    """Each unit is named by its first b-surrogate, which outlasts any renaming. A leaf comes before its parents."""

    kind: Kind
    units: Names

    @classmethod
    def of(cls, kind: Kind, units: Sequence[Unit]) -> "Move":
        return cls(kind, tuple(unit.b[0] for unit in units))

    def among(self, active: Sequence[Unit]) -> tuple[Unit, ...]:
        known = {unit.b[0]: unit for unit in active}
        if gone := [name for name in self.units if name not in known]:
            raise InputError(f"No active unit is {quoted(gone)}, or has it as a surrogate. Pick active units.")
        return tuple(known[name] for name in dict.fromkeys(self.units))


@dataclass(frozen=True)
class Ruling:
    claim: str
    sound: bool
    why: str
    tests: tuple[Evidence, ...]
    """The one that settles it comes first."""
    size: int = 1
    """A cluster's hidden parents, or the variables that two units share."""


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
    place = f"is a leaf under {listed(parents)}" if parents else "is independent of the rest"
    return Evidence(f"{unit.label} {place}", test(z, (*independent_columns(test, z, parents), unit.b[0])))


def cluster_test(test: GinTest, active: Sequence[Unit], y: Names) -> Evidence:
    """The first condition of Theorem 2."""
    units = [unit for unit in active if not set(unit.b).isdisjoint(y)]
    z = a_of(other for other in active if not any(unit.covers(other) for unit in units))
    if not z:
        raise InputError(f"No unit is active beside {listed(units)}, so Z would be empty and nothing can be tested.")
    parents = "one hidden parent" if len(y) == 2 else f"{len(y) - 1} hidden parents"
    return Evidence(f"{listed(units)} share {parents} and nothing else", test(z, y))


def overlap_test(test: GinTest, active: Sequence[Unit], unit: Unit, other: Unit, columns: int) -> Evidence:
    """Theorem 3, with so many columns of `unit`."""
    shared = counted(unit.size - columns + 1, "variable")
    relation = "are the same variable" if unit.size == other.size == 1 else f"share {shared}"
    return Evidence(f"{unit.label} and {other.label} {relation}", test(a_of(active), (*unit.b[:columns], *other.b)))


def column_sets(units: Sequence[Unit], size: int) -> list[Names]:
    """Every `size` b-surrogates that come from two or more of the units."""
    return [y for y in itertools.combinations(b_of(units), size) if not any(set(y) <= set(unit.b) for unit in units)]


def _leaf(test: GinTest, active: Sequence[Unit], units: Sequence[Unit]) -> Ruling:
    if not units:
        raise InputError("Pick the leaf, and then its parents.")
    unit, *parents = units
    if shared := [parent for parent in parents if parent.overlaps(unit)]:
        raise InputError(f"{unit.label} shares a variable with {listed(shared)}, which therefore cannot be its parent.")
    main = leaf_test(test, active, unit, parents)
    if not main.test.holds:
        rest = f"Even with {listed(parents)} taken out, {unit.label}" if parents else unit.label
        why = f"{rest} depends on the other active units: a parent is missing, or it has an active child."
        return Ruling(main.claim, False, why, (main,))
    fewer = [leaf_test(test, active, unit, [other for other in parents if other != one]) for one in parents]
    for parent, without in zip(parents, fewer, strict=True):
        if without.test.holds:
            why = f"The test passes, but so it does without {parent.label}. Parents are the fewest that pass."
            return Ruling(main.claim, False, why, (without, main))
    why = (
        "The test passes, and fails without any one of these parents." if parents else "The test passes: it is a root."
    )
    return Ruling(main.claim, True, why, (main, *fewer))


def _cluster(test: GinTest, active: Sequence[Unit], units: Sequence[Unit]) -> Ruling:
    columns = len(b_of(units))
    if len(units) < 2 or columns > MOST_IN_A_CLUSTER:
        raise InputError(f"Pick two or more units, with at most {MOST_IN_A_CLUSTER} variables in all.")
    claim = f"{listed(units)} are the pure children of a new latent unit"
    failed: list[Evidence] = []
    for size in range(1, columns // 2 + 1):
        tests = (cluster_test(test, active, y) for y in column_sets(units, size + 1))
        if (fault := next((item for item in tests if not item.test.holds), None)) is None:
            break
        failed.append(fault)
    else:
        why = "They are tied to the other units in more ways than the hidden parents that so few children can reveal."
        return Ruling(claim, False, why, tuple(failed))
    sets = [cluster_test(test, active, y) for y in column_sets(units, size + 1)]
    spoilers = [_spoiler(test, active, item) for item in sets]
    # As in the search, one set that meets all three conditions is enough.
    if all(spoilers) and (spoiler := spoilers[0]):
        return Ruling(claim, False, spoiler[0], (spoiler[1], sets[0]), size)
    main = sets[spoilers.index(None)]
    if not splits_in_two((unit.size for unit in units), size):
        why = f"They share {size} hidden parents, but do not split into two groups of {size} to stand in for them."
        return Ruling(claim, False, why, (main,), size)
    if len(units) == 2 and (proof := impurity(test, active, units, size)):
        why = "They share a hidden parent, but one also causes the other, so they are not both its pure children."
        return Ruling(claim, False, why, (*proof, main), size)
    why = f"Any {size + 1} of their columns cancel all that they share with the rest, and no fewer do."
    return Ruling(claim, True, why, (main, *failed), size)


def _spoiler(test: GinTest, active: Sequence[Unit], main: Evidence) -> tuple[str, Evidence] | None:
    """A test that breaks the second or the third condition of Theorem 2."""
    z, y = main.test.z, main.test.y
    for part in itertools.combinations(y, len(y) - 1):
        if test.holds(z, part):
            why = "The test passes, but a part of Y passes alone, so it shows no shared parent."
            return why, Evidence(f"{', '.join(part)} alone can be made independent of Z", test(z, part))
    for unit in active:
        if not set(unit.b).isdisjoint(y) and test.holds((*z, *unit.a), y):
            why = f"The test passes even with {unit.label} in Z, so it is their parent itself, and nothing is hidden."
            return why, Evidence(f"the same with {unit.label} in Z", test((*z, *unit.a), y))
    return None


def _merge(test: GinTest, active: Sequence[Unit], units: Sequence[Unit]) -> Ruling:
    if len(units) != 2 or not any(unit.latent for unit in units):
        raise InputError("Pick two units, at least one of them latent: two columns are never the same variable.")
    unit, other = newer_first(active, units)
    most = min(unit.size, other.size)
    tests = [overlap_test(test, active, unit, other, unit.size - shared + 1) for shared in range(most, 0, -1)]
    for shared, item in zip(range(most, 0, -1), tests, strict=True):
        parts = (other.b, item.test.y[: -other.size])
        if item.test.holds and not any(test.holds(item.test.z, part) for part in parts):
            return Ruling(item.claim, True, "Their surrogates cancel one another, against all of Z.", (item,), shared)
    why = "No mix of their surrogates cancels both, so each holds something of its own."
    return Ruling(tests[0].claim, False, why, tuple(tests), most)


def newer_first(active: Sequence[Unit], pair: Sequence[Unit]) -> list[Unit]:
    return sorted(pair, key=lambda unit: (unit.latent, active.index(unit)), reverse=True)


_JUDGES = {"leaf": _leaf, "cluster": _cluster, "merge": _merge}
