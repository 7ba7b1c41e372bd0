"""Phase II (Algorithm 2): find new latent units by clustering their pure children."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from engine.polingam.clusters import Cluster, Clustering, impurity, surrogates
from engine.polingam.state import State
from engine.polingam.statements import Statement
from engine.polingam.steps import DiscoveryStep
from engine.polingam.units import Unit, b_of, listed, splits_in_two

MAX_SETS = 50_000
"""Larger units are not looked for while that would take more tests than this."""


class _Proposal(NamedTuple):
    """A group that would reveal a unit of `size` latents."""

    size: int
    group: tuple[Unit, ...]
    cluster: Cluster
    clustering: Clustering


def phase_two(state: State, largest: int) -> Iterator[DiscoveryStep]:
    # Every test of the phase is against the units that were active when it began.
    active = tuple(state.active)
    clusterings = list(_clusterings(state, largest))
    proposals = [
        _Proposal(size, group, cluster, clustering)
        for size, clustering in enumerate(clusterings, 1)
        for group, cluster in clustering.groups
        if splits_in_two((unit.size for unit in group), size)
    ]
    for proposal in proposals:
        if not any(_gives_way(proposal, other) for other in proposals):
            yield _act(state, active, proposal)
    if not proposals:
        why = "No group of active units passes as a cluster, so Phase II adds no latent."
        rivals = (clustering.nearest_rejected() for clustering in clusterings if not clustering.clusters)
        yield state.step("II", "nothing", why, line=(2, 25), rivals=lambda: next(filter(None, rivals), ()))


def _clusterings(state: State, largest: int) -> Iterator[Clustering]:
    """For one hidden parent, then two, and so on, each among the units that no smaller one explains."""
    active, candidates = tuple(state.active), list(state.active)
    state.largest_tried = largest
    for size in range(1, largest + 1):
        columns = len(b_of(candidates))
        if columns < 2 * size:
            break
        if math.comb(columns, size + 1) > MAX_SETS:
            state.largest_tried = size - 1
            break
        clustering = state.recall((active, size), partial(Clustering, state.test, active, candidates, size + 1))
        yield clustering
        if size == 1 and state.style.doubts_pairs:
            explained = {unit for group, _ in clustering.groups if len(group) > 2 for unit in group}
        else:
            explained = {unit for cluster in clustering.clusters for unit in cluster.units}
        candidates = [unit for unit in candidates if unit not in explained]


def _gives_way(proposal: _Proposal, other: _Proposal) -> bool:
    """Groups overlap only where pairs are doubted. The pair is taken first, unless the larger unit then has too few
    children.
    """
    if proposal.size == other.size or set(proposal.group).isdisjoint(other.group):
        return False
    pair, larger = sorted((proposal, other), key=lambda one: one.size)
    left = [1, *(unit.size for unit in larger.group if unit not in pair.group)]
    return proposal is (larger if splits_in_two(left, larger.size) else pair)


def _act(state: State, active: Sequence[Unit], proposal: _Proposal) -> DiscoveryStep:
    size, group, cluster, clustering = proposal
    shared = clustering.evidence(cluster.units, cluster.query)
    statement = Statement("cluster", group, size)
    if len(group) == 2 and (proof := impurity(state.test, active, group, size)):
        why = (
            f"{listed(group)} pass the test of a cluster. But a larger mix with both in it is independent of one of "
            "them too, which is the sign that this one causes the other. So the pair waits."
        )
        return state.step(
            "II", "impure", why, group, line=(2, 12), statement=proof[0].statement, tests=(*proof, shared)
        )
    if state.vetoed(statement):
        return state.overruled("II", statement, shared)
    unit = state.new_unit(*surrogates(state.test, active, group, size))
    for child in group:
        state.place(child, [unit])
        state.too_many_parents.discard(child)
    some = "any two of " if size == 1 else f"any {size + 1} columns for "
    mixed = some * (len(b_of(group)) > size + 1) + listed(group)
    parent = "a new latent" if size == 1 else f"a new unit of {size} latents"
    why = f"A mix of {mixed} shows no dependence on the rest. So they are placed under {parent}, {unit.label}."
    rivals = partial(clustering.nearest_rejected, group)
    return state.step("II", "cluster", why, group, line=(2, 21), statement=statement, tests=(shared,), rivals=rivals)
