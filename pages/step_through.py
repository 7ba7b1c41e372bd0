"""Walk through a PO-LiNGAM search, one decision at a time."""

import streamlit as st

from engine import samples
from explorer import jobs
from explorer.service import Spec
from explorer.stepper import controls, options, view
from explorer.stepper.run import carried_out, requested
from explorer.workspace import DEFAULT_EXAMPLE, workspace

current = workspace()
current.suggest(DEFAULT_EXAMPLE)

with st.container(gap="xsmall"):
    bar = st.container(horizontal=True, vertical_alignment="center", key="stepper-toolbar")
    with bar:
        controls.toolbar()

    request = requested(current)
    run = jobs.compute("stepper", Spec(carried_out, request), title="Searching")
    if run is not None:
        if request.table is not None:
            sample = request.table.sample
            title = request.table.name
            intro = f"{samples.table(sample).about} {samples.table(sample).credit}" if sample else ""
        elif current.example is not None:
            title, intro = samples.example(current.example).title, samples.example(current.example).teaches
        else:
            title, intro = "Your graph", ""
        with bar:
            st.space("stretch")
            controls.export_menu(run, title=title, truth=options.TRUTH.value, intro=intro)
        view.show(run, truth=options.TRUTH.value, intro=intro)
