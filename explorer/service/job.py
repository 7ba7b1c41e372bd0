"""One user's view of a piece of work. Users who ask for the same thing each have a job, and share the work."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from explorer.service.summary import Summary

T = TypeVar("T")
State = Literal["queued", "running", "paused", "done", "cancelled", "failed", "interrupted"]


@dataclass(eq=False, kw_only=True)
class Status:
    """How the shared work is getting on."""

    started: bool = False
    share: float = 0.0
    message: str = ""
    ahead: int = 0
    """How many jobs must end before it starts, as things stand."""
    users: int = 0


class Job(Generic[T]):
    """Only the pool changes it. Its result and snapshots may be shared with other users, so nothing may change them."""

    def __init__(self, owner: str, key: str, read: Callable[[str], Any]) -> None:
        self.owner, self.key, self._read = owner, key, read
        self.title = ""
        self.about: Any = None
        """What the page asked to have kept with the run."""
        self.outcome: State | None = None
        self.problem = ""
        """Why it ended with no result, in a sentence or two."""
        self.refused = False
        """Whether its input is at fault, so that another try would end the same way."""
        self.replaced = False
        """Whether it was cancelled only because a page went on to other inputs."""
        self.paused = False
        self.status = Status()
        self.snapshot_parts: list[str] = []
        self.result_part: str | None = None
        self.summary: Summary | None = None
        self.wanted = time.monotonic()
        self.ended = threading.Event()

    @property
    def state(self) -> State:
        return self.outcome or ("paused" if self.paused else "running" if self.status.started else "queued")

    @property
    def active(self) -> bool:
        return self.outcome is None

    @property
    def result(self) -> T | None:
        found: T | None = self._read(self.result_part) if self.result_part else None
        return found

    @property
    def snapshots(self) -> list[Any]:
        return [self._read(part) for part in self.snapshot_parts]

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for the job to end, and say whether it has."""
        return self.ended.wait(seconds)
