"""One column on its way from its cells to its values, and the `Column` that describes the result."""

import re
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from engine.core.dataset import Role
from engine.core.diagnostics import Diagnostic
from engine.core.errors import and_list, counted
from engine.core.numbers import FEW_VALUES
from engine.core.values import Type, as_category
from engine.formats.source import ChoiceNeeded, excerpt
from engine.formats.tables import answers, design, gap_codes, roles
from engine.formats.tables.answers import Answers
from engine.formats.tables.numbers import ABBREVIATION, Floats, read_numbers
from engine.formats.tables.options import EVERY, Coding
from engine.formats.tables.sheet import Origin

Span = tuple[float, float]
Kind = Literal["number", "likert", "category", "constant", "id", "text", "mixed", "empty"]

METADATA, CHOICES, FORMULAS = "the survey tool's own record", "several choices in a cell", "formulas with no value"
_FEW_FRACTIONS = 7
"""The most different values of a rating scale whose steps are not whole."""


@dataclass(frozen=True)
class Column:
    """What a column holds. `remark` says, in a phrase, why it is of its `kind`; `warning` is a whole sentence."""

    name: str
    kind: Kind
    gaps: int
    remark: str = ""
    warning: str = ""
    role: Role = "unused"
    label: str = ""
    """Its question, or its longer name."""
    span: Span | None = None
    """Its lowest and highest value."""
    words: tuple[str, ...] = ()
    """The different words in it, if they are few."""
    answers: Answers = field(default_factory=dict)
    levels: tuple[str, ...] = ()
    """A category's values."""
    respelled: tuple[str, ...] = ()
    """The words that count as one of its `levels`, from which they differ only in case or blanks."""
    blanked: Mapping[str, int] = field(default_factory=dict)
    """How many cells each gap code, its range or its type made gaps."""
    assumed_gaps: tuple[str, ...] = ()
    """Those of the gap codes that nobody declared."""
    suspects: tuple[str, ...] = ()
    """The values that `warning` takes for gap codes."""
    record: bool = False
    """Whether a survey tool added it."""

    @property
    def numeric(self) -> bool:
        return self.usable and self.kind != "category"

    @property
    def usable(self) -> bool:
        """Whether it can be chosen."""
        return self.kind not in ("text", "mixed", "empty")

    @property
    def suggested(self) -> bool:
        """Whether it is chosen unless the user says otherwise."""
        return self.role == "item"

    @property
    def type(self) -> Type:
        types: dict[Kind, Type] = {"likert": "ordinal", "category": "category", "text": "text", "mixed": "text"}
        return types.get(self.kind, "number")


