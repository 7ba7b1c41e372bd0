"""The way from another page to the Train page, which is offered only for a graph that it can train on."""

from typing import Literal

import streamlit as st

from engine import Graph, InputError
from engine.crl import check_graph
from explorer.shell import navigation
from explorer.shell.workspace import workspace
from explorer.text import plain


def obstacle(graph: Graph) -> str:
    """Why no flow can be trained on this graph, or nothing if one can."""
    try:
        check_graph(graph)
    except InputError as error:
        return str(error)
    return ""


def train_button(
    label: str, graph: Graph, *, lacking: str = "", type: Literal["primary", "secondary"] = "secondary"
) -> bool:
    """A button that says why it is disabled. `lacking` is a further reason that the page has."""
    why = obstacle(graph) or lacking
    return st.button(label, type=type, disabled=bool(why), help=plain(why) or None)


def go_train() -> None:
    """Open the Train page, on generated data if the user's table is too narrow to hold a mixture of every source.

    A graph that was found in the table is such a case, as it has all of the columns and its latents too.
    """
    current = workspace()
    if current.settings.get("train.data") == "own" and len(current.table.columns) < len(current.graph.nodes):
        del current.settings["train.data"]
    navigation.go("train")
