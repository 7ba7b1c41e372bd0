"""Train a flow to recover the hidden sources, and watch it."""

import streamlit as st

from engine.crl.structure import check_graph
from explorer.text import plain, shown_errors
from explorer.train import comparison, controls, live, own
from explorer.workspace import workspace

current = workspace()
current.suggest("crl_fig1c")

with shown_errors():
    view, plan = controls.show(current)
    check_graph(plan.graph)
    if not plan.auxiliaries:
        st.info("Choose at least one auxiliary above.")
    else:
        st.caption(plain(plan.about_data))
        if view == "compare":
            comparison.show(plan)
        else:
            live.show(plan, own.show(current) if plan.data == controls.OWN else None)
