"""The server's one pool and store, and which browsers have a tab open."""

import contextlib
import gc
import threading
from collections.abc import AsyncIterator

from streamlit import runtime

from explorer.service.config import Config
from explorer.service.pool import Pool
from explorer.service.store import Store
from explorer.service.worker import import_app
from explorer.shell.media import hold_downloads

_lock = threading.Lock()
_pool: Pool | None = None
_sessions: dict[str, str] = {}
"""The owner of each of Streamlit's sessions that has been connected of late."""


def pool() -> Pool:
    global _pool
    with _lock:
        if _pool is None:
            _pool = Pool(Store(Config.from_environment()), present=_is_present)
        return _pool


def store() -> Store:
    return pool().store


def note_session(session: str, owner: str) -> None:
    if session not in _sessions:
        for gone in [other for other in _sessions.copy() if not is_open(other)]:
            _sessions.pop(gone, None)
    _sessions[session] = owner


def is_open(session: str) -> bool:
    return runtime.exists() and runtime.get_instance().is_active_session(session)


def _is_present(owner: str) -> bool:
    return any(held == owner and is_open(session) for session, held in _sessions.copy().items())


@contextlib.asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    """Load everything before the first visitor comes, for a class comes all at once."""
    hold_downloads(runtime.get_instance().media_file_mgr)
    warming = threading.Thread(target=pool().warm)
    warming.start()
    import_app()
    warming.join()
    gc.freeze()
    try:
        yield
    finally:
        pool().close()
        store().close()
