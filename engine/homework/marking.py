"""The marks of a class. A student counts once for each homework, however many files they handed in."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from engine.core.errors import InputError, and_list, counted
from engine.core.progress import Progress, silent
from engine.homework.handing_in import HandIn, read
from engine.homework.sheet import TOPICS, Assignment, student

LIMITS = (
    "This is homework, not an exam. Questions of their own stop students from copying answers, and a mark cannot be "
    "forged, as it is worked out afresh. Nothing stops a student from getting help, typing another's name, trying "
    "several spellings of their own for an easier sheet, or finding the answers with this app, even by marking "
    "their own file. The time in a file can be edited, so it is no proof that a deadline was met. "
    "Check the names against your class list."
)


@dataclass(frozen=True)
class Marks:
    table: pd.DataFrame
    """A row for each student and homework. Then one, with no name and no mark, for each file that cannot be marked."""
    errors: pd.DataFrame
    """The misunderstandings behind the wrong answers, the commonest first."""

    @property
    def students(self) -> pd.DataFrame:
        """The rows that have a name."""
        return self.table[self.table["name"].notna()]

    @property
    def summary(self) -> str:
        """How many have a mark, their mean, and how many have none."""
        percent = self.students["percent"].dropna()
        undecided, unread = len(self.students) - len(percent), len(self.table) - len(self.students)
        sentences = [
            f"{counted(len(percent), 'mark')}, with a mean of {percent.mean():.0f}%." if len(percent) else "No marks.",
            f"Choose which file counts for {counted(undecided, 'student')}." * bool(undecided),
            f"{counted(unread, 'file')} could not be marked." * bool(unread),
        ]
        return " ".join(filter(None, sentences))

    @property
    def warnings(self) -> list[tuple[str, str]]:
        """Each note, after the student or the file that it is about. Those that left no mark come first."""
        noted = self.table[self.table["note"] != ""]
        noted = noted.sort_values("mark", key=lambda marks: marks.notna(), kind="stable")
        return [
            (file, f"Not marked. {note}") if pd.isna(name) else (name, note)
            for name, file, note in zip(noted["name"], noted["file"], noted["note"], strict=True)
        ]


def mark(files: Iterable[tuple[str, bytes]], progress: Progress = silent) -> Marks:
    """Mark each (file name, content) against right answers that are worked out again from the name in it."""
    files, rows, unread = list(files), list[dict[str, Any]](), list[dict[str, Any]]()
    sheets: dict[tuple[str, Assignment], list[HandIn]] = {}
    for done, (file, data) in enumerate(files):
        progress(done / len(files), f"Marking file {done + 1} of {len(files)}")
        try:
            one = read(file, data)
            sheets.setdefault((student(one.name), one.assignment), []).append(one)
        except InputError as error:
            unread.append({"file": file, "note": str(error)})

    errors: dict[tuple[str, str], list[str]] = {}
    usual = Counter(assignment for _, assignment in sheets)
    for (who, assignment), own in sorted(sheets.items(), key=lambda item: item[0][0]):
        last, note = _latest(own)
        # Of files that may each be the last, only what they agree on is known.
        first, *others = map(_row, last)
        row = {column: cell for column, cell in first.items() if all(other[column] == cell for other in others)}
        for at, kind in _mistakes(last[0]).items():
            if all(_mistakes(other).get(at) == kind for other in last):
                errors.setdefault(kind, []).append(who)
        notes = [note, "Practice." * (not assignment.hand_in)]
        notes.append("Not the homework that most files answer." * (usual[assignment] < max(usual.values())))
        row |= {"name": last[0].name, "file": "; ".join(one.file for one in last)}
        rows.append(row | {"note": " ".join(filter(None, notes))})

    topics = [topic for topic in TOPICS if any(topic in assignment.topics for assignment in usual)]
    numbers = ["mark", "out of", "percent", "unanswered", *topics]
    table = pd.DataFrame(rows + unread, columns=["name", *numbers, "errors", "homework", "file", "note", "saved"])
    counts = [(error, TOPICS[topic].title, len(set(who)), len(who)) for (topic, error), who in errors.items()]
    commonest = sorted(counts, key=lambda row: (-row[2], -row[3], row[0]))
    return Marks(
        table.astype(dict.fromkeys(numbers, "Int64")),
        pd.DataFrame(commonest, columns=["error", "topic", "students", "answers"]),
    )


def _latest(own: Sequence[HandIn]) -> tuple[list[HandIn], str]:
    """Of one student's files, each that may be the last, less copies. And a note that accounts for all the rest."""
    own = sorted(own, key=lambda one: (one.saved is None, -one.saved.timestamp() if one.saved else 0, one.file))
    last: dict[tuple[int | None, ...], HandIn] = {}
    earlier, copies = [], []
    for one in own:
        if one.saved not in (None, own[0].saved):
            earlier.append(one)
        elif (same := last.setdefault(one.chosen, one)) is not one:
            copies.append(f"{one.file} has the same answers as {same.file}, so they count as one.")
    notes = []
    if len(last) > 1:
        notes.append(
            f"The answers in {_described(last.values())} differ, and nothing tells which file is later. "
            "Keep one, and mark again."
        )
    elif earlier:
        notes.append(f"The later file counts: {_described(last.values())}.")
    if earlier:
        notes.append(f"Set aside as earlier: {_described(earlier)}.")
    return list(last.values()), " ".join([*notes, *copies])


def _described(some: Iterable[HandIn]) -> str:
    return and_list([f"{one.file} ({_when(one) or 'no time'}; {len(_right(one))} of {len(one.asked)})" for one in some])


def _when(one: HandIn) -> str:
    return f"{one.saved:%Y-%m-%d %H:%M:%S} UTC" if one.saved else ""


def _right(one: HandIn) -> list[str]:
    """The topic of each right answer."""
    return [question.topic for question, choice in zip(one.asked, one.chosen, strict=True) if choice == question.answer]


def _mistakes(one: HandIn) -> dict[int, tuple[str, str]]:
    """The topic and the error of each wrong answer, by its place on the sheet."""
    return {
        at: (question.topic, question.options[choice].error)
        for at, (question, choice) in enumerate(zip(one.asked, one.chosen, strict=True))
        if choice is not None and choice != question.answer
    }


def _row(one: HandIn) -> dict[str, Any]:
    right, count = _right(one), len(one.asked)
    return {
        "mark": len(right),
        "out of": count,
        "percent": round(100 * len(right) / count),
        "unanswered": one.chosen.count(None),
        **{topic: right.count(topic) for topic in one.assignment.topics},
        "errors": "; ".join(dict.fromkeys(error for _, error in _mistakes(one).values())),
        "homework": str(one.assignment),
        "saved": _when(one),
    }
