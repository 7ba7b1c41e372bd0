"""The pages, and moving between them."""

from urllib.parse import parse_qsl, urlsplit

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from explorer import SITE, links
from explorer.workspace import replace_workspace, workspace

TITLES = {
    "home": "Home",
    "learn": "Learn",
    "step_through": "Step through",
    "draw": "Draw",
    "explore": "Explore data",
    "auxiliaries": "Auxiliaries",
    "train": "Train",
    "experiments": "Experiments",
}


def page(name: str) -> StreamlitPage:
    return st.Page(SITE / "pages" / f"{name}.py", title=TITLES[name], url_path=name, default=name == "home")


def pages() -> list[StreamlitPage]:
    return [page(name) for name in TITLES]


def go(name: str) -> None:
    """Switch to a page. Nothing after this call runs."""
    st.switch_page(page(name))


def open_link(link: str) -> None:
    """Follow a link such as "step_through?example=case2&step=5" within this tab."""
    parts = urlsplit(link)
    replace_workspace(links.restored(dict(parse_qsl(parts.query, keep_blank_values=True)), workspace()))
    go(parts.path.strip("/") or "home")
