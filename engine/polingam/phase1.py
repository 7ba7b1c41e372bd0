"""Phase I (Algorithm 1): peel off the leaves whose parents are all active."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from engine.gin.base import Query
from engine.polingam.covered import check_sub_units, refind_children
from engine.polingam.leaves import Leaf, best, nearest_rejected, try_parents
from engine.polingam.state import State
from engine.polingam.steps import DiscoveryStep
from engine.polingam.units import Unit, a_of, listed

Objection = Callable[[State, Leaf], DiscoveryStep | None]
"""Looks at a leaf before it is placed. If it returns a step, the leaf stays active for the rest of the phase."""


def phase_one(state: State, objections: Sequence[Objection] = ()) -> Iterator[DiscoveryStep]:
    tried: dict[Unit, list[Leaf]] = {}
    held: set[Unit] = set()
    placed = False
    while True:
        # A unit that failed is tried again only after it has lost a child.
        tried = {
            unit: tried.get(unit) or state.recall(unit, partial(try_parents, state.test, unit, state.active))
            for unit in state.active
            if unit not in held
        }
        leaves = [leaf for claims in tried.values() if (leaf := best(claims))]
        state.too_many_parents |= {leaf.unit for leaf in leaves if len(leaf.parents) > state.limits.max_parents}
        leaves = [leaf for leaf in leaves if len(leaf.parents) <= state.limits.max_parents]
        if not leaves:
            break
        # Placing the simplest leaves may uncover others that are simpler than those left.
        fewest = min(len(leaf.y) for leaf in leaves)
        for found in sorted((x for x in leaves if len(x.y) == fewest), key=lambda x: x.verdict.merit, reverse=True):
            claims = tried.pop(found.unit, [])
            if not claims or not (leaf := _retest(state, found)):
                continue
            if step := next(filter(None, (objection(state, leaf) for objection in (_veto, *objections))), None):
                held.add(leaf.unit)
                yield step
                continue
            placed = True
            bereft = [unit for unit in tried if any(map(unit.overlaps, leaf.parents))]
            yield _place(state, leaf, [*claims, *(claim for unit in bereft for claim in tried.pop(unit)[-1:])])
            for step in check_sub_units(state, leaf.parents):
                tried.clear()
                yield step
    if not placed:
        yield state.step(
            "I",
            "nothing",
            "No active unit passes as a leaf under other active units, so Phase I changes nothing.",
            line=(1, 13),
            rivals=partial(nearest_rejected, state.test, [claims[-1] for claims in tried.values() if claims]),
        )
    yield from refind_children(state)


def _veto(state: State, leaf: Leaf) -> DiscoveryStep | None:
    return state.overruled("I", leaf.statement, leaf.evidence(state.test)) if state.vetoed(leaf.statement) else None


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
        f"With {parents} taken out, the test finds no dependence between {name} and the other active units. So it is "
        f"placed as a leaf under {parents}."
        if leaf.parents
        else f"The test finds no dependence between {name} and the other active units. So it is placed as a root."
    )
    return state.step(
        "I",
        "leaf" if leaf.parents else "root",
        why,
        [leaf.unit],
        line=(1, 7),
        statement=leaf.statement,
        tests=(leaf.evidence(state.test),),
        rivals=partial(nearest_rejected, state.test, rivals),
    )
