"""Run independent tasks on this computer's cores, through joblib, or on a Dask cluster.

Results come back in the tasks' order and do not depend on where they ran, provided that each task carries its own seed.
"""

import contextlib
import multiprocessing.util
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from functools import cache, partial
from typing import Any, TypeVar

import joblib
import threadpoolctl
from joblib.executor import MemmappingExecutor
from joblib.externals.loky import reusable_executor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from engine.core.errors import InputError, WorkerLost
from engine.core.forks import after_fork, fork_waits_for
from engine.core.progress import Progress, silent
from engine.core.source import source_digest

Task = TypeVar("Task")
Result = TypeVar("Result")

_POLL_SECONDS = 0.2
_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 10
"""How long a cluster may be without a worker. One that is starting, or restarting a worker, needs a few."""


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
            if scheduler is None:
                calls = (partial(_run, work, *numbered) for numbered in enumerate(todo) if not stop.is_set())
                results.update(_here(calls, min(workers or joblib.cpu_count(), len(todo))))
            else:
                results.update(_on_cluster(work, todo, scheduler, stop))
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
    with ONE_BLAS_THREAD, _libraries().limit(limits=1, user_api="blas"):
        return index, work(task)


class _OneThread:
    """Sums split over threads round differently, so every task gets one thread wherever it runs.

    Some builds of BLAS have a setting for each thread, which a task sets for itself. Others have one for the process:
    this sets it when the first task comes, and puts it back when the last goes. Only one thread may do both.
    """

    def __init__(self) -> None:
        self._lock, self._undo = fork_waits_for(threading.Lock()), contextlib.ExitStack()
        self._inside: list[int] = []
        self._renew()
        after_fork(self._renew)

    def _renew(self) -> None:
        self._inside = [thread for thread in self._inside if thread == threading.get_ident()]
        self._keeper = ThreadPoolExecutor(1)

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._keeper.submit(self._limit).result()
            self._inside.append(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside.remove(threading.get_ident())
            if not self._inside:
                self._keeper.submit(self._undo.close).result()

    def _limit(self) -> None:
        self._undo.enter_context(_libraries().limit(limits=1, user_api="blas"))


ONE_BLAS_THREAD = _OneThread()


@cache
def _libraries() -> threadpoolctl.ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return threadpoolctl.ThreadpoolController()


class _Pool:
    """joblib keeps one pool of processes, and kills it when a task fails. So runs take turns to use it."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._inherited: list[object] = []
        after_fork(self._disown)

    def __enter__(self) -> None:
        self._turn.acquire()

    def __exit__(self, *_: object) -> None:
        self._turn.release()

    def _disown(self) -> None:
        """A forked child starts a pool of its own. It must not use its parent's, nor close it by dropping it."""
        self._turn = threading.Lock()
        self._inherited.append(reusable_executor._executor)
        reusable_executor._executor, reusable_executor._executor_lock = None, threading.RLock()


_POOL = _Pool()


@cache
def _close_pool_at_exit(pid: int) -> None:
    """A child of `multiprocessing` waits for its own children as it ends, and an idle pool stays for five minutes."""

    def close() -> None:
        if isinstance(pool := reusable_executor._executor, MemmappingExecutor):
            pool.terminate(kill_workers=True)

    if multiprocessing.parent_process() is not None:
        # The pool's queues are closed at priority 10, and it must go before them.
        multiprocessing.util.Finalize(None, close, exitpriority=20)


def _here(calls: Iterable[Callable[[], Result]], workers: int) -> Iterator[Result]:
    options: dict[str, Any] = {"n_jobs": 1}
    if workers > 1:
        # Without `max_nbytes`, joblib would pass a large table through a file.
        options = {"n_jobs": workers, "backend": "loky", "max_nbytes": None}
        options |= {"initializer": _end_with, "initargs": (os.getpid(),)}
        _close_pool_at_exit(os.getpid())
    with _POOL if workers > 1 else contextlib.nullcontext():
        stream = joblib.Parallel(return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs + 1", **options)
        try:
            yield from stream(joblib.delayed(call)() for call in calls)
        except TerminatedWorkerError as error:
            raise WorkerLost(
                "A worker process was ended before it finished, most likely because the computer ran out of memory. "
                "Close other programs and run it again, or use fewer rows or fewer workers."
            ) from error


def _on_cluster(
    work: Callable[[Task], Result], tasks: list[Task], address: str, stop: threading.Event
) -> Iterator[tuple[int, Result]]:
    """Work travels as bytes, which only a worker opens. So the scheduler needs no copy of this package, and a worker
    that lacks one fails its task in the ordinary way. If a worker dies, Dask gives its tasks to the others.

    Every task first checks its worker's code, since a worker may join at any time."""
    digest = source_digest()

    def opened(packed: bytes, index: int, task: bytes) -> bytes:
        from distributed import get_worker

        from engine.core import source

        if source.source_digest() != digest:
            raise ImportError(f"the one at {get_worker().address} has other code than this computer")
        return pickle.dumps(pickle.loads(packed)(index, pickle.loads(task)))

    with _connect(address, WorkerLost) as client:
        from distributed import KilledWorker
        from distributed.protocol.pickle import dumps

        waiting = list(enumerate(tasks))[::-1]
        running: list[Any] = []
        # The work is not scattered, since data that only a dead worker held could not be made again.
        packed = client.submit(bytes, dumps(partial(_run, work)), pure=False)
        staffed, counted, threads = time.monotonic(), -1.0, 0
        try:
            while (waiting or running) and not stop.wait(0.02):
                if time.monotonic() - counted > _POLL_SECONDS:
                    threads = sum(client.nthreads(callback_timeout=_CONNECT_SECONDS).values())
                    counted = time.monotonic()
                    staffed = counted if threads else staffed
                if counted - staffed > _WORKERLESS_SECONDS:
                    raise WorkerLost(
                        f"The Dask cluster at '{address}' has had no worker for {_WORKERLESS_SECONDS} seconds. "
                        f"Start some with: dask worker {address}"
                    )
                while waiting and len(running) < 2 * threads:
                    index, task = waiting.pop()
                    running.append(client.submit(opened, packed, index, dumps(task), pure=False))
                for future in [future for future in running if future.done()]:
                    with contextlib.suppress(TimeoutError):  # its worker has just died, so it will be run again
                        yield pickle.loads(future.result(_CONNECT_SECONDS))
                        running.remove(future)
        except ImportError as error:
            raise WorkerLost(
                f"A Dask worker cannot run this ({error}). "
                "Install the same copy of hidden-causes on every worker, and start the workers again."
            ) from None
        except KilledWorker:
            raise WorkerLost(
                "Several Dask workers died on one task, perhaps for lack of memory. Give them more, or use fewer rows."
            ) from None
        except (OSError, CancelledError) as error:
            raise WorkerLost(f"The Dask scheduler at '{address}' stopped answering. Start it again.") from error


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
    _connect(address, InputError).close()


def _connect(address: str, no_answer: type[Exception]) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'hidden-causes[cluster]'") from None
    if not address.strip():
        raise InputError("The scheduler's address is empty. Give one such as tcp://127.0.0.1:8786.")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise (no_answer if isinstance(error, OSError) else InputError)(
            f"No Dask scheduler answers at '{address}' ({error}). "
            "Check that `dask scheduler` is running, and give the address that it prints."
        ) from None
