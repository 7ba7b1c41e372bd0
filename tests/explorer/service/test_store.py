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

from explorer.service import codec, database
from explorer.service import store as stores
from explorer.service.config import MB, Config
from explorer.service.shelf import Standing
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


def test_only_a_guests_work_expires_after_the_last_visit_and_the_bin_sooner(tmp_path, monkeypatch):
    store, start = Store(Config(folder=tmp_path, days=30, for_class=True)), time.time()
    store.visit("c", Standing.LOCAL)
    for owner, name in ("ax", "bx", "by", "cx"):
        store.visit(owner, Standing.GUEST)
        put(store, owner, name, (owner + name).encode())
    store.set_deleted("b", "table", "y", True)
    monkeypatch.setattr(time, "time", lambda: start + 29 * stores.DAY)
    store.visit("b", Standing.GUEST)
    store.sweep()
    assert [names(store, owner) for owner in "abc"] == [{"x"}, {"x"}, {"x"}]
    monkeypatch.setattr(time, "time", lambda: start + 31 * stores.DAY)
    store.sweep()
    assert [names(store, owner) for owner in "abc"] == [set(), {"x"}, {"x"}]
    with pytest.raises(Gone):
        store.part(codec.digest(b"ax"))

    store.close()
    store = Store(Config(folder=tmp_path))
    monkeypatch.setattr(time, "time", lambda: start + 9000 * stores.DAY)
    store.sweep()
    assert ([names(store, owner) for owner in "abc"], list(store.local_owners())) == ([set(), set(), {"x"}], ["c"])


@pytest.mark.parametrize("for_class", [False, True])
def test_work_from_version_1_expires_only_on_a_server_for_a_class(tmp_path, monkeypatch, for_class):
    shutil.copy(KEPT / "work-v1.sqlite", tmp_path / database.FILE)
    store, start = Store(Config(folder=tmp_path, for_class=for_class)), time.time()
    assert names(store, "owner")
    monkeypatch.setattr(time, "time", lambda: start + 9000 * stores.DAY)
    store.sweep()
    assert bool(names(store, "owner")) != for_class


def test_spare_results_give_way_to_a_guests_quota_and_work_past_it_waits_in_memory(tmp_path):
    config = Config(folder=tmp_path, quota=MB, for_class=True)
    store = Store(config)
    put(store, "a", "spare", b"s" * 400_000, "result")
    for kind in ("run", "result"):
        put(store, "a", "trained", b"t" * 400_000, kind)
    put(store, "a", "first", b"1" * 400_000)
    assert (names(store, "a"), store.trouble("a")) == ({"trained", "first"}, "")
    put(store, "a", "second", b"2" * 400_000)
    store.visit("b", Standing.KEYHOLDER)
    put(store, "b", "large", bytes(2 * MB))
    assert ("quota of 1 MB" in store.trouble("a"), store.trouble("b")) == (True, "")
    assert names(store, "a") - names(store._disk, "a") == {"second"}
    store.set_deleted("a", "table", "first", True)
    store.retry()
    assert store.trouble("a") == ""
    store.close()
    assert names(Store(config), "a") == {"trained", "second"}


@pytest.mark.parametrize(("failure", "reason"), [("max_page_count = 1", "full"), ("query_only = ON", "be written")])
def test_a_disk_that_turns_full_or_read_only_loses_nothing_and_says_so(tmp_path, failure, reason):
    store = Store(Config(folder=tmp_path))
    put(store, "a", "old", b"old")
    store._disk._db.execute(f"PRAGMA {failure}")
    put(store, "a", "new", b"new" * 100_000)
    store.set_deleted("a", "table", "old", True)
    assert (names(store, "a"), bool(store.get("a", "table", "old").deleted)) == ({"old", "new"}, True)
    assert reason in store.trouble("a")


def killed_after_saving(folder):
    """Leave `folder` as a killed server does, with its latest change still in the log."""
    store = Store(Config(folder=folder / "live"))
    for owner in "ac":
        store.put(owner, "memo", "lesson", {})
    for path in (folder / "live").iterdir():
        shutil.copy(path, folder)
    assert (folder / f"{database.FILE}-wal").stat().st_size


