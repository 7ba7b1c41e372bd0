"""GIN tests as assets/evidence.js shows them: a scatter plot on data, the separating set with exact tests, and any
noise that Y and Z share.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from engine import Graph
from engine.core import and_list
from engine.gin import GinResult
from engine.polingam import Evidence, Unit, leak
from explorer.stepper.overruling import offer
from explorer.stepper.picture import names_on_stage
from explorer.stepper.run import Run


def evidence(run: Run, index: int, *, truth: bool, rivals: bool) -> list[dict[str, Any]]:
    """The deciding tests and then the rival ones, or only the first. A test that the first mistake
    missed comes first.
    """
    step = run.found.steps[index]
    items = [*(("deciding", item) for item in step.tests), *(("rival", item) for item in step.rivals)]
    if truth and run.mistake and run.mistake.index == index and (missed := run.mistake.missed):
        with run.lock:
            item = replace(missed, test=run.test(missed.test.z, missed.test.y))
        items = [("missed", item), *(other for other in items if other[1].claim != item.claim)]
    # Every test of Phase II is about the units that were active as it began.
    same = (other for other in run.found.steps if (other.phase, other.iteration) == (step.phase, step.iteration))
    units = (next(same) if step.phase == "II" and not step.by_hand else step).active_before
    earlier = {"earlier": units != step.active_before}
    return [
        entry(run, step.graph, units, item, truth=truth) | earlier | {"role": role, "overrule": offer(run, step, item)}
        for role, item in (items if rivals else items[:1])
    ]


def entry(run: Run, graph: Graph, units: Sequence[Unit], item: Evidence, *, truth: bool) -> dict[str, Any]:
    """One test of these units, beside a picture of `graph`. With `truth`, it says whether the exact test disagrees."""
    test = item.test
    stands_for = {name: unit.label for unit in units if unit.latent for name in (*unit.a, *unit.b)}
    dictated = any({*one.z} == {*test.z} and {*one.y} == {*test.y} for one in run.request.steering.overrulings)
    oracle = run.oracle if truth or test.cut is not None else None
    shown: dict[str, Any] = {
        "claim": item.claim,
        "holds": bool(test.holds),
        "overruled": dictated,
        "wrong": oracle is not None and oracle.holds(test.z, test.y) != test.holds,
        "z": [[name, stands_for.get(name)] for name in test.z],
        "y": [[name, stands_for.get(name)] for name in test.y],
        "leak": oracle and _leak(run, graph, test),
    }
    if test.cut is not None:
        here = {run.stage.twins.get(name): name for name in graph.nodes}
        return shown | {"cut": [[here.get(name, name), name not in graph.measured] for name in test.cut]}
    assert run.scatters is not None
    relation = "≥" if test.holds else "<"
    return shown | {
        "p": _p_value(test.p_value),
        "against": f"{relation} α = {run.request.alpha:g}" if test.holds == (test.p_value >= run.request.alpha) else "",
        "doubtful": bool(test.doubtful),
        "mix": _mix(test),
        "scatter": run.scatters.of(test),
    }


def _leak(run: Run, graph: Graph, test: GinResult) -> dict[str, Any] | None:
    """The paths to highlight, and the nodes on them that the search has not found yet."""
    if run.truth is None or (lost := leak(run.truth, test.z, test.y)) is None:
        return None
    at = names_on_stage(run, run.truth, graph)
    called = {name: at[name] if at[name] in graph.nodes else name for name in run.truth.nodes}

    def path(names: Sequence[str]) -> str:
        return " → ".join(called[name] for name in names)

    cancelled = and_list([called[name] for name in lost.cancelled])
    source, tied = called[lost.source], called[lost.to_z[-1]]
    both = f"A mix cannot cancel the noises of both {source} and {cancelled}. If it cancels the latter, the noise of"
    start = both if cancelled else "The noise of"
    into_y = f"leaks into the mix along the olive path {path(lost.to_y)}" if lost.to_y[1:] else "is in the mix"
    into_z = f"{tied} carries it too, along {path(lost.to_z)}" if lost.to_z[1:] else f"{tied} is tested against"
    unfound = [name for name in dict.fromkeys((*lost.to_y, *lost.to_z)) if at[name] not in graph.nodes]
    return {
        "text": f"{start} {source} {into_y}. {into_z}, so the two are dependent.",
        "source": at[lost.source],
        "edges": [[at[a], at[b]] for route in (lost.to_y, lost.to_z) for a, b in itertools.pairwise(route)],
        "nodes": [[at[name], name, *run.stage.reference_places[name]] for name in unfound],
    }


def _mix(test: GinResult) -> str:
    """ωᵀY as the lesson writes it: the last column of Y, minus a multiple of each other column."""
    *helpers, target = zip(test.y, test.omega / (test.omega[-1] or 1), strict=True)
    terms = (f"{'−' if weight < 0 else '+'}\u00a0{abs(weight):.3g}\u00a0×\u00a0{name}" for name, weight in helpers)
    return " ".join([target[0], *terms])


def _p_value(p: float) -> str:
    return "p < 10⁻¹²" if p < 1e-12 else f"p = {p:.2f}" if p >= 0.1 else f"p = {p:.2g}"
