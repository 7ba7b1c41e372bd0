"""One browser's studies in the store. Each is saved as it changes, with its earlier versions."""

import contextlib
import dataclasses
import io
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import msgspec
import pandas as pd

from engine import InputError
from explorer.service import codec
from explorer.service.config import MB
from explorer.service.shelf import NoRoom, Record
from explorer.service.store import Gone, Store
from explorer.shell.library import Library
from explorer.study import Kept, Search, Study, StudyTable, Work
from explorer.study.names import unused
from explorer.study.study import Version

STUDY = "study"
KEPT_FILE = 20 * MB
_FRAMES = {"cells": "frame", "written": "written"}

_open: WeakKeyDictionary[Store, WeakValueDictionary[tuple[str, str], Kept]] = WeakKeyDictionary()
"""The studies that some tab has open, by owner and id."""
_opening = threading.RLock()


class Studies:
    def __init__(self, library: Library) -> None:
        self.library, self._open = library, _open.setdefault(library.store, WeakValueDictionary())

    def items(self, deleted: bool = False) -> list[Record]:
        return self.library.items(STUDY, deleted)

    def get(self, name: str) -> Kept | None:
        """The study with this id, or None if it is not there or was deleted."""
        with _opening:
            item = self.library.item(STUDY, name)
            if item and item.deleted:
                return None
            if kept := self._open.get((self.library.owner, name)):
                return kept
            try:
                return self._kept(self._read(item)) if item else None
            except (Gone, InputError):  # it names a sample table that the app no longer has
                return None

    def of_sample(self, name: str) -> Iterator[Kept]:
        """The studies of this sample table, the latest first."""
        saved = [item.name for item in self.items() if item.content["sample"] == name]
        return filter(None, map(self.get, dict.fromkeys([*saved, *self._unsaved(name)])))

    def sample(self, name: str, columns: Sequence[str] | None = None, search: Search = Search()) -> Kept:
        """The latest study of a sample table with these columns and this search, or else a new one."""
        new = sample_study(name, columns, search)
        with _opening:
            alike = (
                kept
                for kept in self.of_sample(name)
                if (kept.study.table.columns, kept.study.work.search) == (new.table.columns, search)
            )
            return next(alike, None) or self._kept(self._titled(new))

    def add(self, study: Study, file: bytes = b"") -> Kept:
        """Add a study, unless an identical one exists. A small `file` is kept, to be read again in other ways."""
        with _opening:
            shape = list(study.table.frame.shape)
            alike = (self.get(item.name) for item in self.items() if item.content["shape"] == shape)
            if there := next((kept for kept in alike if kept and _same(kept.study, study)), None):
                return there
            if self.get(study.id) or self.library.item(STUDY, study.id):
                study = Study(title=study.title, table=study.table, work=study.work, past=study.past)
            self._save(study := self._titled(study), file * (len(file) <= KEPT_FILE))
            return self._kept(study)

    def file(self, name: str) -> bytes | None:
        item = self.library.item(STUDY, name)
        return self.library.store.part(item.content["file"]) if item and item.content["file"] else None

    def private_names(self, current: Study) -> set[str]:
        """The names of the columns of all uploads. The `current` study is given too, as it may not have been saved."""
        records = self.library.store.records(owner=self.library.owner, kind=STUDY)
        return current.private_names.union(*(item.content["private"] for item in records))

    def close(self) -> None:
        """Stop saving the studies that are open."""
        with _opening:
            for key, kept in list(self._open.items()):
                if key[0] == self.library.owner:
                    kept.save = None
                    del self._open[key]

    def _unsaved(self, sample: str) -> list[str]:
        owner = self.library.owner
        return [
            key[1] for key, kept in list(self._open.items()) if (key[0], kept.study.table.sample) == (owner, sample)
        ]

    def _titled(self, study: Study) -> Study:
        return replace(study, title=unused(study.title, [item.content["title"] for item in self.items()]))

    def _kept(self, study: Study) -> Kept:
        kept = self._open[self.library.owner, study.id] = Kept(study, self._save)
        return kept

    def _save(self, study: Study, file: bytes = b"") -> None:
        versions = [*study.past, Version("", study.table, study.work)]
        tables = list(dict.fromkeys(version.table for version in versions))
        parts: dict[str, codec.Part] = {}
        body = msgspec.json.encode(
            {
                "tables": [_stored(table, parts) for table in tables],
                "versions": [(change, tables.index(table), work) for change, table, work in versions],
            }
        )
        earlier = self.library.item(STUDY, study.id)
        held = codec.digest(file) if file else earlier.content["file"] if earlier else ""
        parts |= {codec.digest(body): body} | ({held: file} if file else self.library.store.held([held] * bool(held)))
        private = sorted(study.private_names)
        content: dict[str, Any] = {"title": study.title, "sample": study.table.sample, "shape": study.table.frame.shape}
        content |= {"models": len(study.work.models), "private": private, "body": codec.digest(body), "file": held}
        # With no room even in memory the study stays in its tabs, and the store's `trouble` tells the user.
        with contextlib.suppress(NoRoom):
            self.library.put(STUDY, study.id, content, parts)

    def _read(self, item: Record) -> Study:
        body, frame = msgspec.json.decode(self.library.store.part(item.content["body"])), cache(self.frame)
        tables = [table_of(stored, frame) for stored in body["tables"]]
        *past, last = (
            Version(change, tables[at], msgspec.convert(work, Work)) for change, at, work in body["versions"]
        )
        return Study(title=item.content["title"], table=last.table, work=last.work, id=item.name, past=tuple(past))

    def frame(self, part: str) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(self.library.store.part(part)))


def sample_study(name: str, columns: Sequence[str] | None = None, search: Search = Search()) -> Study:
    table = StudyTable.from_sample(name)
    return Study.of(table if columns is None else table.with_columns(columns)).noted(search=search)


def _same(one: Study, other: Study) -> bool:
    return one.work == other.work and one.mark == other.mark


def _stored(table: StudyTable, parts: dict[str, codec.Part]) -> dict[str, Any]:
    """A table as JSON. Its cells are added to `parts`, as Parquet."""
    if table.sample:
        return {"sample": table.sample, "chosen": table.columns}
    fields = (field.name for field in dataclasses.fields(table) if field.name not in ("sample", *_FRAMES.values()))
    stored: dict[str, Any] = {"table": {name: getattr(table, name) for name in fields}}
    for role, field in _FRAMES.items():
        if (frame := getattr(table, field)) is not None:
            stored[role] = f"parquet-{codec.frame_digest(frame)}"
            parts[stored[role]] = partial(frame.to_parquet, compression="zstd")
    return stored


def table_of(stored: dict[str, Any], frame: Callable[[str], pd.DataFrame]) -> StudyTable:
    """The table that `_stored` wrote. `frame` reads a part."""
    if "sample" in stored:
        return StudyTable.from_sample(stored["sample"]).with_columns(stored["chosen"])
    fields: dict[str, Any] = {field: frame(stored[role]) for role, field in _FRAMES.items() if role in stored}
    fields |= {name: tuple(value) if isinstance(value, list) else value for name, value in stored["table"].items()}
    return StudyTable(**fields)
