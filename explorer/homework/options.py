"""The page's settings. A link holds the homework, but never a student's name or answers."""

from engine.homework import LEVELS, MOST_QUESTIONS, Assignment
from explorer.shell.settings import Setting

VIEWS = {"do": "Do the homework", "set": "Set homework", "mark": "Mark a class"}
_USUAL = Assignment()

VIEW = Setting("homework.view", "do", choices=tuple(VIEWS))
TOPICS = Setting("homework.topics", list(_USUAL.topics))
LEVEL = Setting("homework.level", _USUAL.level, choices=LEVELS)
COUNT = Setting("homework.count", _USUAL.count, low=1, high=MOST_QUESTIONS)
TITLE = Setting("homework.title", _USUAL.title)
HAND_IN = Setting("homework.hand_in", False)

NAME = Setting("_homework.name", "")
QUESTION = Setting("_homework.question", 0, low=0)
ANSWERS: Setting[dict[str, int]] = Setting("_homework.answers", {})
"""By each question's digest, so that they are still there when a name that was mistyped is put right."""


def assignment() -> Assignment:
    return Assignment(tuple(TOPICS.value), LEVEL.value, COUNT.value, TITLE.value.strip(), HAND_IN.value)
