"""How the graph was found, and the search's settings."""

import streamlit as st

from engine.core import counted
from engine.evaluation import ALPHAS
from explorer import stepper
from explorer.explore import wording
from explorer.explore.widgets import edit_in_draw, search_setting
from explorer.study import Study
from explorer.study.found import Found, called
from explorer.text import plain
from explorer.widgets.plots import plot


def show(study: Study, found: Found | None) -> None:
    if found:
        st.markdown(plain(wording.found_by(found)))
        if st.button("Watch the search, step by step"):
            stepper.open_study()
        if notes := wording.background(found.warnings):
            with st.expander("Its assumptions and limits"):
                st.markdown("\n".join(f"- {plain(said)}" for said in notes))
        _curves(study, found)
        _runners_up(study, found)
    with st.expander("Settings of the search", expanded=not found):
        levels = sorted({*ALPHAS, study.work.search.alpha})
        label = "α: a GIN test is rejected below this p-value"
        st.selectbox(label, levels, format_func="{:g}".format, **search_setting(study, "alpha"))
        st.toggle("Refine the result by its fit (beyond the paper)", **search_setting(study, "refine"))


def _curves(study: Study, found: Found) -> None:
    if not (curves := {study.rows.called(curve.column): curve for curve in found.search.result.transforms}):
        return
    with st.expander(f"The search read {counted(len(curves), 'column')} through a curve"):
        curve = curves[st.selectbox("Column", list(curves))]
        st.caption(plain(f"Its curve: {curve.shape}. The weights in the graph use it as given."))
        axes = {"xaxis": {"title": {"text": "As given"}}, "yaxis": {"title": {"text": "As read, in SD"}}}
        line = {"x": curve.given, "y": curve.used, "mode": "lines+markers"}
        plot({"data": [line], "layout": axes}, key="explore.curve", height=220)


def _runners_up(study: Study, found: Found) -> None:
    if not (others := found.search.result.runners_up):
        return
    with st.expander(f"It also reached {counted(len(others), 'other graph')}"):
        for number, other in enumerate(others):
            graph = other.graph.renamed(called(other.graph, study.rows, study.work.latents)[0])
            st.markdown(plain(f"{other.behind:.1f} points behind: {graph.census}."))
            if st.button("Open it in Draw", key=f"explore.runner_up.{number}", type="tertiary"):
                edit_in_draw(graph, (edge for edge in graph.edges if edge not in found.claims.grounds), study.title)
