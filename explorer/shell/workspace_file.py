"""A study, alone or with its tab's workspace, as a versioned JSON file. Reading one runs no code, and checks it all."""

import base64
import json
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

import msgspec
import numpy as np
import pandas as pd

from engine import InputError, samples
from engine.formats import Origin, limits
from explorer.shell import upgrade
from explorer.shell.checking import (
    MAX_ITEMS,
    checked,
    checked_auxiliaries,
    checked_graph,
    checked_settings,
    parsed_json,
)
from explorer.shell.workspace import Workspace
from explorer.study import Kept, Study, StudyTable, Work

FORMAT = "hidden-causes workspace"
VERSION = 2
MAX_BYTES = 100 * limits.MB

_FILE = "The file"
_PACKINGS = {"float": "<f8", "integer": "<i8", "flag": "|b1", "text": "<i4"}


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


class _Study(msgspec.Struct):
    id: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{12}$")]
    title: Annotated[str, msgspec.Meta(max_length=1000)]
    table: _Table
    work: Work


class _Tab(msgspec.Struct):
    graph: Any
    settings: dict[str, Any]
    example: Any = None
    own_graph: Any = None
    auxiliaries: list[str] | None = None


class _Content(msgspec.Struct):
    study: _Study
    tab: _Tab | None = None


class _Version1(_Tab, kw_only=True):
    table: _Table
    own_table: _Table | None = None


class Opened(NamedTuple):
    studies: list[Study]
    """The one to show comes first."""
    workspace: Workspace | None
    loose_models: list[tuple[str, str]]


def saved(study: Study, workspace: Workspace | None = None) -> bytes:
    """The file of a study as it is now, with an uploaded table's cells and without its earlier versions."""
    content: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    work = msgspec.to_builtins(study.work)
    content["study"] = {"id": study.id, "title": study.title, "work": work, "table": _written(study.table)}
    if workspace:
        content["tab"] = {
            "graph": workspace.graph.to_dict(),
            "example": workspace.example,
            "own_graph": workspace.own_graph and workspace.own_graph.to_dict(),
            "auxiliaries": workspace.auxiliaries,
            # Which columns were last looked at may be another table's.
            "settings": {name: value for name, value in workspace.settings.items() if not name.startswith("_explore.")},
        }
    return json.dumps(content, indent=1).encode()


def check_savable(workspace: Workspace) -> None:
    """Raise `InputError` if the file would be too large to open again, or would hold the wrong table."""
    if workspace.missing:
        raise InputError(
            "This work is about a table that is not here. Upload it or choose another, under Explore data."
        )
    frame = pd.concat([workspace.table.frame, workspace.table.written], axis=1)
    words = [column.dropna().astype(str).drop_duplicates() for _, column in frame.items() if _kind(column) == "text"]
    size = frame.size * 32 // 3 + sum(len(json.dumps(levels.tolist())) + 8 * len(levels) for levels in words)
    if size > 0.95 * MAX_BYTES or sum(map(len, words)) > MAX_ITEMS // 2:
        raise InputError(
            f"'{workspace.table.name}' would not fit in a file of {MAX_BYTES // limits.MB} MB. "
            "Upload fewer rows or columns, or share the table's own file beside the report."
        )


def is_one(data: bytes) -> bool:
    return data.lstrip()[:1] == b"{" and FORMAT.encode() in data[:100]


def loaded(data: bytes) -> Opened:
    """What is in a file that `saved` wrote, now or in version 1."""
    if len(data) > MAX_BYTES:
        raise InputError(f"{_FILE} is larger than {MAX_BYTES // limits.MB} MB. Save it again with a smaller table.")
    content = parsed_json(data, _FILE)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError("This is no study or workspace file. Choose one that this menu saved; graphs load on 'Draw'.")
    if (version := content.get("version")) == 1:
        old = checked(content, _Version1, _FILE)
        studies = upgrade.studies_in_file(
            _read(old.table), _read(old.own_table) if old.own_table else None, old.settings
        )
        return Opened(studies, _workspace(old, studies[0]), list(upgrade.loose_models(old.settings, studies)))
    if version != VERSION:
        raise InputError(f"{_FILE} has version {version!s:.20}, and this app reads up to {VERSION}. Update the app.")
    parts = checked(content, _Content, _FILE)
    study = Study(id=parts.study.id, title=parts.study.title, table=_read(parts.study.table), work=parts.study.work)
    return Opened([study], _workspace(parts.tab, study) if parts.tab else None, [])


def _workspace(parts: _Tab, study: Study) -> Workspace:
    graph = checked_graph(parts.graph, f"{_FILE}'s graph")
    return Workspace(
        graph=graph,
        # An example that has since changed, or gone, becomes the user's own graph.
        example=next((found.name for found in samples.examples() if found.name == parts.example), None),
        chosen=True,
        own_graph=None if parts.own_graph is None else checked_graph(parts.own_graph, f"{_FILE}'s own graph"),
        kept=Kept(study),
        auxiliaries=None if parts.auxiliaries is None else checked_auxiliaries(parts.auxiliaries, graph),
        settings=upgrade.settings_now(checked_settings(parts.settings)),
    )


def _kind(column: "pd.Series[Any]") -> str:
    kind = {"f": "float", "i": "integer", "u": "integer", "b": "flag"}.get(column.dtype.kind, "text")
    return "float" if kind != "text" and column.hasnans else kind


def _written(table: StudyTable) -> dict[str, Any]:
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


def _read(part: _Table) -> StudyTable:
    if part.sample is not None:
        return StudyTable.from_sample(part.sample).with_columns(dict.fromkeys(part.chosen))
    try:
        frame, written = _unpacked(part.columns), _unpacked(part.written) if part.written else None
        if frame.empty or (written is not None and (len(written) != len(frame) or {*written} - {*frame})):
            raise ValueError("Its columns do not fit together")
        table = StudyTable(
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
