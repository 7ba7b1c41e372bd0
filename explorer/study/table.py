"""A study's table: its cells, how they were read, and the columns in use."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd
from cachetools.func import lru_cache

from engine import Diagnostic, InputError, samples
from engine.core import quoted
from engine.formats import Column, Origin, Table
from engine.sem import MAX_GROUPS

CODING = ("missing", "answers", "types", "roles", "ranges")
"""The keywords of `read_table` that can be changed without the file."""


@dataclass(frozen=True, kw_only=True, eq=False)
class StudyTable:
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
    def from_table(name: str, table: Table, reading: Mapping[str, Any]) -> "StudyTable":
        return StudyTable(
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
    def from_sample(name: str) -> "StudyTable":
        """A withdrawn sample has its columns and no rows, so that the work on it can still be read and saved."""
        if gone := samples.withdrawn().get(name):
            frame = pd.DataFrame(columns=list(gone.columns), dtype=float)
            return StudyTable(name=gone.title, frame=frame, columns=gone.columns, sample=name)
        found = samples.table(name)
        return StudyTable(name=found.title, frame=found.frame, columns=found.columns, labels=found.labels, sample=name)

    @property
    def withdrawn(self) -> str:
        """What to tell the user, if this is a sample that the app no longer has. No page may then show it."""
        gone = samples.withdrawn().get(self.sample or "")
        return gone.notice if gone else ""

    def with_columns(self, columns: Iterable[str]) -> "StudyTable":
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

    @cached_property
    def group_columns(self) -> list[str]:
        """The columns that could split the rows, those with that role first."""
        usual = [samples.table(self.sample).group] if self.sample else self.with_role("group")
        aside = [*self.with_role("id"), *self.with_role("weight")]
        few = (str(name) for name, count in self.described.full.nunique().items() if 2 <= count <= MAX_GROUPS)
        return sorted((name for name in few if name not in aside), key=lambda n: (n not in usual, n in self.columns))

    @property
    def is_matrix(self) -> bool:
        return self.described.matrix is not None

    @property
    def gap_codes(self) -> Mapping[str, Sequence[str]]:
        """By the column's name, and under "*" for all."""
        codes = self.reading.get("missing", {})
        return codes if isinstance(codes, Mapping) else {"*": codes}

    def recoded(self, **changes: Mapping[str, Any]) -> "StudyTable":
        """The same table with some of `CODING` changed, by column. None takes a setting back."""
        reading = dict(self.reading) | {"missing": self.gap_codes}
        for key, change in {"missing": {}, **changes}.items():
            if own := {name: value for name, value in {**reading.pop(key, {}), **change}.items() if value}:
                reading[key] = own["*"] if own.keys() == {"*"} else own
        # Only `columns` says which columns are items, so that no stored role blocks a later change of type.
        table = self._coded(reading)
        if "roles" in reading:
            reading["roles"] = {name: role for name, role in reading["roles"].items() if role != "item"}
            reading = {key: value for key, value in reading.items() if value != {}}
        new = StudyTable.from_table(self.name, self.rechosen(table), reading)
        return replace(new, labels=self.labels)

    def rechosen(self, table: Table) -> Table:
        """Choose the columns of a new reading. One that was usable keeps the user's choice, and one that has become
        usable is chosen.
        """
        before = {column.name for column in self.described.columns if column.usable}
        usable = (column for column in table.columns if column.usable)
        return table.choose(c.name for c in usable if (c.name in self.columns if c.name in before else c.suggested))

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
        """Equal for equal cells under one name. It gives nothing of the table away."""
        return hashlib.sha256(self._cells + self.name.encode()).hexdigest()[:12]
