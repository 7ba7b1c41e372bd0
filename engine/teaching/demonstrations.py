"""Small experiments with known answers, for the figures that teach the methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2

from engine.core.arrays import Array
from engine.core.graph import Edge, Graph
from engine.gin.sample import DEFAULT_ALPHA
from engine.simulation.linear import simulate

__all__ = ["ROWS", "held_fixed", "sample", "shares_left", "sweep", "turned"]

ROWS = 2000
ALPHA = DEFAULT_ALPHA
_SIZES = tuple(step / 50 for step in range(101))


def sample(
    weights: Mapping[Edge, float],
    *,
    noise: str = "uniform",
    scales: Mapping[str, float] | None = None,
    rows: int = ROWS,
    seed: int = 0,
) -> pd.DataFrame:
    """Every node of a linear model with these weights, hidden ones too. Noise has spread 1 unless `scales` says."""
    graph = Graph(edges=weights)
    frame = simulate(Graph(graph.nodes), rows, noise=noise, seed=seed)
    for name in graph.order:
        causes = sum(weights[parent, name] * frame[parent] for parent in graph.parents(name))
        frame[name] = (scales or {}).get(name, 1) * frame[name] + causes
    return frame


@dataclass(frozen=True)
class Sweep:
    """How much `target - ω·helper` depends on each of some columns, for each ω."""

    omegas: Array
    dependence: Array
    """A row for each column: the test statistic over its critical value. Independence is rejected above 1."""

    @property
    def passes(self) -> bool:
        return bool(self.dependence.max(axis=0).min() <= 1)


def sweep(frame: pd.DataFrame, target: str, helper: str, z: Sequence[str], sizes: Sequence[float] = _SIZES) -> Sweep:
    """Do by hand what the GIN test does at once: try an ω of each size, and test the mix against each of `z`.

    Independent variables have uncorrelated features, so the squared cross-moments of their whitened features, times
    the number of rows, are χ².
    """
    kept, removed = frame[target].to_numpy(), frame[helper].to_numpy()
    omegas = np.copysign(sizes, frame[target].corr(frame[helper])) + 0.0
    of_z = np.stack([_features(frame[name].to_numpy()) for name in z])
    statistics = [np.square(_features(kept - omega * removed).T @ of_z).sum(axis=(1, 2)) for omega in omegas]
    return Sweep(omegas, len(frame) * np.transpose(statistics) / chi2.isf(ALPHA, of_z.shape[2] ** 2))


def _features(values: Array) -> Array:
    """Orthonormal columns that span a few smooth functions of `values`, less their means."""
    x = (values - values.mean()) / values.std()
    features = np.column_stack([x, np.cos(x), np.sin(x), np.cos(2 * x), np.sin(2 * x)])
    return np.linalg.qr(features - features.mean(axis=0))[0]


def shares_left(frame: pd.DataFrame, mix: Mapping[str, float], causes: Sequence[str]) -> dict[str, float]:
    """The share of the variance of a weighted sum of columns that each of these independent causes explains."""
    mixed = frame[list(mix)] @ np.array(list(mix.values()))
    return {cause: float(mixed.corr(frame[cause]) ** 2) for cause in causes}


def turned(recordings: pd.DataFrame, degrees: float) -> Array:
    """Two uncorrelated blends of two columns. Every such pair is one of these, up to order, sign and scale."""
    centred = (recordings - recordings.mean()).to_numpy()
    variances, axes = np.linalg.eigh(np.cov(centred.T))
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    blends: Array = centred @ (axes / np.sqrt(variances)) @ axes.T @ np.array([[cos, -sin], [sin, cos]])
    return blends


def held_fixed(frame: pd.DataFrame, given: Sequence[str]) -> pd.DataFrame:
    """What is left of each other column once `given` is regressed out.

    In a linear Gaussian model, this is how the columns vary among rows that share one value of `given`.
    """
    design = np.column_stack([np.ones(len(frame)), frame[list(given)]])
    rest = frame.drop(columns=list(given))
    return rest - design @ np.linalg.lstsq(design, rest, rcond=None)[0]
