"""The user's own table: say which columns are what, or apply a saved model to it."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

import engine.crl
from engine import InputError
from engine.core import counted
from engine.crl import estimates_table, id_columns, naming_caveats, split_table
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.shell.workspace import Workspace
from explorer.study import StudyTable
from explorer.text import plain, shown_errors
from explorer.train import live, results
from explorer.train.controls import Plan
from explorer.train.results import OwnTable
from explorer.widgets.table_input import as_read, table_input

MIXTURES: Setting[list[str]] = Setting("_train.mixtures", [])


def show(current: Workspace, plan: Plan) -> tuple[Plan, OwnTable | None]:
    """Draw the choices. Give the plan with them in it, and the table once they are complete."""
    found, table = None, current.table
    run = jobs.get(live.JOB)
    fresh = run is None or live.plan_of(run).cells != table.fingerprint
    with st.expander("Your table", expanded=fresh):
        left, right = st.columns(2, gap="medium")
        with left:
            table_input("train.table", choose=False)
        data, ids = table.described, id_columns(table.frame)
        numeric = [column.name for column in data.columns if column.numeric or len(column.levels) == 2]
        with right, shown_errors():
            st.markdown(f"Which columns of **{plain(table.name)}** hold the observed sources?")
            sources = _sources(current, numeric)
            columns = st.multiselect(
                "Mixtures (x)",
                numeric,
                placeholder="All the other columns",
                help="Every source must be mixed into these. More columns than sources are reduced by PCA.",
                **MIXTURES.bind(among=numeric),
            )
            if len(sources) == len(current.graph.measured):
                x, observed = split_table(current.graph, data, sources, columns)
                found = OwnTable(table.name, as_read(table), x, observed)
                left_out = [name for name in ids if name not in (*x, *sources.values())]
                aside = f". Left out, as it looks like an id: {_listed(left_out)}" * bool(left_out)
                st.caption(plain(f"x is {_listed(list(x.columns))}{aside}"))
                renamed = "".join(f"; {name} is {column}" for name, column in sources.items() if name != column)
                plan = replace(
                    plan, table=f"{table.name} (x is {', '.join(x.columns)}{renamed})", cells=table.fingerprint
                )
        with right, st.popover("Apply a saved model"), st.container(width=460), shown_errors():
            _apply(
                table, columns or [name for name in (found.x.columns if found else table.columns) if name not in ids]
            )
    return plan, found


def _sources(current: Workspace, columns: list[str]) -> dict[str, str]:
    found = {}
    with st.container(horizontal=True):
        for name in current.graph.measured:
            setting = Setting(f"_train.source.{name}", name if name in columns else "")
            choices = ["", *columns]
            column = st.selectbox(
                plain(name),
                choices,
                format_func=lambda c: c or "Choose a column",
                width=190,
                **setting.bind(among=choices),
            )
            if column:
                found[name] = column
    return found


def _apply(table: StudyTable, mixtures: list[str]) -> None:
    """A model that knows its columns' names takes those. Any other takes `mixtures`, in their order."""
    file = st.file_uploader("A model that this page or the command line saved", "npz", key="train.saved")
    if file is None:
        return
    model = engine.crl.load(file.getvalue())
    if len(model.shape) > 1:
        raise InputError("This model was trained on pictures, so it cannot read a table. Choose another model.")
    if model.columns is None and len(mixtures) != model.shape[0]:
        raise InputError(
            f"This model reads {counted(model.shape[0], 'column')}, and x has {len(mixtures)}. "
            "Choose them under “Mixtures (x)”, in the order that it was trained on."
        )
    mixtures = list(model.columns or mixtures)
    estimates, read = estimates_table(model.encode, table.described, mixtures), as_read(table)
    for warning in model.mismatch(table.described.numbers(mixtures).frame):
        st.warning(plain(warning))
    results.sources_download(
        lambda: estimates_table(model.encode, read(), mixtures), key="train.applied", table=table.name
    )
    st.caption(plain(f"The first rows, recovered from {_listed(mixtures)}. {' '.join(naming_caveats(model.graph))}"))
    results.table(estimates.head(3))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:30]) + "…" * (len(names) > 30)
