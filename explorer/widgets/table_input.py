"""Upload a table, see what was assumed in reading it, change that, and pick its columns.

The upload is shared by every page of the tab. It becomes the workspace's table each time it is read without error, so a
failed load leaves the earlier table in place.
"""

import contextlib
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import streamlit as st

from engine import InputError
from engine.formats import DELIMITERS, ChoiceNeeded, Table, limits, read_table, sheet_names
from explorer.service.shelf import NoRoom
from explorer.shell import library
from explorer.shell.binding import bound
from explorer.shell.privacy import where_data_go
from explorer.shell.tab import tab
from explorer.shell.workspace import Dataset, workspace
from explorer.text import plain

_GOOD, _FAILED = "table_input.upload", "table_input.failed"
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 50, 200
_AUTOMATIC = ""
_CHOICES: dict[str, tuple[str, dict[str, str]]] = {
    "delimiter": ("Delimiter", {sign: name.capitalize() for sign, name in DELIMITERS.items()}),
    "decimal": ("Decimal mark", {".": "Point: 1.234 is about one", ",": "Comma: 1,234 is about one"}),
    "encoding": (
        "Encoding",
        {
            "utf-8": "UTF-8",
            "utf-16le": "UTF-16",
            "windows-1252": "Western (Windows-1252)",
            "windows-1250": "Central European (Windows-1250)",
            "windows-1251": "Cyrillic (Windows-1251)",
            "macintosh": "Mac Roman",
            "gb18030": "Chinese (GB 18030)",
            "big5": "Chinese (Big5)",
            "cp932": "Japanese (Shift JIS)",
            "cp949": "Korean (EUC-KR)",
        },
    ),
}


@dataclass
class _Upload:
    name: str
    data: bytes
    options: dict[str, Any] = field(default_factory=dict)
    table: Table | None = None
    id: str = ""
    """That of the dataset made from `table`."""
    error: InputError | None = None


def table_input(key: str, *, label: str = "Upload a table", choose: bool = True) -> pd.DataFrame | None:
    """Draw the uploader and the preview, and give the chosen columns if the current table is the user's own.

    With `choose=False` the page has its own column picker.
    """
    st.file_uploader(
        label,
        key=f"{key}.file",
        on_change=_receive,
        args=(f"{key}.file",),
        max_upload_size=limits.TABLE_BYTES // limits.MB,
        help="CSV, TSV, .dat, Excel, Parquet, SPSS or Stata, with a column for each variable and a row for each case.",
    )
    st.caption(where_data_go())
    dataset = workspace().table
    if failed := st.session_state.get(_FAILED):
        _show_error(failed, dataset)
        _option_widgets(failed, key)
        st.button("Forget this file", key=f"{key}.forget", on_click=lambda: st.session_state.pop(_FAILED, None))
    elif (good := _upload_of(dataset)) and good.table:
        if good.error:
            _show_error(good, dataset)
        _summary(good.table, dataset, key, choose)
        _option_widgets(good, key)
        _first_rows(dataset, {column.name: column.remark for column in good.table.columns})
    elif dataset.sample is None:
        _summary(None, dataset, key, choose)
        st.caption("To change how it is read, upload its file again.")
        _first_rows(dataset, {})
    return dataset.chosen if dataset.sample is None else None


def reading_options(dataset: Dataset) -> dict[str, Any] | None:
    """The keywords with which `read_table` gave this table, or None if it is a sample."""
    return None if dataset.sample else dict(dataset.reading)


def skipped_rows(dataset: Dataset) -> tuple[int, ...]:
    """As `Table.skipped`, if the table's file is at hand."""
    upload = _upload_of(dataset)
    return upload.table.skipped if upload and upload.table else ()


def _upload_of(dataset: Dataset) -> _Upload | None:
    """The file that gave this table: this tab's latest upload, or else a saved one."""
    if dataset.sample:
        return None
    good: _Upload | None = st.session_state.get(_GOOD)
    if good and good.id == dataset.id:
        return good
    if data := tab().library.file(dataset.id):
        with contextlib.suppress(InputError):
            table = read_table(data, name=dataset.name, **dataset.reading)
            good = st.session_state[_GOOD] = _Upload(dataset.name, data, dict(dataset.reading), table, dataset.id)
            return good
    return None


def _receive(widget: str) -> None:
    st.session_state.pop(_FAILED, None)
    if (file := st.session_state[widget]) is not None:
        _read(_Upload(file.name, file.getvalue()))


