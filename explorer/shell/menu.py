"""The "Save and share" menu: the link to this page, and workspace files."""

import copy

import streamlit as st

from engine import InputError
from explorer.shell import links, workspace_file
from explorer.shell.tab import tab
from explorer.shell.workspace import replace_workspace, workspace
from explorer.text import plain, shown_errors

_UPLOAD = "keeping.upload"
_PROBLEM = "keeping.problem"


def show() -> None:
    """It is filled only while it is open."""
    popover = st.popover("Save and share", key="keeping", on_change="rerun", type="tertiary")
    if not popover.open:
        return
    current = workspace()
    with popover, st.container(width=420):
        st.markdown("**Link** to this page, with its graph, settings and step")
        with shown_errors():
            st.code(f"{st.context.url or ''}?{links.query(current)}", language=None)
        if current.table.sample is None or current.missing:
            st.caption(
                "The link does not hold your uploaded table, so it opens only in this browser. A workspace file does."
            )
        st.markdown("**Workspace file** with all of that, and your uploaded table")
        with shown_errors():
            workspace_file.check_savable(current)
            # The file is written on the click, in another thread.
            frozen = copy.copy(current)
            st.download_button(
                "Save workspace",
                lambda: workspace_file.saved(frozen),
                "hidden-causes-workspace.json",
                "application/json",
                on_click="ignore",
            )
        limit = workspace_file.MAX_BYTES // 10**6
        st.file_uploader("Open a workspace", type="json", key=_UPLOAD, on_change=_load, max_upload_size=limit)
        if problem := st.session_state.pop(_PROBLEM, None):
            st.error(plain(f"{problem} Your work is as it was."))


def _load() -> None:
    if (file := st.session_state[_UPLOAD]) is None:
        return
    try:
        found = workspace_file.loaded(file.getvalue())
    except InputError as error:
        st.session_state[_PROBLEM] = str(error)
    else:
        found.runs, found.graph_title = workspace().runs, file.name
        tab().branch(found)
        replace_workspace(found)
        st.session_state["keeping"] = False
        st.toast(plain(f"Opened {file.name}."))
