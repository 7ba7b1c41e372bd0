"""Menus that choose the current graph and the current table."""

from collections.abc import Callable
from typing import Literal

import streamlit as st

from engine import samples
from explorer.shell.binding import bound
from explorer.shell.tab import tab
from explorer.shell.workspace import workspace

_OWN, _NONE = "", "-"
_KIND_TITLES = {
    "paper": "Strong effects",
    "modest": "Modest effects",
    "monotone": "Distorted columns",
    "curved": "Curved links",
    "gaps": "With missing values",
    "outliers": "With outliers",
    "mixed": "Mixed types",
    "ratings": "Rating scales",
}


def kind_title(kind: str) -> str:
    """A kind of simulated table, as a menu names it."""
    return _KIND_TITLES.get(kind, kind)


def example_picker(
    kind: samples.Kind | None = None,
    *,
    key: str,
    label: str = "Graph",
    collapsed: bool = False,
    numbered: bool = False,
    then: Callable[[], None] | None = None,
) -> None:
    """A menu of the examples of one kind, with the current graph and the user's own. `then` follows a choice.

    `numbered` leaves out the titles, which say what each example teaches.
    """
    current = workspace()
    titles = {found.name: found.title for found in samples.examples(kind)}
    if current.example is not None:
        titles.setdefault(current.example, samples.example(current.example).title)
    if numbered:
        titles, key = {name: f"Example {number}" for number, name in enumerate(titles, 1)}, f"{key}.numbered"
    if current.example is None or current.own_graph is not None:
        titles = {_OWN: "Your graph", **titles}

    def choose(name: str) -> None:
        if name != _OWN:
            current.load_example(name)
        elif current.own_graph is not None:
            current.example = None
            current.set_graph(current.own_graph)

    _menu(label, titles, current.example, choose, key, collapsed, then, "stretch")


def table_picker(
    *,
    key: str,
    label: str = "Table",
    collapsed: bool = True,
    then: Callable[[], None] | None = None,
    width: int | Literal["stretch"] = "stretch",
) -> None:
    """A menu of the user's studies, and of the sample tables that they have not worked on. `then` follows a choice."""
    current, studies = workspace(), tab().studies
    items = sorted(studies.items(), key=lambda item: (bool(item.content["sample"]), item.content["title"]))
    titles = {item.name: item.content["title"] for item in items}
    titles |= {_NONE: "Choose a table"} if current.missing else {current.study.id: current.study.title}
    begun = {current.table.sample if not current.missing else None, *(item.content["sample"] for item in items)}
    fresh = {table.name: table.title for table in samples.tables() if table.name not in begun}

    def choose(name: str) -> None:
        if kept := studies.sample(name) if name in fresh else studies.get(name):
            current.open(kept)

    _menu(label, titles | fresh, _NONE if current.missing else current.study.id, choose, key, collapsed, then, width)


def _menu(
    label: str,
    titles: dict[str, str],
    shown: str | None,
    choose: Callable[[str], None],
    key: str,
    collapsed: bool,
    then: Callable[[], None] | None,
    width: int | Literal["stretch"],
) -> None:
    def change(name: str) -> None:
        choose(name)
        if then is not None:
            then()

    st.selectbox(
        label,
        list(titles),
        format_func=titles.__getitem__,
        label_visibility="collapsed" if collapsed else "visible",
        width=width,
        **bound(key, shown or _OWN, change),
    )
