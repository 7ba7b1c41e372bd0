"""The Experiments page: its form, its job and its figure."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from engine import Graph
from engine.core import Progress
from engine.evaluation import DEFAULT_SEEDS, DEFAULT_SIZES, Experiment, accuracy_by_rows
from engine.simulation import KINDS, NOISES
from explorer.experiments.figures import MEASURES, MODES, conclusion, figure, summary
from explorer.service import Cost, Spec, costs, summarised
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.shell.workspace import workspace
from explorer.widgets.downloads import table_download
from explorer.widgets.pickers import kind_title
from explorer.widgets.plots import plot

SIZE_CHOICES = (100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000)
SMALLEST = Setting("experiments.smallest", DEFAULT_SIZES[0], choices=SIZE_CHOICES)
LARGEST = Setting("experiments.largest", DEFAULT_SIZES[-1], choices=SIZE_CHOICES)
SEEDS = Setting("experiments.seeds", DEFAULT_SEEDS, low=2, high=50)
KIND = Setting("experiments.kind", "paper", choices=tuple(KINDS))
NOISE = Setting("experiments.noise", NOISES[0], choices=NOISES)
MEASURE = Setting("experiments.measure", "f1", choices=tuple(MEASURES))

_JOB = "experiments"


@dataclass(frozen=True)
class Plan:
    graph: Graph
    sizes: tuple[int, ...]
    seeds: int
    noise: str
    kind: str = "paper"


def plan_form(graph: Graph) -> Plan:
    """Draw the settings and the Run button, and start the job when it is pressed."""
    with st.container(horizontal=True):
        first = st.selectbox("Fewest rows", SIZE_CHOICES, format_func="{:,}".format, **SMALLEST.bind())
        last = st.selectbox("Most rows", SIZE_CHOICES, format_func="{:,}".format, **LARGEST.bind())
    with st.container(horizontal=True):
        seeds = st.number_input("Data sets at each size", 2, 50, **SEEDS.bind())
        kind = st.selectbox("Kind of table", KINDS, format_func=kind_title, help=KINDS[KIND.value], **KIND.bind())
    noise = st.selectbox("Noise", NOISES, **NOISE.bind()) if kind == "paper" else NOISES[0]
    sizes = tuple(size for size in SIZE_CHOICES if min(first, last) <= size <= max(first, last))
    plan, data = Plan(graph, sizes, seeds, noise, kind), f"{noise} noise" if kind == "paper" else f"{kind} tables"

    if st.button(f"Run {len(MODES) * len(plan.sizes) * seeds} searches", type="primary", width="stretch"):
        name = workspace().example or "your graph"
        label = f"Experiment on {name}: {plan.sizes[0]:,} to {plan.sizes[-1]:,} rows, {seeds} seeds, {data}"
        jobs.start(_JOB, Spec(carried_out, plan), title="Searching", label=label, about=plan)
    return plan


@summarised(summary)
@costs(lambda plan: Cost.of_cells(len(plan.graph.nodes) * plan.sizes[-1], plan.seeds * len(plan.sizes)))
def carried_out(plan: Plan, progress: Progress, scheduler: str | None) -> Experiment:
    options: dict[str, Any] = {"seeds": plan.seeds, "noise": plan.noise, "kind": plan.kind, "scheduler": scheduler}
    return accuracy_by_rows(plan.graph, plan.sizes, progress=progress, **options)


def show(plan: Plan) -> None:
    """The latest run's progress or error, and the latest result."""
    with st.container():
        jobs.watch(jobs.get(_JOB))
    finished = next((job for job in reversed(jobs.history(_JOB)) if job.state == "done"), None)
    if finished and (result := finished.result):
        if finished.about != plan or not plan.graph.same_model(finished.about.graph):
            st.warning("These results are for an earlier graph or earlier settings. Press **Run** to renew them.")
        _result(result)
    elif not jobs.busy(_JOB):
        st.info(
            "Press **Run**. Data are simulated from the graph with random weights where it gives none, the search sees "
            "only the measured columns, and what it finds is scored against the graph."
        )


def _result(result: Experiment) -> None:
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        measure = st.segmented_control(
            "Measure", MEASURES, format_func=lambda m: MEASURES[m][0], label_visibility="collapsed", **MEASURE.bind()
        )
        table_download(result.runs, key="experiments.runs", stem="experiment", label="Download every run")
    plot(figure(result, measure), key="experiments", height=370)
    st.markdown(conclusion(result))
    st.caption(
        f"{MEASURES[measure][1]} Large marks are means, with one standard error; small marks are single data sets. "
        "An undetermined edge is scored in the direction it was drawn."
    )
