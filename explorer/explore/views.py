"""Which view of the page a tab is on. Everything else that the page shows is in the study."""

from collections.abc import Mapping

import streamlit as st

from explorer.shell.settings import Setting
from explorer.text import plain

VIEWS = {"table": "Table", "graph": "Graph", "model": "Model", "effect": "Effect", "report": "Report"}
VIEW = Setting("explore.view", "graph", choices=tuple(VIEWS))
PART = Setting("explore.part", "")
PICKED: Setting[list[str]] = Setting("_explore.picked", [])
"""The key of the node whose evidence is on show, or those of a link's two ends."""


def go(view: str, part: str = "") -> None:
    VIEW.set(view)
    PART.set(part)
    PICKED.reset()


def pick(*keys: str) -> None:
    go("graph")
    PICKED.set(list(keys))


def answer(sentence: str) -> None:
    """Draw the sentence that a view opens with."""
    with st.container(key="explore-answer"):
        st.markdown(plain(sentence))


def parts(titles: Mapping[str, str]) -> str:
    """Draw the row of a view's parts, and give the one that is selected. By default that is the first."""
    tied = PART.bind(among=list(titles), then=PICKED.reset)
    part = st.pills("Part", titles, format_func=titles.__getitem__, required=True, label_visibility="collapsed", **tied)
    return part or next(iter(titles))
