"""A short course: one idea a stop, each with a figure to play with."""

import streamlit as st

from explorer.learn import path

stop = path.choose_stop()
words, figure = st.columns([5, 8], gap="large")
with words:
    path.explain(stop)
with figure:
    st.info(f"**Try it.** {stop.task}")
    path.FIGURES[stop.name]()
