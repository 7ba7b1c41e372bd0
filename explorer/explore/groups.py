"""The "Groups" view: does one model serve each school, and does each school's own search agree?"""

import streamlit as st

from engine import Graph, InputError, samples
from engine.progress import Progress, part_of
from engine.sem.groups import MAX_GROUPS, GroupComparison, compare_groups, split
from explorer import jobs
from explorer.explore import figures, state, study, tables, wording
from explorer.explore.study import Model, Survey
from explorer.explore.widgets import show_graph, show_notes, show_table
from explorer.plots import plot
from explorer.service import Spec
from explorer.settings import Setting
from explorer.text import plain
from explorer.workspace import Dataset

BY = Setting("_explore.group", "")
SHOWN: Setting[list[str]] = Setting("_explore.groups_shown", [])
"""The table, model and column of the last comparison shown, for the report."""
MODEL = Setting("explore.group_model", "indicators", choices=tuple(study.TITLES))


def candidates(table: Dataset) -> list[str]:
    """The columns that could split the rows, likeliest first."""
    usual = samples.table(table.sample).group if table.sample else None
    few = [name for name, distinct in table.frame.nunique().items() if 2 <= distinct <= MAX_GROUPS]
    return sorted(map(str, few), key=lambda name: (name != usual, name in table.columns))


def comparison(table: Dataset, model: Model, by: str) -> GroupComparison | None:
    return jobs.compute("explore.groups", Spec(_compared, table, model.graph, by), title="Fitting")


def _compared(table: Dataset, graph: Graph, by: str) -> GroupComparison:
    return compare_groups(graph, study.complete_rows(table), by)


def _searched(
    table: Dataset, by: str, search: str, options: study.Options, like: Graph, progress: Progress
) -> dict[str, Model | InputError]:
    parts = split(table.frame[list(dict.fromkeys([*table.columns, by]))], by)
    found: dict[str, Model | InputError] = {}
    for number, (name, rows) in enumerate(parts.items()):
        report = part_of(progress, number / len(parts), (number + 1) / len(parts))
        try:
            found[name] = study.searched(rows, search, options, report, like=like)
        except InputError as error:
            found[name] = error
    return found


def show(table: Dataset, survey: Survey) -> None:
    if not (columns := candidates(table)):
        st.info(f"No column of this table splits its rows: that takes one with 2 to {MAX_GROUPS} values.")
        return
    keys = [*study.SEARCHES, *state.given_graphs(table)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by = st.selectbox("Split by", columns, width=220, **BY.bind(among=columns))
        key = (
            st.segmented_control("Model", keys, format_func=study.TITLES.__getitem__, **MODEL.bind(among=keys))
            or keys[0]
        )
    if (model := state.model(table, survey, key)) is None or (compared := comparison(table, model, by)) is None:
        return
    SHOWN.set([table.fingerprint, key, by])

    st.markdown(f"**One graph, fitted to each group.** {plain(wording.group_differences(compared))}")
    show_table(tables.group_fits(compared.fits))
    show_notes(compared.warnings)
    if compared.p_values:
        left, right = st.columns(2, gap="medium")
        with left:
            plot(figures.group_weights(compared), key="explore.group_weights", height=90 + 24 * len(compared.p_values))
        with right:
            show_table(tables.group_weights(compared), most_rows=30)
            st.caption(wording.GROUP_TEST)
    _searches(table, model, by)


def _searches(table: Dataset, whole: Model, by: str) -> None:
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
