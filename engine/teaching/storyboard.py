"""The steps of a search as panels of a figure, and the true names of the latents that it found."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from engine.core.errors import InputError
from engine.core.graph import Graph, Point, fresh_names
from engine.core.metrics import compare
from engine.formats import Panel
from engine.polingam import Claims, Discovery, renamed
from engine.sem import fit

PHASE_TITLES = {
    "start": "Start",
    "I": "Phase I",
    "II": "Phase II",
    "III": "Phase III",
    "roots": "Root check",
    "refine": "Refinement",
    "done": "Result",
}


def linked_matching(graph: Graph, reference: Graph) -> dict[str, str]:
    """The matched latents, less those that share no edge with their match."""
    comparison = compare(graph, reference)
    linked = {name for edge in comparison.right for name in edge}
    return {name: twin for name, twin in comparison.matching.items() if name in linked and name in graph.latents}


def with_true_names(found: Discovery, truth: Graph) -> Discovery:
    """Call each latent by the name of the true one that it stands for. A second copy of L2 is L2′.

    This is done when the search is over, so the truth has no part in it.
    """
    truth = truth.expanded()
    companions: dict[str, set[str]] = {}
    for step in found.steps:
        for name in step.graph.latents:
            companions.setdefault(name, set()).update(step.graph.latents)
    names = linked_matching(found.graph, truth)
    spare = fresh_names("N", {*truth.nodes, *found.graph.measured})
    for graph in (step.graph for step in found.steps):
        new = [name for name in graph.latents if name not in names]
        matching = linked_matching(graph, truth) if new else {}
        for name in new:
            alone = graph.without(
                other for other in graph.latents if other != name and other not in graph.children(name)
            )
            twin = matching.get(name) or linked_matching(alone, truth).get(name)
            taken = {*graph.measured, *(names.get(other) for other in companions[name])}
            copies = (f"{twin}{'′' * count}" for count in itertools.count())
            names[name] = next(copy for copy in copies if copy not in taken) if twin else next(spare)
    return renamed(found, names)


def step_panel(
    found: Discovery,
    index: int,
    *,
    places: Mapping[str, Point] | None = None,
    labels: Mapping[str, str] | None = None,
    weights: bool = False,
    captions: bool = True,
) -> Panel:
    """One step. `weights` are standardised, from a fit of that step's graph to the rows."""
    step = found.steps[index]
    values = {}
    if weights and found.frame is None:
        raise InputError("Exact tests have no rows to estimate weights from. Use samples or a table.")
    if weights and found.frame is not None and step.graph.edges:
        fitted = fit(step.graph, found.frame)
        values = {edge: f"{weight:.2f}" for edge, weight in (fitted.correlations | fitted.weights).items()}
    return Panel(
        step.graph.replace(positions=places or {}),
        undetermined=Claims.of(found).leanings if step.action in ("orient", "done") else (),
        weights=values,
        labels=labels or {},
        active={name for unit in step.active_after for name in unit.members} if step.phase != "done" else (),
        changed={*step.changed_nodes, *step.changed_edges},
        ghosts=found.assumed,
        groups=[unit.members for unit in dict.fromkeys(step.units) if unit.size > 1],
        title=f"Step {index}: {PHASE_TITLES[step.phase]}" * captions,
        caption=step.why * captions,
    )


def phase_panels(found: Discovery, **looks: Any) -> list[Panel]:
    """A picture for each phase that did something, with all that it changed. `looks` are those of `step_panel`."""
    shown = []
    runs = itertools.groupby(enumerate(found.steps), lambda pair: (pair[1].phase, pair[1].iteration))
    for (phase, iteration), run in runs:
        indices, steps = zip(*run, strict=True)
        if any(step.action != "nothing" for step in steps):
            title = PHASE_TITLES[phase] + f", iteration {iteration}" * (phase in ("I", "II", "III"))
            changed = {part for step in steps for part in (*step.changed_nodes, *step.changed_edges)}
            shown.append(replace(step_panel(found, indices[-1], **looks), changed=changed, title=title, caption=""))
    return shown
