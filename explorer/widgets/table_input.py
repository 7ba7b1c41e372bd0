"""Upload a table, see what was assumed in reading it, change that, and pick its columns.

The upload is shared by every page of the tab. It becomes the workspace's table each time it is read without error, so a
failed load leaves the earlier table in place.
"""

import contextlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from engine import InputError
from engine.core import and_list, counted, quoted
from engine.formats import DELIMITERS, ChoiceNeeded, Table, limits, read_table, sheet_names
from explorer.service.shelf import NoRoom
from explorer.shell import library
from explorer.shell.binding import bound
from explorer.shell.privacy import where_data_go
from explorer.shell.tab import tab
from explorer.shell.workspace import CODING, Dataset, workspace
from explorer.text import plain, shown_errors

_GOOD, _FAILED = "table_input.upload", "table_input.failed"
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 50, 200
_AUTOMATIC = ""
_ASIDE = ("id", "group", "unused")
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
    id: str = ""
    """That of the dataset made from it, if it has been read."""
    sheets: tuple[str, ...] = ()
    error: InputError | None = None


def table_input(key: str, *, label: str = "Upload a table", choose: bool = True) -> None:
    """Draw the uploader and the preview.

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
    elif dataset.sample is None:
        if (good := _upload_of(dataset)) and good.error:
            _show_error(good, dataset)
        _summary(dataset, key, choose)
        if good:
            _option_widgets(good, key)
        else:
            st.caption("To change its header, delimiter or encoding, upload its file again.")
        first_rows(dataset.described.full, {c.name for c in dataset.described.columns if dataset.role(c) in _ASIDE})


def as_read(dataset: Dataset) -> Callable[[], Table]:
    """A way to the table with the very text of its cells and its skipped rows. Only its file, if at hand, has those."""
    if upload := _upload_of(dataset):
        return partial(read_table, upload.data, name=dataset.name, columns=(), **dataset.reading)
    return lambda: dataset.described


def revise(dataset: Dataset) -> None:
    """Put another reading of the current table in its place."""
    before = workspace().table
    if dataset.sample:
        workspace().set_table(dataset)
    else:
        _adopt(dataset, before.id, _upload_of(before))


def cautions(dataset: Dataset, key: str, *, takes_matrix: bool = False) -> None:
    """Beside a result: whatever in an uploaded table puts it in doubt, with the two answers to a likely gap code."""
    doubts = [] if dataset.sample else [said for said in dataset.described.warnings if said.severity == "warning"]
    if dataset.described.matrix is not None and not takes_matrix:
        st.warning("This table is a matrix, and this page needs rows of cases. Use it under Explore data.")
    _assumed_gaps(dataset, key)
    if not doubts:
        return
    named = {name for said in doubts for name in said.columns}
    coded = [column for column in dataset.described.columns if column.suspects and column.name in named]
    text, buttons = st.columns([7, 3], vertical_alignment="center") if coded else (st.container(), st.empty())
    text.warning(plain("\n".join(doubts)))
    with buttons.container(horizontal=True):
        if coded:
            codes = {c.name: [*dataset.gap_codes.get(c.name, ()), *c.suspects] for c in coded}
            st.button("Count them as gaps", key=f"{key}.gaps", on_click=lambda: _recode(missing=codes), type="primary")
        if spans := {column.name: list(column.span) for column in coded if column.span}:
            st.button("They are real values", key=f"{key}.real", on_click=lambda: _recode(ranges=spans))


def _assumed_gaps(dataset: Dataset, key: str) -> None:
    """The gap codes that nobody declared, with the way back."""
    coded = [c for c in dataset.described.columns if c.assumed_gaps and c.span and c.name in dataset.columns]
    if not coded or dataset.sample:
        return
    values = {column.name: [*map(float, column.assumed_gaps), *(column.span or ())] for column in coded}
    spans = {name: [min(own), max(own)] for name, own in values.items()}
    codes = and_list(dict.fromkeys(code for column in coded for code in column.assumed_gaps))
    cells = counted(sum(column.blanked[code] for column in coded for code in column.assumed_gaps), "cell")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(plain(f"Counted as gaps: {codes}, in {cells} of {quoted(values, 3)}."), width="content")
        st.button("Keep them as real values", key=f"{key}.keep", on_click=lambda: _recode(ranges=spans))


def _recode(**changes: dict[str, Any]) -> None:
    with shown_errors():
        revise(workspace().table.recoded(**changes))


def codes_everywhere(key: str) -> None:
    """The gap codes that hold in every column of the current upload."""
    dataset = workspace().table
    if upload := _upload_of(dataset):
        _codes_box(key, dataset.gap_codes.get("*", ()), lambda codes: _reread(upload, "missing", codes))
    else:
        _codes_box(key, dataset.gap_codes.get("*", ()), lambda codes: _recode(missing={"*": codes}))


def _codes_box(key: str, codes: Iterable[object], change: Callable[[list[str]], None]) -> None:
    shown = list(map(str, codes))
    st.multiselect(
        "Codes that mean missing in every column",
        list(dict.fromkeys(["-999", "-99", "-9", "99", "999", *shown])),
        accept_new_options=True,
        placeholder="Pick or type one",
        help="Empty cells, NA, NaN, a dot and spreadsheet errors always count as gaps.",
        width=320,
        **bound(f"{key}.missing", shown, change, clearable=True),
    )


def _upload_of(dataset: Dataset) -> _Upload | None:
    """The file that gave this table: this tab's latest upload, or else a saved one."""
    if dataset.sample:
        return None
    good: _Upload | None = st.session_state.get(_GOOD)
    if good and good.id == dataset.id:
        return good
    if data := tab().library.file(dataset.id):
        with contextlib.suppress(InputError):
            table = read_table(data, name=dataset.name, columns=(), **dataset.reading)
            good = _Upload(dataset.name, data, dict(dataset.reading), dataset.id, table.sheets)
            st.session_state[_GOOD] = good
            return good
    return None


