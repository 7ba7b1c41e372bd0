"""A browser tab: whose it is, and the saving of its workspace as it changes."""

import contextlib
import secrets
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from engine import Graph
from explorer.service.shelf import NoRoom, Standing
from explorer.shell import identity, server
from explorer.shell.library import GRAPH, Library
from explorer.shell.snapshots import described
from explorer.shell.studies import Studies
from explorer.shell.workspace import Workspace

_forgettings: Counter[str] = Counter()
"""How often each owner has had their work forgotten, so that their other tabs do not save it again."""


@dataclass(eq=False)
class Tab:
    owner: str
    session: str
    recognised: bool = True
    """Whether the browser sent a token. If not, its work cannot be found again."""
    standing: Standing = Standing.LOCAL
    page: str = "home"
    name: str = field(default_factory=lambda: secrets.token_hex(8))
    """The name of its saved workspace."""
    window: str = field(default_factory=lambda: secrets.token_hex(8))
    """What the browser's tab is known by for as long as it stays loaded, even across a restart of the server."""
    era: int = 0
    _content: dict[str, Any] | None = None
    _graphs: dict[str, Graph] = field(default_factory=dict)
    """The last graph that this tab has seen under each name."""
    _written: set[str] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def library(self) -> Library:
        return Library(server.store(), self.owner)

    @property
    def studies(self) -> Studies:
        return Studies(self.library)

    @property
    def forgotten(self) -> bool:
        return self.era != _forgettings[self.owner]

    def begin(self, workspace: Workspace) -> None:
        """Treat a restored workspace's graph as saved already, so that it does not overwrite a later change or
        deletion.
        """
        if workspace.own_graph and self.library.item(GRAPH, workspace.graph_id):
            self._graphs[workspace.graph_id] = workspace.own_graph
            self._written.discard(workspace.graph_id)

    def branch(self, workspace: Workspace) -> None:
        """Go on with another workspace, and leave the present one saved as an earlier tab."""
        self.name, self._content = secrets.token_hex(8), None
        self.begin(workspace)

    def save(self, workspace: Workspace, address: str) -> None:
        """Write what has changed. It avoids the session state, so that it also works in a run that is being stopped."""
        with self._lock:
            if self.forgotten:
                return
            # With no room even in memory the work stays in this tab, and the store's `trouble` tells the user.
            with contextlib.suppress(NoRoom):
                self._save_graph(workspace)
                place = {"address": address, "page": self.page, "session": self.session, "window": self.window}
                content = {**place, "workspace": described(workspace)}
                if content != self._content and (self._content or not workspace.untouched):
                    self.library.save_tab(self.name, content, new=self._content is None)
                    self._content = content

    def note(self, memo: str, entries: Mapping[str, Any]) -> None:
        """Add to one of the browser's memos, unless another tab has had its work forgotten meanwhile."""
        if not self.forgotten:
            self.library.note(memo, entries)

    def forget(self) -> str:
        """Delete all of this browser's work. Gives the reason if some could not be deleted."""
        with self._lock:
            _forgettings[self.owner] += 1
        self.studies.close()
        return server.pool().forget(self.owner)

    def _save_graph(self, workspace: Workspace) -> None:
        graph, name = workspace.own_graph, workspace.graph_id
        last = self._graphs.get(name)
        if graph and graph.nodes and not graph.identical(last):
            ours = last if name in self._written else None
            workspace.graph_id = saved = self.library.save_graph(name, graph, workspace.graph_title, ours)
            self._graphs[saved] = graph
            if saved == name:
                self._written.add(name)


def tab() -> Tab:
    """This tab."""
    if "tab" not in st.session_state:
        context, (owner, standing) = get_script_run_ctx(), identity.visitor(st.context.cookies, st.context.headers)
        session = context.session_id if context else ""
        new = Tab(owner or secrets.token_hex(32), session, recognised=owner is not None, standing=standing)
        new.era = _forgettings[new.owner]
        server.store().visit(new.owner, standing)
        st.session_state["tab"] = new
    current: Tab = st.session_state["tab"]
    server.note_session(current.session, current.owner)
    return current
