"""The "My work" page: open, rename, delete and bring back what has been saved."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from engine import samples
from engine.core import and_list, counted
from explorer.explore import views
from explorer.my_work import earlier
from explorer.service.config import MB
from explorer.service.shelf import RUN, Record, Standing
from explorer.service.store import BIN_DAYS
from explorer.shell import identity, jobs, navigation, server
from explorer.shell.binding import bound
from explorer.shell.library import GRAPH, MODEL, TAB, TRACES, Library, graph_of
from explorer.shell.privacy import where_data_go
from explorer.shell.snapshots import workspace_of
from explorer.shell.studies import STUDY
from explorer.shell.tab import tab
from explorer.shell.workspace import DEFAULT_EXAMPLE, DEFAULT_TABLE, change_study, replace_workspace, workspace
from explorer.study import Study
from explorer.text import plain

_EARLIER = "my_work.earlier"
_SHOWN = 8
_LONGEST_TITLE = 120
_STATES = {
    "queued": "Waiting",
    "running": "Running",
    "paused": "Paused",
    "done": "✓ Finished",
    "cancelled": "Stopped",
    "failed": "✗ Failed",
    "interrupted": "⚠ Interrupted",
}


def about() -> None:
    store, this = server.store(), tab()
    used = f"You use {store.used(this.owner) / MB:,.1f} of {store.quota(this.owner) // MB:,} MB."
    lost = " If earlier work is missing, run the hidden-causes command, and open the address that it prints."
    st.caption(
        plain(f"{where_data_go()} {used}" + lost * (this.standing == Standing.LOCAL and bool(store.config.folder)))
    )
    if not this.recognised:
        st.warning("This browser refuses cookies, so the app cannot find this work again after a reload.")


def other_browsers() -> None:
    """Only the person who started the app is shown the work of this computer's other browsers."""
    store, this = server.store(), tab()
    for owner, visit in store.local_owners(TRACES).items() if this.standing == Standing.KEYHOLDER else ():
        if visit.has_work and owner != this.owner:
            items = (item for kind in (STUDY, GRAPH, RUN) for item in Library(store, owner).items(kind))
            held = plain(and_list([item.content["title"][:60] for item in items] or ["earlier work"], 3))
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                st.markdown(f"**Other work on this computer**, last opened {_ago(visit.seen)}: {held}")
                hint = "It opens in a new tab. Your present work is then listed here in its place."
                st.link_button("Switch to it", identity.link_to_work(owner), help=hint)


def graphs() -> None:
    def details(item: Record) -> None:
        graph = item.content["graph"]
        edges = len(graph["edges"]) + len(graph.get("bidirected", ()))
        _caption(item, counted(len(graph["nodes"]), "node"), counted(edges, "edge"))

    def open_graph(item: Record) -> None:
        _use_graph(item)
        navigation.go("draw")

    _section("Graphs", GRAPH, "Those that you draw, load or edit appear here.", details, open_graph)


def studies() -> None:
    def details(item: Record) -> None:
        rows, columns = item.content["shape"]
        _caption(item, counted(rows, "row"), counted(columns, "column"), counted(item.content["models"], "model"))

    def open_study(item: Record) -> None:
        if kept := tab().studies.get(item.name):
            workspace().open(kept)
            navigation.go("explore")

    _section("Studies", STUDY, "Each table that you upload or work on appears here.", details, open_study)


def loose_models() -> None:
    """An earlier version kept models apart from their tables, and some of those tables are not here."""

    def add(item: Record) -> None:
        change_study(Study.with_model, item.content["title"], item.content["text"])
        views.go("model")
        navigation.go("explore")

    if tab().library.items(MODEL):
        _section(
            "Models without a table", MODEL, "", lambda item: _caption(item, "Open adds it to the current study"), add
        )


def runs() -> None:
    found = (jobs.run_of(item.name) for item in tab().library.items(RUN))
    polling = any(job and job.active for job in found)

    def details(item: Record) -> None:
        if jobs.is_outdated(item):
            kept = earlier.kept(item)
            _caption(item, _STATES[(kept and kept.content["outcome"]) or "interrupted"], "made by an earlier version")
            earlier.downloads(kept.content["files"] if kept else {}, f"my_work.{item.name}")
            return
        if (job := jobs.run_of(item.name)) is None:
            _caption(item, _STATES["interrupted"])
            return
        _caption(item, _STATES[job.state] + f", {job.status.share:.0%}" * job.active)
        if job.problem:
            st.caption(plain(job.problem))
        with st.container(horizontal=True):
            if job.active:
                st.button("Stop", key=f"my_work.stop.{item.name}", on_click=jobs.cancel, args=(job,), type="tertiary")
            unfinished = not job.active and job.state != "done" and not job.refused
            if unfinished and st.button("Run again", key=f"my_work.again.{item.name}", type="tertiary"):
                jobs.run_again(item.name)
                st.rerun()
            if job.summary and not job.active:
                earlier.downloads(job.summary.files, f"my_work.{item.name}")

    def open_run(item: Record) -> None:
        if jobs.is_outdated(item):
            st.session_state[_EARLIER] = item
            st.rerun()
        open_page(item)

    def open_page(item: Record) -> None:
        held, name = workspace().runs, item.content["name"]
        held[name] = [*(key for key in held.get(name, []) if key != item.name), item.name]
        _return_to(item, runs=held)

    if asked := st.session_state.pop(_EARLIER, None):
        earlier.show(asked, open_page)

    @st.fragment(run_every=2 if polling else None)
    def section() -> None:
        _section("Runs", RUN, "Training, resampling and experiments appear here.", details, open_run)

    section()


