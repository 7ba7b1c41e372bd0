"""The paper's figures and its claims, as recorded or run again here."""

import base64
from collections.abc import Sequence
from typing import Any

import streamlit as st

from engine.crl import paper
from engine.crl.paper import Trial
from explorer.service import Job, Spec
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.text import plain
from explorer.train import paper_figures, running, work
from explorer.widgets.downloads import table_download
from explorer.widgets.plots import plot

JOB = "train.paper"

PART = Setting("train.part", "figures", choices=tuple(paper.GROUPS))
REPETITIONS = Setting("train.repetitions", paper.REPETITIONS, low=2, high=paper.REPETITIONS)
TUNED = Setting("train.tuned", False)


def show() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        group = st.selectbox(
            "Kim et al. (2025)", paper.GROUPS, format_func=paper.GROUPS.__getitem__, width=360, **PART.bind()
        )
        menu = st.popover("Run it again", key="train.paper.menu", on_change="rerun")
    parts = [name for name, part in paper.PARTS.items() if part.group == group]
    of_figures = group in ("figures", "pictures")
    tuned = of_figures and TUNED.value
    about = f"{paper.GROUPS[group]}, {REPETITIONS.value} repetitions" + ", with our tuned settings" * tuned
    if menu.open:
        with menu:
            st.number_input(
                "Repetitions", 2, paper.REPETITIONS, help="Each takes up to two minutes.", **REPETITIONS.bind()
            )
            if of_figures:
                st.toggle("Our tuned settings, in place of Table 1's", **TUNED.bind())
            if st.button("Run it here", type="primary"):
                jobs.start(
                    JOB,
                    Spec(work.reproduced, parts, REPETITIONS.value, tuned),
                    title="Reproducing",
                    label=about,
                    about=about,
                )
                st.rerun()

    def draw(job: Job[Any] | None) -> None:
        if job is not None and job.active:
            with st.container(horizontal=True, vertical_alignment="center"):
                running.buttons(job)
        elif job is not None and job.problem:
            jobs.watch(job)
        if trials := job.snapshots if job else []:
            _results(trials, group, tuned, "These are your runs.")
        else:
            recorded = [trial for trial in paper_figures.recorded() if trial.part in parts]
            _results(recorded, group, False, "These are recorded runs.")

    running.follow(JOB, about, draw, every=2)


def _results(trials: Sequence[Trial], group: str, tuned: bool, whose: str) -> None:
    if said := paper_figures.summary(trials):
        st.info(plain(said))
    st.caption(plain(f"{whose} {paper_figures.about(group, tuned)}"))
    for number, row in enumerate(paper_figures.rows(trials)):
        st.markdown(f"##### {plain(row.heading)}")
        for claim in row.claims:
            standing = f"**{paper_figures.MARKS[claim.standing]} {claim.standing}.**"
            st.markdown(f"{standing} {plain(claim.text)}  \n:small[{plain(claim.evidence)}]")
        if row.table is not None:
            st.dataframe(row.table, hide_index=True, height="content", row_height=28)
        if row.picture:
            st.image(base64.b64decode(row.picture), output_format="PNG")
        for place, (column, figure) in enumerate(zip(st.columns(max(2, len(row.figures))), row.figures, strict=False)):
            with column:
                plot(figure, key=f"train.paper.{number}.{place}", height=250)
        if row.caption:
            st.caption(plain(row.caption))
    every = paper_figures.scores(trials)
    table_download(every, key="train.paper.csv", stem=group, label="Download every run's scores")
