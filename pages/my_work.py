"""The graphs, tables and runs that this browser has made."""

import streamlit as st

from explorer import my_work

st.subheader("My work", anchor=False)
my_work.about()
left, right = st.columns(2, gap="large")
with left:
    my_work.graphs()
    my_work.models()
    my_work.tables()
with right:
    my_work.runs()
my_work.the_rest()
