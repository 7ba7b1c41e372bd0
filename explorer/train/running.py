"""What the Train page's three views share: redrawing while a job runs, and its buttons."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from explorer.service import Job
from explorer.shell import jobs, server
from explorer.text import plain


def follow(name: str, about: object, draw: Callable[[Job[Any] | None], None], *, every: float) -> Job[Any] | None:
    """Draw the latest job that was started with `about`, again and again while it runs."""
    if (other := jobs.get(name)) and other.active and other.about != about:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(plain(f"A run with other choices is under way, and starting another stops it: {other.about}"))
            st.button("Stop that run", on_click=jobs.cancel, args=(other,))
    job = jobs.get(name, about=about)
    polling = job is not None and job.state in ("queued", "running")

    @st.fragment(run_every=jobs.pace(job, every) if job and polling else None)
    def watch() -> None:
        if job is not None and polling != (job.state in ("queued", "running")):
            st.rerun()
        draw(job)

    watch()
    return job


def buttons(job: Job[Any]) -> None:
    """Pause or Resume, Stop, and the progress of an active job."""
    # A click that meets a timed rerun is sent twice. Under one key, the second would undo the first.
    if job.state == "paused":
        if st.button("Resume", type="primary", width=90, key="train.resume"):
            server.pool().resume(job)
            st.rerun()
    elif st.button("Pause", width=90, key="train.pause"):
        if server.pool().pause(job):
            st.rerun()
        st.toast(
            "This run cannot be paused now, as other paused runs hold all the memory set aside for that. It goes on."
        )
    if st.button("Stop", width=90, key="train.stop"):
        jobs.cancel(job)
        st.rerun()
    waiting = jobs.waiting(job).capitalize()
    doing = {"queued": waiting, "paused": "Paused"}.get(job.state, job.status.message or "Starting")
    st.progress(job.status.share, plain(doing))
