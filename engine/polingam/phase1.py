"""Phase I (Algorithm 1): peel off the leaves whose parents are all active."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from engine.gin.base import Query
from engine.polingam.covered import check_sub_units, refind_children
from engine.polingam.leaves import Leaf, best, nearest_rejected, try_parents
from engine.polingam.state import State
from engine.polingam.steps import DiscoveryStep
from engine.polingam.units import Unit, a_of, listed

Objection = Callable[[State, Leaf], DiscoveryStep | None]
"""Looks at a leaf before it is placed. If it returns a step, the leaf stays active for the rest of the phase."""


def phase_one(state: State, objection: Objection | None = None) -> Iterator[DiscoveryStep]:
    held: set[Unit] = set()
    placed = False
    while True:
        tried = {unit: try_parents(state.test, unit, state.active) for unit in state.active if unit not in held}
        leaves = [leaf for claims in tried.values() if (leaf := best(claims))]
        state.too_many_parents |= {leaf.unit for leaf in leaves if len(leaf.parents) > state.limits.max_parents}
        leaves = [leaf for leaf in leaves if len(leaf.parents) <= state.limits.max_parents]
        if not leaves:
            break
        leaves.sort(key=lambda leaf: (-len(leaf.y), leaf.verdict.merit), reverse=True)
        fewest = None
        for found in leaves:
            # Placing the simplest leaves may uncover simpler ones than those that are left.
            if fewest is not None and len(found.y) > fewest:
                break
            if not (leaf := _retest(state, found)):
                continue
            if objection and (step := objection(state, leaf)):
                held.add(leaf.unit)
                yield step
                continue
            placed, fewest = True, len(leaf.y)
            rivals = tried[leaf.unit] + [
                claims[-1] for unit, claims in tried.items() if unit in leaf.parents and claims
            ]
            yield _place(state, leaf, rivals)
            yield from check_sub_units(state, leaf.parents)
        if fewest is None and not held.intersection(leaf.unit for leaf in leaves):
            break
    if not placed:
        yield state.step(
            "I",
            "nothing",
            "No active unit can be placed as a leaf whose parents are all active, so Phase I changes nothing.",
            line=(1, 13),
            rivals=nearest_rejected(state.test, [claims[-1] for claims in tried.values() if claims]),
        )
    yield from refind_children(state)


def _retest(state: State, leaf: Leaf) -> Leaf | None:
    """The same claim against the units that are active now."""
    pool, z = state.pool(), a_of(other for other in state.active if not other.overlaps(leaf.unit))
    if not z or not {leaf.unit, *leaf.parents}.issubset(state.active):
        return None
    (verdict,) = state.test.batch(pool, [Query(leaf.y, tuple(name for name in pool if name not in z))])
    return replace(leaf, z=z, verdict=verdict) if verdict.holds else None


def _place(state: State, leaf: Leaf, rivals: list[Leaf]) -> DiscoveryStep:
    state.place(leaf.unit, leaf.parents)
    state.too_many_parents.discard(leaf.unit)
    name, parents = leaf.unit.label, listed(leaf.parents)
    why = (
        f"{name} is a leaf under {parents}: with {parents} taken out of it, what is left is independent of the other "
        "active units."
        if leaf.parents
        else f"{name} is independent of the other active units, so it has no parents: it is a root."
    )
    return state.step(
        "I",
        "leaf" if leaf.parents else "root",
        why,
        [leaf.unit],
        line=(1, 7),
        tests=(leaf.evidence(state.test),),
        rivals=nearest_rejected(state.test, rivals),
    )
