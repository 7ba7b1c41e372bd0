"""The "Effect" view: what happens to one variable if another is changed."""

from typing import Any

import streamlit as st

from engine.core import Edge
from engine.effects.estimates import Effect
from explorer.explore import effect_state, study
from explorer.explore.effect_state import Source, change, question
from explorer.explore.study import Answered, Survey, label
from explorer.explore.widgets import show_notes, titles
from explorer.shell.binding import bound
from explorer.shell.workspace import Dataset
from explorer.text import plain, plot_text
from explorer.widgets.canvas import canvas, roomy
from explorer.widgets.lit_paths import lit, show_details
from explorer.widgets.plots import plot


def show(table: Dataset, survey: Survey) -> None:
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    source = effect_state.source(table, survey)
    with controls:
        if source:
            _ends(table, source)
        keys, chosen = effect_state.sources(table), effect_state.source_key(table)
        st.selectbox(
            "By the graph of", keys, format_func=study.CARDS.__getitem__, width=200, **_tied(table, "source", chosen)
        )
    if not source:
        return
    asked = question(table)
    if not source.names.keys() >= {asked.cause, asked.outcome}:
        st.info("Choose a cause and an outcome, to see what changing the one would do to the other.")
        return
    with st.container(gap="xsmall"):
        if found := effect_state.answered(table, source):
            st.markdown(f"##### {plain(found.effect.sentence)}")
            _next_question(table, source, found.effect)
        _answers(table, source)
    if found:
        _evidence(table, found)


def _tied(table: Dataset, field: str, value: str | None) -> dict[str, Any]:
    return bound(f"explore.effect.{field}", value, lambda new: change(table, **{field: new or ""}), clearable=True)


def _ends(table: Dataset, source: Source) -> None:
    asked, graph = question(table), source.graph

    def called(key: str) -> str:
        name = source.names[key]
        return (
            f"{name} (behind {', '.join(titles(table, graph.children(name)))})"
            if name in graph.latents
            else label(table, name)
        )

    for field, title, key in (("cause", "If we change", asked.cause), ("outcome", "what happens to", asked.outcome)):
        tied = _tied(table, field, key if key in source.names else None)
        st.selectbox(title, list(source.names), None, called, placeholder=f"The {field}", width=330, **tied)
        if field == "cause" and (values := effect_state.values(table, key)):
            value = asked.value if asked.value in values[1:] else values[1]
            st.selectbox(plain(f"from {values[0]} to"), values[1:], width=200, **_tied(table, "value", value))


def _next_question(table: Dataset, source: Source, effect: Effect) -> None:
    asked, keys = question(table), {name: key for key, name in source.names.items()}
    pair = next((pair for pair in effect.questions if (keys[pair[0]], keys[pair[1]]) not in asked.unknown), None)
    if pair is None:
        return
    first, second = keys[pair[0]], keys[pair[1]]
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        ask = plain(f"Does {label(table, pair[0])} come before {label(table, pair[1])}?")
        st.markdown(
            f"**{ask}** The data cannot tell, and your answer would narrow the interval most.",
            width="content",
            help="To settle many at once, give a time order under Columns and settings.",
        )
        for text, fields in (
            ("Yes", {"before": (*asked.before, (first, second))}),
            ("No, after it", {"before": (*asked.before, (second, first))}),
            ("I do not know", {"unknown": (*asked.unknown, (first, second))}),
        ):
            st.button(text, on_click=change, args=(table,), kwargs=fields)


def _answers(table: Dataset, source: Source) -> None:
    """Each with a button that takes it back."""
    asked, names = question(table), source.names

    def forget(field: str, pair: Edge) -> None:
        change(table, **{field: tuple(other for other in getattr(question(table), field) if other != pair)})

    with st.container(horizontal=True, gap="small"):
        for field, text in (("before", "{} comes before {}"), ("unknown", "the order of {} and {} is unknown")):
            for number, (a, b) in enumerate(getattr(asked, field) if source.key in study.SEARCHES else ()):
                if a in names and b in names:
                    said = plain(f"You said: {text.format(names[a], names[b])}  ✕")
                    key = f"explore.effect.{field}.{number}"
                    st.button(said, key, "Take this back", forget, (field, (a, b)), type="tertiary")


def _evidence(table: Dataset, found: Answered) -> None:
    effect, paths = found.effect, found.paths
    left, right = st.columns(2, gap="medium")
    with left, st.container(gap="xsmall"):
        if len(effect.table):
            plot(forest(effect), key="explore.forest", height=76 + 30 * len(effect.table))
        show_notes(said for said in effect.warnings if said.code != "gaps-kept")
        parts = {
            "How was it found?": effect.basis,
            "Is it straight?": effect.linearity,
            "How fragile is it?": effect.fragility,
        }
        for title, text in parts.items():
            if text:
                st.markdown(f"**{'⚠ ' * (effect.bends and text == effect.linearity)}{title}** {plain(text)}")
    with right:
        positions, height = roomy(effect.graph, 620, 380, 460)
        looks = lit(effect.graph, paths.causal, paths.biasing, effect.undetermined)
        canvas(effect.graph, key="explore.effect", height=height, positions=positions, **looks)
        if found.source in study.SEARCHES:
            st.caption(
                "The search leaves out weak links, so the estimate relies on the order here, and on no absent link."
            )
        else:
            show_details(paths)


def forest(effect: Effect) -> dict[str, Any]:
    """The answer has filled squares, and what stands beside it for comparison has open circles."""
    rows = effect.table.rename(plot_text)
    texts = [effect.spelled(row) for row in effect.estimates.values()]
    bars = {"array": rows["upper"] - rows["estimate"], "arrayminus": rows["estimate"] - rows["lower"], "width": 0}
    points = {
        "x": rows["estimate"],
        "y": list(rows.index),
        "mode": "markers",
        "cliponaxis": False,
        "marker": {"symbol": ["circle-open" if aside else "square" for aside in rows["comparison"]], "size": 11},
        "error_x": bars,
        "text": texts,
        "hovertemplate": "%{text}<extra></extra>",
    }
    figures = [
        {"text": text, "x": 1, "xref": "paper", "xanchor": "left", "y": title, "showarrow": False}
        for title, text in zip(rows.index, texts, strict=True)
    ]
    axis = {
        "rangemode": "tozero",
        "zerolinewidth": 2,
        "title": {"text": plot_text(f"Change in {effect.outcome}"), "standoff": 4},
    }
    return {
        "data": [points],
        "layout": {
            "xaxis": axis,
            "yaxis": {"type": "category", "range": [len(rows) - 0.5, -0.5], "showgrid": False, "ticklabelstandoff": 8},
            "annotations": figures,
            "margin": {"t": 24, "b": 46, "r": 12 + 7 * max(map(len, texts))},
        },
    }
