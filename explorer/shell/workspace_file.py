"""A workspace as a versioned JSON file. Reading one runs no code, and checks every part before it replaces anything."""

import base64
import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from engine import Graph, InputError, samples
from engine.core import quoted
from engine.formats import limits
from explorer.shell.workspace import Dataset, Workspace

FORMAT = "hidden-causes workspace"
VERSION = 1

MAX_BYTES = 100 * limits.MB
MAX_ITEMS = 2_000_000
"""JSON values in a file. A table's cells are packed, and do not count."""
MAX_SETTINGS = 500

_FILE = "The workspace file"
_PACKINGS = {"float": "<f8", "integer": "<i8", "flag": "|b1", "text": "<i4"}


def saved(workspace: Workspace) -> bytes:
    """The file that restores this workspace, with an uploaded table's cells."""
    content = {
        "format": FORMAT,
        "version": VERSION,
        "graph": workspace.graph.to_dict(),
        "example": workspace.example,
        "own_graph": workspace.own_graph and workspace.own_graph.to_dict(),
        "auxiliaries": workspace.auxiliaries,
        "settings": workspace.settings,
        "table": _written(workspace.table),
        "own_table": _written(workspace.own_table) if workspace.own_table and workspace.table.sample else None,
    }
    return json.dumps(content, indent=1).encode()


def check_savable(workspace: Workspace) -> None:
    """Raise `InputError` if the file would be too large to open again, or would hold the wrong table."""
    if workspace.missing:
        raise InputError(
            "This work is about a table that is not here. Upload it or choose another, under Explore data."
        )
    if workspace.own_table is None:
        return
    frame = workspace.own_table.frame
    words = [frame[name].dropna().astype(str).drop_duplicates() for name in frame if _kind(frame[name]) == "text"]
    size = frame.size * 32 // 3 + sum(len(json.dumps(levels.tolist())) + 8 * len(levels) for levels in words)
    if size > 0.95 * MAX_BYTES or sum(map(len, words)) > MAX_ITEMS // 2:
        raise InputError(
            f"'{workspace.own_table.name}' would not fit in a workspace file of {MAX_BYTES // limits.MB} MB. "
            "Upload fewer rows or columns, or keep the table's own file beside a link."
        )


def loaded(data: bytes) -> Workspace:
    """The workspace in a file that `saved` wrote."""
    if len(data) > MAX_BYTES:
        raise InputError(f"{_FILE} is larger than {MAX_BYTES // limits.MB} MB. Save it again with a smaller table.")
    content = parsed_json(data, _FILE)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError("This is no workspace file. Choose one that 'Save workspace' wrote; graphs load on 'Draw'.")
    if (version := _part(content, "version", int)) != VERSION:
        raise InputError(f"{_FILE} has version {version}, and this app reads version {VERSION}. Update the app.")
    graph = checked_graph(content.get("graph"), f"{_FILE}'s graph")
    own, chosen = content.get("own_graph"), content.get("auxiliaries")
    # An example that has since changed, or gone, becomes the user's own graph.
    example = next((found.name for found in samples.examples() if found.name == content.get("example")), None)
    return Workspace(
        graph=graph,
        example=example,
        chosen=True,
        own_graph=None if own is None else checked_graph(own, f"{_FILE}'s own graph"),
        table=_read(_part(content, "table", dict)),
        own_table=None if content.get("own_table") is None else _read(_part(content, "own_table", dict)),
        auxiliaries=None if chosen is None else checked_auxiliaries(_texts(content, "auxiliaries"), graph),
        settings=checked_settings(_part(content, "settings", dict)),
    )


def parsed_json(text: str | bytes, place: str) -> Any:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    if sum(data.count(mark) for mark in (b",", b"[", b"{")) > MAX_ITEMS:
        raise InputError(f"{place} holds more than {MAX_ITEMS:,} items. Choose one that this app wrote.")
    try:
        content = json.loads(data)
    except (ValueError, RecursionError):
        raise InputError(f"{place} is cut short or is not JSON. Choose one that this app wrote.") from None
    level = [content]
    for _ in range(limits.NESTING):
        if not all(item.isascii() or _encodable(item) for item in level if isinstance(item, str)):
            raise InputError(f"{place} holds damaged text. Choose one that this app wrote.")
        lists = [[*item, *item.values()] if isinstance(item, dict) else item for item in level]
        level = [inner for item in lists if isinstance(item, list) for inner in item]
    if level:
        raise InputError(f"{place} is nested more than {limits.NESTING} deep. Choose one that this app wrote.")
    return content


