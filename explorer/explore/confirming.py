"""Confirmation on the page: find a graph in half of the rows, or in one group, and fit it to the rest."""

from typing import Any

import streamlit as st

from engine import Graph
from engine.core import Progress
from engine.evaluation import Confirmation, confirm
from engine.formats import Table
from explorer.explore import fit_tables, fit_wording, method_input, named, state, study, wording
from explorer.explore.study import Candidate, Confirmed
from explorer.explore.widgets import show_graph, show_notes, show_table
from explorer.service import Cost, Spec, costs
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.shell.workspace import Dataset
from explorer.text import plain, shown_errors

PART = Setting("_explore.confirm_part", "")
SEARCH = Setting("explore.confirm_search", "indicators", choices=tuple(study.SEARCHES))
_HALF = "A random half of the rows"


@costs(lambda data, keywords: Cost.of_cells(len(data.full) * len(keywords["columns"]), 1))
def _confirmed(data: Table, keywords: dict[str, Any], progress: Progress) -> Confirmed:
    return Confirmed(keywords, confirm(data, progress=progress, **keywords))


def _parts(table: Dataset) -> dict[str, dict[str, Any]]:
    parts: dict[str, dict[str, Any]] = {_HALF: {"seed": state.SEED.value}}
    for by in [name for name in study.group_columns(table) if name not in table.columns][:6]:
        parts |= {
            f"Those with {by} {value}": {"by": by, "on": value} for value in table.described.category(by).cat.categories
        }
    return parts


def latest(table: Dataset) -> Confirmed | None:
    """The last confirmation of this table, or its progress."""
    return jobs.watch(jobs.get("explore.confirm", about=table.fingerprint))


def show(table: Dataset) -> None:
    parts = _parts(table)
    st.markdown(f"**Confirm a graph on other rows.** {wording.SAME_ROWS}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        part = st.selectbox("Search", list(parts), width=300, **PART.bind(among=list(parts)))
        st.segmented_control("With", study.SEARCHES, format_func=study.SEARCHES.__getitem__, **SEARCH.bind())
        method_input.menu(table, groups=False)
        pressed = st.button("Fit it to the rest")
    if pressed:
        with shown_errors():
            fitting = named.method(table).ungrouped().keywords(table.frame, Graph(table.columns))
            keywords = {
                "columns": list(table.columns),
                **parts[part],
                **state.options().arguments(SEARCH.value),
                **fitting,
            }
            spec, label = Spec(_confirmed, table.described, keywords), f"Confirmation on {table.name}"
            jobs.start("explore.confirm", spec, title="Searching", label=label, about=table.fingerprint)
    if confirmed := latest(table):
        _result(table, confirmed.result)


def _result(table: Dataset, found: Confirmation) -> None:
    st.markdown(plain(fit_wording.confirmation(found)))
    show_table(fit_tables.confirmation(found))
    st.caption(plain(fit_wording.method(found.tested)))
    show_notes(study.unsaid(found.warnings))
    left, right = st.columns(2, gap="medium")
    with left:
        tested = Candidate(key="own", fit=found.tested, claims=found.claims)
        show_graph(table, tested, key="explore.confirmed", height=300)
    with right:
        show_table(fit_tables.confirmed_links(found), most_rows=11)
