"""Run jobs in worker processes, once for all who ask, and keep what they give in the store."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from explorer.service import codec
from explorer.service.config import MB
from explorer.service.crew import IDLE_SIZE, Crew
from explorer.service.job import Job, State
from explorer.service.queue import QUICK, Queue, Task
from explorer.service.results import RESTARTED, Results
from explorer.service.shelf import RESULT, NoRoom
from explorer.service.spec import Spec
from explorer.service.starting import Starter, safe_starter
from explorer.service.store import Gone, Store
from explorer.service.worker import Delivery, Worker

T = TypeVar("T")

MOST_PAUSED = 3
"""A paused job holds its memory, so no more than this many can be paused at once."""
_TICK, _CHORES = 0.25, 30.0
_NICE = (0, 3, 6)
"""How far each lane lowers its worker's priority, so that the server still answers clicks at once."""
_REMEMBERED = 600.0
_DIED = "The process that ran this ended unexpectedly, perhaps for lack of memory. Your work is kept."
_FAULT = "This failed through a fault in the app, and your work is kept: {}"
_log = logging.getLogger(__name__)


class Pool:
    """`present(owner)` says whether that owner still has a tab open."""

    def __init__(
        self, store: Store, starter: Starter | None = None, present: Callable[[str], bool] = lambda _: True
    ) -> None:
        self.store, self.config, self._present = store, store.config, present
        self.results, self.crew, self._queue = Results(store), Crew(starter or safe_starter()), Queue(store.config)
        self.value = self.results.values.get
        self._lock = threading.RLock()
        self._jobs: dict[tuple[str, str], Job[Any]] = {}
        self._tasks: dict[str, Task] = {}
        self._closed = threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="pool", daemon=True)
        self._keeper.start()

    def find(self, owner: str, key: str) -> Job[Any] | None:
        """This owner's job, even from before a restart. Nothing is started."""
        with self._lock:
            if job := self._jobs.get((owner, key)) or self.results.restored(owner, key):
                self._jobs[owner, key], job.wanted = job, time.monotonic()
            return job

    def submit(self, owner: str, spec: Spec[T]) -> Job[T]:
        """This owner's job for the spec: the one that is under way or done, or else a new one."""
        key, cost = spec.key, spec.cost
        with self._lock:
            if (job := self.find(owner, key)) and (job.active or job.state == "done"):
                return job
            job = self._jobs[owner, key] = Job(owner, key, self.value)
            if cost.memory > self.config.memory:
                job.refused, need = True, f"would need about {cost.memory / MB:,.0f} MB of memory"
                self._stop(job, "failed", self._over_budget(need, cost.cure))
            elif key not in self._tasks and (shared := self.results.adopted(owner, key)):
                job = self._jobs[owner, key] = shared
            else:
                job.status = task = self._tasks.setdefault(key, Task(spec))
                task.jobs.append(job)
                task.users = len(task.jobs)
                self._catch_up(job, task)
            return job

    def cancel(self, job: Job[Any]) -> None:
        """From now on the job gains no snapshot and no result. The work stops, unless another user waits for it."""
        with self._lock:
            self._stop(job, "cancelled")

    def pause(self, job: Job[Any]) -> bool:
        """Have the job wait at its next report, and give up its place. False if too many others are paused."""
        with self._lock:
            if task := self._task_of(job):
                holding = sum(other.started and other.paused for other in self._tasks.values() if other is not task)
                if task.started and task.users == 1 and holding >= MOST_PAUSED:
                    return False
                job.paused = True
                self._dispatch()
            return True

    def resume(self, job: Job[Any]) -> None:
        with self._lock:
            job.paused = False
            if task := self._task_of(job):
                self._catch_up(job, task)

    def discard(self, owner: str, key: str) -> None:
        """Stop a job, and forget its result."""
        with self._lock:
            if job := self._jobs.pop((owner, key), None):
                self._stop(job, "cancelled")
            self.store.drop(owner, RESULT, key)

    def forget(self, owner: str) -> str:
        """Stop an owner's jobs and delete all their work. Gives the reason if some could not be deleted."""
        with self._lock:
            for place in [place for place in self._jobs if place[0] == owner]:
                self._stop(self._jobs.pop(place), "cancelled")
            self.results.values.release(0)
            return self.store.forget(owner)

    def close(self) -> None:
        self._closed.set()
        self._keeper.join()
        with self._lock:
            for task in list(self._tasks.values()):
                self._end(task, "interrupted", RESTARTED)
        self.crew.close()

    def _task_of(self, job: Job[Any]) -> Task | None:
        task = self._tasks.get(job.key)
        return task if task and job in task.jobs else None

    def _save(self, job: Job[Any]) -> None:
        task = self._task_of(job)
        with contextlib.suppress(NoRoom, Gone):
            self.results.save(job, self.store.held(task.parts if task else ()), {})

    def _catch_up(self, job: Job[Any], task: Task) -> None:
        """Give a job that joins or resumes what the work has given so far."""
        job.snapshot_parts, job.summary = list(task.snapshots), task.summary
        self._save(job)
        self._dispatch()

    def _stop(self, job: Job[Any], outcome: State, problem: str = "") -> None:
        if not job.active:
            return
        job.outcome, job.problem = outcome, problem
        self._save(job)
        job.ended.set()
        if task := self._task_of(job):
            task.jobs.remove(job)
            task.users = len(task.jobs)
            if not task.jobs:
                del self._tasks[job.key]
                self._take_worker(task)
            self._dispatch()

    def _end(self, task: Task, outcome: State, problem: str = "", refused: bool = False) -> None:
        for job in list(task.jobs):
            job.refused = refused
            self._stop(job, outcome, problem)

    def _take_worker(self, task: Task) -> None:
        if task.worker:
            self.crew.interrupt(task.worker, trains=task.spec.cost.trains and not self._closed.is_set())
        task.worker, task.started, task.held, task.attempt = None, False, None, task.attempt + 1

    def _dispatch(self) -> None:
        for task in self._tasks.values():
            if task.running and task.worker and task.paused:
                task.held = time.monotonic()
                task.worker.tell("pause")
        for task in self._queue.admitted(() if self._closed.is_set() else self._tasks.values()):
            if task.held and task.worker:
                task.since, task.held = task.since + time.monotonic() - task.held, None
                task.worker.tell("resume")
            else:
                task.started = True
                threading.Thread(target=self._run, args=(task, task.attempt), name="job", daemon=True).start()

    def _run(self, task: Task, attempt: int) -> None:
        """Stay with a task's worker from start to end."""
        worker, finished, trains = None, False, task.spec.cost.trains
        try:
            self._send(task, worker := self.crew.take(trains))
            with self._lock:
                if task.attempt != attempt:
                    return
                task.worker, task.since = worker, time.monotonic()
            while not finished:
                kind, content = worker.connection.recv()
                with self._lock:
                    if task.attempt == attempt:
                        finished = self._receive(task, kind, content)
                    else:
                        finished = worker.dropped = kind == "dropped"
                        if kind not in ("progress", "snapshot"):
                            return
        except Exception as error:
            died = isinstance(error, EOFError | OSError)
            with self._lock:
                if task.attempt == attempt:
                    if not died:
                        _log.exception("A job could not be run")
                    self._end(task, "failed", _DIED if died else _FAULT.format(repr(error)))
        finally:
            if worker and finished and (trains or task.lane == QUICK):
                self.crew.give_back(worker, trains=trains)
            elif worker:
                worker.close()

    def _send(self, task: Task, worker: Worker) -> None:
        with self._lock:
            others = sum(other.running for other in self._tasks.values()) - 1
        options = {"cores": max(self.config.cores - others, 1), "nice": _NICE[task.lane]}
        worker.connection.send((codec.pack(task.spec).made(), options | {"scheduler": self.config.scheduler}))

    def _receive(self, task: Task, kind: str, content: Any) -> bool:
        """Take in one message, and say whether it was the last."""
        if kind == "progress":
            task.share, task.message = content
            return False
        if kind in ("snapshot", "done"):
            task.parts.update(content.value.parts)
            task.summary = content.summary or task.summary
            task.snapshots += [content.value.root] * (kind == "snapshot")
            for job in list(task.jobs):
                self._deliver(job, task, content, last=kind == "done")
            if kind == "snapshot":
                return False
            self._queue.learn(task, time.monotonic() - task.since)
        task.worker = None
        if kind == "done":
            self._end(task, "done")
        elif kind == "failed":
            _log.error("A job failed:\n%s", content[1])
            self._end(task, "failed", _FAULT.format(content[0]))
        else:
            self._end(task, "failed", content, refused=kind == "refused")
        return True

    def _deliver(self, job: Job[Any], task: Task, delivery: Delivery, last: bool) -> None:
        """A paused job shows no new snapshot until it resumes. Its summary moves on, as that is not on show."""
        before = job.snapshot_parts, job.summary
        if last or not job.paused:
            job.snapshot_parts = [*task.snapshots]
        job.result_part, job.summary = delivery.value.root if last else None, task.summary
        try:
            self.results.save(job, self.store.held(task.parts) | delivery.value.parts, delivery.summary_parts)
        except NoRoom as error:
            (job.snapshot_parts, job.summary), job.result_part = before, None
            self._stop(job, "failed", f"There is no room for its result, because {error}")

    def _over_budget(self, need: str, cure: str) -> str:
        return (
            f"This {need}, and the limit for a job is {self.config.memory // MB:,} MB. "
            f"{cure}, or start the app with a higher HIDDEN_CAUSES_MEMORY_MB."
        )

    def _keep(self) -> None:
        """Watch the running work, and now and then tidy up."""
        due = 0.0
        while not self._closed.wait(_TICK):
            try:
                self._watch()
                self.crew.tidy()
                if time.monotonic() > due:
                    due = time.monotonic() + _CHORES
                    self.store.retry()
                    self.store.sweep()
                    self.results.values.release()
            except Exception:
                _log.exception("The pool could not tidy up")

    def _watch(self) -> None:
        now = time.monotonic()
        with self._lock:
            for place, job in list(self._jobs.items()):
                if job.active and self._present(job.owner):
                    job.wanted = now
                elif job.active and now - job.wanted > self.config.linger:
                    minutes = f"{self.config.linger / 60:g} minutes"
                    self._stop(job, "interrupted", f"It was stopped {minutes} after your last tab closed.")
                elif not job.active and now - job.wanted > _REMEMBERED:
                    del self._jobs[place]
            for task in list(self._tasks.values()):
                if task.worker and task.worker.memory() > self.config.memory + IDLE_SIZE:
                    self._end(task, "failed", self._over_budget("took too much memory", task.spec.cost.cure))
                elif self._queue.reassess(task, self._tasks.values()):
                    self._take_worker(task)
            self._dispatch()
