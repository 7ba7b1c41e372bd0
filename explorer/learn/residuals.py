"""The stops at which the learner drags ω until a residual is independent."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st
from cachetools.func import lru_cache

from engine import Graph
from engine.core import Edge, Point
from engine.teaching import demonstrations
from explorer.shell.settings import Setting
from explorer.widgets.canvas import EdgeStyle, NodeStyle, canvas
from explorer.widgets.components import mount

NOISES = {"uniform": "Uniform noise", "exponential": "Skewed noise", "gaussian": "Gaussian noise"}
NOISE = Setting("learn.noise", "uniform", choices=tuple(NOISES))
SECOND_LATENT = Setting("learn.second_latent", False)
ONE_CHILD = Setting("learn.one_child", False)

OMEGAS = tuple(step / 50 for step in range(101))
TEAL, PINK = 5, 6  # the stepper's hues for Z and Y
IN_Y = NodeStyle(color=PINK, badge="Y")
IN_Z = NodeStyle(color=TEAL, badge="Z")

_CLEAR_CHILDREN = dict.fromkeys(("X1", "X2", "X3", "X4"), 0.3)
_ONE_LATENT = {("H", "X1"): 1.0, ("H", "X2"): 1.4, ("H", "X3"): 1.0}
_TWO_LATENTS = _ONE_LATENT | {("H2", "X2"): -1.0, ("H2", "X3"): 1.0}
_CHAIN = {("H1", "H2"): 0.8, ("H1", "X1"): 1.0, ("H1", "X2"): 1.0, ("H2", "X3"): 1.0, ("H2", "X4"): 1.0}


@dataclass(frozen=True)
class Trial:
    """Is `target - ω·helper` independent of `z` for some ω? With what to conclude either way."""

    title: str
    target: str
    helper: str
    z: str
    if_passes: str
    if_fails: str


def direction() -> None:
    noise = st.segmented_control(
        "Noise", NOISES, format_func=NOISES.__getitem__, label_visibility="collapsed", **NOISE.bind()
    )
    mount("omega", key="direction", data=direction_figure(noise))


@lru_cache(maxsize=32)
def direction_figure(noise: str) -> dict[str, Any]:
    return _figure(
        demonstrations.sample({("A", "B"): 0.8}, noise=noise),
        Trial("Suppose A → B", "B", "A", "A", "A → B fits the data.", "A → B is ruled out."),
        Trial("Suppose B → A", "A", "B", "B", "B → A fits the data.", "B → A is ruled out."),
        height=250,
    )


def gin() -> None:
    two = st.toggle("Add a second latent, H2", **SECOND_LATENT.bind())
    model, figure = st.columns(2)
    with model:
        places = {"H": (40, 0), "H2": (220, 0), "X1": (0, 150), "X2": (110, 150), "X3": (220, 150)}
        nodes = {"X1": IN_Y, "X2": IN_Y, "X3": IN_Z}
        _model(_TWO_LATENTS if two else _ONE_LATENT, places, nodes=nodes, height=400)
    with figure:
        mount("omega", key="gin", data=gin_figure(two))


@lru_cache(maxsize=32)
def gin_figure(two: bool) -> dict[str, Any]:
    return _figure(
        demonstrations.sample(_TWO_LATENTS if two else _ONE_LATENT, scales=_CLEAR_CHILDREN),
        Trial("Mix X1 and X2", "X2", "X1", "X3", "H cancels: the GIN test holds.", "The GIN test fails."),
        height=250,
    )


def surrogates() -> None:
    model, switch = st.columns([2, 1], vertical_alignment="center")
    with model:
        places = {"X1": (0, 0), "X2": (0, 56), "H1": (140, 28), "H2": (290, 28), "X3": (430, 0), "X4": (430, 56)}
        _model(_CHAIN, places, height=150)
    same = switch.toggle("Use one child in both places", **ONE_CHILD.bind())
    mount("omega", key="surrogates", data=surrogates_figure(same))


@lru_cache(maxsize=32)
def surrogates_figure(same: bool) -> dict[str, Any]:
    def trial(cause: str, effect: str, target: str, helper: str, sibling: str) -> Trial:
        claim = f"{cause} → {effect}"
        fails = f"The noise of {helper} is on both axes." if same else f"{claim} is ruled out."
        return Trial(f"Suppose {claim}", target, helper, helper if same else sibling, f"{claim} fits the data.", fails)

    frame = demonstrations.sample(_CHAIN, scales=dict.fromkeys(_CLEAR_CHILDREN, 0.5), rows=20_000)
    return _figure(frame, trial("H1", "H2", "X3", "X1", "X2"), trial("H2", "H1", "X1", "X3", "X4"), height=180)


def _figure(frame: pd.DataFrame, *trials: Trial, height: int) -> dict[str, Any]:
    """What assets/omega.js draws. The test uses every row; the picture shows the first few thousand."""
    panels, shown = [], frame.head(demonstrations.ROWS).round(2)
    for trial in trials:
        found = demonstrations.sweep(frame, trial.target, trial.helper, trial.z, OMEGAS)
        panels.append(
            {
                "title": trial.title,
                "names": {"target": trial.target, "helper": trial.helper, "z": trial.z},
                "dependence": found.dependence.round(3).tolist(),
                "passes": found.passes,
                "conclusion": trial.if_passes if found.passes else trial.if_fails,
            }
        )
    names = {name: None for trial in trials for name in (trial.target, trial.helper, trial.z)}
    columns = {name: shown[name].tolist() for name in names}
    return {"omegas": OMEGAS, "columns": columns, "panels": panels, "height": height}


def _model(weights: Mapping[Edge, float], places: Mapping[str, Point], **looks: Any) -> None:
    graph = hiding(weights)
    labels = {edge: EdgeStyle(label=f"{weight:g}".replace("-", "−")) for edge, weight in weights.items()}
    legend = [("latent", "latent"), ("measured", "measured")]
    canvas(graph, key="learn-model", edges=labels, positions=places, legend=legend, **looks)


def hiding(edges: Collection[Edge]) -> Graph:
    """The graph of these edges, in which the nodes named H… are latent."""
    graph = Graph(edges=edges)
    return graph.replace(latents=[name for name in graph.nodes if name.startswith("H")])
