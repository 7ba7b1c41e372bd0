"""Which units share hidden parents? (Theorem 2, Remark 2 and Corollary 1)

g columns Y from the b-lists of two or more units 𝕐 share g - 1 hidden parents when (1) GIN(a(the rest), Y) holds,
(2) no subset of Y passes, and (3) it stops holding once any unit of 𝕐 joins Z.
"""

import heapq
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from engine.core.errors import and_list
from engine.gin.base import GinTest, Names, Query, Verdict
from engine.polingam.statements import Statement
from engine.polingam.steps import MOST_RIVALS, Evidence
from engine.polingam.units import Unit, a_of, b_of


@dataclass(frozen=True)
class Cluster:
    units: tuple[Unit, ...]
    query: Query
    verdict: Verdict


class Clustering:
    """Every set of `size` columns of `candidates`, tested against the rest of `active`."""

    def __init__(self, test: GinTest, active: Sequence[Unit], candidates: Sequence[Unit], size: int) -> None:
        self._test, self._size = test, size
        self.pool = a_of(active)
        self._covered = {unit: a_of(other for other in active if unit.covers(other)) for unit in candidates}
        owner = {column: unit for unit in candidates for column in unit.b}
        sets, queries = [], []
        for y in itertools.combinations(owner, size):
            units = tuple(dict.fromkeys(map(owner.__getitem__, y)))
            if len(units) > 1:
                sets.append(units)
                queries.append(Query(y, tuple(dict.fromkeys(itertools.chain(*map(self._covered.__getitem__, units))))))
        self._tried = list(zip(sets, queries, test.batch(self.pool, queries), strict=True))
        passing = [Cluster(*row) for row in self._tried if row[2].holds]
        # Conditions (2) and (3) are rejections, which fail for lack of power where two weights are nearly proportional.
        # So a unit needs one set that meets all three, and its other sets need only pass.
        self._allowed = {frozenset(cluster.query.y) for cluster in passing}
        for spoilers in (self._subsets, self._with_a_member_in_z):
            passing = self._unspoiled(passing, spoilers)
        self.clusters = sorted(passing, key=lambda cluster: cluster.verdict.merit, reverse=True)
        """The sets that meet all three conditions, the best fit first."""
        self._owner = owner

    def _unspoiled(self, clusters: list[Cluster], spoilers: Callable[[Cluster], list[Query]]) -> list[Cluster]:
        """The clusters none of whose spoilers holds. One that holds spares the rest their tests."""
        alive = [(cluster, spoilers(cluster)) for cluster in clusters]
        while asked := [(cluster, left.pop()) for cluster, left in alive if left]:
            verdicts = self._test.batch(self.pool, [query for _, query in asked])
            spoiled = {cluster.query for (cluster, _), v in zip(asked, verdicts, strict=True) if v.holds}
            alive = [(cluster, left) for cluster, left in alive if cluster.query not in spoiled]
        return [cluster for cluster, _ in alive]

    def _subsets(self, cluster: Cluster) -> list[Query]:
        return [Query(y, cluster.query.without) for y in itertools.combinations(cluster.query.y, self._size - 1)]

    def _with_a_member_in_z(self, cluster: Cluster) -> list[Query]:
        y, without = cluster.query
        return [Query(y, tuple(name for name in without if name not in unit.a)) for unit in cluster.units]

    @cached_property
    def groups(self) -> list[tuple[tuple[Unit, ...], Cluster]]:
        """Disjoint groups whose members can all replace one another, each with its best cluster; the largest first."""
        found = []
        left = self.clusters
        while left:
            candidates = list(dict.fromkeys(unit for cluster in left for unit in cluster.units))
            grown: list[tuple[tuple[Unit, ...], Cluster]] = []
            for seed in left:
                if not any(set(seed.units).issubset(group) for group, _ in grown) and self._replaceable(seed.units):
                    grown.append((self._grow(seed.units, candidates), seed))
            if not grown:
                break
            taken: set[Unit] = set()
            for group, seed in sorted(grown, key=lambda item: -len(b_of(item[0]))):
                if not taken.isdisjoint(group):
                    break
                taken.update(group)
                found.append((tuple(unit for unit in self._covered if unit in group), seed))
            left = [cluster for cluster in left if taken.isdisjoint(cluster.units)]
        return found

    def _grow(self, group: tuple[Unit, ...], candidates: Sequence[Unit]) -> tuple[Unit, ...]:
        for unit in candidates:
            if unit not in group and self._replaceable((unit, *group), containing=unit):
                group = (*group, unit)
        return group

    def _replaceable(self, group: tuple[Unit, ...], containing: Unit | None = None) -> bool:
        """Does every set of columns from two or more of these units pass? `containing`, if given, comes first."""
        for y in itertools.combinations(b_of(group), self._size):
            if containing and y[0] not in containing.b:
                break
            if frozenset(y) not in self._allowed and len({self._owner[column] for column in y}) > 1:
                return False
        return True

    def evidence(self, units: Sequence[Unit], query: Query) -> Evidence:
        statement = Statement("cluster", tuple(units), self._size - 1)
        return Evidence.of(statement, self._test(query.z(self.pool), query.y))

    def nearest_rejected(self, touching: Sequence[Unit] = ()) -> tuple[Evidence, ...]:
        near = set(touching)
        rejected = [row for row in self._tried if not row[2].holds and not (near and near.isdisjoint(row[0]))]
        return tuple(self.evidence(*row[:2]) for row in heapq.nlargest(MOST_RIVALS, rejected, key=lambda r: r[2].merit))


