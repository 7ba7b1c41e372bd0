"""Several runs side by side, on the same data for each seed."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from engine.auxiliary import partition
from engine.crl import study
from engine.crl.scores import Scores
from engine.crl.study import Result
from explorer import jobs
from explorer.downloads import table_download
from explorer.plots import plot
from explorer.service import Job, Spec
from explorer.settings import Setting
from explorer.text import plain, shown_errors
from explorer.train import controls, figures, live, results, work
from explorer.train.controls import Plan

JOB = "train.compare"
SEEDS = Setting("train.seeds", 3, low=1, high=20)


def show(plan: Plan) -> None:
    if plan.data == controls.OWN:
        st.info("A comparison scores runs against the true sources, which your table lacks. Pick generated data above.")
        return
    job = jobs.get(JOB)
    polling = job is not None and job.state in ("queued", "running")

    @st.fragment(run_every=jobs.pace(job, 0.7) if job and polling else None)
    def watch() -> None:
        if job is not None and polling != (job.state in ("queued", "running")):
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if job is not None and job.active:
                live.buttons(job)
                kind = None
            else:
                kind = _choose()
        with shown_errors():
            if kind is not None:
                _start(plan, kind)
                st.rerun()
        if job is not None and job.problem:
            jobs.watch(job)
        # A comparison that ended before its first result leaves the one before it on show.
        ended = [] if job is None or job.active else jobs.history(JOB)
        if shown := next((other for other in (job, *reversed(ended)) if other and other.snapshot_parts), None):
            _results(shown)
        else:
            st.markdown(
                "Each seed draws new data, and every run of that seed trains on the same rows. "
                "A run takes about as long as one under **One run**, and results appear as they come."
            )

    watch()


def _choose() -> str | None:
    auxiliaries = st.button("The selected auxiliaries against all of them", type="primary")
    methods = st.button("All four methods", type="primary")
    st.number_input("Seeds", 1, int(SEEDS.high), width=140, **SEEDS.bind())
    return "auxiliaries" if auxiliaries else "methods" if methods else None


def _start(plan: Plan, kind: str) -> None:
    about = f"{plan.title} · {controls.DATA_TITLES[plan.data]} · "
    if kind == "auxiliaries":
        variants = {k: controls.options(plan.method) | v for k, v in study.by_auxiliaries(plan.graph).items()}
        about += f"{controls.METHODS[plan.method]} · all observed sources are regressed out of both, to be fair"
    else:
        given: dict[str, Any] = {"auxiliaries": plan.auxiliaries}
        variants = {k: controls.options(v["method"]) | given for k, v in study.by_method().items()}
        about += f"given {', '.join(plan.auxiliaries)}"
    groups = {label: partition(plan.graph, variant["auxiliaries"]) for label, variant in variants.items()}
    spec = Spec(work.compared, plan.graph, variants, range(plan.seed, plan.seed + SEEDS.value), plan.data, plan.rows)
    jobs.start(JOB, spec, title="Comparing", label=f"Comparison: {about}", about=(about, groups))


def _results(job: Job[Any]) -> None:
    found: list[Result] = job.snapshots
    about, groups = job.about
    st.markdown("**Stopped early** · " * (not job.active and job.state != "done") + plain(about))
    by_label = {label: [result for result in found if result.label == label] for label in groups}
    rows: dict[str, list[Scores]] = {label: [run.scores for run in runs] for label, runs in by_label.items() if runs}
    first = next(iter(by_label.values()))
    rows |= {f"{floor.capitalize()} floor": [run.floors[floor] for run in first] for floor in ("linear", "untrained")}

    left, right = st.columns([1, 2.2])
    with left:
        values = {label: [scores.conditional_mcc for scores in row] for label, row in rows.items()}
        plot(figures.spread(values, found), key="train.spread", height=245)
    summary = [
        {"": label, "seeds": len(row)} | dict(pd.DataFrame(map(results.score_row, row)).apply(_spread))
        for label, row in rows.items()
    ]
    with right.container(gap=None):
        sizes = {"": 155, "seeds": 55}
        widths = {name: st.column_config.Column(width=sizes.get(name, 125)) for name in summary[0]}
        st.dataframe(pd.DataFrame(summary), hide_index=True, row_height=30, column_config=widths)
        st.caption(f"Median (lowest to highest) on held-out rows. The floors are those of “{first[0].label}”.")
    if diverged := [f"{run.label}, seed {run.seed}" for run in found if run.diverged]:
        st.warning(f"These runs diverged, and their last good states are scored: {'; '.join(diverged)}.")

    for place, (column, (label, runs)) in enumerate(zip(st.columns(4), by_label.items(), strict=False)):
        if runs:
            middle = sorted(runs, key=lambda run: run.scores.conditional_mcc)[(len(runs) - 1) // 2]
            with column:
                figure = figures.heatmap(groups[label], middle.scores, title=f"{label}, median run")
                plot(figure, key=f"train.compare.{place}", height=210)
    every = [{"run": r.label, "seed": r.seed} | results.score_row(r.scores) | {"CPU seconds": r.seconds} for r in found]
    table_download(pd.DataFrame(every), key="train.compare.csv", stem="comparison", label="Download every run's scores")


def _spread(values: "pd.Series[float]") -> str:
    median = f"{np.median(values):.3f}"
    return f"{median} ({values.min():.2f}–{values.max():.2f})" if len(values) > 1 else median
