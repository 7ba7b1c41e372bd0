"""The figures of the lesson on auxiliaries: two mixtures to separate, and Fig. 1c of Kim et al. with everyday names."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from cachetools.func import lru_cache

from engine import Graph
from engine.auxiliary import connection, partition
from engine.core import and_list, counted
from engine.teaching import demonstrations
from explorer.auxiliaries import picture
from explorer.learn.lesson import Turn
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
LARGER = Graph(edges=[*WEIGHTS, ("effort", "practice"), ("practice", "stamina")], latents=[*GRAPH.latents, "stamina"])
HOMES = {"Musical homes": (1.25, 0.7), "Other homes": (0.7, 1.25)}
"""The spreads of talent and effort."""
LEVEL = 0.08
"""Among 1,000 rows, a correlation below this may be chance."""

TURN = Setting("learn_auxiliaries.turn", 0, low=0, high=85)
FIRST_TURN = replace(TURN, name="learn_auxiliaries.first_turn")
"""This stop's own starting angle, so that the next stop does not open already solved."""
FIXED: Setting[list[str]] = Setting("learn.fixed", [])
CHOSEN: Setting[list[str]] = Setting("learn_auxiliaries.chosen", [])


@lru_cache(maxsize=1)
def school() -> pd.DataFrame:
    """Each student's home, hidden sources and marks."""
    rng = np.random.default_rng(0)
    homes = (
        pd.DataFrame(rng.normal(0, spreads, (1000, 2)), columns=list(GRAPH.latents)).assign(home=home)
        for home, spreads in HOMES.items()
    )
    rows = pd.concat(homes, ignore_index=True)
    return rows.assign(Audition=rows["talent"] - 0.65 * rows["effort"], Theory=rows["talent"] + rows["effort"])


def guesses(degrees: int) -> pd.DataFrame:
    """The estimates of the hidden sources, from the two marks alone."""
    return pd.DataFrame(
        demonstrations.turned(school()[["Audition", "Theory"]], degrees), columns=["guess 1", "guess 2"]
    )


def tilts(degrees: int) -> dict[str, float]:
    return {home: _correlation(guesses(degrees)[school()["home"] == home]) for home in HOMES}


def matches(degrees: int) -> pd.DataFrame:
    """How closely each guess follows each true source."""
    return pd.DataFrame({name: guesses(degrees).corrwith(school()[name]).abs() for name in GRAPH.latents})


def _slider(setting: Setting[int] = TURN) -> int:
    degrees: int = st.slider(
        "Turn, and let go to see it", int(TURN.low), int(TURN.high), step=5, format="%d°", **setting.bind()
    )
    return degrees


def blend(turn: Turn) -> None:
    if degrees := _slider(FIRST_TURN):
        turn.tried()
    left, right = st.columns(2)
    with left:
        _cloud("The two marks", school()[["Audition", "Theory"]], "marks")
    with right:
        _cloud("The two guesses", guesses(degrees), "guesses")


def auxiliary(turn: Turn) -> None:
    degrees = _slider()
    for column, home in zip(st.columns(2), HOMES, strict=True):
        with column:
            _cloud(home, guesses(degrees)[school()["home"] == home], home[:5])
    if max(map(abs, tilts(degrees).values())) < LEVEL:
        turn.tried()
        st.success("**✓ Uncorrelated in both kinds of home.**")
    else:
        st.warning("**✕ Still tilted.**")


def score(turn: Turn) -> None:
    found = matches(_slider())
    heatmap = {"type": "heatmap", "z": found.to_numpy(), "x": list(found), "y": list(found.index), "zmin": 0, "zmax": 1}
    looks = {"texttemplate": "%{z:.2f}", "colorscale": [[0, "#eef3fc"], [1, "#2563c9"]], "showscale": False}
    mcc = max(np.trace(found), np.trace(found.iloc[::-1])) / 2
    layout = {"title": {"text": f"Correlation of each guess with each true source: MCC {mcc:.2f}"}}
    plot({"data": [heatmap | looks | {"hoverinfo": "skip"}], "layout": layout}, key="learn-mcc", height=380)


@lru_cache(maxsize=4)
def remainder(given: tuple[str, ...]) -> pd.DataFrame:
    return demonstrations.held_fixed(demonstrations.sample(WEIGHTS, noise="gaussian"), given)[list(GRAPH.latents)]


def collider(turn: Turn) -> None:
    given = tuple(name for name in GRAPH.measured if name in FIXED.value)
    if "prizes" in given:
        turn.tried()
    link = connection(GRAPH, "talent", "effort", given)
    path = None if link.separated else link.paths[0]
    left, right = st.columns(2)
    with left:
        _clickable(GRAPH, FIXED, "learn-collider", grouped=False, path=path.edges if path else ())
    with right:
        _cloud(f"With {and_list(given) or 'nothing'} fixed", remainder(given), "cloud")
    if path is None:
        st.success("**✓ Talent and effort are independent**, so each can be recovered on its own.")
    else:
        st.warning(f"**✕ Talent and effort are tied**, along the thick path: {plain(path.text)}.")


def choose(turn: Turn) -> None:
    groups = partition(LARGER, _clickable(LARGER, CHOSEN, "learn-choose", grouped=True))
    words = f"{counted(len(groups), 'group')}:** " + "; ".join(map(and_list, groups)) + "."
    if len(groups) == len(LARGER.latents):
        turn.tried()
        st.success(f"**✓ {words}")
    else:
        st.warning(f"**✕ {words}")


def _clickable(graph: Graph, fixed: Setting[list[str]], key: str, **looks: Any) -> list[str]:
    """Draw the graph, in which a click holds a source fixed or lets it go. Gives those that are fixed."""

    def toggle(node: str) -> None:
        fixed.set([name for name in graph.measured if (name in fixed.value) != (name == node)])

    given = [name for name in graph.measured if name in fixed.value]
    picture.draw(graph, given, key=key, on_click=toggle, height=380, **looks)
    return given


def _correlation(pair: pd.DataFrame) -> float:
    return float(np.corrcoef(pair.to_numpy().T)[0, 1])


def _cloud(title: str, pair: pd.DataFrame, key: str) -> None:
    across, up = pair
    correlation = f"{round(_correlation(pair), 2) + 0.0:.2f}".replace("-", "−")
    dots = {"x": pair[across].round(2), "y": pair[up].round(2), "mode": "markers", "hoverinfo": "skip"}
    axis = {"range": [-5, 5], "fixedrange": True}
    layout = {
        "title": {"text": f"{title}: correlation {correlation}"},
        "xaxis": axis | {"title": {"text": across}},
        "yaxis": axis | {"title": {"text": up}},
    }
    plot({"data": [dots | {"marker": {"size": 4, "opacity": 0.35}}], "layout": layout}, key=f"learn-{key}", height=380)
