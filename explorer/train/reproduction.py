"""The paper's Figures 3-5 and its claims, as recorded or run again here, with the ablation of its method."""

import dataclasses
from collections.abc import Sequence

import pandas as pd
import streamlit as st

from engine.crl import paper
from engine.crl.paper import Trial
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.text import plain
from explorer.train import controls, live, paper_figures, work
from explorer.widgets.downloads import table_download
from explorer.widgets.plots import plot

JOB = "train.paper"
PARTS = {"figures": paper.FIGURE_PARTS, "ablation": paper.ABLATION_PARTS}
TITLES = {"figures": "Figures 3-5", "ablation": "Ablation of Eq. 7"}

PART = Setting("train.part", "figures", choices=tuple(PARTS))
REPETITIONS = Setting("train.repetitions", paper.REPETITIONS, low=2, high=paper.REPETITIONS)
TUNED = Setting("train.tuned", False)

_ABOUT = {
    "figures": "The paper's own data (Eq. 8, Gaussian noise) and its own scores (raw correlations), on graphs rebuilt "
    "from its text. These data break its assumption 3, so nothing singles the true sources out. And the true sources "
    "can be correlated, and then score low themselves. The ablation uses data that meet the assumptions.",
    "ablation": "From the GIN flow to the paper's, one term at a time, on the default data, which meet the paper's "
    "assumptions. The last step ties each unselected observed source to a coordinate too. Scores are conditional MCC: "
    "the mean, the range, and the number of seeds. Fig. 1a has no unselected source, so some steps do not apply. "
    "One seed is a rough guide, and a claim needs many to be shown.",
}


def show() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        part = st.selectbox("Kim et al. (2025)", PARTS, format_func=TITLES.__getitem__, width=220, **PART.bind())
        repetitions = st.number_input("Repetitions", 2, paper.REPETITIONS, width=140, **REPETITIONS.bind())
        hint = "Each method's defaults here, in place of the settings of the paper's Table 1. It takes longer."
        tuned = part == "figures" and st.toggle("Our tuned settings", help=hint, **TUNED.bind())
        st.space("stretch")
        controls.view_picker()
    st.caption(_ABOUT[part])
    about = (part, repetitions, tuned)
    if (other := jobs.get(JOB)) and other.active and other.about != about:
        live.elsewhere(other, f"{TITLES[other.about[0]]}, {other.about[1]} repetitions")
    job = jobs.get(JOB, about=about)
    polling = job is not None and job.state in ("queued", "running")

    @st.fragment(run_every=2 if polling else None)
    def watch() -> None:
        if job is not None and polling != (job.state in ("queued", "running")):
            st.rerun()
        trials: list[Trial] = job.snapshots if job else []
        with st.container(horizontal=True, vertical_alignment="center"):
            if job is not None and job.active:
                live.buttons(job)
            elif st.button("Run it here", type="primary"):
                label = f"{TITLES[part]}, {repetitions} repetitions"
                spec = Spec(work.reproduced, PARTS[part], repetitions, tuned)
                jobs.start(JOB, spec, title="Reproducing", label=label, about=about)
                st.rerun()
            if not trials and not tuned:
                trials = [trial for trial in paper_figures.recorded() if trial.part in PARTS[part]]
            if trials and not (job and job.snapshot_parts):
                st.caption("Below are recorded runs of `hidden-causes reproduce`. Running it anew is slow.")
        if job is not None and job.problem:
            jobs.watch(job)
        _results(trials, part)

    watch()


def _results(trials: Sequence[Trial], part: str) -> None:
    for claim in paper.claims(trials):
        tell = st.success if claim.holds else st.warning
        tell(f"**{'Holds' if claim.holds else 'Not shown'}.** {plain(claim.text)}  \n:small[{plain(claim.evidence)}]")
    if len(table := paper_figures.ablation(trials)):
        st.dataframe(table, hide_index=True, height="content", row_height=28)
    for row, (heading, figures) in enumerate(paper_figures.rows(trials)):
        st.markdown(f"##### {heading}")
        for place, (column, figure) in enumerate(zip(st.columns(len(figures)), figures, strict=True)):
            with column:
                plot(figure, key=f"train.paper.{row}.{place}", height=250)
    if trials:
        every = pd.DataFrame(map(dataclasses.asdict, trials)).drop(columns=["sources", "matrix"])
        table_download(every, key="train.paper.csv", stem=part, label="Download every run's scores")
