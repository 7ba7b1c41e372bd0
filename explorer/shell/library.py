"""One browser's saved graphs, runs and tabs. These records outlast the code, so each states its version."""

import contextlib
import threading
from collections.abc import Mapping
from typing import Any

from engine import Graph
from explorer.service import codec
from explorer.service.shelf import RESULT, RUN, SUMMARY, NoRoom, Record
from explorer.service.store import Store
from explorer.shell.checking import checked_graph
from explorer.study.names import unused

VERSION = 1
GRAPH, MODEL, TAB, MEMO = "graph", "model", "tab", "memo"
TRACES = (TAB, RESULT, SUMMARY)
"""The kinds of record that merely looking around leaves behind."""
KEPT_TABS = 12
KEPT_VERSIONS = 10
_noting = threading.Lock()


class Library:
    def __init__(self, store: Store, owner: str) -> None:
        self.store, self.owner = store, owner

    def items(self, kind: str, deleted: bool = False) -> list[Record]:
        """The items of one kind, newest first."""
        records = self.store.records(owner=self.owner, kind=kind)
        return [item for item in records if bool(item.deleted) == deleted and item.content["version"] == VERSION]

    def item(self, kind: str, name: str) -> Record | None:
        found = self.store.get(self.owner, kind, name)
        return found if found and found.content["version"] == VERSION else None

    def put(self, kind: str, name: str, content: dict[str, Any], parts: Mapping[str, codec.Part] | None = None) -> None:
        self.store.put(self.owner, kind, name, {"version": VERSION} | content, parts)

    def rename(self, item: Record, title: str) -> None:
        self.store.copy(item, title=title, earlier=_with_version(item))

    def undo(self, item: Record) -> None:
        """Go back one version. The present one becomes the oldest in the history, so undoing never loses it."""
        *others, last = item.content["earlier"]
        self.store.copy(item, **last, earlier=[_version(item), *others])

    def set_deleted(self, item: Record, deleted: bool) -> None:
        self.store.set_deleted(self.owner, item.kind, item.name, deleted)

    def save_graph(self, name: str, graph: Graph, title: str, last: Graph | None) -> str:
        """Save a graph and give its name. `last` is what this tab last saved there. Any other
        version is kept for Undo.
        """
        content = graph.to_dict()
        if (item := self.item(GRAPH, name)) is None:
            others = self.items(GRAPH)
            if same := next((other for other in others if other.content["graph"] == content), None):
                return same.name
            free = unused(title or "My graph", [other.content["title"] for other in others])
            self.put(GRAPH, name, {"title": free, "graph": content, "earlier": []})
        elif item.content["graph"] != content:
            ours = last is not None and item.content["graph"] == last.to_dict()
            self.store.copy(item, graph=content, earlier=item.content["earlier"] if ours else _with_version(item))
        return name

    def save_model(self, title: str, text: str) -> None:
        """The text of a model that came without its table."""
        self.put(MODEL, codec.digest(text.encode())[:12], {"title": title, "text": text, "earlier": []})

    def save_tab(self, name: str, content: dict[str, Any], new: bool) -> None:
        self.put(TAB, name, content)
        for old in self.items(TAB)[KEPT_TABS:] if new else ():
            self.store.drop(self.owner, TAB, old.name)

    def memo(self, name: str) -> dict[str, Any]:
        """Entries that belong to the browser and not to one tab or link, such as a learner's place and answers."""
        item = self.item(MEMO, name)
        return dict(item.content["entries"]) if item else {}

    def note(self, name: str, entries: Mapping[str, Any]) -> None:
        """Add to a memo. Its other entries stay, whichever tab wrote them."""
        # With no room even in memory, the store's `trouble` tells the user.
        with _noting, contextlib.suppress(NoRoom):
            if (new := (old := self.memo(name)) | dict(entries)) != old:
                self.put(MEMO, name, {"entries": new})

    def run(self, key: str) -> Record | None:
        return self.item(RUN, key)


def graph_of(content: Any) -> Graph:
    return checked_graph(content, "The saved graph")


def _version(item: Record) -> dict[str, Any]:
    return {key: item.content[key] for key in ("title", "graph") if key in item.content}


def _with_version(item: Record) -> list[dict[str, Any]]:
    return [*item.content["earlier"], _version(item)][-KEPT_VERSIONS:]
