"""Mark the nodes, see the groups, and compare the choice with all the others."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from engine.auxiliary import EXACT_LIMIT, Fault, Review, Selection, braced, measure_next, recoverable, review, spelled
from engine.core import and_list, counted
from explorer.auxiliaries import marks, picture
from explorer.service import Spec
from explorer.shell import jobs, navigation
from explorer.shell.workspace import Workspace
from explorer.text import plain, shown_errors
from explorer.train import comparison
from explorer.widgets.components import mount
from explorer.widgets.training import obstacle

MOST_FAULTS = 2
LARGE, LARGE_ROWS = 60, 20
"""For a graph with more nodes than the first, a table shows only this many rows, since a row may name every node."""
LONGEST_TEXT = 300
_LEAVING = "aux.leaving"


def show(current: Workspace) -> None:
    graph, given = current.graph, marks.shown(current)
    left, right = st.columns([11, 10], gap="medium")
    faults: Sequence[Fault] = ()
    hidden = marks.hidden(current)
    with right, shown_errors():
        selection = marks.selection_of(graph)
        if hidden:
            st.info(
                "Click the auxiliaries that you would use. Into which independent groups do the unobserved sources "
                "then fall? Would other auxiliaries give more?"
            )
        else:
            judged = review(graph, given, selection)
            faults = judged.faults[:MOST_FAULTS]
            show_review(judged)
            _subsets(current, selection, given)
    with left:
        st.caption(
            "Click a node to cycle it: **unobserved** (to be recovered) → **observed** → **auxiliary** "
            "(held fixed, so that the unobserved sources fall into independent groups)."
        )
        picture.draw(
            graph,
            given,
            key="auxiliaries",
            on_click=partial(marks.cycle, current),
            lit=[fault.node for fault in faults],
            lit_means="to blame",
            path=[edge for fault in faults for edge in fault.path.edges],
        )
    if len(graph.latents) > 1 and not hidden:
        with right:
            _prospects(current)


def show_review(judged: Review) -> None:
    """The groups, what they allow, and how the choice stands."""
    count = len(judged.groups)
    named = ", ".join(f"G{number} = {braced(group)}" for number, group in enumerate(judged.groups, 1))
    allowed = "; ".join(map(_cut, recoverable(judged.groups).split("; ")))
    st.markdown(f"**{counted(count, 'group')}:** {plain(_cut(named))}  \n{plain(allowed)}")
    sentences = [judged.why, *(fault.why for fault in judged.faults[:MOST_FAULTS])]
    {"best": st.success, "wasteful": st.info}.get(judged.verdict, st.warning)(plain(" ".join(map(_cut, sentences))))


def _cut(text: str) -> str:
    """Shorten a sentence that lists hundreds of nodes by cutting its middle, as its two ends say what the list is."""
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[: LONGEST_TEXT // 2].rpartition(' ')[0]} … {text[-LONGEST_TEXT // 2 :].partition(' ')[2]}"


def _subsets(current: Workspace, selection: Selection, given: tuple[str, ...]) -> None:
    for note in selection.notes:
        st.info(plain(note))
    if len(current.graph.nodes) > LARGE:
        selection = replace(selection, ranking=selection.ranking[:LARGE_ROWS], ties=selection.ties[: LARGE_ROWS - 1])
    rows = selection.marked()
    observed = len(selection.everything.selected)
    if len(rows) == 2**observed - 1:
        scope = "Every subset of the observed sources"
    else:
        total = f"{2**observed - 1:,}" if observed < 40 else f"2^{observed} − 1"
        scope = (
            f"The best {len(selection.ranking):,} {'of' if observed <= EXACT_LIMIT else 'tried among'} {total} subsets"
        )
    ties = f" {selection.tie_count:,} tied with the best." if selection.tie_count else ""
    st.caption(f"{scope}.{ties} Click a row to apply it, or a heading to sort.")
    _table(
        "subsets",
        ["Auxiliaries", "Size", "Groups", "Split", "Note"],
        [[braced(c.selected), len(c.selected), len(c.groups), spelled(c.groups), mark] for c, mark in rows],
        names=[choice.selected for choice, _ in rows],
        current=given,
        on_pick=partial(marks.choose, current),
    )


def _prospects(current: Workspace) -> None:
    graph = current.graph
    st.markdown("##### What should I measure next?")
    limit = LARGE_ROWS if len(graph.nodes) > LARGE else None
    prospects = jobs.compute("aux.prospects", Spec(measure_next, graph.bare(), limit=limit), title="Comparing")
    if not prospects:
        return
    first = prospects[0]
    if first.gain > 0:
        advice = f"Observing {first.source} too helps most: the others gain {counted(first.gain, 'group')}."
    elif first.freed:
        advice = f"Observing {first.source} too would let {and_list(first.freed, 12)} be recovered singly."
    else:
        advice = "No single further measurement splits the other sources more finely."
    caveat = "" if all(p.exact for p in prospects) else " Fewer auxiliaries than those shown may do."
    if len(prospects) < len(graph.latents):
        caveat += f" These are the best {len(prospects)} of {len(graph.latents):,}."
    trainable = not obstacle(graph)
    st.caption(plain(advice + caveat + " Click a row to compare training with and without it." * trainable))

    if st.session_state.pop(_LEAVING, False):
        navigation.go("train")

    def try_out(names: list[str]) -> None:
        comparison.offer_measuring(names[0])
        st.session_state[_LEAVING] = True  # a callback cannot switch pages

    _table(
        "prospects",
        ["If also observed", "Groups gained", "Newly single", "Auxiliaries", "The others split"],
        [
            [p.source, p.gain, ", ".join(p.freed), braced(p.choice.selected), spelled(p.choice.groups)]
            for p in prospects
        ],
        names=[(p.source,) for p in prospects],
        on_pick=try_out if trainable else None,
    )


def _table(
    key: str,
    headings: list[str],
    cells: list[list[Any]],
    *,
    names: list[tuple[str, ...]],
    on_pick: Callable[[list[str]], None] | None,
    current: tuple[str, ...] | None = None,
) -> None:
    """A sortable table. Picking a row gives `on_pick` that row's `names`."""
    rows = [
        {"cells": row, "names": held, "current": current is not None and set(held) == set(current)}
        for row, held in zip(cells, names, strict=True)
    ]
    data = {"headings": headings, "rows": rows, "pickable": on_pick is not None}
    mount("choices", key=key, data=data, on_event=lambda event: on_pick(event["names"]) if on_pick else None)
