"""Numbers and gaps, as people and programs spell them.

Each cell is read twice, with a decimal point and with a decimal comma. Most cells allow one reading only. The others
(1.234 and 1,234) follow their column, then the rest of the file, and failing both the user is asked.
"""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

LONGEST_NUMBER = 15
"""In digits. A float does not keep the last digits of a longer whole number."""
ABBREVIATION = "^[A-Z]{2,5}$"
"""Among such codes as EU and APAC, NA and DK are places."""
GAPS = frozenset(
    {"", ".", "..", "-", "--", "–", "—", "?", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "<na>", "null", "\\n"}
    | {"none", "missing", "#n/a", "#na", "#nv", "#n/d", "#n/b", "#н/д", "#getting_data"}
)
_SHEET_ERROR = r"#[¡¿]?[^\s!?#]{2,15}[!?]|err:[0-9]{3}"
"""Such as #DIV/0!, #SPILL! and #NAME?, in any language."""
_USUAL_GAPS = pa.array(["", "NA", ".", "N/A", "n/a", "NULL", "#N/A"])
_GLANCE = 200
_COMMAS_AS_POINTS = bytes.maketrans(b",.", b".?")

_FULL_WIDTH = "^[０-９0-9．.，,－＋+-]+$"
_UNIT = "[%$€£¥]"
_SPACE = "[ \u00a0\u2009\u202f'’]"


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{thousands}[0-9]{{3}})+|(?:{_SPACE}[0-9]{{3}})+)(?:{decimal}[0-9]*)?"
    plain = rf"(?:[0-9]+(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[ed][+\-−]?[0-9]+)?"
    unit_before, unit_after = rf"(?:{_UNIT}{_SPACE}?)?", rf"(?:{_SPACE}?{_UNIT})?"
    size = rf"{unit_before}(?:{grouped}|{plain}){unit_after}"
    signed = rf"[+\-−–]?{unit_before}[\-−]?(?:{grouped}|{plain}|inf|infinity){unit_after}"
    return rf"{signed}|{unit_before}\({size}\){unit_after}|{size}[\-−]|true|false"


_POINT, _COMMA = _pattern(r"\.", ","), _pattern(",", r"\.")
_EITHER = re.compile(f"{_POINT}|{_COMMA}", re.IGNORECASE)
_SPELLINGS = [("[−–]", "-"), (rf"{_UNIT}|{_SPACE}|^\+", ""), ("^true$", "1"), ("^false$", "0"), ("d", "e")]
_SPELLINGS += [(r"^\((.*)\)$", r"-\1"), ("^(.*)-$", r"-\1")]


def is_gap(cell: str) -> bool:
    cell = cell.strip().lower()
    return cell in GAPS or re.fullmatch(_SHEET_ERROR, cell) is not None


def is_number(cell: str) -> bool:
    if cell.removeprefix("-").replace(".", "", 1).isdecimal() and cell.isascii():
        return True
    cell = cell.strip()
    if not cell.isascii() and re.fullmatch(_FULL_WIDTH, cell):
        cell = unicodedata.normalize("NFKC", cell)
    return _EITHER.fullmatch(cell) is not None


@dataclass(frozen=True)
class Readings:
    """A column's values under each decimal mark: NaN at a gap, and where that mark cannot read the cell."""

    point: Floats
    comma: Floats
    gaps: Mask
    units: tuple[str, ...] = ()
    accounting: bool = False
    """Whether some negative number is written as (1.2) or 1.2-."""

    @cached_property
    def unread(self) -> Mask:
        """The cells that hold text."""
        unread = np.isnan(self.point) & ~self.gaps
        return unread & np.isnan(self.comma) if unread.any() else unread

    @cached_property
    def ambiguous(self) -> Mask:
        return (self.point < self.comma) | (self.point > self.comma)

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some cell leaves no doubt about."""
        if self.point is self.comma:
            return set()
        point, comma = ~np.isnan(self.point), ~np.isnan(self.comma)
        return {mark for mark, sure in ((".", point & ~comma), (",", comma & ~point)) if sure.any()}

    def at(self, rows: slice | NDArray[np.integer]) -> "Readings":
        point = self.point[rows]
        comma = point if np.array_equal(self.comma, self.point, equal_nan=True) else self.comma[rows]
        return replace(
            self, point=point, comma=comma, gaps=self.gaps[rows] if self.gaps.any() else np.zeros(len(point), bool)
        )

    def values(self, decimal: str) -> Floats:
        first, second = (self.comma, self.point) if decimal == "," else (self.point, self.comma)
        return np.where(np.isnan(first), second, first) if (np.isnan(first) & ~self.gaps).any() else first


def read_numbers(cells: pa.ChunkedArray, missing: Collection[str] = ()) -> Readings:
    """Read a column of text. `missing` holds further spellings of a gap, in lower case."""
    glance = cells[:_GLANCE].unique()
    if not missing and len(glance) > _GLANCE // 4 and (plain := _plain(cells.combine_chunks())):
        return plain
    if (
        not missing
        and max(map(len, glance.to_pylist()), default=0) == 1
        and (digits := _digits(cells.combine_chunks()))
    ):
        return digits
    coded = cells.dictionary_encode().combine_chunks()
    different = (not missing and _plain(coded.dictionary)) or _any_spelling(
        pa.chunked_array([coded.dictionary]), missing
    )
    return different.at(coded.indices.to_numpy().astype(np.intp))


def _bytes(cells: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each cell begins and the last one ends, and the bytes of all."""
    ends = np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)
    return ends, np.frombuffer(cells.buffers()[2] or b"", np.uint8)


