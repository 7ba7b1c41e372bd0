"""One SQLite database of records. A record is a JSON object with an owner, and names the parts that it needs.

Each change is one transaction, so a killed server leaves a record as it was or as it became, and never in between.
"""

import contextlib
import enum
import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.service import database
from explorer.service.codec import Part, made
from explorer.service.config import MB, Config

RESULT, SUMMARY, RUN = "result", "summary", "run"
"""A result can be computed again, so it is deleted when room is short, unless it belongs to a run of the same name."""


def _has(kind: str) -> str:
    """SQL for whether a record's owner has one of this kind with the same name."""
    same = "(other.owner, other.name) = (records.owner, records.name)"
    return f"EXISTS (SELECT 1 FROM records AS other WHERE {same} AND other.kind = '{kind}')"


_SPARE = f"kind = '{RESULT}' AND NOT {_has(RUN)}"
_FILTERS = {"owner": "owner", "kind": "kind", "name": "name", "outcome": "json_extract(content, '$.outcome')"}
_COLUMNS = "id, owner, kind, name, saved, deleted, content"


class Standing(enum.IntEnum):
    """How near an owner is to the account that runs the server. Only a guest's work expires."""

    GUEST = 0
    LOCAL = 1
    """A browser on this computer, while the app serves no class."""
    KEYHOLDER = 2
    """A browser that has opened the address which the command gives to the person who started it."""


class Visit(NamedTuple):
    has_work: bool
    standing: Standing
    seen: float


class NoRoom(Exception):
    """A quota would be passed. The message names it and the cure, and is worded to follow "because"."""


@dataclass(frozen=True)
class Record:
    owner: str
    kind: str
    name: str
    saved: float
    deleted: float | None
    """When it was put in the bin."""
    content: dict[str, Any]
    parts: tuple[str, ...]


