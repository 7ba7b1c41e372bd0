"""The processes that run jobs.

One fork server imports the project once, and forks a worker on request. So a worker starts in milliseconds, shares
most of its memory, and can simply be ended after a long job, which gives all that job's memory back. Where there is no
fork, the fork server starts a fresh Python. Workers do not come from the server itself, which has threads.
"""

import contextlib
import gc
import importlib
import inspect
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
import traceback
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any

import psutil

from engine import InputError
from engine.search import load_compiled
from explorer.service import codec

_REPORT_SECONDS = 0.1
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Worker:
    """The server's end of a worker."""

    def __init__(self, connection: Connection, process: psutil.Process | None) -> None:
        self.connection, self._process = connection, process
        self.dropped = False
        """Whether it has let go of the job that it was last told to drop."""

    def memory(self) -> int:
        with contextlib.suppress(psutil.Error):
            return int(self._process.memory_info().rss) if self._process else 0
        return 0

    def tell(self, order: str) -> None:
        with contextlib.suppress(OSError):
            self.connection.send(order)

    def end(self) -> None:
        """End it at once, with any processes that it has started."""
        if self._process is None:
            self.tell("stop")
        else:
            _kill(self._process)


class ForkServer:
    """The server's end of the fork server. It starts again if it has died."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._key = secrets.token_bytes(32)

    def worker(self) -> Worker:
        with self._lock:
            try:
                address = self._order()
            except (EOFError, OSError):
                self.close()
                address = self._order()
        connection = Client(address, authkey=self._key)
        return Worker(connection, psutil.Process(connection.recv()))

    def _order(self) -> str:
        if self._process is None:
            root = str(Path(__file__).parents[2])
            start = f"import sys; sys.path[0] = {root!r}; from {__name__} import serve_forks; serve_forks()"
            self._process = subprocess.Popen(
                [sys.executable, "-c", start, *codec.PACKAGES],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | _ONE_THREAD,
                bufsize=0,
            )
        assert self._process.stdin and self._process.stdout  # noqa: PT018
        self._process.stdin.write(self._key.hex().encode() + b"\n")
        if not (address := self._process.stdout.readline().decode().strip()):
            raise EOFError("no worker could be started")
        return address

    def close(self) -> None:
        if self._process:
            with contextlib.suppress(OSError), self._process:
                self._process = None  # leaving the block closes its input, and waits for it to end


def import_app() -> None:
    """Import all of the app's modules, none of which loads torch."""
    import explorer

    for module in pkgutil.walk_packages(explorer.__path__, "explorer."):
        if not module.name.startswith("explorer.cli"):
            importlib.import_module(module.name)


def serve_forks() -> None:
    """For each line read, start a worker and write its address. It ends when the server does, however that ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=answers.close)  # or the server could not tell that the fork server has died
    import_app()
    load_compiled()
    multiprocessing.util.get_temp_dir()  # one folder for all the workers' sockets
    gc.freeze()  # or the collector would touch, and so copy, every shared page
    context: Any = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn")
    for line in sys.stdin:
        here, there = context.Pipe()
        context.Process(target=_worker, args=(there, bytes.fromhex(line), sys.argv[1:])).start()
        there.close()
        with here:
            print(here.recv(), file=answers, flush=True)
    shutil.rmtree(multiprocessing.util.get_temp_dir(), ignore_errors=True)
    _kill(psutil.Process())


def _kill(parent: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        for process in (*parent.children(recursive=True), parent):
            with contextlib.suppress(psutil.Error):
                process.kill()


def _worker(parent: Connection, key: bytes, packages: list[str]) -> None:
    codec.PACKAGES.update(packages)
    with parent, Listener(authkey=key) as listener:
        parent.send(listener.address)
        connection: Any = listener.accept()
    connection.send(os.getpid())
    serve(connection, own_process=True)


class _Stopped(BaseException):
    """No `Exception`, so that the work's own handlers let it pass."""


class _Dropped(BaseException):
    """Ends the job, and not the worker."""


def serve(connection: Connection, own_process: bool = False) -> None:
    """Run jobs one after another, until the other end closes or says "stop"."""
    usual = os.nice(0) if hasattr(os, "nice") else 0
    with connection, contextlib.suppress(EOFError, OSError, _Stopped):
        while (order := connection.recv()) != "stop":
            if not isinstance(order, str):
                packed, options = order
                del order
                if own_process:
                    os.environ["LOKY_MAX_CPU_COUNT"] = str(options["cores"])
                    if hasattr(os, "nice"):
                        os.nice(max(options["nice"] - (os.nice(0) - usual), 0))
                connection.send(_carry_out(packed, options["scheduler"], connection))


def _carry_out(packed: codec.Packed, scheduler: str | None, connection: Connection) -> tuple[str, Any]:
    reported = 0.0

    def obey() -> None:
        paused = False
        try:
            while paused or connection.poll():
                if (order := connection.recv()) == "stop":
                    raise _Stopped
                if order == "drop":
                    raise _Dropped
                paused = order == "pause"
        except (EOFError, OSError):
            raise _Stopped from None

    def progress(share: float, message: str) -> None:
        nonlocal reported
        if time.monotonic() - reported > _REPORT_SECONDS:
            obey()
            connection.send(("progress", (min(max(float(share), 0.0), 1.0), str(message))))
            reported = time.monotonic()

    try:
        spec = codec.unpack(packed.root, lambda name: codec.made(packed.parts[name]))
        packed.parts.clear()
        offered = {"progress": progress, "scheduler": scheduler}
        wanted = {name: value for name, value in offered.items() if name in inspect.signature(spec.function).parameters}
        result = spec.function(*spec.args, **(wanted | spec.kwargs))
        if inspect.isgenerator(result):
            for snapshot in result:
                obey()
                connection.send(("snapshot", codec.pack(snapshot).made()))
            result = None
        return "done", codec.pack(result).made()
    except _Dropped:
        return "dropped", None
    except InputError as error:
        return "refused", str(error)
    except Exception as error:
        return "failed", (repr(error), traceback.format_exc())
