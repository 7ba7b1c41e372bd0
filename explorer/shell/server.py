"""The server's one pool, store and set of keys, and which browsers have a tab open."""

import contextlib
import functools
import gc
import os
import threading
from collections.abc import AsyncIterator

import streamlit as st
from streamlit import runtime

from explorer.service import database
from explorer.service.config import Config
from explorer.service.pool import Pool
from explorer.service.starting import import_app
from explorer.service.store import Store
from explorer.shell.addresses import Addresses
from explorer.shell.keys import Keys
from explorer.shell.media import hold_downloads

ready = threading.Event()
"""Set once the app answers."""
_lock = threading.Lock()
_pool: Pool | None = None
_sessions: dict[str, str] = {}
"""The owner of each of Streamlit's sessions that has been connected of late."""


def pool(config: Config | None = None) -> Pool:
    """The first call makes it, with the command's `config` or else with that of `streamlit run`."""
    global _pool
    with _lock:
        if _pool is None:
            config = config or Config.from_environment(st.get_option("server.address") or "0.0.0.0")
            _pool = Pool(Store(config), present=_is_present)
        return _pool


def store() -> Store:
    return pool().store


def keys() -> Keys:
    return _keys_of(store().config)


_keys_of = functools.cache(Keys)


def base_path() -> str:
    """What every path of the app starts with: nothing, or a name after a slash."""
    base = (os.environ.get("STREAMLIT_SERVER_BASE_URL_PATH") or st.get_option("server.baseUrlPath")).strip("/")
    return base and f"/{base}"


@functools.cache
def announce(port: int) -> Addresses:
    """Print where the app and its work are, once."""
    config, fault = store().config, store().fault
    addresses = Addresses.of(config, keys(), port, base_path())
    if config.folder and fault != database.IN_USE:
        addresses.note(config.folder)
    if fault:
        where = f"The work in {config.folder} cannot be opened, and new work is not saved, because {fault}"
    else:
        where = f"Work is saved in {config.folder}" if config.folder else "Work is kept in memory only."
    print(f"Hidden Causes is starting. Press Ctrl+C to stop it.\n{addresses}\n{where}", flush=True)
    return addresses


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
    announce(st.get_option("server.port"))
    hold_downloads(runtime.get_instance().media_file_mgr)
    warming = threading.Thread(target=pool().crew.warm)
    warming.start()
    import_app()
    warming.join()
    gc.freeze()
    ready.set()
    try:
        yield
    finally:
        pool().close()
        store().close()
