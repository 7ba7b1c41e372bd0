"""The "Stability" view: would other rows, or another α, give the same graph?"""

import streamlit as st

from engine.evaluation import Stability
from explorer.explore import figures, state, study, tables, wording
from explorer.explore.study import Candidate, Survey
from explorer.explore.widgets import show_graph, show_notes, show_table, titles
from explorer.shell.workspace import Dataset
from explorer.text import plain
from explorer.widgets.plots import plot


def show(table: Dataset, survey: Survey) -> None:
    search = state.SEARCH.value
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    controls.segmented_control("Search", study.SEARCHES, format_func=study.SEARCHES.__getitem__, **state.SEARCH.bind())
    controls.number_input("Resamples", 10, 2000, step=50, width=140, **state.RESAMPLES.bind())
    controls.number_input("Seed", 0, 999_999, width=130, **state.SEED.bind())
    if (model := state.model(table, survey, search)) is None:
        return

    resampling, sweeping = state.resampling(table, search), state.sweeping(table, search)
    settled = [bool(job and (job.active or job.state == "done")) for job in (resampling, sweeping)]
    controls.button(
        "Resample", type="primary", disabled=settled[0], on_click=state.resample, args=(table, survey, model)
    )
    controls.button("Try other α", disabled=settled[1], on_click=state.sweep, args=(table, survey, search))

    with st.container():
        if points := state.watch(sweeping):
            st.markdown("**The same search at other α.** What comes and goes with α should not be trusted.")
            show_table(tables.sweep(points))
    with st.container():
        stability = state.stability(table, model, watching=True)
        st.markdown(plain(wording.steadiness(stability) if stability else wording.RESAMPLING))
    _result(table, model, stability)


def _result(table: Dataset, model: Candidate, stability: Stability | None) -> None:
    left, right = st.columns([6, 5], gap="medium")
    with left:
        st.caption("How often each link and each cluster came back." if stability else "The graph from all rows.")
        show_graph(table, model, stability, key="explore.stability", height=380, weights=stability is None)
    if stability is None:
        right.info("Press **Resample** to see which links and clusters come back.")
        return
    with right:
        st.caption("How often two columns had a hidden cause in common.")
        figure = figures.heatmap(stability.together, titles(table), cell="{:.0%}".format, hover="{:.0%}".format)
        plot(figure, key="explore.together", height=380)
    left, right = st.columns([6, 5], gap="medium")
    with left:
        show_table(tables.recurrence(stability))
    with right:
        show_table(tables.clusters(stability))
        st.caption(wording.RESAMPLING)
        show_notes(stability.warnings)
