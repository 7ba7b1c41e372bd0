"""Correlations of the normal variables that ordinal answers are cut from (Olsson 1979; Olsson, Drasgow, Dorans 1982).

Thresholds come from each column alone. Each correlation then maximises its own pair's likelihood, all pairs at once.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import special

from engine.core.arrays import Array, Indices

FAR = 8.5
"""Stands for an infinite threshold: the normal tail beyond it is below rounding error."""
LEAST_CHANCE = 1e-16
LIMIT = 0.999
"""The largest size that a correlation gets."""
_CELLS = 500_000
"""Work goes in pieces of about this many numbers."""


def density(x: Array) -> Array:
    return np.exp(-x * x / 2) / np.sqrt(2 * np.pi)


def joint_density(h: Array, k: Array, rho: Array) -> Array:
    """The bivariate normal density, which is also the derivative of `joint_chance` by `rho`."""
    rest = 1 - rho * rho
    return np.exp((2 * rho * h * k - h * h - k * k) / (2 * rest)) / (2 * np.pi * np.sqrt(rest))


def joint_chance(h: Array, k: Array, rho: Array) -> Array:
    """P(X < h, Y < k) for standard normal X and Y, by Owen's T function."""
    below_h, below_k = special.ndtr(h), special.ndtr(k)
    chance, half = np.minimum(below_h, below_k), (below_h + below_k) / 2
    inside = (np.abs(h) < FAR) & (np.abs(k) < FAR)
    h, k, rho = (np.broadcast_to(np.where(x == 0, 1e-100, x), inside.shape)[inside] for x in (h, k, rho))
    root = np.sqrt(1 - rho * rho)
    wedges = special.owens_t(h, (k / h - rho) / root) + special.owens_t(k, (h / k - rho) / root)
    chance[inside] = half[inside] - wedges - (h * k < 0) / 2
    return np.asarray(chance)


def boxes(corners: Array) -> Array:
    """From a function's values at the corners of a grid, on the last two axes, to its mass in each cell."""
    return corners[..., 1:, 1:] - corners[..., :-1, 1:] - corners[..., 1:, :-1] + corners[..., :-1, :-1]


def coded(values: Array) -> Indices:
    """Each column's answers as 0, 1, 2 and so on, and gaps as -1."""
    codes = np.full(values.shape, -1, np.intp)
    for at, column in enumerate(values.T):
        seen = ~np.isnan(column)
        codes[seen, at] = np.unique(column[seen], return_inverse=True)[1]
    return codes


def thresholds(codes: Indices, weights: Array | None = None) -> Array:
    """A row for each column: -FAR, its thresholds, and then FAR as often as it takes to fill the row."""
    counts = np.array([np.bincount(column + 1, weights, codes.max() + 2) for column in codes.T])
    counts[:, 0] = 0
    return np.asarray(special.ndtri(counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True)).clip(-FAR, FAR))


