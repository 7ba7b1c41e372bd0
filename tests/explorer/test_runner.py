import threading
import time

import pytest

from engine import InputError
from explorer.runner import Job, Queue, heavy_slots

PATIENCE = 30


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def counting(finish):
    """Work that publishes 0, 1, 2, ... until `finish` is set."""

    def work(control):
        count = 0
        while not finish.wait(0.002):
            control.publish(count)
            count += 1
        return count

    return work


@pytest.fixture
def finish():
    event = threading.Event()
    yield event
    event.set()


def test_a_job_reports_progress_snapshots_and_its_result(finish):
    def work(control):
        control.publish("first")
        control.progress(0.25, "a quarter")
        finish.wait()
        return 42

    job = Job(work)
    until(lambda: job.message)
    assert (job.state, job.share, job.message, job.snapshots) == ("running", 0.25, "a quarter", ["first"])
    finish.set()
    assert job.wait(PATIENCE)
    assert (job.state, job.share, job.result, job.active) == ("done", 1, 42, False)


def test_a_failure_is_kept_and_frees_the_queue():
    def work(control):
        raise InputError("no")

    queue = Queue(1)
    failed, after = Job(work, queue=queue), Job(lambda control: 1, queue=queue)
    assert failed.wait(PATIENCE)
    assert after.wait(PATIENCE)
    assert (failed.state, str(failed.error), after.state) == ("failed", "no", "done")


def test_cancel_passes_through_the_works_own_handlers(finish):
    def stubborn(control):
        while True:
            try:
                return counting(finish)(control)
            except Exception:
                continue

    job = Job(stubborn)
    until(lambda: job.snapshots)
    job.cancel()
    assert job.wait(PATIENCE)
    assert (job.state, job.result, job.snapshots[0]) == ("cancelled", None, 0)


@pytest.mark.parametrize("last", [lambda control: control.publish("late"), lambda _: "late", lambda _: 1 / 0])
def test_a_cancelled_job_gains_nothing_from_the_work_it_had_in_hand(finish, last):
    def work(control):
        control.publish("shown")
        control.progress(0.5, "busy")
        finish.wait()
        return last(control)

    job = Job(work)
    until(lambda: job.message)
    job.cancel()
    finish.set()
    assert job.wait(PATIENCE)
    assert (job.state, job.snapshots, job.result, job.error) == ("cancelled", ["shown"], None, None)


def test_jobs_queue_in_order_and_a_paused_one_steps_aside(finish):
    queue = Queue(1)
    first, second, third = (Job(counting(finish), queue=queue) for _ in range(3))
    until(lambda: first.snapshots)
    assert [(job.state, job.ahead) for job in (second, third)] == [("queued", 1), ("queued", 2)]
    assert not second.snapshots

    first.pause()
    until(lambda: second.snapshots)
    paused_at = len(first.snapshots)
    first.resume()
    until(lambda: first.ahead == 2)
    third.cancel()
    assert third.wait(PATIENCE)
    assert (len(first.snapshots), third.snapshots) == (paused_at, [])

    second.cancel()
    until(lambda: len(first.snapshots) > paused_at)
    finish.set()
    assert first.wait(PATIENCE)
    assert first.snapshots == list(range(first.result))


@pytest.mark.parametrize("paused", [False, True])
def test_a_job_stops_when_its_owner_has_gone(finish, paused):
    gone = threading.Event()
    job = Job(counting(finish), owned=lambda: not gone.is_set(), grace=0.05)
    until(lambda: job.snapshots)
    if paused:
        job.pause()
    assert not job.wait(0.15)
    gone.set()
    assert job.wait(PATIENCE)
    assert job.state == "cancelled"


def test_a_job_outlives_a_short_absence(finish):
    job = Job(counting(finish), owned=lambda: False, grace=3600)
    until(lambda: len(job.snapshots) > 5)
    assert job.state == "running"


def test_the_number_of_slots_can_be_set(monkeypatch):
    monkeypatch.setenv("HIDDEN_CAUSES_SLOTS", "3")
    assert heavy_slots() == 3
    monkeypatch.setenv("HIDDEN_CAUSES_SLOTS", "0")
    with pytest.raises(InputError, match="HIDDEN_CAUSES_SLOTS"):
        heavy_slots()
