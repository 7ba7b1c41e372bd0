"""A page's jobs. They run in the server's pool, outlive their tab, and what they give is saved.

`compute` is for what a page needs in order to be drawn. `start` is for a run that a button begins: it is listed under
"My work", and `get` finds it again after a reload or a restart.
"""

import contextlib
import copy
import secrets
from typing import Any, TypeVar

import streamlit as st

from engine.core import counted
from explorer.service import Job, Spec, codec
from explorer.service.shelf import RUN, NoRoom, Record
from explorer.service.spec import code_version
from explorer.service.store import Gone
from explorer.shell import server
from explorer.shell.snapshots import described
from explorer.shell.tab import tab
from explorer.shell.workspace import Workspace, replace_workspace, workspace
from explorer.study import Study
from explorer.text import plain

T = TypeVar("T")

PATIENCE = 0.6
"""Seconds that `compute` waits before it shows a progress bar, so that quick work does not make the page jump."""
CROWD_PATIENCE = 4.0
"""How much longer it waits if a class is waiting for the same work, as drawing every page twice would take longer."""
_CROWD = 3
KEPT_RUNS = 20


def compute(name: str, spec: Spec[T], *, title: str = "") -> T | None:
    """The result of `spec`. Until there is one, show its progress or why it ended, and return None.

    `name` is the place on the page that needs it. A new spec under that name stops the work on the old one.
    """
    pool, owner, shown = server.pool(), tab().owner, _shown()
    job, earlier = pool.find(owner, spec.key), shown.get(name)
    if earlier and earlier.key != spec.key and earlier.active and list(shown.values()).count(earlier) == 1:
        earlier.replaced = True
        cancel(earlier)
    fresh = job is None or job.replaced or (job.state != "done" and (earlier is None or earlier.key != spec.key))
    if job is None or fresh:
        job = pool.submit(owner, spec)
    shown[name], job.title = job, title
    if fresh:
        job.wait(PATIENCE)
    if fresh and job.status.users > _CROWD:
        with st.spinner(plain(title)):
            job.wait(CROWD_PATIENCE)

    results: dict[str, tuple[Workspace, Study]] = st.session_state.setdefault("jobs.results", {})
    if job.active:
        show_progress(job, name)
    elif job.state != "done":
        show_problem(job)
        with st.container(horizontal=True):
            if not job.refused:
                st.button("Run again", key=f"jobs.again.{name}", on_click=_ask_anew, args=(name,))
            if (last := results.get(name)) and (
                last[1] is not workspace().study or described(last[0]) != described(workspace())
            ):
                st.button("Back to the last result", key=f"jobs.back.{name}", on_click=_go_back, args=last)
    else:
        results[name] = copy.copy(workspace()), workspace().study
        try:
            result: T | None = job.result
        except Gone:  # its result was deleted to make room
            pool.discard(owner, job.key)
            st.rerun()
        return result
    return None


def start(name: str, spec: Spec[T], *, title: str = "", label: str = "", about: object = None) -> Job[T]:
    """Begin a run, in place of any that is under way under this name. Earlier ones keep their results.

    `title` stands on its progress bar and `label` in "My work". `about` is any data that the page wants back with it.
    """
    current, library = workspace(), tab().library
    if (earlier := get(name)) and earlier.key != spec.key:
        cancel(earlier)
    _set_aside(spec.key)
    job = server.pool().submit(library.owner, spec)
    job.title, job.about, _shown()[name] = title, about, job
    current.runs[name] = [*(key for key in current.runs.get(name, []) if key != job.key), job.key][-KEPT_RUNS:]
    if job.refused:
        return job
    known, packed = library.run(job.key), {"spec": codec.pack(spec), "about": codec.pack(about)}
    content: dict[str, Any] = {"title": known.content["title"] if known else label or title, "earlier": []}
    content |= {"doing": title, "name": name, "page": tab().page, "workspace": described(current)}
    content |= {"code": code_version(), **{part: value.root for part, value in packed.items()}}
    with contextlib.suppress(NoRoom):
        library.put(RUN, job.key, content, packed["spec"].parts | packed["about"].parts)
    return job


def get(name: str, *, about: object = None) -> Job[Any] | None:
    """The latest run that was started under this name or, given `about`, the latest that was started with that."""
    runs = filter(None, map(_usable, reversed(workspace().runs.get(name, []))))
    found = next((job for job in runs if about is None or job.about == about), None)
    if found:
        _shown()[name] = found
    else:
        _shown().pop(name, None)
    return found


def asked_for(name: str, spec: Spec[T], *, title: str, label: str) -> Job[T] | None:
    """The run of `spec`, which is begun if this browser has never made it. None if the user has deleted it."""
    if tab().library.run(spec.key) is None and run_of(spec.key) is None:
        return start(name, spec, title=title, label=label)
    if job := _usable(spec.key):
        _shown()[name] = job
    return job


