"""The stops that play each phase of PO-LiNGAM on the smallest graph that needs it."""

from dataclasses import replace

import streamlit as st
from cachetools.func import lru_cache

from engine import Graph, compare, discover_with_oracle
from engine.core import Point, and_list
from engine.drawing import layout
from engine.gin import GinResult
from engine.polingam import DiscoveryStep
from explorer.learn.residuals import IN_Y, IN_Z, PINK, TEAL, hiding
from explorer.shell.settings import Setting
from explorer.stepper.slides import PHASES
from explorer.text import plain
from explorer.widgets.canvas import EdgeStyle, Group, NodeStyle, canvas
from explorer.widgets.player import player


def graph_of(**children: str) -> Graph:
    """`graph_of(H="X1 X2")` is H → X1, H → X2."""
    return hiding([(parent, child) for parent, names in children.items() for child in names.split()])


GRAPHS = {
    "leaves": {
        "Three variables": graph_of(X1="X2 X3", X2="X3"),
        "Two roots": graph_of(X1="X3", X2="X3", X3="X4"),
    },
    "clusters": {
        "Three pure children": graph_of(H="X1 X2 X3"),
        "An impure pair": graph_of(H="X1 X2 X3 X4", X3="X4"),
    },
    "overlaps": {
        "A measured co-parent": graph_of(X1="X2 X3 X4 X5", H="X2 X3 X4 X5"),
        "A latent met twice": graph_of(H1="X1 X2 X3 X4 X5 X6", H2="X3 X4 X5 X6"),
    },
}
_HEIGHT = 280


@lru_cache(maxsize=32)
def steps_of(truth: Graph) -> tuple[DiscoveryStep, ...]:
    return discover_with_oracle(truth, mode="paper").steps


def show(stop: str) -> None:
    titles = list(GRAPHS[stop])
    variant = Setting(f"learn.{stop}.graph", 0, choices=range(len(titles)))
    position = Setting(f"learn.{stop}.step", 0, low=0)
    st.segmented_control(
        "Graph",
        range(len(titles)),
        format_func=titles.__getitem__,
        label_visibility="collapsed",
        **variant.bind(then=position.reset),
    )
    truth = GRAPHS[stop][titles[variant.value]]
    steps = steps_of(truth)
    left, right = st.columns(2)
    step = steps[player(steps, position, phases=PHASES)]
    test = step.tests[0].test if step.tests else None
    places = layout.layered(Graph(truth.measured, [edge for other in steps for edge in other.graph.edges]))
    twins = compare(steps[-1].graph, truth).matching
    with left:
        _truth(truth, test, {twins.get(name, name): place for name, place in places.items()})
    with right:
        _found(step, places)
    st.markdown(plain(step.why))
    if test and test.holds and test.cut:
        st.caption(
            plain(
                f"The test: a mix of Y = {', '.join(test.y)} is independent of Z = {', '.join(test.z)}. All that they "
                f"share passes through {and_list(sorted(test.cut))}, which {len(test.y)} columns can cancel."
            )
        )


def _truth(truth: Graph, test: GinResult | None, places: dict[str, Point]) -> None:
    styles = dict.fromkeys(truth.nodes, NodeStyle())
    if test:
        styles |= dict.fromkeys(test.z, IN_Z) | dict.fromkeys(test.y, IN_Y)
        styles |= dict.fromkeys(set(test.y) & set(test.z), replace(IN_Y, badge="Y, Z"))
        styles |= {name: replace(styles[name], changed=True) for name in test.cut or () if test.holds}
    st.caption("**The true graph**, which the search cannot see")
    legend = [(PINK, "in Y"), (TEAL, "in Z"), ("changed", "cancelled by the mix")]
    canvas(truth, key="learn-truth", height=_HEIGHT, positions=places, nodes=styles, legend=legend)


def _found(step: DiscoveryStep, places: dict[str, Point]) -> None:
    active = {name for unit in step.active_after for name in unit.members}
    st.caption("**Found so far**")
    canvas(
        step.graph,
        key="learn-found",
        height=_HEIGHT,
        positions=places,
        nodes={name: NodeStyle(active=name in active, changed=name in step.changed_nodes) for name in step.graph.nodes},
        edges=dict.fromkeys(step.changed_edges, EdgeStyle(changed=True)),
        groups=[Group(unit.members) for unit in step.units if unit.size > 1],
        legend=[("active", "in the active set"), ("changed", "this step")],
    )
