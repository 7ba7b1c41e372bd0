"""The user's own table: say which columns are what, or apply a saved model to it."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

import engine.crl
from engine.crl.inputs import split_table
from engine.errors import InputError, counted
from explorer import jobs
from explorer.settings import Setting
from explorer.table_input import table_input
from explorer.text import plain, shown_errors
from explorer.train import controls, live, results
from explorer.workspace import Workspace

MIXTURES: Setting[list[str]] = Setting("_train.mixtures", [])


def show(current: Workspace) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """Draw the choices, and give x and the observed sources once they are complete."""
    found = None
    run = jobs.get(live.JOB)
    with st.expander("Your table", expanded=run is None or live.plan_of(run).data != controls.OWN):
        left, right = st.columns(2, gap="medium")
        with left:
            table_input("train.table", choose=False)
        numeric = current.table.frame.select_dtypes("number")
        with right, shown_errors():
            st.markdown(f"Which columns of **{plain(current.table.name)}** hold the observed sources?")
            sources = _sources(current, list(numeric.columns))
            columns = st.multiselect(
                "Mixtures (x)",
                list(numeric.columns),
                placeholder="All the other columns",
                help="Every source must be mixed into these. More columns than sources are reduced by PCA.",
                **MIXTURES.bind(among=list(numeric.columns)),
            )
            if len(sources) == len(current.graph.measured):
                usual = [name for name in numeric if name in (*current.table.columns, *sources.values(), *columns)]
                found = split_table(current.graph, numeric[usual], sources, columns)
                st.caption(plain(f"x is {_listed(list(found[0].columns))}"))
        with right, st.popover("Apply a saved model"), st.container(width=460), shown_errors():
            _apply(numeric, columns or list(found[0].columns if found else current.table.columns))
    return found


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


def _apply(numeric: pd.DataFrame, mixtures: list[str]) -> None:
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
    x = numeric if model.columns else numeric[mixtures]
    first = model.encode(x.head(3))
    results.sources_download(lambda: model.encode(x), key="train.applied")
    st.caption(plain(f"The first rows, recovered from {_listed(model.columns or mixtures)}"))
    results.table(first)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:30]) + "…" * (len(names) > 30)
