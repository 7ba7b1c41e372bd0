"""From columns as written to columns as analysed: words become numbers, codes become gaps, and each gets a role."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from engine.core.dataset import FEW_VALUES
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, and_list, counted, quoted
from engine.formats.source import ChoiceNeeded, excerpt
from engine.formats.tables import answers, gap_codes, roles
from engine.formats.tables.answers import Answers
from engine.formats.tables.numbers import Floats, read_numbers
from engine.formats.tables.options import EVERY, Coding, Type
from engine.formats.tables.roles import Role
from engine.formats.tables.sheet import Origin

Kind = Literal["number", "likert", "constant", "id", "text", "mixed", "empty"]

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
    span: tuple[float, float] | None = None
    """Its lowest and highest value."""
    words: tuple[str, ...] = ()
    """The different words in it, if they are few."""
    answers: Answers = field(default_factory=dict)
    blanked: Mapping[str, int] = field(default_factory=dict)
    """How many cells each gap code, its range or its type made gaps."""
    suspects: tuple[str, ...] = ()
    """The values that `warning` takes for gap codes."""
    record: bool = False
    """Whether a survey tool added it."""

    @property
    def numeric(self) -> bool:
        """Whether it can be chosen."""
        return self.kind not in ("text", "mixed", "empty")

    @property
    def suggested(self) -> bool:
        """Whether it is chosen unless the user says otherwise."""
        return self.role == "item"

    @property
    def type(self) -> Type:
        return "ordinal" if self.kind == "likert" else "text" if self.kind in ("text", "mixed") else "number"


def coded(
    written: pd.DataFrame, origins: Mapping[str, Origin], coding: Coding, place: Callable[[int], str]
) -> tuple[pd.DataFrame, list[Column]]:
    """`place` says where in the file a row stands."""
    labels = {name: origin["label"] for name, origin in origins.items() if "label" in origin}
    tool, records = roles.survey_tool(written, labels)
    drafts = {
        str(name): _Draft(str(name), cells, origins.get(str(name), {}), coding) for name, cells in written.items()
    }
    worded = {name: d for name, d in drafts.items() if d.words and d.type != "text" and name not in records}
    known = answers.numbered(
        {name: draft.unexplained() for name, draft in worded.items()},
        {name: draft.numbers() for name, draft in worded.items()},
        len(written),
        codes=tool == "LimeSurvey",
    )
    columns = {name: draft.finished(known.get(name, {}), place) for name, draft in drafts.items()}
    usable = {name: drafts[name].levels for name, c in columns.items() if c.role == "item" and name not in records}
    ratings = roles.is_questionnaire(usable)
    for name, column in columns.items():
        draft = drafts[name]
        if draft.origin.get("holds") == "index":
            why = "the table's index"
        elif name in usable and draft.type is None:
            why = roles.why_id(name, draft.present, draft.levels, among_ratings=ratings)
        else:
            why = "looks like an id" * (column.kind == "text" and not column.words and roles.named_as_id(name))
        if why:
            usable.pop(name, None)
            columns[name] = _as_id(replace(column, remark=why if column.numeric else column.remark))
        elif name in records:
            columns[name] = replace(
                column, role="unused", remark=METADATA, record=True, warning="", words=(), suspects=()
            )
    spans = Counter(column.span for name, column in columns.items() if name in usable and column.kind == "likert")
    scale = next((span for span, count in spans.items() if count >= max(0.75 * spans.total(), answers.BATTERY)), None)
    for name in usable:
        columns[name] = drafts[name].doubted(columns[name], scale)
    for name, column in columns.items():
        if ratings and column.kind == "text" and 1 < len(column.words) <= 6 and roles.named_as_group(name):
            columns[name] = replace(column, role="group")
    for name in roles.group_codes(usable):
        columns[name] = replace(columns[name], role="group", remark="a code beside the rating items")
    for name, role in coding.roles.items():
        if role == "item" and name in columns and not columns[name].numeric:
            raise not_numbers(columns[name])
        if name in columns:
            columns[name] = _as_id(columns[name]) if role == "id" else replace(columns[name], role=role)
    return pd.DataFrame({name: draft.cells for name, draft in drafts.items()}, copy=False), list(columns.values())


def not_numbers(column: Column) -> InputError:
    return InputError(column.warning or f"Column '{column.name}' is {column.remark}. Choose only columns of numbers.")


def _as_id(column: Column) -> Column:
    return (
        replace(column, role="id", kind="id", warning="", suspects=()) if column.numeric else replace(column, role="id")
    )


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


class _Draft:
    """One column on its way. Text is handled through its different cells, `texts`."""

    def __init__(self, name: str, cells: "pd.Series[Any]", origin: Origin, coding: Coding) -> None:
        self.name, self.cells, self.origin, self.coding = name, cells.reset_index(drop=True), origin, coding
        self.type = coding.types.get(name, coding.types.get(EVERY))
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
            if (given := self.given()) and self.type != "text":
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
        if self.type != "text" and ((self.type and numbers) or not (words or choices or units)):
            if self.origin.get("decimal") == "?":
                cell = excerpt(self.texts[self.read.ambiguous.argmax()])
                question = f"In column '{self.name}', {cell} could be about one or about a thousand times that."
                raise ChoiceNeeded(question, "Set the decimal mark to '.' or ','.", "decimal")
            self.count("text", words)
            return None
        blank = np.append([text.lower() in map(str.lower, self.codes) for text in self.texts], True)[self.places]
        self.cells = self.cells.mask(blank) if self.blanked else self.cells
        column = replace(column, gaps=int(blank.sum()), blanked=self.blanked)
        if choices or self.type == "text" or (words > numbers and not column.answers):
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
        if self.is_text or self.blanked:
            self.cells = pd.Series(values)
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
        ordinal = self.type == "ordinal" if self.type else few and (len(present) >= 2 * len(levels) or column.answers)
        remark = f"only {len(levels)} different values" if ordinal else ""
        return replace(column, kind="likert" if ordinal else "number", remark=remark, role="item")

    def doubted(self, column: Column, scale: tuple[float, float] | None) -> Column:
        """With a warning if it seems to hold gap codes. `scale` is the span that most items share."""
        levels, present = self.levels, self.present
        if np.isinf(levels).any():
            return column
        stray = () if column.answers else gap_codes.suspects(levels, self.counts)
        if scale and not stray and column.kind == "likert" and not column.answers:
            stray = gap_codes.past_the_scale(levels, self.counts, scale)
        labelled = {
            code: label
            for code, label in self.origin.get("non_answers", {}).items()
            if gap_codes.matching(present, [float(code)]).any()
        }
        suspects = tuple(dict.fromkeys([*labelled, *stray]))
        # A range that the user has set says which values are answers.
        if not suspects or np.isfinite(self.coding.limits(self.name)).all():
            return column
        shown = and_list(
            f"{code} (labelled {quoted([labelled[code]])})" if code in labelled else code for code in suspects
        )
        cells = counted(int(gap_codes.matching(present, map(float, suspects)).sum()), "row")
        rest = levels[~gap_codes.matching(levels, map(float, suspects))]
        others = f", and otherwise {rest[0]:g} to {rest[-1]:g}" if len(rest) else ""
        text = f"Column '{self.name}' holds {shown} in {cells}{others}. If that marks a gap, declare it missing."
        return replace(column, warning=Diagnostic(text, "gap-code", columns=[self.name]), suspects=suspects)
