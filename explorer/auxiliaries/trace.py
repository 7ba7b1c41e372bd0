"""Why the groups are what they are: the ball's way through the graph, and the paths between two nodes."""

from dataclasses import replace

import streamlit as st

from engine.auxiliary import RULES, BallStep, bayes_ball, connection
from explorer.auxiliaries import marks, picture
from explorer.shell.binding import bound
from explorer.shell.settings import Setting
from explorer.shell.workspace import Workspace
from explorer.text import plain
from explorer.widgets.canvas import Ball
from explorer.widgets.player import player

START = Setting("aux.start", "", with_graph=True)
STEP = Setting("aux.step", 0, low=0, with_graph=True)
FIRST = Setting("aux.first", "", with_graph=True)
SECOND = Setting("aux.second", "", with_graph=True)
PATH = Setting("aux.path", 0, low=0, with_graph=True)

# The timeline has room for one sign a step, and not for a word.
_MOVES = {
    "drop": ("●", "Dropped", "grey"),
    "pass": ("→", "Passes", "green"),
    "bounce": ("←", "Bounces", "orange"),
    "blocked": ("×", "Blocked", "red"),
    "repeat": ("=", "Been here before", "grey"),
    "done": ("■", "Done", "blue"),
}
_HEIGHT = 420
_MOST_PILLS = 12
MOST_BALL_EDGES = 1_000
"""Each step holds all the edges walked before it, so memory grows as their square."""


def show_ball(current: Workspace) -> None:
    graph, given, free = current.graph, marks.shown(current), _free(current)
    if len(graph.edges) + 2 * len(graph.bidirected) > MOST_BALL_EDGES:
        st.info(f"The ball is traced on up to {MOST_BALL_EDGES:,} edges. Here, use “Paths between two nodes”.")
        return
    left, right = st.columns([11, 10], gap="medium")
    with right:
        _given(current)
        if not free:
            st.info("Every node is given. Take one out of the auxiliaries to drop the ball on it.")
            return
        start = _node_menu("Drop the ball on", free, START)
    steps = bayes_ball(graph, start, given)

    def drop(node: str) -> None:
        if _is_free(current, node):
            START.set(node)
            STEP.reset()

    with left:
        st.caption(
            "Click a node to drop the ball on it. The nodes that it reaches depend on that node; the rest do not."
        )
        place = st.container()
        signs = [replace(step, phase=_MOVES[step.move][0]) for step in steps]
        step = steps[player(signs, STEP, phases={sign: (title, hue) for sign, title, hue in _MOVES.values()})]
        st.caption(" · ".join(f"{sign} {title.lower()}" for sign, title, _ in _MOVES.values()))
    with place:
        picture.draw(
            graph,
            given,
            key="auxiliaries",
            on_click=drop,
            height=_HEIGHT,
            lit=step.reached,
            lit_means="reached",
            path=step.changed_edges,
            walked=step.walked,
            ball=Ball(step.node, step.came_from) if step.node else None,
        )
    with right:
        (st.success if step.move == "done" else st.info)(plain(step.why))
        _rules(step)


def show_paths(current: Workspace) -> None:
    graph, given, free = current.graph, marks.shown(current), _free(current)
    left, right = st.columns([11, 10], gap="medium")
    with right:
        _given(current)
        if len(free) < 2:
            st.info("Two nodes are needed that are not given. Take some out of the auxiliaries, or draw more.")
            return
        with st.container(horizontal=True):
            first = _node_menu("Between", free, FIRST)
            others = [name for name in free if name != first]
            second = _node_menu("and", others, SECOND)
        found = connection(graph, first, second, given)
        (st.success if found.separated else st.warning)(plain(found.why))
        path = None
        if found.paths:
            numbers = range(len(found.paths))
            path = found.paths[
                st.radio(
                    "The shortest paths (there are more)"
                    if found.more
                    else "Paths"
                    if found.separated
                    else "Open path",
                    numbers,
                    format_func=lambda number: plain(found.paths[number].text),
                    captions=[plain(path.why) for path in found.paths],
                    **PATH.bind(among=numbers),
                )
            ]
        st.caption("A **collider** is a node where two arrows of a path meet head to head: a → m ← b.")

    def pick(node: str) -> None:
        latest = SECOND.value if SECOND.value in free and SECOND.value != FIRST.value else second
        if _is_free(current, node) and node != latest:
            FIRST.set(latest)
            SECOND.set(node)
            PATH.reset()

    with left:
        st.caption("Click two nodes, one after the other, to see an open path between them, or what blocks them.")
        picture.draw(
            graph,
            given,
            key="auxiliaries",
            on_click=pick,
            lit=path.blockers if path and path.blockers else (first, second),
            lit_means="blocks the path" if path and path.blockers else "the two nodes",
            path=path.edges if path else (),
            faded=set(found.graph.nodes) - {first, second, *(path.nodes if path else ())},
        )


def _node_menu(label: str, names: list[str], setting: Setting[str]) -> str:
    """A menu for a setting that a click on the graph also changes."""
    shown = setting.value if setting.value in names else names[0]

    def keep(name: str) -> None:
        setting.set(name)
        STEP.reset()
        PATH.reset()

    st.selectbox(label, names, **bound(setting.name, shown, keep))
    return shown


def _free(current: Workspace) -> list[str]:
    """The nodes that are not given, the unobserved ones first."""
    given = marks.shown(current)
    return [*current.graph.latents, *(name for name in current.graph.measured if name not in given)]


def _is_free(current: Workspace, node: str) -> bool:
    if node in _free(current):
        return True
    st.toast(plain(f"{node} is given, so it is held fixed. Pick another node, or take it out of the auxiliaries."))
    return False


def _given(current: Workspace) -> None:
    observed = current.graph.measured
    if not observed:
        st.caption("Nothing is given, as no node is marked as observed.")
        return

    def keep(names: list[str]) -> None:
        marks.choose(current, names)
        STEP.reset()
        PATH.reset()

    label, tie = "Given (the auxiliaries)", bound("aux.given", list(marks.shown(current)), keep)
    if len(observed) <= _MOST_PILLS:
        st.pills(label, observed, selection_mode="multi", format_func=plain, **tie)
    else:
        st.multiselect(label, observed, **tie)


def _rules(step: BallStep) -> None:
    lines = [f"**▶ {rule.text}**" if rule.text == step.rule else f":gray[{rule.text}]" for rule in RULES.values()]
    st.markdown("**The four rules of Bayes-ball**\n" + "".join(f"\n{n}. {line}" for n, line in enumerate(lines, 1)))
