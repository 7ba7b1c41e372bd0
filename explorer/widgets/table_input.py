"""Upload a table, see what was assumed in reading it, change that, and pick its columns.

Each file that is read without error begins a study. Reading it in another way is a change to that study.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from engine import InputError
from engine.core import and_list, counted, quoted
from engine.formats import DELIMITERS, ChoiceNeeded, Table, limits, read_table, sheet_names
from explorer.shell import menu, workspace_file
from explorer.shell.binding import bound
from explorer.shell.privacy import where_data_go
from explorer.shell.tab import tab
from explorer.shell.workspace import change_study, workspace
from explorer.study import CODING, Study, StudyTable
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
    """That of the study made from it, if it has been read."""
    sheets: tuple[str, ...] = ()
    error: InputError | None = None


def table_input(key: str, *, brief: bool = False) -> None:
    """The uploader, and under it the current upload. `brief` leaves out its column picker and its first rows."""
    if uploader(key) and (dataset := workspace().table).sample is None:
        _summary(dataset, key, choose=not brief)
        reading_options(key)
        if not brief:
            aside = {column.name for column in dataset.described.columns if dataset.role(column) in _ASIDE}
            first_rows(dataset.described.full, aside)


def uploader(key: str, then: Callable[[], None] = lambda: None) -> bool:
    """Draw the uploader. False while a file that could not be read waits for an answer. `then` is called after each
    good file.
    """
    st.file_uploader(
        "Upload a table",
        key=f"{key}.file",
        on_change=_receive,
        args=(f"{key}.file", then),
        max_upload_size=limits.TABLE_BYTES // limits.MB,
        help="CSV, TSV, .dat, Excel, Parquet, SPSS or Stata, with a column for each variable and a row for each case.",
    )
    st.caption(where_data_go())
    if failed := st.session_state.get(_FAILED):
        _show_error(failed, workspace().table)
        _option_widgets(failed, key)
        st.button("Forget this file", key=f"{key}.forget", on_click=lambda: st.session_state.pop(_FAILED, None))
    return not failed


def reading_options(key: str) -> None:
    """The ways to read the current upload's file otherwise."""
    if (upload := _upload()) is None:
        _codes_everywhere(key)
        st.caption("To change its header, delimiter or encoding, upload its file again.")
        return
    if upload.error:
        _show_error(upload, workspace().table)
    _option_widgets(upload, key)


def as_read(dataset: StudyTable) -> Callable[[], Table]:
    """A function that gives the table with its cells as typed and its skipped rows. Those are known only if its file
    was kept.
    """
    if upload := _upload():
        return partial(read_table, upload.data, name=dataset.name, columns=(), **dataset.reading)
    return lambda: dataset.described


def revise(dataset: StudyTable, change: str = "change the columns") -> None:
    """Put another reading of the study's table in its place."""
    change_study(Study.changed, change, dataset)


def cautions(dataset: StudyTable, key: str, *, takes_matrix: bool = False, with_codes: bool = True) -> None:
    """Beside a result: whatever in an uploaded table puts it in doubt, with the two answers to a likely gap code."""
    doubts = [said for said in workspace().study.notes if said.severity == "warning"]
    if dataset.described.matrix is not None and not takes_matrix:
        st.warning("This table is a matrix, and this page needs rows of cases. Use it under Explore data.")
    if with_codes:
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
            st.button(
                "Count them as missing", key=f"{key}.gaps", on_click=lambda: _recode(missing=codes), type="primary"
            )
        if spans := {column.name: list(column.span) for column in coded if column.span}:
            st.button("They are real values", key=f"{key}.real", on_click=lambda: _recode(ranges=spans))


def _assumed_gaps(dataset: StudyTable, key: str) -> None:
    """Show the gap codes that were assumed and not declared, with a button to undo that."""
    coded = [c for c in dataset.described.columns if c.assumed_gaps and c.span and c.name in dataset.columns]
    if not coded or dataset.sample:
        return
    values = {column.name: [*map(float, column.assumed_gaps), *(column.span or ())] for column in coded}
    spans = {name: [min(own), max(own)] for name, own in values.items()}
    codes = and_list(dict.fromkeys(code for column in coded for code in column.assumed_gaps))
    cells = counted(sum(column.blanked[code] for column in coded for code in column.assumed_gaps), "cell")
    where = quoted((workspace().study.names[name] for name in values), 3)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(plain(f"Counted as missing: {codes}, in {cells} of {where}."), width="content")
        st.button("Keep them as real values", key=f"{key}.keep", on_click=lambda: _recode(ranges=spans))


def _recode(**changes: dict[str, Any]) -> None:
    with shown_errors():
        revise(workspace().table.recoded(**changes))


