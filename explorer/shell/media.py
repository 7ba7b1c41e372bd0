"""Keep a download alive until the browser has come for it.

A download button's file is made on the click, and the browser then fetches it in a second request. Streamlit ties
that file to no session, and deletes it once any two runs have ended, whoever's they were. A running job ends several
a second. Likewise a button's callable belongs to no session while its page reruns, though the button is still shown.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

GRACE_SECONDS = 60
_HOLDER = "grace"
_PRIVATE = ("_lock", "_files_by_session_and_coord", "_file_metadata", "_deferred_callables")


def hold_downloads(manager: Any, clock: Callable[[], float] = time.monotonic) -> None:
    """Have Streamlit's media file manager keep what no session uses for `GRACE_SECONDS`, as if one more session did."""
    if not all(hasattr(manager, name) for name in _PRIVATE):
        return  # Another version of Streamlit works differently. This module's test then fails.
    remove, turn = manager.remove_orphaned_files, threading.Lock()
    orphans: dict[str, tuple[object, float]] = {}

    def remove_after_grace() -> None:
        nonlocal orphans
        with turn:
            with manager._lock:
                sessions, now = manager._files_by_session_and_coord, clock()
                sessions.pop(_HOLDER, None)
                used = {name for files in sessions.values() for name in files.values()}
                # A second click makes a new entry under the same name, and its time starts afresh.
                orphans = {
                    name: orphans[name] if name in orphans and orphans[name][0] is entry else (entry, now)
                    for name, entry in (manager._file_metadata | manager._deferred_callables).items()
                    if name not in used
                }
                sessions[_HOLDER] = {name: name for name, (_, since) in orphans.items() if now - since < GRACE_SECONDS}
            remove()

    manager.remove_orphaned_files = remove_after_grace
