"""The studies, graphs and runs that this browser has made."""

import streamlit as st

from explorer.my_work import view

st.subheader("My work", anchor=False)
view.about()
view.other_browsers()
left, right = st.columns(2, gap="large")
with left:
    view.studies()
    view.graphs()
    view.loose_models()
with right:
    view.runs()
view.the_rest()
