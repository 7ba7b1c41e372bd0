"""Everything that one browser tab has chosen. A link or a saved file is this, written out."""

import copy
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from engine import Graph, InputError, samples
from explorer.study import Kept, Search, Study, StudyTable
from explorer.text import plain

DEFAULT_EXAMPLE = "case2"
DEFAULT_TABLE = "holzinger_swineford"


@dataclass(eq=False)
class Workspace:
    """The current graph and study, and every page's settings. Change the graph through its methods."""

    graph: Graph = field(default_factory=lambda: samples.example(DEFAULT_EXAMPLE).graph)
    example: str | None = DEFAULT_EXAMPLE
    """The graph's name among the examples; None for the user's own."""
    own_graph: Graph | None = None
    """The user's latest own graph, kept while they look at an example."""
    kept: Kept = field(default_factory=lambda: Kept(Study.of(StudyTable.from_sample(DEFAULT_TABLE))))
    auxiliaries: tuple[str, ...] | None = None
    """The observed sources chosen for training; None leaves the choice to the selection."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Values by `Setting.name`. They may come from a link or a file, so `Setting` checks each as it reads it."""
    graph_settings: set[str] = field(default_factory=set)
    """The settings, such as the current step, that mean nothing on another graph."""
    chosen: bool = False
    """Whether the user has picked or changed a graph."""
    graph_id: str = field(default_factory=lambda: secrets.token_hex(6))
    """Which of the graphs in "My work" `own_graph` is."""
    graph_title: str = ""
    """What to call it there, if it is new."""
    missing: str | None = None
    """The id of a study that was asked for and is not there. While it is set, no page may show `study`."""
    runs: dict[str, list[str]] = field(default_factory=dict)
    """The keys of the runs that were started under each name, the latest last."""

    def __post_init__(self) -> None:
        if self.example is None or not self.graph.same_model(samples.example(self.example).graph):
            self.example, self.own_graph, self.chosen = None, self.graph, True

    @property
    def study(self) -> Study:
        return self.kept.study

    @property
    def table(self) -> StudyTable:
        return self.study.table

    def __copy__(self) -> "Workspace":
        """A copy that later changes do not affect, except for changes to its study."""
        changeable = {name: copy.deepcopy(getattr(self, name)) for name in ("settings", "graph_settings", "runs")}
        twin = object.__new__(Workspace)
        vars(twin).update(vars(self) | changeable)
        return twin

    @property
    def untouched(self) -> bool:
        """Whether it holds nothing that a new tab would not."""
        default = self.table is StudyTable.from_sample(DEFAULT_TABLE) and self.study.work.search == Search()
        changed = self.chosen or self.settings or self.runs or self.missing or self.study.past
        return default and self.auxiliaries is None and not changed

    def suggest(self, name: str) -> None:
        """Show a page's own first example, until the user has made a choice that other pages should follow."""
        self.chosen = self.chosen or self.auxiliaries is not None
        if not self.chosen:
            self.graph, self.example = samples.example(name).graph, name

    def set_graph(self, graph: Graph, *, edit: bool = False, title: str = "") -> None:
        """Make this the current graph. With nodes only moved, it is still the same example.

        An `edit` of the user's own graph changes it in "My work". Any other graph is added there, under `title`.
        """
        editing = edit and self.example is None and self.graph.same_model(self.own_graph)
        if not graph.same_model(self.graph):
            self.example = None
        if graph != self.graph:
            self.auxiliaries = None
            for name in self.graph_settings:
                self.settings.pop(name, None)
        self.graph, self.chosen = graph, True
        if self.example is None:
            if not editing and not graph.same_model(self.own_graph):
                self.graph_id, self.graph_title = secrets.token_hex(6), title
            self.own_graph = graph

    def load_example(self, name: str) -> None:
        own = self.own_graph, self.graph_id
        self.set_graph(samples.example(name).graph)
        self.example, (self.own_graph, self.graph_id) = name, own

    def open(self, kept: Kept) -> None:
        self.kept, self.missing = kept, None


_held: ContextVar[Workspace | None] = ContextVar("workspace", default=None)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Within this block, `workspace` avoids the session state, where Streamlit may stop a run
    halfway through a change.
    """
    token = _held.set(workspace())
    try:
        yield
    finally:
        _held.reset(token)


def workspace() -> Workspace:
    """This tab's workspace."""
    if (held := _held.get()) is not None:
        return held
    if "workspace" not in st.session_state:
        st.session_state["workspace"] = Workspace()
    current: Workspace = st.session_state["workspace"]
    return current


def change_study(how: Callable[..., Study], *arguments: Any, **parts: Any) -> None:
    """Make the current study `how(study, ...)`. A change that it refuses is explained."""
    try:
        workspace().kept.change(lambda study: how(study, *arguments, **parts))
    except InputError as error:
        st.toast(plain(error))


def replace_workspace(new: Workspace) -> None:
    vars(workspace()).update(vars(new))