def tables(codes: Indices, first: Indices, second: Indices, weights: Array | None = None) -> Array:
    """The two-way table of each pair of columns."""
    columns, levels = codes.shape[1], int(codes.max()) + 1
    counts = np.zeros((columns * levels, columns * levels))
    for rows in np.array_split(np.arange(len(codes)), 1 + codes.size * levels // (10 * _CELLS)):
        marks = (codes[rows, :, None] == np.arange(levels)).reshape(len(rows), -1).astype(np.float32)
        counts += marks.T @ marks if weights is None else marks.T * weights[rows] @ marks
    return counts.reshape(columns, levels, columns, levels)[first, :, second]


def unemptied(counts: Array, binary: NDArray[np.bool_]) -> Array:
    """Move half a row into the one empty cell of each `binary` table, keeping its margins, or ρ would be ±1."""
    corner = counts[:, :2, :2]
    empty = corner == 0
    checks = np.array([[0.5, -0.5], [-0.5, 0.5]])
    signs = np.sign((empty * checks).sum(axis=(1, 2))) * (binary & (empty.sum(axis=(1, 2)) == 1))
    counts = counts.copy()
    counts[:, :2, :2] += signs[:, None, None] * checks
    return counts


def polychorics(counts: Array, h: Array, k: Array, start: Array) -> Array:
    """The correlation of each pair. `counts` is pairs by rows by columns, and `h` and `k` are the cells' edges.

    Where each case has thresholds of its own, all three have an axis of cases after that of pairs.
    """
    within = tuple(range(1, counts.ndim))

    def derivatives(rho: Array, some: Indices) -> tuple[Array, Array]:
        a, b, r = h[some][..., None], k[some][..., None, :], np.expand_dims(rho, within)
        chance = np.maximum(boxes(joint_chance(a, b, r)), LEAST_CHANCE)
        corners, rest = joint_density(a, b, r), 1 - r * r
        slope = boxes(corners) / chance
        bend = boxes(corners * (r / rest + (a - r * b) * (b - r * a) / rest**2)) / chance
        return (counts[some] * slope).sum(axis=within), (counts[some] * (slope * slope - bend)).sum(axis=within)

    return _maximise(derivatives, start, counts[0].size)


def polyserials(z: Array, low: Array, high: Array, start: Array, weights: Array | float = 1) -> Array:
    """The correlation of each row of standard scores `z`, which may hold NaN, with one ordinal column.

    Each case of that column lies between its `low` and its `high`.
    """
    seen, z = ~np.isnan(z) * weights, np.nan_to_num(z)
    edges = np.stack((low, high))[:, None]

    def derivatives(rho: Array, some: Indices) -> tuple[Array, Array]:
        r = rho[:, None]
        root = np.sqrt(1 - r * r)
        cut, speed = (edges - r * z[some]) / root, (edges * r - z[some]) / root**3
        chance, height = interval_chance(cut[0], cut[1]), density(cut)
        slope = np.diff(height * speed, axis=0)[0] / chance
        bend = np.diff(height * (edges / root**3 + speed * (3 * r / root**2 - cut * speed)), axis=0)[0] / chance
        return (seen[some] * slope).sum(axis=1), (seen[some] * (slope * slope - bend)).sum(axis=1)

    return _maximise(derivatives, start, 2 * len(low))


def normal_correlations(counts: Array, squares: Array, products: Array) -> Array:
    """For pairs of standard scores, from the sums of x² + y² and of xy over the rows that each pair shares."""

    def derivatives(rho: Array, some: Indices) -> tuple[Array, Array]:
        n, s, p, rest = counts[some], squares[some], products[some], 1 - rho * rho
        return (n * rho * rest + p * (1 + rho * rho) - rho * s) / rest**2, n * (1 + rho * rho) / rest**2

    return _maximise(derivatives, 2 * products / np.maximum(squares, 1e-12), 1)


def interval_chance(low: Array, high: Array) -> Array:
    """P(low < X < high), taken in the lower tail, where it keeps its digits."""
    side = np.where(low > 0, -1.0, 1.0)
    return np.asarray(np.maximum(np.abs(special.ndtr(side * high) - special.ndtr(side * low)), 1e-300))


def _maximise(derivatives: Callable[[Array, Indices], tuple[Array, Array]], start: Array, size: int) -> Array:
    """Newton's method on each pair's likelihood. A step that would leave what is known to hold the peak bisects it."""
    rho = start.clip(-0.95, 0.95)
    low, high = np.full(len(rho), -LIMIT), np.full(len(rho), LIMIT)
    for some in np.array_split(np.arange(len(rho)), 1 + len(rho) * size // _CELLS):
        for _ in range(60):
            if not len(some):
                break
            now = rho[some]
            slope, curvature = derivatives(now, some)
            low[some], high[some] = np.where(slope > 0, now, low[some]), np.where(slope < 0, now, high[some])
            target = now + slope / np.maximum(curvature, 1e-100)
            trusted = (low[some] <= target) & (target <= high[some])
            rho[some] = np.where(trusted, target, (low[some] + high[some]) / 2)
            some = some[np.abs(rho[some] - now) > np.where(trusted, 1e-5, 1e-8)]
    return rho


def pearson(values: Array) -> Array:
    """Correlations over the rows that each pair shares, and 0 where a column does not vary in those."""
    seen = (~np.isnan(values)).astype(float)
    x = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    counts = np.maximum(seen.T @ seen, 1)
    means = x.T @ seen / counts
    spreads = np.sqrt(np.maximum((x * x).T @ seen / counts - means**2, 0))
    scale = spreads * spreads.T
    matrix = np.divide(x.T @ x / counts - means * means.T, scale, out=np.zeros_like(scale), where=scale > 1e-7)
    np.fill_diagonal(matrix, 1)
    return np.asarray(matrix.clip(-1, 1))


def mixed_correlations(values: Array, ordinal: NDArray[np.bool_]) -> Array:
    """Pearson, polyserial or polychoric correlations, as `ordinal` marks the columns, over the rows each pair shares.

    Every column must vary. The matrix need not be positive definite, and a pair that shares no row gets 0.
    """
    items, others = np.flatnonzero(ordinal), np.flatnonzero(np.logical_not(ordinal))
    codes, values = coded(values[:, items]), values.astype(float)
    values[:, items] = np.where(codes < 0, np.nan, codes)
    matrix = pearson(values)
    if not len(items):
        return matrix
    cuts = thresholds(codes)
    # Cutting shrinks a correlation by about this factor for each column.
    kept = np.ones(len(matrix))
    kept[items] = density(cuts).sum(axis=1) / np.nanstd(values[:, items], axis=0)
    starts = matrix / np.outer(kept, kept)
    if len(items) > 1:
        first, second = np.triu_indices(len(items), 1)
        binary = codes.max(axis=0) == 1
        counts = unemptied(tables(codes, first, second), binary[first] & binary[second])
        a, b = items[first], items[second]
        matrix[a, b] = matrix[b, a] = polychorics(counts, cuts[first], cuts[second], starts[a, b])
    if len(others):
        z = ((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)).T[others]
        for item, column, edges in zip(items, codes.T, cuts, strict=True):
            seen = column >= 0
            found = polyserials(z[:, seen], edges[column[seen]], edges[column[seen] + 1], starts[item, others])
            matrix[item, others] = matrix[others, item] = found
    return matrix
