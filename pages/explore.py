"""Look at a real table, search it for hidden causes, and see how far to trust the result."""

import streamlit as st

from explorer.explore import bench, groups, header, models, overview, reporting, resampling, state
from explorer.explore.widgets import show_notes
from explorer.settings import Setting
from explorer.workspace import workspace

VIEWS = {
    "overview": ("Overview", overview.show),
    "tests": ("GIN tests", bench.show),
    "models": ("Models", models.show),
    "stability": ("Stability", resampling.show),
    "groups": ("Groups", groups.show),
    "report": ("Report", reporting.show),
}
VIEW = Setting("explore.view", "overview", choices=tuple(VIEWS))

with st.container(horizontal=True, vertical_alignment="center"):
    header.menus()
    st.space("stretch")
    st.segmented_control(
        "View", VIEWS, format_func=lambda name: VIEWS[name][0], label_visibility="collapsed", **VIEW.bind()
    )

table = workspace().table
with st.container(gap="xsmall"):
    header.about(table)
    if not table.columns:
        st.info('No column is in use. Choose some under "Columns and settings".')
    survey = state.survey(table) if table.columns else None
    show_notes(survey.data.warnings if survey else ())
if survey:
    with st.container(key=f"explore-view-{VIEW.value}"):
        VIEWS[VIEW.value][1](table, survey)
