"""What the graph says of the effect of its marked cause on its marked outcome, and the ways to try it on a table."""

import streamlit as st

from engine import Graph
from engine.effects import Identification, identify
from explorer.explore import views
from explorer.service import Spec
from explorer.shell import jobs, navigation
from explorer.shell.workspace import change_study, workspace
from explorer.study import drawn
from explorer.text import plain
from explorer.widgets.lit_paths import show_details


def fit_button(graph: Graph) -> None:
    current = workspace()
    suits = current.example is None and not current.missing and drawn.suits(graph, current.study)
    if suits and st.button("Fit it to the table", help=plain(f"It is added to the models of {current.study.title}.")):
        change_study(drawn.added, graph)
        views.go("model")
        navigation.go("explore")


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
    current = workspace()
    suits = current.example is None and not current.missing and drawn.suits(graph, current.study)
    if suits and st.button("Estimate it from the table"):
        change_study(drawn.asked_of, graph)
        views.go("effect")
        navigation.go("explore")
    return found
