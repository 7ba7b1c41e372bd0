"""Decide which work runs next.

Work runs in three lanes by its expected length, so that short work never waits for long work. Within a lane, a user
with nothing running goes first, and after that the work whose wait is longest in proportion to its length.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from explorer.service.config import MB, Config
from explorer.service.job import Job, Status
from explorer.service.spec import Spec
from explorer.service.summary import Summary
from explorer.service.worker import Worker

QUICK, ORDINARY, LONG = range(3)
_EXPECTED = (1.0, 20.0)
"""The seconds below which work is expected to be quick, and ordinary."""
_LONGEST = (4.0, 40.0)
"""The seconds after which running work counts as of the next slower lane, whatever was expected."""
_QUICK_PLACES = 2
_SMALL = 100 * MB


@dataclass(eq=False)
class Task(Status):
    """The work behind all the jobs with one spec."""

    spec: Spec[Any]
    jobs: list[Job[Any]] = field(default_factory=list)
    queued: float = field(default_factory=time.monotonic)
    attempt: int = 0
    """Rises whenever it loses its worker, so that whatever an earlier worker still sends is ignored."""
    lane: int = QUICK
    """Its lane while it runs. While it waits, the quickest that it may still use."""
    worker: Worker | None = None
    since: float = 0.0
    """When its worker began it, moved on by the length of any pause. The time to start a worker does not count."""
    held: float | None = None
    """Since when its worker has been told to wait."""
    snapshots: list[str] = field(default_factory=list)
    parts: set[str] = field(default_factory=set)
    summary: Summary | None = None

    @property
    def paused(self) -> bool:
        return all(job.paused for job in self.jobs)

    @property
    def running(self) -> bool:
        return self.started and self.held is None


class Queue:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._places = (_QUICK_PLACES, max(config.cores, 2), config.slots)
        self._took: dict[object, float] = {}

    def learn(self, task: Task, seconds: float) -> None:
        self._took[task.spec.kind] = (seconds + self._took.get(task.spec.kind, seconds)) / 2

    def expected(self, task: Task) -> float:
        return max(self._took.get(task.spec.kind, task.spec.cost.seconds), 0.01)

    def admitted(self, tasks: Iterable[Task]) -> Iterator[Task]:
        """The waiting tasks that may run now, each with its lane set. The others learn how many are ahead."""
        tasks, now = list(tasks), time.monotonic()
        running = [task for task in tasks if task.running]
        waiting = [task for task in tasks if not task.running and not task.paused]
        busy = Counter(job.owner for task in running for job in task.jobs)
        passed: Counter[int] = Counter()

        def turn(task: Task) -> tuple[int, float]:
            return min(busy[job.owner] for job in task.jobs), (task.queued - now - 0.1) / self.expected(task)

        while waiting:
            waiting.remove(task := min(waiting, key=turn))
            lane = max(task.lane, sum(self.expected(task) >= limit for limit in _EXPECTED))
            if not passed[lane] and self._has_room(task, lane, running):
                task.lane, task.ahead = lane, 0
                running.append(task)
                yield task
            else:
                passed[lane] += 1
                task.ahead = passed[lane]
            busy.update(job.owner for job in task.jobs)

    def reassess(self, task: Task, tasks: Iterable[Task]) -> bool:
        """Move a task that is taking too long to a slower lane. True if that is full, so that it must start again."""
        took = time.monotonic() - task.since
        if not task.worker or task.held or task.lane == LONG or took < _LONGEST[task.lane]:
            return False
        self._took[task.spec.kind] = max(took, self.expected(task))
        task.lane += 1
        others = [other for other in tasks if other.running and other is not task and other.lane == ORDINARY]
        return task.lane == ORDINARY and len(others) > self._places[ORDINARY] and not task.snapshots

    def _has_room(self, task: Task, lane: int, running: list[Task]) -> bool:
        if sum(other.lane == lane for other in running) >= self._places[lane]:
            return False
        # Work that turns out to be long frees its place but keeps running, so the total needs a limit too.
        if lane == ORDINARY and sum(other.lane != QUICK for other in running) >= sum(self._places):
            return False
        memory = task.spec.cost.memory
        return (
            memory < _SMALL
            or memory + sum(o.spec.cost.memory for o in running if o.spec.cost.memory >= _SMALL) <= self._config.memory
        )
