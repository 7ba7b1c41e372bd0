"""A fitted model's estimates, what it lacks, and its tables for a paper."""

import pandas as pd
import streamlit as st

from engine.formats import to_csv
from engine.sem import Fit, compare_fits, with_parameter
from explorer.explore import fit_tables, fit_wording, wording
from explorer.explore.widgets import scores_download, show_residuals, show_table
from explorer.shell.workspace import change_study
from explorer.study import Study
from explorer.study.analysis import Analysis
from explorer.text import plain
from explorer.widgets.downloads import table_download


def estimates(study: Study, name: str, analysis: Analysis) -> None:
    fit = analysis.fit
    show_table(fit_tables.side_by_side({name: fit}, compare_fits({name: fit})))
    st.caption(
        plain(
            " ".join(
                [fit_wording.method(fit), *(said for said in wording.background(fit.warnings) if said.code != "design")]
            )
        )
    )
    show_table(fit_tables.estimates(fit), most_rows=11)
    table_download(analysis.fit.parameters, key="explore.model.estimates", stem="estimates", label="Download estimates")


def changes(study: Study, name: str, analysis: Analysis) -> None:
    if analysis.indices.empty:
        if (analysis.fit.parameters["op"] == "<~").any():
            st.info("A model with composites has no modification indices.")
        else:
            st.info("No further parameter would change this model's fit.")
        return
    st.caption(fit_wording.INDICES + " These are unscaled." * bool(analysis.fit.scaled))
    shown = fit_tables.indices(analysis.fit, analysis.indices).to_dict("records")
    left, right = st.columns([3, 2], gap="medium")
    with left, st.container(gap="xsmall"):
        for number, (row, cells) in enumerate(zip(analysis.indices.to_dict("records"), shown, strict=True)):
            link, figures, action = st.columns([5, 4, 2], vertical_alignment="center")
            link.markdown(f"**{plain(cells['Link'])}**" + plain(f" in {cells.get('Group')}") * ("Group" in cells))
            figures.markdown(f"χ² falls by {cells['χ² falls by']} (size {cells['Standardised change']})")
            added = _with_parameter, name, analysis.fit, row["lhs"], row["op"], row["rhs"]
            action.button("Add this", key=f"explore.model.add.{number}", on_click=change_study, args=added)
    with right:
        show_residuals(analysis.residuals, key="explore.model.residuals")


def _with_parameter(study: Study, name: str, fit: Fit, lhs: str, op: str, rhs: str) -> Study:
    model = study.model(name)
    lhs, rhs = (end if end in fit.graph.latents else study.written.get(end, end) for end in (lhs, rhs))
    text = model.text if model and isinstance(fit.model, str) else study.as_text(fit.graph)
    return study.retyped(name, str(with_parameter(text, lhs, op, rhs)))


def for_a_paper(study: Study, name: str, analysis: Analysis) -> None:
    found = analysis.fit
    if analysis.loadings.empty:
        st.info("This model has no factor with indicators, so it has no loadings, reliability or scores.")
        return
    left, right = st.columns(2, gap="medium")
    with left:
        _paper_table("Standardised loadings", "loadings", fit_tables.loadings(analysis.loadings))
    with right:
        _paper_table("Reliability", "reliability", fit_tables.reliability(analysis.reliability))
        st.caption(fit_wording.RELIABILITY)
        if len(found.graph.latents) > 1:
            _paper_table("Factor correlations", "factor_correlations", fit_tables.correlations(analysis.correlations))
        if analysis.htmt.shape[1] > 1:
            _paper_table("HTMT", "htmt", fit_tables.correlations(analysis.htmt))
            st.caption(fit_wording.HTMT)
        if "rows" not in analysis.keywords:
            scores_download(study, found, key="explore.model.scores")


def _paper_table(title: str, stem: str, cells: pd.DataFrame) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{title}**")
        if (menu := st.popover("Copy", key=f"explore.copy.{stem}", on_change="rerun")).open:
            with menu:
                st.caption("Paste this into a spreadsheet, or into a document with Convert Text to Table.")
                st.code(to_csv(cells, delimiter="\t").decode("utf-8-sig"), language=None)
        table_download(cells, key=f"explore.model.{stem}", stem=stem)
    show_table(cells, most_rows=26)
