"""The learner's own leaf, cluster and merge on the lesson's table, each beside the graph that she has so far."""

from typing import Any

import streamlit as st
from cachetools.func import lru_cache

from engine.gin import sample_test
from engine.polingam import DiscoveryStep, Move, Ruling, drive, judge, renamed
from explorer.learn import mixes
from explorer.learn.lesson import Turn
from explorer.widgets.canvas import EdgeStyle, NodeStyle, canvas

_LATENTS = {"L1": "Focus", "L2": "H1", "L3": "H2"}
_PLAN = (
    ("leaf", "Grade", "Recall"),
    ("cluster", "Reading", "Puzzles", "Recall"),
    ("cluster", "Pulse", "Cortisol"),
    ("cluster", "Worry", "Focus"),
    ("merge", "H1", "H2"),
)
_AT = {"leaf": 0, "cluster": 1, "merge": 4}
"""The step of the plan after which each is asked for."""
_PLACES = {
    **{name: (110 * at, 110) for at, name in enumerate(("Pulse", "Cortisol", "Worry", "Reading", "Puzzles", "Recall"))},
    **{"Grade": (690, 110), "Workload": (-90, 0), "H1": (55, 0), "H2": (220, 0), "Focus": (440, 25)},
}


@lru_cache(maxsize=1)
def steps() -> tuple[DiscoveryStep, ...]:
    """The run in which the plan's moves are made one after another."""
    made: list[tuple[int, Move]] = []
    found = drive(mixes.table()).steps
    for at, words in enumerate(_PLAN):
        made.append((at, move_of(words, found[at])))
        found = renamed(drive(mixes.table(), made), _LATENTS).steps
    return found[: len(_PLAN) + 1]


def move_of(words: tuple[str, ...], step: DiscoveryStep) -> Move:
    units = {unit.label: unit for unit in step.active_after}
    return Move.of(words[0], [units[name] for name in words[1:]])  # type: ignore[arg-type]


def before(kind: str) -> DiscoveryStep:
    return steps()[_AT[kind]]


@lru_cache(maxsize=32)
def ruling(words: tuple[str, ...]) -> Ruling:
    step = before(words[0])
    return judge(sample_test("fast", mixes.table(), None), step.active_after, move_of(words, step))


@lru_cache(maxsize=32)
def tested(words: tuple[str, ...]) -> dict[str, Any]:
    """The test of a move, with Z and Y as its phase takes them."""
    active, test = before(words[0]).active_after, ruling(words).tests[0].test
    labels = {name: f"{name} (for {unit.label})" for unit in active if unit.latent for name in (*unit.a, *unit.b)}
    target, helper = move_of(words, before(words[0])).units
    return mixes.figure(mixes.table(), mixes.Trial("", target, helper, test.z, labels=labels), height=205)


def show(kind: str, turn: Turn) -> None:
    option = turn.option
    made = bool(option and option.right and turn.told)
    step = steps()[_AT[kind] + made]
    active = {name for unit in step.active_after for name in unit.members}
    lit = step.changed_nodes if made else option.move if option else ()
    names = {"H1": "Stress"} if made else {}
    tags = {name: f"for {unit.label}" for unit in step.active_after if unit.latent for name in (*unit.a, *unit.b)}
    tags = tags if kind == "merge" and not made else {}
    nodes = {
        name: NodeStyle(active=name in active, changed=name in lit, label=names.get(name), badge=tags.get(name, ""))
        for name in step.graph.nodes
    }
    canvas(
        step.graph,
        key="learn-so-far",
        height=240 if kind == "merge" else 190,
        positions=_PLACES,
        rigid=True,
        nodes=nodes,
        edges=dict.fromkeys(step.changed_edges if made else (), EdgeStyle(changed=True)),
        legend=[("active", "active"), ("changed", "this move"), *[("latent", "latent")] * bool(step.graph.latents)],
    )
    if option is None:
        st.container(border=True, height=330, vertical_alignment="center").markdown(
            ":gray[Make your prediction on the left, and its test appears here.]", text_alignment="center"
        )
    else:
        mixes.show(turn, kind, tested(option.move))
