"""Choose what to compare, and run it: sets of auxiliaries, one more measurement, or the four methods."""

from typing import Any

import streamlit as st

from engine.auxiliary import braced
from engine.core import counted
from engine.crl import Comparison, contest
from engine.crl.contest import Entry
from explorer.auxiliaries import marks
from explorer.service import Job, Spec
from explorer.shell import jobs
from explorer.shell.binding import bound
from explorer.shell.settings import Setting
from explorer.text import plain
from explorer.train import board, controls, running, work
from explorer.train.controls import Plan
from explorer.train.results import OwnTable
from explorer.widgets.training import VIEW

JOB = "train.compare"
KINDS = {"sets": "Sets of auxiliaries", "measure": "One more measurement", "methods": "All four methods"}

KIND = Setting("train.kind", "sets", choices=tuple(KINDS))
SEEDS = Setting("train.seeds", 3, low=1, high=20)
SETS: Setting[list[Any]] = Setting("train.sets", [], with_graph=True)
MEASURE = Setting("train.measure", "", with_graph=True)


def offer_measuring(source: str) -> None:
    """Set the Train page up to compare training with and without this source observed."""
    VIEW.set("compare")
    KIND.set("measure")
    MEASURE.set(source)
    if controls.DATA.value == controls.OWN:
        controls.DATA.reset()


def show(plan: Plan, own: OwnTable | None) -> None:
    """Draw a comparison. The board reuses every earlier run on the same data, so Start does only the missing runs."""
    material = plan.material
    if material.kind == controls.OWN and own is None:
        st.caption("First say which columns hold what, above.")
        return
    can_measure = len(material.graph.latents) > 1 and (own is None or own.data.has_truth)
    possible = {"sets": len(material.graph.measured) > 1, "measure": can_measure, "methods": True}
    kinds = [kind for kind in KINDS if possible[kind]]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = st.selectbox("Compare", kinds, format_func=KINDS.__getitem__, width=260, **KIND.bind(among=kinds))
        hint = "Each starts the training anew" + ", on new data" * (own is None) + "."
        st.number_input("Seeds", 1, int(SEEDS.high), width=120, help=hint, **SEEDS.bind())
        entries = [
            entry.using(
                controls.options(entry.options.get("method", plan.options["method"])) | (own.options if own else {})
            )
            for entry in _entries(plan, kind)
        ]
    wanted = [(entry, seed) for seed in range(plan.seed, plan.seed + SEEDS.value) for entry in entries]

    def draw(job: Job[Any] | None) -> None:
        earlier = (run for one in jobs.history(JOB) if one.about == material for run in one.snapshots)
        done = {wanted.index((run.entry, run.seed)): run for run in earlier if (run.entry, run.seed) in wanted}
        missing = [run for place, run in enumerate(wanted) if place not in done]
        with st.container(horizontal=True, vertical_alignment="center"):
            if job is not None and job.active:
                running.buttons(job)
            elif missing:
                if st.button("Start", type="primary", width=90):
                    source = own.data if own else (material.graph, material.kind, material.rows)
                    label = f"Comparison: {material} · {KINDS[kind].lower()}"
                    jobs.start(
                        JOB, Spec(work.compared, source, missing), title="Comparing", label=label, about=material
                    )
                    st.rerun()
                st.caption(
                    f"{counted(len(missing), 'run')} to do" + f", beside the {len(done)} below" * bool(done) + "."
                )
        if job is not None and job.problem:
            jobs.watch(job)
        board.show(Comparison(entries, [done[place] for place in sorted(done)]), SEEDS.value)

    running.follow(JOB, material, draw, every=0.7)


def _entries(plan: Plan, kind: str) -> list[Entry]:
    """Draw this kind's own controls, and give its entries."""
    graph = plan.material.graph
    chosen = plan.auxiliaries or marks.selection_of(graph).selected
    if kind == "methods":
        return contest.of_methods(graph, chosen)
    if kind == "measure":
        source = st.selectbox("If also observed", graph.latents, width=200, **MEASURE.bind(among=graph.latents))
        return contest.of_measuring(graph, source)
    usual = contest.usual_sets(graph)
    saved = [
        tuple(sorted({*graph.measured}.intersection(map(str, names))))
        for names in SETS.value
        if isinstance(names, list)
    ]
    offered = {braced(names): names for names in (*usual, *saved) if names and names != chosen}
    starting = usual if len(usual) <= 3 else [usual[0], tuple(sorted(graph.measured))]
    rivals = [label for label, names in offered.items() if names in saved] or [
        label for label, names in offered.items() if names in starting
    ]
    st.multiselect(
        f"{plain(braced(chosen))} against",
        offered,
        max_selections=contest.MOST_SETS,
        **bound(
            "train.rivals", rivals[: contest.MOST_SETS], lambda labels: SETS.set([list(offered[one]) for one in labels])
        ),
    )
    return contest.of_sets(graph, [chosen, *(offered[label] for label in rivals[: contest.MOST_SETS])])
