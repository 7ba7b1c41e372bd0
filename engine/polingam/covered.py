"""Algorithms 4 and 5: find a small unit that a larger one has been hiding (Proposition 2).

A child of L1 alone passes for a child of {L1, L2} until it has a sibling to cluster with. So whenever a unit of
several latents gains a child, its children are clustered again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.polingam.clusters import Clustering
from engine.polingam.leaves import best, try_parents
from engine.polingam.state import State, Waiting
from engine.polingam.statements import Statement
from engine.polingam.steps import DiscoveryStep
from engine.polingam.units import Unit, listed, members


def check_sub_units(state: State, parents: Sequence[Unit]) -> Iterator[DiscoveryStep]:
    """Algorithm 4."""
    for parent in parents:
        if parent.size == 1 or parent not in state.active:
            continue
        family = [unit for unit in state.active if unit.latent and unit.overlaps(parent)]
        children = [unit for unit, above in state.parents.items() if above and set(above).issubset(family)]
        key = frozenset(child.b for child in children)
        # A latent that also belongs to a placed unit is settled; and noisy tests must not send the search in circles.
        if key in state.reclustered or any(done.overlaps(unit) for done in state.parents for unit in family):
            continue
        active = [*(unit for unit in state.active if unit not in family), *children]
        for size in range(2, parent.size + 1):
            clustering = Clustering(state.test, active, children, size)
            for cluster in clustering.clusters:
                if size <= len(members(above for unit in cluster.units for above in state.parents[unit])):
                    state.reclustered.add(key)
                    _undo(state, family, children)
                    why = (
                        f"{listed(cluster.units)} pass as a cluster with fewer parents than {parent.label} holds. "
                        "A smaller unit may hide in it, so its children become active again."
                    )
                    tests = (clustering.evidence(cluster.units, cluster.query),)
                    yield state.step("I", "recluster", why, children, line=(4, 12), tests=tests)
                    return


def _undo(state: State, family: Sequence[Unit], children: Sequence[Unit]) -> None:
    """Forget the family of units. Their children return to the active set, or wait if another parent is placed."""
    state.active = [unit for unit in state.active if unit not in family]
    state.waiting = [
        replace(item, other_parents=tuple(unit for unit in item.other_parents if unit not in family))
        for item in state.waiting
    ]
    placed = dict(state.parents)
    for child, above in placed.items():
        if set(above).isdisjoint(family):
            continue
        del state.parents[child]
        others = tuple(unit for unit in above if unit not in family)
        if any(unit in placed for unit in others):
            state.waiting.append(Waiting(child, others, tuple(children)))
        else:
            state.active.append(child)


def refind_children(state: State) -> Iterator[DiscoveryStep]:
    """Algorithm 5."""
    for item in list(state.waiting):
        if not all(sibling in state.parents for sibling in item.siblings):
            continue
        state.waiting.remove(item)
        new = [unit for sibling in item.siblings for unit in state.parents[sibling]]
        below = state.graph().descendants(item.child.members) if item.child.latent else set()
        candidates = [unit for unit in dict.fromkeys([*item.other_parents, *new]) if below.isdisjoint(unit.members)]
        # A measured parent cannot also stand in for a latent one in Y.
        taken = {column for unit in item.other_parents for column in (*unit.a, *unit.b)}
        usable = {
            unit if unit in item.other_parents or taken.isdisjoint(unit.b) else replace(unit, a=unit.b, b=unit.a): unit
            for unit in candidates
        }
        clash = any(unit not in item.other_parents and not taken.isdisjoint(unit.b) for unit in usable)
        leaf = None if clash else best(try_parents(state.test, item.child, [*usable, item.child]))
        parents = [usable[unit] for unit in leaf.parents] if leaf else candidates
        state.parents[item.child] = tuple(parents)
        why = (
            f"With the smaller units known, {item.child.label} is placed again, under {listed(parents) or 'nothing'}."
            if leaf
            else f"No test can narrow down the parents of {item.child.label}, so it keeps all of {listed(parents)}."
        )
        tests, statement = (leaf.evidence(state.test),) if leaf else (), Statement("leaf", (item.child, *parents))
        yield state.step("I", "relocate", why, [item.child], line=(5, 3), statement=statement, tests=tests)
