"""The "Fit" view: write models in lavaan's syntax, improve them, compare them, and take their tables away."""

import csv
import io
from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from engine import InputError
from engine.formats import to_csv
from engine.sem import with_parameter
from explorer.explore import figures, fit_tables, fit_wording, method_input, named
from explorer.explore.analysis import Analysis, example_model
from explorer.explore.matrix import ask_rows
from explorer.explore.named import Named
from explorer.explore.study import Candidate, Survey, is_script
from explorer.explore.widgets import scores_download, show_graph, show_notes, show_table, titles
from explorer.shell.binding import bound
from explorer.shell.settings import Setting
from explorer.shell.workspace import Dataset
from explorer.text import plain
from explorer.widgets.downloads import table_download
from explorer.widgets.plots import plot

PARTS = {"estimates": "Estimates", "changes": "What to change", "paper": "Reliability and tables for a paper"}
PART = Setting("explore.fit_part", "estimates", choices=tuple(PARTS))
_SYNTAX = (
    "`f =~ a + b + c` a factor and its items  \n`y ~ x1 + x2` a regression  \n`a ~~ b` a covariance  \n"
    "`y ~ 1` an intercept  \n`0.5*a` fixed, `NA*a` free  \n`k*a + k*b` held equal  \n"
    "`ab := a*b` a defined parameter  \nA whole R script is fitted as its first call of lavaan asks."
)


def show(table: Dataset, survey: Survey | None) -> None:
    model, matrix = named.current(table), named.is_matrix(table)
    if matrix:
        ask_rows(table)
    _toolbar(table, model, matrix)
    advice, summary = st.container(), st.container(gap="xsmall")
    left, right = st.columns([2, 3], gap="medium")
    with left:
        _editor(table, model)
    if matrix and not named.method(table).rows:
        return
    with right:
        results = named.analyses(table)
        analysis = results.done.get(model.name) if results else None
        if analysis:
            show_graph(table, Candidate(key="own", fit=analysis.fit), key="explore.named", height=330)
        elif results and model.name in results.refused:
            st.error(plain(results.refused[model.name]))
        elif results:
            st.info('Type a model, and press "Fit it". Or press "Fit further" under a graph in the Models view.')
    if not matrix and not (analysis and is_script(analysis.fit.model)):
        with advice:
            method_input.suggestion(table, analysis.fit.explained if analysis else table.columns)
    if results is None:
        return
    with summary:
        show_table(fit_tables.side_by_side({name: one.fit for name, one in results.done.items()}, results.comparison))
        if analysis:
            done = [said for said in analysis.fit.warnings if said.severity == "note"]
            st.caption(plain(" ".join([fit_wording.method(analysis.fit), *done])))
            if doubts := [said for said in analysis.fit.warnings if said not in done]:
                st.warning(plain("\n".join(doubts)))
        show_notes(f"'{name}' cannot be fitted. {why}" for name, why in results.refused.items() if name != model.name)
    if analysis:
        part = st.segmented_control(
            "Part", PARTS, format_func=PARTS.__getitem__, label_visibility="collapsed", **PART.bind()
        )
        {"estimates": _estimates, "changes": _changes, "paper": _paper}[part or PART.value](table, model, analysis)


def _guarded(action: Callable[..., None], *arguments: Any) -> None:
    try:
        action(*arguments)
    except InputError as error:
        st.toast(plain(error))


