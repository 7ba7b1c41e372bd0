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

from engine.sem.model import Array
from engine.sem.normal import NormalLoss
from engine.sem.solving import ModelPoint
from engine.sem.weighted import WeightedLoss, WeightedPoint

_FLAT = 1e-12
"""A direction with less than this share of its parameters' own information is one that the data cannot see."""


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
    def __init__(self, point: ModelPoint, estimator: str, observed: bool) -> None:
        """`observed` says whether the errors rest on the observed information, or on the expected one."""
        self.point, self.estimator, self.observed = point, estimator, observed
        information = point.matrix("expected")
        scale = 1 / np.sqrt(np.abs(information.diagonal()) + 1e-10)
        sizes, axes = np.linalg.eigh(information * scale * scale[:, None])
        seen = sizes > _FLAT
        self.root = scale[:, None] * axes[:, seen] / np.sqrt(sizes[seen])
        """Open directions by axes: along each axis the expected information is 1."""
        self.unseen = int((~seen).sum())
        flat = scale[:, None] * axes[:, ~seen]
        self._flat = flat / np.linalg.norm(flat, axis=0)
        self.definite = True

    @cached_property
    def moves(self) -> Array:
        """`ModelPoint.directions`, with the values that follow from the others."""
        point = self.point
        moves = point.directions.reshape(len(point.groups), len(point.layout.u), -1).copy()
        if len(point.layout.derived):
            for own, group, (rows, directions) in zip(moves, point.groups, point.parts, strict=True):
                own[point.layout.derived] = group.dependents(rows) @ directions
        return moves.reshape(point.directions.shape)

    @cached_property
    def _bread(self) -> Array:
        if not self.observed:
            return np.eye(self.root.shape[1])
        sizes, axes = np.linalg.eigh(self.root.T @ self.point.matrix("observed") @ self.root)
        self.definite = bool(sizes.min(initial=1) > 0)
        return axes / np.where(sizes == 0, 1e-300, sizes) @ axes.T

    @cached_property
    def _meat(self) -> Array:
        return self.root.T @ self.point.matrix("score_squares") @ self.root

    @cached_property
    def axes(self) -> list[Array]:
        """With ordinal items: how each axis moves each group's statistics. Stacked, the columns are orthonormal."""
        return [
            np.sqrt(group.loss.rows) * (group.jacobian(rows) @ (directions @ self.root))
            for group, (rows, directions) in zip(self.point.groups, self.point.parts, strict=True)
            if isinstance(group, WeightedPoint)
        ]

    @cached_property
    def _weighted(self) -> list[WeightedLoss]:
        return [loss for loss in self.point.losses if isinstance(loss, WeightedLoss)]

    @cached_property
    def _varied(self) -> list[Array]:
        return [loss.gamma @ axes for loss, axes in zip(self._weighted, self.axes, strict=True)]

    @cached_property
    def along_axes(self) -> Array:
        """With ordinal items: the covariance of the statistics along the axes."""
        return np.sum([axes.T @ varied for axes, varied in zip(self.axes, self._varied, strict=True)], axis=0)

    @cached_property
    def covariance(self) -> Array:
        """Of the estimates along the axes."""
        if self.estimator == "WLSMV":
            rows = sum(loss.rows for loss in self.point.losses)
            return self.along_axes * rows / (rows - len(self.point.losses))
        if self.estimator == "MLR":
            return self._bread @ self._meat @ self._bread
        return self._bread

    def errors(self, gradients: Array) -> Array:
        """Of functions with these gradients along the open directions. NaN for one that the data do not settle."""
        along = gradients @ self.root
        with np.errstate(invalid="ignore"):
            errors = np.sqrt(((along @ self.covariance) * along).sum(axis=1))
        loose = np.linalg.norm(gradients @ self._flat, axis=1) > 1e-5 * np.linalg.norm(gradients, axis=1) + 1e-9
        return np.where(loose, np.nan, errors)

    def scaling(self, df: int, baseline_df: int) -> tuple[Scaled, Scaled]:
        """The corrections of the model's χ² and of the baseline's."""
        if self.estimator == "WLSMV":
            inner, gammas = self.along_axes, [loss.gamma for loss in self._weighted]
            trace = sum(gamma.trace() for gamma in gammas) - inner.trace()
            squares = _squares(gammas) - 2 * _squares(self._varied) + _squares([inner])
            blocks = [loss.gamma[loss.correlations, loss.correlations] for loss in self._weighted]
            baseline = scaled_and_shifted(baseline_df, sum(block.trace() for block in blocks), _squares(blocks))
            return scaled_and_shifted(df, float(trace), squares), baseline
        whole, independent = np.sum([loss.traces for loss in self.point.losses if isinstance(loss, NormalLoss)], axis=0)
        traces = (whole - np.vdot(self._bread, self._meat), df), (whole - independent, baseline_df)
        model, baseline = (Scaled(float(trace / count) if trace > 0 < count else math.nan) for trace, count in traces)
        return model, baseline


def _squares(matrices: Sequence[Array]) -> float:
    return float(sum(np.linalg.norm(matrix) ** 2 for matrix in matrices))
