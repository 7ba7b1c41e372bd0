"""The file that a student hands in, and the marks of a class. The file holds no right answer, and no mark."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from engine.core.errors import InputError
from engine.core.progress import Progress, silent
from engine.homework.question import Question
from engine.homework.sheet import TOPICS, Assignment, questions, student

FORMAT, VERSION = "hidden-causes-homework", 1
MAX_BYTES = 100_000
LIMITS = (
    "This is homework, not an exam. Questions of their own stop students from copying answers, and a mark cannot be "
    "forged, as it is worked out afresh. Nothing stops a student from getting help, typing another's name, trying "
    "several spellings of their own for an easier sheet, or finding the answers with this app, even by marking "
    "their own file. "
    "Nothing records when the work was done. Check the names against your class list."
)


@dataclass(frozen=True)
class Marks:
    table: pd.DataFrame
    """A row for each file. One that cannot be marked has no mark, and a note that says why."""
    errors: pd.DataFrame
    """The misunderstandings behind the wrong answers, the commonest first."""


def handed_in(assignment: Assignment, name: str, answers: Mapping[int, int]) -> bytes:
    """The file to hand in. `answers` maps a question's index to that of the option chosen."""
    given = [{"question": one.digest, "choice": answers.get(at)} for at, one in enumerate(questions(assignment, name))]
    content = {"format": FORMAT, "version": VERSION, "name": name, "assignment": asdict(assignment), "answers": given}
    return json.dumps(content, indent=1).encode()


def _read(data: bytes) -> tuple[Assignment, str, list[tuple[Question, int | None]]]:
    if len(data) > MAX_BYTES:
        raise InputError(f"Not a homework file: it is larger than {MAX_BYTES:,} bytes.")
    try:
        content = json.loads(data)
        if content["format"] != FORMAT:
            raise KeyError
        if content["version"] != VERSION:
            raise InputError("It was saved by a newer version of Hidden Causes. Update, and mark it again.")
        assignment, name = Assignment(**content["assignment"]), content["name"]
        (name + assignment.title).encode()  # half a surrogate pair could not be written to the marks
        asked, given = questions(assignment, name), content["answers"]
        if [entry["question"] for entry in given] != [question.digest for question in asked]:
            raise InputError("Its questions are not those of its name and homework: it was edited, or made elsewhere.")
        chosen = [entry["choice"] for entry in given]
        if not all(choice is None or (type(choice) is int and 0 <= choice < 4) for choice in chosen):
            raise InputError("It holds an answer that no question offers, so it was edited.")
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(
            "Not a homework file, or a damaged one. Ask for the file that the Homework page saves."
        ) from None
    return assignment, name, list(zip(asked, chosen, strict=True))


def mark(files: Iterable[tuple[str, bytes]], progress: Progress = silent) -> Marks:
    """Mark each (file name, content) against right answers that are worked out again from the name in it."""
    files, rows = list(files), list[dict[str, Any]]()
    errors: dict[tuple[str, str], list[str]] = {}
    for done, (file, data) in enumerate(files):
        progress(done / len(files), f"Marking file {done + 1} of {len(files)}")
        try:
            assignment, name, answers = _read(data)
        except InputError as error:
            rows.append({"file": file, "note": str(error)})
            continue
        right = [question.topic for question, choice in answers if choice == question.answer]
        row: dict[str, Any] = {"name": name, "mark": len(right), "out of": len(answers)}
        row |= {"percent": round(100 * len(right) / len(answers)), "unanswered": sum(c is None for _, c in answers)}
        row |= {topic: right.count(topic) for topic in assignment.topics}
        wrong = [(q.topic, q.options[c].error) for q, c in answers if c is not None and c != q.answer]
        for kind in wrong:
            errors.setdefault(kind, []).append(student(name))
        row["errors"] = "; ".join(dict.fromkeys(error for _, error in wrong))
        rows.append(
            row | {"homework": str(assignment), "file": file, "note": "" if assignment.hand_in else "Practice."}
        )

    marked = [row for row in rows if "name" in row]
    usual, names = Counter(row["homework"] for row in marked), Counter(student(row["name"]) for row in marked)
    for row in marked:
        notes = [row["note"], "This name is on several files." * (names[student(row["name"])] > 1)]
        notes.append("Not the homework that most files answer." * (usual[row["homework"]] < max(usual.values())))
        row["note"] = " ".join(filter(None, notes))
    numbers = ["mark", "out of", "percent", "unanswered", *(t for t in TOPICS if any(t in row for row in rows))]
    rows.sort(key=lambda row: ("name" not in row, row.get("name", "").casefold()))
    table = pd.DataFrame(rows, columns=["name", *numbers, "errors", "homework", "file", "note"])
    counts = [(error, TOPICS[topic].title, len(set(who)), len(who)) for (topic, error), who in errors.items()]
    commonest = sorted(counts, key=lambda row: (-row[2], -row[3], row[0]))
    return Marks(
        table.astype(dict.fromkeys(numbers, "Int64")),
        pd.DataFrame(commonest, columns=["error", "topic", "students", "answers"]),
    )
