"""One browser's saved graphs, tables, runs and tabs. These records outlast the code, so each states its version."""

import dataclasses
import io
import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from engine import Graph, InputError, samples
from explorer.service import codec
from explorer.service.config import MB
from explorer.service.shelf import RUN, Record
from explorer.service.store import Gone, Store
from explorer.shell.workspace import Dataset, Workspace
from explorer.shell.workspace_file import checked_graph

VERSION = 1
GRAPH, TABLE, TAB, SETTING = "graph", "table", "tab", "setting"
KEPT_TABS = 12
KEPT_VERSIONS = 10
KEPT_FILE = 20 * MB
_NOT_DESCRIBED = ("frame", "sample", "written")


class Library:
    def __init__(self, store: Store, owner: str) -> None:
        self.store, self.owner = store, owner

    def items(self, kind: str, deleted: bool = False) -> list[Record]:
        """Newest first."""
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
        """Go back one version. The one that is left joins the far end of the line, so undoing never loses it."""
        *others, last = item.content["earlier"]
        self.store.copy(item, **last, earlier=[_version(item), *others])

    def set_deleted(self, item: Record, deleted: bool) -> None:
        self.store.set_deleted(self.owner, item.kind, item.name, deleted)

    def save_graph(self, name: str, graph: Graph, title: str, last: Graph | None) -> str:
        """Save a graph and give its name. `last` is what this tab last saved there: all else is kept for an undo."""
        content = _plain(graph.to_dict())
        if (item := self.item(GRAPH, name)) is None:
            others = self.items(GRAPH)
            if same := next((other for other in others if other.content["graph"] == content), None):
                return same.name
            self.put(GRAPH, name, {"title": _unused(title or "My graph", others), "graph": content, "earlier": []})
        elif item.content["graph"] != content:
            ours = last is not None and item.content["graph"] == _plain(last.to_dict())
            self.store.copy(item, graph=content, earlier=item.content["earlier"] if ours else _with_version(item))
        return name

    def save_table(self, table: Dataset, file: bytes = b"") -> None:
        """`file` is what it was read from. A small one is kept, so that it can later be read in another way."""
        described = {f.name: getattr(table, f.name) for f in dataclasses.fields(table) if f.name not in _NOT_DESCRIBED}
        described = _plain(described)
        if (item := self.item(TABLE, table.id)) is None:
            content = {"title": _unused(table.name, self.items(TABLE)), "shape": table.frame.shape, "earlier": []}
            held = {"cells": table.frame.to_parquet(compression="zstd"), "file": file * (len(file) <= KEPT_FILE)}
            held["written"] = b"" if table.written is None else table.written.to_parquet(compression="zstd")
            digests = {role: codec.digest(data) for role, data in held.items() if data}
            parts = {digest: held[role] for role, digest in digests.items()}
            self.put(TABLE, table.id, {**content, **digests, "table": described}, parts)
        elif item.deleted or item.content["table"] != described:
            self.store.copy(item, table=described)

    def table(self, name: str) -> Dataset | None:
        if (item := self.item(TABLE, name)) is None or item.deleted:
            return None
        try:
            frame, written = (
                pd.read_parquet(io.BytesIO(self.store.part(item.content[role]))) if role in item.content else None
                for role in ("cells", "written")
            )
        except Gone:
            return None
        described: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in item.content["table"].items()
        }
        return None if frame is None else Dataset(frame=frame, written=written, **described)

    def file(self, name: str) -> bytes | None:
        """The file that a table was read from, if it was kept."""
        item = self.item(TABLE, name)
        return self.store.part(item.content["file"]) if item and "file" in item.content else None

    def save_tab(self, name: str, content: dict[str, Any], new: bool) -> None:
        self.put(TAB, name, content)
        for old in self.items(TAB)[KEPT_TABS:] if new else ():
            self.store.drop(self.owner, TAB, old.name)

    def lasting(self) -> dict[str, dict[str, Any]]:
        """The settings that belong to the browser, and not to one tab."""
        return {item.name: item.content["entries"] for item in self.items(SETTING) if item.content["entries"]}

    def save_lasting(self, name: str, before: dict[str, Any], after: dict[str, Any]) -> None:
        """Write the entries that a tab has changed, and leave the others as other tabs may have made them."""
        entries = {
            key: value for key, value in self.lasting().get(name, {}).items() if key in after or key not in before
        }
        self.put(SETTING, name, {"entries": entries | {k: v for k, v in after.items() if before.get(k) != v}})

    def run(self, key: str) -> Record | None:
        return self.item(RUN, key)

    def workspace(self, content: dict[str, Any]) -> Workspace:
        """The workspace that `described` gave. If its table is gone, `missing` says so."""
        own_table, table = content["own_table"], content["table"]
        own = own_table and self.table(own_table["upload"])
        found = Workspace(
            graph=graph_of(content["graph"]),
            example=next((known.name for known in samples.examples() if known.name == content["example"]), None),
            own_table=own and own.with_columns(own_table["chosen"]),
            auxiliaries=None if content["auxiliaries"] is None else tuple(content["auxiliaries"]),
            settings=content["settings"],
            graph_settings=set(content["graph_settings"]),
            runs=content["runs"],
            chosen=content["chosen"],
        )
        if content["own_graph"]:
            found.own_graph, found.graph_id = graph_of(content["own_graph"]), content["graph_id"]
        try:
            if "sample" in table:
                found.table = Dataset.from_sample(table["sample"]).with_columns(table["chosen"])
            elif found.own_table and own_table["upload"] == table["upload"]:
                found.table = found.own_table
            else:
                found.missing = table["upload"]
        except InputError:
            found.missing = table["sample"]
        return found


def described(workspace: Workspace) -> dict[str, Any]:
    """A workspace as JSON. Its uploads are named, and saved apart."""

    def table(found: Dataset) -> dict[str, Any]:
        return ({"sample": found.sample} if found.sample else {"upload": found.id}) | {"chosen": found.columns}

    content: dict[str, Any] = _plain(
        {
            "graph": workspace.graph.to_dict(),
            "example": workspace.example,
            "own_graph": workspace.own_graph and workspace.own_graph.to_dict(),
            "graph_id": workspace.own_graph and workspace.graph_id,
            "table": {"upload": workspace.missing} if workspace.missing else table(workspace.table),
            "own_table": workspace.own_table and table(workspace.own_table),
            "auxiliaries": workspace.auxiliaries,
            "settings": workspace.settings.copy(),
            "graph_settings": sorted(workspace.graph_settings & workspace.settings.keys()),
            "runs": workspace.runs,
            "chosen": workspace.chosen,
        }
    )
    return content


def graph_of(content: Any) -> Graph:
    return checked_graph(content, "The saved graph")


def _plain(content: Any) -> Any:
    return json.loads(json.dumps(content, default=lambda item: dict(item) if isinstance(item, Mapping) else list(item)))


def _version(item: Record) -> dict[str, Any]:
    return {key: item.content[key] for key in ("title", "graph") if key in item.content}


def _with_version(item: Record) -> list[dict[str, Any]]:
    return [*item.content["earlier"], _version(item)][-KEPT_VERSIONS:]


def _unused(title: str, others: list[Record]) -> str:
    taken = {other.content["title"] for other in others}
    return next(name for name in (title, *(f"{title} {n}" for n in range(2, len(taken) + 3))) if name not in taken)
