"""Where all work is kept: on the disk, and in memory whatever the disk may not or cannot take."""

import contextlib
import sqlite3
import time
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from explorer.service.codec import Part
from explorer.service.config import MB, Config
from explorer.service.shelf import NoRoom, Record, Shelf
from explorer.service.spec import code_version

FILE = "work.sqlite"
DAY = 24 * 60 * 60
BIN_DAYS = 7
"""How long a deleted item can be brought back, unless the quota needs its room."""
SPARE_DAYS = 7
"""How long a result is kept that belongs to no run."""
_IN_MEMORY = 400 * MB
_IN_MEMORY_SPARE_SECONDS = 600
_DISK_ERRORS = (OSError, sqlite3.Error)


class Gone(LookupError):
    """A part is no longer in the store."""


class Store:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._memory = Shelf(None, _IN_MEMORY if config.folder else min(config.quota, _IN_MEMORY), _IN_MEMORY)
        self._disk: Shelf | None = None
        self._unopened = ""
        self._unsaved: dict[str, dict[tuple[str, str], str]] = {}
        """By owner, the records that should be on the disk and are not, each with the reason."""
        self._open_disk()

    @property
    def _shelves(self) -> list[Shelf]:
        return [self._memory, self._disk] if self._disk else [self._memory]

    def put(
        self, owner: str, kind: str, name: str, content: Mapping[str, Any], parts: Mapping[str, Part] | None = None
    ) -> None:
        """Write a record. If the disk refuses it, `trouble` says why. If memory does too, this raises `NoRoom`."""
        parts, reason = parts or {}, self._unopened
        if self._disk:
            try:
                self._disk.put(owner, kind, name, content, parts)
            except (*_DISK_ERRORS, NoRoom) as error:
                reason = _reason(error)
            else:
                if self._unsaved.get(owner, {}).pop((kind, name), None):
                    self._memory.drop(owner, kind, name)
                return
        if reason:
            self._unsaved.setdefault(owner, {})[kind, name] = reason
        self._memory.put(owner, kind, name, content, parts)

    def trouble(self, owner: str) -> str:
        """Why some of this owner's work is not on the disk, or nothing if it all is."""
        return self._unopened or next(iter(self._unsaved.get(owner, {}).copy().values()), "")

    def retry(self) -> None:
        """Move to the disk what it refused, if it now has room."""
        self._open_disk()
        for owner, unsaved in self._unsaved.copy().items() if self._disk else ():
            for kind, name in unsaved.copy():
                if held := self._memory.records(owner=owner, kind=kind, name=name):
                    self.copy(held[0], deleted=held[0].deleted)
                else:
                    unsaved.pop((kind, name), None)

    def records(self, limit: int = -1, **wanted: str) -> list[Record]:
        """The records with this `owner`, `kind`, `name` or `outcome`, newest first."""
        found: dict[tuple[str, str, str], Record] = {}
        for shelf in self._shelves:
            with contextlib.suppress(*_DISK_ERRORS):
                for record in shelf.records(limit, **wanted):
                    found.setdefault((record.owner, record.kind, record.name), record)
        return sorted(found.values(), key=lambda record: -record.saved)

    def get(self, owner: str, kind: str, name: str) -> Record | None:
        return next(iter(self.records(owner=owner, kind=kind, name=name)), None)

    def part(self, digest: str) -> bytes:
        for shelf in self._shelves:
            with contextlib.suppress(*_DISK_ERRORS):
                if (data := shelf.part(digest)) is not None:
                    return data
        raise Gone(digest)

    def held(self, digests: Iterable[str]) -> dict[str, Part]:
        """Parts that are in the store already, for another record to name."""
        return {digest: partial(self.part, digest) for digest in digests}

    def copy(self, record: Record, *, kind: str = "", deleted: float | None = None, **changes: Any) -> None:
        """Write a record again, with changes to its content or as another kind."""
        self.put(record.owner, kind or record.kind, record.name, record.content | changes, self.held(record.parts))
        if deleted:
            self.set_deleted(record.owner, record.kind, record.name, True)

    def set_deleted(self, owner: str, kind: str, name: str, deleted: bool) -> None:
        self._everywhere("set_deleted", owner, kind, name, time.time() if deleted else None)

    def drop(self, owner: str, kind: str, name: str) -> None:
        self._unsaved.get(owner, {}).pop((kind, name), None)
        self._everywhere("drop", owner, kind, name)

    def visit(self, owner: str) -> None:
        self._everywhere("visit", owner)

    def forget(self, owner: str) -> str:
        """Delete all of an owner's work. Gives the reason if the disk would not have it deleted."""
        self._unsaved.pop(owner, None)
        return self._everywhere("forget", owner)

    def used(self, owner: str) -> int:
        with contextlib.suppress(*_DISK_ERRORS):
            return sum(shelf.used(owner) for shelf in self._shelves)
        return 0

    def sweep(self) -> None:
        now = time.time()
        for shelf in self._shelves:
            with contextlib.suppress(*_DISK_ERRORS):
                shelf.sweep(
                    unseen_since=now - self.config.days * DAY,
                    deleted_before=now - BIN_DAYS * DAY,
                    spare_before=now - (_IN_MEMORY_SPARE_SECONDS if shelf is self._memory else SPARE_DAYS * DAY),
                    code=code_version(),
                )

    def close(self) -> None:
        self._everywhere("close")

    def _open_disk(self) -> None:
        if self.config.folder and not self._disk:
            try:
                self._disk, self._unopened = Shelf(self.config.folder / FILE, self.config.quota, self.config.disk), ""
            except _DISK_ERRORS as error:
                self._unopened = _reason(error)

    def _everywhere(self, method: str, *values: object) -> str:
        reason = ""
        for shelf in self._shelves:
            try:
                getattr(shelf, method)(*values)
            except _DISK_ERRORS as error:
                reason = _reason(error)
        return reason


def _reason(error: Exception) -> str:
    if isinstance(error, NoRoom):
        return str(error)
    return f"the server's disk is full or cannot be written ({getattr(error, 'strerror', None) or error})"
