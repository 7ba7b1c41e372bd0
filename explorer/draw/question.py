"""What the graph says of the effect of its marked cause on its marked outcome."""

import streamlit as st

from engine import Graph
from engine.effects import Identification, identify
from explorer.explore import effect_state, state
from explorer.service import Spec
from explorer.shell import jobs, navigation
from explorer.shell.workspace import workspace
from explorer.text import plain
from explorer.widgets.lit_paths import show_details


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
    if current.example is None and effect_state.suits(graph, current.table) and st.button("Estimate it from the table"):
        effect_state.ask_of_own_graph(current.table, graph)
        state.VIEW.set("effect")
        navigation.go("explore")
    return found
