"""The stop at which identification fails, and the learner cures it."""

import streamlit as st
from cachetools.func import lru_cache

from engine import Graph, compare, discover, discover_with_oracle, simulate
from engine.core import and_list
from engine.polingam import Claims, Discovery, identifiability
from explorer.learn.phases import graph_of
from explorer.shell.settings import Setting
from explorer.widgets.canvas import NodeStyle, canvas, claimed_legend, claimed_styles

TROUBLES = {
    "single": ("One child", graph_of(X1="H", H="X2")),
    "impure": ("Impure children", graph_of(H="X1 X2 X3 X4", X1="X2", X3="X4")),
    "crowded": ("Two latents", graph_of(H1="X1 X2 X3", H2="X1 X2 X3")),
    "gaussian": ("Gaussian noise", graph_of(X1="X2", X2="X3")),
}
TROUBLE = Setting("learn.trouble", "single", choices=tuple(TROUBLES))
CHILDREN = Setting("learn.children", 0, low=0, high=2)
SKEWED = Setting("learn.skewed", False)

_ROWS = 5000


@lru_cache(maxsize=32)
def outcome(trouble: str, cure: int) -> tuple[Graph, Discovery]:
    """The true graph and what is found, with `cure` more pure children or, for Gaussian noise, with skewed noise."""
    graph = TROUBLES[trouble][1]
    if trouble == "gaussian":
        return graph, discover(simulate(graph, _ROWS, noise="exponential" if cure else "gaussian"))
    added = [f"X{len(graph.measured) + number + 1}" for number in range(cure)]
    graph = graph.replace(edges=[*graph.edges, *((latent, name) for name in added for latent in graph.latents)])
    return graph, discover_with_oracle(graph)


def show() -> None:
    def uncure() -> None:
        CHILDREN.reset()
        SKEWED.reset()

    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        trouble = st.segmented_control(
            "Trouble", TROUBLES, format_func=lambda name: TROUBLES[name][0], **TROUBLE.bind(then=uncure)
        )
        if trouble == "gaussian":
            cure = st.segmented_control(
                "Cure: the noise", (False, True), format_func=("Gaussian", "Skewed").__getitem__, **SKEWED.bind()
            )
        else:
            cure = st.segmented_control("Cure: more pure children", range(3), format_func=str, **CHILDREN.bind())
    truth, found = outcome(trouble, cure)
    left, right = st.columns(2)
    with left:
        st.caption("**The true graph**")
        new = set(truth.nodes) - set(TROUBLES[trouble][1].nodes)
        canvas(truth, key="learn-truth", height=270, nodes=dict.fromkeys(new, NodeStyle(color="green", badge="new")))
    with right:
        st.caption(f"**Found**, from {_ROWS:,} rows" if trouble == "gaussian" else "**Found**, with exact tests")
        stuck = [name for unit in found.unresolved for name in unit.members]
        claims = Claims.of(found)
        canvas(
            found.graph,
            key="learn-found",
            height=270,
            nodes=dict.fromkeys(stuck, NodeStyle(ghost=True, badge="?")),
            edges=claimed_styles(claims),
            legend=[("ghost", "unresolved")] * bool(stuck) + claimed_legend(claims),
        )
    if compare(found.graph, truth).f1 == 1 and not found.undetermined:
        st.success(
            "**✓ The graphs agree.**" + " Only the names of the latents are the search's own." * bool(truth.latents)
        )
    elif found.undetermined:
        st.warning(
            "**✗ The directions are undetermined.** With Gaussian noise, other arrows fit the data just as well."
        )
    else:
        headline = (
            "The search gives up, and says so." if stuck else "The answer is wrong, and nothing in the data shows it."
        )
        needs = (
            f"{and_list(short.latents)} {'needs' if len(short.latents) == 1 else 'need'} {short.missing} more pure "
            f"{'child' if short.missing == 1 else 'children'}."
            for short in identifiability(truth).shortages
        )
        st.warning(f"**✗ {headline}** {' '.join(needs)}")
