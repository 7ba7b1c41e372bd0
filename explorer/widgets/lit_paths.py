"""How a question about an effect looks on a graph: badges on the marked nodes, and its paths lit."""

from typing import Any, cast

import streamlit as st

from engine import Graph
from engine.core import Mark
from engine.effects import Identification, Paths
from engine.formats import MARKS
from explorer.text import plain
from explorer.widgets.canvas import Color, EdgeStyle, NodeStyle

_MOST_SHOWN = 20


def _marked(mark: Mark) -> NodeStyle:
    hue, badge = MARKS[mark]
    return NodeStyle(color=cast(Color, hue), badge=badge, active=mark in ("exposure", "outcome"))


def lit(graph: Graph, causal: Paths, biasing: Paths) -> dict[str, Any]:
    """Keywords for `canvas`. An edge that lies on paths of both kinds shows as causal."""
    keys = (
        ("causal", "causal path", causal.texts),
        ("biasing", "biasing path", biasing.texts),
        ("grey", "✓ adjusted for", graph.marked("adjusted")),
    )
    return {
        "nodes": {name: _marked(mark) for name, mark in graph.marks.items()},
        "edges": {
            edge: EdgeStyle(
                verdict="causal" if edge in causal.edges else "biasing" if edge in biasing.edges else None,
            )
            for edge in graph.edges
        },
        "pairs": dict.fromkeys(biasing.pairs, EdgeStyle(verdict="biasing")),
        "legend": [(key, words) for key, words, present in keys if present],
    }


def show_details(found: Identification) -> None:
    """The sets, the instruments and the paths, folded away."""
    with st.expander("Paths, sets and instruments"):
        for title, lines in found.details.items():
            shown = [*lines[:_MOST_SHOWN], *["and more"] * (len(lines) > _MOST_SHOWN)]
            st.markdown(f"**{title}**\n" + "".join(f"\n- {plain(line)}" for line in shown))
