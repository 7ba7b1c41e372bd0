"""Everything that one browser tab has chosen. A link or a saved file is this, written out."""

import copy
import hashlib
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd
import streamlit as st
from cachetools.func import lru_cache

from engine import Diagnostic, Graph, InputError, samples
from engine.core import quoted
from engine.formats import Column, Origin, Table

DEFAULT_EXAMPLE = "case2"
DEFAULT_TABLE = "holzinger_swineford"
CODING = ("missing", "answers", "types", "roles", "ranges")
"""The keywords of `read_table` that can be changed without the file."""
LASTING: set[str] = set()
"""The names of the settings that are declared `lasting`."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """A table, and the columns chosen from it. Nothing may change `frame` in place."""

    name: str
    frame: pd.DataFrame
    columns: tuple[str, ...]
    labels: Mapping[str, str] = field(default_factory=dict)
    """Longer names for some columns."""
    notes: tuple[str, ...] = ()
    """What was assumed in reading it."""
    sample: str | None = None
    """Its name among the sample tables; None for an upload."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    """The keywords with which `read_table` read an upload."""
    written: pd.DataFrame | None = None
    origins: Mapping[str, Origin] = field(default_factory=dict)
    """Both as in `Table`."""
    cautions: tuple[str, ...] = ()
    """Those of the notes that put any result in doubt."""

    @staticmethod
    def from_table(name: str, table: Table, reading: Mapping[str, Any]) -> "Dataset":
        return Dataset(
            name=name,
            frame=table.full,
            columns=table.chosen,
            labels=table.labels,
            notes=tuple(map(str, table.assumed)),
            reading=dict(reading),
            written=table.written,
            origins=table.origins,
            cautions=tuple(str(note) for note in table.warnings if note in table.assumed),
        )

    @staticmethod
    @lru_cache(maxsize=None)
    def from_sample(name: str) -> "Dataset":
        found = samples.table(name)
        return Dataset(name=found.title, frame=found.frame, columns=found.columns, labels=found.labels, sample=name)

    def with_columns(self, columns: Iterable[str]) -> "Dataset":
        """The same table with other columns chosen."""
        wanted = tuple(columns)
        if unknown := [name for name in wanted if name not in self.frame]:
            raise InputError(f"'{self.name}' has no column {quoted(unknown)}. Choose among {quoted(self.frame, 20)}.")
        return self if wanted == self.columns else replace(self, columns=wanted)

    def _coded(self, reading: Mapping[str, Any]) -> Table:
        cells = self.frame.copy(deep=False)
        for name, column in () if self.written is None else self.written.items():
            cells[name] = column
        notes = (Diagnostic(note, "file", "warning" if note in self.cautions else "note") for note in self.notes)
        return Table.from_cells(cells, self.origins, notes, **{key: reading[key] for key in CODING if key in reading})

    @cached_property
    def described(self) -> Table:
        """The dataset that the engine takes, with all that there is to say of it."""
        return replace(self._coded(self.reading), chosen=self.columns)

    def role(self, column: Column) -> str:
        return "item" if column.name in self.columns else "unused" if column.role == "item" else column.role

    def with_role(self, role: str) -> list[str]:
        return [column.name for column in self.described.columns if self.role(column) == role]

    @property
    def gap_codes(self) -> Mapping[str, Sequence[str]]:
        """By the column's name, and under "*" for all."""
        codes = self.reading.get("missing", {})
        return codes if isinstance(codes, Mapping) else {"*": codes}

    def recoded(self, **changes: Mapping[str, Any]) -> "Dataset":
        """The same table with some of `CODING` changed, by column. None takes a setting back."""
        reading = dict(self.reading) | {"missing": self.gap_codes}
        for key, change in {"missing": {}, **changes}.items():
            if own := {name: value for name, value in {**reading.pop(key, {}), **change}.items() if value}:
                reading[key] = own["*"] if own.keys() == {"*"} else own
        # Only `columns` says which are items, so that no stored role stands in the way of a later change of type.
        table = self._coded(reading)
        if "roles" in reading:
            reading["roles"] = {name: role for name, role in reading["roles"].items() if role != "item"}
            reading = {key: value for key, value in reading.items() if value != {}}
        new = Dataset.from_table(self.name, self.rechosen(table), reading)
        return replace(new, labels=self.labels)

    def rechosen(self, table: Table) -> Table:
        """In another reading, a column that was usable stays as the user had it. One that has become so is chosen."""
        before = {column.name for column in self.described.columns if column.usable}
        usable = (column for column in table.columns if column.usable)
        return table.choose(c.name for c in usable if (c.name in self.columns if c.name in before else c.suggested))

    @cached_property
    def numbers(self) -> pd.DataFrame:
        """The chosen columns that can be drawn as numbers, in the rows that count."""
        data = self.described.counted()
        return data.numbers(data.numeric).frame

    @cached_property
    def _cells(self) -> bytes:
        digest = hashlib.sha256(repr(list(self.frame.columns)).encode())
        digest.update(pd.util.hash_pandas_object(self.frame, index=False).to_numpy().tobytes())
        return digest.digest()

    @property
    def fingerprint(self) -> str:
        """Equal for equal cells, chosen columns, and types and roles that the user has set."""
        settings = [self.reading[key] for key in ("types", "roles", "ranges") if key in self.reading]
        return hashlib.sha256(
            self._cells + repr(self.columns).encode() + "".join(map(repr, settings)).encode()
        ).hexdigest()

    @property
    def id(self) -> str:
        """What links and "My work" call an upload. It gives nothing of the table away."""
        return hashlib.sha256(self._cells + self.name.encode()).hexdigest()[:12]


