"""Start worker processes, in the way that is safe on this system. The server has threads, so it never forks itself.

On Linux, one process imports the project and then forks a worker on request. Such a worker starts in milliseconds, and
shares most of its memory. On macOS the system's libraries may crash after a fork, and Windows has none, so there each
worker is a new Python. `multiprocessing` is not used for either, as it would run the app's script again in each worker.
"""

import contextlib
import gc
import importlib
import multiprocessing.util
import os
import pkgutil
import secrets
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any, Protocol, TextIO

import psutil

from engine.search import load_compiled
from explorer.service import codec
from explorer.service.worker import Worker, kill, serve

_ONE_THREAD = {f"{name}_THREADS": "1" for name in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")}
_ONE_THREAD["JE_ARROW_MALLOC_CONF"] = "background_thread:false"  # or importing Arrow starts one
_KEY = secrets.token_bytes(32)
Process = subprocess.Popen[bytes]


class Starter(Protocol):
    def worker(self) -> Worker: ...
    def close(self) -> None: ...


def safe_starter() -> Starter:
    return ForkServer() if sys.platform == "linux" else Spawner()


class ForkServer:
    """The server's end of the process that forks. That process is started again if it has died."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Process | None = None

    def worker(self) -> Worker:
        with self._lock:
            try:
                address = self._order()
            except (EOFError, OSError):
                self.close()
                address = self._order()
        return _connected(address)

    def _order(self) -> str:
        self._process = self._process or _python(serve_forks)
        return _address(self._process)

    def close(self) -> None:
        if self._process:
            with contextlib.suppress(OSError), self._process:
                self._process = None  # leaving the block closes its input, and waits for it to end


class Spawner:
    """Starts a new Python for each worker. That takes seconds, so the next one is always started ahead of need."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next: Process | None = None

    def worker(self) -> Worker:
        with self._lock:
            process = self._next if self._next and self._next.poll() is None else _python(serve_alone)
            self._next = None
        try:
            return _connected(_address(process))
        finally:
            # This closes the pipes, so that no process is left waiting on one, and collects the worker when it ends.
            threading.Thread(target=process.communicate, daemon=True).start()
            with self._lock:
                self._next = self._next or _python(serve_alone)

    def close(self) -> None:
        with self._lock:
            if self._next:
                with contextlib.suppress(psutil.Error), self._next:
                    kill(psutil.Process(self._next.pid))
                self._next = None


def import_app() -> None:
    """Import all of the app's modules, none of which loads torch."""
    import explorer

    for module in pkgutil.walk_packages(explorer.__path__, "explorer."):
        if not module.name.startswith("explorer.cli"):
            importlib.import_module(module.name)


def serve_forks() -> None:
    """For each line read, fork a worker and write its address. This ends when the server does, however that ends."""
    answers = _answers()
    import_app()
    load_compiled()
    multiprocessing.util.get_temp_dir()  # one folder for all the workers' sockets
    gc.freeze()  # or the collector would touch, and so copy, every shared page
    context: Any = multiprocessing.get_context("fork")

    def forked(key: str, tell: Callable[[str], None]) -> None:
        answers.close()  # or the server could not tell that this process has died
        _work(key, tell)

    for line in sys.stdin:
        here, there = context.Pipe()
        context.Process(target=forked, args=(line, there.send)).start()
        there.close()
        with here:
            print(here.recv(), file=answers, flush=True)
    shutil.rmtree(multiprocessing.util.get_temp_dir(), ignore_errors=True)
    kill(psutil.Process())


def serve_alone() -> None:
    """Become a worker once a line is read. This ends when the server does, however that ends."""
    answers, server = _answers(), psutil.Process(int(sys.argv[1]))

    def end_with_server() -> None:
        with contextlib.suppress(psutil.Error):
            while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        kill(psutil.Process())

    threading.Thread(target=end_with_server, daemon=True).start()
    if line := sys.stdin.readline():
        _work(line, lambda address: print(address, file=answers, flush=True))


def _python(entry: Callable[[], None]) -> Process:
    root, name = str(Path(__file__).parents[2]), entry.__name__
    start = f"import sys; sys.path[0] = {root!r}; from {__name__} import {name}; {name}()"
    command = [sys.executable, "-c", start, str(os.getpid()), *codec.PACKAGES]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | _ONE_THREAD)


def _address(process: Process) -> str:
    """Ask for a worker. The key that it is sent keeps other programs from connecting to that worker."""
    assert process.stdin and process.stdout  # noqa: PT018
    process.stdin.write(_KEY.hex().encode() + b"\n")
    process.stdin.flush()
    if not (address := os.fsdecode(process.stdout.readline()).strip()):
        raise EOFError("no worker could be started")
    return address


def _connected(address: str) -> Worker:
    connection: Any = Client(address, authkey=_KEY)
    return Worker(connection, psutil.Process(connection.recv()))


def _answers() -> TextIO:
    """Keep the standard output for answers to the server, and send whatever else is printed to the error stream."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    codec.PACKAGES.update(sys.argv[2:])
    answers = os.fdopen(os.dup(1), "w", encoding=sys.getfilesystemencoding())
    os.dup2(2, 1)
    return answers


def _work(key: str, tell: Callable[[str], None]) -> None:
    with Listener(authkey=bytes.fromhex(key)) as listener:
        tell(str(listener.address))
        connection: Any = listener.accept()
    connection.send(os.getpid())
    serve(connection, own_process=True)
