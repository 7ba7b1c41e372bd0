"""The stop at which the size of Y counts the latents."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st
from cachetools.func import lru_cache

from engine import Graph, gin_test
from engine.core import Edge, counted
from engine.gin import GinResult
from engine.teaching import demonstrations
from explorer.learn.lesson import Turn
from explorer.shell.settings import Setting
from explorer.widgets.canvas import Group, NodeStyle, canvas
from explorer.widgets.components import Event
from explorer.widgets.plots import plot

# No k rows of the first k columns are nearly dependent, so no choice of Y hides a latent by chance.
LOADINGS = {
    "X1": (-1, 2, 1.5),
    "X2": (1, 0.5, -2),
    "X3": (2, -1, 1.5),
    "X4": (1.5, -2, 2),
    "X5": (-2, 1.5, 1),
    "X6": (-1, -1.5, -0.5),
}
LATENTS = Setting("learn.latents", 2, choices=(1, 2, 3))
MIXED = Setting("learn.y", ["X1", "X2"])

TEAL, PINK = 5, 6  # the stepper's hues for Z and Y
IN_Y = NodeStyle(color=PINK, badge="Y")
IN_Z = NodeStyle(color=TEAL, badge="Z")


def show(turn: Turn) -> None:
    count = st.segmented_control(
        "Latents",
        (1, 2, 3),
        format_func=lambda k: counted(k, "latent"),
        label_visibility="collapsed",
        **LATENTS.bind(),
    )
    graph = Graph(edges=_weights(count), latents=[f"H{k + 1}" for k in range(count)])
    y = [name for name in LOADINGS if name in MIXED.value]

    def move(event: Event) -> None:
        if event["type"] == "click" and (node := event["node"]) in LOADINGS:
            MIXED.set([name for name in LOADINGS if (name in MIXED.value) != (name == node)])

    places = {name: (100 * i, 130) for i, name in enumerate(LOADINGS)}
    places |= {name: (250 + 110 * (i - (count - 1) / 2), 0) for i, name in enumerate(graph.latents)}
    canvas(
        graph,
        key="learn-units",
        height=260,
        on_event=move,
        positions=places,
        nodes={name: IN_Y if name in y else IN_Z for name in LOADINGS},
        groups=[Group(graph.latents, "one atomic unit")],
        legend=[(PINK, "Y: in the mix"), (TEAL, "Z: the mix must be independent of these")],
    )
    if not 0 < len(y) < len(LOADINGS):
        st.warning("Y and Z each need at least one column. Click a column to move it.")
        return
    result = tested(count, y)
    if result.holds:
        turn.tried()
    mix = dict(zip(y, result.omega, strict=True))
    verdict, bars = st.columns([3, 2])
    columns, latents = counted(len(y), "column"), counted(count, "latent")
    if not result.holds:
        verdict.warning(f"**✕ The test fails.** {columns} cannot cancel {latents}.")
    elif len(y) > count + 1:
        verdict.success("**✓ The test passes**, but a smaller mix would pass too.")
    else:
        verdict.success(f"**✓ The test passes.** {columns} cancel {latents}.")
    terms = " ".join(f"{'−' if weight < 0 else '+'} {abs(weight):.2f}·{name}" for name, weight in mix.items())
    verdict.caption(f"The best mix on {len(_data(count)):,} simulated rows: {terms.removeprefix('+ ')}")
    left = demonstrations.shares_left(_data(count), mix, graph.latents)
    with bars:
        bar = {"x": list(left), "y": list(left.values()), "texttemplate": "%{y:.0%}", "textposition": "outside"}
        layout = {
            "title": {"text": "Share of the mix that is still latent"},
            "xaxis": {"fixedrange": True},
            "yaxis": {"range": [0, 1.3], "visible": False, "fixedrange": True},
        }
        figure = {"data": [bar | {"type": "bar", "hoverinfo": "skip", "width": 0.5}], "layout": layout}
        plot(figure, key="learn-left", height=160)


def tested(count: int, y: Sequence[str]) -> GinResult:
    """The GIN test of these columns against the others, on data with `count` latents."""
    return gin_test(_data(count), [name for name in LOADINGS if name not in y], y)


def _weights(count: int) -> dict[Edge, float]:
    return {(f"H{k + 1}", name): row[k] for k in range(count) for name, row in LOADINGS.items()}


@lru_cache(maxsize=32)
def _data(count: int) -> pd.DataFrame:
    return demonstrations.sample(_weights(count), noise="exponential", scales=dict.fromkeys(LOADINGS, 0.3), rows=5000)
