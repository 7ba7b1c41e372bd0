"""Look at a real table, search it for hidden causes, and see how far to trust the result."""

import streamlit as st

from explorer.explore import (
    bench,
    columns,
    effect_view,
    fitting,
    groups,
    header,
    models,
    named,
    overview,
    reporting,
    resampling,
    state,
)
from explorer.explore.widgets import show_notes
from explorer.shell import jobs
from explorer.shell.workspace import workspace
from explorer.widgets.table_input import cautions

VIEWS = {
    "overview": ("Overview", overview.show),
    "tests": ("GIN tests", bench.show),
    "models": ("Models", models.show),
    "fit": ("Fit", fitting.show),
    "stability": ("Stability", resampling.show),
    "groups": ("Groups", groups.show),
    "effect": ("Effect", effect_view.show),
    "report": ("Report", reporting.show),
}
UNSEARCHED = {"fit": fitting.show, "groups": groups.show, "report": reporting.show}
"""These views also serve a table that cannot be searched: a matrix, or one with too few complete rows."""
VIEW = state.VIEW

with st.container(horizontal=True, vertical_alignment="center"):
    header.menus()
    st.space("stretch")
    titles = {"columns": "Columns"} | {name: title for name, (title, _) in VIEWS.items()}
    st.segmented_control("View", titles, format_func=titles.__getitem__, label_visibility="collapsed", **VIEW.bind())

table = workspace().table
matrix, view = named.is_matrix(table), VIEW.value
settled = table.columns and table.described.questions.keys().isdisjoint(table.columns)
with st.container(gap="xsmall"):
    header.about(table)
    cautions(table, "explore.cautions", takes_matrix=True)
    if not table.columns and view != "columns":
        st.info("No column is in use.")
        st.button("Choose the items", on_click=VIEW.set, args=("columns",))
    survey = state.survey(table) if settled and not matrix and view not in ("columns", "fit") else None
    show_notes(survey.data.warnings if survey else ())
with st.container(key=f"explore-view-{view}"):
    if view == "columns":
        columns.show(table)
    elif survey:
        VIEWS[view][1](table, survey)
    elif matrix:
        UNSEARCHED["report" if view == "report" else "fit"](table, None)
    elif view == "fit":
        fitting.show(table, None)
    elif settled and not jobs.busy("explore.survey"):
        if view in UNSEARCHED and named.touched(table):
            UNSEARCHED[view](table, None)
        elif table.described.has_gaps:
            st.button("Fit a model to the rows with gaps", on_click=VIEW.set, args=("fit",))
