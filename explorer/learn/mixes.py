"""The figures in which the learner drags ω until a mix is independent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from cachetools.func import lru_cache
from scipy.stats import norm

from engine import Graph, samples
from engine.teaching import demonstrations, exam_week
from explorer.learn.lesson import Turn
from explorer.shell.settings import Setting
from explorer.widgets.canvas import NodeStyle, canvas
from explorer.widgets.components import mount
from explorer.widgets.plots import plot

NOISES = {"gaussian": "Bell-shaped noise", "uniform": "Evenly spread", "exponential": "Mildly skewed"}
NOISE = Setting("learn.noise", "gaussian", choices=tuple(NOISES))
REAL = {"x4": "Paragraphs", "x5": "Sentences"}

_ABOUT = (
    "**Workload** is hours of study a week, **Pulse** beats a minute, **Cortisol** the level of a hormone, and "
    "**Worry** the score on a questionnaire. **Reading**, **Puzzles** and **Recall** are points in three short tasks, "
    "and **Grade** is the exam's result."
)


@dataclass(frozen=True)
class Trial:
    """The question whether `target - ω·helper` is independent of each of `z` for some ω, and what each answer means."""

    title: str
    target: str
    helper: str
    z: Sequence[str]
    if_passes: str = ""
    if_fails: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    """For the columns that stand in for a latent."""


@lru_cache(maxsize=8)
def table(noise: str = "squared-exponential") -> pd.DataFrame:
    return exam_week.table(noise=noise)


def first_rows(turn: Turn) -> None:
    shown = table().head(10).map("{:.1f}".format)
    st.table(shown.set_axis([f"Student {number}" for number in range(1, len(shown) + 1)]))
    st.caption(f"The first ten of {len(table()):,} rows. {_ABOUT}")


def cancelling(turn: Turn) -> None:
    places = {"?": (150, 0), "Pulse": (0, 70), "Cortisol": (150, 70), "Worry": (300, 70)}
    supposed = Graph(edges=[("?", name) for name in places if name != "?"], latents=["?"])
    hidden = {"?": NodeStyle(label="a hidden cause?")}
    canvas(supposed, key="learn-supposed", height=150, positions=places, nodes=hidden, rigid=True)
    show(turn, "gin", cancelling_figure())


@lru_cache(maxsize=1)
def cancelling_figure() -> dict[str, Any]:
    trial = Trial("", "Cortisol", "Pulse", ["Worry"], "The hidden cause has cancelled.")
    return figure(table(), trial, height=235)


def direction(turn: Turn) -> None:
    show(turn, "direction", direction_figure("squared-exponential"))


def shapes(turn: Turn) -> None:
    noise = st.segmented_control(
        "Noise", NOISES, format_func=NOISES.__getitem__, label_visibility="collapsed", required=True, **NOISE.bind()
    )
    show(turn, "bell", direction_figure(noise))


@lru_cache(maxsize=8)
def direction_figure(noise: str) -> dict[str, Any]:
    return figure(table(noise), *_both_ways("Recall", "Grade"), height=290)


def real(turn: Turn) -> None:
    show(turn, "real", real_figure())
    shown = {
        "Exam week: Pulse is far from a bell (the line)": table()["Pulse"],
        "Real: Sentences is close to a bell": _real_rows()["Sentences"],
    }
    for column, (title, values) in zip(st.columns(2), shown.items(), strict=True):
        along = values.mean() + values.std() * np.linspace(-3, 3, 49)
        heights, edges = np.histogram(values, along[::6], density=True)
        bars = {"type": "bar", "x": (edges[1:] + edges[:-1]) / 2, "y": heights, "hoverinfo": "skip"}
        bell = {"x": along, "y": norm.pdf(along, values.mean(), values.std()), "name": "a bell", "hoverinfo": "skip"}
        axes = {"xaxis": {"fixedrange": True}, "yaxis": {"visible": False, "fixedrange": True}}
        layout = axes | {"title": {"text": title}, "bargap": 0.05, "showlegend": False}
        with column:
            plot({"data": [bars, bell | {"mode": "lines"}], "layout": layout}, key=f"learn-{title[:4]}", height=160)


@lru_cache(maxsize=1)
def _real_rows() -> pd.DataFrame:
    return samples.table("holzinger_swineford").frame[list(REAL)].rename(columns=REAL)


@lru_cache(maxsize=1)
def real_figure() -> dict[str, Any]:
    return figure(_real_rows(), *_both_ways(*REAL.values(), passes="Few rows allow such bars."), height=175)


def _both_ways(first: str, second: str, *, passes: str = "This way fits.") -> list[Trial]:
    return [
        Trial(f"Suppose {cause} → {effect}", effect, cause, [cause], passes, "This way is ruled out.")
        for cause, effect in ((first, second), (second, first))
    ]


def figure(frame: pd.DataFrame, *trials: Trial, height: int) -> dict[str, Any]:
    """What assets/omega.js draws."""
    panels = []
    for trial in trials:
        found = demonstrations.sweep(frame, trial.target, trial.helper, trial.z)
        panels.append(
            {name: getattr(trial, name) for name in ("title", "target", "helper", "z", "labels")}
            | {"omegas": found.omegas.tolist(), "dependence": found.dependence.round(3).tolist()}
            | {"passes": found.passes, "conclusion": trial.if_passes if found.passes else trial.if_fails}
        )
    names = {name for trial in trials for name in (trial.target, trial.helper, *trial.z)}
    columns = {name: frame[name].round(2).tolist() for name in sorted(names)}
    return {"columns": columns, "panels": panels, "height": height}


def show(turn: Turn, key: str, data: dict[str, Any]) -> None:
    """The widget reports once each of its sliders has found its ω, or has shown that there is none."""
    mount("omega", key=key, data=data | {"solved": turn.told}, on_event=lambda event: turn.tried())