def impurity(test: GinTest, active: Sequence[Unit], pair: Sequence[Unit], size: int) -> tuple[Evidence, ...]:
    """Tests that show one unit of a lone cluster of two to cause the other, if any do (Xie et al. 2022, Lemma 1).

    With A → B under hidden parents L, columns C that also hang under L can cancel L and A together, so that
    GIN(A + D, {A, B, C}) holds; it needs all three, and fails with B in Z. A pure pair is symmetric and shows neither.
    Only some C and D reveal this (D is tried empty, and as all other units), so one witness is enough. As a weak test
    among so many may pass by chance, the rejections beside it must be decisive.
    """
    others = [unit for unit in active if not any(unit.overlaps(member) for member in pair)]
    owner = {column: unit for unit in others for column in unit.b}
    witnesses = list(itertools.combinations(owner, size))
    found = []
    for (cause, effect), rest in itertools.product(itertools.permutations(pair), (a_of(others), ())):
        pool, swapped = (*cause.a, *rest), (*effect.a, *rest)
        queries = [
            Query((*cause.b, effect.b[0], *c), a_of(owner[column] for column in c) if rest else ()) for c in witnesses
        ]
        for query, verdict in zip(queries, test.batch(pool, queries), strict=True):
            if verdict.holds and not verdict.doubtful:
                shorter = [Query(y, query.without) for y in itertools.combinations(query.y, len(query.y) - 1)]
                against = *test.batch(pool, shorter), *test.batch(swapped, [query])
                if all(v.p_value <= test.alpha**4 for v in against):
                    found.append((verdict.merit, cause, effect, query.z(pool), query.z(swapped), query.y))
    if not found:
        return ()
    _, cause, effect, z, swapped, y = max(found, key=lambda row: row[0])
    mix, others_too = f"A mix of {and_list(y)} is independent of", " and the rest" * (len(z) > len(cause.a))
    return (
        Evidence(f"{mix} {cause.label}{others_too}", test(z, y), Statement("impure", (cause, effect))),
        Evidence(f"{mix} {effect.label}{others_too}", test(swapped, y), Statement("impure", (effect, cause))),
    )


def surrogates(test: GinTest, active: Sequence[Unit], children: Sequence[Unit], size: int) -> tuple[Names, Names]:
    """Two lists of `size` columns from separate children: those that say most about the children's parents."""
    pool = a_of(active)
    owner = {column: unit for unit in children for column in unit.b}
    queries = [Query(y, a_of(owner[column] for column in y)) for y in itertools.combinations(owner, size)]
    strength = [verdict.statistic for verdict in test.batch(pool, queries)]
    ranked = [queries[i] for i in sorted(range(len(queries)), key=lambda i: -strength[i])]
    return next((a.y, b.y) for b in ranked for a in ranked if set(a.without).isdisjoint(b.without))
