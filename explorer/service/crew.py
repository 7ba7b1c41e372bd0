"""The workers between jobs. Most end with their job, which gives its memory back. A few are kept for the next."""

import contextlib
import threading
import time

from explorer.service.config import MB
from explorer.service.starting import Starter
from explorer.service.worker import Worker

IDLE_SIZE = 400 * MB
"""A worker that has grown past this is not kept. Python and the project's libraries take most of it."""
_IDLE_WORKERS = 2
_TRAINER_SIZE, _TRAINER_SECONDS = 600 * MB, 90.0
"""Loading torch takes seconds, so one worker that has it is kept for this long, unless it has grown past this size."""
_DROP_SECONDS = 2.0


class Crew:
    def __init__(self, starter: Starter) -> None:
        self._starter, self._lock, self._closed = starter, threading.Lock(), False
        self._idle: list[Worker] = []
        self.trainer: Worker | None = None
        self._trained = 0.0

    def take(self, trains: bool) -> Worker:
        with self._lock:
            worker: Worker | None
            if trains and self.trainer:
                worker, self.trainer = self.trainer, None
            else:
                worker = self._idle.pop() if self._idle else None
        return worker if worker and worker.alive() else self._starter.worker()

    def give_back(self, worker: Worker, *, trains: bool = False) -> None:
        """Keep a worker that has no job, if there is a place for it."""
        spare: Worker | None = worker
        with self._lock:
            if not self._closed and trains and worker.memory() < _TRAINER_SIZE:
                spare, self.trainer, self._trained = self.trainer, worker, time.monotonic()
            elif not self._closed and len(self._idle) < _IDLE_WORKERS and worker.memory() < IDLE_SIZE:
                self._idle.append(worker)
                spare = None
        if spare:
            spare.close()

    def interrupt(self, worker: Worker, *, trains: bool) -> None:
        """End a worker's job. One that has loaded torch is first asked to drop the job, so that it can be kept."""
        if trains and not self._closed:
            worker.dropped = False
            worker.tell("drop")
            # It may be deep in a step that reads no orders.
            timer = threading.Timer(_DROP_SECONDS, lambda: None if worker.dropped else worker.end())
            timer.daemon = True
            timer.start()
        else:
            worker.end()

    def warm(self) -> None:
        """Have a worker ready, so that the first job need not wait for Python to start."""
        with contextlib.suppress(EOFError, OSError):
            self.give_back(self._starter.worker())

    def tidy(self) -> None:
        with self._lock:
            if self.trainer and (self._closed or time.monotonic() - self._trained > _TRAINER_SECONDS):
                self.trainer.close()
                self.trainer = None
            while self._closed and self._idle:
                self._idle.pop().close()

    def close(self) -> None:
        self._closed = True
        self.tidy()
        self._starter.close()
