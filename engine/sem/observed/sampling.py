"""How one group's rows were sampled: with survey weights, in clusters, both or neither.

Estimates take the weights. Robust errors rest on each row's score, which is weighted and then summed over its cluster.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from engine.core.arrays import Array, Indices
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError

_FEW_CLUSTERS = 20
"""With fewer, cluster-robust errors are too small (Cameron and Miller 2015)."""


@dataclass(frozen=True, eq=False)
class Sampling:
    weights: Array | None = None
    clusters: Indices | None = None

    def of_rows(self, rows: Indices) -> "Sampling":
        """As in lavaan, the weights are scaled to sum to the number of rows."""
        weights = None if self.weights is None else self.weights[rows] / self.weights[rows].mean()
        return Sampling(weights, None if self.clusters is None else np.unique(self.clusters[rows], False, True)[1])

    @property
    def simple(self) -> bool:
        return self.weights is None and self.clusters is None

    def each(self, rows: int) -> Array:
        """The weights of so many rows."""
        return np.ones(rows) if self.weights is None else self.weights

    def mean(self, values: Array) -> Array:
        """Of each column, gaps aside."""
        weights = self.each(len(values))
        return weights @ np.nan_to_num(values) / (weights @ ~np.isnan(values))

    @cached_property
    def members(self) -> list[Indices]:
        """The rows of each cluster."""
        assert self.clusters is not None
        return np.split(np.argsort(self.clusters, kind="stable"), np.bincount(self.clusters).cumsum()[:-1])

    @property
    def correction(self) -> float:
        """For the number of clusters, by which a sum of their squared scores is multiplied."""
        return 1.0 if self.clusters is None else len(self.members) / (len(self.members) - 1)

    def totals(self, scores: Array, rows: Indices | slice = slice(None)) -> Array:
        """The sum over each cluster of the scores of these rows. Without clusters, the scores themselves."""
        if self.clusters is None:
            return scores
        cells = np.ones(len(scores)), (self.clusters[rows], np.arange(len(scores)))
        return np.asarray(sparse.csr_array(cells, (len(self.members), len(scores))) @ scores)

    def draw(self, rows: int, rng: np.random.Generator) -> Indices:
        """A bootstrap sample of so many rows, with their clusters whole."""
        if self.clusters is None:
            return rng.integers(rows, size=rows)
        return np.concatenate([self.members[at] for at in rng.integers(len(self.members), size=len(self.members))])

    def doubts(self, within: str) -> Iterator[Diagnostic]:
        if self.clusters is not None and (count := len(self.members)) < _FEW_CLUSTERS:
            if count < 2:
                raise InputError(f"All the rows{within} are in one cluster. Choose another cluster column, or none.")
            text = f"With only {count} clusters{within}, the standard errors are likely to be too small."
            yield Diagnostic(text, "few-clusters")
