"""Bring a graph in from a file or the text pane, and ask whatever the text leaves open."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from engine import Graph, InputError
from engine.core import Edge, chosen
from engine.formats import ChoiceNeeded, limits, load_graph
from explorer.draw.editor import editor
from explorer.draw.edits import retyped
from explorer.shell.binding import bound
from explorer.text import plain

_LOAD, _FILE, _LATENTS = "draw.load", "draw.file", "draw.latents"
_ANSWERS: dict[str, dict[str, object]] = {
    "matrix": {"From row to column": "row-to-column", "From column to row": "column-to-row"},
    "header": {"It is a header": True, "It is an edge": False},
}
_TITLES = {"dagitty": "DAGitty", "dagitty-old": "old DAGitty", "tetrad": "Tetrad", "dot": "DOT", "json": "JSON"}
_TITLES |= {"lavaan": "lavaan", "edge list": "an edge list", "matrix": "a matrix", "gml": "GML", "graphml": "GraphML"}


@dataclass
class _Load:
    """The latest file or text, and what came of it. It is shown for as long as the graph is still `about`."""

    data: bytes
    name: str
    """Empty for the text pane."""
    about: Graph
    options: dict[str, Any] = field(default_factory=dict)
    error: InputError | None = None
    notes: tuple[str, ...] = ()
    ask_latents: bool = False


def file_menu() -> None:
    menu = st.popover("Load a file", key="draw.menu", on_change="rerun")
    with menu, st.container(width=420):
        st.file_uploader(
            "DAGitty, lavaan, Tetrad, DOT, GML, GraphML, JSON, or a CSV file of edges or of a matrix",
            key=_FILE,
            on_change=_receive_file,
            max_upload_size=limits.GRAPH_BYTES // limits.MB,
        )
        st.caption("Any of these can also be pasted into the text pane.")


def text_pane() -> None:
    st.text_area(
        "The graph as text",
        height=520,
        help="DAGitty syntax: `a -> b` is an edge, `a <-> b` a two-headed one, and `L [latent]` a hidden cause. "
        "`a [exposure]` and `b [outcome]` ask about an effect. "
        "`a -> b [beta=0.5]` gives an edge its weight in simulated data. "
        "Put names with spaces in double quotes. You can also paste lavaan, Tetrad, DOT or CSV here.",
        **bound("draw.text", editor().text, _receive_text, typed=True),
    )
    st.caption("Ctrl+Enter or Tab applies it.")


def notices() -> None:
    """What the latest load assumed, or asks, or why it failed."""
    load = _latest()
    if load is None:
        return
    if isinstance(load.error, ChoiceNeeded) and load.error.option in _ANSWERS:
        st.warning(plain(load.error.question))
        with st.container(horizontal=True):
            for label, answer in _ANSWERS[load.error.option].items():
                st.button(label, on_click=_read, args=(load,), kwargs={load.error.option: answer})
            st.button("Cancel", on_click=_dismiss, type="tertiary")
    elif load.error:
        st.error(plain(f"{load.error} The graph is as it was."))
        st.button("Close" if load.name else "Restore the text", on_click=_dismiss)
    elif load.notes:
        st.info(plain(" ".join(load.notes)))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if load.ask_latents:
                st.multiselect(
                    "Which nodes are latent?",
                    load.about.nodes,
                    placeholder="None",
                    **bound(_LATENTS, list(load.about.latents), lambda names: _mark_latents(load, names)),
                )
            st.button("Close", on_click=_dismiss)


def announce_chosen(graph: Graph, undetermined: Collection[Edge]) -> None:
    """The editor has only arrows. So before a search's result opens there, note which directions were merely chosen."""
    if undetermined:
        st.session_state[_LOAD] = _Load(b"", "", graph, notes=(chosen(undetermined, "The editor"),))


def _latest() -> _Load | None:
    load: _Load | None = st.session_state.get(_LOAD)
    if load and load.about != editor().present[0]:
        del st.session_state[_LOAD]
        return None
    return load


def _dismiss() -> None:
    st.session_state.pop(_LOAD, None)
    editor().write_text()


def _mark_latents(load: _Load, names: list[str]) -> None:
    load.about = editor().present[0].replace(latents=names)
    editor().change(load.about)


def _receive_file() -> None:
    if (file := st.session_state[_FILE]) is not None:
        st.session_state["draw.menu"] = False
        editor().write_text()
        _read(_Load(file.getvalue(), file.name, editor().present[0]))


def _receive_text(text: str) -> None:
    state = editor()
    state.text = text
    _read(_Load((state.text if state.text.strip() else "dag {}").encode(errors="replace"), "", state.present[0]))


def _read(load: _Load, **answers: object) -> None:
    state = editor()
    st.session_state[_LOAD] = load
    load.options |= answers
    try:
        found = load_graph(load.data, name=load.name, **load.options)
    except InputError as error:
        load.error = error.with_traceback(None)
        return
    old, typed = state.present[0], state.text
    graph = found.graph if load.name else retyped(old, found.graph)
    refit = bool(load.name) or not graph.positions or bool(found.graph.positions)
    # A pasted graph cannot be told from an edited one. So text that drops any part of the old graph is saved as a new
    # graph.
    parts = ("nodes", "edges", "bidirected", "weights")
    another = load.name or not all(set(getattr(old, part)) <= set(getattr(graph, part)) for part in parts)
    state.change(graph, refit=refit, title=load.name if another else None)
    notes = [note for note in found.notes if getattr(note, "code", "") != "no-latents"]
    load.ask_latents = len(notes) < len(found.notes) or found.format in ("matrix", "edge list")
    if load.ask_latents:
        notes.append("This format does not say which nodes are latent.")
    if load.name or found.format != "dagitty":
        notes.insert(0, f"{load.name or 'The text'} was read as {_TITLES[found.format]}.")
        state.write_text()
    elif not found.graph.positions:
        state.text = typed
    load.about, load.error, load.notes = graph, None, tuple(notes)
