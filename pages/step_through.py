"""Walk through a PO-LiNGAM search, one decision at a time."""

import streamlit as st

from engine import samples
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.workspace import workspace
from explorer.stepper import controls, options, view
from explorer.stepper.export import export_menu
from explorer.stepper.request import requested, run_settings
from explorer.stepper.run import Run, carried_out
from explorer.text import shown_errors
from explorer.widgets import latent_names, table_input

current = workspace()
controls.welcome()


def searched(name: str, values: dict[str, object]) -> Run | None:
    with shown_errors():
        run = jobs.compute(name, Spec(carried_out, requested(current, values)), title="Searching")
        return run and run.renamed(
            latent_names.given([step.graph for step in run.found.steps], run.request.table is not None)
        )
    return None


with st.container(gap="xsmall"):
    bar = st.container(horizontal=True, vertical_alignment="center", key="stepper-toolbar")
    with bar:
        controls.toolbar()

    run = searched("stepper", run_settings())
    pinned = searched("stepper.pinned", options.PINNED.value) if options.PINNED.value else None
    if options.PINNED.value and pinned is None:
        st.button("Unpin the other run", on_click=options.PINNED.reset)
    if run is not None:
        request = run.request
        if request.table is not None:
            table_input.cautions(current.table, "stepper.cautions")
            sample = request.table.sample
            title = current.study.title
            intro = f"{samples.table(sample).about} {samples.table(sample).credit}" if sample else ""
        elif current.example is not None:
            title, intro = samples.example(current.example).title, samples.example(current.example).teaches
        else:
            title, intro = "Your graph", ""
        with bar:
            st.space("stretch")
            if options.STEP.value >= len(run.found.steps) - 1:
                controls.onward(run)
            export_menu(run, title=title, truth=options.TRUTH.value, intro=intro)
        view.show(run, pinned, truth=options.TRUTH.value, intro=intro)
