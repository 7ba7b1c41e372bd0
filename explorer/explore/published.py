"""What the algorithm gives exactly as published, and what its paper reports, as rows beside the other models."""

import streamlit as st

import engine
from engine import InputError, samples
from engine.core import Progress
from engine.formats import Table
from explorer import stepper
from explorer.explore import state, study, wording
from explorer.explore.study import Candidate, Options
from explorer.explore.widgets import show_graph, show_notes
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.shell.workspace import Dataset
from explorer.text import plain

WANTED = Setting("explore.published", False)
MOST_UNASKED = 20
"""Columns. On more, the phases are slow and seldom get far, so they wait to be asked for."""


def _searched(frame: Table, alpha: float, progress: Progress) -> Candidate | str:
    """The model, or why there is none. The phases need whole rows, which the other searches do not."""
    try:
        return study.searched(frame, "published", Options(alpha=alpha), progress)
    except InputError as error:
        return str(error)


def _reported(table: Dataset) -> engine.Graph | None:
    sample = samples.table(table.sample) if table.sample else None
    return sample.reported if sample and set(sample.columns) == set(table.columns) else None


def models(table: Dataset) -> dict[str, Candidate]:
    found: dict[str, Candidate | str | None] = {}
    if len(table.columns) <= MOST_UNASKED or WANTED.value:
        spec = Spec(_searched, table.described, state.ALPHA.value)
        found["published"] = jobs.compute("explore.published", spec, title=study.TITLES["published"])
        if isinstance(found["published"], str):
            show_notes([f"“As published” has no result here. {found['published']}"])
    if graph := _reported(table):
        spec = Spec(study.stated, table, "paper", graph)
        found["paper"] = jobs.compute("explore.paper", spec, title=study.TITLES["paper"])
    return {key: model for key, model in found.items() if isinstance(model, Candidate)}


def verdict(table: Dataset) -> str:
    """Whether the paper's result on this table could be reproduced."""
    return samples.table(table.sample).reproduction if table.sample and _reported(table) else ""


def show(table: Dataset, found: dict[str, Candidate]) -> None:
    if len(table.columns) > MOST_UNASKED:
        st.checkbox("Add a row for the algorithm as published, which is slow on so many columns", **WANTED.bind())
    if not found:
        return
    st.markdown("**The algorithm as published**")
    if said := verdict(table):
        st.markdown(plain(said))
    places = st.columns(2) if len(table.columns) <= 14 else [st.container()]
    for place, (key, model) in zip(places, found.items(), strict=False):
        with place, st.container(border=True, gap="xsmall", key=f"explore-{key}"):
            st.markdown(f"**{model.title}** &nbsp; :small[:gray[{wording.ABOUT[key]}]]")
            show_graph(table, model, key=f"explore.{key}", height=270)
            if model.method:
                st.caption(wording.found_by(model))
                if st.button("Watch the phases", key="explore.published.step"):
                    stepper.open_table(table, mode="paper", alpha=state.ALPHA.value)
                with st.expander("Cautions"):
                    show_notes(model.warnings)
