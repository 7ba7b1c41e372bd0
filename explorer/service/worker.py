"""A process that runs jobs one after another: the server's end of it, and its own."""

import contextlib
import inspect
import os
import sys
import time
import traceback
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import psutil

from engine import InputError
from engine.core import WorkerLost
from explorer.service import codec, summary
from explorer.service.spec import Spec

_REPORT_SECONDS = 0.1


class Delivery(NamedTuple):
    """A snapshot or a result, and the run's summary as it stands with that."""

    value: codec.Packed
    summary: summary.Summary | None
    summary_parts: dict[str, codec.Part]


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

    def alive(self) -> bool:
        """Ask this only of an idle worker. It has nothing to say, so if there is something to read, it has died."""
        with contextlib.suppress(OSError):
            return not self.connection.poll()
        return False

    def tell(self, order: str) -> None:
        with contextlib.suppress(OSError):
            self.connection.send(order)

    def end(self) -> None:
        """End it at once, with any processes that it has started."""
        if self._process is None:
            self.tell("stop")
        else:
            kill(self._process)

    def close(self) -> None:
        self.end()
        self.connection.close()


def kill(parent: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        for process in (*parent.children(recursive=True), parent):
            with contextlib.suppress(psutil.Error):
                process.kill()


class _Stopped(BaseException):
    """Ends the worker. It is not an `Exception`, so the job's own handlers let it pass."""


class _Dropped(BaseException):
    """Ends the job, and not the worker."""


def serve(connection: Connection, own_process: bool = False) -> None:
    """Run jobs one after another, until the other end closes or says "stop"."""
    usual = psutil.Process().nice()
    with connection, contextlib.suppress(EOFError, OSError, _Stopped):
        while (order := connection.recv()) != "stop":
            if not isinstance(order, str):
                packed, options = order
                del order
                if own_process:
                    os.environ["LOKY_MAX_CPU_COUNT"] = str(options["cores"])
                    _give_way(usual, options["nice"])
                connection.send(_carry_out(packed, options["scheduler"], connection))


def _give_way(usual: int, nice: int) -> None:
    """Lower this process's priority. Raising it again would need an administrator's rights."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if nice else usual)
    else:
        os.nice(max(usual + nice - os.nice(0), 0))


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
        if not inspect.isgenerator(result):
            return "done", _delivery(spec, result, result)
        snapshots = []
        for snapshot in result:
            obey()
            snapshots.append(snapshot)
            connection.send(("snapshot", _delivery(spec, snapshot, snapshots)))
        return "done", Delivery(codec.pack(None), None, {})
    except _Dropped:
        return "dropped", None
    except InputError as error:
        return "refused", str(error)
    except WorkerLost as error:
        return "lost", str(error)
    except Exception as error:
        return "failed", (repr(error), traceback.format_exc())


def _delivery(spec: Spec[Any], value: object, so_far: object) -> Delivery:
    packed = codec.pack(value).made()
    if summarise := getattr(spec.function, "summarise", None):
        return Delivery(packed, *summary.written(summarise(so_far)))
    return Delivery(packed, None, {})
