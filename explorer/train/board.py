"""A comparison's board: for each entry, what Bayes-ball predicts beside what training measures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from engine import Graph
from engine.auxiliary import spelled
from engine.core import counted
from engine.crl import headline, shared_sources, study, verdict
from engine.crl.study import Result
from explorer.text import plain
from explorer.train import figures, results
from explorer.widgets.downloads import table_download
from explorer.widgets.plots import plot

ACROSS = 4


@dataclass(frozen=True)
class Contest:
    """A comparison. With `by_groups`, its variants differ in what they condition on."""

    title: str
    graph: Graph
    variants: dict[str, dict[str, Any]]
    seeds: tuple[int, ...]
    data: str
    rows: int
    by_groups: bool


def show(contest: Contest, found: Sequence[Result]) -> None:
    groups = {label: study.predicted(contest.graph, variant) for label, variant in contest.variants.items()}
    sources = shared_sources(groups)
    if sentence := verdict(found, groups, by_groups=contest.by_groups):
        st.info(plain(sentence))
    runs = {label: [run for run in found if run.label == label] for label in groups}
    for place, label in enumerate(groups):
        if place % ACROSS == 0:
            columns = st.columns(max(3, min(ACROSS, len(groups))))
        with columns[place % ACROSS].container(border=True, gap=None):
            _card(label, groups[label], runs[label], sources, len(contest.seeds), key=f"train.compare.{place}")
    st.caption(
        f"{plain(contest.title)}. Each square is a true source's own part in an estimate, in the median run. "
        "Bayes-ball predicts that it stays inside the outlines. The true sources would get 1 on every score."
    )
    if not found:
        return
    every = pd.DataFrame(
        {"run": run.label, "predicted groups": spelled(groups[run.label]), "seed": run.seed}
        | results.score_row(run.scores)
        | {"Conditional MCC": headline(run, sources), "Linear floor": headline(run, sources, "linear")}
        | {"diverged": run.diverged, "CPU seconds": run.seconds}
        for run in found
    )
    scores = every.drop(columns=["predicted groups", "seed", "diverged", "CPU seconds"])
    results.table(scores.groupby("run", sort=False).agg(spread).reset_index())
    st.caption("Median (lowest to highest) on held-out rows.")
    if diverged := [f"{run.label}, seed {run.seed}" for run in found if run.diverged]:
        st.warning(plain(f"These runs diverged, and their last good states are scored: {'; '.join(diverged)}."))
    table_download(every, key="train.compare.csv", stem="comparison", label="Download every run's scores")


def _card(
    label: str, groups: tuple[tuple[str, ...], ...], runs: Sequence[Result], sources: set[str], seeds: int, key: str
) -> None:
    measured, matrix = "not yet run", None
    if runs:
        ranked = sorted(runs, key=lambda run: headline(run, sources))
        matrix = ranked[(len(runs) - 1) // 2].scores.weight_matrix
        measured = f"{spread([headline(run, sources) for run in runs])}, {len(runs)} of {counted(seeds, 'seed')}"
        if low := sum(bool(study.below_floor(run.scores, run.floors)) for run in runs):
            measured += f", {low} below a floor"
    st.markdown(
        f"**{plain(label)}**  \nPredicted: {counted(len(groups), 'group')}, {plain(spelled(groups))}  \n"
        f"Measured: {measured}",
        help="The groups are Bayes-ball's. The measure is conditional MCC: the median, then the lowest and highest.",
    )
    plot(figures.blocks(groups, matrix), key=key, height=215)


def spread(values: Any) -> str:
    """The median, and the range if there is one."""
    median = f"{np.median(values):.3f}"
    return f"{median} ({min(values):.3f}–{max(values):.3f})" if len(values) > 1 else median
