"""A student's name, answers and place. They belong to the browser, so that any tab and any link finds them again."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from engine import InputError, homework
from engine.homework import Assignment, Question
from explorer.homework import options
from explorer.service import codec
from explorer.shell.library import TAB
from explorer.shell.settings import Setting
from explorer.shell.tab import tab
from explorer.shell.workspace import workspace

NOBODY = "?"
"""The name that seeds practice when none is typed."""
_ROUND = "Practice sheet {}"
_BROWSER, _EARLIER = "homework", "homework.earlier"
# The settings in which saved tabs and workspace files may still hold these. The answers there have no student's name.
_OLD_NAME = Setting("_homework.name", "")
_OLD_QUESTION = Setting("_homework.question", 0, low=0)
_OLD_ANSWERS: Setting[dict[str, int]] = Setting("_homework.answers", {})


def name() -> str:
    """The name that was typed last in this browser."""
    return str(tab().library.memo(_BROWSER).get("name", ""))


def set_name(typed: str) -> None:
    tab().note(_BROWSER, {"name": typed})


@dataclass(frozen=True)
class Progress:
    """One student's progress on one homework. Each name has a memo of its own, as students may share a computer."""

    assignment: Assignment
    name: str

    @property
    def memo(self) -> str:
        return f"homework.{codec.digest(homework.student(self.name).encode(errors='replace'))[:16]}"

    def answers(self, asked: Sequence[Question]) -> dict[int, int]:
        """The option chosen, by the index of each question that has one."""
        saved = tab().library.memo(_EARLIER) | tab().library.memo(self.memo)
        return {at: int(saved[one.digest]) for at, one in enumerate(asked) if saved.get(one.digest) in range(4)}

    def answer(self, question: Question, choice: int) -> None:
        tab().note(self.memo, {question.digest: choice})

    def place(self) -> int:
        """The index of the question on show. One past the last stands for the end of the sheet."""
        return min(int(tab().library.memo(self.memo).get(f"place in {self.assignment}", 0)), self.assignment.count)

    def go(self, at: int) -> None:
        tab().note(self.memo, {f"place in {self.assignment}": at})

    def new_title(self) -> str:
        """A title that this student has not had before, which therefore gives new questions."""
        number = tab().library.memo(self.memo).get("rounds", 1) + 1
        number += self.assignment.title == _ROUND.format(number)
        tab().note(self.memo, {"rounds": number})
        return _ROUND.format(number)


def take_up_earlier_work() -> None:
    """Move what earlier versions stored into the memos: from every saved tab, and from the workspace that is open."""
    if not st.session_state.get("homework.tabs_read"):
        for item in reversed(tab().library.items(TAB)):
            _take_up(item.content["workspace"]["settings"])
        st.session_state["homework.tabs_read"] = True
    _take_up(workspace().settings)
    for setting in (_OLD_NAME, _OLD_QUESTION, _OLD_ANSWERS):
        setting.reset()


def _take_up(settings: Mapping[str, Any]) -> None:
    """Each saved state is moved only once, so that an old tab never undoes later answers."""
    typed, at, answers = state = (
        _OLD_NAME.within(settings),
        _OLD_QUESTION.within(settings),
        _OLD_ANSWERS.within(settings),
    )
    seen = f"taken {codec.digest(json.dumps(state, sort_keys=True).encode())[:16]}"
    if not any(state) or seen in tab().library.memo(_EARLIER):
        return
    tab().note(_EARLIER, {**answers, seen: True})
    try:
        Progress(options.assignment(settings), typed.strip() or NOBODY).go(at)
    except InputError:
        return
    if typed:
        set_name(typed)
