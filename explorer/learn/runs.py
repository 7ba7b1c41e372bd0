"""The figures in which the algorithm itself runs on the lesson's table: whole, on fewer rows, on fewer columns."""

from dataclasses import replace
from typing import Any

import streamlit as st
from cachetools.func import lru_cache

from engine import Graph, compare, discover
from engine.core import and_list, counted
from engine.polingam import identifiability
from engine.teaching import exam_week
from explorer.learn import mixes
from explorer.learn.lesson import Turn
from explorer.shell.settings import Setting
from explorer.stepper.picture import picture
from explorer.stepper.request import Request
from explorer.stepper.run import Run, carried_out
from explorer.stepper.slides import PHASES, chapters, slide
from explorer.study import StudyTable
from explorer.text import plain
from explorer.widgets.components import Event, mount
from explorer.widgets.player import timeline
from explorer.widgets.saving import saved_scene

SIZES = (exam_week.ROWS, 2000, 1000, 300, 100)
STUDIES = 20
OPTIONAL = ("Reading", "Puzzles", "Pulse", "Cortisol", "Worry")

STEP = Setting("learn.step", 0, low=0)
ROWS = Setting("learn.rows", SIZES[0], choices=SIZES)
LEFT_OUT: Setting[list[str]] = Setting("learn.left_out", [])

_PAPER = {"mode": "paper"}
_VERDICTS = [("right", "right"), ("missing", "missing"), ("extra", "✕ wrong")]


@lru_cache(maxsize=8)
def run_on(rows: int) -> Run:
    """The search gets the rows alone. The true graph names its latents and marks it afterwards."""
    frame = mixes.table().head(rows)
    table = StudyTable(name="Exam week", frame=frame, columns=tuple(frame.columns))
    return carried_out(Request(table=table, graph=exam_week.GRAPH, search=_PAPER))


@lru_cache(maxsize=8)
def successes(rows: int) -> int:
    """In how many other studies of this size the search finds the whole graph."""
    found = (discover(exam_week.table(rows, seed=seed + 1), mode="paper").graph for seed in range(STUDIES))
    return sum(compare(graph, exam_week.GRAPH).f1 == 1 for graph in found)


@lru_cache(maxsize=32)
def run_without(columns: tuple[str, ...]) -> Run:
    return carried_out(Request(graph=exam_week.GRAPH.without(columns), search=_PAPER))


@lru_cache(maxsize=32)
def _slide(index: int) -> dict[str, Any]:
    """The step's slide, without the figures that only an expert needs."""
    shown = slide(run_on(SIZES[0]), index, rivals=False)
    shown["scene"] |= {"clickable": False, "renamable": []}
    return shown | {"summary": "", "about": None, "evidence": [test | {"p": ""} for test in shown["evidence"]]}


def whole(turn: Turn) -> None:
    steps = run_on(SIZES[0]).found.steps
    index = min(STEP.value, len(steps) - 1)
    if index == len(steps) - 1:
        turn.tried()

    def receive(event: Event) -> None:
        if event["type"] == "go":
            STEP.set(event["index"])

    slides = {at: _slide(at) for at in range(max(index - 1, 0), min(index + 2, len(steps)))}
    data = {"timeline": timeline(steps, chapters(steps), PHASES), "slides": slides, "index": index, "show": []}
    mount("stepper", key="lesson", data=data, on_event=receive, on_save=_save)


def fewer_rows(turn: Turn) -> None:
    rows = st.segmented_control("Students", SIZES, format_func="{:,}".format, required=True, **ROWS.bind())
    run = run_on(rows)
    _marked(run, 340)
    others = f"Of {STUDIES} other studies with {rows:,} students, {successes(rows)} come out wholly right."
    if run.mistake is None:
        st.success(f"**✓ Every arrow is right.** {others}")
        return
    turn.tried()
    step = run.found.steps[run.mistake.index]
    fault = step.statement and run.fault(step.statement, step.active_before)
    mistake = f"it decided that {step.statement.text}. {fault}" if step.statement and fault else run.mistake.why
    st.error(f"**✕ {_tally(run)}** The first mistake: {plain(mistake)} {others}")


def fewer_columns(turn: Turn) -> None:
    chosen = st.pills("Columns to leave out", OPTIONAL, selection_mode="multi", **LEFT_OUT.bind(among=OPTIONAL))
    run = run_without(tuple(name for name in OPTIONAL if name in chosen))
    _marked(run, 340)
    if not (short := short_of_children(run)):
        st.success("**✓ The graph is identifiable.** Each latent still has two or more pure children.")
        return
    turn.tried()
    lack = f"{and_list(short)} {'has' if len(short) == 1 else 'have'} too few pure children."
    st.error(f"**✕ We know the truth, and can see that the graph is not identifiable.** {lack} {_tally(run)}")


def short_of_children(run: Run) -> list[str]:
    return [name for shortage in identifiability(run.truth or Graph()).shortages for name in shortage.latents]


def result(turn: Turn) -> None:
    run = run_on(SIZES[0])
    legend = [("measured", "measured"), ("latent", "latent")]
    scene = picture(run, run.found.steps[-1], truth=False) | {"legend": legend}
    mount("canvas", key="learn-result", data=_still(scene, 480), on_save=_save)
    st.caption("What PO-LiNGAM found in the eight columns of exam week.")


def _marked(run: Run, height: int) -> None:
    """The last graph of the phases, with the true one laid over it."""
    legend = [("latent", "latent"), ("ghost", "not found"), *_VERDICTS]
    last = run.found.steps[-1]
    scene = picture(run, replace(last, action="nothing"), truth=True) | {"legend": legend}
    mount("canvas", key="learn-marked", data=_still(scene, height), on_save=_save)


def _still(scene: dict[str, Any], height: int) -> dict[str, Any]:
    return scene | {"height": height, "clickable": False, "renamable": []}


def _tally(run: Run) -> str:
    assert run.comparison is not None and run.truth is not None  # noqa: PT018
    right, extra = len(run.comparison.right), counted(len(run.comparison.extra), "wrong one")
    return f"It finds {right} of the {len(run.truth.edges)} true arrows, and {extra}."


def _save(event: Event) -> tuple[str, bytes]:
    return saved_scene(event["scene"], event)