def _read(upload: _Upload) -> None:
    try:
        table = read_table(upload.data, name=upload.name, **upload.options)
    except InputError as error:
        upload.error = error.with_traceback(None)
        if upload.table is None:
            st.session_state[_FAILED] = upload
        return
    if upload.table is not None:
        # A column that was usable before stays as the user had it. One that has just become usable is chosen.
        before, picked = {column.name for column in upload.table.columns if column.numeric}, workspace().table.columns
        usable = (column for column in table.columns if column.numeric)
        table = table.choose(c.name for c in usable if (c.name in picked if c.name in before else c.suggested))
    dataset = Dataset(
        name=upload.name, frame=table.full, columns=table.chosen, notes=table.assumed, reading=dict(upload.options)
    )
    with contextlib.suppress(NoRoom):
        tab().library.save_table(dataset, upload.data)
    # The earlier reading of the same file goes to the bin of "My work".
    if upload.id not in ("", dataset.id) and (earlier := tab().library.item(library.TABLE, upload.id)):
        tab().library.set_deleted(earlier, True)
    upload.table, upload.id, upload.error = table, dataset.id, None
    st.session_state[_GOOD] = upload
    st.session_state.pop(_FAILED, None)
    workspace().set_table(dataset)


def _show_error(upload: _Upload, dataset: Dataset) -> None:
    if isinstance(upload.error, ChoiceNeeded):
        st.warning(plain(upload.error))
    else:
        kept = "The last good reading" if upload.table else f"'{dataset.name}'"
        st.error(plain(f"{upload.error} {kept} is still in use."))


def _summary(table: Table | None, dataset: Dataset, key: str, choose: bool) -> None:
    """`table` is None for one whose file is not at hand, as when it came in a workspace file."""
    numeric = list(dataset.frame.select_dtypes("number").columns)
    notes, warnings = list(dataset.notes), []
    if table is not None:
        numeric = [column.name for column in table.columns if column.numeric]
        table = table.choose(name for name in dataset.columns if name in numeric)
        warnings = list(table.warnings)
        notes = [note for note in table.notes if note not in warnings]
    complete = int(dataset.chosen.notna().all(axis=1).sum())
    st.markdown(
        f"**{plain(dataset.name)}**: {len(dataset.columns):,} of {dataset.frame.shape[1]:,} columns chosen, "
        f"{complete:,} of {len(dataset.frame):,} rows complete"
    )
    st.caption(plain(" ".join(notes)))
    if warnings:
        st.warning(plain("\n".join(warnings)))
    if choose:

        def pick(picked: list[str]) -> None:
            workspace().set_table(dataset.with_columns(name for name in numeric if name in picked))

        shown = [name for name in dataset.columns if name in numeric]
        st.multiselect("Columns to use", numeric, **bound(f"{key}.columns", shown, pick))


def _first_rows(dataset: Dataset, remarks: dict[str, str]) -> None:
    shown = dataset.frame.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]
    headings = {
        name: st.column_config.Column(
            name if name in dataset.columns else f"{name} (left out)", help=plain(remarks.get(name, "")) or None
        )
        for name in shown.columns
    }
    st.dataframe(shown, column_config=headings, hide_index=True, height=178, placeholder="gap")


def _option_widgets(upload: _Upload, key: str) -> None:
    def tied(option: str, empty: object) -> dict[str, Any]:
        def change(value: object) -> None:
            upload.options[option] = value
            if value in (None, _AUTOMATIC):
                del upload.options[option]
            _read(upload)

        return bound(f"{key}.{option}", upload.options.get(option, empty), change, clearable=True)

    def menu(option: str, label: str, titles: dict[str, str]) -> None:
        titles = {_AUTOMATIC: "Automatic", **titles}
        st.selectbox(label, titles, format_func=titles.__getitem__, width=220, **tied(option, _AUTOMATIC))

    with (
        st.expander("Missing-value codes, and how the file is read", expanded=upload.error is not None),
        st.container(horizontal=True),
    ):
        st.multiselect(
            "Codes that mean missing",
            list(dict.fromkeys(["-999", "-99", "-9", "99", "999", *upload.options.get("missing", ())])),
            accept_new_options=True,
            placeholder="Pick or type one",
            help="Empty cells, NA, NaN, a dot and spreadsheet errors always count as gaps.",
            width=220,
            **tied("missing", []),
        )
        st.number_input(
            "Header is on line (0: none)",
            min_value=0,
            max_value=limits.ROWS,
            value=None,
            placeholder="Automatic",
            width=220,
            **tied("header", None),
        )
        sheets = upload.table.sheets if upload.table else sheet_names(upload.data)
        if len(sheets) > 1:
            menu("sheet", "Sheet", {name: name for name in sheets})
        for option, (label, titles) in _CHOICES.items():
            if not sheets or option == "decimal":
                menu(option, label, titles)
