"""The file that a student hands in. It holds no right answer, and no mark."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from engine.core.errors import InputError
from engine.homework.question import Question
from engine.homework.sheet import Assignment, questions

FORMAT, VERSION = "hidden-causes-homework", 2
MAX_BYTES = 100_000


@dataclass(frozen=True)
class HandIn:
    file: str
    name: str
    assignment: Assignment
    asked: tuple[Question, ...]
    chosen: tuple[int | None, ...]
    saved: datetime | None
    """In UTC. A file of version 1 has no time."""


def handed_in(assignment: Assignment, name: str, answers: Mapping[int, int], saved: datetime | None = None) -> bytes:
    """The file to hand in. `answers` maps a question's index to that of the option chosen. `saved` defaults to now."""
    given = [{"question": one.digest, "choice": answers.get(at)} for at, one in enumerate(questions(assignment, name))]
    time = (saved or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="seconds")
    content = {"format": FORMAT, "version": VERSION, "name": name, "saved": time}
    return json.dumps(content | {"assignment": asdict(assignment), "answers": given}, indent=1).encode()


def read(file: str, data: bytes) -> HandIn:
    """Its questions are drawn again from the name and the settings in it."""
    if len(data) > MAX_BYTES:
        raise InputError(f"Not a homework file: it is larger than {MAX_BYTES:,} bytes.")
    try:
        content = json.loads(data)
        if content["format"] != FORMAT:
            raise KeyError
        if content["version"] > VERSION:
            raise InputError("It was saved by a newer version of Hidden Causes. Update, and mark it again.")
        saved = None if content["version"] == 1 else _time(content["saved"])
        assignment, name = Assignment(**content["assignment"]), content["name"]
        (name + assignment.title).encode()  # half a surrogate pair could not be written to the marks
        asked, given = questions(assignment, name), content["answers"]
        if [entry["question"] for entry in given] != [question.digest for question in asked]:
            raise InputError("Its questions are not those of its name and homework: it was edited, or made elsewhere.")
        chosen = tuple(entry["choice"] for entry in given)
        if not all(choice is None or (type(choice) is int and 0 <= choice < 4) for choice in chosen):
            raise InputError("It holds an answer that no question offers, so it was edited.")
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError(
            "Not a homework file, or a damaged one. Ask for the file that the Homework page saves."
        ) from None
    return HandIn(file, name, assignment, asked, chosen, saved)


def _time(text: str) -> datetime:
    if (time := datetime.fromisoformat(text)).tzinfo is None:
        raise ValueError(text)
    return time.astimezone(UTC)
