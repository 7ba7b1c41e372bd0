"""Keep the workspace: open the link that a tab came by, hold the address bar in step, and save and load files."""

import copy
import dataclasses

import streamlit as st

from engine import InputError
from explorer import links, workspace_file
from explorer.components import mount
from explorer.text import plain, shown_errors
from explorer.workspace import replace_workspace, workspace

_UPLOAD = "keeping.upload"
_PROBLEM = "keeping.problem"


def open_address() -> None:
    """On a tab's first run, restore what its address describes."""
    if "workspace" in st.session_state:
        return
    try:
        st.session_state["workspace"] = links.restored(st.query_params.to_dict())
    except InputError as error:
        st.toast(plain(f"This link could not be opened. {error}"), duration="infinite")


def update_address() -> None:
    """Write the workspace into the address bar, so that a reload or a bookmark comes back to it."""
    current = workspace()
    try:
        query = links.query(current)
    except InputError:
        query = ""
    untouched = not current.chosen and query == f"example={current.example}"
    mount("address", key="bar", data="" if untouched else query)


def menu() -> None:
    """The "Save and share" menu. It is filled only while it is open."""
    popover = st.popover("Save and share", key="keeping", on_change="rerun", type="tertiary")
    if not popover.open:
        return
    current = workspace()
    with popover, st.container(width=420):
        st.markdown("**Link** to this page, with its graph, settings and step")
        with shown_errors():
            st.code(f"{st.context.url or ''}?{links.query(current)}", language=None)
        if current.table.sample is None:
            st.caption("The link does not hold your uploaded table. A workspace file does.")
        st.markdown("**Workspace file** with all of that, and your uploaded table")
        with shown_errors():
            workspace_file.check_savable(current)
            # The file is written on the click, in another thread.
            frozen = dataclasses.replace(current, settings=copy.deepcopy(current.settings))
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
        replace_workspace(workspace_file.loaded(file.getvalue()))
    except InputError as error:
        st.session_state[_PROBLEM] = str(error)
    else:
        st.session_state["keeping"] = False
        st.toast(plain(f"Opened {file.name}."))
