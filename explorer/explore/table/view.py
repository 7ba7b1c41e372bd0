"""The Table view: what each column is and is for, what it looks like, and how the file was read."""

import streamlit as st

from engine import samples
from engine.formats import charts as engine_charts
from explorer.explore import charts, results, tables, views, wording
from explorer.explore.table import columns
from explorer.explore.widgets import show_table
from explorer.study import Study
from explorer.text import plain
from explorer.widgets.plots import show_figure
from explorer.widgets.table_input import first_rows, reading_options

_PER_PAGE = 12


def show(study: Study) -> None:
    table = study.table
    views.answer(wording.contents(study))
    drawable = table.columns and not table.is_matrix and table.described.questions.keys().isdisjoint(table.columns)
    titles = {"columns": "Columns"} | ({"look": "Histograms and correlations"} if drawable else {})
    part = views.parts(titles | {"file": "Rows, and where they come from"})
    {"columns": columns.show, "look": _look, "file": _file}[part](study)


def _look(study: Study) -> None:
    if (survey := results.survey(study)) is None:
        return
    frame = survey.numbers
    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown("**Each column**, under a Gaussian curve of the same mean and spread")
        pages = [list(frame.columns[first : first + _PER_PAGE]) for first in range(0, frame.shape[1], _PER_PAGE)]
        shown = pages[0]
        if len(pages) > 1:
            shown = st.selectbox(
                "Columns", pages, format_func=lambda page: f"{page[0]} to {page[-1]}", label_visibility="collapsed"
            )
        show_figure(engine_charts.histograms(frame[shown]), key="explore.histograms")
    with right:
        st.markdown("**Correlations**: columns with a cause in common form a block")
        show_figure(charts.correlations(survey.correlations), key="explore.correlations")
    st.markdown(f"**How far from Gaussian?** {plain(wording.gaussianity(survey))}")
    show_table(tables.columns(survey))
    st.caption("A Gaussian has skew 0 and (excess) kurtosis 0; p tests both at once.")


def _file(study: Study) -> None:
    table = study.table
    if table.sample:
        st.markdown(plain(f"{samples.table(table.sample).about} {samples.table(table.sample).credit}"))
    else:
        notes = (note for note in study.notes if note.severity == "note")
        st.markdown("\n".join(f"- {plain(note)}" for note in notes))
        reading_options("explore.input")
    st.markdown("**The first rows**, as they are analysed")
    first_rows(table.described.full[list(table.columns or table.frame)].rename(columns=study.names), height=280)
