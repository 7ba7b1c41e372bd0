"""Where work is kept: whose it is, for how long, and what happens when the disk fails."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from dataclasses import replace

import pandas as pd
import pytest

from explorer.service import codec
from explorer.service import store as stores
from explorer.service.config import MB, Config
from explorer.service.store import Gone, Store
from explorer.shell import library
from explorer.shell.opening import opened
from explorer.shell.studies import Studies
from explorer.shell.tab import Tab
from explorer.shell.workspace import Workspace
from tests.explorer.shell.test_keeping import DRAWN, FRAME, KEPT, assert_same_graph, full_workspace


def put(store, owner, name, data, kind="table"):
    store.put(owner, kind, name, {"code": stores.code_version()}, {codec.digest(data): data})


def names(store, owner):
    return {record.name for record in store.records(owner=owner)}


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_files_are_private_and_forgetting_leaves_no_byte(tmp_path):
    store = Store(Config(folder=tmp_path / "new"))
    put(store, "a", "own", b"a secret " * 2000)
    for owner in "ab":
        put(store, owner, "shared", b"in common")
    assert b"a secret" in on_disk(tmp_path / "new")
    if os.name == "posix":
        assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}
    store.forget("a")
    assert b"a secret" not in on_disk(tmp_path / "new")
    assert (names(store, "a"), store.part(codec.digest(b"in common"))) == (set(), b"in common")


def test_work_expires_after_the_last_visit_and_the_bin_sooner(tmp_path, monkeypatch):
    store, start = Store(Config(folder=tmp_path, days=30)), time.time()
    for owner, name in ("ax", "bx", "by"):
        put(store, owner, name, (owner + name).encode())
    store.set_deleted("b", "table", "y", True)
    monkeypatch.setattr(time, "time", lambda: start + 29 * stores.DAY)
    store.visit("b")
    store.sweep()
    assert (names(store, "a"), names(store, "b")) == ({"x"}, {"x"})
    monkeypatch.setattr(time, "time", lambda: start + 31 * stores.DAY)
    store.sweep()
    assert (names(store, "a"), names(store, "b")) == (set(), {"x"})
    with pytest.raises(Gone):
        store.part(codec.digest(b"ax"))


def test_spare_results_give_way_to_the_quota_and_work_past_it_waits_in_memory(tmp_path):
    config = Config(folder=tmp_path, quota=MB)
    store = Store(config)
    put(store, "a", "spare", b"s" * 400_000, "result")
    for kind in ("run", "result"):
        put(store, "a", "trained", b"t" * 400_000, kind)
    put(store, "a", "first", b"1" * 400_000)
    assert (names(store, "a"), store.trouble("a")) == ({"trained", "first"}, "")
    put(store, "a", "second", b"2" * 400_000)
    assert ("quota of 1 MB" in store.trouble("a"), store.trouble("b")) == (True, "")
    assert names(store, "a") - names(Store(config), "a") == {"second"}
    store.set_deleted("a", "table", "first", True)
    store.retry()
    assert (names(Store(config), "a"), store.trouble("a")) == ({"trained", "second"}, "")


@pytest.mark.parametrize("failure", ["max_page_count = 1", "query_only = ON"])
def test_a_full_or_read_only_disk_loses_nothing_and_says_so(tmp_path, failure):
    store = Store(Config(folder=tmp_path))
    put(store, "a", "old", b"old")
    store._disk._db.execute(f"PRAGMA {failure}")
    put(store, "a", "new", b"new" * 100_000)
    assert names(store, "a") == {"old", "new"}
    assert "full or cannot be written" in store.trouble("a")


def test_a_folder_of_a_later_version_is_left_alone(tmp_path):
    with sqlite3.connect(tmp_path / stores.FILE) as db:
        db.execute("PRAGMA user_version = 2")
    before, store = on_disk(tmp_path), Store(Config(folder=tmp_path))
    put(store, "a", "x", b"x")
    assert ("newer version" in store.trouble("a"), on_disk(tmp_path)) == (True, before)


def test_the_flag_keeps_everything_off_the_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("HIDDEN_CAUSES_DATA", str(tmp_path))
    monkeypatch.setenv("HIDDEN_CAUSES_NO_SAVE", "1")
    store = Store(Config.from_environment())
    put(store, "a", "x", b"x")
    assert (names(store, "a"), store.trouble("a"), list(tmp_path.iterdir())) == ({"x"}, "", [])


_DIES_WHILE_SAVING = """
import os, sys, pathlib
from explorer.service.shelf import Shelf
shelf = Shelf(pathlib.Path(sys.argv[1]), 10**9, 10**9)
shelf.put("a", "table", "x", {"n": 1}, {"old": b"old"})
shelf._make_room = lambda *_: os.kill(os.getpid(), 9)
shelf.put("a", "table", "x", {"n": 2}, {"new": bytes(30_000_000)})
"""


def test_a_kill_in_the_middle_of_a_save_leaves_the_last_one(tmp_path):
    assert subprocess.run([sys.executable, "-c", _DIES_WHILE_SAVING, tmp_path / stores.FILE]).returncode
    assert len(on_disk(tmp_path)) > 20_000_000
    store = Store(Config(folder=tmp_path))
    assert (store.get("a", "table", "x").content, store.part("old")) == ({"n": 1}, b"old")


@pytest.mark.parametrize("source", ["fresh", "version 1"])
def test_a_saved_tab_comes_back_whole(restart, tmp_path, source):
    original = full_workspace()
    if source == "fresh":
        restart()
        Tab("owner", "").studies.add(original.study)
        Tab("owner", "").save(original, "step=3")
    else:
        (tmp_path / "data").mkdir()
        shutil.copy(KEPT / "work-v1.sqlite", tmp_path / "data" / stores.FILE)
    # No pool here, for it would let the kept file's work expire.
    store = Store(Config(folder=tmp_path / "data"))
    for fields in ({}, {"step": "3"}):
        restored = opened(Studies(library.Library(store, "owner")), fields)
        assert_same_graph(restored, original)
        assert (restored.settings, restored.table.id) == (original.settings, original.table.id)
        assert vars(replace(restored.table, frame=None)) == vars(replace(original.table, frame=None))
        assert restored.study.work == original.study.work
        pd.testing.assert_frame_equal(restored.table.frame, FRAME)

    linked = opened(Studies(library.Library(store, "owner")), {"example": "case1"})
    assert (linked.example, linked.settings, linked.own_graph) == ("case1", {}, DRAWN)
    stranger = opened(Studies(library.Library(store, "stranger")), {"upload": original.table.id})
    assert (stranger.missing, stranger.table.name, stranger.own_graph) == (
        original.table.id,
        Workspace().table.name,
        None,
    )
