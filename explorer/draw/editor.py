"""The canvas and the text pane, which show one graph and share one history."""

import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import streamlit as st

from engine import Graph, InputError
from engine.effects import Identification, Paths
from engine.formats import to_dagitty
from explorer.draw.edits import edited
from explorer.shell.workspace import Workspace, workspace
from explorer.widgets.canvas import NodeStyle, canvas
from explorer.widgets.components import Event
from explorer.widgets.lit_paths import lit

UNDO_STEPS = 200
HEIGHT = "max(420px, calc(100vh - 175px))"

State = tuple[Graph, str | None, str]
"""A graph, its name among the examples, and its id in "My work" if it is the user's own."""


@dataclass
class Editor:
    """A tab's history of graphs. A change made on another page joins it, and so can be undone here.

    Its methods never touch Streamlit's state, where the next gesture's rerun could stop them halfway.
    """

    workspace: Workspace
    present: State
    past: deque[State] = field(default_factory=lambda: deque(maxlen=UNDO_STEPS))
    future: list[State] = field(default_factory=list)
    fits: int = 0
    """Counts the times that the view should be fitted to the graph anew."""
    refusal: str = ""
    """Why the last gesture changed nothing."""
    text: str = ""
    text_of: Graph | None = None
    """The graph that `text` was written for. Until that changes, the text stays as the user typed it."""
    lock: threading.Lock = field(default_factory=threading.Lock)
    """A rerun may begin while the one before it still handles a gesture."""

    def catch_up(self) -> None:
        current = self.workspace
        if not current.graph.identical(self.present[0]):
            self.past.append(self.present)
            self.future.clear()
            self.fits += 1
            self.refusal = ""
        self.present = current.graph, current.example, current.graph_id * current.graph.same_model(current.own_graph)
        if (
            self.text_of is None
            or not self.text_of.same_model(current.graph)
            or self.text_of.marks != current.graph.marks
        ):
            self.write_text()

    def write_text(self) -> None:
        self.text_of = self.present[0]
        self.text = to_dagitty(self.text_of, positions=False)

    def change(self, graph: Graph, *, refit: bool = False, title: str | None = None) -> None:
        """Edit the graph or, given a `title`, begin another."""
        fits = self.fits
        self.workspace.set_graph(graph, edit=title is None, title=title or "")
        self.catch_up()
        self.fits = fits + refit

    def handle(self, event: Event) -> None:
        with self.lock:
            self._apply(event)

    def _apply(self, event: Event) -> None:
        self.refusal = ""
        if event["type"] == "undo" and self.past:
            self.future.append(self.present)
            self.restore(self.past.pop())
        elif event["type"] == "redo" and self.future:
            self.past.append(self.present)
            self.restore(self.future.pop())
        elif event["type"] not in ("undo", "redo"):
            graph = self.present[0]
            try:
                result = edited(graph, event)
            except InputError as error:
                self.refusal = str(error)
                return
            if result != graph or event["type"] in ("move", "tidy", "mark"):
                self.change(result, refit=event["type"] == "tidy")

    def restore(self, state: State) -> None:
        graph, example, name = state
        self.fits += len(set(graph.nodes) ^ set(self.present[0].nodes)) > 2
        self.present = state
        if example is not None:
            self.workspace.load_example(example)
        self.workspace.set_graph(graph)
        if example is None and name:
            self.workspace.graph_id = name
        self.catch_up()


def editor() -> Editor:
    """This tab's editor, brought up to date with the workspace."""
    current = workspace()
    found: Editor = st.session_state.setdefault("draw.editor", Editor(current, (current.graph, current.example, "")))
    with found.lock:
        found.workspace = current
        found.catch_up()
    return found


def show_canvas(short: Iterable[tuple[str, int]], paths: Identification | None) -> None:
    """`short` gives each latent that lacks pure children, with how many. A question about an effect hides those."""
    state = editor()
    graph = state.present[0]
    looks = lit(graph, *((paths.causal, paths.biasing) if paths else (Paths(), Paths())))
    if not graph.marks and (flagged := {name: NodeStyle(color="orange", badge=f"+{n}") for name, n in short}):
        looks |= {"nodes": flagged, "legend": [("orange", "+n: needs n more pure children")]}
    looks["legend"][:0] = [("measured", "measured"), ("latent", "latent")]
    for edge, weight in graph.weights.items():
        looks["edges"][edge] = replace(looks["edges"][edge], label=f"{weight:g}")
    history = {"undo": bool(state.past), "redo": bool(state.future), "refusal": state.refusal}
    canvas(
        graph,
        key="draw",
        height=HEIGHT,
        **looks,
        plugin="editor",
        plugin_data=history | {"marks": list(graph.marks.items())},
        fit_token=state.fits,
        on_event=state.handle,
    )
