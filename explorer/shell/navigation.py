"""The pages, and moving between them."""

import copy
from urllib.parse import parse_qsl, urlsplit

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from explorer import SITE
from explorer.shell import links
from explorer.shell.tab import tab
from explorer.shell.workspace import replace_workspace, workspace

TITLES = {
    "home": "Home",
    "learn": "Learn",
    "step_through": "Step through",
    "homework": "Homework",
    "draw": "Draw",
    "explore": "Explore data",
    "auxiliaries": "Auxiliaries",
    "train": "Train",
    "experiments": "Experiments",
    "my_work": "My work",
}
_PREFIXES = {"step_through": "", "auxiliaries": "aux"}
"""What a page's settings start with, where that is not its name."""


def page(name: str) -> StreamlitPage:
    return st.Page(SITE / "pages" / f"{name}.py", title=TITLES[name], url_path=name, default=name == "home")


def pages() -> list[StreamlitPage]:
    return [page(name) for name in TITLES]


def go(name: str) -> None:
    """Switch to a page. Nothing after this call runs."""
    st.switch_page(page(name))


def open_link(link: str) -> None:
    """Follow a link such as "step_through?example=case2&step=5" in this tab. Other pages keep their settings."""
    parts = urlsplit(link)
    name, base = parts.path.strip("/") or "home", copy.copy(workspace())
    for setting in [setting for setting in base.settings if not setting.startswith("_")]:
        if (setting.partition(".")[0] if "." in setting else "") == _PREFIXES.get(name, name):
            del base.settings[setting]
    if name in ("auxiliaries", "train"):
        base.auxiliaries = None
    replace_workspace(links.restored(dict(parse_qsl(parts.query, keep_blank_values=True)), tab().studies, base))
    go(name)
