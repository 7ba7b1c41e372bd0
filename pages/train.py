"""Train a flow to recover the hidden sources, and watch it."""

import streamlit as st

from engine.crl import check_graph
from explorer.shell.workspace import workspace
from explorer.text import plain, shown_errors
from explorer.train import comparison, controls, live, own, reproduction

current = workspace()
current.suggest("crl_fig1c")

if controls.VIEW.value == "paper":
    reproduction.show()
else:
    with shown_errors():
        plan = controls.show(current)
        check_graph(plan.graph)
        if not plan.auxiliaries:
            st.info("Choose at least one auxiliary above.")
        else:
            st.caption(plain(plan.about_data))
            if controls.VIEW.value == "compare":
                comparison.show(plan)
            else:
                live.show(*(own.show(current, plan) if plan.data == controls.OWN else (plan, None)))
