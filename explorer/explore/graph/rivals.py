"""What other methods make of the same rows, among them the algorithm exactly as published."""

import streamlit as st

from engine import samples
from explorer import stepper
from explorer.explore import results, tables, views, wording
from explorer.explore.widgets import show_table
from explorer.shell.settings import Setting
from explorer.shell.workspace import change_study
from explorer.study import Study
from explorer.study.found import Found
from explorer.study.work import FOUND
from explorer.text import plain
from explorer.widgets.canvas import show_panel

RIVAL = Setting("explore.rival", "published", choices=tuple(results.RIVALS))
_MOST_UNASKED = 20
"""With more columns than this, the phases are slow and seldom get far, so they run only on request."""


def open_published() -> None:
    views.go("graph", "rivals")
    RIVAL.set("published")


def offered(study: Study) -> list[str]:
    other = "plain" if study.work.search.indicators_only else "indicators"
    return ["published", *["paper"] * bool(results.reported(study)), other]


def show(study: Study, found: Found) -> None:
    choices = offered(study)
    left, right = st.columns([2, 1])
    with right, st.container(gap="xsmall", key="explore-side"):
        titles = results.RIVALS.__getitem__
        key = st.radio("Method", choices, format_func=titles, label_visibility="collapsed", **RIVAL.bind(among=choices))
        words = st.container(gap="xsmall")
    with left:
        if not results.asked(study, key):
            if key == "published" and len(study.table.columns) > _MOST_UNASKED and not st.button("Run it"):
                words.markdown("On so many columns the published phases are slow, and seldom get far.")
                return
            change_study(results.note_asked, key)
        if (rival := results.found(study, key)) is None:
            return
        show_panel(rival.panel, key="explore.rival")
    with words:
        st.markdown(plain(wording.rival(key, rival, found)))
        if key == "published" and (leaf := rival.search.first_leaf):
            st.markdown(plain(wording.first_leaf(study, rival, found)))
            if st.button(f"Watch step {leaf.step}", type="primary"):
                stepper.open_study("paper", leaf.step)
        elif key == "published" and st.button("Watch the phases"):
            stepper.open_study("paper")
        if key != choices[-1] and results.reported(study) and study.table.sample:
            st.caption(plain(samples.table(study.table.sample).reproduction))
    show_table(tables.fits({FOUND: found.fit, results.RIVALS[key]: rival.fit}))
