"""An editable table that stays in step with values that Python holds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import streamlit as st

from engine import InputError
from explorer.text import plain

Changes = dict[str, dict[str, Any]]
"""New values, by the row's name and then the column's."""


@dataclass
class _Grid:
    """The browser reapplies all of its edits to any data that it is sent, until the widget gets a new key."""

    version: int = 0
    edits: Changes = field(default_factory=dict)
    error: str = ""


def grid(name: str, frame: pd.DataFrame, change: Callable[[Changes], object], **options: Any) -> None:
    """Show `frame`, and call `change` with each new edit. An edit that it refuses is undone, with the reason shown."""
    state: _Grid = st.session_state.setdefault(f"grid.{name}", _Grid())
    overtaken = any(
        row not in frame.index or not _same(frame.loc[row, column], value)
        for row, cells in state.edits.items()
        for column, value in cells.items()
    )
    if overtaken:
        state.version, state.edits = state.version + 1, {}
    key = f"{name}.{state.version}"

    def report() -> None:
        edits = {frame.index[int(row)]: dict(cells) for row, cells in st.session_state[key]["edited_rows"].items()}
        new = {
            row: {
                column: value for column, value in cells.items() if state.edits.get(row, {}).get(column, ...) != value
            }
            for row, cells in edits.items()
        }
        state.edits = edits
        try:
            change({row: cells for row, cells in new.items() if cells})
        except InputError as error:
            state.error = str(error)

    if state.error:
        st.error(plain(state.error))
        state.error = ""
    st.data_editor(frame.reset_index(drop=True), key=key, on_change=report, hide_index=True, placeholder="", **options)


def _same(held: Any, typed: Any) -> bool:
    return bool(pd.isna(held) or held == "") if typed is None else bool(held == typed)
