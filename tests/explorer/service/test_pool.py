"""The queue, the workers, and what is left of a job after a restart.

The workers here are started as on Windows and macOS, whichever system runs the tests.
"""

import os
import subprocess
import sys
import time

import psutil
import pytest

from explorer.service import Spec, queue, starting, summary
from explorer.service import results as saved
from explorer.service import store as stores
from explorer.service.config import MB
from explorer.service.pool import MOST_PAUSED
from explorer.service.starting import ForkServer, Spawner, safe_starter
from tests.conftest import Threads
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
def restart(restart):
    return lambda workers=None, **config: restart(workers or Spawner(), **config)


@pytest.fixture
def gate(tmp_path):
    """A spec that runs until the file "go" exists."""
    return lambda value, **cost: Spec(chores.wait_for, str(tmp_path / "go"), value, **cost)


def test_equal_specs_are_computed_once_and_one_users_cancel_is_not_anothers(restart, gate, tmp_path):
    pool = restart()
    first, *others = (pool.submit(f"user {number}", gate(7)) for number in range(30))
    pool.cancel(first)
    (tmp_path / "go").touch()
    assert {ended(job).result for job in others} == {7}
    assert (first.state, first.result) == ("cancelled", None)
    assert restart().submit("latecomer", gate(7)).result == 7
    assert (tmp_path / "go.log").read_text() == "7 "


def test_short_work_passes_long_work_and_users_take_turns(pool, gate, tmp_path):
    greedy = [pool.submit("greedy", gate(number, seconds=500)) for number in range(3)]
    modest = pool.submit("modest", gate(9, seconds=500))
    assert [job.status.ahead for job in (*greedy, modest)] == [0, 2, 3, 1]
    assert ended(pool.submit("third", Spec(chores.square, 3, str(tmp_path / "log")))).result == 9
    pool.cancel(greedy[0])
    assert [job.state for job in (*greedy, modest)].count("running") == 1


def test_work_that_was_taken_for_quick_makes_way(pool, gate, tmp_path, monkeypatch):
    monkeypatch.setattr(queue, "_LONGEST", (0.05, 500))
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
    assert pool.pause(job)
    (tmp_path / "go").touch()
    assert ended(pool.submit("b", gate(1, seconds=500))).result == 1
    assert (job.state, len(job.snapshots)) == ("paused", 1)
    pool.resume(job)
    (tmp_path / "1").touch()
    assert ended(job).snapshots == [0, 1]


def test_a_pause_too_many_is_refused_and_ends_nobodys_job(restart, gate, tmp_path):
    pool = restart(Threads(), slots=MOST_PAUSED + 1)
    jobs = [pool.submit(f"user {number}", gate(number, seconds=500)) for number in range(MOST_PAUSED + 1)]
    assert [pool.pause(job) for job in jobs] == [*[True] * MOST_PAUSED, False]
    assert [job.state for job in jobs] == [*["paused"] * MOST_PAUSED, "running"]
    (tmp_path / "go").touch()
    for job in jobs:
        pool.resume(job)
    assert [ended(job).result for job in jobs] == list(range(MOST_PAUSED + 1))


def test_a_job_outlives_its_tab_for_the_stated_time(restart, gate):
    pool = restart(linger=0.6, present=lambda owner: owner == "here")
    start = time.monotonic()
    here, gone = pool.submit("here", gate(1)), pool.submit("gone", gate(2))
    assert "after your last tab closed" in ended(gone).problem
    assert time.monotonic() - start > 0.6
    assert here.active


def test_a_restart_keeps_the_snapshots_and_an_update_the_summary_of_a_run(restart, tmp_path, monkeypatch):
    spec, pool = Spec(chores.count_up, str(tmp_path), 3), restart()
    job = pool.submit("a", spec)
    pool.store.put("a", "run", spec.key, {})
    for name in "01":
        (tmp_path / name).touch()
    until(lambda: len(job.snapshots) == 2)
    pool = restart()
    found = pool.find("a", spec.key)
    assert (found.state, found.snapshots, pool.find("b", spec.key)) == ("interrupted", [0, 1], None)

    for module in (saved, stores):
        monkeypatch.setattr(module, "code_version", lambda: "next")
    pool = restart()
    pool.store.sweep()
    assert (pool.find("a", spec.key), pool.store.get("a", "result", spec.key)) == (None, None)
    kept = saved.summary_in(pool.store.get("a", "summary", spec.key))
    assert summary.read(pool.store.part(kept.blocks)) == [summary.Words("Up to 1")]
    assert pool.store.part(kept.files["count.txt"]) == bytes([0, 1])
    pool.store.drop("a", "run", spec.key)
    pool.store.sweep()
    assert not pool.store.records(owner="a")


@pytest.mark.parametrize(("system", "starter"), [("linux", ForkServer), ("darwin", Spawner), ("win32", Spawner)])
def test_only_linux_forks(monkeypatch, system, starter):
    monkeypatch.setattr(starting.sys, "platform", system)
    assert type(safe_starter()) is starter


_STARTS_AND_DIES = """
import os, psutil
from explorer.service.starting import Spawner
starter = Spawner()
worker = starter.worker()
print(*(child.pid for child in psutil.Process().children()), flush=True)
os._exit(1)
"""


def test_spawned_workers_end_with_a_killed_server():
    pids = subprocess.run([sys.executable, "-c", _STARTS_AND_DIES], stdout=subprocess.PIPE).stdout.split()
    assert len(pids) == 2
    until(
        lambda: (
            not any(p.pid in map(int, pids) and p.info["status"] != "zombie" for p in psutil.process_iter(["status"]))
        )
    )


@pytest.mark.parametrize(
    "starter", [Spawner, pytest.param(ForkServer, marks=pytest.mark.skipif(sys.platform != "linux", reason="it forks"))]
)
def test_real_workers_can_die_swell_and_be_cancelled_and_the_pool_goes_on(restart, gate, tmp_path, starter):
    others = set(psutil.Process().children(recursive=True))

    def mine():
        return [p for p in set(psutil.Process().children(recursive=True)) - others if p.status() != "zombie"]

    pool = restart(starter(), memory=50 * MB, scheduler="tcp://somewhere")
    first = ended(pool.submit("a", Spec(chores.whereabouts, 1))).result
    assert (first["torch"], first["scheduler"]) == (False, "tcp://somewhere")
    assert first["process"] != os.getpid()
    lost = ended(pool.submit("a", Spec(chores.lose)))
    assert (lost.problem, lost.refused) == ("A worker was lost.", False)
    assert "ended unexpectedly" in ended(pool.submit("a", Spec(chores.die))).problem
    assert "the limit for a job is 50 MB" in ended(pool.submit("a", Spec(chores.hoard, 400))).problem

    job = pool.submit("a", gate(1, seconds=500))
    until((tmp_path / "go.log").exists)
    pool.cancel(job)
    # What is left is the process that forks, or the worker that was started ahead. Windows runs each under a launcher.
    until(lambda: len(mine()) == 1 + (sys.platform == "win32" and sys.prefix != sys.base_prefix))
    assert starter is Spawner or mine()[0].num_threads() == 1
    for process in mine():
        process.kill()
    until(lambda: not mine())
    assert ended(pool.submit("a", Spec(chores.whereabouts, 2))).state == "done"

    trainers = []
    for number in range(2):
        job = pool.submit("a", Spec(chores.train, number))
        until(lambda job=job: job.snapshots)
        pool.cancel(job)
        until(lambda: pool.crew.trainer)
        trainers += job.snapshots
    assert trainers[0] == trainers[1]
    restart()
    until(lambda: not mine())