def the_rest() -> None:
    library = tab().library
    st.space("small")
    if binned := [item for kind in (STUDY, GRAPH, MODEL, RUN) for item in library.items(kind, deleted=True)]:
        with st.expander(f"Deleted ({len(binned)}): kept for {BIN_DAYS} days, or until the space is needed", True):
            for item in binned:
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.markdown(plain(item.content["title"]))
                    key = f"my_work.restore.{item.kind}.{item.name}"
                    st.button("Undo delete", key=key, on_click=_undelete, args=(item,))
    if tabs := [item for item in library.items(TAB) if item.name != tab().name]:
        with st.expander("Earlier tabs, each with all its settings"):
            for item in tabs:
                with st.container(horizontal=True, vertical_alignment="center"):
                    title = page.title if (page := navigation.PAGES.get(item.content["page"])) else ""
                    st.markdown(
                        f"**{title}** :gray[{plain(_subjects(item.content['workspace']))} · {_ago(item.saved)}]"
                    )
                    if st.button("Go back to it", key=f"my_work.tab.{item.name}"):
                        _return_to(item, runs=item.content["workspace"]["runs"])
    with st.popover("Forget my work"), st.container(width=380):
        st.markdown(
            "This deletes all your studies, graphs, settings and runs from the server. **It cannot be undone.**"
        )
        if st.button("Delete everything", type="primary"):
            if reason := tab().forget():
                st.error(plain(f"Your saved work has not been deleted, because {reason} Then try again."))
            else:
                st.toast("Your work has been deleted.")
                st.rerun()


def _subjects(saved: dict[str, Any]) -> str:
    """The graph and the table that an earlier tab had."""
    graph = next((one.title for one in samples.examples() if one.name == saved["example"]), "Your own graph")
    if study := tab().library.item(STUDY, saved["table"].get("study", "")):
        return f"{graph} · {study.content['title']}"
    return " · ".join([graph, *(one.title for one in samples.tables() if one.name == saved["table"].get("sample"))])


def _section(
    heading: str, kind: str, empty: str, details: Callable[[Record], None], open_item: Callable[[Record], None]
) -> None:
    st.markdown(f"##### {heading}")
    items = tab().library.items(kind)
    if not items:
        st.caption(empty)
    every = len(items) > _SHOWN and st.toggle(f"Show all {len(items)}", key=f"my_work.all.{kind}")
    for item in items if every else items[:_SHOWN]:
        key = f"my_work.{kind}.{item.name}"
        with st.container(border=True, horizontal=True, vertical_alignment="center", key=key):
            with st.container(gap=None):
                st.markdown(f"**{plain(item.content['title'])}**")
                details(item)
            if st.button("Open", key=f"{key}.open"):
                open_item(item)
            if (menu := st.popover("Change", key=f"{key}.menu", on_change="rerun")).open:
                with menu, st.container(width=340):
                    _changes(item, key)


def _changes(item: Record, key: str) -> None:
    library, current = tab().library, workspace()

    def rename(title: str) -> None:
        if title.strip() and item.kind == STUDY and (kept := tab().studies.get(item.name)):
            kept.change(lambda study: replace(study, title=title.strip()))
        elif title.strip():
            library.rename(item, title.strip())

    st.text_input("Name", max_chars=_LONGEST_TITLE, **bound(f"{key}.name", item.content["title"], rename, typed=True))
    with st.container(horizontal=True):
        hint = "Go back to its earlier name, or to how it was before you last opened and changed it."
        past = item.content.get("earlier")  # a study has its Undo under Explore data
        if past is not None and st.button("Undo a change", key=f"{key}.undo", disabled=not past, help=hint):
            library.undo(item)
            if item.name == current.graph_id and (restored := library.item(GRAPH, item.name)):
                _use_graph(restored)
            st.rerun()
        if st.button("Delete", key=f"{key}.delete"):
            _delete(item)
            st.rerun()


def _use_graph(item: Record) -> None:
    current = workspace()
    current.example = None
    current.set_graph(graph_of(item.content["graph"]))
    current.graph_id = item.name
    tab().begin(current)


def _delete(item: Record) -> None:
    current = workspace()
    if item.kind == GRAPH and item.name == current.graph_id:
        if current.example is None:
            current.load_example(DEFAULT_EXAMPLE)
        current.own_graph = None
    elif item.kind == RUN and (job := jobs.run_of(item.name)):
        jobs.cancel(job)
    tab().library.set_deleted(item, True)
    if item.kind == STUDY and item.name == current.study.id:
        current.open(tab().studies.sample(DEFAULT_TABLE))


def _undelete(item: Record) -> None:
    tab().library.set_deleted(item, False)
    if workspace().missing == item.name and (kept := tab().studies.get(item.name)):
        workspace().open(kept)


def _return_to(item: Record, runs: dict[str, list[str]]) -> None:
    """Open a saved workspace on its page. This tab's own goes on as an earlier tab."""
    found = workspace_of(item.content["workspace"], tab().studies, as_it_was=True)
    found.runs = runs
    tab().branch(found)
    replace_workspace(found)
    navigation.go(item.content["page"] if item.content["page"] in navigation.PAGES else "home")


def _caption(item: Record, *facts: str) -> None:
    st.caption(plain(" · ".join([*facts, _ago(item.saved)])))


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    for size, unit in ((86_400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{counted(int(seconds // size), unit)} ago"
    return "just now"
