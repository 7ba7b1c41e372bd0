"""Scores, checks, downloads and traversals of a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine import Graph
from engine.crl import TRUSTED, Scores, distrusted, estimates_table, naming_caveats, undecided
from engine.formats import Table, to_csv
from explorer.text import plain
from explorer.train.work import Trained

if TYPE_CHECKING:
    from engine.crl import Model

WALK = "train.walk"
STRIP = 7
ZOOM = 2

_SCORES = {
    "conditional_mcc": (
        "Conditional MCC",
        "The mean correlation of each true hidden source with its match, with the auxiliaries regressed out of both.",
    ),
    "mcc": (
        "Raw MCC",
        "The same with nothing regressed out (Eq. 9). The data do not fix it: adding a function of the auxiliaries to "
        "an estimate fits them just as well.",
    ),
    "block": ("Block score", "The mean canonical correlation in each group. Mixing within a group costs nothing."),
    "disentanglement": (
        "Disentanglement",
        "D of Eq. 10: 1 when each estimate follows only one true source, with the others held fixed.",
    ),
    "completeness": (
        "Completeness",
        "C of Eq. 11: 1 when each true source shows in only one estimate, with the others held fixed.",
    ),
}


_HELP = dict(_SCORES.values()) | {
    "Linear floor": "Conditional MCC with no network: regress out the auxiliaries, then FastICA.",
    "Agreement": "The correlation of this estimate with what other starts found: the median of the best three.",
    "values": "The largest absolute correlation between the groups' estimates, given the auxiliaries.",
    "sizes": "The same between their absolute values, which shows dependence that leaves the values uncorrelated.",
    "correlation with its coordinate": "Between the observed source and the model's reading of it from x.",
}


@dataclass(frozen=True, eq=False)
class OwnTable:
    """The user's table: a way to all of it, and the two parts that training takes."""

    name: str
    read: Callable[[], Table]
    x: pd.DataFrame
    observed: pd.DataFrame


def score_row(found: Scores) -> dict[str, Any]:
    return {title: getattr(found, name) for name, (title, _) in _SCORES.items()}


def table(frame: pd.DataFrame, place: Any = st) -> None:
    """Three decimals, and a tooltip on each score's heading."""
    floats = frame.select_dtypes(["float32", "float64"])
    columns = {
        name: st.column_config.NumberColumn(format="%.3f", help=_HELP.get(name))
        if name in floats
        else st.column_config.Column(help=_HELP.get(name))
        for name in frame.columns
    }
    place.dataframe(frame, hide_index=True, column_config=columns)


def scores(found: Scores, floors: Mapping[str, Scores]) -> None:
    """Each score on held-out rows, above what it is with no training at all."""
    for column, (name, (title, about)) in zip(st.columns(len(_SCORES)), _SCORES.items(), strict=True):
        linear, untrained = (getattr(floors[floor], name) for floor in ("linear", "untrained"))
        floor_help = " The linear floor regresses out the auxiliaries and runs FastICA. Untrained is step 0."
        with column.container(gap=None):
            st.metric(title, f"{getattr(found, name):.3f}", help=about + floor_help)
            st.caption(f"floors: linear {linear:.2f}, untrained {untrained:.2f}")


def checks(model: Trained, left: DeltaGenerator, right: DeltaGenerator) -> None:
    found = model.checks
    left.markdown("**Can the observed sources be read from x?**")
    table(pd.DataFrame(found.tied.items(), columns=["observed source", "correlation with its coordinate"]), left)
    left.caption(f"Near 1 is good. The loss is {found.loss:.3f}. All are measured on {found.rows:,} held-out rows.")
    right.markdown("**Are the groups independent given the auxiliaries?**")
    if found.dependence:
        table(pd.DataFrame(found.dependence, columns=["group", "and group", "values", "sizes"]), right)
        right.caption(
            f"Absolute correlations. Chance alone gives up to about {3 / found.rows**0.5:.2f}. "
            "Passing these checks is needed for recovery, and does not prove it."
        )
    else:
        right.caption("There is only one group, so there is nothing to check.")


