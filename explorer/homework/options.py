"""The page's settings. A link holds the homework, but never a student's name or answers."""

from collections.abc import Mapping
from typing import Any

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


def assignment(settings: Mapping[str, Any] | None = None) -> Assignment:
    """The homework that this tab shows, or that a copy of some settings describes."""

    def value(setting: Setting[Any]) -> Any:
        return setting.value if settings is None else setting.within(settings)

    return Assignment(tuple(value(TOPICS)), value(LEVEL), value(COUNT), value(TITLE).strip(), value(HAND_IN))
