"""One SQLite database of records. A record is a JSON object with an owner, and names the parts that it needs.

Each change is one transaction, so a killed server leaves the record as it was or as it became, and never between.
"""

import contextlib
import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from explorer.service.codec import Part, made
from explorer.service.config import MB

VERSION = 1
RESULT, RUN = "result", "run"
"""A result can be made again, so it gives way when room is short, unless its owner has a run of the same name."""

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS owners (owner TEXT PRIMARY KEY, seen REAL NOT NULL);
CREATE TABLE IF NOT EXISTS records (
    id INTEGER PRIMARY KEY, owner TEXT NOT NULL REFERENCES owners ON DELETE CASCADE, kind TEXT NOT NULL,
    name TEXT NOT NULL, saved REAL NOT NULL, deleted REAL, content TEXT NOT NULL, UNIQUE (owner, kind, name));
CREATE TABLE IF NOT EXISTS parts (digest TEXT PRIMARY KEY, size INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS uses (
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE, digest TEXT NOT NULL, PRIMARY KEY (record, digest));
CREATE INDEX IF NOT EXISTS records_by_name ON records (kind, name);
CREATE INDEX IF NOT EXISTS uses_by_digest ON uses (digest);
CREATE TRIGGER IF NOT EXISTS unused AFTER DELETE ON uses BEGIN
    DELETE FROM parts WHERE digest = OLD.digest AND NOT EXISTS (SELECT 1 FROM uses WHERE digest = OLD.digest);
END;
PRAGMA user_version = {VERSION};
COMMIT;
"""
_SPARE = f"""kind = '{RESULT}' AND NOT EXISTS (
    SELECT 1 FROM records AS run WHERE run.owner = records.owner AND run.kind = '{RUN}' AND run.name = records.name)"""
_FILTERS = {"owner": "owner", "kind": "kind", "name": "name", "outcome": "json_extract(content, '$.outcome')"}
_COLUMNS = "id, owner, kind, name, saved, deleted, content"


class NoRoom(Exception):
    """A quota would be passed. The message names it."""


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
    """`quota` is the bytes that one owner may hold, and `room` what all may. With no `path` it lives in memory."""

    def __init__(self, path: Path | None, quota: int, room: int) -> None:
        self._quota, self._room = quota, room
        self._lock = threading.RLock()
        self._db = _connect(path)

    def put(self, owner: str, kind: str, name: str, content: Mapping[str, Any], parts: Mapping[str, Part]) -> None:
        # A large table takes a while to write out, and others need not wait for that.
        ready = {digest: part if self._has(digest) else made(part) for digest, part in parts.items()}
        with self._transaction() as db:
            db.execute(_SEEN, (owner, time.time()))
            (record,) = db.execute(
                """INSERT INTO records (owner, kind, name, saved, content) VALUES (?, ?, ?, ?, ?)
                ON CONFLICT (owner, kind, name) DO UPDATE
                SET saved = excluded.saved, content = excluded.content, deleted = NULL RETURNING id""",
                (owner, kind, name, time.time(), json.dumps(content)),
            ).fetchall()[0]
            before = set(self._parts_of(record))
            for digest in ready.keys() - before:
                if not self._has(digest):
                    data = made(ready[digest])
                    if len(data) > self._quota:
                        raise self._over_quota()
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

    def set_deleted(self, owner: str, kind: str, name: str, when: float | None) -> None:
        with self._transaction() as db:
            db.execute(
                "UPDATE records SET deleted = ? WHERE (owner, kind, name) = (?, ?, ?)", (when, owner, kind, name)
            )

    def drop(self, owner: str, kind: str, name: str) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM records WHERE (owner, kind, name) = (?, ?, ?)", (owner, kind, name))

    def visit(self, owner: str) -> None:
        with self._transaction() as db:
            db.execute("UPDATE owners SET seen = ? WHERE owner = ?", (time.time(), owner))

    def forget(self, owner: str) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM owners WHERE owner = ?", (owner,))
        self._wipe_log()

    def sweep(self, *, unseen_since: float, deleted_before: float, spare_before: float, code: str) -> None:
        """Drop the work of owners who have not come back, the old part of the bin, and old or outdated results."""
        with self._transaction() as db:
            db.execute("DELETE FROM owners WHERE seen < ?", (unseen_since,))
            db.execute("DELETE FROM records WHERE deleted < ?", (deleted_before,))
            db.execute(
                f"DELETE FROM records WHERE {_SPARE} AND (saved < ? OR json_extract(content, '$.code') != ?)",
                (spare_before, code),
            )
        self._wipe_log()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    def _wipe_log(self) -> None:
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

        while self.used(owner) > self._quota:
            if not drop_one(f"owner = ? AND (deleted IS NOT NULL OR {_SPARE})", owner):
                raise self._over_quota()
        while self._size() > self._room:
            if not drop_one(_SPARE):
                raise NoRoom(f"the {self._room // MB:,} MB that all users share are full")

    def _over_quota(self) -> NoRoom:
        return NoRoom(f"it would pass your quota of {self._quota // MB:,} MB")


_SEEN = "INSERT INTO owners VALUES (?, ?) ON CONFLICT (owner) DO UPDATE SET seen = excluded.seen"


def _connect(path: Path | None) -> sqlite3.Connection:
    def opened(address: str) -> sqlite3.Connection:
        db = sqlite3.connect(address, uri=True, timeout=10, isolation_level=None, check_same_thread=False)
        db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")
        if db.execute("PRAGMA user_version").fetchone()[0] > VERSION:
            db.close()
            raise sqlite3.DatabaseError("a newer version of the app wrote this folder")
        return db

    if path is None:
        db = opened(":memory:")
        db.executescript(_SCHEMA)
        return db
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite gives its other files the permissions of this one.
        if not path.exists():
            path.touch(mode=0o600)
        db = opened(path.as_uri())
        if not db.execute("PRAGMA user_version").fetchone()[0]:
            db.executescript(_SCHEMA)
        db.executescript(
            f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {8 * MB}"
        )
    except (OSError, sqlite3.OperationalError):
        if not os.path.isfile(path) or not path.stat().st_size:
            raise
        # On a read-only or full disk, what was saved can still be read. Each write then fails, and says why.
        db = opened(f"{path.as_uri()}?immutable=1")
    return db
