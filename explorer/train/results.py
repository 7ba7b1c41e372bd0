"""What follows a run: how far to trust each source, and the downloads."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import pandas as pd
import streamlit as st

from engine.core import and_list
from engine.crl import Data, Record, estimates_table
from engine.formats import Table, to_csv
from explorer.text import plain
from explorer.train.work import Frame


@dataclass(frozen=True, eq=False)
class OwnTable:
    """The user's table: a function that reads all of it, the data for training, and the `options`
    that go with those.
    """

    name: str
    read: Callable[[], Table]
    data: Data
    options: dict[str, Any]


def table(frame: pd.DataFrame) -> None:
    """Draw a table with three decimals."""
    floats = {str(name): st.column_config.NumberColumn(format="%.3f") for name in frame.select_dtypes("float")}
    st.dataframe(frame, hide_index=True, column_config=floats)


def trust(model: Record) -> None:
    """Each source's verdict, and then whatever else the model has to say."""
    alike = defaultdict(list)
    for name, verdict in model.verdicts.items():
        alike[verdict].append(name)
    lines = [f"{verdict[0]} **{plain(and_list(names, 8))}:** {plain(verdict[2:])}" for verdict, names in alike.items()]
    rest = [said for said in model.warnings if f"✕ {said}" not in alike]
    st.markdown("  \n".join([*lines, *(f"{said.severity.title()}: {plain(said)}" for said in rest)]))


def show(frames: Sequence[Frame], own: OwnTable | None) -> None:
    model, x = frames[-1].model, frames[0].model.held_out
    trust(model)
    with st.container(horizontal=True):
        if own is None:
            sources_download(
                lambda: model.loaded.encode(x), key="train.sources", about=f"For {len(x):,} held-out rows."
            )
        else:
            mixtures = model.mixtures or ()
            sources_download(
                lambda: estimates_table(model.loaded.encode, own.read(), mixtures), key="train.sources", table=own.name
            )
        file = model.file
        st.download_button(
            "Download model", lambda: file.data, file.name, "application/zip", key="train.model", on_click="ignore"
        )
    if own is not None:
        st.caption(plain(" ".join(model.caveats)))
    elif len(model.shape) > 1:
        st.caption("Below, walk through the sources." if model.has_decoder else "Only a finished run has a decoder.")


def sources_download(sources: Callable[[], pd.DataFrame], *, key: str, about: str = "", table: str = "") -> None:
    """`table` names the user's table, if the sources are its."""
    st.download_button(
        "Download recovered sources",
        lambda: to_csv(sources()),
        f"{PurePath(table).stem}-sources.csv" if table else "sources.csv",
        "text/csv",
        key=key,
        on_click="ignore",
        help=about or plain(f"A row for each row of {table}: its ids and other columns beside the estimates."),
    )
