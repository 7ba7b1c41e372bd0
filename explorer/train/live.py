"""One run: start, pause and stop it, watch it, and replay it."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import streamlit as st

from engine.auxiliary import partition, recoverable
from engine.crl import study
from engine.crl.settings import METHODS
from engine.crl.study import Frame
from explorer import jobs
from explorer.canvas import Group, NodeStyle, canvas
from explorer.plots import plot
from explorer.runner import Control, Job
from explorer.settings import Setting
from explorer.text import plain
from explorer.train import controls, figures, results
from explorer.train.controls import Plan

JOB, RUN, EARLIER, REPLAY = "train", "train.run", "train.earlier", "train.replay"
RAW = Setting("train.raw", False)
HEIGHT = 330
KEPT_PICTURES = 300
KEPT_RUNS = 20

ABOUT = {
    "graph-prior": "This project's method. An invertible network maps x to sources whose density follows the graph, "
    "with a learned shape for each noise. Every observed source is tied to a coordinate.",
    "paper": "The paper's loss, as we read it: a volume-keeping flow, coordinates tied to the auxiliaries, a Gaussian "
    "for the rest, and a structural net for the other observed sources. A Gaussian cannot see a noise's shape, so it "
    "has only the changes of spread to go by.",
    "gin": "A baseline: a volume-keeping flow whose sources are Gaussian given the auxiliaries. It does not know "
    "that the auxiliaries are mixed into x too.",
    "ivae": "A baseline: a variational autoencoder whose prior is Gaussian given the auxiliaries. It does not know "
    "that the auxiliaries are mixed into x too.",
}


@dataclass
class Run:
    """`x` is what the results encode: the user's table, or held-out rows that the job puts here."""

    plan: Plan
    x: Any = field(default=None, repr=False)

    def __str__(self) -> str:
        plan = self.plan
        given = f"given {', '.join(plan.auxiliaries)}"
        return " · ".join(
            [plan.title, controls.DATA_TITLES[plan.data], METHODS[plan.method], given, f"seed {plan.seed}"]
        )


def show(plan: Plan, own: tuple[pd.DataFrame, pd.DataFrame] | None) -> None:
    """`own` holds x and the observed sources of the user's table."""
    job = jobs.get(JOB)
    polling = job is not None and job.state in ("queued", "running")

    @st.fragment(run_every=0.3 if polling else None)
    def watch() -> None:
        if job is not None and polling != (job.state in ("queued", "running")):
            st.rerun()
        frames: list[Frame] = list(job.snapshots) if job else []
        frame = _toolbar(plan, own, job, frames)
        if frame is not None:
            _figures(frames, frame)
        elif job is not None and job.active:
            _preview(st.session_state[RUN].plan, started=True)
        else:
            _preview(plan, started=False)

    watch()
    if job is not None and job.snapshots and not job.active:
        results.show(job.snapshots[-1].model, st.session_state[RUN].x)
    if earlier := st.session_state.get(EARLIER):
        with st.expander(f"Earlier runs ({len(earlier)})"):
            results.table(pd.DataFrame(reversed(earlier)))


def _start(plan: Plan, own: tuple[pd.DataFrame, pd.DataFrame] | None) -> None:
    if (job := jobs.get(JOB)) and job.snapshots and (last := job.snapshots[-1]).scores:
        row = {"run": str(st.session_state[RUN]), "steps": last.step} | results.score_row(last.scores)
        row["linear floor"] = last.floors["linear"].conditional_mcc
        st.session_state[EARLIER] = [*st.session_state.get(EARLIER, []), row][-KEPT_RUNS:]
    run = st.session_state[RUN] = Run(plan, own[0] if own else None)
    options: dict[str, Any] = controls.options(plan.method) | {"seed": plan.seed, "auxiliaries": plan.auxiliaries}

    def work(control: Control) -> None:
        control.progress(0, "Getting ready")
        if own is not None:
            frames = study.watch(plan.graph, *own, progress=control.progress, **options)
        else:
            data = study.make_data(plan.graph, plan.data, plan.rows, plan.seed, control.progress)
            run.x = study.split(data)[1].x[: KEPT_PICTURES if plan.data == study.PICTURES else None].copy()
            frames = study.watch_scored(data, progress=control.progress, **options)
        for frame in frames:
            control.publish(frame)

    for key in [key for key in st.session_state if str(key).startswith((REPLAY, results.WALK))]:
        del st.session_state[key]
    jobs.start(JOB, work, title="Training", heavy=True)


