"""The row of controls above the player."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from engine.simulation import DIALS, KINDS, NOISES
from explorer.shell.binding import bound
from explorer.shell.frame import PROJECTOR
from explorer.shell.navigation import go, open_link
from explorer.shell.settings import Setting
from explorer.shell.workspace import workspace
from explorer.stepper import options
from explorer.stepper.run import Run
from explorer.widgets.pickers import example_picker, kind_title, table_picker
from explorer.widgets.table_input import table_input

_ALPHAS = (1e-6, 1e-5, 1e-4, 0.001, 0.002, 0.01, 0.05, 0.1, 0.2)
_FEW_ROWS = 300


def welcome() -> None:
    """Open on rows of exam week, unless a link or another page has said what to show."""
    current = workspace()
    asked = any("." not in name and name != options.SHOW.name and name[0] != "_" for name in current.settings)
    if not (asked or current.chosen or options.WELCOMED.value):
        options.SOURCE.set("samples")
        options.WELCOMED.set(True)
    current.suggest(options.FIRST_EXAMPLE)


def toolbar() -> None:
    source = options.SOURCE.value
    # A link that uses a tool has asked for it.
    asked = [*options.SHOW.value, *_in_use()]
    options.SHOW.set([tool for tool in options.TOOLS if tool in asked])
    with st.container(width=300):
        if source == "table":
            table_picker(key="stepper.sample", then=_forget_table)
        else:
            example_picker("discovery", key="stepper.example", collapsed=True)
    if source == "table":
        _menu("Upload", "upload", 620, lambda: table_input("stepper.table"))
    _menu("Data and settings", "settings", 470, lambda: _settings(source))
    _menu("Show more", "tools", 430, lambda: _tools(source))
    if source != "table" and "dials" in options.SHOW.value:
        _menu("Break it", "dials", 380, _dials)


def onward(run: Run) -> None:
    """Draw what to try after the last step: showing the truth, then fewer rows, then real data."""

    def fewer_rows() -> None:
        options.SOURCE.set("samples")
        options.ROWS.set(_FEW_ROWS)
        options.STEP.set(options.LAST_STEP)

    sampling = run.request.sampling
    if run.request.table is not None:
        if st.button("Explore this table →", type="primary"):
            go("explore")
    elif not options.TRUTH.value:
        st.button("Compare with the true graph →", type="primary", on_click=options.TRUTH.set, args=(True,))
    elif sampling is None or sampling["rows"] > _FEW_ROWS:
        st.button(f"Try it on {_FEW_ROWS} rows →", type="primary", on_click=fewer_rows)
    elif st.button("On to real data →", type="primary"):
        open_link("explore?table=holzinger_swineford")


def _menu(title: str, key: str, width: int, fill: Callable[[], object]) -> None:
    """A menu whose contents are built only while it is open."""
    menu = st.popover(title, key=f"stepper.{key}", on_change="rerun")
    if menu.open:
        with menu, st.container(width=width, gap="xsmall"):
            fill()


def _in_use() -> dict[str, Setting[Any]]:
    """The tools that are in use, each with the setting that is reset when the tool is hidden."""
    uses: list[tuple[str, Setting[Any], object]] = [
        ("moves", options.PANEL, options.PANEL.value == "move"),
        ("code", options.PANEL, options.PANEL.value == "paper"),
        ("pin", options.PINNED, options.PINNED.value),
        ("dials", options.DIAL, options.DIAL.value != options.DIAL.default),
    ]
    return {tool: setting for tool, setting, used in uses if used}


def _tools(source: str) -> None:
    def switch(tool: str, on: bool) -> None:
        options.SHOW.set([name for name in options.TOOLS if (on if name == tool else name in options.SHOW.value)])
        if on and tool == "moves":
            options.PANEL.set("move")
        elif not on and (setting := _in_use().get(tool)):
            setting.reset()

    if source != "table":
        st.toggle("**The true graph** :gray[Laid over each step, with its mistakes.]", **options.TRUTH.bind())
    st.toggle("**Predict** :gray[A question before each step.]", **options.PREDICT.bind(then=_start_predicting))
    for tool, (title, about) in options.TOOLS.items():
        if tool != "dials" or source != "table":
            on = bound(f"stepper.show.{tool}", tool in options.SHOW.value, partial(switch, tool))
            st.toggle(f"**{title}** :gray[{about}]", **on)
    st.toggle("**Projector** :gray[Larger text on every page.]", **PROJECTOR.bind())


def _forget_table() -> None:
    options.STEP.reset()
    options.PINNED.reset()


def _settings(source: str) -> None:
    for title, names, setting in (("Tests", options.SOURCES, options.SOURCE), ("Method", options.MODES, options.MODE)):
        st.segmented_control(
            title, names, format_func=names.__getitem__, required=True, **setting.bind(then=_keep_the_end)
        )
    if source == "samples":
        with st.container(horizontal=True):
            _number("Rows", options.ROWS, step=500)
            _number("Seed", options.SEED)
        with st.container(horizontal=True):
            kind = options.KIND.value
            st.selectbox("Kind of table", list(KINDS), format_func=kind_title, **options.KIND.bind(then=_keep_the_end))
            st.selectbox("Noise", list(NOISES), **options.NOISE.bind(then=_keep_the_end))
        st.caption(KINDS[kind] + " With this kind, Noise matters only if you choose Gaussian." * (kind != "paper"))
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
    if source == "table" and workspace().study.work.known.arguments(workspace().table.columns):
        st.markdown("The search takes what this study knows, which you can change under Explore data.")
    st.caption(
        "**Exact tests** are answered from the graph itself, so they never err. **Samples** draws rows from the graph "
        "and tests those.  \n**As published** is the paper's Algorithms 1-5 alone. **Best estimate** adds remedies for "
        "the mistakes that samples cause."
    )


def _dials() -> None:
    graph, titles = workspace().graph, {options.DIAL.default: "Break nothing", **DIALS}

    def targets() -> list[list[str]]:
        if options.DIAL.value in ("weaken", "bend"):
            return [list(edge) for edge in graph.edges]
        return [[name] for name in graph.nodes]

    def turn() -> None:
        confounded = [list(graph.measured[:2])]
        options.DIAL_AT.set(next(iter(confounded if options.DIAL.value == "confound" else targets()), []))
        if options.DIAL.value not in (options.DIAL.default, "confound"):
            options.SOURCE.set("samples")
        _keep_the_end()

    st.radio("Break one assumption", titles, format_func=titles.__getitem__, **options.DIAL.bind(then=turn))
    if options.DIAL.value == "confound":
        between = options.DIAL_AT.bind(among=graph.nodes, then=_keep_the_end)
        st.multiselect("Between", graph.nodes, max_selections=2, **between)
    elif options.DIAL.value != options.DIAL.default and (places := targets()):
        at = places.index(options.DIAL_AT.value) if options.DIAL_AT.value in places else 0
        chosen = bound(f"stepper.{options.DIAL.value}", at, lambda new: options.DIAL_AT.set(places[new]))
        st.selectbox("Where", range(len(places)), format_func=lambda at: " → ".join(places[at]), **chosen)
    if options.DIAL.value != options.DIAL.default:
        st.slider("How far", 0, 100, step=5, format="%d%%", **options.AMOUNT.bind(then=_keep_the_end))
    st.caption(
        "The weights and all other noises stay as they were, so pin the run first to compare. Exact tests change "
        "only if the graph does: by a confounder, or by an edge weakened to nothing."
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
