"""A workspace as the query of a link: `?example=case2&step=5`. An upload is named by its id, and no more."""

import base64
import binascii
import copy
import json
import zlib
from collections.abc import Callable, Mapping
from urllib.parse import urlencode

from engine import Graph, InputError, samples
from engine.formats import parse_graph
from explorer.shell.workspace import DEFAULT_TABLE, Dataset, Workspace
from explorer.shell.workspace_file import checked_auxiliaries, checked_graph, checked_settings, parsed_json

MAX_LENGTH = 8000
"""Characters in a query. Proxies and mail programs cut longer ones."""
MAX_UNPACKED = 1_000_000

_PACKED = "1."  # the version of the packed form of a graph
_RESERVED = {"example", "graph", "table", "upload", "columns", "auxiliaries"}


def query(workspace: Workspace) -> str:
    """The part of a link after "?" that restores this workspace, less an uploaded table."""
    graph, table = workspace.graph, workspace.table
    fields: dict[str, object] = {"example": workspace.example} if workspace.example else {}
    if not workspace.example or not graph.identical(samples.example(workspace.example).graph):
        fields["graph"] = _packed(graph)
    if workspace.missing or not table.sample:
        fields["upload"] = workspace.missing or table.id
    elif table is not Dataset.from_sample(DEFAULT_TABLE):
        fields["table"] = table.sample
        if tuple(table.columns) != samples.table(table.sample).columns:
            fields["columns"] = list(table.columns)
    if workspace.auxiliaries is not None:
        fields["auxiliaries"] = list(workspace.auxiliaries)
    fields |= {name: value for name, value in sorted(workspace.settings.items()) if not name.startswith("_")}
    text = urlencode({name: _spelled(value) for name, value in fields.items()}, safe=",")
    if len(text) > MAX_LENGTH:
        raise InputError("This graph is too large for a link. Save a workspace file and share that.")
    return text


def restored(
    fields: Mapping[str, str], base: Workspace | None = None, upload: Callable[[str], Dataset | None] = lambda _: None
) -> Workspace:
    """The workspace that a link's fields describe, laid over `base`. `upload` finds a table of the user's by its id."""
    if sum(map(len, [*fields, *fields.values()])) > MAX_LENGTH:
        raise InputError(f"The link is longer than {MAX_LENGTH:,} characters. Ask for a workspace file in its place.")
    result = Workspace() if base is None else copy.copy(base)
    if "example" in fields:
        result.load_example(fields["example"])
    if "graph" in fields:
        text = fields["graph"]
        result.set_graph(_unpacked(text) if text.startswith(_PACKED) else parse_graph(text), title="From a link")
    if "table" in fields:
        result.set_table(Dataset.from_sample(fields["table"]))
    elif "upload" in fields:
        own = result.own_table
        if table := (own if own and own.id == fields["upload"] else upload(fields["upload"])):
            result.set_table(table)
        else:
            result.missing = fields["upload"][:40] or "?"
    if "columns" in fields and not result.missing:
        result.set_table(result.table.with_columns(_names(fields["columns"], "columns")))
    if "auxiliaries" in fields:
        result.auxiliaries = checked_auxiliaries(_names(fields["auxiliaries"], "auxiliaries"), result.graph)
    result.settings |= checked_settings({name: value for name, value in fields.items() if name not in _RESERVED})
    if "table" in fields and "example" not in fields and "graph" not in fields:
        result.settings.setdefault("source", "table")
    return result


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
