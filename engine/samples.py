"""The example graphs and tables that ship with the package, as sample_data/catalogue.toml lists them."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.formats import parse_graph

__all__ = ["FOLDER", "Kind", "example", "examples", "table", "tables", "withdrawn"]

Kind = Literal["discovery", "crl"]

# A wheel holds the folder inside the package; a clone has it beside the package.
_PACKAGED = Path(__file__).parent / "sample_data"
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[1] / "sample_data"


@dataclass(frozen=True, kw_only=True)
class Example:
    """A graph, and a line on what it teaches. In those of kind "crl", a latent node is an unobserved source."""

    name: str
    kind: Kind
    title: str
    teaches: str

    @cached_property
    def graph(self) -> Graph:
        return parse_graph((FOLDER / "graphs" / f"{self.name}.dag").read_text(encoding="utf-8"))


@dataclass(frozen=True, kw_only=True)
class SampleTable:
    """A table, with the columns that are usually analysed and their real names."""

    name: str
    title: str
    about: str
    credit: str
    columns: tuple[str, ...]
    labels: Mapping[str, str]
    group: str | None
    """A column that splits the rows into groups worth comparing."""
    model: Graph | None
    """The textbook model."""
    reported: Graph | None = None
    """What the PO-LiNGAM paper reports for it."""
    reproduction: str = ""
    """Whether that could be reproduced."""
    tiers: tuple[tuple[str, ...], ...] = ()
    """The order in which its columns were measured."""
    question: tuple[str, str] = ("", "")
    """The cause and the outcome that it is known for."""
    kinds: tuple[str, str] = ("hidden causes", "columns")
    """What its field calls its latents and its columns."""
    remarks: Mapping[str, str] = field(default_factory=dict)
    """What a reader should know of some columns, to understand what is found."""
    sequel: tuple[str, str] | None = None
    """Another sample table, after the question that leads to it."""

    @property
    def path(self) -> Path:
        return FOLDER / "tables" / f"{self.name}.csv"

    @property
    def frame(self) -> pd.DataFrame:
        """Every column, read afresh."""
        return pd.read_csv(self.path)


@dataclass(frozen=True, kw_only=True)
class Withdrawn:
    """A table that earlier versions had, so that saved work and programs may still name it."""

    name: str
    title: str
    address: str
    columns: tuple[str, ...]
    successor: str

    @property
    def notice(self) -> str:
        return (
            f"The sample table '{self.name}' ({self.title}) was withdrawn, and is no longer part of Hidden Causes. "
            f"Its data can be had from the UCI Machine Learning Repository, at {self.address} "
            f"(here its columns were called {quoted(self.columns)}). "
            f"The sample '{self.successor}' ({table(self.successor).title}) teaches the same with other data."
        )


@cache
def _catalogue() -> dict[str, Any]:
    return tomllib.loads((FOLDER / "catalogue.toml").read_text(encoding="utf-8"))


@cache
def examples(kind: Kind | None = None) -> tuple[Example, ...]:
    """The example graphs of one kind, or all of them."""
    if kind is not None:
        return tuple(found for found in examples() if found.kind == kind)
    return tuple(Example(**entry) for entry in _catalogue()["graph"])


def example(name: str) -> Example:
    """The example graph of this name."""
    known = {found.name: found for found in examples()}
    if name not in known:
        raise InputError(f"There is no example graph called '{name}'. Choose among {quoted(known, 30)}.")
    return known[name]


@cache
def tables() -> tuple[SampleTable, ...]:
    """The sample tables."""
    return tuple(
        SampleTable(
            **{key: entry[key] for key in ("name", "title", "about", "credit")},
            columns=tuple(entry["columns"]),
            labels=entry.get("labels", {}),
            group=entry.get("group"),
            model=parse_graph(entry["model"]) if "model" in entry else None,
            reported=parse_graph(entry["reported"]) if "reported" in entry else None,
            reproduction=entry.get("reproduction", ""),
            tiers=tuple(map(tuple, entry.get("tiers", ()))),
            question=(entry.get("cause", ""), entry.get("outcome", "")),
            kinds=tuple(entry.get("kinds", SampleTable.kinds)),
            remarks=entry.get("remarks", {}),
            sequel=tuple(entry["sequel"]) if "sequel" in entry else None,
        )
        for entry in _catalogue()["table"]
    )


def withdrawn() -> dict[str, Withdrawn]:
    """The tables that were withdrawn, by name."""
    entries = _catalogue()["withdrawn"]
    return {entry["name"]: Withdrawn(**entry | {"columns": tuple(entry["columns"])}) for entry in entries}


def table(name: str) -> SampleTable:
    """The sample table of this name."""
    if gone := withdrawn().get(name):
        raise InputError(gone.notice)
    known = {found.name: found for found in tables()}
    if name not in known:
        raise InputError(f"There is no sample table called '{name}'. Choose among {quoted(known, 30)}.")
    return known[name]
