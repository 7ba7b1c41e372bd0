"""One run: start, pause and stop it, watch it, and replay it."""

from typing import Any

import pandas as pd
import streamlit as st

from engine.auxiliary import partition, recoverable
from engine.crl import METHODS
from engine.crl.study import below_floor
from explorer.service import Job, Spec
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.text import plain
from explorer.train import controls, figures, results, work
from explorer.train.controls import Plan
from explorer.train.results import OwnTable
from explorer.train.work import Frame
from explorer.widgets.canvas import Group, NodeStyle, canvas
from explorer.widgets.plots import plot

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
    plan: Plan = job.about
    return plan


def show(plan: Plan, own: OwnTable | None) -> None:
    if (other := jobs.get(JOB)) and other.active and plan_of(other) != plan:
        elsewhere(other, str(plan_of(other)))
    job = jobs.get(JOB, about=plan)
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
        if sentence := below_floor(frames[-1].scores, frames[-1].floors):
            st.warning(sentence)
        results.show(frames[-1].model, plan.graph, frames[0].held_out, own)
    if earlier := [other for other in reversed(jobs.history(JOB)) if other is not job and other.last_snapshot]:
        with st.expander(f"Earlier runs ({len(earlier)})"):
            _earlier(earlier)


def elsewhere(job: Job[Any], what: str) -> None:
    """Say that a run is under way which the controls no longer describe."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(plain(f"A run with other choices is under way, and starting another stops it: {what}"))
        st.button("Stop that run", on_click=job.cancel)


def _earlier(runs: list[Job[Any]]) -> None:
    lasts: list[Frame] = [job.last_snapshot for job in runs]
    rows = []
    for job, last in zip(runs, lasts, strict=True):
        row: dict[str, Any] = {"run": str(plan_of(job)), "steps": last.step}
        if last.scores and last.floors:
            row |= results.score_row(last.scores) | {"Linear floor": last.floors["linear"].conditional_mcc}
        rows.append(row | {"Agreement": min(last.model.checks.agreement.values(), default=float("nan"))})
    results.table(pd.DataFrame(rows))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        place = st.selectbox("Run", range(len(runs)), format_func=lambda place: f"{place + 1}. {rows[place]['run']}")
        results.model_download(lasts[place].model, key="train.earlier", label="Download its model")
    st.caption("Agreement is that of the weakest source. Each run can be opened again under My work.")


def _start(plan: Plan, own: OwnTable | None) -> None:
    options: dict[str, Any] = plan.options | {"seed": plan.seed, "auxiliaries": plan.auxiliaries}
    if own is None:
        spec = Spec(work.on_generated, plan.graph, plan.data, plan.rows, options)
    else:
        spec = Spec(work.on_table, plan.graph, own.x, own.observed, options)
    for key in [key for key in st.session_state if str(key).startswith((REPLAY, results.WALK))]:
        del st.session_state[key]
    jobs.start(JOB, spec, title="Training", label=str(plan), about=plan)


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


def _toolbar(plan: Plan, own: OwnTable | None, job: Job[Any] | None, frames: list[Frame]) -> Frame | None:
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
                    key = f"{REPLAY}.{job and job.key}"
                    step = st.select_slider("Replay", steps, steps[-1], key=key, label_visibility="collapsed")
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
            legend=[("latent", "latent"), ("measured", "measured")],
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
