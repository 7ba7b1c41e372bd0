"""Numbers and gaps, as people and programs spell them.

Each cell is read twice, with a decimal point and with a decimal comma. Most cells allow one reading only. The others
(1.234 and 1,234) follow their column, then the rest of the file, and failing both the user is asked.
"""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

__all__ = ["GAPS", "Readings", "is_number", "read_numbers"]

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

GAPS = frozenset(
    {"", ".", "..", "-", "--", "–", "—", "?", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "<na>", "null", "\\n"}
    | {"none", "missing", "#n/a", "#na", "#nv", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)

_FULL_WIDTH = "^[０-９0-9．.，,－＋+-]+$"
_UNIT = "[%$€£¥]"
_SPACE = "[ \u00a0\u2009\u202f'’]"


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{thousands}[0-9]{{3}})+|(?:{_SPACE}[0-9]{{3}})+)(?:{decimal}[0-9]*)?"
    plain = rf"(?:[0-9]+(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[ed][+\-−]?[0-9]+)?"
    unit_before, unit_after = rf"(?:{_UNIT}{_SPACE}?)?", rf"(?:{_SPACE}?{_UNIT})?"
    return rf"[+\-−–]?{unit_before}[\-−]?(?:{grouped}|{plain}|inf|infinity){unit_after}|true|false"


_POINT, _COMMA = _pattern(r"\.", ","), _pattern(",", r"\.")
_EITHER = re.compile(f"{_POINT}|{_COMMA}", re.IGNORECASE)
_SPELLINGS = (("[−–]", "-"), (rf"{_UNIT}|{_SPACE}|^\+", ""), ("^true$", "1"), ("^false$", "0"), ("d", "e"))


def is_number(cell: str) -> bool:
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

    @property
    def unread(self) -> Mask:
        """The cells that hold text."""
        return np.isnan(self.point) & np.isnan(self.comma) & ~self.gaps

    @property
    def ambiguous(self) -> Mask:
        return (self.point < self.comma) | (self.point > self.comma)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell leaves no doubt about."""
        point, comma = ~np.isnan(self.point), ~np.isnan(self.comma)
        return {mark for mark, sure in ((".", point & ~comma), (",", comma & ~point)) if sure.any()}

    def without_last(self) -> "Readings":
        return replace(self, point=self.point[:-1], comma=self.comma[:-1], gaps=self.gaps[:-1])

    def values(self, decimal: str) -> Floats:
        first, second = (self.comma, self.point) if decimal == "," else (self.point, self.comma)
        return np.where(np.isnan(first), second, first) if (np.isnan(first) & ~self.gaps).any() else first


def read_numbers(cells: pa.ChunkedArray, missing: Collection[str] = ()) -> Readings:
    """Read a column of text. `missing` holds further spellings of a gap, in lower case."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    gaps = pc.is_in(text, pa.array([*GAPS, *missing]))
    text = pc.if_else(gaps, None, text)
    gaps = gaps.to_numpy()
    try:
        point = pc.cast(text, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        if not pc.all(pc.string_is_ascii(text)).as_py():
            text = pc.if_else(pc.match_substring_regex(text, _FULL_WIDTH), pc.utf8_normalize(text, "NFKC"), text)
        units = pc.unique(pc.struct_field(pc.extract_regex(text, f"(?P<unit>{_UNIT}|$)"), "unit")).drop_null()
        point, comma = _read(text, _POINT, ","), _read(text, _COMMA, ".")
        return Readings(point, comma, gaps, tuple(sorted(units.to_pylist())))
    # Plain numbers. One such as 0.5 settles the mark, which spares the second reading.
    settled = np.any((point != 0) & (np.abs(point) < 1) & pc.match_substring(text, ".").fill_null(False).to_numpy())
    return Readings(point, np.broadcast_to(np.nan, len(point)) if settled else _read(text, _COMMA, "."), gaps)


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
