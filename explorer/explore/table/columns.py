"""What each column is and what it is for. Every other view follows what is set here."""

import hashlib

import streamlit as st

from engine.formats import Wording
from explorer.explore.table import column_edits
from explorer.shell.binding import bound
from explorer.shell.settings import Setting
from explorer.shell.workspace import workspace
from explorer.study import Study, names
from explorer.widgets.grid import Changes, grid
from explorer.widgets.table_input import column_picker, revise

WORDING = Setting("_explore.wording", "")
"""A column among those whose words are on show."""
_ROW_HEIGHT, _MOST_ROWS = 28, 11


def show(study: Study) -> None:
    table = study.table
    column_picker("explore")
    _columns(study)
    st.caption("Double-click a cell under a ✎ to change it.")
    if wordings := [] if table.sample else table.described.wordings:
        with st.columns([2, 3])[0]:
            _answers(study, wordings)


def _key(name: str, *about: object) -> str:
    return f"explore.{name}.{hashlib.sha256(repr(about).encode()).hexdigest()[:8]}"


def _columns(study: Study) -> None:
    def edited(study: Study, changes: Changes) -> Study:
        for name, cells in changes.items():
            for field, value in cells.items():
                if field == "Short name":
                    study = study.with_column_name(name, value or "")
                else:
                    table = column_edits.edited(study.table, name, field, value)
                    study = study.changed(f"change {study.names[name]}", table)
        return study

    def change(changes: Changes) -> None:
        workspace().kept.change(lambda study: edited(study, changes))

    table, config = study.table, st.column_config
    rows = column_edits.overview(table)
    rows.insert(1, "Short name", [study.names[name] for name in rows.index])
    roles = [title for role, title in column_edits.ROLES.items() if not table.sample or role in ("item", "unused")]
    editable = {
        "Short name": config.TextColumn(width=190, max_chars=names.LONGEST, help="What every result calls it."),
        "Role": config.SelectboxColumn(
            options=list(dict.fromkeys([*roles, *rows["Role"]])),
            required=True,
            width=70,
            help="Items are searched. A group splits the rows for comparison. An id is saved beside factor scores. "
            "A weight is a survey weight, a cluster is a row's person or class, and time orders rows.",
        ),
        "Type": config.SelectboxColumn(
            options=list(column_edits.TYPES.values()),
            required=True,
            width=80,
            help="An ordinal column has ordered steps, and a category has none. Text among numbers counts as missing.",
        ),
        "Missing codes": config.TextColumn(width=95, help="Values that mean no answer, such as 9; 99; refused."),
        "Lowest": config.NumberColumn(width=75, format="%.6g", help="Anything lower counts as missing."),
        "Highest": config.NumberColumn(width=75, format="%.6g", help="Anything higher counts as missing."),
    }
    changeable = {*(["Role", "Short name"] if table.sample else editable)} - {"Short name" * table.is_matrix}
    widths = {"Column": min(max(7 * rows["Column"].str.len().max(), 90), 220), "Missing": 70, "First values": 140}
    grid(
        _key("grid", study.id, list(rows.index)),
        rows,
        change,
        column_config=editable | {name: config.Column(width=int(width)) for name, width in widths.items()},
        disabled=[name for name in rows if name not in changeable],
        row_height=_ROW_HEIGHT,
        height=min(len(rows), _MOST_ROWS) * _ROW_HEIGHT + 38,
    )


def _answers(study: Study, wordings: list[Wording]) -> None:
    by_name = {own.columns[0]: own for own in sorted(wordings, key=lambda own: (-len(own.columns), not own.answers))}
    chosen = next((name for name, own in by_name.items() if WORDING.value in own.columns), next(iter(by_name)))

    def title(name: str) -> str:
        more = len(by_name[name].columns) - 1
        return study.names[name] + f" and {more} more" * bool(more)

    st.markdown("**Answers in words**, and the number that each stands for")
    picked = bound("explore.wording", chosen, WORDING.set)
    st.selectbox("In", by_name, format_func=title, label_visibility="collapsed", **picked)
    wording = by_name[chosen]
    key = _key("answers", study.id, sorted(wording.columns), sorted(wording.words))
    grid(
        key,
        # The words keep their places while they are being numbered.
        column_edits.answers(wording).loc[st.session_state.setdefault(f"{key}.order", list(wording.words))],
        lambda changes: revise(column_edits.renumbered(workspace().table, wording, changes), "number the answers"),
        disabled=["Answer"],
        row_height=_ROW_HEIGHT,
    )
    if len(wording.answers) < len(wording.words):
        st.caption("These have no order until every word has a number or counts as missing.")
