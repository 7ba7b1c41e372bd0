"""Can groups of rows, such as two schools, be compared by this model?"""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine import Graph
from engine.core import Edge
from engine.sem import MAX_GROUPS, GroupComparison, Invariance
from explorer.explore import fit_tables, fit_wording, results, tables, views, wording
from explorer.explore.widgets import show_cautions, show_table
from explorer.shell.binding import bound
from explorer.shell.workspace import change_study
from explorer.study import Study
from explorer.text import plain


def show(study: Study, model: Graph | str, top: DeltaGenerator) -> None:
    if not (columns := study.table.group_columns):
        st.info(f"No column of this table splits its rows: that takes one with 2 to {MAX_GROUPS} values.")
        return
    by = study.work.compared if study.work.compared in columns else columns[0]
    change_study(Study.noted, compared=by)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Split the rows by", width="content")
        tied = bound("explore.by", by, lambda new: change_study(Study.noted, compared=new))
        st.selectbox(
            "Split by", columns, format_func=study.names.__getitem__, width=260, label_visibility="collapsed", **tied
        )
    with top:
        if (compared := results.compared(study, model, by)) is None:
            return
        found = compared.result
        loose = results.undetermined(study, model)
        views.answer(
            fit_wording.comparable(found) if isinstance(found, Invariance) else wording.group_differences(found, loose)
        )
    show_cautions(wording.cautions(found.warnings))
    _invariance(found) if isinstance(found, Invariance) else _weights(found, loose)


def _invariance(steps: Invariance) -> None:
    for question, answer in fit_wording.invariance(steps):
        st.markdown(f"**{question}** {plain(answer)}")
    with st.expander("The tests, the factors' means, and the items at fault"):
        show_table(fit_tables.invariance(steps))
        st.caption(
            plain(
                " ".join([fit_wording.STEPS, fit_wording.invariance_method(steps), *wording.background(steps.warnings)])
            )
        )
        st.markdown("**Factor means**" + " (not safe to compare)" * (not steps.level.endswith("scalar")))
        show_table(fit_tables.latent_means(steps))
        show_table(fit_tables.items_at_fault(steps))


def _weights(compared: GroupComparison, loose: tuple[Edge, ...]) -> None:
    show_table(tables.group_weights(compared, loose))
    st.caption(f"{wording.GROUP_TEST} The model's graph is fitted by plain ML, without its constraints or covariates.")
    show_table(tables.group_fits(compared.fits))
