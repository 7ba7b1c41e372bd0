"""The "Overview": what the table holds, before any model."""

import math

import streamlit as st

from explorer.explore import figures, tables, wording
from explorer.explore.study import Survey
from explorer.explore.widgets import show_table, titles
from explorer.shell.workspace import Dataset
from explorer.text import plain
from explorer.widgets.plots import plot

_PER_PAGE = 16


def show(table: Dataset, survey: Survey) -> None:
    frame = table.numbers
    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown("**Each column**, under a Gaussian curve of the same mean and spread")
        pages = [list(frame.columns[first : first + _PER_PAGE]) for first in range(0, frame.shape[1], _PER_PAGE)]
        shown = pages[0]
        if len(pages) > 1:
            shown = st.selectbox(
                "Columns", pages, format_func=lambda page: f"{page[0]} to {page[-1]}", label_visibility="collapsed"
            )
        across = 3 if len(shown) <= 12 else 4
        height = min(150 * math.ceil(len(shown) / across), 430 if len(pages) == 1 else 380)
        plot(figures.histograms(frame[shown], titles(table, shown), across), key="explore.histograms", height=height)
    with right:
        st.markdown("**Correlations**: columns with a cause in common form a block")
        plot(figures.heatmap(survey.correlations, titles(table, frame)), key="explore.correlations", height=430)
    st.markdown(f"**How far from Gaussian?** {plain(wording.gaussianity(survey))}")
    show_table(tables.columns(table, survey))
    st.caption("A Gaussian has skew 0 and (excess) kurtosis 0; p tests both at once.")
