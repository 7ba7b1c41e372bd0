"""The Export menu: a figure, the slide show, and the final graph."""

import streamlit as st

from engine.drawing.framing import ORIENTATIONS, stretched
from engine.formats import FIGURE_FORMATS, figure
from engine.polingam import Claims
from engine.teaching import phase_panels, step_panel
from explorer.draw.loading import announce_chosen
from explorer.shell.navigation import go
from explorer.shell.settings import Setting
from explorer.shell.workspace import workspace
from explorer.stepper import options
from explorer.stepper.picture import picture
from explorer.stepper.run import Run
from explorer.stepper.slideshow import slideshow
from explorer.text import shown_errors
from explorer.widgets.canvas import apply_drags
from explorer.widgets.downloads import graph_download

_SHOWS = {"step": "This step", "phases": "One picture a phase"}
_TITLES = {"svg": "SVG", "pdf": "PDF", "png": "PNG", "tikz": "TikZ"}
_LAYOUTS = {"screen": "As on screen", **ORIENTATIONS, "auto": "To fit a page"}
_CANVAS = (825, 459)
"""A step's canvas on a laptop, in pixels."""
SHOW = Setting("_figure.show", "step", choices=tuple(_SHOWS))
ORIENTATION = Setting("_figure.orientation", "screen", choices=tuple(_LAYOUTS))
WEIGHTS = Setting("_figure.weights", False)
LABELS = Setting("_figure.labels", False)
CAPTIONS = Setting("_figure.captions", True)


def export_menu(run: Run, *, title: str, truth: bool, intro: str) -> None:
    menu = st.popover("Export", key="stepper.export", on_change="rerun")
    if not menu.open:
        return
    index = min(options.STEP.value, len(run.found.steps) - 1)
    with menu, st.container(width=520):
        with shown_errors():
            _figure(run, index)
        with st.container(horizontal=True):
            st.download_button(
                "Save as a slide show",
                lambda: slideshow(run, title=title, truth=truth, intro=intro, index=index),
                "hidden-causes-steps.html",
                "text/html",
                on_click="ignore",
            )
            found = run.found
            graph = found.graph.replace(positions=run.stage.places)
            leanings = Claims.of(found).leanings
            graph_download(graph, key="stepper.graph", undetermined=leanings, label="Save the final graph")
            if st.button("Edit it"):
                workspace().set_graph(graph, title="Found by a search")
                announce_chosen(graph, leanings)
                go("draw")
        held = " Its pictures of the tests are drawn from a sample of your rows." * (run.request.table is not None)
        st.caption(f"The slide show is one HTML file. It works offline, and prints a page a step.{held}")


def _figure(run: Run, index: int) -> None:
    table, rows = run.request.table, run.found.frame is not None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.segmented_control("Figure", _SHOWS, format_func=_SHOWS.__getitem__, required=True, **SHOW.bind())
        st.selectbox("Orientation", _LAYOUTS, format_func=_LAYOUTS.__getitem__, **ORIENTATION.bind())
    with st.container(horizontal=True):
        hint = "Standardised, from a fit to the rows. Exact tests have no rows."
        st.checkbox("Weights", disabled=not rows, help=hint, **WEIGHTS.bind())
        hint = "The graph is laid out afresh, to make room for them."
        st.checkbox("Columns' long labels", disabled=not (table and table.labels), help=hint, **LABELS.bind())
        st.checkbox("Caption", **CAPTIONS.bind())
    labels = table.labels if table and LABELS.value else {}
    weights, places = rows and WEIGHTS.value, None
    if ORIENTATION.value == "screen" and not labels:
        shown = picture(run, run.found.steps[index], truth=False)
        dragged = {**run.stage.places, **apply_drags(shown, "stepper")}
        places = stretched(dragged, shown["span"], *_CANVAS, roomy=weights or len(shown["nodes"]) > 20)
    looks = {"places": places, "labels": labels, "weights": weights, "captions": CAPTIONS.value}
    whole = SHOW.value == "phases"
    panels = phase_panels(run.found, **looks) if whole else [step_panel(run.found, index, **looks)]  # type: ignore[arg-type]
    orientation = ORIENTATION.value.replace("screen", "auto")
    with st.container(height=250, horizontal_alignment="center"):
        st.image(
            figure(panels, "svg", orientation=orientation).decode(),
            width="stretch" if whole else 270 if places else 170,
        )
    with st.container(horizontal=True):
        for format, suffix in FIGURE_FORMATS.items():
            st.download_button(
                _TITLES[format],
                lambda format=format: figure(panels, format, orientation=orientation),  # type: ignore[misc]
                ("phases" if whole else f"step-{index}") + suffix,
                on_click="ignore",
                type="primary",
            )
