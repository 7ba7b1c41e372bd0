"""A workspace as the query of a link: `?example=case2&step=5`. An upload is named by its study's id, and no more."""

import base64
import binascii
import copy
import json
import zlib
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

import msgspec

from engine import Graph, InputError, samples
from engine.formats import parse_graph
from explorer.shell import upgrade
from explorer.shell.checking import checked_auxiliaries, checked_graph, checked_settings, parsed_json
from explorer.shell.library import GRAPH, graph_of
from explorer.shell.studies import Studies
from explorer.shell.workspace import DEFAULT_TABLE, Workspace
from explorer.study import Kept, Search, Study, StudyTable

MAX_LENGTH = 8000
"""Characters in a query. Proxies and mail programs cut longer ones."""
MAX_UNPACKED = 1_000_000

_PACKED = "1."  # the version of the packed form of a graph
_SEARCH = {f"explore.{name}": name for name in vars(Search())}
_RESERVED = {"example", "graph", "drawing", "table", "upload", "columns", "auxiliaries", "explore.indicators_only"}


def is_private(workspace: Workspace, private: Set[str]) -> bool:
    """Whether the graph uses one of the `private` names, as it does if it was found in an upload or drawn for one."""
    return not workspace.example and not private.isdisjoint(workspace.graph.nodes)


def query(workspace: Workspace, private: Set[str] = frozenset(), with_graph: bool = True) -> str:
    """The part of a link after "?" that restores this workspace. A `private` graph goes by its id in "My work"."""
    graph, study, hidden = workspace.graph, workspace.study, is_private(workspace, private)
    fields: dict[str, object] = {"example": workspace.example} if workspace.example else {}
    if hidden:
        fields |= {"drawing": workspace.graph_id} if with_graph else {}
    elif not workspace.example or not graph.identical(samples.example(workspace.example).graph):
        fields["graph"] = _packed(graph)
    if workspace.missing or not study.table.sample:
        fields["upload"] = workspace.missing or study.id
    else:
        others = study.table.columns != StudyTable.from_sample(study.table.sample).columns
        fields |= {"table": study.table.sample} if others or study.table.sample != DEFAULT_TABLE else {}
        fields |= {"columns": list(study.table.columns)} if others else {}
        fields |= {field: study.arguments[name] for field, name in _SEARCH.items() if name in study.arguments}
    if workspace.auxiliaries is not None and not hidden:
        fields["auxiliaries"] = list(workspace.auxiliaries)
    for name, value in sorted(workspace.settings.items()):
        if not name.startswith("_") and not (hidden and any(node in _texts(value) for node in graph.nodes)):
            fields[name] = value
    text = urlencode({name: _spelled(value) for name, value in fields.items()}, safe=",")
    if len(text) > MAX_LENGTH:
        raise InputError("This graph is too large for a link. Save a workspace file and share that.")
    return text


def _texts(value: Any) -> list[Any]:
    """Every text in a setting's value. A value that came in a link and has not been read yet is itself a text."""
    if isinstance(value, dict | list | tuple):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _texts(item)]
    return [value, *value.split(",")] if isinstance(value, str) else []


def restored(fields: Mapping[str, str], studies: Studies, base: Workspace | None = None) -> Workspace:
    """The workspace that a link's fields describe, laid over `base`."""
    if sum(map(len, [*fields, *fields.values()])) > MAX_LENGTH:
        raise InputError(f"The link is longer than {MAX_LENGTH:,} characters. Ask for a workspace file in its place.")
    result = Workspace(kept=studies.sample(DEFAULT_TABLE)) if base is None else copy.copy(base)
    if "example" in fields:
        result.load_example(fields["example"])
    if "graph" in fields:
        text = fields["graph"]
        result.set_graph(_unpacked(text) if text.startswith(_PACKED) else parse_graph(text), title="From a link")
    if "drawing" in fields:
        if (item := studies.library.item(GRAPH, fields["drawing"])) is None:
            raise InputError("Its graph has the names of an uploaded table, so it is only in the browser that made it.")
        result.example = None
        result.set_graph(graph_of(item.content["graph"]))
        result.graph_id = item.name
    if "auxiliaries" in fields:
        result.auxiliaries = checked_auxiliaries(_names(fields["auxiliaries"], "auxiliaries"), result.graph)
    settings = checked_settings({name: value for name, value in fields.items() if name not in _RESERVED})
    if kept := _study(fields, studies, result):
        kept.change(lambda study: upgrade.with_model_shown(study, settings))
        result.open(kept)
    elif "upload" in fields:
        result.missing = fields["upload"][:40] or "?"
    result.settings |= upgrade.settings_now(settings)
    if "table" in fields and "example" not in fields and "graph" not in fields:
        result.settings.setdefault("source", "table")
    return result


def _study(fields: Mapping[str, str], studies: Studies, base: Workspace) -> Kept | None:
    """The study that a link asks for. A link never changes one: if it asks for other columns or another search, a new
    one is opened.
    """
    columns = _names(fields["columns"], "columns") if "columns" in fields else None
    try:
        asked = {name: fields[field] for field, name in _SEARCH.items() if field in fields}
        search = msgspec.convert(asked, Search, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"Its settings for the search cannot be used. {error}.") from None
    if "table" in fields or ((columns is not None or asked) and "upload" not in fields and base.table.sample):
        return studies.sample(fields.get("table", base.table.sample or ""), columns, search)
    if (kept := studies.get(fields["upload"]) if "upload" in fields else None if base.missing else base.kept) is None:
        return None
    study = kept.study
    table = study.table if columns is None else study.table.with_columns(columns)
    if table is study.table and (not asked or search == study.work.search):
        return kept
    return studies.add(Study(title=study.title, table=table, work=replace(study.work, search=search)))


def _spelled(value: object) -> str:
    """A value as a person would type it: lists of simple names are joined by commas."""
    if isinstance(value, list | tuple) and all(isinstance(item, str) and item.isidentifier() for item in value):
        return ",".join(value)
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _names(text: str, field: str) -> tuple[str, ...]:
    names = parsed_json(text, f"The link's '{field}'") if text.startswith("[") else text.split(",") if text else []
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"The link's '{field}' is not a list of names. Write it as {field}=a,b,c.")
    return tuple(dict.fromkeys(names))


def _packed(graph: Graph) -> str:
    text = json.dumps({name: part for name, part in graph.to_dict().items() if part}, separators=(",", ":"))
    return _PACKED + base64.urlsafe_b64encode(zlib.compress(text.encode(), 9)).decode().rstrip("=")


def _unpacked(text: str) -> Graph:
    damaged = InputError("The graph in the link is cut short or damaged. Copy the whole link again.")
    unpacker = zlib.decompressobj()
    try:
        content = unpacker.decompress(base64.urlsafe_b64decode(text.removeprefix(_PACKED) + "=="), MAX_UNPACKED)
    except (binascii.Error, ValueError, zlib.error):
        raise damaged from None
    if unpacker.unconsumed_tail or len(content) >= MAX_UNPACKED:
        raise InputError(
            f"The graph in the link is larger than the limit of {MAX_UNPACKED:,} bytes. Share it as a file."
        )
    if not unpacker.eof:
        raise damaged
    return checked_graph(parsed_json(content, "The graph in the link"), "The graph in the link")