class Shelf:
    """It lives in memory if `config` has no folder."""

    def __init__(self, config: Config) -> None:
        self._config, self._lock = config, threading.RLock()
        self._db, self.writable = database.connect(config.folder)
        # Version 1 of the file did not record owners' standing.
        self._standing = f"coalesce(standing, {Standing.GUEST if config.for_class else Standing.LOCAL:d})"

    def put(
        self,
        owner: str,
        kind: str,
        name: str,
        content: Mapping[str, Any],
        parts: Mapping[str, Part],
        deleted: float | None = None,
    ) -> None:
        # A large table takes a while to write out, and others need not wait for that.
        ready = {digest: part if self._has(digest) else made(part) for digest, part in parts.items()}
        with self._transaction() as db:
            self._see(owner, None)
            quota = self.quota(owner)
            (record,) = db.execute(
                """INSERT INTO records (owner, kind, name, saved, content, deleted) VALUES (?, ?, ?, ?, ?, ?)
                ON CONFLICT (owner, kind, name) DO UPDATE
                SET saved = excluded.saved, content = excluded.content, deleted = excluded.deleted RETURNING id""",
                (owner, kind, name, time.time(), json.dumps(content), deleted),
            ).fetchall()[0]
            before = set(self._parts_of(record))
            for digest in ready.keys() - before:
                if not self._has(digest):
                    data = made(ready[digest])
                    if len(data) > quota:
                        raise _over(quota)
                    db.execute("INSERT INTO parts VALUES (?, ?, ?)", (digest, len(data), data))
                db.execute("INSERT INTO uses VALUES (?, ?)", (record, digest))
            db.executemany("DELETE FROM uses WHERE record = ? AND digest = ?", ((record, d) for d in before - {*ready}))
            self._make_room(owner, record)

    def records(self, limit: int = -1, **wanted: str) -> list[Record]:
        """The records with this `owner`, `kind`, `name` or `outcome`, newest first."""
        where = " AND ".join(f"{_FILTERS[column]} = :{column}" for column in wanted)
        query = f"SELECT {_COLUMNS} FROM records WHERE {where} ORDER BY saved DESC LIMIT {limit:d}"
        with self._lock:
            rows = self._db.execute(query, wanted)
            return [
                Record(owner, kind, name, saved, deleted, json.loads(content), self._parts_of(record))
                for record, owner, kind, name, saved, deleted, content in rows.fetchall()
            ]

    def part(self, digest: str) -> bytes | None:
        with self._lock:
            row = self._db.execute("SELECT data FROM parts WHERE digest = ?", (digest,)).fetchone()
        return bytes(row[0]) if row else None

    def used(self, owner: str) -> int:
        with self._lock:
            (size,) = self._db.execute(
                """SELECT (SELECT total(length(content)) FROM records WHERE owner = :owner) + total(size) FROM parts
                WHERE digest IN (SELECT digest FROM uses JOIN records ON record = id WHERE owner = :owner)""",
                {"owner": owner},
            ).fetchone()
        return int(size)

    def quota(self, owner: str) -> int:
        with self._lock:
            query = f"SELECT {self._standing} FROM (SELECT max(standing) AS standing FROM owners WHERE owner = ?)"
            (standing,) = self._db.execute(query, (owner,)).fetchone()
        return self._config.quota if standing == Standing.GUEST else self._config.own_quota

    def local_owners(self, traces: Sequence[str]) -> dict[str, Visit]:
        query = f"""SELECT owner, max(kind NOT IN ({", ".join("?" * len(traces))})), {self._standing}, seen
        FROM owners JOIN records USING (owner) WHERE {self._standing} != {Standing.GUEST:d} GROUP BY owner"""
        with self._lock:
            return {owner: Visit(*visit) for owner, *visit in self._db.execute(query, traces)}

    def set_deleted(self, owner: str, kind: str, name: str, when: float | None) -> None:
        with self._transaction() as db:
            db.execute(
                "UPDATE records SET deleted = ? WHERE (owner, kind, name) = (?, ?, ?)", (when, owner, kind, name)
            )

    def drop(self, owner: str, kind: str, name: str) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM records WHERE (owner, kind, name) = (?, ?, ?)", (owner, kind, name))

    def visit(self, owner: str, standing: Standing) -> None:
        with self._transaction():
            self._see(owner, standing)

    def forget(self, owner: str) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM owners WHERE owner = ?", (owner,))
        self._wipe_log()

    def sweep(self, *, unseen_since: float, deleted_before: float, spare_before: float, code: str) -> None:
        """Drop the work of guests who have not come back, the old part of the bin, and old or outdated results.

        An outdated result that has no summary yet is kept, for its run's summary is still to be made from it.
        """
        outdated = f"kind = '{RESULT}' AND json_extract(content, '$.code') != ?"
        with self._transaction() as db:
            db.execute(f"DELETE FROM owners WHERE seen < ? AND {self._standing} = {Standing.GUEST:d}", (unseen_since,))
            db.execute("DELETE FROM records WHERE deleted < ?", (deleted_before,))
            db.execute(f"DELETE FROM records WHERE {_SPARE} AND saved < ?", (spare_before,))
            db.execute(f"DELETE FROM records WHERE {outdated} AND (NOT {_has(RUN)} OR {_has(SUMMARY)})", (code,))
            db.execute(f"DELETE FROM records WHERE kind = '{SUMMARY}' AND NOT {_has(RUN)} AND NOT {_has(RESULT)}")
        self._wipe_log()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            self._db.execute("BEGIN IMMEDIATE")
            database.bring_up_to_date(self._db)
            yield self._db

    def _see(self, owner: str, standing: Standing | None) -> None:
        """Note a visit. An owner's standing never falls, so serving a class does not make one's own work expire."""
        self._db.execute(
            """INSERT INTO owners VALUES (:owner, :now, :new) ON CONFLICT (owner)
            DO UPDATE SET seen = :now, standing = coalesce(max(standing, :new), standing, :new)""",
            {"owner": owner, "now": time.time(), "new": standing},
        )

    def _wipe_log(self) -> None:
        """Deleted bytes stay in the write-ahead log until it is emptied. No other reader can hold that up."""
        with self._lock:
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _has(self, digest: str) -> bool:
        with self._lock:
            return self._db.execute("SELECT 1 FROM parts WHERE digest = ?", (digest,)).fetchone() is not None

    def _parts_of(self, record: int) -> tuple[str, ...]:
        return tuple(digest for (digest,) in self._db.execute("SELECT digest FROM uses WHERE record = ?", (record,)))

    def _size(self) -> int:
        query = """SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        return int(self._db.execute(query).fetchone()[0])

    def _make_room(self, owner: str, keep: int) -> None:
        def drop_one(where: str, *values: object) -> bool:
            oldest = f"SELECT id FROM records WHERE id != ? AND {where} ORDER BY deleted IS NOT NULL, saved LIMIT 1"
            return self._db.execute(f"DELETE FROM records WHERE id = ({oldest})", (keep, *values)).rowcount > 0

        while self.used(owner) > (quota := self.quota(owner)):
            if not drop_one(f"owner = ? AND (deleted IS NOT NULL OR {_SPARE})", owner):
                raise _over(quota)
        while self._size() > self._config.disk:
            if not drop_one(_SPARE):
                raise NoRoom(f"the {self._config.disk // MB:,} MB that all users share are full. {_CURE}")


_CURE = "Delete something under My work."


def _over(quota: int) -> NoRoom:
    return NoRoom(f"it would pass your quota of {quota // MB:,} MB. {_CURE}")
