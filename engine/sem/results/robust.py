"""What CFI and RMSEA would be under ML on complete, continuous rows, as lavaan's robust indices estimate it.

WLSMV's χ² and FIML's are smaller for the same misfit, so indices that rest on them look too good. These take the
normal-theory misfit of the polychoric correlations (Savalei 2021) or of the moments that EM finds (Zhang and Savalei
2023), and correct it by the misfit that a true model would have by chance.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Array, pieces
from engine.sem.fitter.blocks import Arrowhead
from engine.sem.fitter.likelihood import discrepancy, information
from engine.sem.fitter.normal import NormalLoss, NormalPoint
from engine.sem.fitter.point import ModelPoint
from engine.sem.fitter.weighted import PIECE, WeightedPoint
from engine.sem.results.inference import Inference

MOST_MOMENTS = 4_000
"""With gaps, about 87 columns. The work grows as the cube of this."""


class Misfit(NamedTuple):
    """A χ², and what it would be for a true model with `df` degrees of freedom: so many times `factor`."""

    chi2: float
    df: int
    factor: float = 1.0


UNKNOWN = Misfit(math.nan, 0, math.nan)


class _Group(NamedTuple):
    """In units in which the fit weighs all statistics alike, Γ is their covariance and V is normal theory's weight."""

    axes: Array
    """How the model's axes move them: A, which is orthonormal over all the groups."""
    weighted: Array
    """VA."""
    varied: Array
    """ΓA."""
    trace: float
    """Of VΓ."""


def _by_chance(groups: Sequence[_Group], shared: int) -> float:
    """The expected misfit of a true model: tr(QVQΓ), where Q = I - AAᵀ."""
    weighted, varied = (Arrowhead([g.axes.T @ g[kind] for g in groups], shared) for kind in (1, 2))
    return float(sum(g.trace - 2 * np.vdot(g.weighted, g.varied) for g in groups) + weighted.inner(varied))


def _misfit(chi2: float, df: int, expected: float) -> Misfit:
    return Misfit(max(chi2, 0.0), df, 1.0 if df <= 0 else expected / df if expected > 0 else math.nan)


def of_ordinal(inference: Inference, baseline_df: int) -> tuple[Misfit, Misfit]:
    """The model's and the baseline's. lavaan defines them only if all columns are ordinal and the matrices definite."""
    point, groups, chi2, baseline, by_chance = inference.point, [], 0.0, 0.0, 0.0
    layout, rows = point.layout, sum(loss.rows for loss in point.losses)
    if len(layout.table.ordinal) < layout.constant:
        return UNKNOWN, UNKNOWN
    for group, axes in zip(point.groups, inference.axes, strict=True):
        assert isinstance(group, WeightedPoint)
        loss, implied, own = group.loss, group.implied[1], group.loss.correlations
        if min(np.linalg.eigvalsh(matrix)[0] for matrix in (loss.statistics.cov, implied)) < 1.5e-8:
            return UNKNOWN, UNKNOWN
        precision, units = np.asarray(np.linalg.inv(implied), float), 1 / loss.roots[own, None]
        axes, spread = axes[own], loss.statistics.spread[own]
        trace = sum(np.vdot(some, _weighted(precision, units, some)) for some in _pieces(spread))
        weighted = np.hstack([_weighted(precision, units, some) for some in _pieces(axes)])
        groups.append(_Group(axes, weighted, spread @ (spread.T @ axes), float(trace)))
        chi2 += loss.rows * discrepancy(loss.statistics.cov, implied)
        baseline += loss.rows * discrepancy(loss.statistics.cov, np.eye(len(implied)))
        # lavaan divides each group's part by its share of the rows, which can only lower CFI.
        by_chance += float(loss.statistics.variances[own] @ np.einsum("ij,ij->i", spread, spread)) * rows / loss.rows
    of_means = np.tile(np.isin(layout.ops, ("|", "~1")), len(groups))[point.space.free]
    parameters = inference.root.size + inference.unseen - len(np.unique(layout.table.ties[1][of_means]))
    model = _misfit(chi2, baseline_df - parameters, _by_chance(groups, inference.root.shared))
    return model, _misfit(baseline, baseline_df, by_chance)


def _pieces(columns: Array) -> list[Array]:
    return [columns[:, some] for some in pieces(columns.shape[1], len(columns), PIECE)]


def _weighted(precision: Array, units: Array, columns: Array) -> Array:
    """Normal theory's weight matrix times these columns, which have an entry in `units` for each pair of items."""
    pairs, matrices = np.triu_indices(len(precision), 1), np.zeros((columns.shape[1], *precision.shape))
    matrices[:, *pairs] = (units * columns).T
    matrices = precision @ matrices @ precision
    return units * (matrices[:, *pairs] + matrices[:, *pairs[::-1]]).T


def through_gaps(point: ModelPoint, df: int, baseline_df: int, robust: bool) -> tuple[Misfit, Misfit]:
    """The model's and the baseline's. The scores' own covariance is used if the errors are `robust`."""
    groups = [group for group in point.groups if isinstance(group, NormalPoint)]
    losses = [group.loss for group in groups]
    if len(losses[0].cells[0]) > MOST_MOMENTS or not all(np.isfinite(loss.saturated_whitener).all() for loss in losses):
        return UNKNOWN, UNKNOWN
    # lavaan gives no weight to the predictors' own moments, even where the model estimates them.
    explained = losses[0].cells[0] < losses[0].columns - losses[0].predictors
    weights = [information(loss.saturated.products[0], loss.cells) * loss.rows for loss in losses]
    weights = [own * explained * explained[:, None] for own in weights]
    weights = [
        loss.saturated_whitener @ own @ loss.saturated_whitener.T for loss, own in zip(losses, weights, strict=True)
    ]
    spreads = [loss.saturated_spread if robust else np.eye(len(weights[0])) for loss in losses]

    def misfit(implied: Sequence[tuple[Array, Array]], moves: Sequence[Array], shared: int, df: int) -> Misfit:
        white = [np.linalg.solve(loss.saturated_whitener.T, own) for loss, own in zip(losses, moves, strict=True)]
        root = Arrowhead([own.T @ own for own in white], shared).axes()[0]
        parts = zip(white, root.blocks, weights, spreads, strict=True)
        found = [_Group(a := own @ block, v @ a, gamma @ a, float(np.vdot(v, gamma))) for own, block, v, gamma in parts]
        complete = (loss.aimed_at(loss.moments.mean, loss.moments.cov) for loss in losses)
        chi2 = sum(loss.misfit_of(*moments) for loss, moments in zip(complete, implied, strict=True))
        return _misfit(chi2, df, _by_chance(found, root.shared))

    moves = [
        group.jacobian(rows) @ directions for group, (rows, directions, _) in zip(groups, point.parts, strict=True)
    ]
    model = misfit([group.implied for group in groups], moves, point.shared, df)
    return model, misfit([loss.unrelated for loss in losses], [_unrelated(loss) for loss in losses], 0, baseline_df)


def _unrelated(loss: NormalLoss) -> Array:
    """How the baseline's means, variances, and covariances of predictors move the saturated model's parameters."""
    (u, v), mean = loss.cells, np.append(loss.moments.mean, 1)
    alone = np.eye(len(u))[:, (u == v) | ((u >= loss.columns - loss.predictors) & (v < loss.columns))]
    columns = np.arange(loss.columns - loss.exogenous)
    means = (u[:, None] == columns) * mean[v, None] + (v[:, None] == columns) * mean[u, None]
    return np.hstack((alone, means * np.where(u == v, 0.5, 1)[:, None]))
