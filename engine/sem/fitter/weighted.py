"""The diagonally weighted least-squares loss of one group with ordinal items, in lavaan's delta parameterisation.

The model is conditional on the exogenous columns. An item's scale δ is one over the spread of the normal variable
behind it, so its residual variance is not a parameter: it is whatever brings that spread about.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from engine.core.arrays import Array, Flags, Indices, pieces
from engine.sem.model.layout import Layout
from engine.sem.observed.moments import Moments
from engine.sem.observed.ordinal import Statistics

PIECE = 200_000
"""Derivatives of the statistics are worked on about this many at a time."""


class WeightedLoss:
    def __init__(self, sample: Moments, statistics: Statistics, ordinal: Flags, offsets: Array) -> None:
        self.sample, self.statistics, self.ordinal, self.offsets = sample, statistics, ordinal, offsets
        self.rows, self.count = sample.rows, len(statistics.vector)
        self.weight = 1 - 1 / self.rows
        """lavaan's χ² counts n - 1 rows, and its information counts n."""
        self.roots = 1 / np.sqrt(statistics.variances)
        self.scoring_steps = math.inf
        count, numbers = len(ordinal), np.flatnonzero(~ordinal)
        first, second = np.triu_indices(count, 1)
        self.pairs = np.concatenate((numbers, first)), np.concatenate((numbers, second))
        self.correlations = slice(self.count - len(first), None)

        # The unconditional moments, for starting values and residuals. An item's normal variable has mean zero.
        # lavaan divides the predictors' covariances by n - 1, unless the rows have weights.
        given = sample.cov[count:, count:] / (self.weight if sample.sampling.weights is None else 1)
        slopes = statistics.slopes
        cov = np.block([[statistics.cov + slopes @ given @ slopes.T, slopes @ given], [given @ slopes.T, given]])
        mean = sample.mean.copy()
        mean[:count][ordinal] = (slopes @ (sample.mean + offsets)[count:])[ordinal]
        self.moments = replace(sample, mean=mean, cov=cov)

    def at(self, layout: Layout, values: Array) -> "WeightedPoint":
        return WeightedPoint(self, layout, values)

    def aimed_at(self, point: "WeightedPoint") -> "WeightedLoss":
        """The loss of a sample whose statistics are exactly those that `point` implies."""
        return WeightedLoss(self.sample, replace(self.statistics, vector=point.vector), self.ordinal, self.offsets)

    @property
    def traces(self) -> Array:
        """Of the statistics' covariance and of its square, for them all and then for the correlations."""
        first, rest = np.split(self.statistics.spread, [self.correlations.start])
        inner = rest.T @ rest
        of_correlations = inner.trace(), np.vdot(inner, inner)
        inner += first.T @ first
        return np.array([(inner.trace(), np.vdot(inner, inner)), of_correlations])

    def baseline(self) -> tuple[float, int]:
        """χ² and df where the residuals are uncorrelated."""
        left = (self.statistics.vector * self.roots)[self.correlations]
        return (self.rows - 1) * float(left @ left), len(left)


