"""A study, by its user's questions: what is in my table, what is behind it, does my model hold, what is the effect?"""

import streamlit as st

from explorer.explore import effect, header, views
from explorer.explore.graph import view as graph
from explorer.explore.model import view as model
from explorer.explore.report import view as report
from explorer.explore.table import view as table
from explorer.my_work import earlier
from explorer.shell.workspace import workspace
from explorer.widgets.table_input import cautions

study, view = workspace().study, views.VIEW.value
with st.container(gap="xsmall", key="explore"):
    header.show(study)
    earlier.offer()
    cautions(study.table, "explore.cautions", takes_matrix=True, with_codes=view in ("table", "graph"))
    with st.container(gap="xsmall", key=f"explore-view-{view}"):
        if view == "table":
            table.show(study)
        elif not study.table.columns:
            st.info("No column is in use.")
            st.button("Choose the columns", on_click=views.go, args=("table",))
        elif study.table.is_matrix:
            (report if view == "report" else model).show(study)
        elif view == "model" or study.table.described.questions.keys().isdisjoint(study.table.columns):
            {"graph": graph, "model": model, "effect": effect, "report": report}[view].show(study)
