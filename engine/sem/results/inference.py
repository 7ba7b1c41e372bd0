"""How sure a solution is: the covariance of its estimates, and χ² corrected for data that are not normal.

ML takes the expected information, and the observed one with gaps. MLR takes Huber-White errors and the Yuan-Bentler
test. WLSMV takes sandwich errors and the scaled and shifted test. With weights or clusters, ML becomes MLR. All are as
lavaan has them by default.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Array
from engine.sem.fitter.blocks import Arrowhead
from engine.sem.fitter.normal import NormalLoss
from engine.sem.fitter.point import ModelPoint
from engine.sem.fitter.weighted import WeightedLoss, WeightedPoint


class Scaled(NamedTuple):
    """A statistic T becomes T / factor + shift."""

    factor: float
    shift: float = 0.0

    def __call__(self, statistic: float) -> float:
        return statistic / self.factor + self.shift


def scaled_and_shifted(df: int, trace: float, squares: float) -> Scaled:
    """Give a weighted sum of χ² variables the mean and variance of a χ² (Asparouhov and Muthén 2010)."""
    if df <= 0 or squares <= 0:
        return Scaled(math.nan)
    factor = math.sqrt(squares / df)
    return Scaled(factor, df - trace / factor)


class Inference:
    """A gradient is along a group's open directions: its own, and then the shared ones."""

    def __init__(self, point: ModelPoint, estimator: str, observed: bool) -> None:
        """`observed` says whether the errors rest on the observed information, or on the expected one."""
        self.point, self.estimator = point, estimator
        self.root, self._flat, _ = point.matrix("expected").axes()
        """Along each axis of `root` the expected information is 1."""
        self.unseen, self._axes, self.definite = self._flat.size, self.root, True
        if observed:
            turned, lost, positive = point.matrix("observed").along(self.root).axes()
            self._axes, self.definite = self.root.then(turned), positive and not lost.size

    def moves(self, group: int) -> tuple[Array, Array]:
        """The gradients of a group's rows, and of what the matrices hold for them."""
        point = self.point
        own, part, as_written = point.groups[group], point.parts[group], point.written[group]
        written, held = np.zeros((2, len(point.layout.u), part.directions.shape[1]))
        written[as_written.rows], held[part.rows] = as_written.directions, part.directions
        if isinstance(own, WeightedPoint):
            held[point.layout.follows] = own.dependents(part.rows) @ part.directions
        return np.where(point.layout.follows[:, None], held, written), held

    @cached_property
    def axes(self) -> list[Array]:
        """With ordinal items: how each axis moves each group's statistics. Together, the columns are orthonormal."""
        return [
            np.sqrt(group.loss.rows) * (group.jacobian(rows) @ (directions @ root))
            for group, (rows, directions, _), root in zip(
                self.point.groups, self.point.parts, self.root.blocks, strict=True
            )
            if isinstance(group, WeightedPoint)
        ]

    @cached_property
    def _weighted(self) -> list[WeightedLoss]:
        return [loss for loss in self.point.losses if isinstance(loss, WeightedLoss)]

    @cached_property
    def _varied(self) -> list[Array]:
        return [loss.statistics.spread.T @ axes for loss, axes in zip(self._weighted, self.axes, strict=True)]

    @cached_property
    def meat(self) -> Arrowhead:
        """The covariance of the scores along the axes."""
        if self.estimator == "WLSMV":
            return Arrowhead([varied.T @ varied for varied in self._varied], self.root.shared)
        if self.estimator == "MLR":
            return self.point.matrix("score_squares").along(self._axes)
        return self._axes.identity()

    @cached_property
    def _covariances(self) -> list[Array]:
        return self.meat.restricted()

    @property
    def _inflation(self) -> float:
        rows = sum(loss.rows for loss in self.point.losses)
        return rows / (rows - len(self.point.losses)) if self.estimator == "WLSMV" else 1.0

    def covariance(self, group: int, gradients: Array) -> Array:
        """Of functions of one group's values."""
        along = gradients @ self._axes.blocks[group]
        return along @ self._covariances[group] @ along.T * self._inflation

    def errors(self, group: int, gradients: Array) -> Array:
        """The standard errors of functions of one group's values. They are NaN for one that is not identified."""
        along = gradients @ self._axes.blocks[group]
        return self._errors(along, along @ self._covariances[group], gradients, gradients @ self._flat.blocks[group])

    def errors_across(self, gradients: Sequence[Array]) -> Array:
        """Of functions of all values, from each group's part of their gradients."""
        along = self._axes.applied(gradients)
        return self._errors(along, self.meat.times(along), np.hstack(gradients), self._flat.applied(gradients))

    def _errors(self, along: Array, varied: Array, gradients: Array, flat: Array) -> Array:
        loose = np.linalg.norm(flat, axis=1) > 1e-5 * np.linalg.norm(gradients, axis=1) + 1e-9
        return np.where(loose, np.nan, np.sqrt(np.abs((along * varied).sum(axis=1)) * self._inflation))

    def scaling(self, df: int, baseline_df: int) -> tuple[Scaled, Scaled]:
        """The corrections of the model's χ² and of the baseline's."""
        inner = self.meat.diagonal().sum()
        if self.estimator == "WLSMV":
            whole, base = np.sum([loss.traces for loss in self._weighted], axis=0)
            pairs = zip(self._weighted, self._varied, strict=True)
            across = sum(np.linalg.norm(loss.statistics.spread @ varied) ** 2 for loss, varied in pairs)
            squares = whole[1] - 2 * across + self.meat.inner(self.meat)
            model = scaled_and_shifted(df, float(whole[0] - inner), squares)
            return model, scaled_and_shifted(baseline_df, *base.tolist())
        whole, independent = np.sum([loss.traces for loss in self.point.losses if isinstance(loss, NormalLoss)], axis=0)
        traces = (whole - inner, df), (whole - independent, baseline_df)
        model, baseline = (Scaled(float(trace / count) if trace > 0 < count else math.nan) for trace, count in traces)
        return model, baseline