def history(name: str) -> list[Job[Any]]:
    """The runs that were started under this name, the latest last."""
    return list(filter(None, map(_usable, workspace().runs.get(name, []))))


def busy(prefix: str = "") -> bool:
    """Whether any job of this tab whose name starts so is still under way."""
    return any(job.active for name, job in _shown().items() if name.startswith(prefix))


def awaited(prefix: str) -> bool:
    """As `busy`, but it also redraws the page when they end. Use it for jobs that have no progress bar in this view."""

    @st.fragment(run_every=1)
    def wait() -> None:
        if not busy(prefix):
            st.rerun()

    if active := busy(prefix):
        wait()
    return active


def run_of(key: str) -> Job[Any] | None:
    """The job behind a run in "My work", unless an earlier version of the app made that run."""
    pool, library = server.pool(), tab().library
    job = pool.find(library.owner, key)
    if job and not job.title and (item := library.run(key)):
        job.about, job.title = pool.value(item.content["about"]), item.content["doing"]
    return job


def is_outdated(run: Record) -> bool:
    return bool(run.content["code"] != code_version())


def cancel(job: Job[Any]) -> None:
    server.pool().cancel(job)


def run_again(key: str) -> None:
    """Start a run of "My work" once more, from the spec that was saved with it."""
    pool, library = server.pool(), tab().library
    if (item := library.run(key)) and not is_outdated(item):
        spec = pool.value(item.content["spec"])
        _set_aside(spec.key)
        pool.submit(library.owner, spec)
        if spec.key != key:
            library.put(RUN, spec.key, item.content, library.store.held(item.parts))


def watch(job: Job[T] | None) -> T | None:
    """The result of a run. Until there is one, show its progress or why it ended, and return None."""
    if job is None:
        return None
    if job.active:
        show_progress(job)
    elif job.state != "done":
        show_problem(job)
        if job.problem and not job.refused and st.button("Run again", key=f"jobs.again.{job.key}"):
            run_again(job.key)
            st.rerun()
    return job.result if job.state == "done" else None


def show_progress(job: Job[Any], name: str = "") -> None:
    """Draw a live progress bar with a Cancel button, and rerun the page when the job ends."""

    @st.fragment(run_every=pace(job, 0.4))
    def bar() -> None:
        if not job.active:
            st.rerun()
        doing = {"queued": waiting(job), "paused": "paused"}.get(job.state, job.status.message)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.progress(job.status.share, plain(" · ".join(filter(None, [job.title, doing]))))
            st.button("Cancel", key=f"jobs.cancel.{name}.{job.key}", on_click=cancel, args=(job,))

    bar()


def pace(job: Job[Any], seconds: float) -> float:
    """How often to redraw a job. Each redraw costs the server a little, so one far back in the queue is drawn less."""
    return seconds if job.status.ahead < 3 else 1.5


def waiting(job: Job[Any]) -> str:
    return f"waiting for {counted(job.status.ahead, 'other job')} to end" if job.status.ahead else "starting"


def show_problem(job: Job[Any]) -> None:
    """Say why a job ended with no result."""
    if job.state == "cancelled":
        st.info("Cancelled.")
    elif job.state == "failed":
        st.error(plain(job.problem))
    elif job.problem:
        st.warning(plain(job.problem))


def _shown() -> dict[str, Job[Any]]:
    shown: dict[str, Job[Any]] = st.session_state.setdefault("jobs", {})
    return shown


def _go_back(earlier: Workspace, study: Study) -> None:
    """Return to the last result. What the user leaves is kept as an earlier tab, and in the study's Undo."""
    found = copy.copy(earlier)
    found.kept.change(lambda now: now.changed("go back to the last result", study.table, **vars(study.work)))
    found.runs = workspace().runs
    tab().branch(found)
    replace_workspace(found)


def _ask_anew(name: str) -> None:
    _shown().pop(name, None)


def _usable(key: str) -> Job[Any] | None:
    job, item = run_of(key), tab().library.run(key)
    if job and job.refused and item is None:
        return job
    return job if job and item and not item.deleted else None


def _set_aside(key: str) -> None:
    """A stopped run has snapshots, which a second try would write over. Keep it as a run of its own."""
    library, store = tab().library, server.store()
    job, item = run_of(key), library.run(key)
    if job and item and not job.active and job.state != "done" and job.snapshot_parts:
        name = f"{key}-{secrets.token_hex(4)}"
        with contextlib.suppress(NoRoom):
            library.put(RUN, name, item.content, store.held(item.parts))
            server.pool().results.copy(library.owner, key, library.owner, name)
