"""What is folded away under a run: its curves, its other scores and checks, and what the data and the method are."""

from collections.abc import Sequence

import streamlit as st
from cachetools.func import lru_cache

from engine import Graph
from engine.crl import METHODS, PROCESSES, Record, assumption_3, study
from explorer.shell.settings import Setting
from explorer.text import plain
from explorer.train import controls, figures, results, summaries
from explorer.train.controls import Plan
from explorer.train.work import Frame
from explorer.widgets.plots import plot

RAW = Setting("train.raw", False)
HEIGHT = 300

FLOOR_HELP = "The higher of two scores that need no training: the network at step 0, and FastICA after regression."
_UNAWARE = "It does not know that the auxiliaries are mixed into x too."
_METHODS = {
    "graph-prior": "This project's method. An invertible network maps x to sources whose groups are independent given "
    "the auxiliaries, with a learned shape for each noise. With no auxiliary chosen, their density follows every edge.",
    "paper": "The paper's loss, as we read it: a volume-preserving flow, coordinates tied to the auxiliaries, a "
    "Gaussian for the rest, and a structural net for the other observed sources. A Gaussian ignores the shape of a "
    "noise, so it can use only the changes of variance.",
    "gin": f"A baseline: a volume-preserving flow whose sources are Gaussian given the auxiliaries. {_UNAWARE}",
    "ivae": f"A baseline: a variational autoencoder whose prior is Gaussian given the auxiliaries. {_UNAWARE}",
}


def show(plan: Plan, frames: Sequence[Frame], frame: Frame | None) -> None:
    title = "The data and the method" if frame is None else "Curves, other scores and checks, the data and the method"
    fold = st.expander(title, key="train.details", on_change="rerun")
    if not fold.open:
        return
    with fold:
        if frame is not None:
            left, right = st.columns(2, gap="large")
            with left:
                plot(figures.curves(frames, frame), key="train.curves", height=HEIGHT)
            with right:
                _checks(frame.model)
            _scores(frame)
        method = plan.options["method"]
        st.markdown(f"**{METHODS[method]}.** {_METHODS[method]}\n\n**The data.** {plain(_about_data(plan))}")


def _scores(frame: Frame) -> None:
    if not (frame.scores and frame.floors):
        return
    results.table(summaries.scores(frame))
    st.toggle("Show raw correlations in the heatmap", help="Without regressing the auxiliaries out.", **RAW.bind())
    with st.columns(2)[0]:
        plot(figures.against_truth(frame), key="train.scatters", height=HEIGHT)


def _checks(model: Record) -> None:
    results.table(summaries.checks(model))
    rows = model.checks.rows
    st.caption(
        f"These need no true sources, and are from {rows:,} held-out rows. Passing them does not prove recovery."
    )


def _about_data(plan: Plan) -> str:
    material = plan.material
    if material.kind == controls.OWN:
        return "Nothing is known of how your table came about, so the paper's assumptions cannot be checked."
    if material.kind == study.PICTURES:
        return (
            "Pictures of 4 × 96 × 96, with noise on the mechanisms. They do not preserve volume, so assumption 2 fails."
        )
    weights = (
        "An edge has the weight that you gave it on the Draw page, as in a -> b [beta=0.2], or else one from 0.5 to 1."
    )
    assumption = _assumption(
        material.graph, tuple(material.weights.items()), material.kind, plan.seed, plan.auxiliaries
    )
    return f"{PROCESSES[material.kind]} {weights} {assumption}"


@lru_cache(maxsize=64)
def _assumption(graph: Graph, weights: object, process: str, seed: int, auxiliaries: tuple[str, ...] | None) -> str:
    """`weights` is only there for the cache, since graphs with different weights compare as equal."""
    return str(assumption_3(graph, process=process, seed=seed, auxiliaries=auxiliaries))
