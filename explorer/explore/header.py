"""The row above every view: which study, Upload, Undo, and the views."""

import textwrap

import streamlit as st

from explorer.explore import views
from explorer.shell.workspace import change_study
from explorer.study import Study
from explorer.text import plain
from explorer.widgets.pickers import table_picker
from explorer.widgets.table_input import uploader

_UPLOAD = "explore.upload"


def show(study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        table_picker(key="explore.table", label="Study", width=300, then=views.PICKED.reset)
        # A closed menu draws nothing: its widgets would miss changes made elsewhere, and later send back old values.
        if (upload := st.popover("Upload", key=_UPLOAD, on_change="rerun")).open:
            with upload, st.container(width=760):
                uploader("explore.input", then=_uploaded)
        for label, versions, how in (("Undo", study.past, Study.undo), ("Redo", study.undone, Study.redo)):
            if versions:
                text = plain(f"{label}: {textwrap.shorten(versions[-1].change, 40, placeholder='…')}")
                st.button(text, key=f"explore.{label.lower()}", type="tertiary", on_click=change_study, args=(how,))
        st.space("stretch")
        tied = views.VIEW.bind(then=lambda: views.go(views.VIEW.value))
        st.segmented_control(
            "View",
            views.VIEWS,
            format_func=views.VIEWS.__getitem__,
            required=True,
            label_visibility="collapsed",
            **tied,
        )


def _uploaded() -> None:
    st.session_state[_UPLOAD] = False
    views.go("graph")
