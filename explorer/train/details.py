"""What is folded away under a run: its curves, its other scores and checks, and what the data and the method are."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st
from cachetools.func import lru_cache

from engine import Graph
from engine.crl import METHODS, PROCESSES, Record, assumption_3, study
from explorer.shell.settings import Setting
from explorer.text import plain
from explorer.train import controls, figures, results
from explorer.train.controls import Plan
from explorer.train.work import Frame
from explorer.widgets.plots import plot

RAW = Setting("train.raw", False)
HEIGHT = 300

SCORE_HELP = (
    "The mean correlation of each true hidden source with its match, with the auxiliaries regressed out of both."
)
FLOOR_HELP = "The higher of two scores that need no training: the network at step 0, and FastICA after regression."
_SCORES = {
    "conditional_mcc": ("Conditional MCC", SCORE_HELP),
    "mcc": ("Raw MCC", "The same with nothing regressed out (Eq. 9). The data do not fix it."),
    "block": ("Block score", "The mean canonical correlation in each group. Mixing within a group costs nothing."),
    "disentanglement": ("Disentanglement", "D of Eq. 10: 1 when each estimate follows only one true source."),
    "completeness": ("Completeness", "C of Eq. 11: 1 when each true source shows in only one estimate."),
}
_UNAWARE = "It does not know that the auxiliaries are mixed into x too."
_METHODS = {
    "graph-prior": "This project's method. An invertible network maps x to sources whose groups are independent given "
    "the auxiliaries, with a learned shape for each noise. With no auxiliary chosen, their density follows every edge.",
    "paper": "The paper's loss, as we read it: a volume-keeping flow, coordinates tied to the auxiliaries, a Gaussian "
    "for the rest, and a structural net for the other observed sources. A Gaussian cannot see a noise's shape, so it "
    "has only the changes of spread to go by.",
    "gin": f"A baseline: a volume-keeping flow whose sources are Gaussian given the auxiliaries. {_UNAWARE}",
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
    each = {"This run": frame.scores} | {f"{name.title()} floor": scores for name, scores in frame.floors.items()}
    table = {"Score": [title for title, _ in _SCORES.values()]}
    table |= {label: [getattr(scores, name) for name in _SCORES] for label, scores in each.items()}
    results.table(pd.DataFrame(table).assign(Meaning=[about for _, about in _SCORES.values()]))
    st.toggle("Show raw correlations in the heatmap", help="Without regressing the auxiliaries out.", **RAW.bind())
    with st.columns(2)[0]:
        plot(figures.against_truth(frame), key="train.scatters", height=HEIGHT)


def _checks(model: Record) -> None:
    found = model.checks
    rows = [(f"{name} is read from x", value, "near 1") for name, value in found.tied.items()]
    rows += [(f"Other starts find {name} too", value, "near 1") for name, value in found.agreement.items()]
    rows += [(f"{{{a}}} still depends on {{{b}}}", max(left), "near 0") for a, b, *left in found.dependence]
    results.table(pd.DataFrame(rows, columns=["Check", "Correlation", "Good if"]))
    st.caption(f"These need no truth, and are from {found.rows:,} held-out rows. Passing them does not prove recovery.")


def _about_data(plan: Plan) -> str:
    material = plan.material
    if material.kind == controls.OWN:
        return "Nothing is known of how your table came about, so the paper's assumptions cannot be checked."
    if material.kind == study.PICTURES:
        return "Pictures of 4 × 96 × 96, with noise on the mechanisms. They do not keep volume: assumption 2 fails."
    weights = (
        "An edge has the weight that you gave it on the Draw page, as in a -> b [beta=0.2], or else one from 0.5 to 1."
    )
    assumption = _assumption(
        material.graph, tuple(material.weights.items()), material.kind, plan.seed, plan.auxiliaries
    )
    return f"{PROCESSES[material.kind]} {weights} {assumption}"


@lru_cache(maxsize=64)
def _assumption(graph: Graph, weights: object, process: str, seed: int, auxiliaries: tuple[str, ...] | None) -> str:
    """`weights` only keep apart graphs that are otherwise equal."""
    return str(assumption_3(graph, process=process, seed=seed, auxiliaries=auxiliaries))
