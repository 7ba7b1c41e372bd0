"""Would other rows, or another α, give the same graph?"""

import streamlit as st

from engine.core import counted
from explorer.explore import charts, fit_tables, fit_wording, results, tables, wording
from explorer.explore.widgets import show_cautions, show_table
from explorer.shell.settings import Setting
from explorer.study import Study
from explorer.study.found import Found, called
from explorer.text import plain
from explorer.widgets.plots import show_figure

RESAMPLES = Setting("explore.resamples", 200, low=10, high=2000)
SEED = Setting("explore.seed", 0, low=0, high=999_999)
_MOST_SPLITS = 6


def show(study: Study, found: Found) -> None:
    _resampling(study, found)
    st.divider()
    _confirming(study, found)
    st.divider()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Try other α", on_click=results.begin, args=(study, found, "sweep"))
        st.markdown("Do not trust a link that appears at only some levels of α.")
    if points := results.sweep(study, found):
        st.markdown(f"**{wording.sweep(points)}**")
        show_table(tables.sweep(points))


def _resampling(study: Study, found: Found) -> None:
    job = results.check(study, found, "stability")
    with st.container(horizontal=True, vertical_alignment="center"):
        asked = {"resamples": RESAMPLES.value, "seed": SEED.value}
        busy = bool(job and job.active)
        st.button(
            "Resample",
            type="primary",
            disabled=busy,
            on_click=results.begin,
            args=(study, found, "stability"),
            kwargs=asked,
        )
        st.markdown(f"Search {counted(RESAMPLES.value, 'random sample')} of the rows, and count what comes back.")
        if (menu := st.popover("Settings", key="explore.resampling", on_change="rerun", type="tertiary")).open:
            with menu:
                st.number_input("Resamples", 10, 2000, step=50, **RESAMPLES.bind())
                st.number_input("Seed", 0, 999_999, **SEED.bind())
    if (steady := results.stability(study, found, watching=True)) is None:
        return
    st.markdown(f"**{plain(wording.steadiness(steady))}**")
    if advice := wording.without_latents(study, steady):
        st.markdown(advice)
    show_cautions(wording.cautions(steady.warnings))
    left, right = st.columns(2, gap="medium")
    with left:
        show_table(tables.clusters(steady))
        show_table(tables.recurrence(steady), most_rows=10)
        st.caption(wording.RESAMPLING)
    if steady.graph.latents:
        with right:
            st.markdown("The share of resamples in which two columns had a hidden cause in common")
            show_figure(charts.together(steady), key="explore.together")


def _confirming(study: Study, found: Found) -> None:
    table = study.table
    parts: dict[str, dict[str, object]] = {"a random half of the rows": {"seed": SEED.value}}
    for by in [name for name in table.group_columns if name not in table.columns][:_MOST_SPLITS]:
        values = table.described.category(by).cat.categories
        parts |= {f"the rows with {study.names[by]} {value}": {"by": by, "on": value} for value in values}
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button("Confirm")
        st.markdown("Search", width="content")
        part = st.selectbox("Rows to search", list(parts), width=320, label_visibility="collapsed")
        st.markdown("and fit what is found to the rest.")
    if pressed:
        results.begin(study, found, "confirm", **parts[part])
        st.rerun()
    if confirmed := results.confirmation(study, found):
        names = called(confirmed.graph, study.rows, study.work.latents)[0]
        st.markdown(f"**{plain(fit_wording.confirmation(confirmed, names))}**")
        show_cautions(wording.cautions(fit_wording.confirmation_warnings(confirmed, names)))
        show_table(fit_tables.confirmation(confirmed))
        show_table(fit_tables.confirmed_links(confirmed, names), most_rows=10)
