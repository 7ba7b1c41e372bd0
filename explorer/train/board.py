"""A comparison's board: for each entry, what Bayes-ball predicts beside what training measures."""

from typing import Any

import numpy as np
import streamlit as st

from engine.auxiliary import spelled
from engine.core import counted
from engine.crl import Comparison
from engine.crl.contest import Entry
from explorer.text import plain
from explorer.train import figures, results
from explorer.widgets.downloads import table_download
from explorer.widgets.plots import plot

ACROSS = 4


def show(found: Comparison, seeds: int) -> None:
    if sentence := found.verdict:
        st.info(plain(sentence))
    for place, entry in enumerate(found.entries):
        if place % ACROSS == 0:
            columns = st.columns(max(3, min(ACROSS, len(found.entries))))
        with columns[place % ACROSS].container(border=True, gap=None, height="stretch"):
            _card(found, entry, seeds, key=f"train.compare.{place}")
    with st.expander("How it is kept fair, and every run's scores"):
        st.markdown(
            "All runs with one seed train on the same data, whichever set they use. Every set of auxiliaries is told "
            "only the groups that Bayes-ball finds for it, and is scored with all observed sources regressed out. "
            "A square is a true source's own part in an estimate, in the median run. Bayes-ball predicts that it stays "
            "inside the outlines, and that the entries with the most groups lead."
        )
        if found.results:
            results.table(table := found.table)
            table_download(table, key="train.compare.csv", stem="comparison", label="Download every run's scores")


def _card(found: Comparison, entry: Entry, seeds: int, key: str) -> None:
    runs, measured, matrix = found.runs(entry), "Not yet run", None
    if runs:
        measured = f"**{_spread([found.value(run) for run in runs])}**, {len(runs)} of {counted(seeds, 'seed')}"
        matrix = scores.weight_matrix if (scores := found.median_run(entry).scores) else None
        if diverged := sum(run.record.diverged for run in runs):
            measured += f", {diverged} diverged"
    lines = [
        f"**{plain(entry.label)}**",
        f"{counted(len(entry.groups), 'group')}: {plain(spelled(entry.groups))}",
        measured,
    ]
    st.markdown("  \n".join(lines))
    if found.scored:
        plot(figures.blocks(entry.groups, matrix), key=key, height=170)
    elif runs:
        checks = (
            found.table[found.table["entry"] == entry.label][["dependence left", "held-out loss"]].median().dropna()
        )
        st.caption(" · ".join(f"{name} {value:.3f}" for name, value in checks.items()))
    st.caption(plain(found.findings.get(entry.label, "")))


def _spread(values: Any) -> str:
    """The median, and the range if there is one."""
    median = f"{np.median(values):.3f}"
    return f"{median} ({min(values):.3f}–{max(values):.3f})" if len(values) > 1 else median
