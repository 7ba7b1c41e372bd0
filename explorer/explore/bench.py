"""The "GIN tests" view: every pair's test, and a bench for any other."""

import numpy as np
import pandas as pd
import streamlit as st

import engine
from engine.core import standardise
from engine.gin import GinResult
from explorer.explore import figures, state, wording
from explorer.explore.study import Survey, label
from explorer.explore.widgets import titles
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.shell.workspace import Dataset
from explorer.stepper.options import TESTS
from explorer.text import plain
from explorer.widgets.components import Event
from explorer.widgets.plots import plot

TEST = Setting("explore.test", "fast", choices=tuple(TESTS))
Y: Setting[list[str]] = Setting("_explore.y", [])
Z: Setting[list[str]] = Setting("_explore.z", [])


def show(table: Dataset, survey: Survey) -> None:
    columns = list(survey.data.frame.columns)
    if len(columns) < 2:
        st.info("A GIN test needs at least two columns. Choose more above.")
        return

    def load(event: Event) -> None:
        Y.set(list(dict.fromkeys(columns[int(event[axis]) % len(columns)] for axis in "yx")))
        Z.reset()

    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown("**Could these two share one hidden cause?** Click a cell to see its test.")
        if len(columns) < 3:
            st.info("With two columns there are no others to test a pair against.")
        elif (p_values := state.pairs(table, survey)) is not None:
            alpha = state.ALPHA.value
            figure = figures.heatmap(
                p_values,
                titles(table, columns),
                strength=figures.pass_strength(p_values, alpha),
                cell=lambda p: figures.pass_text(p, alpha),
                hover=lambda p: f"passes, p = {p:.2g}" if p > alpha else "rejected",
            )
            plot(figure, key="explore.pairs", height=440, on_click=load)
            key = " Numbers are p-values, and × is rejected." * (len(columns) <= figures.MOST_NUMBERED)
            st.caption(wording.pairs(p_values, alpha) + key)
    with right:
        _bench(table, survey.data.frame)


def _bench(table: Dataset, frame: pd.DataFrame) -> None:
    columns, alpha = list(frame.columns), state.ALPHA.value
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
    plot(
        figures.residual_against(residual, frame[worst].to_numpy(), label(table, worst)),
        key="explore.residual",
        height=280,
    )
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
