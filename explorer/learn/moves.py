"""The learner's own leaves, cluster and merge on the lesson's table, each beside the graph found so far."""

from typing import Any, NamedTuple

import streamlit as st
from cachetools.func import lru_cache

from engine.gin import sample_test
from engine.polingam import Discovery, DiscoveryStep, Move, Ruling, drive, judge, renamed
from explorer.learn import mixes
from explorer.learn.lesson import Turn
from explorer.widgets.canvas import EdgeStyle, NodeStyle, canvas

Words = tuple[str, ...]
"""A move's kind and its units. A cluster ends in the name of its latent."""

_GRADE = ("leaf", "Grade", "Recall")
_FOCUS = ("cluster", "Reading", "Puzzles", "Recall", "Focus")
_STRESS = ("cluster", "Pulse", "Cortisol", "Worry", "Stress")
_TWICE = (("cluster", "Pulse", "Cortisol", "H1"), ("cluster", "Worry", "Focus", "H2"))


class Scene(NamedTuple):
    before: tuple[Words, ...]
    after: tuple[Words, ...]
    """What the right answer adds to the graph."""


SCENES = {
    "leaves": Scene((), (_GRADE,)),
    "clusters": Scene((_GRADE,), (_FOCUS, _STRESS)),
    "surrogates": Scene((_GRADE, _FOCUS, _STRESS), (("leaf", "Focus", "Stress"),)),
    "overlaps": Scene((_GRADE, _FOCUS, *_TWICE), (("merge", "H1", "H2"),)),
}
_PLACES = {
    **{name: (130 * at, 110) for at, name in enumerate(("Pulse", "Cortisol", "Worry", "Reading", "Puzzles", "Recall"))},
    **{
        "Grade": (800, 110),
        "Workload": (-70, 0),
        "Stress": (130, 0),
        "H1": (65, 0),
        "H2": (260, 0),
        "Focus": (520, 25),
    },
}


@lru_cache(maxsize=32)
def _driven(plan: tuple[Words, ...]) -> Discovery:
    moves = [_move(words[:-1] if words[0] == "cluster" else words, after(plan[:at])) for at, words in enumerate(plan)]
    names = [words[-1] for words in plan if words[0] == "cluster"]
    return renamed(drive(mixes.table(), enumerate(moves)), {f"L{at}": name for at, name in enumerate(names, 1)})


def after(plan: tuple[Words, ...]) -> DiscoveryStep:
    """The search, with these moves made one after another."""
    return _driven(plan).steps[len(plan)]


def _move(words: Words, step: DiscoveryStep) -> Move:
    units = {unit.label: unit for unit in step.active_after}
    return Move.of(words[0], [units[name] for name in words[1:]])  # type: ignore[arg-type]


@lru_cache(maxsize=32)
def ruling(stop: str, words: Words) -> Ruling:
    step = after(SCENES[stop].before)
    return judge(sample_test("fast", mixes.table(), None), step.active_after, _move(words, step))


@lru_cache(maxsize=32)
def tested(stop: str, words: Words) -> dict[str, Any]:
    """The test of a move, with Z and Y as its phase takes them."""
    step = after(SCENES[stop].before)
    labels = {name: f"{name} (for {u.label})" for u in step.active_after if u.latent for name in (*u.a, *u.b)}
    target, helper = _move(words, step).units
    trial = mixes.Trial("", target, helper, ruling(stop, words).tests[0].test.z, labels=labels)
    return mixes.figure(mixes.table(), trial, height=205)


def show(stop: str, turn: Turn) -> None:
    scene, option = SCENES[stop], turn.option
    start = after(scene.before)
    made = bool(option and option.right and turn.told)
    step = after(scene.before + scene.after) if made else start
    active = {name for unit in step.active_after for name in unit.members}
    latents = [unit for unit in start.active_after if unit.latent]
    tags = {unit.b[0]: "mixed" for unit in latents} | {unit.a[0]: "tested" for unit in latents}
    lit, names = option.move if option else (), {"H1": "H1 = H2 = Stress"} if made else {}
    canvas(
        step.graph,
        key="learn-so-far",
        height=240 if tags else 190,
        positions=_PLACES,
        rigid=True,
        nodes={
            name: NodeStyle(active=name in active, changed=name in lit, label=names.get(name), badge=tags.get(name, ""))
            for name in step.graph.nodes
        },
        edges=dict.fromkeys(set(step.graph.edges) - set(start.graph.edges), EdgeStyle(changed=True)),
        legend=[("active", "active"), ("changed", "your choice"), *[("latent", "latent")] * bool(step.graph.latents)],
    )
    if option is None:
        st.container(border=True, height=310, vertical_alignment="center").markdown(
            ":gray[Make your prediction on the left, and its test appears here.]", text_alignment="center"
        )
    else:
        mixes.show(turn, stop, tested(stop, option.move))
