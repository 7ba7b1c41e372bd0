"""What there is to say of a table's columns, once some of them are chosen."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from engine.core.dataset import DESIGN
from engine.core.diagnostics import Diagnostic
from engine.core.errors import counted, quoted
from engine.formats.tables import answers
from engine.formats.tables.answers import Answers
from engine.formats.tables.drafts import CHOICES, FORMULAS, METADATA, Column

_MOST_DOUBTS = 5
_TRIALS = (1, 2, 8, 9, "Survey Preview", "Survey Test", "Spam", "Survey Preview Spam")
_BY_REMARK = {
    METADATA: "as the survey tool's own records",
    CHOICES: f"as text, with {CHOICES}",
    FORMULAS: f"as {FORMULAS}",
}
_BY_KIND = {"id": "as ids", "text": "as text", "empty": "as empty", "constant": "as the same in every row"}


class Wording(NamedTuple):
    """Words that some columns share. `answers` lacks those that have no number yet."""

    columns: tuple[str, ...]
    words: tuple[str, ...]
    answers: Answers


def wordings(columns: Sequence[Column]) -> list[Wording]:
    found: list[Wording] = []
    for column in sorted(
        (c for c in columns if c.words and c.role not in ("id", *DESIGN)), key=lambda c: -len(c.words)
    ):
        for place, (names, words, numbers) in enumerate(found):
            shared = set(words) & set(column.words)
            agree = all(numbers.get(word, "") == column.answers.get(word, "") for word in shared)
            if agree and len(shared) > len(column.words) / 2:
                every = numbers | column.answers
                ordered = sorted(every, key=lambda word: (every[word] is None, every[word] or 0))
                words = tuple(dict.fromkeys([*ordered, *words, *column.words]))
                found[place] = Wording((*names, column.name), words, {word: every[word] for word in ordered})
                break
        else:
            found.append(
                Wording((column.name,), tuple(dict.fromkeys([*column.answers, *column.words])), column.answers)
            )
    places = {column.name: place for place, column in enumerate(columns)}
    return [own._replace(columns=tuple(sorted(own.columns, key=places.__getitem__))) for own in found]


def on_coding(columns: Sequence[Column]) -> Iterator[Diagnostic]:
    for names, _, numbers in wordings([column for column in columns if column.answers and column.numeric]):
        scale = ", ".join(f"{word} = {'missing' if n is None else f'{n:g}'}" for word, n in numbers.items())
        yield Diagnostic(f"Answers were read as numbers in {quoted(names, 3)}: {scale}.", "answers", "note", names)
    where: defaultdict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    for column in columns:
        for reason, cells in column.blanked.items():
            where[reason, reason in column.assumed_gaps][column.name] = cells
    for (reason, assumed), counts in where.items():
        what = {"out of range": "values out of range", "text": "text"}.get(reason, f"'{reason}'")
        text = f"Counted as missing: {what}, in {counted(counts.total(), 'cell')} of {quoted(counts, 4)}."
        way_back = " If it is a real value, set the column's range to include it."
        yield Diagnostic(text + way_back * assumed, "assumed-gaps" if assumed else "gap-codes", "note", counts)
    if names := tuple(column.name for column in columns if column.kind == "category"):
        yield Diagnostic(f"Read as categories: {quoted(names, 20)}.", "categories", "note", names)
    for column in (column for column in columns if column.respelled):
        text = f"In '{column.name}', {quoted(column.respelled)} differ from other values only in case or blanks"
        yield Diagnostic(f"{text}, and count as those.", "respelled", "note", [column.name])


def on_left_out(columns: Sequence[Column], chosen: Collection[str]) -> Iterator[Diagnostic]:
    reasons: defaultdict[str, list[str]] = defaultdict(list)
    for column in (column for column in columns if column.name not in chosen and column.role not in DESIGN):
        reason = _BY_REMARK.get(column.remark) or _BY_KIND.get("id" if column.role == "id" else column.kind, "")
        reasons["of the items, and offered as the group" if column.role == "group" else reason].append(column.name)
    for reason, names in reasons.items():
        if reason:
            yield Diagnostic(f"Left out {reason}: {quoted(names, 20)}.", "left-out", "note", names)


def on_trials(frame: pd.DataFrame, columns: Sequence[Column]) -> Iterator[Diagnostic]:
    """For the rows that Qualtrics marks as no real response."""
    for column in (c for c in columns if c.record and c.name == "Status"):
        if count := int(frame[column.name].isin(_TRIALS).sum()):
            text = f"'Status' marks {counted(count, 'row')} as a preview, a test or spam. Delete them from the file."
            yield Diagnostic(text, "trial-rows", columns=[column.name])


def unknown_scales(columns: Sequence[Column]) -> Iterator[Wording]:
    """The blocks of text columns that share a few words, whose order is not known. Two words need none."""
    for wording in wordings([c for c in columns if c.kind == "text" and c.role == "unused"]):
        if len(wording.words) > 2 and len(wording.columns) >= answers.BATTERY - (len(wording.words) > 3):
            yield wording


def on_unknown_words(columns: Sequence[Column]) -> Iterator[Diagnostic]:
    for names, words, _ in unknown_scales(columns):
        text = (
            f"{quoted(names, 3)} hold answers in words whose order is not known: {quoted(words, 11)}. "
            "To use them, number the words with the option 'answers', or in the app under Table."
        )
        yield Diagnostic(text, "unknown-answers", columns=names)


def on_doubts(columns: Sequence[Column], chosen: Collection[str]) -> list[Diagnostic]:
    """The columns' own warnings. Those of one kind, with the same codes, are said once if they are many."""
    alike: defaultdict[object, list[Column]] = defaultdict(list)
    doubtful = [c for c in columns if c.warning and (c.kind == "mixed" or c.name in chosen)]
    for column in doubtful:
        alike[column.kind == "mixed", column.suspects].append(column)
    said = []
    for first, *others in alike.values():
        assert isinstance(first.warning, Diagnostic)
        if len(others) > 1:
            names = [column.name for column in others]
            text = f"{first.warning} The same goes for {quoted(names)}."
            said.append(Diagnostic(text, first.warning.code, columns=[first.name, *names]))
        else:
            said += [c.warning for c in (first, *others) if isinstance(c.warning, Diagnostic)]
    if len(said) > _MOST_DOUBTS:
        names = [name for rest in said[_MOST_DOUBTS - 1 :] for name in rest.columns]
        text = f"{len(names)} more columns have such values: {quoted(names)}."
        said[_MOST_DOUBTS - 1 :] = [Diagnostic(text, said[-1].code, columns=names)]
    return said
