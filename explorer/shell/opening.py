"""What a tab starts from: its own saved workspace, the one that had its address, the last one, or a link."""

from collections.abc import Mapping
from urllib.parse import parse_qsl

import streamlit as st

from engine import InputError
from explorer.shell import identity, links, navigation, server, upgrade, withdrawn
from explorer.shell.library import TAB, graph_of
from explorer.shell.snapshots import workspace_of
from explorer.shell.studies import Studies
from explorer.shell.tab import Tab, tab
from explorer.shell.workspace import DEFAULT_TABLE, Workspace, workspace
from explorer.text import plain
from explorer.widgets.pickers import table_picker
from explorer.widgets.table_input import table_input

_BAD_LINK = "opening.problem"


def open_address() -> None:
    """On a tab's first run, restore what its address describes."""
    if "tab" in st.session_state and tab().forgotten:
        st.session_state.clear()
        st.session_state["workspace"] = Workspace(kept=tab().studies.sample(DEFAULT_TABLE))
    # A tab that connects anew reports the address it was loaded with, which may be long out of date. It also reports
    # its widgets, so this hidden one tells which tab it is.
    with st.container(key="window"):
        tab().window = st.text_input("Window", tab().window, key="opening.window") or ""
    if "workspace" in st.session_state:
        return
    studies, problem = tab().studies, None
    try:
        fields = {name: value for name, value in st.query_params.items() if name not in identity.FIELDS}
        found = opened(studies, fields, tab().window)
    except InputError as error:
        found, problem = opened(studies, {}), str(error)
    tab().begin(found)
    st.session_state.update({_BAD_LINK: problem, "workspace": found})


def opened(studies: Studies, fields: Mapping[str, str], window: str = "") -> Workspace:
    upgrade.upgrade_store(studies)
    saved = [item.content for item in studies.library.items(TAB)]
    if own := next((content for content in saved if content["window"] == window), None):
        return workspace_of(own["workspace"], studies)
    if not fields and saved and not server.is_open(saved[0]["session"]):
        return workspace_of(saved[0]["workspace"], studies)
    for content in saved if fields else ():
        if dict(parse_qsl(content["address"], keep_blank_values=True)) == fields:
            return workspace_of(content["workspace"], studies)
    base = Workspace(kept=studies.sample(DEFAULT_TABLE))
    if saved and (last := saved[0]["workspace"])["own_graph"]:
        base.own_graph, base.graph_id = graph_of(last["own_graph"]), last["graph_id"]
    # Runs, and the settings that a link leaves out, go with the upload that they are about.
    for content in (content["workspace"] for content in reversed(saved) if "upload" in fields):
        if fields["upload"] in (content["table"].get("study"), content["table"].get("upload")):
            settings = upgrade.settings_now(content["settings"])
            base.runs, base.settings = content["runs"], {name: settings[name] for name in settings if name[0] == "_"}
    return links.restored(fields, studies, base)


def address(current: Workspace, this: Tab) -> str:
    """The query that the address bar should show. It holds nothing of an upload."""
    private = set() if current.example else this.studies.private_names(current.study)
    try:
        return "" if current.untouched else links.query(current, private, with_graph=this.page != "explore")
    except InputError:
        return ""


def link_is_bad() -> bool:
    return bool(st.session_state.get(_BAD_LINK))


def lacks_something(page: str) -> bool:
    """If the address asked for what is not there, say so. The page must not then be drawn, with other data."""
    if link_is_bad():
        st.error(plain(f"This link could not be opened. {st.session_state[_BAD_LINK]}"))
        st.button("Go on without the link", type="primary", on_click=lambda: st.session_state.update({_BAD_LINK: None}))
        return True
    current = workspace()
    if not (current.missing or current.table.withdrawn) or not navigation.PAGES[page].shows_table(current.settings):
        return False
    if current.missing:
        st.warning(
            "**The table that this link is about is not here.** It was uploaded in another browser, or has been "
            "deleted or has expired. A link never holds the data, so upload the same file or open its study's file. "
            "If you deleted it lately, press “Undo delete” under My work."
        )
    else:
        withdrawn.show(current.study)
    table_picker(key="opening.table", label="Or choose another table", collapsed=False, width=400)
    table_input("opening.input")
    return True
