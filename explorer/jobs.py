"""Each tab's background jobs. They outlive a page change, and stop soon after their tab has gone."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from engine import InputError
from engine.errors import counted
from explorer.runner import Control, Job, Queue, heavy_slots
from explorer.text import plain

T = TypeVar("T")

KEPT_RESULTS = 4
PATIENCE = 0.6
"""Seconds that `compute` waits before it shows a progress bar, so that quick work does not make the page jump."""


def start(key: str, work: Callable[[Control], T], *, title: str = "", heavy: bool = False) -> Job[T]:
    """Start a job in place of this key's earlier one. Heavy jobs of all users share one queue."""
    if earlier := get(key):
        earlier.cancel()
    job = Job(work, title=title, queue=_heavy_queue() if heavy else None, owned=_heartbeat())
    st.session_state.setdefault("jobs", {})[key] = job
    return job


def get(key: str) -> Job[Any] | None:
    """The latest job that this tab started under `key`."""
    job: Job[Any] | None = st.session_state.get("jobs", {}).get(key)
    return job


def compute(
    key: str, inputs: object, work: Callable[[Control], T], *, title: str = "", heavy: bool = False
) -> T | None:
    """The result of `work` for these inputs. Until there is one, show its progress or its error and return None."""
    recent: list[tuple[object, Job[T]]] = st.session_state.setdefault("jobs.recent", {}).setdefault(key, [])
    entry = next((entry for entry in recent if entry[0] == inputs), None)
    recent[:] = [other for other in recent if other is not entry and other[1].state == "done"][1 - KEPT_RESULTS :]
    fresh = entry is None
    if entry is None:
        entry = inputs, start(key, work, title=title, heavy=heavy)
    recent.append(entry)
    job = entry[1]
    if (latest := get(key)) and latest is not job:
        latest.cancel()
    if fresh:
        job.wait(PATIENCE)

    if job.active:
        show_progress(job)
    elif job.state == "done":
        return job.result
    elif job.error is not None:
        show_error(job.error)
    else:
        st.info("Cancelled.")
        st.button("Run again", key=f"jobs.again.{key}", on_click=recent.clear)
    return None


def show_progress(job: Job[Any]) -> None:
    """Draw a live progress bar with a Cancel button, and rerun the page when the job ends."""

    @st.fragment(run_every=0.4)
    def bar() -> None:
        if not job.active:
            st.rerun()
        doing = {"queued": waiting(job), "paused": "paused"}.get(job.state, job.message)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.progress(job.share, plain(" · ".join(filter(None, [job.title, doing]))))
            st.button("Cancel", key=f"jobs.cancel.{id(job)}", on_click=job.cancel)

    bar()


def waiting(job: Job[Any]) -> str:
    return f"waiting for {counted(job.ahead, 'other job')} to end"


def show_error(error: Exception) -> None:
    if isinstance(error, InputError):
        st.error(plain(error))
    else:
        st.error(plain(f"This failed through a fault in the app, and your work is kept: {error!r}"))


@cache
def _heavy_queue() -> Queue:
    return Queue(heavy_slots())


def _heartbeat() -> Callable[[], bool]:
    """Whether this tab is still connected. It needs no polling, so it holds on any page and in a background tab."""
    context = get_script_run_ctx()
    if context is None or not runtime.exists():
        return lambda: True
    server, session = runtime.get_instance(), context.session_id
    return lambda: server.is_active_session(session)
