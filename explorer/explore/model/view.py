"""The Model view: the one place where models are written, with the verdict on each."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine import Graph
from engine.core import Edge, and_list
from explorer.explore import fit_tables, fit_wording, results, tables, views, wording
from explorer.explore.model import groups, method_input, parts
from explorer.explore.model.matrix import ask_rows
from explorer.explore.widgets import edit_in_draw, show_cautions, show_table
from explorer.shell.binding import bound
from explorer.shell.workspace import change_study
from explorer.study import Model, Study
from explorer.study.analysis import Analysis
from explorer.study.rows import is_script
from explorer.study.work import FOUND
from explorer.text import plain
from explorer.widgets.canvas import show_panel

PARTS = {
    "model": "The model",
    "estimates": "Estimates",
    "changes": "What to change",
    "paper": "Reliability",
    "groups": "Groups",
    "compare": "Compare models",
}
_SYNTAX = (
    "`f =~ a + b + c` a factor and its items  \n`y ~ x1 + x2` a regression  \n`a ~~ b` a covariance  \n"
    "`y ~ 1` an intercept  \n`0.5*a` fixed, `NA*a` free  \n`k*a + k*b` held equal  \n"
    "`ab := a*b` a defined parameter  \nA whole R script is fitted as its first call of lavaan asks."
)


def show(study: Study) -> None:
    matrix = study.table.is_matrix
    choices = [*[FOUND] * (not matrix), *(model.name for model in study.work.models)]
    name = study.work.current if study.work.current in choices else next(iter(choices), "")
    if matrix:
        ask_rows(study)
    top = st.container(gap="xsmall")
    with st.container(horizontal=True, vertical_alignment="center"):
        tied = bound("explore.current", name or None, lambda new: change_study(Study.noted, current=new))
        st.selectbox("Model", choices, width=220, placeholder="No model yet", label_visibility="collapsed", **tied)
        part = views.parts({key: title for key, title in PARTS.items() if key != "groups" or not matrix})
        st.space("stretch")
        if not matrix:
            method_input.menu(study)
    if matrix and not study.work.method.rows:
        return
    if part == "compare":
        _compare(study, choices, top)
        return
    with top:
        model = results.model_of(study, name)
    if part == "groups" and model:
        groups.show(study, model, top)
        return
    with top:
        analysis = _verdict(study, name, model)
    if part == "model":
        _editor(study, study.model(name), model, analysis)
    elif analysis:
        {"estimates": parts.estimates, "changes": parts.changes, "paper": parts.for_a_paper}[part](
            study, name, analysis
        )


def _verdict(study: Study, name: str, model: Graph | str | None) -> Analysis | None:
    if model is None:
        if name != FOUND:
            slipped = (own := study.model(name)) and own.draft
            views.answer(f"“{name}” has a slip: see below." if slipped else "Type a model, to see whether it holds.")
        return None
    if (fitted := results.analyses(study, {name: model})) is None:
        return None
    if (analysis := fitted.done.get(name)) is None:
        st.error(plain(f"“{name}” cannot be fitted. {fitted.refused[name]}"))
        return None
    views.answer(fit_wording.verdict(name, analysis.fit, analysis.indices))
    show_cautions(wording.cautions(analysis.fit.warnings))
    for said in (said for said in analysis.fit.warnings if said.code == "design"):
        st.caption(plain(said))
    if not study.table.is_matrix and not is_script(model):
        method_input.suggestion(study, analysis.fit.explained)
    return analysis


def _editor(study: Study, own: Model | None, model: Graph | str | None, analysis: Analysis | None) -> None:
    """A box reports its text as it loses the focus, so that nothing typed is lost to another button."""
    found = results.found(study) if isinstance(model, Graph) else None
    loose = found.claims.undetermined if found else ()
    text = (own.draft or own.text) if own else study.as_text(found.graph, loose) if found else ""
    name = own.name if own else FOUND
    left, right = st.columns([2, 3])
    with left, st.container(gap="xsmall", key="explore-side"):
        tied = bound("explore.model.text", text, partial(change_study, Study.retyped, name), typed=True)
        syntax = "DAGitty" if text.startswith("dag") and "{" in text else "lavaan"
        label = f"The model, in {syntax}'s syntax" if own else "Change this, or type your own: it becomes a new model"
        example = "ability =~ " + " + ".join(study.written[study.names[column]] for column in study.table.columns[:3])
        st.text_area(label, placeholder=example, height=290, help=_SYNTAX, **tied)
        _buttons(study, own, text, analysis, loose)
        if own and own.draft:
            kept = " The results are still those of its last text without an error." * bool(own.text)
            st.error(plain(f"{study.slip_in(own.draft)}{kept}"))
        names = (study.names[column] for column in study.table.columns)
        if key := [
            f"{short} is {name}" for name in names if (short := study.written[name]) != name and short in study.names
        ]:
            st.caption(plain(f"{'; '.join(key)}."))
    if analysis:
        with right:
            panel = replace(found.panel, weights=analysis.panel.weights) if found else analysis.panel
            show_panel(panel, key="explore.model", height="max(400px, calc(100vh - 245px))")


def _buttons(study: Study, own: Model | None, text: str, analysis: Analysis | None, loose: tuple[Edge, ...]) -> None:
    with st.container(horizontal=True):
        st.button("Fit it", type="primary")
        if own and own.draft and own.text:
            st.button("Back to the last good text", on_click=change_study, args=(Study.retyped, own.name, own.text))
        st.button("New", on_click=change_study, args=(Study.with_model, "My model", ""), help="Start an empty model.")
        if not (menu := st.popover("More", key="explore.model.more", on_change="rerun")).open:
            return
    with menu, st.container(width=320):
        if own:
            tied = bound(
                "explore.model.name", own.name, partial(change_study, Study.with_model_name, own.name), typed=True
            )
            st.text_input("Name", **tied)
        st.button("Make a copy", on_click=_then_close, args=(Study.with_model, own.name if own else "My model", text))
        if analysis and st.button("Edit in Draw"):
            edit_in_draw(analysis.panel.graph, loose, own.name if own else study.title)
        if own:
            st.button("Delete this model", on_click=_then_close, args=(Study.without_model, own.name))


def _then_close(how: Callable[..., Study], *arguments: str) -> None:
    change_study(how, *arguments)
    st.session_state["explore.model.more"] = False


def _compare(study: Study, choices: list[str], top: DeltaGenerator) -> None:
    with top:
        models = {name: model for name in choices if (model := results.model_of(study, name))}
        if (fitted := results.analyses(study, models)) is None:
            return
        fits = {name: one.fit for name, one in fitted.done.items()}
        best = [f"“{name}”" for name, standing in tables.standings(fits).items() if standing == "best"]
        if best:
            views.answer(f"By BIC, {and_list(best)} {'do' if best[1:] else 'does'} best.")
        else:
            views.answer(
                "BIC can rank models only if they cover the same columns and rows, and are fitted by ML or MLR."
            )
    show_table(fit_tables.ranked(fits, fitted.comparison))
    if FOUND in fits:
        st.caption(wording.SAME_ROWS)
    show_cautions(f"“{name}” cannot be fitted. {why}" for name, why in fitted.refused.items())
