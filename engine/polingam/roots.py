"""The root check (Appendix C.5): what to make of the units that are still active when the phases stop."""

import itertools
from collections.abc import Iterator, Sequence

import networkx as nx

from engine.gin.base import Query
from engine.polingam.state import State
from engine.polingam.statements import Statement
from engine.polingam.steps import DiscoveryStep, Evidence
from engine.polingam.units import Unit, listed


def check_roots(state: State) -> Iterator[DiscoveryStep]:
    units = tuple(state.active)
    dependent: nx.Graph[Unit] = nx.Graph()
    dependent.add_nodes_from(units)
    for i, unit in enumerate(units):
        others = [other for other in units[i + 1 :] if not other.overlaps(unit)]
        verdicts = state.test.batch(unit.a, [Query(other.b[:1]) for other in others])
        dependent.add_edges_from((unit, other) for other, v in zip(others, verdicts, strict=True) if not v.holds)
    for component in nx.connected_components(dependent):
        group = [unit for unit in units if unit in component]
        if len(group) == 1:
            state.place(group[0], ())
            why = f"No unit is left that could cause {group[0].label}, so it is placed as a root, with no parents."
            yield state.step("roots", "root", why, group, statement=Statement("leaf", tuple(group)))
        elif len(group) == 2:
            yield _assume_a_parent(state, group)
        else:
            why = (
                f"{listed(group)} depend on one another in a way that the tests cannot resolve, so they stay unjoined."
            )
            first, second = next(pair for pair in itertools.combinations(group, 2) if dependent.has_edge(*pair))
            tests = (Evidence(f"{first.label} and {second.label} are independent", state.test(first.a, second.b[:1])),)
            yield state.step("roots", "unresolved", why, group, tests=tests)


def _assume_a_parent(state: State, pair: Sequence[Unit]) -> DiscoveryStep:
    first, second = pair
    most = min(first.size, second.size)
    size = next((k for k in range(1, most) if state.test.holds(first.a, second.b[: k + 1])), most)
    parent = state.new_unit(first.b[:size], second.b[:size])
    state.assumed += parent.members
    for unit in pair:
        state.place(unit, [parent])
    state.place(parent, ())
    why = (
        f"{listed(pair)} are dependent, yet neither is placed as a leaf under the other, so they get a common latent, "
        f"{parent.label}, which is only assumed, as no other variable is left to test it against."
    )
    tests = (Evidence(f"{listed(pair)} are independent", state.test(first.a, second.b[:1])),)
    return state.step("roots", "assume", why, pair, tests=tests)
