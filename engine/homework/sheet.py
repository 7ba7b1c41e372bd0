"""What a lecturer sets, and the questions that it gives one student."""

import itertools
import random
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from engine.core.errors import InputError, quoted
from engine.core.forks import remembered
from engine.homework import discovery, reminders, separation
from engine.homework.question import Question


class Topic(NamedTuple):
    title: str
    draw: Callable[[random.Random, int], Question | None]
    """A question at the level 0, 1 or 2, or None to be asked again."""
    reminder: str = ""
    """What the terms in its questions mean, in Markdown."""


# Sheets cycle through topics in this order, so a new one goes last, or files already handed in could not be marked.
TOPICS = {
    "phases": Topic("The three phases", discovery.phases, reminders.PHASES),
    "identifiability": Topic("Identifiability", discovery.identifiable, reminders.IDENTIFIABILITY),
    "separation": Topic("d-separation", separation.separation, reminders.SEPARATION),
    "auxiliaries": Topic("Auxiliaries", separation.auxiliaries, reminders.AUXILIARIES),
}
LEVELS = ("easy", "medium", "hard")
MOST_QUESTIONS = 20
LONGEST_NAME = 80
_MOST_DRAWS = 10_000
"""For one question. It ends the search of a topic that has no new question left."""


@dataclass(frozen=True)
class Assignment:
    """All of it seeds the questions, so practice never shows the answers of a sheet that is handed in."""

    topics: tuple[str, ...] = ("phases", "identifiability", "separation", "auxiliaries")
    """A link leaves out its defaults, so these stay as they are when a topic is added."""
    level: str = "medium"
    count: int = 8
    title: str = "Homework 1"
    hand_in: bool = False

    def __post_init__(self) -> None:
        if not self.topics or not all(isinstance(topic, str) and topic in TOPICS for topic in self.topics):
            raise InputError(f"Choose one or more topics among {quoted(TOPICS)}.")
        if self.level not in LEVELS:
            raise InputError(f"Choose a difficulty among {quoted(LEVELS)}.")
        if type(self.count) is not int or not 1 <= self.count <= MOST_QUESTIONS:
            raise InputError(f"Choose from 1 to {MOST_QUESTIONS} questions.")
        if not isinstance(self.title, str) or len(self.title) > LONGEST_NAME:
            raise InputError(f"Give the homework a title of at most {LONGEST_NAME} letters.")
        object.__setattr__(self, "topics", tuple(topic for topic in TOPICS if topic in self.topics))

    def __str__(self) -> str:
        return (
            f"{self.title} ({self.count} {self.level}: {', '.join(self.topics)}{'' if self.hand_in else '; practice'})"
        )


def student(name: str) -> str:
    """The same for any way of spacing and capitalising a name."""
    key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    if not key or len(name) > LONGEST_NAME:
        raise InputError(f"Type a name of at most {LONGEST_NAME} letters.")
    return key


def questions(assignment: Assignment, name: str) -> tuple[Question, ...]:
    """This student's questions: the same on every computer.

    >>> first, again, other = (questions(Assignment(count=2), name) for name in ("Student A", " student a", "B"))
    >>> first == again, first == other
    (True, False)
    """
    return _questions(assignment, student(name))


@remembered(256)
def _questions(assignment: Assignment, key: str) -> tuple[Question, ...]:
    rng, level = random.Random(f"{assignment}\n{key}".encode(errors="replace")), LEVELS.index(assignment.level)
    asked: list[Question] = []
    for topic in itertools.islice(itertools.cycle(assignment.topics), assignment.count):
        drawn = (replace(one, topic=topic) for _ in range(_MOST_DRAWS) if (one := TOPICS[topic].draw(rng, level)))
        if not (new := next((question for question in drawn if question not in asked), None)):
            raise InputError(f"'{TOPICS[topic].title}' has too few different questions. Ask for fewer.")
        asked.append(new)
    return tuple(asked)
