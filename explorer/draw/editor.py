"""The canvas and the text pane, which show one graph and share one history."""

import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import streamlit as st

from engine import Graph, InputError
from engine.formats import to_dagitty
from explorer.canvas import NodeStyle, canvas
from explorer.components import Event
from explorer.draw.edits import edited
from explorer.pickers import example_picker
from explorer.workspace import Workspace, workspace

UNDO_STEPS = 200
HEIGHT = "max(420px, calc(100vh - 175px))"

State = tuple[Graph, str | None]
"""A graph, and its name among the examples."""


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
    text_version: int = 0
    menu_version: int = 0
    """Parts of the keys of the text pane and the example menu, raised when an edit rewrites those widgets. In a burst
    of gestures the browser sends their old values again, which under the same key would count as the user's change."""
    lock: threading.Lock = field(default_factory=threading.Lock)
    """A rerun may begin while the one before it still handles a gesture."""

    def catch_up(self) -> None:
        current = self.workspace
        if not _same(current.graph, self.present[0]):
            self.past.append(self.present)
            self.future.clear()
            self.fits += 1
            self.refusal = ""
        self.present = current.graph, current.example
        if self.text_of != current.graph:
            self.write_text()

    def write_text(self) -> None:
        self.text_of = self.present[0]
        self.text_version += 1
        self.text = to_dagitty(self.text_of, positions=False)

    def change(self, graph: Graph, *, refit: bool = False) -> None:
        fits = self.fits
        self.workspace.set_graph(graph)
        self.menu_version += self.workspace.example != self.present[1]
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
            if result != graph or event["type"] in ("move", "tidy"):
                self.change(result, refit=event["type"] == "tidy")

    def restore(self, state: State) -> None:
        graph, example = state
        self.fits += len(set(graph.nodes) ^ set(self.present[0].nodes)) > 2
        self.menu_version += example != self.present[1]
        self.present = state
        if example is not None:
            self.workspace.load_example(example)
        self.workspace.set_graph(graph)
        self.catch_up()


def _same(a: Graph, b: Graph) -> bool:
    return a == b and a.positions == b.positions


def editor() -> Editor:
    """This tab's editor, brought up to date with the workspace."""
    current = workspace()
    found: Editor = st.session_state.setdefault("draw.editor", Editor(current, (current.graph, current.example)))
    with found.lock:
        found.workspace = current
        found.catch_up()
    return found


def show_examples() -> None:
    state = editor()
    version = state.menu_version

    def ignore_if_replaced() -> None:
        if version != state.menu_version:
            state.restore(state.present)

    example_picker(key=f"draw.example.{version}", collapsed=True, then=ignore_if_replaced)


def show_canvas(short: Iterable[tuple[str, int]]) -> None:
    """`short` gives each latent that lacks pure children, with how many."""
    state = editor()
    flagged = {name: NodeStyle(color="orange", badge=f"+{missing}") for name, missing in short}
    legend = [("measured", "measured"), ("latent", "latent")]
    canvas(
        state.present[0],
        key="draw",
        height=HEIGHT,
        nodes=flagged,
        legend=legend + [("orange", "+n: needs n more pure children")] * bool(flagged),
        plugin="editor",
        plugin_data={"undo": bool(state.past), "redo": bool(state.future), "refusal": state.refusal},
        fit_token=state.fits,
        on_event=state.handle,
    )
