"""Long work in a thread, with progress, pause, cancel and a queue. Nothing here knows of Streamlit."""

import logging
import os
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, Literal, TypeVar

from engine import InputError

T = TypeVar("T")
State = Literal["queued", "running", "paused", "done", "cancelled", "failed"]

GRACE = 30.0
"""Seconds that a job outlives its owner, so that a dropped connection can come back."""
_TICK = 0.05


class Cancelled(BaseException):
    """Raised inside the work to end it. It is no `Exception`, so that the work's own handlers let it pass."""


class Queue:
    """Lets `slots` jobs run at once, first come first served."""

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._line: list[object] = []
        self._lock = threading.Lock()

    def join(self, job: object) -> int:
        """Stand in line, if not there already. Returns how many jobs must end before this one runs."""
        with self._lock:
            if job not in self._line:
                self._line.append(job)
            return max(0, self._line.index(job) - self._slots + 1)

    def leave(self, job: object) -> None:
        with self._lock:
            if job in self._line:
                self._line.remove(job)


def heavy_slots() -> int:
    """How many heavy jobs the server runs at once: HIDDEN_CAUSES_SLOTS, or one for every four cores."""
    text = os.environ.get("HIDDEN_CAUSES_SLOTS", str(max(1, (os.cpu_count() or 1) // 4)))
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"HIDDEN_CAUSES_SLOTS is '{text}'. Set it to a whole number from 1 up.")
    return int(text)


class Control:
    """What the work is given. Both calls wait while the job is paused, and raise once it is cancelled."""

    def __init__(self, job: "Job[Any]") -> None:
        self._job = job

    def progress(self, share: float, message: str) -> None:
        self._job.share, self._job.message = min(max(float(share), 0.0), 1.0), message
        self._job.checkpoint()

    def publish(self, snapshot: Any) -> None:
        self._job.keep(snapshot)
        self._job.checkpoint()


class Job(Generic[T]):
    """Runs `work(control)` at once, or when `queue` has room. `owned` is the heartbeat: false once nobody waits."""

    def __init__(
        self,
        work: Callable[[Control], T],
        *,
        title: str = "",
        queue: Queue | None = None,
        owned: Callable[[], bool] = lambda: True,
        grace: float = GRACE,
    ) -> None:
        self.title = title
        self.share = 0.0
        self.message = ""
        self.snapshots: list[Any] = []
        self.result: T | None = None
        self.error: Exception | None = None
        self.ahead = queue.join(self) if queue else 0
        self._queue, self._owned, self._grace = queue, owned, grace
        self._seen = time.monotonic()
        self._paused = False
        self._outcome: State | None = None
        self._cancel = threading.Event()
        self._changing = threading.Lock()
        self._thread = threading.Thread(target=self._run, args=(work,), name=f"job: {title}", daemon=True)
        self._thread.start()

    @property
    def state(self) -> State:
        if self._outcome:
            return self._outcome
        if self._cancel.is_set():
            return "cancelled"
        return "paused" if self._paused else "queued" if self.ahead else "running"

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running", "paused")

    def pause(self) -> None:
        """Wait at the next report. A paused job gives up its place in the queue."""
        self._paused = True

    def resume(self) -> None:
        self._paused = False

    def cancel(self) -> None:
        """Stop at the next report. From now on the job gains no snapshot and no result, so a page can stop polling."""
        with self._changing:
            self._cancel.set()

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for the thread to end, and say whether it has."""
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def keep(self, snapshot: Any) -> None:
        """Called by the work's thread: add a snapshot, unless the job was cancelled while it was being made."""
        with self._changing:
            if not self._cancel.is_set():
                self.snapshots.append(snapshot)

    def checkpoint(self) -> None:
        """Called by the work's thread: return when it may go on."""
        while True:
            if self._owned():
                self._seen = time.monotonic()
            elif time.monotonic() - self._seen >= self._grace:
                self.cancel()
            if self._cancel.is_set():
                raise Cancelled
            paused = self._paused
            if self._queue and paused:
                self._queue.leave(self)
            elif self._queue:
                self.ahead = self._queue.join(self)
            if not paused and not self.ahead:
                return
            self._cancel.wait(_TICK)

    def _run(self, work: Callable[[Control], T]) -> None:
        try:
            self.checkpoint()
            self._end("done", result=work(Control(self)))
        except Exception as error:
            if not isinstance(error, InputError):
                logging.getLogger(__name__).exception("The job '%s' failed", self.title)
            self._end("failed", error=error)
        except BaseException:
            self._end("cancelled")

    def _end(self, outcome: State, result: T | None = None, error: Exception | None = None) -> None:
        if self._queue:
            self._queue.leave(self)
        with self._changing:
            if not self._cancel.is_set():
                self.result, self.error = result, error
                self.share = 1.0 if outcome == "done" else self.share
                self._outcome = outcome
