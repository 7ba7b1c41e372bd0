"""The user's own table: say which columns are what, or apply a saved model to it."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

import engine.crl
from engine import InputError
from engine.core import and_list, counted
from engine.crl import check_inputs, estimates_table, from_table
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.shell.workspace import Workspace
from explorer.study import StudyTable
from explorer.study.drawn import columns_in
from explorer.text import plain, shown_errors
from explorer.train import comparison, live, results
from explorer.train.controls import Material, Plan
from explorer.train.results import OwnTable
from explorer.widgets.table_input import as_read, table_input

MIXTURES: Setting[list[str]] = Setting("_train.mixtures", [])
OUTSIDE: Setting[list[str]] = Setting("_train.outside", [])


def show(current: Workspace, plan: Plan) -> tuple[Plan, OwnTable | None]:
    """Draw the choices. Give the plan with them in it, and the table once they are complete."""
    found, table, graph = None, current.table, current.graph
    runs = [getattr(job.about, "material", job.about) for job in map(jobs.get, (live.JOB, comparison.JOB)) if job]
    with st.expander("Your table", expanded=all(material.cells != table.fingerprint for material in runs)):
        left, right = st.columns(2, gap="medium")
        with left:
            table_input("train.table", brief=True)
        every = [column.name for column in table.described.columns]
        numeric = [column.name for column in table.described.columns if column.numeric or len(column.levels) == 2]
        with right, shown_errors():
            st.markdown(f"Which columns of **{plain(table.name)}** hold the observed sources?")
            sources = _columns(graph.measured, every, columns_in(graph, current.study), "Choose a column")
            columns = st.multiselect(
                "Mixtures (x)",
                numeric,
                placeholder="All the other columns",
                help="The hidden sources must be mixed into these. More columns than sources are reduced by PCA.",
                **MIXTURES.bind(among=numeric),
            )
            more = st.container(horizontal=True)
            with more.popover("True sources, if known"), st.container(width=460):
                st.caption("With a column for every hidden source, runs are scored. Training never sees them.")
                sources |= _columns(graph.latents, numeric, {}, "Unknown")
            with more.popover("Sources outside x"), st.container(width=460):
                label = "Observed sources that are not mixed into x, such as a class label"
                outside = st.multiselect(
                    label, graph.measured, placeholder="Let the table say", **OUTSIDE.bind(among=graph.measured)
                )
            with more.popover("Apply a saved model"), st.container(width=460), shown_errors():
                _apply(
                    table,
                    columns or [name for name in table.columns if name in numeric and name not in sources.values()],
                )
            if sources.keys() >= {*graph.measured}:
                data = from_table(graph.bare(), table.described, sources, columns)
                material = replace(plan.material, cells=table.fingerprint, choices=(*data.x.columns, "", *outside))
                renamed = "".join(f"; {name} is {column}" for name, column in sources.items() if name != column)
                own = OwnTable(table.name, as_read(table), data, {"outside": outside or None})
                kept = _check(replace(material, about=renamed), own)
                material = replace(material, about=f"{table.name} (x is {and_list(kept, 8)}{renamed})")
                plan, found = replace(plan, material=material), own
    return plan, found


def _columns(names: Sequence[str], columns: list[str], known: dict[str, str], empty: str) -> dict[str, str]:
    found, choices = {}, ["", *columns]
    with st.container(horizontal=True):
        for name in names:
            tie = Setting(f"_train.source.{name}", known.get(name, name if name in columns else "")).bind(among=choices)
            if column := st.selectbox(plain(name), choices, format_func=lambda one: one or empty, width=190, **tie):
                found[name] = column
    return found


def _check(material: Material, own: OwnTable) -> list[str]:
    """Say before training what will be done with the table, and give x's columns. Raise `InputError` if it is unfit."""
    if st.session_state.get("train.checked", [None])[0] != material:
        data = own.data
        inputs = check_inputs(data.graph, data.x, data.observed, own.options["outside"])
        kept = [name for place, name in enumerate(data.x.columns) if place not in inputs.left_out]
        said = [f"x is {and_list(kept, 30)}."]
        said += [f"Not mixed into it: {and_list(inputs.outside)}."] * bool(inputs.outside)
        said += ["The true sources are known, so runs are scored."] * data.has_truth
        st.session_state["train.checked"] = material, kept, " ".join(said), inputs.warnings
    _, kept, summary, warnings = st.session_state["train.checked"]
    st.caption(plain(summary))
    for warning in warnings:
        (st.warning if warning.severity == "warning" else st.info)(plain(warning))
    return kept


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
    mixtures = list(model.mixtures or mixtures)
    estimates, read = estimates_table(model.encode, table.described, mixtures), as_read(table)
    for warning in model.mismatch(table.described.numbers(mixtures).frame):
        st.warning(plain(warning))
    results.trust(model)
    results.sources_download(
        lambda: estimates_table(model.encode, read(), mixtures), key="train.applied", table=table.name
    )
    st.caption(plain(f"The first rows, recovered from {and_list(mixtures, 30)}. {' '.join(model.caveats)}"))
    results.table(estimates.head(3))