def checked_graph(content: Any, place: str) -> Graph:
    """The graph that `Graph.to_dict` wrote."""
    try:
        lists = {name: content.get(name, []) for name in ("nodes", "edges", "latents", "bidirected")}
        if not all(isinstance(part, list) for part in (*lists.values(), *lists["edges"], *lists["bidirected"])):
            raise TypeError
        too_large = InputError(f"{place} has over {limits.NODES:,} nodes or {limits.EDGES:,} edges. Use a smaller one.")
        if max(map(len, lists.values())) > limits.EDGES:
            raise too_large
        graph = Graph(**lists, positions=content.get("positions"))
    except InputError:
        raise
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise InputError(f"{place} is damaged. Use a link or a file as this app wrote it.") from None
    if len(graph.nodes) > limits.NODES:
        raise too_large
    if any(len(name) > limits.NAME_LENGTH for name in graph.nodes):
        raise InputError(f"{place} has a name of more than {limits.NAME_LENGTH} characters. Shorten it.")
    return graph


def checked_auxiliaries(names: Iterable[str], graph: Graph) -> tuple[str, ...]:
    chosen = tuple(dict.fromkeys(names))
    if unfit := [name for name in chosen if name not in graph.measured]:
        raise InputError(f"The auxiliaries {quoted(unfit)} are not observed nodes of the graph. Leave them out.")
    return chosen


def checked_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    if len(settings) > MAX_SETTINGS:
        raise InputError(f"There are more than {MAX_SETTINGS} settings. Use a link or a file as this app wrote it.")
    return dict(settings)


def _encodable(text: str) -> bool:
    """JSON can spell half of a surrogate pair, which no page could show."""
    return text.encode(errors="replace").decode() == text


def _kind(column: "pd.Series[Any]") -> str:
    kind = {"f": "float", "i": "integer", "u": "integer", "b": "flag"}.get(column.dtype.kind, "text")
    return "float" if kind != "text" and column.hasnans else kind


def _written(table: Dataset) -> dict[str, Any]:
    if table.sample:
        return {"sample": table.sample, "chosen": table.columns}
    columns = []
    for name, column in table.frame.items():
        kind = _kind(column)
        entry: dict[str, Any] = {"name": str(name), "kind": kind}
        if kind == "text":
            cells, levels = pd.factorize(column.astype(str).where(column.notna()))
            entry["levels"] = list(levels)
        else:
            cells = column.to_numpy(dtype=_PACKINGS[kind])
        columns.append(entry | {"cells": base64.b64encode(cells.astype(_PACKINGS[kind]).tobytes()).decode()})
    described = {"name": table.name, "chosen": table.columns, "labels": dict(table.labels), "notes": table.notes}
    return described | {"columns": columns}


def _read(content: dict[str, Any]) -> Dataset:
    chosen = tuple(dict.fromkeys(_texts(content, "chosen")))
    if "sample" in content:
        table = Dataset.from_sample(_part(content, "sample", str))
    else:
        entries, labels = _part(content, "columns", list), _part(content, "labels", dict)
        if len(entries) > limits.COLUMNS:
            raise InputError(f"{_FILE}'s table has more than {limits.COLUMNS:,} columns. Save it with fewer.")
        columns = {_part(entry, "name", str): _column(entry) for entry in entries}
        if len(columns) < len(entries) or len(set(map(len, columns.values()))) != 1:
            raise _damaged("columns")
        table = Dataset(
            name=_part(content, "name", str),
            frame=pd.DataFrame(columns),
            columns=chosen,
            labels={name: _part(labels, name, str) for name in labels},
            notes=_texts(content, "notes"),
        )
    return table.with_columns(chosen)


def _column(entry: dict[str, Any]) -> Any:
    kind, text = _part(entry, "kind", str), _part(entry, "cells", str)
    levels = _texts(entry, "levels") if kind == "text" else ()
    try:
        cells = np.frombuffer(base64.b64decode(text, validate=True), dtype=_PACKINGS[kind])
        # Text stays packed: spelled out, a long word in every row could fill the memory.
        return pd.Categorical.from_codes(cells, pd.Index(levels)) if kind == "text" else cells
    except (KeyError, ValueError):
        raise _damaged(f"column {entry['name']}") from None


def _part(content: Any, name: str, kind: type) -> Any:
    if not isinstance(content, dict) or not isinstance(content.get(name), kind):
        raise _damaged(name)
    return content[name]


def _texts(content: Any, name: str) -> tuple[str, ...]:
    items = _part(content, name, list)
    if not all(isinstance(item, str) for item in items):
        raise _damaged(name)
    return tuple(items)


def _damaged(part: str) -> InputError:
    return InputError(f"{_FILE} is damaged at '{part}'. Choose one as 'Save workspace' wrote it.")