def _digits(cells: pa.Array) -> Readings | None:
    """The quickest way, for ratings: each cell is one digit, or is empty."""
    ends, letters = _bytes(cells)
    lengths, digits = np.diff(ends), letters[ends[0] : ends[-1]] - ord("0")
    if lengths.max() > 1 or digits.max() > 9:
        return None
    values = np.full(len(cells), np.nan)
    values[lengths > 0] = digits
    return Readings(values, values, lengths == 0)


def _plain(cells: pa.Array) -> Readings | None:
    """The quick way, for a column that holds nothing but digits, signs, one decimal mark and the usual gaps."""
    if not len(cells) or not re.fullmatch(r"[-0-9.,eENA/naUL#+]*", "".join(cells[:20].to_pylist())):
        return None
    ends, letters = _bytes(cells)
    if commas := bool((letters == ord(",")).any()):
        letters = np.frombuffer(letters.tobytes().translate(_COMMAS_AS_POINTS), np.uint8)
    text = pa.StringArray.from_buffers(len(cells), pa.py_buffer(ends), pa.py_buffer(letters))
    gaps = (lengths := np.diff(ends)) <= 4
    gaps[gaps] = pc.is_in(cells.filter(gaps), _USUAL_GAPS).to_numpy(False)
    try:
        values = pc.cast(pc.if_else(gaps, None, text) if gaps.any() else text, pa.float64()).to_numpy(False)
    except pa.ArrowInvalid:
        return None
    # The other mark can read a cell that has none, or that has one before three last digits, as in 1.234.
    other = values
    lone_points = 0 if commas else np.count_nonzero(gaps & (lengths == 1))
    if marks := np.count_nonzero(letters[ends[0] : ends[-1]] == ord(".")) - lone_points:
        grouped = (lengths > 4) & (letters[np.maximum(ends[1:] - 4, 0)] == ord("."))
        if np.count_nonzero(grouped) == marks:
            size = np.abs(values)
            width = np.uint8(5) + (size >= 10).view(np.uint8) + (size >= 100).view(np.uint8) + (values < 0)
            grouped &= (size >= 1) & (size < 1000) & (lengths == width)
        settled = np.count_nonzero(grouped) < marks
        other = np.broadcast_to(np.nan, len(values)) if settled else np.where(grouped, np.round(1000 * values), values)
    return Readings(other if commas else values, values if commas else other, np.isnan(values))


def _any_spelling(cells: pa.ChunkedArray, missing: Collection[str]) -> Readings:
    if len(cells) < _GLANCE and not any(map(is_number, words := cells.to_pylist())):
        nothing = np.full(len(words), np.nan)
        return Readings(nothing, nothing, np.array([is_gap(w) or w.strip().lower() in missing for w in words], bool))
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    gaps = pc.or_(pc.is_in(text, pa.array([*GAPS, *missing])), pc.match_substring_regex(text, f"^(?:{_SHEET_ERROR})$"))
    text = pc.if_else(gaps, None, text)
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.if_else(pc.match_substring_regex(text, _FULL_WIDTH), pc.utf8_normalize(text, "NFKC"), text)
    accounting = pc.match_substring_regex(text, r"\)|[\-−]$")
    # Beside a leading minus, brackets mean something else. And (1), (2), (3) alone are labels.
    if pc.any(accounting).as_py() and (
        pc.any(pc.match_substring_regex(text, r"^[\-−–]")).as_py()
        or pc.all(pc.match_substring_regex(text, r"^\([0-9]+\)$")).as_py()
    ):
        text = pc.if_else(accounting, "text", text)
    point, comma = _read(text, _POINT, ","), _read(text, _COMMA, ".")
    numbers = text.filter(~(np.isnan(point) & np.isnan(comma)))
    units = pc.unique(pc.struct_field(pc.extract_regex(numbers, f"(?P<unit>{_UNIT}|$)"), "unit")).drop_null()
    negatives = bool(pc.any(pc.match_substring_regex(numbers, r"\)|[\-−]$")).as_py())
    return Readings(point, comma, gaps.to_numpy(), tuple(sorted(units.to_pylist())), negatives)


def _read(text: pa.ChunkedArray, pattern: str, thousands: str) -> Floats:
    valid = pc.and_(
        pc.match_substring_regex(text, f"^(?:{pattern})$"),
        pc.invert(pc.match_substring_regex(text, rf"^[+\-−–](?:{_UNIT}{_SPACE}?)?[\-−]")),
    )
    text = pc.replace_substring(pc.replace_substring(pc.if_else(valid, text, None), thousands, ""), ",", ".")
    try:
        return pc.cast(text, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        for spelling, plain in _SPELLINGS:
            text = pc.replace_substring_regex(text, spelling, plain)
        return pc.cast(text, pa.float64()).to_numpy()
