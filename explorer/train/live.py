"""One run: start, pause and stop it, watch it, and replay it."""

from typing import Any

import pandas as pd
import streamlit as st

from engine.auxiliary import partition, recoverable
from engine.crl.settings import METHODS
from explorer import jobs
from explorer.canvas import Group, NodeStyle, canvas
from explorer.plots import plot
from explorer.service import Job, Spec
from explorer.settings import Setting
from explorer.text import plain
from explorer.train import controls, figures, results, work
from explorer.train.controls import Plan
from explorer.train.work import Frame

JOB, REPLAY = "train", "train.replay"
RAW = Setting("train.raw", False)
HEIGHT = 330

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


def plan_of(job: Job[Any]) -> Plan:
    plan: Plan = job.about["plan"]
    return plan


def show(plan: Plan, own: tuple[pd.DataFrame, pd.DataFrame] | None) -> None:
    """`own` holds x and the observed sources of the user's table."""
    job = jobs.get(JOB)
    polling = job is not None and job.state in ("queued", "running")

    @st.fragment(run_every=jobs.pace(job, 0.3) if job and polling else None)
    def watch() -> None:
        if job is not None and polling != (job.state in ("queued", "running")):
            st.rerun()
        frames: list[Frame] = job.snapshots if job else []
        frame = _toolbar(plan, own, job, frames)
        if frame is not None:
            _figures(frames, frame)
        elif job is not None and job.active:
            _preview(plan_of(job), started=True)
        else:
            _preview(plan, started=False)

    watch()
    if job is not None and not job.active and (frames := job.snapshots):
        results.show(frames[-1].model, frames[0].held_out if job.about["x"] is None else job.about["x"])
    if earlier := [row for other in jobs.history(JOB) if other is not job and (row := _row(other))]:
        with st.expander(f"Earlier runs ({len(earlier)})"):
            results.table(pd.DataFrame(reversed(earlier)))
            st.caption("Each is under My work, with its model.")


def _row(job: Job[Any]) -> dict[str, Any] | None:
    last: Frame | None = job.last_snapshot
    if last is None or last.scores is None or last.floors is None:
        return None
    row = {"run": str(plan_of(job)), "steps": last.step} | results.score_row(last.scores)
    return row | {"linear floor": last.floors["linear"].conditional_mcc}


def _start(plan: Plan, own: tuple[pd.DataFrame, pd.DataFrame] | None) -> None:
    options: dict[str, Any] = controls.options(plan.method) | {"seed": plan.seed, "auxiliaries": plan.auxiliaries}
    if own is None:
        spec = Spec(work.on_generated, plan.graph, plan.data, plan.rows, options)
    else:
        spec = Spec(work.on_table, plan.graph, *own, options)
    for key in [key for key in st.session_state if str(key).startswith((REPLAY, results.WALK))]:
        del st.session_state[key]
    jobs.start(JOB, spec, title="Training", label=str(plan), about={"plan": plan, "x": own[0] if own else None})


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
        if job is not None and job.problem:
            jobs.watch(job)
        elif job is not None and frames and frames[-1].model.diverged:
            st.error(plain(frames[-1].model.warnings[0]))
    if job is not None and frame is not None:
        ending = {"cancelled": "Stopped", "failed": "Failed", "interrupted": "Interrupted"}.get(job.state, frame.stage)
        state = ending if frame is frames[-1] else frame.stage
        st.markdown(f"**{state}**, step {frame.step:,} of {frame.steps:,} · {plain(plan_of(job))}")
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
