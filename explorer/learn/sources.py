"""The stop at which a collider spoils an auxiliary: Fig. 1c of Kim et al., with everyday names."""

import pandas as pd
import streamlit as st
from cachetools.func import lru_cache

from engine import Graph
from engine.auxiliary import connection
from engine.core import and_list
from engine.teaching import demonstrations
from explorer.auxiliaries import picture
from explorer.shell.settings import Setting
from explorer.text import plain
from explorer.widgets.plots import plot

WEIGHTS = {
    ("upbringing", "talent"): 1.2,
    ("upbringing", "effort"): 1.2,
    ("talent", "prizes"): 2.0,
    ("effort", "prizes"): 2.0,
}
GRAPH = Graph(edges=WEIGHTS, latents=["talent", "effort"])
FIXED: Setting[list[str]] = Setting("learn.fixed", [])


@lru_cache(maxsize=32)
def remainder(given: tuple[str, ...]) -> pd.DataFrame:
    return demonstrations.held_fixed(demonstrations.sample(WEIGHTS, noise="gaussian"), given)


def show() -> None:
    given = tuple(name for name in GRAPH.measured if name in FIXED.value)

    def toggle(node: str) -> None:
        FIXED.set([name for name in GRAPH.measured if (name in FIXED.value) != (name == node)])

    link = connection(GRAPH, "talent", "effort", given)
    path = None if link.separated else link.paths[0]
    left, right = st.columns(2)
    with left:
        picture.draw(GRAPH, given, key="learn-collider", on_click=toggle, height=380, path=path.edges if path else ())
    with right:
        rest = remainder(given)
        correlation = f"{rest['talent'].corr(rest['effort']):+.2f}".replace("-", "−")
        cloud = {"x": rest["talent"].round(2), "y": rest["effort"].round(2), "mode": "markers", "hoverinfo": "skip"}
        axis = {"range": [-5, 5], "fixedrange": True}
        layout = {
            "title": {"text": f"With {and_list(given) or 'nothing'} fixed: correlation {correlation}"},
            "xaxis": axis | {"title": {"text": "talent"}},
            "yaxis": axis | {"title": {"text": "effort"}},
        }
        figure = {"data": [cloud | {"marker": {"size": 4, "opacity": 0.35}}], "layout": layout}
        plot(figure, key="learn-cloud", height=380)
    if path is None:
        st.success("**✓ Talent and effort are independent**, so each can be recovered on its own.")
    else:
        through = f"They are joined by {path.text}, because {path.why.removeprefix('Open: ')}"
        st.warning(f"**✗ Talent and effort are tied**, and can be recovered only as a block. {plain(through)}")
