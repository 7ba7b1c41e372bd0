"""Choose what to compare, and run it: sets of auxiliaries, one more measurement, or the four methods."""

import itertools
from typing import Any

import streamlit as st

from engine import InputError
from engine.auxiliary import braced
from engine.crl import study
from explorer.auxiliaries import marks
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.binding import bound
from explorer.shell.settings import Setting
from explorer.train import board, controls, live, work
from explorer.train.board import Contest
from explorer.train.controls import Plan

JOB = "train.compare"
KINDS = {"sets": "Sets of auxiliaries", "measure": "One more measurement", "methods": "All four methods"}
MOST_OBSERVED = 4
"""With more observed sources than this, not every subset is offered."""
MOST_SETS = 2**MOST_OBSERVED - 1

KIND = Setting("train.kind", "sets", choices=tuple(KINDS))
SEEDS = Setting("train.seeds", 3, low=1, high=20)
SETS: Setting[list[Any]] = Setting("train.sets", [], with_graph=True)
MEASURE = Setting("train.measure", "", with_graph=True)

Names = tuple[str, ...]


def offer_measuring(source: str) -> None:
    """Set the Train page up to compare training with and without this source observed."""
    controls.VIEW.set("compare")
    KIND.set("measure")
    MEASURE.set(source)
    if controls.DATA.value == controls.OWN:
        controls.DATA.reset()


def show(plan: Plan) -> None:
    if plan.data == controls.OWN:
        st.info("A comparison scores runs against the true sources, which your table lacks. Pick generated data above.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = st.selectbox("Compare", KINDS, format_func=KINDS.__getitem__, width=220, **KIND.bind())
        st.number_input("Seeds", 1, int(SEEDS.high), width=120, help="Each draws new data.", **SEEDS.bind())
        contest = _contest(plan, kind)
    if (other := jobs.get(JOB)) and other.active and other.about != contest:
        live.elsewhere(other, other.about.title)
    job = jobs.get(JOB, about=contest)
    polling = job is not None and job.state in ("queued", "running")

    @st.fragment(run_every=jobs.pace(job, 0.7) if job and polling else None)
    def watch() -> None:
        if job is not None and polling != (job.state in ("queued", "running")):
            st.rerun()
        found = job.snapshots if job else []
        with st.container(horizontal=True, vertical_alignment="center"):
            if job is not None and job.active:
                live.buttons(job)
            else:
                if st.button("Start", type="primary", width=90):
                    _start(contest)
                runs = len(contest.variants) * len(contest.seeds)
                stopped = f"**Stopped early**, after {len(found)} of " if job and job.state != "done" else ""
                st.caption(f"{stopped}{runs} runs, each about as long as one under **One run**.")
        if job is not None and job.problem:
            jobs.watch(job)
        board.show(contest, found)

    watch()


def _start(contest: Contest) -> None:
    spec = Spec(work.compared, contest.graph, contest.variants, contest.seeds, contest.data, contest.rows)
    jobs.start(JOB, spec, title="Comparing", label=f"Comparison: {contest.title}", about=contest)
    st.rerun()


def _contest(plan: Plan, kind: str) -> Contest:
    """Draw this kind's own controls, and give what Start would run."""
    graph, about = plan.graph, controls.METHODS[plan.method]
    if kind == "sets":
        variants = study.by_auxiliaries(graph, _sets(plan))
        about += " · every observed source is regressed out of all, to be fair"
    elif kind == "measure":
        if len(graph.latents) < 2 or plan.data == study.PICTURES:
            raise InputError("This needs two or more hidden sources, and data other than pictures.")
        source = st.selectbox("If also observed", graph.latents, width=200, **MEASURE.bind(among=graph.latents))
        graph, variants = study.by_measuring(graph, source)
        about += f" · with and without {source} · conditional MCC is over the other sources"
    else:
        variants = {label: one | {"auxiliaries": plan.auxiliaries} for label, one in study.by_method().items()}
        about = f"given {', '.join(plan.auxiliaries)}"
    variants = {label: controls.options(one.get("method", plan.method)) | one for label, one in variants.items()}
    title = f"{plan.title} · {controls.DATA_TITLES[plan.data]} · {about}"
    seeds = tuple(range(plan.seed, plan.seed + SEEDS.value))
    return Contest(title, graph, variants, seeds, plan.data, plan.rows, by_groups=kind != "methods")


def _sets(plan: Plan) -> list[Names]:
    """The set in the Auxiliaries box, and those that the user sets against it."""
    observed, selection = tuple(sorted(plan.graph.measured)), marks.selection_of(plan.graph)
    if len(observed) == 1:
        raise InputError(
            "This graph has one observed source, so there is only one set. Try the collider example, with two."
        )
    saved = [
        tuple(name for name in observed if name in names) for names in SETS.value if isinstance(names, list) and names
    ]
    usual = [tuple(sorted(selection.selected)), observed]
    if len(observed) <= MOST_OBSERVED:
        offered = [names for size in range(len(observed)) for names in itertools.combinations(observed, size + 1)]
    else:
        offered = [*usual, *(tuple(sorted(choice.selected)) for choice in selection.ranking[:30]), *saved]

    def rivals(sets: list[Names]) -> list[Names]:
        return [names for names in dict.fromkeys(sets) if names and names != plan.auxiliaries][: MOST_SETS - 1]

    def keep(sets: list[Names]) -> None:
        SETS.set([list(names) for names in sets])

    chosen = rivals(saved) or rivals(usual) or rivals(offered)[:1]
    options = {braced(names): names for names in offered if names and names != plan.auxiliaries}
    st.multiselect(
        "Against the set in the Auxiliaries box",
        options,
        max_selections=MOST_SETS - 1,
        **bound("train.rivals", list(map(braced, chosen)), lambda labels: keep([options[label] for label in labels])),
    )
    if len(observed) <= MOST_OBSERVED:
        st.button("All subsets", on_click=keep, args=(offered,))
    else:
        hint = "Keeps the set in the Auxiliaries box on the board, so that you can put another in the box."
        st.button("Keep this set", help=hint, on_click=keep, args=([*chosen, plan.auxiliaries],))
    return [plan.auxiliaries, *chosen]