def agreement(model: Trained, graph: Graph) -> None:
    st.markdown("**How far can each source be trusted?**")
    found, open_ = model.checks.agreement, undecided(graph)
    if not found:
        st.caption("This is measured when a run of several starts finishes.")
        return
    doubtful = distrusted(found)
    verdicts = [
        "✕ starts disagree" if name in doubtful else "? the graph leaves it open" if name in open_ else "✓ starts agree"
        for name in found
    ]
    table(pd.DataFrame({"hidden source": list(found), "Agreement": list(found.values()), "verdict": verdicts}))
    st.caption(f"Below {TRUSTED}, do not rely on a source. This needs no truth, but starts can share a mistake.")


def show(model: Trained, graph: Graph, x: Any, own: OwnTable | None) -> None:
    """What follows a run that has ended. `x` has the held-out rows of generated data."""
    for warning in model.warnings[model.diverged :]:
        st.warning(plain(warning))
    with st.columns([1, 1])[0]:
        agreement(model, graph)
    with st.container(horizontal=True, vertical_alignment="center"):
        if own is None:
            sources_download(
                lambda: model.loaded.encode(x), key="train.sources", about=f"For {len(x):,} held-out rows."
            )
        else:
            sources_download(
                lambda: estimates_table(model.loaded.encode, own.read(), list(own.x.columns)),
                key="train.sources",
                table=own.name,
            )
        model_download(model, key="train.model")
        if own is not None:
            st.caption(plain(" ".join(naming_caveats(graph))))
        if model.has_decoder:
            st.caption("Below, sliders walk each recovered source through the decoder.")
        elif len(model.shape) > 1:
            st.caption("The decoder is trained last. Let a run finish to walk through its sources.")
    if model.has_decoder:
        _walk(model.loaded, x, model.loaded.encode(x))


def model_download(model: Trained, *, key: str, label: str = "Download model") -> None:
    st.download_button(label, lambda: model.file.data, model.file.name, "application/zip", key=key, on_click="ignore")


def sources_download(sources: Callable[[], pd.DataFrame], *, key: str, about: str = "", table: str = "") -> None:
    """`table` names the user's table, if the sources are its."""
    st.download_button(
        "Download recovered sources",
        lambda: to_csv(sources()),
        f"{PurePath(table).stem}-sources.csv" if table else "sources.csv",
        "text/csv",
        key=key,
        on_click="ignore",
        help=about or plain(f"A row for each row of {table}: its ids and other columns beside the estimates."),
    )


@st.fragment
def _walk(model: "Model", pictures: Any, sources: pd.DataFrame) -> None:
    st.subheader("Walk through the recovered sources", anchor=False)
    left, right = st.columns([1, 2.1], gap="medium")
    typical = int(np.square((sources - sources.median()) / sources.std()).sum(axis=1).to_numpy().argmin())
    row = int(left.number_input("Held-out picture", 1, len(sources), typical + 1, key=f"{WALK}.picture", width=200)) - 1
    point = sources.iloc[[row]].copy()
    for place, name in enumerate(sources.columns):
        low, high = sources[name].quantile([0.05, 0.95])
        start = float(sources[name].iloc[row])
        slider, strip = right.columns([1, 2.6], vertical_alignment="center")
        point[name] = slider.slider(
            f"{plain(name)} ({'hidden' if name in model.graph.latents else 'observed'})",
            round(min(low, start), 2),
            round(max(high, start), 2) + 0.01,
            round(start, 2),
            0.01,
            key=f"{WALK}.{row}.{place}",
        )
        walked = sources.iloc[[row] * STRIP].copy()
        walked[name] = np.linspace(low, high, STRIP)
        strip.image(_side_by_side(model.decode(walked), ZOOM), width="stretch", output_format="PNG")
    original, decoded = left.columns(2)
    original.image(_side_by_side(pictures[[row]], 2), "The picture", width="stretch", output_format="PNG")
    decoded.image(
        _side_by_side(model.decode(point), 4), "Decoded from the sliders", width="stretch", output_format="PNG"
    )
    left.caption(
        "Each strip takes one source from low to high and holds the others. A hidden source should move one thing. "
        "An observed one also moves the hidden ones it causes. Hidden sources that the graph cannot tell apart "
        "may bear each other's names, and their signs are arbitrary."
    )


def _side_by_side(pictures: Any, zoom: int) -> Any:
    """RGB, enlarged, with a grey line around each."""
    large = pictures[:, :3].repeat(zoom, axis=2).repeat(zoom, axis=3)
    framed = np.pad(large, ((0, 0), (0, 0), (1, 1), (1, 1)), constant_values=190)
    return np.hstack(list(framed.transpose(0, 2, 3, 1)))