def buttons(job: Job[Any]) -> None:
    """Pause or Resume, Stop, and the progress of an active job."""
    # A click that meets a timed rerun is sent twice. Under one key, the second would undo the first.
    if job.state == "paused":
        if st.button("Resume", type="primary", width=90, key="train.resume"):
            job.resume()
            st.rerun()
    elif st.button("Pause", width=90, key="train.pause"):
        job.pause()
        st.rerun()
    if st.button("Stop", width=90, key="train.stop"):
        job.cancel()
        st.rerun()
    waiting = jobs.waiting(job).capitalize()
    st.progress(job.share, plain({"queued": waiting, "paused": "Paused"}.get(job.state, job.message or "Starting")))


def _toolbar(plan: Plan, own: Any, job: Job[Any] | None, frames: list[Frame]) -> Frame | None:
    """Draw the buttons, and give the frame to show."""
    frame = frames[-1] if frames else None
    with st.container(horizontal=True, vertical_alignment="center", height=60, border=False, gap="medium"):
        if job is not None and job.active:
            buttons(job)
        else:
            unready = plan.data == controls.OWN and own is None
            if st.button("Start", type="primary", width=90, disabled=unready):
                _start(plan, own)
                st.rerun()
            if unready:
                st.caption("First give each observed source a column of its own, above.", width="content")
            if len(by_step := {frame.step: frame for frame in frames}) > 1 and frames[0].scores:
                steps = list(by_step)
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.markdown("Replay", width="content")
                    step = st.select_slider("Replay", steps, steps[-1], key=REPLAY, label_visibility="collapsed")
                frame = by_step[step]
        if frame is not None and frame.scores:
            st.toggle("Raw correlations", help="Without regressing the auxiliaries out.", **RAW.bind())
    with st.container():
        if job is not None and job.error is not None:
            jobs.show_error(job.error)
        elif job is not None and frames and frames[-1].model.diverged:
            st.error(plain(frames[-1].model.warnings[0]))
    if job is not None and frame is not None:
        ending = {"cancelled": "Stopped", "done": frames[-1].stage, "failed": "Failed"}.get(job.state, frame.stage)
        state = ending if frame is frames[-1] else frame.stage
        st.markdown(f"**{state}**, step {frame.step:,} of {frame.steps:,} · {plain(st.session_state[RUN])}")
    return frame


def _figures(frames: list[Frame], frame: Frame) -> None:
    left, middle, right = st.columns([1, 1.15, 1])
    if frame.scores is None or frame.floors is None:
        with left:
            plot(figures.curves(frames, frame), key="train.curves", height=HEIGHT)
        results.checks(frame.model, middle, right)
        return
    with left:
        plot(figures.heatmap(frame.model.groups, frame.scores, raw=RAW.value), key="train.heatmap", height=HEIGHT)
    with middle:
        plot(figures.curves(frames, frame), key="train.curves", height=HEIGHT)
    with right:
        plot(figures.scatters(frame), key="train.scatters", height=HEIGHT)
    results.scores(frame.scores, frame.floors)


def _preview(plan: Plan, started: bool) -> None:
    groups = partition(plan.graph, plan.auxiliaries)
    if plan.data == controls.OWN:
        middle, right = st.columns(2)
    else:
        left, middle, right = st.columns([1, 1.15, 1])
        with left:
            plot(figures.heatmap(groups, None), key="train.heatmap", height=HEIGHT)
    with middle:
        canvas(
            plan.graph,
            key="train",
            height=HEIGHT,
            nodes={name: NodeStyle(active=True, badge="aux") for name in plan.auxiliaries},
            groups=[Group(group, color=color) for color, group in enumerate(groups)],
            legend=[("latent", "hidden source"), ("measured", "observed source")],
        )
    with right:
        st.markdown(f"**{METHODS[plan.method]}.** {ABOUT[plan.method]}")
        maybe = " Training may do better, with no guarantee." * any(len(group) > 1 for group in groups)
        st.markdown(f"**What the theory promises.** {plain(recoverable(groups))}{maybe}")
        if plan.data != controls.OWN:
            st.markdown(
                f"**{'What to watch' if started else 'Press Start'}.** "
                "All the sources are mixed into x, and training sees only x and the observed ones. "
                "As it finds the hidden ones, the outlined squares should turn blue and the rest fade."
            )