@dataclass(eq=False)
class Workspace:
    """The current graph and table, and every page's settings. Change the graph through its methods."""

    graph: Graph = field(default_factory=lambda: samples.example(DEFAULT_EXAMPLE).graph)
    example: str | None = DEFAULT_EXAMPLE
    """The graph's name among the examples; None for the user's own."""
    own_graph: Graph | None = None
    """The user's latest own graph, kept while they look at an example."""
    table: Dataset = field(default_factory=lambda: Dataset.from_sample(DEFAULT_TABLE))
    own_table: Dataset | None = None
    """The user's latest upload, kept while they look at a sample table."""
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
    """The id of an upload that was asked for and is not there. While it is set, no page may show `table`."""
    runs: dict[str, list[str]] = field(default_factory=dict)
    """The keys of the runs that were started under each name, the latest last."""

    def __post_init__(self) -> None:
        if self.example is None or self.graph != samples.example(self.example).graph:
            self.example, self.own_graph, self.chosen = None, self.graph, True
        if self.table.sample is None:
            self.own_table = self.table

    def __copy__(self) -> "Workspace":
        """A copy that later changes leave alone."""
        changeable = {name: copy.deepcopy(getattr(self, name)) for name in ("settings", "graph_settings", "runs")}
        twin = object.__new__(Workspace)
        vars(twin).update(vars(self) | changeable)
        return twin

    @property
    def untouched(self) -> bool:
        """Whether it holds nothing that a new tab would not."""
        default = self.table is Dataset.from_sample(DEFAULT_TABLE) and self.auxiliaries is None
        return default and not (self.chosen or self.settings.keys() - LASTING or self.runs or self.missing)

    def suggest(self, name: str) -> None:
        """Show a page's own first example, until the user has made a choice that other pages should follow."""
        self.chosen = self.chosen or self.auxiliaries is not None
        if not self.chosen:
            self.graph, self.example = samples.example(name).graph, name

    def set_graph(self, graph: Graph, *, edit: bool = False, title: str = "") -> None:
        """Make this the current graph. With nodes only moved, it is still the same example.

        An `edit` of the user's own graph changes it in "My work". Any other graph is added there, under `title`.
        """
        editing = edit and self.example is None and self.graph == self.own_graph
        if graph != self.graph:
            self.example = self.auxiliaries = None
            for name in self.graph_settings:
                self.settings.pop(name, None)
        self.graph, self.chosen = graph, True
        if self.example is None:
            if not editing and graph != self.own_graph:
                self.graph_id, self.graph_title = secrets.token_hex(6), title
            self.own_graph = graph

    def load_example(self, name: str) -> None:
        own = self.own_graph, self.graph_id
        self.set_graph(samples.example(name).graph)
        self.example, (self.own_graph, self.graph_id) = name, own

    def set_table(self, table: Dataset) -> None:
        self.table, self.missing = table, None
        if table.sample is None:
            self.own_table = table


_held: ContextVar[Workspace | None] = ContextVar("workspace", default=None)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Here `workspace` avoids the session state, where Streamlit may stop a run halfway through a change."""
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


def replace_workspace(new: Workspace) -> None:
    vars(workspace()).update(vars(new))
