"""Phase II (Algorithm 2): find new latent units by clustering their pure children."""

import math
from collections.abc import Iterator
from functools import partial

from engine.polingam.clusters import Clustering, impurity, surrogates
from engine.polingam.state import State
from engine.polingam.steps import DiscoveryStep, Evidence
from engine.polingam.units import b_of, listed, splits_in_two

MAX_SETS = 50_000
"""Larger units are not looked for while that would take more tests than this."""


def phase_two(state: State, largest: int) -> Iterator[DiscoveryStep]:
    # Every test of the phase is against the units that were active when it began.
    active, candidates = tuple(state.active), list(state.active)
    rivals: tuple[Evidence, ...] = ()
    acted = False
    state.largest_tried = largest
    for size in range(1, largest + 1):
        columns = len(b_of(candidates))
        if columns < 2 * size:
            break
        if math.comb(columns, size + 1) > MAX_SETS:
            state.largest_tried = size - 1
            break
        clustering = state.recall((active, size), partial(Clustering, state.test, active, candidates, size + 1))
        if not clustering.clusters:
            rivals = rivals or clustering.nearest_rejected()
        for group, cluster in clustering.groups():
            if not splits_in_two((unit.size for unit in group), size):
                continue
            acted = True
            shared = clustering.evidence(cluster.units, cluster.query)
            if len(group) == 2 and (proof := impurity(state.test, active, group, size)):
                why = f"{listed(group)} share a hidden parent, but one also causes the other, so the pair waits."
                yield state.step("II", "impure", why, group, line=(2, 12), tests=(*proof, shared))
                continue
            unit = state.new_unit(*surrogates(state.test, active, group, size))
            for child in group:
                state.place(child, [unit])
                state.too_many_parents.discard(child)
            causes = "one hidden cause" if size == 1 else f"{size} hidden causes"
            why = (
                f"{listed(group)} are tied to the rest only through {causes}, so they become the pure children of a "
                f"new latent unit, {unit.label}."
            )
            nearest = clustering.nearest_rejected(group)
            yield state.step("II", "cluster", why, group, line=(2, 21), tests=(shared,), rivals=nearest)
        clustered = {unit for cluster in clustering.clusters for unit in cluster.units}
        candidates = [unit for unit in candidates if unit not in clustered]
    if not acted:
        why = "No group of active units is enough to reveal a hidden parent, so Phase II adds no latent."
        yield state.step("II", "nothing", why, line=(2, 25), rivals=rivals)
