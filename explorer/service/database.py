"""Open the SQLite file that holds saved work, and say in plain words what is wrong when that fails."""

import errno
import os
import sqlite3
from pathlib import Path

from explorer.service.config import MB

FILE = "work.sqlite"
VERSION = 2

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE owners (owner TEXT PRIMARY KEY, seen REAL NOT NULL, standing INTEGER);
CREATE TABLE records (
    id INTEGER PRIMARY KEY, owner TEXT NOT NULL REFERENCES owners ON DELETE CASCADE, kind TEXT NOT NULL,
    name TEXT NOT NULL, saved REAL NOT NULL, deleted REAL, content TEXT NOT NULL, UNIQUE (owner, kind, name));
CREATE TABLE parts (digest TEXT PRIMARY KEY, size INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE uses (
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE, digest TEXT NOT NULL, PRIMARY KEY (record, digest));
CREATE INDEX records_by_name ON records (kind, name);
CREATE INDEX uses_by_digest ON uses (digest);
CREATE TRIGGER unused AFTER DELETE ON uses BEGIN
    DELETE FROM parts WHERE digest = OLD.digest AND NOT EXISTS (SELECT 1 FROM uses WHERE digest = OLD.digest);
END;
PRAGMA user_version = {VERSION};
COMMIT;
"""
# The exclusive lock lasts as long as the connection. It keeps out a second server, and any reader that would hold on to
# forgotten work. It also lets SQLite index its log in memory, so that a file on a full disk opens with its last change.
_SETTINGS = (
    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = 2"
)
_LOG = f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {8 * MB}"

# Each of these is worded to follow "because".
IN_USE = f"another program, perhaps a second copy of this app, has {FILE} open. Close that program."
NEWER = f"a newer version of the app wrote {FILE}, which this one leaves as it is. Update the app."
DAMAGED = (
    f"{FILE}, the file that holds saved work, is damaged. "
    "Stop the app, and then put a backup in that file's place or move the file away."
)
FULL = "the disk is full or failing. Make room on it."
READ_ONLY = (
    "the folder for saved work cannot be written. Change its permissions, or name another in HIDDEN_CAUSES_DATA."
)

ERRORS = (OSError, sqlite3.Error)
_REASONS = {
    sqlite3.SQLITE_BUSY: IN_USE,
    sqlite3.SQLITE_FULL: FULL,
    sqlite3.SQLITE_IOERR: FULL,
    sqlite3.SQLITE_READONLY: READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: READ_ONLY,
    sqlite3.SQLITE_PERM: READ_ONLY,
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_NOTADB: DAMAGED,
}


class Refused(sqlite3.DatabaseError):
    """Its message is one of the reasons above."""


def reason_for(error: Exception) -> str:
    if isinstance(error, OSError):
        return FULL if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else READ_ONLY
    if isinstance(error, Refused):
        return str(error)
    return _REASONS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, f"{FILE} could not be used ({error}).")


def connect(folder: Path | None) -> tuple[sqlite3.Connection, bool]:
    """The folder's database, or with None one in memory, and whether it can be written."""
    address, writable = ":memory:", True
    if folder:
        path, log = folder / FILE, folder / f"{FILE}-wal"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its other files the permissions of this one.
        writable = os.access(path, os.W_OK) and os.access(folder, os.W_OK)
        # SQLite cannot read its log without writing, and the file alone would show older work than was saved.
        if not writable and log.exists() and log.stat().st_size:
            raise Refused(READ_ONLY)
        address = path.as_uri() + "?immutable=1" * (not writable)
    db = sqlite3.connect(address, uri=True, timeout=1, isolation_level=None, check_same_thread=False)
    try:
        db.executescript(_SETTINGS)
        if (version := _version(db)) > VERSION:
            raise Refused(NEWER)
        db.executescript(_SCHEMA * (not version) + _LOG * writable)
    except sqlite3.Error:
        db.close()
        raise
    return db, writable


def bring_up_to_date(db: sqlite3.Connection) -> None:
    """Call this within each change, and not on opening, so that an earlier version's file opens on a full disk."""
    if _version(db) == 1:
        db.execute("ALTER TABLE owners ADD COLUMN standing INTEGER")
        db.execute(f"PRAGMA user_version = {VERSION}")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
