"""The "Groups" view: do the items mean the same in each school, and does each school's own search agree?"""

from typing import Any

import streamlit as st

from engine import Graph, InputError, invariance
from engine.core import Progress, chosen, part_of
from engine.formats import Table
from engine.sem import MAX_GROUPS, GroupComparison, compare_groups, split
from explorer.explore import figures, fit_tables, fit_wording, method_input, named, state, study, tables, wording
from explorer.explore.analysis import Method
from explorer.explore.study import Candidate, Survey, Tested
from explorer.explore.widgets import show_graph, show_notes, show_table
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.shell.workspace import Dataset
from explorer.text import plain, shown_errors
from explorer.widgets.plots import plot

BY = Setting("_explore.group", "")
SHOWN: Setting[list[str]] = Setting("_explore.groups_shown", [])
"""The table, model and column of the last comparison shown, for the report."""
MODEL = Setting("explore.group_model", "indicators", choices=(*study.CARDS, "named"))
"""One of the study's models, or the current one of the Fit view."""


def comparison(table: Dataset, model: Candidate, by: str) -> GroupComparison | None:
    return jobs.compute("explore.groups", Spec(_compared, table, model.graph, by), title="Fitting")


def _compared(table: Dataset, graph: Graph, by: str) -> GroupComparison:
    return compare_groups(graph, table.described, by)


def _searched(
    table: Dataset, by: str, search: str, options: study.Options, like: Graph, progress: Progress
) -> dict[str, Candidate | InputError]:
    parts = split(table.described, by)
    found: dict[str, Candidate | InputError] = {}
    for number, (name, rows) in enumerate(parts.items()):
        report = part_of(progress, number / len(parts), (number + 1) / len(parts))
        try:
            found[name] = study.searched(rows, search, options, report, like=like)
        except InputError as error:
            found[name] = error
    return found


def _tested(data: Table, model: Graph | str, title: str, keywords: dict[str, Any], progress: Progress) -> Tested:
    return Tested(title, keywords, invariance(model, data, progress=progress, **keywords))


def tested(table: Dataset, model: Candidate | None, by: str) -> Tested | None:
    """Invariance of one of the study's models, if it has factors, or else of the current named one."""
    if model and not model.graph.latents:
        return None
    own = named.current(table)
    title, given = (model.title, model.fit.model) if model else (own.name, own.text)
    with shown_errors():
        keywords = named.method(table).ungrouped().keywords(table.frame, given) | {"group": by}
        return jobs.compute(
            "explore.invariance", Spec(_tested, table.described, given, title, keywords), title="Fitting"
        )
    return None


def show(table: Dataset, survey: Survey | None) -> None:
    if not (columns := study.group_columns(table)):
        st.info(f"No column of this table splits its rows: that takes one with 2 to {MAX_GROUPS} values.")
        return
    titles = {key: study.TITLES[key] for key in [*study.SEARCHES, *state.given_models(table)] if survey}
    if named.touched(table) or not survey:
        titles["named"] = plain(f"Fit view: {named.current(table).name}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by = st.selectbox("Split by", columns, width=220, **BY.bind(among=columns))
        picked = st.segmented_control("Model", titles, format_func=titles.__getitem__, **MODEL.bind(among=list(titles)))
        st.space("stretch")
        method_input.menu(table, groups=False)
    key, model = picked or next(iter(titles)), None
    if survey and key != "named" and (model := state.model(table, survey, key)) is None:
        return
    SHOWN.set([table.fingerprint, key, by])
    if model and model.claims.undetermined:
        st.caption(plain(chosen(model.claims.undetermined, most=6)))
    story, each = st.container(), st.container()
    with each:
        if model and (compared := comparison(table, model, by)):
            _each_group(table, model, by, compared)
    with story:
        if found := tested(table, model, by):
            _invariance(table, found)


def _invariance(table: Dataset, found: Tested) -> None:
    steps = found.result
    if not (found.keywords.keys() & {"estimator", "missing"} or study.is_script(steps.fits["configural"].model)):
        method_input.suggestion(table, steps.fits["configural"].explained)
    for question, answer in fit_wording.invariance(steps, table.labels):
        st.markdown(f"**{question}** {plain(answer)}")
    show_table(fit_tables.invariance(steps))
    st.caption(f"{fit_wording.STEPS} {plain(fit_wording.invariance_method(steps))}")
    show_notes(study.unsaid(steps.warnings))
    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown("**Factor means**" + " (not safe to compare)" * (not steps.level.endswith("scalar")))
        show_table(fit_tables.latent_means(steps))
    if steps.faults:
        with right:
            st.markdown("**The items at fault**")
            show_table(fit_tables.items_at_fault(steps, table.labels))
    st.divider()


def _each_group(table: Dataset, model: Candidate, by: str, compared: GroupComparison) -> None:
    typed = " This is the graph of your text, without its constraints." * isinstance(model.fit.model, str)
    typed += " It takes plain ML, with no covariate." * (named.method(table).ungrouped() != Method())
    loose = model.claims.undetermined
    st.markdown(f"**One graph, fitted to each group.**{typed} {plain(wording.group_differences(compared, loose))}")
    show_table(tables.group_fits(compared.fits))
    show_notes(study.unsaid(compared.warnings))
    if compared.p_values:
        left, right = st.columns(2, gap="medium")
        with left:
            height = 90 + 24 * len(compared.p_values)
            plot(figures.group_weights(compared, loose), key="explore.group_weights", height=height)
        with right:
            show_table(tables.group_weights(compared, loose), most_rows=30)
            st.caption(wording.GROUP_TEST)
    _searches(table, model, by)


def _searches(table: Dataset, whole: Candidate, by: str) -> None:
    search, options = whole.key if whole.key in study.SEARCHES else "indicators", state.options()
    st.markdown(f"**{study.SEARCHES[search]}, run on each group alone.** With fewer rows, expect less agreement.")

    spec = Spec(_searched, table, by, search, options, whole.graph)
    results = list((jobs.compute("explore.group_searches", spec, title="Searching") or {}).items())
    for number, (name, result) in enumerate(results):
        if number % 2 == 0:
            row = st.columns(2)
        with row[number % 2], st.container(border=True, gap="xsmall"):
            st.markdown(f"**{plain(name)}**")
            if isinstance(result, InputError):
                st.info(plain(result))
            else:
                show_graph(table, result, key=f"explore.group.{number}", height=270)
                show_notes(result.warnings)
