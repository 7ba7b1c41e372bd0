"""The pages, and moving between them."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from explorer import SITE
from explorer.shell import links
from explorer.shell.tab import tab
from explorer.shell.workspace import replace_workspace, workspace

LEARNING, EXPLORING, TRYING = "Learn the algorithm", "Explore data", "Try auxiliaries"


@dataclass(frozen=True)
class Page:
    """All that the shell knows of pages/<name>.py."""

    name: str
    title: str
    use: str | None
    """The menu that lists it. With "" it stands alone, and with None only the logo leads to it."""
    prefix: str | None = None
    """What its settings start with, where that is not its name."""
    chooses_auxiliaries: bool = False
    shows_table: Callable[[Mapping[str, Any]], bool] = lambda settings: False
    """Whether, with these settings, it needs the current study."""


PAGES = {
    page.name: page
    for page in (
        Page("home", "Home", None),
        Page("learn", "Lesson", LEARNING),
        Page("step_through", "Step through", LEARNING, "", shows_table=lambda on: on.get("source") == "table"),
        Page("homework", "Homework", LEARNING),
        Page("experiments", "Experiments", LEARNING),
        Page("explore", "Explore data", EXPLORING, shows_table=lambda on: True),
        Page("draw", "Draw", EXPLORING),
        Page("learn_auxiliaries", "Short lesson", TRYING),
        Page("auxiliaries", "Auxiliaries", TRYING, "aux", chooses_auxiliaries=True),
        Page("train", "Train", TRYING, chooses_auxiliaries=True, shows_table=lambda on: on.get("train.data") == "own"),
        Page("my_work", "My work", ""),
    )
}


def page(name: str) -> StreamlitPage:
    own = PAGES[name]
    shown: Any = "hidden" if own.use is None else "visible"
    return st.Page(
        SITE / "pages" / f"{name}.py", title=own.title, url_path=name, default=name == "home", visibility=shown
    )


def menus() -> dict[str, list[StreamlitPage]]:
    found: dict[str, list[StreamlitPage]] = {}
    for own in PAGES.values():
        found.setdefault(own.use or "", []).append(page(own.name))
    return found


def go(name: str) -> None:
    """Switch to a page. Nothing after this call runs."""
    st.switch_page(page(name))


def open_link(link: str) -> None:
    """Follow a link such as "step_through?example=case2&step=5" in this tab. Other pages keep their settings."""
    parts = urlsplit(link)
    target, base = PAGES[parts.path.strip("/") or "home"], copy.copy(workspace())
    prefix = target.name if target.prefix is None else target.prefix
    for setting in [setting for setting in base.settings if not setting.startswith("_")]:
        if (setting.partition(".")[0] if "." in setting else "") == prefix:
            del base.settings[setting]
    if target.chooses_auxiliaries:
        base.auxiliaries = None
    replace_workspace(links.restored(dict(parse_qsl(parts.query, keep_blank_values=True)), tab().studies, base))
    go(target.name)
