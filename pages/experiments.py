"""How many rows does the current graph need? Accuracy against sample size."""

import streamlit as st

from explorer.experiments import view
from explorer.my_work import earlier
from explorer.shell.workspace import workspace
from explorer.widgets.canvas import canvas
from explorer.widgets.pickers import example_picker

current = workspace()
current.suggest("case2")
earlier.offer()

setup, results = st.columns([1, 2], gap="large")
with setup:
    example_picker("discovery", key="experiments.example")
    canvas(current.graph, key="experiments", height=230)
    plan = view.plan_form(current.graph)
with results:
    st.subheader("How many rows does this graph need?", anchor=False)
    view.show(plan)