def _codes_everywhere(key: str) -> None:
    """The gap codes that hold in every column of the current upload."""
    dataset = workspace().table
    if upload := _upload():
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
        help="Empty cells, NA, NaN, a dot and spreadsheet errors always count as missing.",
        width=320,
        **bound(f"{key}.missing", shown, change, clearable=True),
    )


def _upload() -> _Upload | None:
    """The file that gave the study's table: this tab's latest upload, or else a saved one."""
    study = workspace().study
    good: _Upload | None = st.session_state.get(_GOOD)
    if study.table.sample:
        return None
    if not (good and good.id == study.id) and (data := tab().studies.file(study.id)):
        good = st.session_state[_GOOD] = _Upload(study.table.name, data, id=study.id, sheets=sheet_names(data))
    if not (good and good.id == study.id):
        return None
    if not good.error:
        good.options = dict(study.table.reading)
    return good


def _receive(widget: str, then: Callable[[], None]) -> None:
    st.session_state.pop(_FAILED, None)
    if (file := st.session_state[widget]) is None:
        return
    upload = _Upload(file.name, file.getvalue())
    try:
        menu.open_file(upload.name, upload.data) if workspace_file.is_one(upload.data) else _read(upload)
    except InputError as error:
        upload.error, st.session_state[_FAILED] = error.with_traceback(None), upload
    if not upload.error:
        then()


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
    upload.sheets, upload.error = table.sheets, None
    st.session_state.pop(_FAILED, None)
    if upload.id:
        revise(StudyTable.from_table(upload.name, workspace().table.rechosen(table), options), "read the file anew")
        return
    table = table.choose(column.name for column in table.columns if column.suggested)
    study, studies = Study.of(StudyTable.from_table(upload.name, table, options)), tab().studies
    # The same file again leads back to its study.
    workspace().open(studies.get(study.id) or studies.add(study, upload.data))
    upload.id, st.session_state[_GOOD] = workspace().study.id, upload


def _table_of(upload: _Upload) -> tuple[Table, dict[str, Any]]:
    """With another sheet or header, the settings of columns that no longer exist are dropped."""
    options = upload.options
    if by_column := {key: options[key] for key in CODING if isinstance(options.get(key), dict)}:
        options = {key: value for key, value in options.items() if key not in by_column}
        every = by_column.get("missing", {}).get("*", options.get("missing", ()))
        names = {"*", *read_table(upload.data, name=upload.name, columns=(), **options | {"missing": every}).full}
        kept = {key: {name: own[name] for name in own if name in names} for key, own in by_column.items()}
        options |= {key: own for key, own in kept.items() if own}
    return read_table(upload.data, name=upload.name, columns=(), **options), options


def _show_error(upload: _Upload, dataset: StudyTable) -> None:
    if isinstance(upload.error, ChoiceNeeded):
        st.warning(plain(upload.error))
    else:
        kept = "The last good reading" if upload.id else f"'{dataset.name}'"
        st.error(plain(f"{upload.error} {kept} is still in use."))


def _summary(dataset: StudyTable, key: str, choose: bool) -> None:
    table = dataset.described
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
        column_picker(key)


def column_picker(key: str) -> None:
    study = workspace().study
    usable = [c.name for c in study.table.described.columns if c.usable or c.name in study.table.columns]

    def pick(picked: list[str]) -> None:
        revise(workspace().table.with_columns(name for name in usable if name in picked), "choose the columns")

    picked = bound(f"{key}.columns", list(study.table.columns), pick)
    st.multiselect("Columns to use", usable, format_func=study.names.__getitem__, **picked)


def first_rows(frame: pd.DataFrame, left_out: Collection[str] = (), height: int = 178) -> None:
    shown = frame.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]
    headings = {name: st.column_config.Column(f"{name} (left out)") for name in left_out if name in shown}
    st.dataframe(shown, column_config=headings, hide_index=True, height=height, placeholder="missing")


def _option_widgets(upload: _Upload, key: str) -> None:
    def tied(option: str, empty: object) -> dict[str, Any]:
        change = partial(_reread, upload, option)
        return bound(f"{key}.{option}", upload.options.get(option, empty), change, clearable=True)

    def choice(option: str, label: str, titles: dict[str, str]) -> None:
        titles = {_AUTOMATIC: "Automatic", **titles}
        st.selectbox(label, titles, format_func=titles.__getitem__, width=220, **tied(option, _AUTOMATIC))

    with (
        st.expander("Missing-value codes, and how the file is read", expanded=upload.error is not None),
        st.container(horizontal=True),
    ):
        if upload.id:
            _codes_everywhere(key)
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
            choice("sheet", "Sheet", {name: name for name in sheets})
        for option, (label, titles) in _CHOICES.items():
            if not sheets or option == "decimal":
                choice(option, label, titles)
