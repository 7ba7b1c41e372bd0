"""The Effect view: what happens to one variable if another is changed."""

from dataclasses import replace
from typing import Any

import streamlit as st

from engine.core import and_list
from engine.effects.estimates import Effect
from explorer.explore import results, views, wording
from explorer.explore.graph.knowledge import said_of, tell
from explorer.explore.results import Source
from explorer.explore.widgets import show_cautions
from explorer.shell.binding import bound
from explorer.shell.workspace import change_study
from explorer.study import Study
from explorer.study.checks import Answered
from explorer.study.work import FOUND
from explorer.text import plain, shown_errors
from explorer.widgets.canvas import show_panel
from explorer.widgets.lit_paths import show_details
from explorer.widgets.plots import show_figure


def show(study: Study) -> None:
    top, controls = st.container(gap="xsmall"), st.container(horizontal=True, vertical_alignment="center")
    source = None
    with top, shown_errors():
        source = results.source(study)
    with controls:
        with shown_errors():
            if source:
                _ends(study, source)
        if choices := [model.name for model in study.work.models if model.text]:
            chosen = study.work.question.source if study.work.question.source in choices else FOUND
            _choice("going by", [FOUND, *choices], "source", chosen, width=190)
    if not source:
        return
    ends = {study.work.question.cause, study.work.question.outcome}
    found = None
    with top, shown_errors():
        if not source.nodes(ends).keys() >= ends:
            views.answer("Choose a cause and an outcome, to see what changing the one would do to the other.")
            return
        if found := results.answered(study, source):
            views.answer(found.effect.sentence)
            show_cautions([*[wording.BENDS] * found.effect.bends, *wording.cautions(found.effect.warnings)])
    if source.found:
        if found:
            _next_question(study, source, found.effect)
        _answers(study, source)
    if found:
        _evidence(found, source)


def _ask(**fields: Any) -> None:
    change_study(lambda study: study.changed("change the question", question=replace(study.work.question, **fields)))


def _choice(words: str, choices: list[str], field: str, value: str | None, **more: Any) -> None:
    st.markdown(plain(words), width="content")
    tied = bound(f"explore.effect.{field}", value, lambda new: _ask(**{field: new}))
    st.selectbox(plain(words), choices, None if value is None else 0, label_visibility="collapsed", **more, **tied)


def _ends(study: Study, source: Source) -> None:
    question, graph = study.work.question, source.graph
    nodes = source.nodes([question.cause, question.outcome])
    titles = {source.keys[name]: name for name in graph.nodes}
    for name in source.found.unnamed if source.found else ():
        titles[source.keys[name]] = f"{name} (behind {and_list(graph.children(name), 2)})"
    for field, words, key in (
        ("cause", "If we change", question.cause),
        ("outcome", "what happens to", question.outcome),
    ):
        shown = source.keys[nodes[key]] if key in nodes else None
        _choice(
            words, list(titles), field, shown, format_func=titles.__getitem__, placeholder=f"The {field}", width=260
        )
        if field == "cause" and (values := results.values(study, key)):
            value = question.value if question.value in values[1:] else values[1]
            _choice(f"from {values[0]} to", values[1:], "value", value, width=160)


def _next_question(study: Study, source: Source, effect: Effect) -> None:
    unknown = study.work.question.unknown
    pair = next(
        (pair for pair in effect.questions if (source.keys[pair[0]], source.keys[pair[1]]) not in unknown), None
    )
    if pair is None:
        return
    first, second = source.keys[pair[0]], source.keys[pair[1]]
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{plain(f'Does {pair[0]} come before {pair[1]}?')}** "
            "The data cannot tell, and your answer may narrow the interval.",
            width="content",
            help="To settle many at once, give a time order under Graph, What I know.",
        )
        st.button("Yes", on_click=tell, args=("before", (first, second)))
        st.button("No, after it", on_click=tell, args=("before", (second, first)))
        st.button("I do not know", on_click=_ask, kwargs={"unknown": (*unknown, (first, second))})


def _answers(study: Study, source: Source) -> None:
    said_of(study, source.found, only="before")
    if unknown := study.work.question.unknown:
        text = f"Ask again about the {len(unknown)} that I did not know"
        st.button(text, type="tertiary", on_click=_ask, kwargs={"unknown": ()})


def _evidence(found: Answered, source: Source) -> None:
    effect = found.effect
    left, right = st.columns(2, gap="medium")
    with left, st.container(gap="xsmall", key="explore-side"):
        if effect.estimates:
            show_figure(effect.figure(), key="explore.forest")
        parts = {
            "How was it found?": effect.basis,
            "Is it straight?": effect.linearity,
            "How fragile is it?": effect.fragility,
        }
        for title, text in parts.items():
            if text:
                st.markdown(f"**{title}** {plain(text)}")
    with right:
        show_panel(found.panel, key="explore.effect", height="max(380px, calc(100vh - 330px))")
        order = "Only the order of this graph is trusted, as the search may have missed weak links. " * bool(
            source.found
        )
        st.caption(order + found.panel.caption)
        if not source.found:
            show_details(found.paths)