def _receive(widget: str) -> None:
    st.session_state.pop(_FAILED, None)
    if (file := st.session_state[widget]) is not None:
        _read(_Upload(file.name, file.getvalue()))


def _reread(upload: _Upload, option: str, value: Any) -> None:
    before = upload.options.pop(option, None)
    if option == "missing" and isinstance(before, dict):
        value = {name: codes for name, codes in (before | {"*": value}).items() if codes}
    if value not in (None, _AUTOMATIC, [], {}):
        upload.options[option] = value
    _read(upload)


def _read(upload: _Upload) -> None:
    try:
        table, options = _table_of(upload)
    except InputError as error:
        upload.error = error.with_traceback(None)
        if not upload.id:
            st.session_state[_FAILED] = upload
        return
    table = (
        workspace().table.rechosen(table) if upload.id else table.choose(c.name for c in table.columns if c.suggested)
    )
    upload.sheets = table.sheets
    st.session_state.pop(_FAILED, None)
    _adopt(Dataset.from_table(upload.name, table, options), upload.id, upload)


def _table_of(upload: _Upload) -> tuple[Table, dict[str, Any]]:
    """With another sheet or header, the settings of columns that are gone go too."""
    options = upload.options
    if by_column := {key: options[key] for key in CODING if isinstance(options.get(key), dict)}:
        options = {key: value for key, value in options.items() if key not in by_column}
        every = by_column.get("missing", {}).get("*", options.get("missing", ()))
        names = {"*", *read_table(upload.data, name=upload.name, columns=(), **options | {"missing": every}).full}
        kept = {key: {name: own[name] for name in own if name in names} for key, own in by_column.items()}
        options |= {key: own for key, own in kept.items() if own}
    return read_table(upload.data, name=upload.name, columns=(), **options), options


def _adopt(dataset: Dataset, earlier: str, upload: _Upload | None) -> None:
    """The `earlier` reading of the same file goes to the bin of "My work"."""
    with contextlib.suppress(NoRoom):
        tab().library.save_table(dataset, upload.data if upload else b"")
    if earlier not in ("", dataset.id) and (item := tab().library.item(library.TABLE, earlier)):
        tab().library.set_deleted(item, True)
    if upload:
        upload.options, upload.id, upload.error = dict(dataset.reading), dataset.id, None
        st.session_state[_GOOD] = upload
    workspace().set_table(dataset)


def _show_error(upload: _Upload, dataset: Dataset) -> None:
    if isinstance(upload.error, ChoiceNeeded):
        st.warning(plain(upload.error))
    else:
        kept = "The last good reading" if upload.id else f"'{dataset.name}'"
        st.error(plain(f"{upload.error} {kept} is still in use."))


def _summary(dataset: Dataset, key: str, choose: bool) -> None:
    table = dataset.described
    usable = [column.name for column in table.columns if column.usable]
    warnings = [said for said in table.warnings if said.severity == "warning"]
    notes = [note for note in table.notes if note not in warnings]
    complete = len(table.full) - table.incomplete_rows
    st.markdown(
        f"**{plain(dataset.name)}**: {len(dataset.columns):,} of {dataset.frame.shape[1]:,} columns chosen, "
        f"{complete:,} of {len(dataset.frame):,} rows complete"
    )
    st.caption(plain(" ".join(notes)))
    if warnings:
        st.warning(plain("\n".join(warnings)))
    if choose:

        def pick(picked: list[str]) -> None:
            workspace().set_table(dataset.with_columns(name for name in usable if name in picked))

        shown = [name for name in dataset.columns if name in usable]
        st.multiselect("Columns to use", usable, **bound(f"{key}.columns", shown, pick))


def first_rows(frame: pd.DataFrame, left_out: Collection[str] = (), height: int = 178) -> None:
    shown = frame.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]
    headings = {name: st.column_config.Column(f"{name} (left out)") for name in left_out if name in shown}
    st.dataframe(shown, column_config=headings, hide_index=True, height=height, placeholder="gap")


def _option_widgets(upload: _Upload, key: str) -> None:
    def tied(option: str, empty: object) -> dict[str, Any]:
        change = partial(_reread, upload, option)
        return bound(f"{key}.{option}", upload.options.get(option, empty), change, clearable=True)

    def menu(option: str, label: str, titles: dict[str, str]) -> None:
        titles = {_AUTOMATIC: "Automatic", **titles}
        st.selectbox(label, titles, format_func=titles.__getitem__, width=220, **tied(option, _AUTOMATIC))

    with (
        st.expander("Missing-value codes, and how the file is read", expanded=upload.error is not None),
        st.container(horizontal=True),
    ):
        if upload.id:
            codes_everywhere(key)
        else:
            _codes_box(key, upload.options.get("missing", ()), partial(_reread, upload, "missing"))
        st.number_input(
            "Header is on line (0: none)",
            min_value=0,
            max_value=limits.ROWS,
            value=None,
            placeholder="Automatic",
            width=220,
            **tied("header", None),
        )
        sheets = upload.sheets if upload.id else sheet_names(upload.data)
        if len(sheets) > 1:
            menu("sheet", "Sheet", {name: name for name in sheets})
        for option, (label, titles) in _CHOICES.items():
            if not sheets or option == "decimal":
                menu(option, label, titles)
