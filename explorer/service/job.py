"""One user's view of a piece of work. Users who ask for the same thing each have a job, and share the work."""

import threading
import time
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

if TYPE_CHECKING:
    from explorer.service.pool import Pool
    from explorer.service.queue import Task

T = TypeVar("T")
State = Literal["queued", "running", "paused", "done", "cancelled", "failed", "interrupted", "outdated"]


class Job(Generic[T]):
    """Its result and snapshots may be shared with other users, so nothing may change them."""

    def __init__(self, pool: "Pool", owner: str, key: str) -> None:
        self.owner, self.key = owner, key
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
        self.task: Task | None = None
        self.snapshot_parts: list[str] = []
        self.result_part: str | None = None
        self.files: dict[str, str] = {}
        self.wanted = time.monotonic()
        self.ended = threading.Event()
        self._pool = pool

    @property
    def state(self) -> State:
        task = self.task
        return self.outcome or ("paused" if self.paused else "running" if task and task.started else "queued")

    @property
    def active(self) -> bool:
        return self.outcome is None

    @property
    def share(self) -> float:
        return task.share if (task := self.task) else float(self.outcome == "done")

    @property
    def message(self) -> str:
        return task.message if (task := self.task) else ""

    @property
    def ahead(self) -> int:
        """How many jobs must end before this one starts, as things stand."""
        return task.ahead if (task := self.task) else 0

    @property
    def crowded(self) -> bool:
        """Whether several other users wait for the same work."""
        return len(task.jobs) > 3 if (task := self.task) else False

    @property
    def result(self) -> T | None:
        found: T | None = self._pool.value(self.result_part) if self.result_part else None
        return found

    @property
    def snapshots(self) -> list[Any]:
        return [self._pool.value(part) for part in self.snapshot_parts]

    @property
    def last_snapshot(self) -> Any:
        return self._pool.value(self.snapshot_parts[-1]) if self.snapshot_parts else None

    def pause(self) -> None:
        """Wait at the next report. A paused job gives up its place in the queue."""
        self._pool.pause(self, True)

    def resume(self) -> None:
        self._pool.pause(self, False)

    def cancel(self) -> None:
        """From now on the job gains no snapshot and no result. The work stops, unless another user waits for it."""
        self._pool.stop(self, "cancelled")

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for the job to end, and say whether it has."""
        return self.ended.wait(seconds)
