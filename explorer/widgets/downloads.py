"""Buttons that save a graph or a table. Files are written on the click, so a rerun costs nothing."""

from collections.abc import Collection

import pandas as pd
import streamlit as st

from engine import Graph
from engine.core import Edge
from engine.formats import GRAPH_FORMATS, to_csv, write_graph
from explorer.shell.binding import bound
from explorer.shell.settings import Setting
from explorer.text import plain

_USES = {
    "dagitty": "For dagitty.net, R's dagitty and this app. Keeps positions, marks and weights.",
    "lavaan": "A model for lavaan's sem() with exactly these edges.",
    "dot": "For Graphviz.",
    "tetrad": "For Tetrad and causal-learn.",
    "json": "For your own scripts, and this app. Keeps positions, marks and weights.",
}
FORMAT = Setting("_download.format", "dagitty")


def graph_download(
    graph: Graph,
    *,
    key: str,
    undetermined: Collection[Edge] = (),
    stem: str = "graph",
    label: str = "Download graph",
    estimates: pd.DataFrame | None = None,
) -> None:
    """A menu that saves the graph for another program, shows the text, and says what it changed or chose."""
    menu = st.popover(label, key=f"{key}.menu", on_change="rerun", disabled=not graph.nodes)
    if not menu.open:
        return
    with menu, st.container(width=680):
        chosen = FORMAT.value if FORMAT.value in _USES else FORMAT.default
        st.segmented_control(
            "Format",
            _USES,
            format_func=lambda name: GRAPH_FORMATS[name].title,
            label_visibility="collapsed",
            **bound(f"{key}.format", chosen, FORMAT.set),
        )
        kind = GRAPH_FORMATS[chosen]
        with st.container(horizontal=True, vertical_alignment="center"):
            st.download_button(
                f"Save as {kind.title}",
                lambda: write_graph(graph, chosen, undetermined=undetermined, estimates=estimates).data,
                stem + kind.suffix,
                kind.mime,
                key=f"{key}.save",
                on_click="ignore",
                type="primary",
            )
            st.caption(f"{_USES[chosen]} For a picture, use Save at the corner of the graph.")
        export = write_graph(graph, chosen, undetermined=undetermined, estimates=estimates)
        with st.container(height=280, border=False):
            if export.notes:
                st.warning(plain("\n".join(export.notes)))
            st.code(export.text, language=None)


def table_download(
    frame: pd.DataFrame, *, key: str, stem: str = "table", label: str = "Download CSV", index: bool = False
) -> None:
    """A button that saves a CSV file in which no name or cell can run as a spreadsheet formula."""
    st.download_button(label, lambda: to_csv(frame, index=index), f"{stem}.csv", "text/csv", key=key, on_click="ignore")
