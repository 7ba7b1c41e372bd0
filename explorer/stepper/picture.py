"""The graph of one step, with the truth laid over it on request."""

from dataclasses import replace
from typing import Any

from engine import Graph
from engine.core import Edge, fresh_names
from engine.polingam import Claims, DiscoveryStep
from explorer.stepper.run import Run
from explorer.widgets.canvas import EdgeStyle, Group, NodeStyle, claimed_legend, claimed_styles, frame_around, scene


def picture(run: Run, step: DiscoveryStep, *, truth: bool) -> dict[str, Any]:
    graph, places = step.graph, dict(run.stage.places)
    active = {name for unit in step.active_after for name in unit.members}
    labels = run.request.table.labels if run.request.table else {}
    nodes = {
        name: NodeStyle(
            active=name in active,
            changed=name in step.changed_nodes,
            ghost=name in run.found.assumed,
            tooltip="Assumed: no test could confirm it" if name in run.found.assumed else labels.get(name),
        )
        for name in graph.nodes
    }
    claimed = claimed_styles(Claims.of(run.found)) if step.action in ("orient", "done") else {}
    edges = {edge: replace(claimed.get(edge, EdgeStyle()), changed=edge in step.changed_edges) for edge in graph.edges}
    groups = [Group(unit.members) for unit in dict.fromkeys(step.units) if unit.size > 1]

    if truth and run.truth is not None:
        shown = names_on_stage(run, run.truth, graph)
        ghosts = {shown[name]: name for name in run.truth.nodes if shown[name] not in nodes}
        for ghost, name in ghosts.items():
            nodes[ghost] = NodeStyle(ghost=True, label=name, tooltip=f"{name} of the true graph: not found here")
            places[ghost] = run.stage.reference_places[name]
        graph = graph.replace(latents=[*graph.latents, *ghosts])
        edges = _judged(edges, [(shown[tail], shown[head]) for tail, head in run.truth.edges])

    legend = _legend(run, truth)
    drawn = scene(graph, height="100%", nodes=nodes, edges=edges, groups=groups, positions=places, legend=legend)
    return drawn | _whole_stage(run) | {"clickable": True, "renamable": list(step.graph.latents)}


def _legend(run: Run, truth: bool) -> list[tuple[str, str]]:
    """The same at every step: a legend that wrapped differently would resize the canvas."""
    legend = [("measured", "measured"), ("latent", "latent"), ("active", "active"), ("changed", "this step")]
    legend += [("unit", "one unit")] * any(unit.size > 1 for step in run.found.steps for unit in step.units)
    legend += claimed_legend(Claims.of(run.found))
    legend += [("ghost", "assumed")] * bool(run.found.assumed)
    if truth and run.truth is not None:
        legend += [("right", "right"), ("missing", "true, not found"), ("extra", "✕ wrong")]
    return legend


def names_on_stage(run: Run, truth: Graph, graph: Graph) -> dict[str, str]:
    """Each true node's name in this picture: that of the found node that matches it, or a spare name if none does."""
    spare = dict(zip(truth.nodes, fresh_names("?", run.stage.places), strict=False))
    return spare | {run.stage.twins[name]: name for name in graph.nodes if name in run.stage.twins}


def _judged(edges: dict[Edge, EdgeStyle], true_edges: list[Edge]) -> dict[Edge, EdgeStyle]:
    right = set(true_edges)
    found = {edge: replace(style, verdict="right" if edge in right else "extra") for edge, style in edges.items()}
    return dict.fromkeys(true_edges, EdgeStyle(verdict="missing")) | found


def _whole_stage(run: Run) -> dict[str, Any]:
    """The view's frame, which is the same at every step and whether or not the truth is shown."""
    return frame_around([*run.stage.places.values(), *run.stage.reference_places.values()])
