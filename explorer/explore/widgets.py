"""What several views of the page draw."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import streamlit as st

from engine.evaluation import Stability
from engine.formats import to_csv
from engine.sem import Fit
from explorer.explore import tables
from explorer.explore.study import Candidate, label, short_names
from explorer.explore.wording import FIT_TERMS, ground_words
from explorer.shell.workspace import Dataset
from explorer.text import plain
from explorer.widgets import latent_names
from explorer.widgets.canvas import EdgeStyle, NodeStyle, canvas, claimed_legend, roomy
from explorer.widgets.components import Event
from explorer.widgets.table_input import as_read

STEADY = 0.95
"""Beside a weight, a link's share of the resamples is written only below this: a graph has little room."""
_WIDTH, _TALLEST = 620, 460
_WIDE = 1260, 560
"""A graph of more than 14 columns has the page's whole width."""
_MOST_LABELS = 20
_ROW_HEIGHT = 28


def show_table(frame: pd.DataFrame, *, most_rows: int = 14) -> None:
    if not frame.empty:
        hints: dict[Any, Any] = {term: st.column_config.Column(help=hint) for term, hint in FIT_TERMS.items()}
        height: Any = "content" if len(frame) <= most_rows else (most_rows + 1) * _ROW_HEIGHT
        st.dataframe(frame, hide_index=True, column_config=hints, row_height=_ROW_HEIGHT, height=height)


def show_notes(notes: Iterable[str]) -> None:
    """Those that only say what was done share a line. Each reason for doubt has its own."""
    notes = list(notes)
    if done := [note for note in notes if getattr(note, "severity", "") == "note"]:
        st.caption(plain(" ".join(done)))
    for note in (note for note in notes if note not in done):
        st.caption(f"⚠ {plain(note)}")


def scores_download(table: Dataset, fit: Fit, *, key: str) -> None:
    """Each row's number in the table, what says whose it is, and its scores. They are worked out on the click."""

    read = as_read(table)

    def made() -> bytes:
        scores = fit.factor_scores
        typed = read().as_typed(name for name in scores.columns if name not in fit.graph.latents)
        scores = scores.assign(**{str(name): column for name, column in typed.items()})
        numbers = pd.Index(scores.index + 1, name="row")
        return to_csv(scores.set_axis(numbers), index=True)

    st.download_button("Download factor scores", made, "factor_scores.csv", "text/csv", key=key, on_click="ignore")


def titles(table: Dataset, columns: Iterable[object] | None = None) -> list[str]:
    return [label(table, str(column)) for column in (table.columns if columns is None else columns)]


def labelled(model: Candidate) -> bool:
    return len(model.graph.edges) <= _MOST_LABELS


def show_graph(
    table: Dataset,
    model: Candidate,
    stability: Stability | None = None,
    *,
    key: str,
    height: int = 300,
    weights: bool = True,
) -> None:
    """A model with its weights, and how often each link came back. A large graph keeps those for its tooltips."""
    graph, fit, names = model.graph, model.fit, latent_names.given([model.graph])
    claims, leanings = model.claims, model.claims.leanings

    def style(edge: tuple[str, str], weight: float, *, directed: bool) -> EdgeStyle:
        share = stability.links[edge] if stability else None
        recurs = "" if share is None else f"{share:.0%}"
        text = tables.number(weight) + f" ({recurs})" * (share is not None and share < STEADY) if weights else recurs
        said = claims.described(edge, ground_words(model)) if directed else f"{edge[0]} ↔ {edge[1]}."
        said += f" Weight: {tables.number(weight, 3)}" + f", in {recurs} of resamples" * bool(recurs)
        return EdgeStyle(
            undetermined=directed and edge in leanings,
            leaning=leanings.get(edge) if directed else None,
            label=text if labelled(model) else None,
            width=None if share is None else 0.5 + 2.5 * share,
            tooltip=f"{said}.",
        )

    short = short_names(table.columns)
    nodes = {
        name: NodeStyle(label=short.get(name), tooltip=name if name in short else label(table, name))
        for name in graph.measured
    }
    for name in graph.latents:
        children = "; ".join(titles(table, graph.children(name)))
        badge = f"{stability.clusters[name]:.0%}" if stability else ""
        tooltip = f"{name}: the latent behind {children}. Double-click to rename it."
        nodes[name] = NodeStyle(ghost=name in model.assumed, badge=badge, label=names.get(name), tooltip=tooltip)

    def receive(event: Event) -> None:
        if event["type"] == "rename":
            latent_names.rename([graph], event["node"], event["name"])

    width, tallest = _WIDE if len(table.columns) > 14 else (_WIDTH, _TALLEST)
    positions, height = roomy(graph, width, height, tallest)
    canvas(
        graph,
        key=key,
        height=height,
        positions=positions,
        on_event=receive,
        renamable=graph.latents,
        nodes=nodes,
        edges={edge: style(edge, weight, directed=True) for edge, weight in fit.weights.items() if edge in graph.edges},
        pairs={pair: style(pair, weight, directed=False) for pair, weight in fit.correlations.items()},
        legend=claimed_legend(claims),
    )
