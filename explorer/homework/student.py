"""One student's sheet, a question at a time."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from engine import homework
from engine.core import counted
from engine.homework import Assignment, Question
from explorer.homework import options, progress
from explorer.homework.progress import Progress
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.binding import bound
from explorer.text import plain
from explorer.widgets.canvas import NodeStyle, canvas


def show(assignment: Assignment) -> None:
    progress.take_up_earlier_work()
    kind = "To hand in: the answers stay hidden" if assignment.hand_in else "Practice: each answer is explained"
    size = counted(assignment.count, f"{assignment.level} question")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.markdown(f"#### {plain(assignment.title)}\n{kind}. {size}.", anchors=False, width="stretch")
        st.text_input(
            "Your name, then Enter" if assignment.hand_in else "Your name (optional)",
            max_chars=80,
            width=320,
            placeholder="As on the class list" if assignment.hand_in else "Any name",
            help="This browser keeps each name's answers. If the name is not yours, type your own.",
            **bound("homework.name", name := progress.name(), progress.set_name, typed=True),
        )
    if not name.strip() and assignment.hand_in:
        st.info("Type your name to get your questions. It picks your graphs, so no two students have the same sheet.")
        return
    own = Progress(assignment, name.strip() or progress.NOBODY)
    asked = jobs.compute("homework", Spec(homework.questions, assignment, own.name), title="Drawing your questions")
    if asked is None:
        return
    answers, at = own.answers(asked), own.place()
    _choose(own, asked, answers, at)
    if at == len(asked):
        _end(own, asked, answers)
        return
    question, topic = asked[at], homework.TOPICS[asked[at].topic]
    picture, words = st.columns([6, 5], gap="medium")
    with picture:
        legend = [("measured", "measured"), ("latent", "latent"), *[("active", "active")] * bool(question.active)]
        nodes = dict.fromkeys(question.active, NodeStyle(active=True))
        canvas(question.graph, key="homework", height=440, nodes=nodes, legend=legend)
    with words:
        st.markdown(f":small[{topic.title}]  \n**{plain(question.text)}**")
        _ask(own, question, answers.get(at))
        with st.container(horizontal=True, vertical_alignment="center"):
            onward = "Next question" if at < len(asked) - 1 else "Finish" if assignment.hand_in else "See my score"
            st.button(onward, type="primary", on_click=own.go, args=(at + 1,))
            if assignment.hand_in:
                _save(own, answers)
        if topic.reminder:
            with st.expander("What the words mean"):
                st.markdown(topic.reminder)


def _choose(own: Progress, asked: Sequence[Question], answers: Mapping[int, int], shown: int) -> None:
    def title(at: int) -> str:
        if at not in answers:
            return str(at + 1) if at < len(asked) else "Hand in" if own.assignment.hand_in else "Score"
        return f"{at + 1} {'●' if own.assignment.hand_in else '✓' if answers[at] == asked[at].answer else '✕'}"

    with st.container(horizontal=True, gap="xxsmall"):
        for at in range(len(asked) + 1):
            look: Any = "primary" if at == shown else "secondary"
            st.button(title(at), key=f"homework.go.{at}", type=look, on_click=own.go, args=(at,))


def _save(own: Progress, answers: Mapping[int, int], primary: bool = False) -> None:
    st.download_button(
        f"Save my {len(answers)} of {own.assignment.count} answers",
        lambda: homework.handed_in(own.assignment, own.name, answers),
        re.sub(r"\W+", "-", f"{own.assignment.title} {own.name}").strip("-") + ".json",
        "application/json",
        on_click="ignore",
        type="primary" if primary else "secondary",
    )


def _end(own: Progress, asked: Sequence[Question], answers: Mapping[int, int]) -> None:
    """The score and a way to more practice, or the file to hand in."""
    blank = [at for at in range(len(asked)) if at not in answers]
    if own.assignment.hand_in:
        st.subheader(f"You have answered {len(answers)} of {len(asked)}", anchor=False)
        st.markdown(
            "Nothing is sent from here. Save the file, and hand it in as your lecturer asks. "
            "If you change an answer, save and hand in again: the later file counts."
        )
    else:
        errors = {at: error for at, choice in answers.items() if (error := asked[at].options[choice].error)}
        st.subheader(f"You got {len(answers) - len(errors)} of {len(asked)} right", anchor=False)
        if errors:
            st.markdown("Press a question's number to read its explanation again.")
            st.markdown("\n".join(f"- **Question {at + 1}:** {plain(error)}." for at, error in errors.items()))
    with st.container(horizontal=True):
        if blank:
            st.button(f"Answer question {blank[0] + 1}", type="primary", on_click=own.go, args=(blank[0],))
        if own.assignment.hand_in:
            _save(own, answers, primary=not blank)
            return
        level = own.assignment.level
        st.button(
            f"More {level} questions", type="secondary" if blank else "primary", on_click=_more, args=(own, level)
        )
        for harder in homework.LEVELS[homework.LEVELS.index(level) + 1 :][:1]:
            st.button(f"Try {harder} questions", on_click=_more, args=(own, harder))


def _more(own: Progress, level: str) -> None:
    options.TITLE.set(own.new_title())
    options.LEVEL.set(level)


def _ask(own: Progress, question: Question, chosen: int | None) -> None:
    hand_in = own.assignment.hand_in
    st.radio(
        "Your answer",
        range(len(question.options)),
        index=None,
        format_func=lambda at: plain(question.options[at].text),
        label_visibility="collapsed",
        disabled=chosen is not None and not hand_in,
        **bound(f"{own.memo}.{question.digest}", chosen, partial(own.answer, question)),
    )
    if chosen is None or hand_in:
        return
    right, given = question.options[question.answer], question.options[chosen]
    if given.error:
        st.error(f"**✕ {plain(given.error)}.** {plain(given.why)}")
    st.success(f"**✓ {'The answer' if given.error else 'Right'}: {plain(right.text)}** {plain(right.why)}")
