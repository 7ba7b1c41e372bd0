"""Runs that an earlier version of the app made. Their results are out of date, and their summaries are shown."""

import contextlib
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from engine.formats import Figure
from explorer.my_work import upgrade
from explorer.service import results, summary
from explorer.service.shelf import RESULT, SUMMARY, NoRoom, Record
from explorer.service.store import Gone
from explorer.shell import jobs, server
from explorer.shell.tab import tab
from explorer.shell.workspace import workspace
from explorer.text import plain
from explorer.widgets.plots import plot, show_figure

_ACROSS = 3
_log = logging.getLogger(__name__)


def kept(run: Record) -> Record | None:
    """The record of a run's summary. A run from before there were summaries gets one now."""
    store = server.store()
    if not (found := store.get(run.owner, SUMMARY, run.name)) and (result := store.get(run.owner, RESULT, run.name)):
        try:
            made, parts = summary.written(upgrade.summary_of(run, result, store.part))
        except Exception:
            # The result then stays in the store, and so does any file in it.
            _log.exception("An earlier run could not be read")
            return replace(result, content=result.content | {"blocks": "", "files": result.content.get("files", {})})
        with contextlib.suppress(NoRoom):
            results.save_summary(store, run.owner, run.name, result.content["outcome"], made, parts)
        return store.get(run.owner, SUMMARY, run.name)
    return found


def downloads(files: Mapping[str, str], key: str) -> None:
    for name, part in files.items():
        data, label = partial(server.store().part, part), plain(f"Download {name}")
        st.download_button(label, data, name, key=f"{key}.{name}", on_click="ignore", type="tertiary")


def offer() -> None:
    """If the last run on this page is from before an update, say so, and lead to its figures."""
    runs, this = workspace().runs, tab()
    for name, keys in list(runs.items()):
        run = this.library.run(keys[-1]) if keys else None
        if run and not run.deleted and run.content["page"] == this.page and jobs.is_outdated(run):
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                st.markdown(f"The app has been updated since your run **{plain(run.content['title'])}**.")
                if st.button("See its figures", key=f"earlier.see.{name}"):
                    show(run)
                if st.button("Hide this", key=f"earlier.hide.{name}", help="It stays under My work."):
                    del runs[name]
                    st.rerun()


def show(run: Record, open_settings: Callable[[Record], None] | None = None) -> None:
    @st.dialog(plain(run.content["title"]), width="large")
    def dialog() -> None:
        record = kept(run)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("An earlier version of the app made this run. The same settings may now give other figures.")
            downloads(record.content["files"] if record else {}, "earlier")
            if open_settings and st.button("Open its settings"):
                open_settings(run)
        blocks: list[summary.Block] = []
        with contextlib.suppress(Gone):
            blocks = summary.read(server.store().part(record.content["blocks"])) if record else []
        if not blocks:
            st.info("No figures were kept for this run.")
        for place, block in enumerate(blocks):
            _draw(block, f"earlier.{place}")

    dialog()


def _draw(block: summary.Block, key: str) -> None:
    match block:
        case summary.Words(text, style) if text:
            forms = {"answer": "**{}**", "heading": "##### {}", "small": ":small[{}]", "warning": "{}"}
            (st.warning if style == "warning" else st.markdown)(forms[style].format(plain(text)))
        case summary.Table(columns, rows) if rows:
            frame = pd.DataFrame(rows, columns=columns)
            floats = {str(name): st.column_config.NumberColumn(format="%.3f") for name in frame.select_dtypes("float")}
            st.dataframe(frame, hide_index=True, column_config=floats, row_height=28)
        case summary.Charts(figures, height):
            for place, figure in enumerate(figures):
                if place % _ACROSS == 0:
                    slots = st.columns(min(len(figures), _ACROSS))
                with slots[place % _ACROSS]:
                    plot(figure, key=f"{key}.{place}", height=height)
        case summary.Picture(svg) if svg:
            show_figure(Figure(svg), key=key)
        case summary.Picture(png=png):
            st.image(png, output_format="PNG")
