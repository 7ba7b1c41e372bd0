"""The results that pages are showing, read from the store once for all tabs and let go when none looks at them."""

import ctypes
import gc
import sys
import threading
import time
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from explorer.service import codec
from explorer.service.config import MB
from explorer.service.store import Store

IDLE_SECONDS = 60.0
_ROOM = 250 * MB
_WORTH_TRIMMING = 10 * MB


@dataclass
class _Held:
    value: Any = None
    size: int = 0
    """The bytes that it was read from: 0 until it has been."""
    used: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Values:
    def __init__(self, store: Store) -> None:
        # Arrow's own allocator keeps what a thread has freed, and every rerun is a new thread.
        pa.set_memory_pool(pa.system_memory_pool())
        self._store = store
        self._held: dict[str, _Held] = {}
        self._freed = 0

    def get(self, root: str) -> Any:
        held = self._held.setdefault(root, _Held())
        held.used = time.monotonic()
        with held.lock:
            if not held.size:
                sizes = []

                def fetch(digest: str) -> bytes:
                    sizes.append(len(data := self._store.part(digest)))
                    return data

                held.value = codec.unpack(root, fetch)
                held.size = sum(sizes)
                self._make_room(held)
        return held.value

    def release(self, idle: float = IDLE_SECONDS) -> None:
        """Let go of what nobody has looked at for so many seconds, and hand the memory back to the system."""
        for root, held in self._held.copy().items():
            if time.monotonic() - held.used >= idle:
                self._drop(root)
        if self._freed > _WORTH_TRIMMING:
            self._freed = 0
            gc.collect()
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)

    def _make_room(self, keep: _Held) -> None:
        total = 0
        for root, held in sorted(self._held.copy().items(), key=lambda item: -item[1].used):
            # A page that shows several large results must not have to read each again on every click.
            if (total := total + held.size) > _ROOM and held is not keep and keep.used - held.used > 5:
                self._drop(root)

    def _drop(self, root: str) -> None:
        if held := self._held.pop(root, None):
            self._freed += held.size
