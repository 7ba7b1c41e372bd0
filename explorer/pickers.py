"""Choose the current graph."""

from collections.abc import Callable

import streamlit as st

from engine import samples
from explorer.workspace import workspace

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

    def choose() -> None:
        if name := st.session_state[key]:
            current.load_example(name)
        elif current.own_graph is not None:
            current.example = None
            current.set_graph(current.own_graph)
        if then is not None:
            then()

    st.session_state[key] = current.example or _OWN
    visibility = "collapsed" if collapsed else "visible"
    st.selectbox(label, titles, format_func=titles.__getitem__, key=key, on_change=choose, label_visibility=visibility)
