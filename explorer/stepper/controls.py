"""The row of controls above the player."""

import streamlit as st

from engine.simulate import NOISES
from explorer.downloads import graph_download
from explorer.navigation import go
from explorer.pickers import example_picker, table_picker
from explorer.settings import Setting
from explorer.stepper import options
from explorer.stepper.run import Run, known_edges
from explorer.stepper.slideshow import slideshow
from explorer.table_input import table_input
from explorer.text import plain
from explorer.workspace import workspace

_ALPHAS = (1e-6, 1e-5, 1e-4, 0.001, 0.002, 0.01, 0.05, 0.1, 0.2)


def toolbar() -> None:
    source = options.SOURCE.value
    st.segmented_control(
        "Tests",
        options.SOURCES,
        format_func=options.SOURCES.__getitem__,
        label_visibility="collapsed",
        required=True,
        **options.SOURCE.bind(then=_keep_the_end),
    )
    with st.container(width=250):
        if source == "table":
            table_picker(key="stepper.sample", then=_forget_table)
        else:
            example_picker("discovery", key="stepper.example", collapsed=True)
    if source == "table":
        upload = st.popover("Upload", key="stepper.upload", on_change="rerun")
        if upload.open:
            with upload, st.container(width=620):
                table_input("stepper.table")
    st.selectbox(
        "Mode",
        options.MODES,
        format_func=options.MODES.__getitem__,
        label_visibility="collapsed",
        width=145,
        **options.MODE.bind(then=_keep_the_end),
    )
    settings = st.popover("Settings", key="stepper.settings", on_change="rerun")
    if settings.open:
        with settings, st.container(width=470):
            _settings(source)
    if source != "table":
        st.toggle("Show the truth", **options.TRUTH.bind())
    st.toggle("Predict", **options.PREDICT.bind(then=_start_predicting))


def export_menu(run: Run, *, title: str, truth: bool, intro: str) -> None:
    menu = st.popover("Export", key="stepper.export", on_change="rerun")
    if not menu.open:
        return
    with menu, st.container(width=330):
        st.download_button(
            "Save as a slide show",
            lambda: slideshow(run, title=title, truth=truth, intro=intro),
            "hidden-causes-steps.html",
            "text/html",
            on_click="ignore",
        )
        held = " It holds the ranks of a sample of your rows." * (run.request.table is not None)
        st.caption(f"Every step in one HTML file, which works offline.{held}")
        found = run.found
        graph = found.graph.replace(positions=run.stage.places)
        graph_download(graph, key="stepper.graph", undetermined=found.undetermined, label="Save the final graph")
        if st.button("Edit the final graph"):
            workspace().set_graph(graph, title="Found by a search")
            go("draw")


def _forget_table() -> None:
    for setting in (options.STEP, options.FORBIDDEN, options.REQUIRED, options.TIERS):
        setting.reset()


def _settings(source: str) -> None:
    if source == "samples":
        with st.container(horizontal=True):
            _number("Rows", options.ROWS, step=500)
            st.selectbox("Noise", list(NOISES), width=190, **options.NOISE.bind(then=_keep_the_end))
            _number("Seed", options.SEED)
    if source != "exact":
        alphas = sorted({*_ALPHAS, options.ALPHA.value, options.ALPHA.default})
        with st.container(horizontal=True):
            st.selectbox(
                "α",
                alphas,
                format_func="{:g}".format,
                help="A test is rejected when its p-value falls below α. A larger α accepts fewer leaves and clusters.",
                **options.ALPHA.bind(then=_keep_the_end),
            )
            st.selectbox(
                "Test", options.TESTS, format_func=options.TESTS.__getitem__, **options.TEST.bind(then=_keep_the_end)
            )
        st.checkbox(
            "Columns are indicators only",
            help="The usual assumption of factor analysis: no column causes anything.",
            **options.INDICATORS_ONLY.bind(then=_keep_the_end),
        )
        if options.MODE.value == "best":
            st.checkbox(
                "Refine the graph by its fit, after the three phases", **options.REFINE.bind(then=_keep_the_end)
            )
    with st.container(horizontal=True):
        _number("Most parents of a unit", options.MAX_PARENTS)
        _number("Most latents in a unit", options.MAX_UNIT_SIZE)
    if source == "table":
        for word, setting in (("Forbidden", options.FORBIDDEN), ("Required", options.REQUIRED)):
            if edges := known_edges(setting, workspace().table):
                st.markdown(plain(f"{word}: " + ", ".join(f"{tail} → {head}" for tail, head in edges)))
                st.button(f"Forget the {word.lower()} edges", on_click=setting.reset)
        if options.TIERS.value:
            st.button("Forget the time order of the columns", on_click=options.TIERS.reset)
    st.caption(
        "**Exact tests** are answered from the graph itself, so they never err. **Samples** draws rows from the graph "
        "and tests those.  \n**As published** is the paper's Algorithms 1-5 alone. **Best estimate** adds remedies for "
        "the mistakes that samples cause."
    )


def _number(label: str, setting: Setting[int], step: int = 1) -> None:
    st.number_input(label, int(setting.low), int(setting.high), step=step, **setting.bind(then=_keep_the_end))


def _keep_the_end() -> None:
    """Someone who changes a setting while looking at the result wants the new result, however many steps it takes."""
    if st.session_state.get(options.AT_THE_END):
        options.STEP.set(options.LAST_STEP)


def _start_predicting() -> None:
    options.ANSWERS.reset()
    if options.PREDICT.value:
        # There is nothing to reason from without the true graph.
        options.TRUTH.set(True)
        if st.session_state.get(options.AT_THE_END):
            options.STEP.reset()
