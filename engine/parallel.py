"""Run independent tasks on this computer's cores or on a Dask cluster, through joblib.

Results come back in the tasks' order and do not depend on where they ran, provided that each task carries its own seed.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from functools import cache
from typing import Any, TypeVar

import joblib
import threadpoolctl

from engine.errors import InputError
from engine.progress import Progress, silent

__all__ = ["check_cluster", "run_all"]

Task = TypeVar("Task")
Result = TypeVar("Result")

_POLL_SECONDS = 0.2
_CONNECT_SECONDS = 10
# joblib keeps one pool of processes, and kills it when a task fails. So runs take turns to use it.
_POOL = threading.Lock()


def run_all(
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    noun: str = "runs",
) -> list[Result]:
    """`[work(task) for task in tasks]`, on `workers` processes (by default one a core) or on a Dask scheduler's.

    `progress` is called several times a second. If it raises, so does this, at once, and no more tasks are handed out.
    """
    if workers is not None and workers < 1:
        raise InputError(f"{workers} workers were asked for. Use 1 or more.")
    todo = list(tasks)
    results: dict[int, Result] = {}
    stop = threading.Event()
    outcome: Future[None] = Future()

    def collect() -> None:
        try:
            with _backend(min(workers or joblib.cpu_count(), len(todo)), scheduler) as options:
                calls = (joblib.delayed(_run)(work, *numbered) for numbered in enumerate(todo) if not stop.is_set())
                stream = joblib.Parallel(
                    return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs + 1", **options
                )
                for index, result in stream(calls):
                    results[index] = result
            outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(error)

    def report() -> None:
        progress(len(results) / max(len(todo), 1), f"{len(results):,} of {len(todo):,} {noun} done")

    report()
    threading.Thread(target=collect, daemon=True).start()
    try:
        while wait([outcome], _POLL_SECONDS).not_done:
            report()
    finally:
        stop.set()
    outcome.result()
    report()
    return [results[index] for index in range(len(todo))]


def _run(work: Callable[[Task], Result], index: int, task: Task) -> tuple[int, Result]:
    # Sums split over threads round differently, so every task gets one thread wherever it runs.
    with _libraries().limit(limits=1, user_api="blas"):
        return index, work(task)


@cache
def _libraries() -> threadpoolctl.ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return threadpoolctl.ThreadpoolController()


@contextlib.contextmanager
def _backend(workers: int, scheduler: str | None) -> Iterator[dict[str, Any]]:
    """The options for `joblib.Parallel`, valid while the block lasts."""
    if scheduler is not None:
        with _connect(scheduler) as client, joblib.parallel_config(backend="dask", client=client):
            yield {"n_jobs": -1}
    elif workers > 1:
        with _POOL:
            yield {"n_jobs": workers, "backend": "loky", "initializer": _end_with, "initargs": (os.getpid(),)}
    else:
        yield {"n_jobs": 1}


def _end_with(parent: int) -> None:
    """Make this worker end when its parent does. A killed app would otherwise leave its idle pool behind."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":  # on Windows a launcher may stand between the two
        threading.Thread(target=watch, daemon=True).start()


def check_cluster(address: str) -> None:
    """Raise `InputError` unless a Dask scheduler answers at this address."""
    _connect(address).close()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'hidden-causes[cluster]'") from None
    if not address.strip():
        raise InputError("The scheduler's address is empty. Give one such as tcp://127.0.0.1:8786.")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{address}' ({error}). Give the address that `dask scheduler` prints."
        ) from None
