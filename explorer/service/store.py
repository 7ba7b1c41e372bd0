"""Where all work is kept: on the disk, and in memory whatever the disk may not or cannot take."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from explorer.service import database
from explorer.service.codec import Part
from explorer.service.config import MB, Config
from explorer.service.shelf import NoRoom, Record, Shelf, Standing, Visit
from explorer.service.spec import code_version

T = TypeVar("T")

DAY = 24 * 60 * 60
BIN_DAYS = 7
"""How long a deleted item can be brought back, unless the quota needs its room."""
SPARE_DAYS = 7
"""How long a result is kept that belongs to no run."""
_IN_MEMORY = 400 * MB
_IN_MEMORY_SPARE_SECONDS = 600


class Gone(LookupError):
    """A part is no longer in the store."""


class Store:
    """Every reason that it gives names a cause and a cure, and is worded to follow "because"."""

    def __init__(self, config: Config) -> None:
        self.config = config
        quotas = (_IN_MEMORY, _IN_MEMORY) if config.folder else (config.quota, config.own_quota)
        guests, own = (min(quota, _IN_MEMORY) for quota in quotas)
        self._memory = Shelf(replace(config, folder=None, quota=guests, own_quota=own, disk=_IN_MEMORY))
        self._disk: Shelf | None = None
        self.fault = ""
        """Why the file of saved work cannot be read, or cannot be read whole. It is not written while this holds."""
        self._unsaved: dict[str, dict[tuple[str, str], str]] = {}
        """By owner, the records that should be on the disk and are not, each with the reason."""
        self._writing = threading.RLock()
        self._open_disk()

    def put(
        self,
        owner: str,
        kind: str,
        name: str,
        content: Mapping[str, Any],
        parts: Mapping[str, Part] | None = None,
        deleted: float | None = None,
    ) -> None:
        """Write a record. If the disk refuses it, `trouble` says why. If memory does too, this raises `NoRoom`."""

        def write(shelf: Shelf) -> None:
            shelf.put(owner, kind, name, content, parts or {}, deleted)

        # While some of the owner's records wait in memory, `retry` must not write an older one over this.
        with self._writing if self._unsaved.get(owner) else contextlib.nullcontext():
            if reason := self._on_disk(write):
                self._unsaved.setdefault(owner, {})[kind, name] = reason
            if reason or not self.config.folder:
                write(self._memory)
            elif self._unsaved.get(owner, {}).pop((kind, name), None):
                self._memory.drop(owner, kind, name)

    def trouble(self, owner: str) -> str:
        """Why some of this owner's work is not on the disk, or nothing if it all is."""
        return self.fault or next(iter(self._unsaved.get(owner, {}).copy().values()), "")

    def retry(self) -> None:
        """Open the file if that had failed, and move to it what it had refused."""
        self._open_disk()
        for owner, unsaved in () if self.fault else self._unsaved.copy().items():
            for kind, name in unsaved.copy():
                with self._writing, contextlib.suppress(NoRoom, Gone):
                    if held := self._memory.records(owner=owner, kind=kind, name=name):
                        self.copy(held[0], deleted=held[0].deleted)
                    else:
                        unsaved.pop((kind, name), None)

    def records(self, limit: int = -1, **wanted: str) -> list[Record]:
        """The records with this `owner`, `kind`, `name` or `outcome`, newest first."""
        found: dict[tuple[str, str, str], Record] = {}
        for records in self._read(lambda shelf: shelf.records(limit, **wanted)):
            for record in records:
                found.setdefault((record.owner, record.kind, record.name), record)
        return sorted(found.values(), key=lambda record: -record.saved)

    def get(self, owner: str, kind: str, name: str) -> Record | None:
        return next(iter(self.records(owner=owner, kind=kind, name=name)), None)

    def part(self, digest: str) -> bytes:
        for data in self._read(lambda shelf: shelf.part(digest)):
            if data is not None:
                return data
        raise Gone(digest)

    def held(self, digests: Iterable[str]) -> dict[str, Part]:
        """Parts that are in the store already, for another record to name."""
        return {digest: partial(self.part, digest) for digest in digests}

    def copy(self, record: Record, *, kind: str = "", deleted: float | None = None, **changes: Any) -> None:
        """Write a record again, with changes to its content or as another kind."""
        content, parts = record.content | changes, self.held(record.parts)
        self.put(record.owner, kind or record.kind, record.name, content, parts, deleted)

    def set_deleted(self, owner: str, kind: str, name: str, deleted: bool) -> None:
        """If the disk refuses the change, the changed record waits in memory as any other does."""
        when = time.time() if deleted else None
        refused = self._everywhere(lambda shelf: shelf.set_deleted(owner, kind, name, when))
        if refused and (record := self.get(owner, kind, name)):
            with contextlib.suppress(NoRoom, Gone):
                self.copy(record, deleted=when)

    def drop(self, owner: str, kind: str, name: str) -> None:
        self._unsaved.get(owner, {}).pop((kind, name), None)
        self._everywhere(lambda shelf: shelf.drop(owner, kind, name))

    def visit(self, owner: str, standing: Standing) -> None:
        self._everywhere(lambda shelf: shelf.visit(owner, standing))

    def forget(self, owner: str) -> str:
        """Delete all of an owner's work. Gives the reason if any of it may still be on the disk."""
        with self._writing:
            self._open_disk()
            self._unsaved.pop(owner, None)
            return self._everywhere(lambda shelf: shelf.forget(owner))

    def used(self, owner: str) -> int:
        return sum(self._read(lambda shelf: shelf.used(owner)))

    def quota(self, owner: str) -> int:
        return [*self._read(lambda shelf: shelf.quota(owner))][-1]

    def local_owners(self, traces: Sequence[str] = ()) -> dict[str, Visit]:
        """Each owner who has a record and is no guest. Records of the kinds in `traces` do not count as work."""
        found = self._read(lambda shelf: shelf.local_owners(traces))
        return {owner: visit for owners in found for owner, visit in owners.items()}

    def sweep(self) -> None:
        now = time.time()
        self._everywhere(
            lambda shelf: shelf.sweep(
                unseen_since=now - self.config.days * DAY,
                deleted_before=now - BIN_DAYS * DAY,
                spare_before=now - (_IN_MEMORY_SPARE_SECONDS if shelf is self._memory else SPARE_DAYS * DAY),
                code=code_version(),
            )
        )

    def close(self) -> None:
        if self._unsaved:
            self.retry()
        for shelf in filter(None, (self._disk, self._memory)):
            shelf.close()

    def _open_disk(self) -> None:
        with self._writing:
            if not self.config.folder or (self._disk and self._disk.writable):
                return
            try:
                disk = Shelf(self.config)
                if not self._disk:
                    self._reconcile(disk)
                self._disk, self.fault = disk, ""
            except database.ERRORS as error:
                self.fault = database.reason_for(error)

    def _reconcile(self, disk: Shelf) -> None:
        """What was written while the file was shut could not know its contents, so it adds to them and drops none."""
        for new in [record for owner in self._unsaved.copy() for record in self._memory.records(owner=owner)]:
            for old in disk.records(owner=new.owner, kind=new.kind, name=new.name):
                both = {k: old.content.get(k, {}) | v for k, v in new.content.items() if isinstance(v, dict)}
                self._memory.put(new.owner, new.kind, new.name, new.content | both, self.held(new.parts))

    def _read(self, read: Callable[[Shelf], T]) -> Iterator[T]:
        """What memory answers, and then the disk."""
        yield read(self._memory)
        try:
            if self._disk:
                yield read(self._disk)
        except database.ERRORS as error:
            self._explain(error)

    def _on_disk(self, change: Callable[[Shelf], None]) -> str:
        """Make a change on the disk, if work is kept there. Gives the reason if it was refused."""
        try:
            if self._disk and not self.fault:
                change(self._disk)
        except NoRoom as error:
            return str(error)
        except database.ERRORS as error:
            return self._explain(error)
        return self.fault

    def _everywhere(self, change: Callable[[Shelf], None]) -> str:
        change(self._memory)
        return self._on_disk(change)

    def _explain(self, error: Exception) -> str:
        """A damaged file is still read where it can be, but writing to it could spread the damage."""
        if (reason := database.reason_for(error)) == database.DAMAGED:
            self.fault = reason
        return reason
