"""One student's sheet, a question at a time."""

import re
from collections.abc import Mapping, Sequence

import streamlit as st

from engine import homework
from engine.homework import Assignment, Question
from explorer.homework import options
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.binding import bound
from explorer.text import plain
from explorer.widgets.canvas import NodeStyle, canvas


def show(assignment: Assignment) -> None:
    kind = "To hand in: the answers stay hidden" if assignment.hand_in else "Practice: each answer is explained"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.markdown(
            f"#### {plain(assignment.title)}\n{kind}. {assignment.count} {assignment.level} questions.", anchors=False
        )
        typed = bound("homework.name", options.NAME.value, options.NAME.set, typed=True)
        st.text_input("Your name, then Enter", max_chars=80, width=320, placeholder="As on the class list", **typed)
    name = options.NAME.value.strip()
    if not name and assignment.hand_in:
        st.info("Type your name to get your questions. It picks your graphs, so no two students have the same sheet.")
        return
    asked = jobs.compute("homework", Spec(homework.questions, assignment, name or "?"), title="Drawing your questions")
    if asked is None:
        return
    saved = options.ANSWERS.value
    answers = {at: int(saved[one.digest]) for at, one in enumerate(asked) if saved.get(one.digest) in range(4)}
    at = _choose(asked, answers, assignment.hand_in)
    picture, words = st.columns([6, 5], gap="medium")
    with picture:
        question = asked[at]
        legend = [("measured", "measured"), ("latent", "latent"), *[("active", "active")] * bool(question.active)]
        nodes = dict.fromkeys(question.active, NodeStyle(active=True))
        canvas(question.graph, key="homework", height=440, nodes=nodes, legend=legend)
    with words:
        _ask(question, answers.get(at), assignment.hand_in)
        with st.container(horizontal=True, vertical_alignment="center"):
            last = at == len(asked) - 1
            st.button("Next question", type="primary", disabled=last, on_click=options.QUESTION.set, args=(at + 1,))
            if assignment.hand_in:
                st.download_button(
                    f"Save my {len(answers)} of {len(asked)} answers",
                    lambda: homework.handed_in(assignment, name, answers),
                    re.sub(r"\W+", "-", f"{assignment.title} {name}").strip("-") + ".json",
                    "application/json",
                    on_click="ignore",
                )
            else:
                st.markdown(
                    f"{sum(asked[n].answer == choice for n, choice in answers.items())} of {len(answers)} right"
                )
        if assignment.hand_in:
            st.caption("Nothing is sent from here. Save the file, and hand it in as your lecturer asks.")


def _choose(asked: Sequence[Question], answers: Mapping[int, int], hand_in: bool) -> int:
    def title(at: int) -> str:
        sign = "" if at not in answers else " ●" if hand_in else " ✓" if answers[at] == asked[at].answer else " ✕"
        return f"{at + 1}{sign}"

    at = min(options.QUESTION.value, len(asked) - 1)
    with st.container(horizontal=True, gap="xxsmall"):
        for number in range(len(asked)):
            st.button(
                title(number),
                key=f"homework.go.{number}",
                type="primary" if number == at else "secondary",
                on_click=options.QUESTION.set,
                args=(number,),
            )
    return at


def _ask(question: Question, chosen: int | None, hand_in: bool) -> None:
    st.markdown(f":small[{homework.TOPICS[question.topic].title}]  \n**{plain(question.text)}**")
    st.radio(
        "Your answer",
        range(len(question.options)),
        index=None,
        format_func=lambda at: plain(question.options[at].text),
        label_visibility="collapsed",
        disabled=chosen is not None and not hand_in,
        **bound(
            f"homework.{question.digest}",
            chosen,
            lambda choice: options.ANSWERS.set(options.ANSWERS.value | {question.digest: choice}),
        ),
    )
    if chosen is None or hand_in:
        return
    right, given = question.options[question.answer], question.options[chosen]
    if given.error:
        st.error(f"**✕ {plain(given.error)}.** {plain(given.why)}")
    st.success(f"**✓ {'The answer' if given.error else 'Right'}: {plain(right.text)}** {plain(right.why)}")
