"""The queue, the workers, and what is left of a job after a restart."""

import os
import time

import psutil
import pytest

from explorer.service import Spec, queue
from explorer.service import pool as pools
from explorer.service.config import MB
from explorer.service.worker import ForkServer
from tests.explorer import chores


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def ended(job):
    assert job.wait(60)
    return job


@pytest.fixture
def gate(tmp_path):
    """A spec that runs until the file "go" exists."""
    return lambda value, **cost: Spec(chores.wait_for, str(tmp_path / "go"), value, **cost)


def test_equal_specs_are_computed_once_and_one_users_cancel_is_not_anothers(restart, gate, tmp_path):
    pool = restart()
    first, *others = (pool.submit(f"user {number}", gate(7)) for number in range(30))
    first.cancel()
    (tmp_path / "go").touch()
    assert {ended(job).result for job in others} == {7}
    assert (first.state, first.result) == ("cancelled", None)
    assert restart().submit("latecomer", gate(7)).result == 7
    assert (tmp_path / "go.log").read_text() == "7 "


def test_short_work_passes_long_work_and_users_take_turns(pool, gate, tmp_path):
    greedy = [pool.submit("greedy", gate(number, seconds=500)) for number in range(3)]
    modest = pool.submit("modest", gate(9, seconds=500))
    assert [job.ahead for job in (*greedy, modest)] == [0, 2, 3, 1]
    assert ended(pool.submit("third", Spec(chores.square, 3, str(tmp_path / "log")))).result == 9
    greedy[0].cancel()
    assert [job.state for job in (*greedy, modest)].count("running") == 1


def test_work_that_was_taken_for_quick_makes_way(pool, gate, tmp_path, monkeypatch):
    monkeypatch.setattr(queue, "_OVERSTAY", (0.05, 500))
    slow = [pool.submit(f"user {number}", gate(number)) for number in range(6)]
    assert ended(pool.submit("other", Spec(chores.square, 3, str(tmp_path / "log")))).result == 9
    (tmp_path / "go").touch()
    assert [ended(job).result for job in slow] == list(range(6))


def test_memory_is_promised_only_once_and_too_much_is_refused_unstarted(restart, gate, tmp_path):
    pool = restart(memory=1000 * MB)
    refused = pool.submit("a", gate(0, memory=1001 * MB))
    assert (refused.state, refused.refused) == ("failed", True)
    assert "1,001 MB of memory, and the limit for a job is 1,000 MB" in refused.problem
    assert not (tmp_path / "go.log").exists()
    states = [pool.submit("a", gate(size, seconds=5, memory=size * MB)).state for size in (600, 500)]
    assert states == ["running", "queued"]


def test_a_paused_job_gains_nothing_and_gives_up_its_place(pool, gate, tmp_path):
    job = pool.submit("a", Spec(chores.count_up, str(tmp_path), 2))
    (tmp_path / "0").touch()
    until(lambda: job.snapshots)
    job.pause()
    (tmp_path / "go").touch()
    assert ended(pool.submit("b", gate(1, seconds=500))).result == 1
    assert (job.state, len(job.snapshots)) == ("paused", 1)
    job.resume()
    (tmp_path / "1").touch()
    assert [snapshot["number"] for snapshot in ended(job).snapshots] == [0, 1]


def test_a_job_outlives_its_tab_for_the_stated_time(restart, gate):
    pool = restart(linger=0.6, present=lambda owner: owner == "here")
    start = time.monotonic()
    here, gone = pool.submit("here", gate(1)), pool.submit("gone", gate(2))
    assert "after your last tab closed" in ended(gone).problem
    assert time.monotonic() - start > 0.6
    assert here.active


def test_a_restart_keeps_the_snapshots_and_an_update_only_the_files(restart, tmp_path, monkeypatch):
    spec = Spec(chores.count_up, str(tmp_path), 2)
    job = restart().submit("a", spec)
    (tmp_path / "0").touch()
    until(lambda: job.snapshots)
    pool = restart()
    found = pool.find("a", spec.key)
    assert (found.state, found.last_snapshot["number"]) == ("interrupted", 0)
    assert pool.find("b", spec.key) is None

    monkeypatch.setattr(pools, "code_version", lambda: "next")
    pool = restart()
    found = pool.find("a", spec.key)
    assert (found.state, found.snapshots, pool.store.part(found.files["count.txt"])) == ("outdated", [], b"0")


def test_real_workers_can_die_swell_and_be_cancelled_and_the_pool_goes_on(restart, gate, tmp_path):
    others = set(psutil.Process().children(recursive=True))

    def mine():
        return [p for p in set(psutil.Process().children(recursive=True)) - others if p.status() != "zombie"]

    pool = restart(ForkServer(), memory=50 * MB, scheduler="tcp://somewhere")
    first = ended(pool.submit("a", Spec(chores.whereabouts, 1))).result
    assert (first["torch"], first["scheduler"]) == (False, "tcp://somewhere")
    assert first["process"] != os.getpid()
    assert "ended unexpectedly" in ended(pool.submit("a", Spec(chores.die))).problem
    assert "the limit for a job is 50 MB" in ended(pool.submit("a", Spec(chores.hoard, 300))).problem

    job = pool.submit("a", gate(1, seconds=500))
    until((tmp_path / "go.log").exists)
    job.cancel()
    until(lambda: len(mine()) == 1)
    (forker,) = mine()
    forker.kill()
    until(lambda: not mine())
    assert ended(pool.submit("a", Spec(chores.whereabouts, 2))).state == "done"

    trainers = []
    for number in range(2):
        job = pool.submit("a", Spec(chores.train, number))
        until(lambda job=job: job.snapshots)
        job.cancel()
        until(lambda: pool._trainer)
        trainers += job.snapshots
    assert trainers[0] == trainers[1]
    restart()
    until(lambda: not mine())
