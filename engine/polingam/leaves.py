"""Is a unit a leaf, and under which parents? (Theorem 1 and Remark 1)

U is a leaf with parents ℙ when GIN(a(the other units), b(ℙ) + one column of b(U)) holds, and no smaller ℙ does.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from engine.gin.base import GinTest, Names, Query, Verdict
from engine.polingam.statements import Statement
from engine.polingam.steps import MOST_RIVALS, Evidence
from engine.polingam.units import Unit, a_of, b_of

_SHORTLIST = 6
"""The likeliest parents, all of whose subsets are tried. Each one more doubles that work."""


@dataclass(frozen=True)
class Leaf:
    """The claim that `unit` is a leaf under `parents`, and the result of its test."""

    unit: Unit
    parents: tuple[Unit, ...]
    z: Names
    y: Names
    verdict: Verdict

    @property
    def statement(self) -> Statement:
        return Statement("leaf", (self.unit, *self.parents))

    def evidence(self, test: GinTest) -> Evidence:
        return Evidence.of(self.statement, test(self.z, self.y))


def nearest_rejected(test: GinTest, tried: Sequence[Leaf]) -> tuple[Evidence, ...]:
    rejected = sorted((leaf for leaf in tried if not leaf.verdict.holds), key=lambda leaf: leaf.verdict.merit)
    return tuple(leaf.evidence(test) for leaf in reversed(rejected[-MOST_RIVALS:]))


def independent_columns(test: GinTest, z: Names, units: Sequence[Unit]) -> Names:
    """b(units), less the columns that repeat a shared latent and would make any Y pass (Remark 1)."""
    columns, latents = b_of(units), {name for unit in units for name in unit.members}
    if len(columns) == len(latents):
        return columns
    shared = [unit for unit in units if any(unit.overlaps(other) for other in units if other != unit)]
    kept: Names = ()
    for column in b_of(sorted(shared, key=lambda unit: unit.size)):
        if not test.holds(z, (*kept, column)):
            kept = (*kept, column)
    return (*b_of(unit for unit in units if unit not in shared), *kept)


def try_parents(test: GinTest, unit: Unit, units: Sequence[Unit]) -> list[Leaf]:
    """Test `unit` as a leaf among `units`, with ever more parents, until a claim holds. Gives all that were tried.

    Parent sets are not enumerated. One test with every other unit as a parent rules out most units, and for the rest
    the same test's weights say which parents to try.
    """
    others = [other for other in units if not other.overlaps(unit)]
    if not others:
        return []
    pool, z, target = a_of(units), a_of(others), unit.b[0]
    without = tuple(name for name in pool if name not in z)

    def claims(parent_sets: Sequence[tuple[Unit, ...]]) -> list[Leaf]:
        ys = [(*independent_columns(test, z, parents), target) for parents in parent_sets]
        verdicts = test.batch(pool, [Query(y, without) for y in ys])
        return [Leaf(unit, parents, z, y, v) for parents, y, v in zip(parent_sets, ys, verdicts, strict=True)]

    (everything,) = claims([tuple(others)])
    if not everything.verdict.holds:
        return [everything]
    need = dict(zip(everything.y, test.relevance(z, everything.y[:-1], target), strict=False))
    score = {other: max(need.get(column, 0.0) for column in other.b) for other in others}
    # A unit's columns may have stood in for those of one that overlaps it.
    ranked = sorted(others, key=lambda other: -max(score[near] for near in others if near.overlaps(other)))
    tried, place = [], {other: i for i, other in enumerate(others)}
    for count in range(len(others) + 1):
        choices = {*itertools.combinations(ranked[:_SHORTLIST], count), tuple(ranked[:count])}
        in_order = sorted([place[parent] for parent in choice] for choice in choices)
        tried += (latest := claims([tuple(others[i] for i in sorted(choice)) for choice in in_order]))
        if any(leaf.verdict.holds for leaf in latest):
            break
    return tried


def best(tried: Sequence[Leaf]) -> Leaf | None:
    """Of the claims that hold, the one with the fewest parents, and then the best fit."""
    passing = [leaf for leaf in tried if leaf.verdict.holds]
    return max(passing, key=lambda leaf: (-len(leaf.y), leaf.verdict.merit), default=None)
