"""What several views of the page draw."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from engine import Graph
from engine.formats import to_csv
from engine.sem import Fit
from explorer.draw.loading import announce_chosen
from explorer.explore import charts
from explorer.explore.wording import FIT_TERMS
from explorer.shell import navigation
from explorer.shell.binding import bound
from explorer.shell.workspace import change_study, workspace
from explorer.study import Study
from explorer.text import plain
from explorer.widgets.plots import show_figure
from explorer.widgets.table_input import as_read

_ROW_HEIGHT = 28


def show_table(frame: pd.DataFrame, *, most_rows: int = 14) -> None:
    if not frame.empty:
        hints: dict[Any, Any] = {term: st.column_config.Column(help=hint) for term, hint in FIT_TERMS.items()}
        height: Any = "content" if len(frame) <= most_rows else (most_rows + 1) * _ROW_HEIGHT
        st.dataframe(frame, hide_index=True, column_config=hints, row_height=_ROW_HEIGHT, height=height)


def show_cautions(said: Iterable[str]) -> None:
    if lines := list(dict.fromkeys(said)):
        st.warning(plain("\n".join(lines)))


def show_residuals(residuals: pd.DataFrame, *, key: str) -> None:
    st.markdown("**Correlations left unexplained.** Beyond ±0.10 they point to a missing link.")
    show_figure(charts.residuals(residuals), key=key)


def search_setting(study: Study, field: str, change: str = "change a setting of the search") -> dict[str, Any]:
    """Keyword arguments that tie a widget to a field of the study's `Search`."""

    def changed(study: Study, value: Any) -> Study:
        return study.changed(change, search=replace(study.work.search, **{field: value}))

    return bound(f"explore.{field}", getattr(study.work.search, field), partial(change_study, changed))


def scores_download(study: Study, fit: Fit, *, key: str) -> None:
    """Offer each row's number in the table, its ids and its factor scores. The file is made on the click."""
    read = as_read(study.table)
    used = [column for column, name in study.names.items() if name in (*fit.graph.measured, *fit.covariates)]

    def made() -> bytes:
        scores = fit.scores
        beside = read().carried(used).loc[scores.index].drop(columns=list(scores), errors="ignore")
        return to_csv(beside.join(scores).set_axis(pd.Index(scores.index + 1, name="row")), index=True)

    st.download_button("Download factor scores", made, "factor_scores.csv", "text/csv", key=key, on_click="ignore")


def edit_in_draw(graph: Graph, undetermined: Iterable[tuple[str, str]], title: str) -> None:
    current = workspace()
    current.example = None
    current.set_graph(graph, title=title)
    announce_chosen(graph, list(undetermined))
    navigation.go("draw")
