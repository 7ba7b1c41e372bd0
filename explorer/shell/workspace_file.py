"""A workspace as a versioned JSON file. Reading one runs no code, and checks every part before it replaces anything."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypedDict, TypeVar

import msgspec
import numpy as np
import pandas as pd

from engine import Graph, InputError, samples
from engine.core import quoted
from engine.formats import Origin, limits
from explorer.shell.workspace import Dataset, Workspace

FORMAT = "hidden-causes workspace"
VERSION = 1

MAX_BYTES = 100 * limits.MB
MAX_ITEMS = 2_000_000
"""JSON values in a file. A table's cells are packed, and do not count."""
MAX_SETTINGS = 500

_FILE = "The workspace file"
_PACKINGS = {"float": "<f8", "integer": "<i8", "flag": "|b1", "text": "<i4"}
_T = TypeVar("_T")


class _Graph(msgspec.Struct):
    nodes: list[str] = []
    edges: list[tuple[str, str]] = []
    latents: list[str] = []
    bidirected: list[tuple[str, str]] = []
    positions: dict[str, tuple[float, float]] | None = None
    marks: dict[str, str] | None = None


class _Column(msgspec.Struct):
    name: str
    kind: Literal["float", "integer", "flag", "text"]
    cells: bytes
    levels: list[str] = []


class _Reading(TypedDict, total=False):
    missing: list[str | float] | dict[str, list[str | float]]
    answers: dict[str, dict[str, float | None]]
    types: dict[str, str]
    roles: dict[str, str]
    ranges: dict[str, Annotated[list[float | None], msgspec.Meta(min_length=2, max_length=2)]]
    header: int
    delimiter: str
    decimal: str
    encoding: str
    sheet: str


class _Table(msgspec.Struct):
    """A sample table's name, or else an upload. Files of the first release lack the last four parts."""

    chosen: list[str]
    sample: str | None = None
    name: str = ""
    columns: Annotated[list[_Column], msgspec.Meta(max_length=limits.COLUMNS)] = []
    labels: dict[str, str] = {}
    notes: tuple[str, ...] = ()
    reading: _Reading | None = None
    written: Annotated[list[_Column], msgspec.Meta(max_length=limits.COLUMNS)] = []
    origins: dict[str, Origin] = {}
    cautions: tuple[str, ...] = ()


class _Content(msgspec.Struct):
    graph: Any
    table: _Table
    settings: dict[str, Any]
    example: Any = None
    own_graph: Any = None
    own_table: _Table | None = None
    auxiliaries: list[str] | None = None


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
    frame = pd.concat([workspace.own_table.frame, workspace.own_table.written], axis=1)
    words = [column.dropna().astype(str).drop_duplicates() for _, column in frame.items() if _kind(column) == "text"]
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
    if (version := content.get("version")) != VERSION:
        raise InputError(f"{_FILE} has version {version!s:.20}, and this app reads version {VERSION}. Update the app.")
    parts = _checked(content, _Content, _FILE)
    graph = checked_graph(parts.graph, f"{_FILE}'s graph")
    return Workspace(
        graph=graph,
        # An example that has since changed, or gone, becomes the user's own graph.
        example=next((found.name for found in samples.examples() if found.name == parts.example), None),
        chosen=True,
        own_graph=None if parts.own_graph is None else checked_graph(parts.own_graph, f"{_FILE}'s own graph"),
        table=_read(parts.table),
        own_table=_read(parts.own_table) if parts.own_table else None,
        auxiliaries=None if parts.auxiliaries is None else checked_auxiliaries(parts.auxiliaries, graph),
        settings=checked_settings(parts.settings),
    )


def _checked(content: Any, kind: type[_T], place: str) -> _T:
    try:
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{place} is damaged. {error}. Use one as this app wrote it.") from None


