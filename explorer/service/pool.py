"""Run jobs in worker processes, once for all who ask, and keep what they give in the store."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from explorer.service import codec
from explorer.service.config import MB
from explorer.service.job import Job, State
from explorer.service.queue import QUICK, Queue, Task
from explorer.service.shelf import RESULT, NoRoom, Record
from explorer.service.spec import Spec, code_version
from explorer.service.store import Gone, Store
from explorer.service.values import Values
from explorer.service.worker import ForkServer, Worker

T = TypeVar("T")

MOST_PAUSED = 3
"""A paused job holds its memory, so past this many the oldest is stopped."""
_TICK, _CHORES = 0.25, 30.0
_IDLE_WORKERS = 2
_IDLE_SIZE = 400 * MB
"""Most of it is shared with the process that the worker was forked from."""
"""A worker that has grown past this is replaced."""
_TRAINER_SIZE, _TRAINER_SECONDS = 600 * MB, 90.0
"""One worker that has loaded torch is kept so long, unless it has grown past this."""
_DROP_SECONDS = 2.0
_NICE = (0, 3, 6)
"""By lane. The server must win the processor, to answer clicks."""
_REMEMBERED = 600.0
_log = logging.getLogger(__name__)


class Workers(Protocol):
    def worker(self) -> Worker: ...
    def close(self) -> None: ...


class Pool:
    """`present(owner)` says whether that owner still has a tab open."""

    def __init__(
        self, store: Store, workers: Workers | None = None, present: Callable[[str], bool] = lambda _: True
    ) -> None:
        self.store, self.config = store, store.config
        self._values = Values(store)
        self.value = self._values.get
        self._workers, self._present = workers or ForkServer(), present
        self._queue = Queue(self.config)
        self._lock = threading.RLock()
        self._jobs: dict[tuple[str, str], Job[Any]] = {}
        self._tasks: dict[str, Task] = {}
        self._idle: list[Worker] = []
        self._trainer: tuple[Worker, float] | None = None
        self._closed = threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="pool", daemon=True)
        self._keeper.start()

    def find(self, owner: str, key: str) -> Job[Any] | None:
        """This owner's job, even from before a restart. Nothing is started."""
        with self._lock:
            job = self._jobs.get((owner, key))
            if job is None and (record := self.store.get(owner, RESULT, key)):
                job = self._jobs[owner, key] = self._restored(owner, record)
            if job:
                job.wanted = time.monotonic()
            return job

    def submit(self, owner: str, spec: Spec[T]) -> Job[T]:
        """This owner's job for the spec: the one that is under way or done, or else a new one."""
        key, cost = spec.key, spec.cost
        with self._lock:
            if (job := self.find(owner, key)) and (job.active or job.state == "done"):
                return job
            job = self._jobs[owner, key] = Job(self, owner, key)
            if cost.memory > self.config.memory:
                job.refused = True
                self.stop(
                    job,
                    "failed",
                    self._over_budget(f"would need about {cost.memory / MB:,.0f} MB of memory", cost.cure),
                )
            elif key not in self._tasks and (shared := self._adopt(owner, key)):
                job = self._jobs[owner, key] = shared
            else:
                job.task = self._tasks.setdefault(key, Task(spec))
                job.task.jobs.append(job)
                self._catch_up(job)
                self._dispatch()
            return job

    def discard(self, owner: str, key: str) -> None:
        """Stop a job, and forget what it gave."""
        with self._lock:
            if job := self._jobs.pop((owner, key), None):
                self.stop(job, "cancelled")
            self.store.drop(owner, RESULT, key)

    def forget(self, owner: str) -> str:
        """Stop an owner's jobs and delete all their work. Gives the reason if some could not be deleted."""
        with self._lock:
            for key in [key for held, key in self._jobs if held == owner]:
                self.discard(owner, key)
            self._values.release(0)
            return self.store.forget(owner)

    def pause(self, job: Job[Any], paused: bool) -> None:
        with self._lock:
            job.paused = paused
            if task := job.task:
                self._catch_up(job)
                self._dispatch()
                held = sorted((other for other in self._tasks.values() if other.held), key=lambda t: t.held or 0)
                if paused and task.held and len(held) > MOST_PAUSED:
                    self._end(held[0], "interrupted", "It was paused while other jobs needed its memory.")

    def stop(self, job: Job[Any], outcome: State, problem: str = "") -> None:
        with self._lock:
            if not job.active:
                return
            task, job.outcome, job.problem = job.task, outcome, problem
            with contextlib.suppress(NoRoom, Gone):
                self._save(job)
            job.task = None
            job.ended.set()
            if task:
                task.jobs.remove(job)
                if not task.jobs:
                    del self._tasks[job.key]
                    self._take_worker(task)
                self._dispatch()

    def warm(self) -> None:
        """Have a worker ready, so that the first job need not wait for Python to start."""
        with contextlib.suppress(EOFError, OSError):
            self._rest(self._workers.worker())

    def close(self) -> None:
        self._closed.set()
        self._keeper.join()
        with self._lock:
            for task in list(self._tasks.values()):
                self._end(task, "interrupted", _RESTARTED)
            while self._idle:
                self._idle.pop().end()
            self._retire_trainer()
        self._workers.close()

    def _restored(self, owner: str, record: Record) -> Job[Any]:
        job: Job[Any] = Job(self, owner, record.name)
        content = record.content
        job.files = content["files"]
        if content["code"] != code_version():
            job.outcome, job.problem = "outdated", "An earlier version of the app made this run."
        else:
            job.outcome = content["outcome"] or "interrupted"
            job.problem = content["problem"] if content["outcome"] else _RESTARTED
            job.snapshot_parts, job.result_part, job.refused = (
                content["snapshots"],
                content["result"],
                content["refused"],
            )
        job.ended.set()
        return job

    def _adopt(self, owner: str, key: str) -> Job[Any] | None:
        """Another owner's finished job with this key. Only someone who holds the same data can have asked for it."""
        for record in self.store.records(1, kind=RESULT, name=key, outcome="done"):
            with contextlib.suppress(NoRoom, Gone):
                self.store.put(owner, RESULT, key, record.content, self.store.held(record.parts))
                return self._restored(owner, record)
        return None

    def _save(self, job: Job[Any], fresh: dict[str, codec.Part] | None = None) -> None:
        content: dict[str, Any] = {"code": code_version(), "outcome": job.outcome}
        content |= {"problem": job.problem, "refused": job.refused}
        content |= {"snapshots": job.snapshot_parts, "result": job.result_part, "files": job.files}
        parts = self.store.held(job.task.parts if job.task else ()) | (fresh or {})
        self.store.put(job.owner, RESULT, job.key, content, parts)

    def _catch_up(self, job: Job[Any]) -> None:
        if (task := job.task) and not job.paused:
            job.snapshot_parts, job.files = list(task.snapshots), task.files
        with contextlib.suppress(NoRoom, Gone):
            self._save(job)

    def _dispatch(self) -> None:
        for task in self._tasks.values():
            if task.running and task.worker and task.paused:
                task.held = time.monotonic()
                task.worker.tell("pause")
        for task in self._queue.admitted(() if self._closed.is_set() else self._tasks.values()):
            if task.held and task.started and task.worker:
                task.started, task.held = task.started + time.monotonic() - task.held, None
                task.worker.tell("resume")
            else:
                task.started = time.monotonic()
                threading.Thread(target=self._run, args=(task, task.started), name="job", daemon=True).start()

    def _run(self, task: Task, started: float) -> None:
        """Stay with a task's worker from start to end."""
        worker, finished = None, False
        try:
            worker = self._send(task)
            with self._lock:
                if task.started != started or not task.jobs:
                    return
                task.worker = worker
            while not finished:
                kind, content = worker.connection.recv()
                with self._lock:
                    if task.worker is worker:
                        finished = self._receive(task, kind, content)
                    else:
                        finished = worker.dropped = kind == "dropped"
                        if kind not in ("progress", "snapshot"):
                            return
        except Exception as error:
            lost = isinstance(error, EOFError | OSError)
            with self._lock:
                if task.jobs and (task.worker is worker if task.worker else task.started == started):
                    if not lost:
                        _log.exception("A job could not be run")
                    self._end(task, "failed", _DIED if lost else _FAULT.format(repr(error)))
        finally:
            if worker and finished and task.spec.cost.trains and worker.memory() < _TRAINER_SIZE:
                with self._lock:
                    self._retire_trainer()
                    self._trainer = worker, time.monotonic()
            elif worker and finished and task.lane == QUICK:
                self._rest(worker)
            elif worker:
                worker.end()
                worker.connection.close()

    def _send(self, task: Task) -> Worker:
        packed, worker = codec.pack(task.spec).made(), None
        with self._lock:
            others = sum(other.running for other in self._tasks.values()) - 1
            if task.spec.cost.trains and self._trainer:
                worker, self._trainer = self._trainer[0], None
            elif self._idle:
                worker = self._idle.pop()
        # An idle worker has nothing to say, so if there is something to read, it has died.
        if worker is None or worker.connection.poll():
            worker = self._workers.worker()
        options = {"cores": max(self.config.cores - others, 1), "nice": _NICE[task.lane]}
        worker.connection.send((packed, options | {"scheduler": self.config.scheduler}))
        return worker

    def _receive(self, task: Task, kind: str, content: Any) -> bool:
        """Take in one message, and say whether it was the last."""
        if kind == "progress":
            task.share, task.message = content
            return False
        if kind in ("snapshot", "done"):
            task.parts.update(content.parts)
            task.files = content.files or task.files
            task.snapshots += [content.root] * (kind == "snapshot")
            for job in list(task.jobs):
                self._deliver(job, task, content, last=kind == "done")
            if kind == "snapshot":
                return False
            self._queue.learn(task, time.monotonic() - (task.started or 0))
        task.worker = None
        if kind == "failed":
            _log.error("A job failed:\n%s", content[1])
            self._end(task, "failed", _FAULT.format(content[0]))
        elif kind == "refused":
            self._end(task, "failed", content, refused=True)
        else:
            self._end(task, "done")
        return True

    def _deliver(self, job: Job[Any], task: Task, packed: codec.Packed, last: bool) -> None:
        before = job.snapshot_parts, job.files
        if last or not job.paused:
            job.snapshot_parts, job.files = [*task.snapshots], task.files
        job.result_part = packed.root if last else None
        try:
            self._save(job, packed.parts)
        except NoRoom as error:
            (job.snapshot_parts, job.files), job.result_part = before, None
            self.stop(job, "failed", f"There is no room for its result: {error}. Delete something under My work.")

    def _end(self, task: Task, outcome: State, problem: str = "", refused: bool = False) -> None:
        for job in list(task.jobs):
            job.refused = refused
            self.stop(job, outcome, problem)

    def _take_worker(self, task: Task) -> None:
        worker, task.worker, task.started, task.held = task.worker, None, None, None
        if worker and task.spec.cost.trains and not self._closed.is_set():
            worker.dropped = False
            worker.tell("drop")
            timer = threading.Timer(_DROP_SECONDS, self._end_if_busy, (worker,))
            timer.daemon = True
            timer.start()
        elif worker:
            worker.end()

    def _end_if_busy(self, worker: Worker) -> None:
        """A worker that was told to drop its job may be deep in a step that reports nothing."""
        with self._lock:
            if not worker.dropped:
                worker.end()

    def _retire_trainer(self) -> None:
        if self._trainer:
            self._trainer[0].end()
            self._trainer = None

    def _rest(self, worker: Worker) -> None:
        with self._lock:
            if len(self._idle) < _IDLE_WORKERS and worker.memory() < _IDLE_SIZE and not self._closed.is_set():
                self._idle.append(worker)
                return
        worker.end()
        worker.connection.close()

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
                if time.monotonic() > due:
                    due = time.monotonic() + _CHORES
                    self.store.sweep()
                    self.store.retry()
                    self._values.release()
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
                    self.stop(job, "interrupted", f"It was stopped {minutes} after your last tab closed.")
                elif not job.active and now - job.wanted > _REMEMBERED:
                    del self._jobs[place]
            if self._trainer and now - self._trainer[1] > _TRAINER_SECONDS:
                self._retire_trainer()
            for task in list(self._tasks.values()):
                if task.worker and task.worker.memory() > self.config.memory + _IDLE_SIZE:
                    self._end(task, "failed", self._over_budget("took too much memory", task.spec.cost.cure))
                elif self._queue.overstayed(task, self._tasks.values()):
                    self._take_worker(task)
            self._dispatch()


_RESTARTED = "The app was restarted before this ended."
_DIED = "The process that ran this ended unexpectedly, perhaps for lack of memory. Your work is kept."
_FAULT = "This failed through a fault in the app, and your work is kept: {}"
