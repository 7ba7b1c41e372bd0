"""What the graph says of the effect of its marked cause on its marked outcome, and the ways to try it on a table."""

from collections.abc import Callable

import streamlit as st

from engine import Graph
from engine.effects import Identification, identify
from explorer.explore import views
from explorer.service import Spec
from explorer.shell import jobs, navigation
from explorer.shell.workspace import change_study, workspace
from explorer.study import Study, drawn
from explorer.text import plain
from explorer.widgets.lit_paths import show_details


def _way_to_the_study(label: str, graph: Graph, how: Callable[[Study, Graph], Study], view: str) -> None:
    current = workspace()
    has_table = not (current.missing or current.table.withdrawn)
    suits = current.example is None and has_table and drawn.suits(graph, current.study)
    if suits and st.button(label, help=plain(f"It is added to the models of {current.study.title}.")):
        change_study(how, graph)
        views.go(view)
        navigation.go("explore")


def fit_button(graph: Graph) -> None:
    _way_to_the_study("Fit it to the table", graph, drawn.added, "model")


def show(graph: Graph) -> Identification | None:
    st.markdown("**What is the effect?**")
    if not (graph.marked("exposure") and graph.marked("outcome")):
        st.info(f"Click another node, and press **{'Outcome' if graph.marked('exposure') else 'Cause'}**.")
        return None
    found = jobs.compute("draw.effect", Spec(identify, graph.replace(positions={})), title="Following the paths")
    if found is None:
        return None
    (st.success if found.minimal else st.warning)(plain(found.verdict))
    if found.proposed:
        st.markdown(f"{'✗' if found.faults else '✓'} {plain(found.review)}")
    elif found.faults:
        st.caption("Click a node and press **Adjust for** to try a set of your own.")
    show_details(found)
    _way_to_the_study("Estimate it from the table", graph, drawn.asked_of, "effect")
    return found
