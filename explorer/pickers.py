"""Menus that choose the current graph and the current table."""

from collections.abc import Callable
from typing import Literal

import streamlit as st

from engine import samples
from explorer.workspace import Dataset, workspace

_OWN = ""


def example_picker(
    kind: samples.Kind | None = None,
    *,
    key: str,
    label: str = "Graph",
    collapsed: bool = False,
    then: Callable[[], None] | None = None,
) -> None:
    """A menu of the examples of one kind, with the current graph and the user's own. `then` follows a choice."""
    current = workspace()
    titles = {found.name: found.title for found in samples.examples(kind)}
    if current.example is not None:
        titles.setdefault(current.example, samples.example(current.example).title)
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
    """A menu of the sample tables, with the user's own. `then` follows a choice."""
    current = workspace()
    own = current.own_table
    titles = ({_OWN: own.name} if own else {}) | {table.name: table.title for table in samples.tables()}

    def choose(name: str) -> None:
        current.set_table(own if own and name == _OWN else Dataset.from_sample(name))

    _menu(label, titles, current.table.sample, choose, key, collapsed, then, width)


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
    # When something else has changed the choice, such as an upload, the browser may still send the old one back.
    # A new key makes that reach a menu that no longer exists.
    record = f"{key}.held"
    version, held = st.session_state.get(record, (0, shown or _OWN))
    version += held != (shown or _OWN)
    st.session_state[record] = version, shown or _OWN
    key = f"{key}.{version}" if version else key

    def change() -> None:
        if st.session_state[key] == (shown or _OWN):
            return  # in a burst of reruns the browser repeats the value that it was given, which is no choice
        st.session_state[record] = version, st.session_state[key]
        choose(st.session_state[key])
        if then is not None:
            then()

    st.session_state[key] = shown or _OWN
    st.selectbox(
        label,
        list(titles),
        format_func=titles.__getitem__,
        key=key,
        on_change=change,
        label_visibility="collapsed" if collapsed else "visible",
        width=width,
    )
