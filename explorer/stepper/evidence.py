"""A step's tests as assets/evidence.js shows them: on samples a scatter, under the oracle a cut."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from engine.gin import OracleTest
from engine.gin.base import GinResult
from engine.polingam import DiscoveryStep
from engine.polingam.steps import Evidence
from explorer.stepper.run import Run

POINTS = 900
_ROWS = 4000
_BINS = 5


def evidence(run: Run, step: DiscoveryStep, *, truth: bool) -> list[dict[str, Any]]:
    """The deciding tests, then the rivals. With `truth`, each says whether the exact oracle disagrees."""
    oracle = OracleTest(run.truth) if truth and run.truth is not None and run.request.sampling else None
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
    assert run.found.frame is not None
    relation = "≥" if test.holds else "<"
    return entry | {
        "p": _p_value(test.p_value),
        "against": f"{relation} α = {run.request.alpha:g}" if test.holds == (test.p_value >= run.request.alpha) else "",
        "omega": [f"{weight:.3g}" for weight in test.omega],
        "scatter": scatter(run.found.frame, test),
    }


def scatter(frame: pd.DataFrame, test: GinResult) -> dict[str, Any]:
    """The residual against the column of Z that it depends on most, both as ranks from 0 to 999.

    Heavy tails make even independent values look related, whereas their ranks fill a square evenly.
    """
    rows = frame.iloc[:: -(-len(frame) // _ROWS)]
    residual = _ranks(rows[list(test.y)].to_numpy() @ test.omega)
    ranks = {name: _ranks(rows[name].to_numpy()) for name in test.z}
    column = max(ranks, key=lambda name: _unevenness(ranks[name], residual))
    shown = slice(None, None, -(-len(rows) // POINTS))
    return {"column": column, "x": ranks[column][shown].tolist(), "y": residual[shown].tolist()}


def _ranks(values: NDArray[np.float64]) -> NDArray[np.int64]:
    return ((rankdata(values) - 0.5) * 1000 / len(values)).astype(np.int64)


def _unevenness(x: NDArray[np.int64], y: NDArray[np.int64]) -> float:
    """Pearson's χ² on a coarse grid."""
    counts = np.bincount(x * _BINS // 1000 * _BINS + y * _BINS // 1000, minlength=_BINS**2).reshape(_BINS, _BINS)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(x)
    return float(((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum())


def _p_value(p: float) -> str:
    return "p < 10⁻¹²" if p < 1e-12 else f"p = {p:.2f}" if p >= 0.1 else f"p = {p:.2g}"
