"""The "Save and share" menu: the link to this page, and the files of a study or a workspace."""

import copy
import re
from functools import partial
from pathlib import PurePath

import streamlit as st

from engine import InputError
from explorer.shell import identity, links, workspace_file
from explorer.shell.tab import tab
from explorer.shell.workspace import Workspace, replace_workspace, workspace
from explorer.study import Study
from explorer.text import plain, shown_errors

_UPLOAD = "keeping.upload"
_PROBLEM = "keeping.problem"


def file_stem(study: Study) -> str:
    own = study.table.sample or PurePath(study.title).stem
    return re.sub(r"\W+", "_", own if study.title == study.table.name else study.title)


def show() -> None:
    """Draw the menu. Its contents are built only while it is open."""
    popover = st.popover("Save and share", key="keeping", on_change="rerun", type="tertiary")
    if not popover.open:
        return
    current = workspace()
    with popover, st.container(width=420):
        _link(current)
        st.markdown("**A file** of the study: its table, names, knowledge, models and question")
        with shown_errors(), st.container(horizontal=True):
            workspace_file.check_savable(current)
            # A file is written on the click, in another thread.
            study, frozen = current.study, copy.copy(current)
            for label, name, more, hint in (
                ("Save the study", f"{file_stem(study)}_study.json", None, None),
                ("Save workspace", "hidden-causes-workspace.json", frozen, "With this tab's graph and settings too."),
            ):
                data = partial(workspace_file.saved, study, more)
                st.download_button(label, data, name, "application/json", help=hint, on_click="ignore")
        label, limit = "Open a study or a workspace, beside your own", workspace_file.MAX_BYTES // 10**6
        st.file_uploader(label, type="json", key=_UPLOAD, on_change=_load, max_upload_size=limit)
        if problem := st.session_state.pop(_PROBLEM, None):
            st.error(plain(f"{problem} Your work is as it was."))


def _link(current: Workspace) -> None:
    st.markdown("**Link** to this page, with its graph, settings and step")
    place, private = st.container(), tab().studies.private_names(current.study)
    asked = links.is_private(current, private) and st.checkbox("Include the graph, with my table's names")
    with place, shown_errors():
        query = links.query(current, set() if asked else private, with_graph=tab().page != "explore")
        st.code(identity.link(query), language=None)
    if current.table.sample is None or current.missing:
        st.caption("The link does not hold your uploaded table, so it opens only in this browser. A file does.")


def _load() -> None:
    try:
        if file := st.session_state[_UPLOAD]:
            open_file(file.name, file.getvalue())
            st.session_state["keeping"] = False
    except InputError as error:
        st.session_state[_PROBLEM] = str(error)


def open_file(name: str, data: bytes) -> None:
    """Add a file's studies to this browser's. If it holds a workspace too, the present one is kept
    as an earlier tab.
    """
    found, this = workspace_file.loaded(data), tab()
    kept, *_ = (this.studies.add(study) for study in found.studies)
    for title, text in found.loose_models:
        this.library.save_model(title, text)
    if new := found.workspace:
        new.runs, new.graph_title = workspace().runs, name
        this.branch(new)
        replace_workspace(new)
    workspace().open(kept)
    st.toast(plain(f"Opened “{kept.study.title}”. It is under Explore data, beside your other studies."))
