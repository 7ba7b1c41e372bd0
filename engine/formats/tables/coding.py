"""From columns as written to columns as analysed: words become numbers, codes become gaps, and each gets a role."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from engine.core.dataset import Role
from engine.core.errors import InputError
from engine.formats.tables import answers, design, notes, roles
from engine.formats.tables.drafts import METADATA, Column, Draft
from engine.formats.tables.options import Coding
from engine.formats.tables.sheet import Origin


class Coded(NamedTuple):
    full: pd.DataFrame
    columns: list[Column]
    repeats: tuple[int, ...]


def coded(cells: pd.DataFrame, origins: Mapping[str, Origin], coding: Coding, place: Callable[[int], str]) -> Coded:
    """`place` says where in the file a row stands."""
    labels = {name: origin["label"] for name, origin in origins.items() if "label" in origin}
    tool, records = roles.survey_tool(cells, labels)
    drafts = {str(name): Draft(str(name), own, origins.get(str(name), {}), coding) for name, own in cells.items()}
    worded = {name: d for name, d in drafts.items() if d.words and not d.stays_words and name not in records}
    known = answers.numbered(
        {name: draft.unexplained() for name, draft in worded.items()},
        {name: draft.numbers() for name, draft in worded.items()},
        len(cells),
        codes=tool == "LimeSurvey",
    )
    columns = {name: draft.finished(known.get(name, {}), place) for name, draft in drafts.items()}

    def items() -> dict[str, Draft]:
        return {name: drafts[name] for name, c in columns.items() if c.role == "item" and c.numeric}

    for name in records:
        columns[name] = replace(columns[name], role="unused", remark=METADATA, record=True, warning="", words=())
    ratings = roles.is_questionnaire({name: draft.levels for name, draft in items().items()})
    for name, column in columns.items():
        if why := drafts[name].why_id(column, among_ratings=ratings):
            columns[name] = _as_id(replace(column, remark=why if column.numeric else column.remark))
    columns |= _without_gap_codes(items(), columns)
    columns |= _with_categories(drafts, columns)
    groups = roles.group_codes({name: draft.levels for name, draft in items().items()})
    for name, column in columns.items():
        worded_group = column.kind == "category" and roles.is_group(name, len(column.levels))
        if name in groups or (ratings and worded_group):
            columns[name] = replace(column, role="group", remark="a code beside the rating items")
    for name, role in coding.roles.items():
        if name in columns:
            columns[name] = _with_role(columns[name], role)

    given = {name: column.role for name, column in columns.items() if not column.record or column.role == "id"}
    found, repeats = design.with_design(cells, given, coding.roles, origins)
    columns |= {name: _with_role(columns[name], role) for name, role in found.items()}
    full = {name: drafts[name].kept(column) for name, column in columns.items()}
    return Coded(pd.DataFrame(full, copy=False), list(columns.values()), repeats)


def unusable(column: Column) -> InputError:
    said = f"Column '{column.name}' is {column.remark}. Choose only columns of numbers, and categories."
    return InputError(column.warning or said)


def _with_role(column: Column, role: Role) -> Column:
    if (role == "item" and not column.usable) or (role == "weight" and not column.numeric):
        raise unusable(column)
    if role in ("id", "cluster"):
        return replace(_as_id(column), role=role)
    doubt = "" if role in ("weight", "time") else column.warning
    return replace(column, role=role, warning=doubt, suspects=column.suspects if doubt else ())


def _as_id(column: Column) -> Column:
    kind = "id" if column.numeric else "text" if column.kind == "mixed" else column.kind
    return replace(column, role="id", kind=kind, warning="", suspects=(), blanked={}, assumed_gaps=())


def _without_gap_codes(items: Mapping[str, Draft], columns: Mapping[str, Column]) -> dict[str, Column]:
    """The range of the other items tells a gap code from a real value."""
    spans = Counter(draft.span_without_suspects() for draft in items.values())
    del spans[None]
    shared = {span for span, count in spans.items() if count >= answers.BATTERY}
    scale = next((span for span in shared if spans[span] >= 0.75 * spans.total()), None)
    return {name: draft.without_gap_codes(columns[name], shared, scale) for name, draft in items.items()}


def _with_categories(drafts: Mapping[str, Draft], columns: Mapping[str, Column]) -> dict[str, Column]:
    """Columns that share their words or their labels are a questionnaire's items, whose answers have an order."""
    ordered = {name for wording in notes.unknown_scales(list(columns.values())) for name in wording.columns}
    codings = Counter(draft.coding_scheme() for draft in drafts.values())
    found = {}
    for name, draft in drafts.items():
        column = columns[name]
        free = not (column.record or column.role == "id" or name in ordered or draft.type)
        alone = draft.is_text or codings[draft.coding_scheme()] < answers.BATTERY
        if draft.type == "category" or (free and alone and draft.seems_category(column)):
            found[name] = draft.as_category(column)
    return found