class WeightedPoint:
    """One group at one value of its rows. Derivatives are by the rows asked for, as `ModelPoint` scales them."""

    def __init__(self, loss: WeightedLoss, layout: Layout, values: Array) -> None:
        self.loss, self.layout, self.values = loss, layout, values.copy()
        count, constant, owners = layout.endogenous, layout.constant, loss.statistics.owners
        self.values[layout.follows] = 0
        total, residuals = layout.matrices(self.values)
        residuals[count:constant] = residuals[:, count:constant] = 0
        self.scales = scales = np.ones(count)
        scales[layout.u[layout.scale_rows]] = values[layout.scale_rows]
        self.misfit = np.inf
        if not np.isfinite(total).all() or scales.min() <= 0:
            return
        items = layout.u[layout.follows]
        *_, self._sharing, singular = lapack.dgesv(total[np.ix_(items, items)] ** 2, np.eye(len(items)))
        if singular:
            return
        explained = ((total[items] @ residuals) * total[items]).sum(axis=1)
        self.values[layout.follows] = residuals[items, items] = self._sharing @ (scales[items] ** -2 - explained)
        self._effects = np.concatenate((total, total @ residuals @ total.T), axis=1)
        # Each node's mean where the exogenous columns are zero.
        self._means = total[:, constant] - total[:, count:constant] @ total[count:constant, constant]
        cuts = loss.offsets[owners] - self._means[owners]
        cuts[loss.ordinal[owners]] += values[layout.threshold_rows]
        first, second = loss.pairs
        self._factors = np.concatenate(
            (scales[owners], scales.repeat(constant - count), scales[first] * scales[second])
        )
        unscaled = (cuts, total[:count, count:constant].ravel(), self._effects[first, layout.size + second])
        self.vector = np.concatenate(unscaled) * self._factors
        self._left = (loss.statistics.vector - self.vector) * loss.roots
        self.misfit = (loss.rows - 1) * float(self._left @ self._left)
        self._last = b"-", np.empty(0)

    @property
    def implied(self) -> tuple[Array, Array]:
        """The mean and covariance of the columns, with an item's normal variable on the scale of the sample's."""
        layout, count = self.layout, self.layout.endogenous
        total, residuals = layout.matrices(self.values)
        seen = total[: layout.constant] * np.append(self.scales, np.ones(layout.constant - count))[:, None]
        mean = np.where(np.append(self.loss.ordinal, [True] * (layout.constant - count)), np.nan, 0)
        return mean + seen[:, layout.constant] - self.loss.offsets, seen @ residuals @ seen.T

    def _direct(self, rows: Indices) -> tuple[Array, Array]:
        """How each row moves the statistics, and the items' variances less 1/δ², if no other value follows it."""
        layout, loss, size = self.layout, self.loss, self.layout.size
        count, owners, (first, second) = layout.endogenous, loss.statistics.owners, loss.pairs
        u, v = layout.cells(rows)
        weights, items = v >= size, layout.u[layout.follows]
        a, b = (
            self._effects[:count].take(u, 1),
            self._effects[:count].take(v, 1) * (layout.half * layout.in_matrix)[rows],
        )
        parents = v % size
        slopes = a[:, None] * (self._effects[parents, count : layout.constant].T * weights)
        moves = np.concatenate(
            (
                -a[owners] * (self._means[parents] * weights),
                slopes.reshape(-1, len(rows)),
                a[first] * b[second] + a[second] * b[first],
            )
        )
        moves[np.flatnonzero(loss.ordinal[owners])] += layout.threshold_rows[:, None] == rows
        moves *= self._factors[:, None]
        variances = 2 * a[items] * b[items]
        if len(scaled := np.flatnonzero(layout.ops[rows] == "~*~")):
            own = (np.arange(count)[:, None] == u[scaled]) / self.scales[:, None]
            powers = np.concatenate((own[owners], own.repeat(layout.constant - count, 0), own[first] + own[second]))
            moves[:, scaled] = self.vector[:, None] * powers
            variances[:, scaled] = 2 * own[items] / self.scales[items, None] ** 2
        return moves, variances

    def dependents(self, rows: Indices) -> Array:
        """How the items' residual variances follow each row."""
        return -self._sharing @ np.hstack([self._direct(some)[1] for some in self._pieces(rows)])

    def jacobian(self, rows: Indices) -> Array:
        """Of the statistics, each in units of its own standard deviation."""
        if self._last[0] != rows.tobytes():
            self._last = rows.tobytes(), np.hstack([self._jacobian(some) for some in self._pieces(rows)])
        return self._last[1]

    def _pieces(self, rows: Indices) -> list[Indices]:
        return [rows[some] for some in pieces(len(rows), self.loss.count, PIECE)]

    def _jacobian(self, rows: Indices) -> Array:
        (moves, variances), follows = self._direct(rows), np.flatnonzero(self.layout.follows)
        # An item's residual moves other statistics only if the item is a cause of something.
        if np.count_nonzero(self._effects[: self.layout.endogenous, self.layout.u[follows]]) > len(follows):
            moves -= self._direct(follows)[0] @ (self._sharing @ variances)
        moves *= self.loss.roots[:, None]
        return moves

    def against(self, rows: Indices, free: Indices) -> tuple[Array, Array, Array]:
        """The slope and the expected information of each of `rows` alone, and that of each with each `free` one."""
        others, each = self.jacobian(free), map(self._jacobian, self._pieces(rows))
        found = [(self._left @ one, (one**2).sum(axis=0), one.T @ others) for one in each]
        slope, own, shared = (np.concatenate(parts) * self.loss.rows for parts in zip(*found, strict=True))
        return slope * self.loss.weight, own, shared

    def slope(self, rows: Indices) -> Array:
        return (self.loss.rows - 1) * (self._left @ self.jacobian(rows))

    def scoring(self, rows: Indices) -> Array:
        return self.expected(rows) * self.loss.weight

    def expected(self, rows: Indices) -> Array:
        jacobian = self.jacobian(rows)
        return self.loss.rows * (jacobian.T @ jacobian)
