"""How many rows does the current graph need? Accuracy against sample size."""

import streamlit as st

from explorer import experiments
from explorer.canvas import canvas
from explorer.pickers import example_picker
from explorer.workspace import workspace

current = workspace()
current.suggest("case2")

setup, results = st.columns([1, 2], gap="large")
with setup:
    example_picker("discovery", key="experiments.example")
    canvas(current.graph, key="experiments", height=230)
    plan = experiments.plan_form(current.graph)
with results:
    st.subheader("How many rows does this graph need?", anchor=False)
    experiments.show(plan)