def _toolbar(table: Dataset, model: Named, matrix: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        choices, chosen = (
            [other.name for other in named.models(table)],
            bound("explore.current", model.name, named.CURRENT.set),
        )
        st.selectbox("Model", choices, width=260, label_visibility="collapsed", **chosen)
        st.button("New", on_click=_guarded, args=(named.add, table, "Model", ""), help="Start an empty model.")
        copied = named.add, table, model.name, model.text
        st.button("Copy", on_click=_guarded, args=copied, help="Change a copy, and see the two side by side.")
        if (menu := st.popover("Delete", key="explore.named.delete", on_change="rerun")).open:
            with menu:
                st.button(plain(f"Delete '{model.name}'"), on_click=_delete, args=(table, model))
        st.space("stretch")
        if not matrix:
            method_input.menu(table)


def _delete(table: Dataset, model: Named) -> None:
    named.delete(table, model)
    st.session_state["explore.named.delete"] = False


def _editor(table: Dataset, model: Named) -> None:
    """A box reports its text as it loses the focus, so that nothing typed is lost to another button."""
    name = bound(
        "explore.named.name", model.name, lambda new: named.change(table, named.current(table), name=new), typed=True
    )
    text = bound(
        "explore.named.text", model.text, lambda new: named.change(table, named.current(table), text=new), typed=True
    )
    example = example_model(table.frame, table.columns)
    with st.container(gap="xsmall"):
        st.text_input("Name", label_visibility="collapsed", **name)
        st.text_area("The model, in lavaan's syntax", placeholder=example, height=220, help=_SYNTAX, **text)
        with st.container(horizontal=True):
            st.button("Fit it", type="primary")
            st.button("Undo", disabled=not model.earlier, on_click=lambda: named.undo(table, named.current(table)))


def _estimates(table: Dataset, model: Named, analysis: Analysis) -> None:
    show_table(fit_tables.estimates(analysis.fit), most_rows=14)
    table_download(analysis.fit.parameters, key="explore.named.estimates", stem="estimates", label="Download estimates")
    with st.columns(2, gap="medium")[0]:
        st.caption("Correlations that the model leaves unexplained. Beyond ±0.10 they point to a missing link.")
        residuals = analysis.residuals
        figure = figures.heatmap(residuals, titles(table, residuals.columns), strength=residuals.to_numpy() / 0.25)
        plot(figure, key="explore.named.residuals", height=390)


def _changes(table: Dataset, model: Named, analysis: Analysis) -> None:
    if analysis.indices.empty:
        if (analysis.fit.parameters["op"] == "<~").any():
            st.info("A model with composites has no modification indices.")
        else:
            st.info("No further parameter would change this model's fit.")
        return
    st.caption(fit_wording.INDICES + " These are unscaled." * bool(analysis.fit.scaled))
    shown = fit_tables.indices(analysis.fit, analysis.indices).to_dict("records")
    with st.container(gap="xsmall", width=900):
        for number, (row, cells) in enumerate(zip(analysis.indices.to_dict("records"), shown, strict=True)):
            link, figures, action = st.columns([3, 4, 2], vertical_alignment="center")
            link.markdown(f"**{plain(cells['Link'])}**" + plain(f" in {cells.get('Group')}") * ("Group" in cells))
            figures.markdown(
                f"χ² falls by {cells['χ² falls by']}, and the link changes by {cells['Standardised change']}"
            )
            added = _add, table, model, row["lhs"], row["op"], row["rhs"]
            action.button("Add this and refit", key=f"explore.named.add.{number}", on_click=_guarded, args=added)
    if model.earlier:
        st.button("Undo the last change", on_click=named.undo, args=(table, model))


def _add(table: Dataset, model: Named, lhs: str, op: str, rhs: str) -> None:
    named.change(table, model, text=str(with_parameter(model.text, lhs, op, rhs)))


def _paper(table: Dataset, model: Named, analysis: Analysis) -> None:
    found = analysis.fit
    if analysis.loadings.empty:
        st.info("This model has no factor with indicators, so it has no loadings, reliability or scores.")
        return
    left, right = st.columns(2, gap="medium")
    with left:
        _paper_table("Standardised loadings", "loadings", fit_tables.loadings(analysis.loadings, table.labels))
    with right:
        _paper_table("Reliability", "reliability", fit_tables.reliability(analysis.reliability))
        st.caption(fit_wording.RELIABILITY)
        if len(found.graph.latents) > 1:
            _paper_table("Factor correlations", "factor_correlations", fit_tables.correlations(analysis.correlations))
        if analysis.htmt.shape[1] > 1:
            _paper_table("HTMT", "htmt", fit_tables.correlations(analysis.htmt))
            st.caption(fit_wording.HTMT)
        if "rows" not in analysis.keywords:
            scores_download(table, found, key="explore.named.scores")


def _paper_table(title: str, stem: str, cells: pd.DataFrame) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{title}**")
        if (menu := st.popover("Copy", key=f"explore.copy.{stem}", on_change="rerun")).open:
            with menu:
                st.caption("Paste this into a spreadsheet, or into a document with Convert Text to Table.")
                st.code(_tab_separated(cells), language=None)
        table_download(cells, key=f"explore.named.{stem}", stem=stem)
    show_table(cells, most_rows=26)


def _tab_separated(cells: pd.DataFrame) -> str:
    text = io.StringIO()
    rows = csv.reader(io.StringIO(to_csv(cells).decode("utf-8-sig")))
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()
