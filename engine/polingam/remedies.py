"""Beyond the paper: objections to leaves that a latent would explain as well.

On a sample, a few noisy siblings can pass for an indicator's parents. Accepting a test is only failing to reject it.
"""

import itertools

from engine.gin.base import Query
from engine.polingam.leaves import Leaf
from engine.polingam.phase1 import Objection
from engine.polingam.state import State
from engine.polingam.statements import Statement
from engine.polingam.steps import DiscoveryStep, Evidence
from engine.polingam.units import Unit, a_of, listed


def in_a_triple(state: State, leaf: Leaf) -> DiscoveryStep | None:
    """Postpone a leaf with several parents while it is one of three units whose pairs all pass as clusters."""
    if len(leaf.parents) < 2:
        return None
    for first, second in itertools.combinations(_partners(state, leaf.unit, state.active), 2):
        if _partners(state, first, [second]):
            return _postpone(state, leaf, [first, second])
    return None


def in_a_pair(state: State, leaf: Leaf) -> DiscoveryStep | None:
    """Postpone any leaf that clusters with another unit: clusters before leaves."""
    partners = _partners(state, leaf.unit, state.active) if leaf.parents else []
    return _postpone(state, leaf, partners[:1]) if partners else None


def with_parents(count: int) -> Objection:
    """Postpone every leaf that needs this many parents or more."""

    def objection(state: State, leaf: Leaf) -> DiscoveryStep | None:
        if len(leaf.parents) < count:
            return None
        why = f"{leaf.unit.label} needs {len(leaf.parents)} parents to pass as a leaf, so clusters are tried first."
        return state.step("I", "postpone", why, [leaf.unit], line=(1, 6), beyond_paper=True)

    return objection


CAUTIOUS = (in_a_triple, with_parents(3), with_parents(4))
CLUSTERS_FIRST = (with_parents(2), in_a_pair, with_parents(3), with_parents(4))


def _partners(state: State, unit: Unit, among: list[Unit]) -> list[Unit]:
    """The units that pass as a cluster with `unit`, though neither of the two passes alone."""
    pool, partners = state.pool(), []
    others = [other for other in among if not other.overlaps(unit)]
    queries = [Query((unit.b[0], other.b[0]), a_of([unit, other])) for other in others]
    for other, (y, without), verdict in zip(others, queries, state.test.batch(pool, queries), strict=True):
        if verdict.holds and not any(v.holds for v in state.test.batch(pool, [Query((c,), without) for c in y])):
            partners.append(other)
    return partners


def _postpone(state: State, leaf: Leaf, partners: list[Unit]) -> DiscoveryStep:
    pair = [leaf.unit, partners[0]]
    z = a_of(unit for unit in state.active if unit not in pair)
    shared = Evidence.of(Statement("cluster", tuple(pair)), state.test(z, tuple(unit.b[0] for unit in pair)))
    why = (
        f"{leaf.unit.label} passes as a leaf under {listed(leaf.parents)}, but one latent shared with "
        f"{listed(partners)} would explain it more simply, so it waits for Phase II."
    )
    tests = (shared, leaf.evidence(state.test))
    return state.step("I", "postpone", why, [leaf.unit], line=(1, 6), tests=tests, beyond_paper=True)
