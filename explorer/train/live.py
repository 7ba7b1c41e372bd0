"""One run: start, pause and stop it, watch it, and replay it."""

from typing import Any

import streamlit as st

from engine.auxiliary import partition, recoverable
from explorer.auxiliaries import marks
from explorer.service import Job, Spec
from explorer.shell import jobs
from explorer.text import plain
from explorer.train import controls, details, figures, results, running, summaries, walk, work
from explorer.train.controls import Plan
from explorer.train.results import OwnTable
from explorer.train.work import Frame
from explorer.widgets.canvas import Group, NodeStyle, canvas
from explorer.widgets.plots import plot

JOB, REPLAY = "train", "train.replay"
HEIGHT = 380


def show(plan: Plan, own: OwnTable | None) -> None:
    def draw(job: Job[Any] | None) -> None:
        frames: list[Frame] = job.snapshots if job else []
        frame = _toolbar(plan, own, job, frames)
        left, right = st.columns([6, 5], gap="large")
        if job is None or frame is None:
            _preview(plan, left, right, scored=own.data.has_truth if own else plan.material.kind != controls.OWN)
        else:
            with left:
                plot(figures.leading(frame, raw=details.RAW.value), key="train.heatmap", height=HEIGHT)
            with right:
                _standing(job, frame, last=frame is frames[-1])
                if not job.active:
                    results.show(frames, own)
        details.show(plan, frames, frame)

    job = running.follow(JOB, plan, draw, every=0.3)
    if job is not None and not job.active and (frames := job.snapshots) and frames[-1].model.has_decoder:
        scores = frames[-1].scores
        walk.show(
            frames[-1].model.loaded, frames[0].model.held_out, dict(zip(scores.matched, scores.sources, strict=True))
        )


def _start(plan: Plan, own: OwnTable | None) -> None:
    material = plan.material
    options = plan.options | {"seed": plan.seed, "auxiliaries": plan.auxiliaries} | (own.options if own else {})
    for key in [key for key in st.session_state if str(key).startswith((REPLAY, walk.KEY))]:
        del st.session_state[key]
    spec = Spec(work.trained, own.data if own else (material.graph, material.kind, material.rows), options)
    jobs.start(JOB, spec, title="Training", label=str(plan), about=plan)
    st.rerun()


def _toolbar(plan: Plan, own: OwnTable | None, job: Job[Any] | None, frames: list[Frame]) -> Frame | None:
    """Draw the buttons, and give the frame to show."""
    frame = frames[-1] if frames else None
    with st.container(horizontal=True, vertical_alignment="center", height=56, border=False, gap="medium"):
        if job is not None and job.active:
            running.buttons(job)
        else:
            unready = plan.material.kind == controls.OWN and own is None
            if st.button("Start", type="primary", width=90, disabled=unready):
                _start(plan, own)
            if unready:
                st.caption("First say which columns hold what, above.", width="content")
            if len(by_step := {frame.step: frame for frame in frames}) > 1:
                steps, key = list(by_step), f"{REPLAY}.{job and job.key}"
                st.markdown("Replay", width="content")
                frame = by_step[st.select_slider("Replay", steps, steps[-1], key=key, label_visibility="collapsed")]
    with st.container():
        if job is not None and job.problem:
            jobs.watch(job)
    return frame


def _standing(job: Job[Any], frame: Frame, *, last: bool) -> None:
    """The one score and its floor, and where the run is."""
    if frame.scores:
        (name, floor), score = frame.floor, frame.scores.conditional_mcc
        with st.container(horizontal=True, gap="large"):
            st.metric("Recovery (conditional MCC)", f"{score:.3f}", help=summaries.SCORE_HELP, width="content")
            st.metric("Its floor", f"{floor:.3f}", help=details.FLOOR_HELP, width="content")
        how = "a linear method" if name == "linear" else "the untrained network"
        st.markdown(f"A perfect recovery scores 1. The floor is what {how} gets.")
    else:
        st.markdown("The true sources are unknown, so recovery cannot be scored. These are the recovered ones.")
    ending = {"cancelled": "Stopped", "failed": "Failed", "interrupted": "Interrupted"}.get(job.state, frame.stage)
    st.caption(
        f"**{ending if last else frame.stage}**, step {frame.step:,} of {frame.steps:,} · {plain(str(job.about))}"
    )


def _preview(plan: Plan, left: Any, right: Any, *, scored: bool) -> None:
    graph = plan.material.graph
    given = plan.auxiliaries or marks.selection_of(graph).selected
    groups = partition(graph, given)
    with left:
        if scored:
            plot(figures.heatmap(groups, None), key="train.heatmap", height=HEIGHT)
        else:
            st.info("The recovered sources will be plotted here.")
    with right:
        watch = " As training finds them, the outlined squares should turn blue and the rest fade." * scored
        st.markdown(
            f"Training sees only the mixture x and the observed sources, and must find the hidden ones.{watch}  \n"
            f"**Bayes-ball says:** {plain(recoverable(groups))}"
        )
        canvas(
            graph,
            key="train",
            height=HEIGHT - 110,
            nodes={name: NodeStyle(active=True, badge="aux") for name in given},
            groups=[Group(group, color=color) for color, group in enumerate(groups)],
            legend=[("latent", "latent"), ("measured", "measured")],
        )
