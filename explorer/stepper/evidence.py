"""A step's tests as assets/evidence.js shows them: on samples a scatter, under the oracle a cut."""

from typing import Any

from engine.polingam import DiscoveryStep
from engine.polingam.steps import Evidence
from explorer.stepper.run import Run


def evidence(run: Run, step: DiscoveryStep, *, truth: bool) -> list[dict[str, Any]]:
    """The deciding tests, then the rivals. With `truth`, each says whether the exact oracle disagrees."""
    oracle = run.oracle if truth and run.request.sampling else None
    return [
        _entry(run, step, item)
        | {"rival": rival, "wrong": oracle is not None and oracle.holds(item.test.z, item.test.y) != item.test.holds}
        for rival, items in ((False, step.tests), (True, step.rivals))
        for item in items
    ]


def _entry(run: Run, step: DiscoveryStep, item: Evidence) -> dict[str, Any]:
    test = item.test
    stands_for = {name: unit.label for unit in step.active_before if unit.latent for name in (*unit.a, *unit.b)}
    entry: dict[str, Any] = {
        "claim": item.claim,
        "holds": bool(test.holds),
        "z": [[name, stands_for.get(name)] for name in test.z],
        "y": [[name, stands_for.get(name)] for name in test.y],
    }
    if test.cut is not None:
        # The oracle speaks of the true graph, whose latents have other names here, or none yet.
        here = {run.stage.twins.get(name): name for name in step.graph.nodes}
        return entry | {"cut": [[here.get(name), here.get(name) not in step.graph.measured] for name in test.cut]}
    assert run.scatters is not None
    relation = "≥" if test.holds else "<"
    return entry | {
        "p": _p_value(test.p_value),
        "against": f"{relation} α = {run.request.alpha:g}" if test.holds == (test.p_value >= run.request.alpha) else "",
        "doubtful": bool(test.doubtful),
        "omega": [f"{weight:.3g}" for weight in test.omega],
        "scatter": run.scatters.of(test),
    }


def _p_value(p: float) -> str:
    return "p < 10⁻¹²" if p < 1e-12 else f"p = {p:.2f}" if p >= 0.1 else f"p = {p:.2g}"
