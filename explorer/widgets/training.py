"""The path from a graph to a comparison. Training is offered only for a graph that can be trained on."""

from typing import Literal

import streamlit as st

from engine import Graph, InputError
from engine.crl import check_graph
from explorer.shell import navigation
from explorer.shell.settings import Setting
from explorer.shell.workspace import workspace
from explorer.text import plain

STEPS = {
    "draw": "1. Graph",
    "auxiliaries": "2. Choice",
    "run": "3. Train",
    "compare": "4. Compare",
    "paper": "The paper",
}
VIEW = Setting("train.view", "run", choices=("run", "compare", "paper"))


def path(here: str) -> None:
    """The steps, of which the first two are pages and the others are views of the Train page."""
    closed = ("run", "compare") if obstacle(workspace().graph) else ()
    steps, key = [step for step in STEPS if step == here or step not in closed], f"path.{here}"
    step = st.segmented_control(
        "Step", steps, default=here, format_func=STEPS.__getitem__, key=key, required=True, label_visibility="collapsed"
    )
    if step != here:
        del st.session_state[key]
        if step in ("draw", "auxiliaries"):
            navigation.go(step)
        elif here == "auxiliaries":
            go_train(step)
        else:
            VIEW.set(step)
            st.rerun()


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


def go_train(view: str = "run") -> None:
    """Open the Train page, on generated data if the user's table is too narrow to hold a mixture of every source.

    A graph that was found in the table is such a case, as it has all of the columns and its latents too.
    """
    current = workspace()
    if current.settings.get("train.data") == "own" and len(current.table.columns) < len(current.graph.nodes):
        del current.settings["train.data"]
    VIEW.set(view)
    navigation.go("train")
