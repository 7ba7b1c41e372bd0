"""The GIN test of every pair of columns, and a form for running any other GIN test."""

import math
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

import engine
from engine.core import standardise
from engine.gin import GinResult
from explorer.explore import charts, results, wording
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.stepper.options import TESTS
from explorer.study import Study, checks
from explorer.text import plain, plot_text
from explorer.widgets.components import Event
from explorer.widgets.plots import plot, show_figure

_BLUE, _ORANGE = "rgba(59,130,246,0.45)", "rgb(234,120,20)"
_MOST_POINTS = 1500
TEST = Setting("explore.test", "fast", choices=tuple(TESTS))
Y: Setting[list[str]] = Setting("_explore.y", [])
Z: Setting[list[str]] = Setting("_explore.z", [])


def show(study: Study) -> None:
    if (survey := results.survey(study)) is None:
        return
    frame, alpha = survey.tested.frame, study.work.search.alpha
    columns = list(frame.columns)
    if len(columns) < 2:
        st.info("A GIN test needs at least two columns. Choose more under Table.")
        return

    def load(event: Event) -> None:
        Y.set([columns[int(event[axis]) % len(columns)] for axis in ("row", "column")])
        Z.reset()

    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown("**Could these two share one hidden cause?** Click a cell to see its test.")
        if len(columns) < 3:
            st.info("With two columns there are no others to test a pair against.")
        elif (p_values := jobs.compute("explore.pairs", Spec(checks.pairs, frame, alpha), title="Testing")) is not None:
            show_figure(charts.pairs(p_values, alpha), key="explore.pairs", on_click=load)
            st.caption(wording.pairs(p_values, alpha))
    with right:
        _bench(frame, alpha)


def _bench(frame: pd.DataFrame, alpha: float) -> None:
    columns = list(frame.columns)
    if st.session_state.get("explore.bench") != columns and not any(name in columns for name in Y.value):
        Y.set(columns[:2])
    st.session_state["explore.bench"] = columns

    st.markdown("**Test bench**: is some mix ωᵀY of the Y columns independent of the Z columns?")
    first, second, third = st.columns([4, 4, 3])
    y = first.multiselect("Y", columns, select_all=False, **Y.bind(among=columns))
    z = second.multiselect("Z", columns, placeholder="All other columns", **Z.bind(among=columns))
    test = third.selectbox("Test", TESTS, format_func=TESTS.__getitem__, **TEST.bind())
    z = z or [name for name in columns if name not in y]
    if not y or not z:
        st.info("Choose at least one column for Y, and one for Z. A column may be in both.")
        return
    result = jobs.compute("explore.test", Spec(engine.gin_test, frame, z, y, test=test, alpha=alpha), title="Testing")
    if result is None:
        return
    _verdict(result)
    residual = (frame[y] - frame[y].mean()).to_numpy() @ result.omega
    worst = _most_dependent(residual, frame[z])
    plot(_residual_against(residual, frame[worst].to_numpy(), worst), key="explore.residual", height=260)
    st.caption("The residual against the column of Z that it seems to follow most. Independence keeps the lines level.")


def _verdict(result: GinResult) -> None:
    mix = " ".join(
        f"{'−' if w < 0 else '+'} {abs(w):.3g}·{name}" for w, name in zip(result.omega, result.y, strict=True)
    )
    figures_text = f"p = {result.p_value:.2g}" if result.p_value > 1e-12 else "p < 1e-12"
    evidence = plain(f"({figures_text}) for ωᵀY = {mix.removeprefix('+ ')}.")
    if not result.holds:
        st.warning(f"**✗ Rejected** {evidence} Even this best mix depends on Z.")
    elif result.doubtful:
        st.info(
            f"**? Undecided** {evidence} This mix depends on Z, but Z is too weak to rule out others. "
            "Add columns to Z, or take some out of Y."
        )
    elif len(result.y) == 1:
        st.success(f"**✓ Holds** {evidence} No dependence on Z shows.")
    else:
        causes = "One cause" if len(result.y) == 2 else f"{len(result.y) - 1} causes or fewer"
        st.success(
            f"**✓ Holds** {evidence} {causes} may carry all that Y shares with Z. "
            "That is no proof: a test can only fail to reject."
        )


def _most_dependent(residual: np.ndarray, others: pd.DataFrame) -> str:
    """The column whose size or spread best predicts the residual's."""
    x, r = standardise(others)[0].clip(-3, 3), residual.clip(-3, 3)
    features, targets = np.concatenate([x, np.abs(x)]), np.stack([r, np.abs(r)])
    features, targets = (part - part.mean(axis=1, keepdims=True) for part in (features, targets))
    strength = ((features @ targets.T) ** 2 / (targets.var(axis=1) + 1e-9)).sum(axis=1) / (features.var(axis=1) + 1e-9)
    return str(others.columns[strength.reshape(2, -1).sum(axis=0).argmax()])


def _residual_against(residual: np.ndarray, values: np.ndarray, name: str) -> dict[str, Any]:
    """The residual ωᵀY against one column of Z, with its running quartiles. Those are level if the
    two are independent.
    """
    order = np.argsort(values, kind="stable")
    cuts = np.unique(np.searchsorted(values[order], np.quantile(values, np.linspace(0, 1, 9)[1:-1]), side="right"))
    parts = [part for part in np.split(order, cuts) if len(part)]
    x = [np.median(values[part]) for part in parts]
    low, middle, high = np.transpose([np.quantile(residual[part], (0.25, 0.5, 0.75)) for part in parts])
    some = slice(None, None, math.ceil(len(values) / _MOST_POINTS))
    line = {"x": x, "mode": "lines", "hoverinfo": "skip"}
    dotted = {"color": _ORANGE, "dash": "dot"}
    data = [
        {"x": values[some], "y": residual[some], "mode": "markers", "hoverinfo": "skip", "showlegend": False}
        | {"marker": {"size": 5, "color": _BLUE}},
        line | {"y": middle, "name": "median", "line": {"color": _ORANGE, "width": 3}},
        line | {"y": low, "name": "quartiles", "line": dotted},
        line | {"y": high, "showlegend": False, "line": dotted},
    ]
    layout = {
        "xaxis": {"title": {"text": plot_text(name)}, "zeroline": False},
        "yaxis": {"title": {"text": "residual ωᵀY"}},
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
    }
    return {"data": data, "layout": layout}