def _levels(values: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The different values with their counts. Of many measurements only the ends matter, which spares sorting them."""
    some = np.unique(values[:2000])
    if len(some) > 200 and (some[1:50] % 1).any():
        values = values[(values <= some[49]) | (values >= some[-50])]
    elif (
        len(values) > 2000
        and some[0] >= 0
        and some[-1] < 256
        and ((small := values.clip(0, 255).astype(np.uint8)) == values).all()
    ):
        counts = np.bincount(small)
        return np.flatnonzero(counts).astype(float), counts[counts > 0]
    return np.unique(values, return_counts=True)


class Draft:
    """Text is handled through its different cells, `texts`."""

    def __init__(self, name: str, cells: "pd.Series[Any]", origin: Origin, coding: Coding) -> None:
        self.name, self.cells, self.origin, self.coding = name, cells.reset_index(drop=True), origin, coding
        self.written, self.type = self.cells, coding.types.get(name, coding.types.get(EVERY))
        self.stays_words = self.type in ("text", "category")
        self.codes = (*coding.missing.get(EVERY, ()), *coding.missing.get(name, ()))
        self.blanked: dict[str, int] = {}
        self.words: tuple[str, ...] = ()
        self.levels = self.present = np.empty(0)
        self.is_text = cells.dtype.kind not in "biuf"
        if self.is_text:
            self.places, texts = pd.factorize(cells)
            self.texts = np.array(list(map(str, texts)), object)
            self.counts = np.bincount(self.places[self.places >= 0], minlength=len(texts))
            self.read = read_numbers(pa.chunked_array([self.texts], pa.string()))
            self.values = self.read.values(origin.get("decimal", ".")).copy()
            self.is_word = np.isnan(self.values)
            for code in self.codes:
                hit = np.array([text.lower() == code.lower() for text in self.texts], bool)
                self.count(code, self.counts[hit].sum())
                self.is_word[hit], self.values[hit] = False, np.nan
            if self.is_word.sum() <= answers.MOST_WORDS and origin.get("holds") != "choices":
                self.words = tuple(self.texts[self.is_word])

    def count(self, reason: str, cells: int) -> None:
        if cells:
            self.blanked[reason] = self.blanked.get(reason, 0) + int(cells)

    def numbers(self) -> set[float]:
        """Those that stand beside the words."""
        values = self.values[~np.isnan(self.values)]
        return set(values[~gap_codes.matching(values, self.numeric_codes().values())].tolist())

    def numeric_codes(self) -> dict[str, float]:
        if not self.codes:
            return {}
        values = read_numbers(pa.chunked_array([self.codes])).values(self.origin.get("decimal", "."))
        return {code: float(value) for code, value in zip(self.codes, values, strict=True) if np.isfinite(value)}

    def given(self) -> Answers:
        """The user's numbers. Those for all columns leave alone a known scale that they cover only in part."""
        own, every = (self.coding.answers.get(key, {}) for key in (self.name, EVERY))
        spelled = {word: answers.plain(word) for word in self.words}
        whole = all(key in every or answers.is_non_answer(word) for word, key in spelled.items())
        every = {key: n for key, n in every.items() if whole or n is None or not answers.is_known(key)}
        return {word: (every | own)[key] for word, key in spelled.items() if key in own or key in every}

    def unexplained(self) -> list[str]:
        """The words that a known scale must account for."""
        given = self.given()
        return [word for word in self.words if word not in given or answers.is_known(word)]

    def finished(self, known: Answers, place: Callable[[int], str]) -> Column:
        column = Column(self.name, "text", 0, "text", label=self.origin.get("label", ""), words=self.words)
        if self.is_text:
            if (given := self.given()) and not self.stays_words:
                known = {word: None for word in self.words if answers.is_non_answer(word)} | known | given
            column = replace(column, answers=dict(sorted(known.items(), key=lambda p: (p[1] is None, p[1] or 0))))
            for index in np.flatnonzero(self.is_word) if known else ():
                if (word := self.texts[index]) in known:
                    self.values[index], self.is_word[index] = np.nan if known[word] is None else known[word], False
            if text := self.as_text(column, place):
                return text
            values = np.append(self.values, np.nan)[self.places]
        else:
            values = self.cells.to_numpy(float, na_value=np.nan)
        return self.as_numbers(column, values)

    def as_text(self, column: Column, place: Callable[[int], str]) -> Column | None:
        """The column, if it stays text."""
        unread = self.is_word & ~self.read.gaps
        words, numbers = int(self.counts[unread].sum()), int(self.counts[~np.isnan(self.values)].sum())
        choices, units = self.origin.get("holds") == "choices", len(self.read.units) > 1
        worded = self.type == "text" or (self.type == "category" and words)
        if not worded and ((self.type and numbers) or not (words or choices or units)):
            if self.origin.get("decimal") == "?":
                cell = excerpt(self.texts[self.read.ambiguous.argmax()])
                question = f"In column '{self.name}', {cell} could be about one or about a thousand times that."
                raise ChoiceNeeded(question, "Set the decimal mark to '.' or ','.", "decimal")
            self.count("text", words)
            return None
        blank = np.append([text.lower() in map(str.lower, self.codes) for text in self.texts], True)[self.places]
        self.cells = self.cells.mask(blank) if self.blanked else self.cells
        column = replace(column, gaps=int(blank.sum()), blanked=self.blanked)
        if choices or worded or (words > numbers and not column.answers):
            return replace(column, remark=CHOICES if choices else "text")
        if words:
            row = int(np.append(unread, False)[self.places].argmax())
            cell, others = excerpt(self.texts[self.places[row]]), counted(words - 1, "other cell")
            remark = f"{cell} in {place(row)} is no number"
            text = (
                f"Column '{self.name}' has {cell} in {place(row)}{f', and text in {others}' * (words > 1)}, among its "
                f"{'answers' if column.answers else 'numbers'}. "
                "To use the column, correct that or declare it as missing."
            )
        else:
            remark = "numbers in different units"
            text = f"Column '{self.name}' holds {remark}. Write them all alike to use it."
        suspects = tuple(word for word in column.words if word not in column.answers and answers.is_non_answer(word))
        warning = Diagnostic(text, "text-among-numbers", columns=[self.name])
        return replace(column, kind="mixed", remark=remark, warning=warning, suspects=suspects)

    def as_numbers(self, column: Column, values: Floats) -> Column:
        blanks = {code: gap_codes.matching(values, [number]) for code, number in self.numeric_codes().items()}
        low, high = self.coding.limits(self.name)
        if np.isfinite([low, high]).any():
            blanks["out of range"] = (values < low) | (values > high)
        for reason, blank in blanks.items():
            self.count(reason, (blank & ~np.isnan(values)).sum())
            values = np.where(blank, np.nan, values) if blank.any() else values
        self.cells = pd.Series(values, copy=False)
        self.present = present = values[~gaps] if (gaps := np.isnan(values)).any() else values
        self.levels, self.counts = levels, _ = _levels(present)
        column = replace(column, gaps=len(values) - len(present), blanked=self.blanked)
        if self.type == "text":
            self.cells = pd.Series(values).map("{:.15g}".format, na_action="ignore").astype("str")
            return column
        if not len(levels):
            return replace(column, kind="empty", remark=FORMULAS if self.origin.get("holds") == "formulas" else "empty")
        column = replace(column, span=(float(levels[0]), float(levels[-1])))
        if len(levels) == 1 < len(present):
            return replace(column, kind="constant", remark=f"always {levels[0]:g}")
        if not np.isfinite(levels[[0, -1]]).all():
            return replace(column, kind="number", remark="holds an infinite value", role="item")
        few = len(levels) <= FEW_VALUES and (len(levels) <= _FEW_FRACTIONS or not (levels % 1).any())
        ordinal = self.type != "number" if self.type else few and (len(present) >= 2 * len(levels) or column.answers)
        remark = f"only {len(levels)} different values" if ordinal else ""
        return replace(column, kind="likert" if ordinal else "number", remark=remark, role="item")

    def why_id(self, column: Column, *, among_ratings: bool) -> str:
        """Why it is an id, or nothing."""
        if self.origin.get("holds") == "index":
            return "the table's index"
        if self.origin.get("holds") == "weights" or self.type not in (None, "text"):
            return ""
        if column.kind in ("text", "mixed"):
            return roles.why_text_id(self.name, self.texts if self.is_text else self.levels, self.cells.count())
        code = roles.why_code(self.texts, len(self.present)) if self.is_text else ""
        if code or column.role != "item":
            return code
        return roles.why_id(self.name, self.present, self.levels, among_ratings=among_ratings)

    @cached_property
    def _suspects(self) -> tuple[str, ...]:
        """Those labelled as no answer, and the usual codes that lie apart from the other values."""
        if np.isinf(self.levels).any():
            return ()
        labelled = (c for c in self.origin.get("non_answers", {}) if gap_codes.matching(self.present, [float(c)]).any())
        stray = () if self.words else gap_codes.suspects(self.levels, self.counts)
        return tuple(dict.fromkeys([*labelled, *stray]))

    @cached_property
    def _rest(self) -> Floats:
        return self.levels[~gap_codes.matching(self.levels, map(float, self._suspects))]

    def span_without_suspects(self) -> Span | None:
        """For a column of few values."""
        return (float(self._rest[0]), float(self._rest[-1])) if 1 < len(self._rest) <= FEW_VALUES else None

    def without_gap_codes(self, column: Column, shared: Collection[Span | None], scale: Span | None) -> Column:
        """Plain gap codes become gaps, and the others a question. A limit that the user has set overrules both.

        `shared` are the spans that several items have, and `scale` is the one that most have.
        """
        suspects, rest, plain, unclear = self._suspects, self._rest, [], []
        if scale and not suspects and column.kind == "likert" and not column.answers:
            suspects = gap_codes.past_the_scale(self.levels, self.counts, scale)
        span = self.span_without_suspects()
        on_a_scale = span is not None and (span in shared or (span[0] == 1 and len(self.present) > 4 * len(rest)))
        limited = np.isfinite(self.coding.limits(self.name))
        for code in suspects if len(rest) else ():
            value, count = float(code), int(gap_codes.matching(self.present, [float(code)]).sum())
            if limited[int(value > rest[0])]:
                continue
            if code in self.origin.get("non_answers", {}):
                plain.append(code)
            elif code in self.origin.get("values", {}) or self.type == "category":
                # A value such as 97 for "Other" is a category's own.
                unclear += [code] * (not self.seems_category(column) and self.type != "category")
            elif code in self._suspects and gap_codes.is_plain(code, count, on_a_scale=on_a_scale):
                plain.append(code)
            else:
                unclear.append(code)
        if plain:
            self.codes = (*self.codes, *plain)
            column = replace(self.as_numbers(column, self.cells.to_numpy(float)), assumed_gaps=tuple(plain))
        return self._asking(column, unclear) if unclear else column

    def _asking(self, column: Column, codes: list[str]) -> Column:
        cells = counted(int(gap_codes.matching(self.present, map(float, codes)).sum()), "row")
        rest = self.levels[~gap_codes.matching(self.levels, map(float, codes))]
        text = (
            f"Column '{self.name}' holds {and_list(codes)} in {cells}, and otherwise {rest[0]:g} to {rest[-1]:g}. "
            "Does that mark a missing value? If so, declare it missing. If not, set the column's range to include it."
        )
        return replace(column, warning=Diagnostic(text, "gap-code", columns=[self.name]), suspects=tuple(codes))

    def coding_scheme(self) -> Hashable:
        """Equal for the columns that a statistics file has coded alike."""
        return tuple(self.origin.get("values", {}).items()) or (self.origin.get("measure"), *self.levels[-1:])

    def seems_category(self, column: Column) -> bool:
        """A few words that recur, or codes that the file marks as nominal or has labelled with no known scale."""
        if column.kind == "text":
            recurring = 2 * len(self.texts) <= self.cells.count() > len(self.cells) / 2
            few = len(self.words) > 1 and len(self.texts) <= answers.MOST_WORDS
            return bool(few and recurring and not design.holds_dates(self.cells))
        if not column.numeric or column.answers or not 2 < len(self.levels) <= answers.MOST_WORDS:
            return False
        labels, measure = self.origin.get("values", {}), self.origin.get("measure")
        if measure in ("ordinal", "scale") or sum(map(answers.is_known, labels.values())) > 1:
            return False
        labelled = all(f"{value:.15g}" in labels for value in self.levels)
        return labelled or (measure == "nominal" and not labels) or roles.named_as_person(self.name)

    def as_category(self, column: Column) -> Column:
        """Unless the user has declared the category, an answer such as "Don't know" is a gap."""
        cells, labels = self.cells, self.origin.get("values", {})
        if column.numeric or column.kind == "empty":
            named = {value: labels.get(code := f"{value:.15g}", code) for value in np.unique(self.present).tolist()}
            cells = cells.map(named).astype(pd.CategoricalDtype(list(dict.fromkeys(named.values()))))
        elif not self.type and not all(re.fullmatch(ABBREVIATION, word) for word in self.words):
            for word in filter(answers.is_non_answer, self.words):
                self.count(word, (cells == word).sum())
            cells = cells.astype("str").mask(cells.isin(list(self.blanked)))
        category = as_category(cells if column.numeric else cells.astype("str"))
        levels = answers.in_order(list(category.cat.categories))
        if len(levels) < 2 and not self.type:
            return column
        self.cells = category.cat.reorder_categories(levels)
        return replace(
            column,
            kind="category",
            role="item",
            remark="a category",
            levels=tuple(levels),
            respelled=tuple(word for word in cells.dropna().unique() if word not in levels),
            gaps=int(category.isna().sum()),
            blanked=self.blanked,
            span=None,
        )

    def kept(self, column: Column) -> "pd.Series[Any]":
        """The column as the table holds it. An id stays as it was written, so that 7 does not become 7.0."""
        if column.role not in ("id", "cluster"):
            return self.cells
        return without_decimals(self.written) if not self.is_text else self.written


def without_decimals(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Floats that are all whole, as integers."""
    whole = column.dtype.kind == "f" and (column.dropna() % 1 == 0).all() and not column.abs().max() > 2**53
    return column.astype("Int64") if whole else column