def test_a_store_that_opens_on_a_full_disk_shows_the_latest_work_and_saves_again_once_there_is_room(tmp_path):
    resource = pytest.importorskip("resource")
    killed_after_saving(tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        store = Store(Config(folder=tmp_path))
        put(store, "a", "new", b"new")
        when_full = names(store, "a"), store.trouble("a"), store.forget("c")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert when_full == ({"lesson", "new"}, database.FULL, database.FULL)
    store.retry()
    assert (names(store._disk, "a"), store.trouble("a")) == ({"lesson", "new"}, "")


def test_a_read_only_folder_is_read_whole_or_not_at_all_and_is_written_once_it_can_be(tmp_path, monkeypatch):
    killed_after_saving(tmp_path)
    for shown in (set(), {"lesson"}):
        with monkeypatch.context() as patch:
            patch.setattr(os, "access", lambda *_: False)
            store = Store(Config(folder=tmp_path))
            assert names(store, "a") == shown
            put(store, "b", f"{len(shown)}", b"new")
            assert store.trouble("b") == database.READ_ONLY
        store.close()
    assert names(Store(Config(folder=tmp_path)), "b") == {"0", "1"}


@pytest.mark.parametrize("fault", ["newer", "no database", "a damaged page"])
def test_a_newer_or_damaged_file_is_named_as_such_left_alone_and_not_called_forgotten(tmp_path, fault):
    store, path = Store(Config(folder=tmp_path)), tmp_path / database.FILE
    put(store, "a", "old", b"old")
    store._disk._db.execute(f"PRAGMA user_version = {database.VERSION + (fault == 'newer')}")
    store.close()
    if fault != "newer":
        whole = path.read_bytes()[: 4096 * (fault == "a damaged page")]
        path.write_bytes(whole.ljust(path.stat().st_size, b"?"))
    before, store = path.read_bytes(), Store(Config(folder=tmp_path))
    put(store, "a", "x", b"x")
    reason = database.NEWER if fault == "newer" else database.DAMAGED
    assert (names(store, "a"), store.trouble("a"), store.forget("a")) == ({"x"}, reason, reason)
    store.close()
    assert path.read_bytes() == before


def test_a_second_store_and_any_other_reader_are_kept_out_and_nothing_is_lost_when_it_takes_over(tmp_path):
    first = Store(Config(folder=tmp_path))
    first.put("a", "memo", "lesson", {"entries": {"first": 1}})
    with pytest.raises(sqlite3.OperationalError, match="locked"):
        sqlite3.connect(tmp_path / database.FILE, timeout=0).execute("SELECT * FROM records")
    second = Store(Config(folder=tmp_path))
    assert (names(second, "a"), second.forget("a")) == (set(), database.IN_USE)
    second.put("a", "memo", "lesson", {"entries": {"second": 2}})
    first.close()
    second.retry()
    assert (second.get("a", "memo", "lesson").content, second.trouble("a")) == (
        {"entries": {"first": 1, "second": 2}},
        "",
    )


def test_the_flag_keeps_everything_off_the_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("HIDDEN_CAUSES_DATA", str(tmp_path))
    monkeypatch.setenv("HIDDEN_CAUSES_NO_SAVE", "1")
    store = Store(Config.from_environment())
    put(store, "a", "x", b"x")
    assert (names(store, "a"), store.trouble("a"), list(tmp_path.iterdir())) == ({"x"}, "", [])


_DIES_WHILE_SAVING = """
import os, sys, pathlib
from explorer.service.config import Config
from explorer.service.shelf import Shelf
shelf = Shelf(Config(folder=pathlib.Path(sys.argv[1])))
shelf.put("a", "table", "x", {"n": 1}, {"old": b"old"})
shelf._make_room = lambda *_: os.kill(os.getpid(), 9)
shelf.put("a", "table", "x", {"n": 2}, {"new": bytes(30_000_000)})
"""


def test_a_kill_in_the_middle_of_a_save_leaves_the_last_one(tmp_path):
    assert subprocess.run([sys.executable, "-c", _DIES_WHILE_SAVING, tmp_path]).returncode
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
        shutil.copy(KEPT / "work-v1.sqlite", tmp_path / "data" / database.FILE)
    store = restart().store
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
