"""What a user says of a table's columns, checked against them."""

import math
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import msgspec

from engine.core.dataset import Role
from engine.core.errors import InputError, quoted
from engine.core.values import Type
from engine.formats.tables.answers import Answers, plain

Codes = Iterable[str | float] | str | float
Missing = Codes | Mapping[str, Codes]
Scale = Mapping[str, float | None] | Sequence[str]
Range = tuple[float | None, float | None]

EVERY = "*"
"""In place of a column's name: all of them."""


@dataclass(frozen=True)
class Coding:
    """Each by the column's name. `missing` and `answers` may also hold `EVERY`."""

    missing: Mapping[str, tuple[str, ...]]
    answers: Mapping[str, Answers]
    types: Mapping[str, Type]
    roles: Mapping[str, Role]
    ranges: Mapping[str, Range]

    @classmethod
    def checked(
        cls,
        names: Collection[Any],
        *,
        missing: Missing = (),
        answers: Scale | Mapping[str, Scale] = (),
        types: Mapping[str, str] | None = None,
        roles: Mapping[str, str] | None = None,
        ranges: Mapping[str, Sequence[float | None]] | None = None,
    ) -> "Coding":
        """The arguments are those of `read_table`."""

        def by_column(option: str, given: Any, kind: Any, wanted: str) -> dict[str, Any]:
            try:
                own = msgspec.convert(msgspec.to_builtins(given or {}, enc_hook=_builtin), dict[str, kind])
            except (msgspec.ValidationError, TypeError) as error:
                raise InputError(f"'{option}' must give, by the column's name, {wanted}. {error}.") from None
            own = {unicodedata.normalize("NFC", name.strip()): value for name, value in own.items()}
            if unknown := [name for name in own if name not in names and name != EVERY]:
                raise InputError(
                    f"'{option}' names {quoted(unknown)}, and the table has no such column. "
                    f"Its columns are {quoted(names, 30)}."
                )
            return own

        by_name = isinstance(answers, Mapping) and all(isinstance(v, Mapping | list | tuple) for v in answers.values())
        scale = dict[str, float | None] | list[str]
        scales = by_column("answers", answers if by_name else {EVERY: answers}, scale, "the number of each word")
        coding = cls(
            by_column("missing", gap_codes(missing), tuple[str, ...], "a list of codes"),
            {name: _numbered(words) for name, words in scales.items()},
            by_column("types", types, Type, f"one of {quoted(get_args(Type))}"),
            by_column("roles", roles, Role, f"one of {quoted(get_args(Role))}"),
            by_column("ranges", ranges, Range, "its lowest and highest value"),
        )
        if upset := [name for name, (low, high) in coding.ranges.items() if _end(low, -1) > _end(high, 1)]:
            raise InputError(f"The range of {quoted(upset)} ends before it begins. Give the lowest value first.")
        return coding

    def limits(self, name: str) -> tuple[float, float]:
        low, high = self.ranges.get(name, self.ranges.get(EVERY, (None, None)))
        return _end(low, -1), _end(high, 1)


def gap_codes(missing: Missing) -> dict[str, tuple[str, ...]]:
    """The codes of each column, and of `EVERY`, as text."""
    found = {}
    for name, codes in missing.items() if isinstance(missing, Mapping) else [(EVERY, missing)]:
        listed = (
            () if codes is None else codes if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
        )
        found[str(name)] = tuple(dict.fromkeys(str(code).strip() for code in listed))
    return found


def _builtin(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else list(value) if isinstance(value, Iterable) else float(value)


def _end(value: float | None, side: int) -> float:
    return side * math.inf if value is None or math.isnan(value) else value


def _numbered(words: Answers | list[str]) -> Answers:
    pairs = words.items() if isinstance(words, dict) else ((word, float(n)) for n, word in enumerate(words, 1))
    return {plain(word): number if number is None or math.isfinite(number) else None for word, number in pairs}