def parsed_json(text: str | bytes, place: str) -> Any:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    if sum(data.count(mark) for mark in (b",", b"[", b"{")) > MAX_ITEMS:
        raise InputError(f"{place} holds more than {MAX_ITEMS:,} items. Choose one that this app wrote.")
    try:
        level = [content := json.loads(data)]
        msgspec.json.encode(content)
    except UnicodeEncodeError:  # JSON can spell half of a surrogate pair, which no page could show.
        raise InputError(f"{place} holds damaged text. Choose one that this app wrote.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{place} is cut short or is not JSON. Choose one that this app wrote.") from None
    for _ in range(limits.NESTING):
        lists = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [inner for items in lists for inner in items]
    if level:
        raise InputError(f"{place} is nested more than {limits.NESTING} deep. Choose one that this app wrote.")
    return content


def checked_graph(content: Any, place: str) -> Graph:
    """The graph that `Graph.to_dict` wrote."""
    parts = _checked(content, _Graph, place)
    fits = max(len(parts.nodes), len(parts.edges), len(parts.latents), len(parts.bidirected)) <= limits.EDGES
    if not fits or len((graph := Graph(**msgspec.structs.asdict(parts))).nodes) > limits.NODES:
        raise InputError(f"{place} has over {limits.NODES:,} nodes or {limits.EDGES:,} edges. Use a smaller one.")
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


def _kind(column: "pd.Series[Any]") -> str:
    kind = {"f": "float", "i": "integer", "u": "integer", "b": "flag"}.get(column.dtype.kind, "text")
    return "float" if kind != "text" and column.hasnans else kind


def _written(table: Dataset) -> dict[str, Any]:
    if table.sample:
        return {"sample": table.sample, "chosen": table.columns}
    return {
        "name": table.name,
        "chosen": table.columns,
        **{part: dict(getattr(table, part)) for part in ("labels", "reading", "origins")},
        **{part: getattr(table, part) for part in ("notes", "cautions")},
        "columns": _packed(table.frame),
        "written": [] if table.written is None else _packed(table.written),
    }


def _packed(frame: pd.DataFrame) -> list[dict[str, Any]]:
    columns = []
    for name, column in frame.items():
        kind = _kind(column)
        entry: dict[str, Any] = {"name": str(name), "kind": kind}
        if kind == "text":
            cells, levels = pd.factorize(column.astype(str).where(column.notna()))
            entry["levels"] = list(levels)
        else:
            cells = column.astype(np.dtype(_PACKINGS[kind])).to_numpy()
        columns.append(entry | {"cells": base64.b64encode(cells.astype(_PACKINGS[kind]).tobytes()).decode()})
    return columns


def _read(part: _Table) -> Dataset:
    if part.sample is not None:
        return Dataset.from_sample(part.sample).with_columns(dict.fromkeys(part.chosen))
    try:
        frame, written = _unpacked(part.columns), _unpacked(part.written) if part.written else None
        if frame.empty or (written is not None and (len(written) != len(frame) or {*written} - {*frame})):
            raise ValueError("Its columns do not fit together")
        table = Dataset(
            name=part.name,
            frame=frame,
            columns=(),
            labels=part.labels,
            notes=part.notes,
            reading=_noted_reading(part.notes) if part.reading is None else part.reading,
            written=written,
            origins=part.origins,
            cautions=part.cautions,
        ).with_columns(dict.fromkeys(part.chosen))
        table.described  # noqa: B018 (it refuses settings that do not suit the columns)
    except ValueError as error:
        raise InputError(f"{_FILE}'s table is damaged. {str(error).rstrip('.')}.") from None
    return table


def _noted_reading(notes: Iterable[str]) -> dict[str, Any]:
    """The first release kept the gap codes only in its note on them."""
    noted = " ".join(note for note in notes if note.startswith("Counted as gaps: "))
    codes = re.findall(r"(?<= )'(.+?)'(?=[,.]| and )", noted)
    return {"missing": codes} if codes else {}


def _unpacked(columns: list[_Column]) -> pd.DataFrame:
    found: dict[str, Any] = {}
    for column in columns:
        cells = np.frombuffer(column.cells, dtype=_PACKINGS[column.kind])
        # Text stays packed: spelled out, a long word in every row could fill the memory.
        is_text = column.kind == "text"
        found[column.name] = pd.Categorical.from_codes(cells, pd.Index(column.levels)) if is_text else cells
    if len(found) < len(columns):
        raise ValueError("Some columns have the same name")
    return pd.DataFrame(found)
