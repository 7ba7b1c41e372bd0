"""The arithmetic of the fast GIN test, compiled. `fast` explains it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import Array, Indices
from engine.core.compiled import block, compiled, factorise, inner, inverted, subroutine

Short = NDArray[np.float32]

RIDGE = 1e-9


class Pool(NamedTuple):
    """Every column's regression on the features of some columns."""

    slots: Indices
    """Where those features are among all. Each column has the same number, side by side."""
    precision: Array
    cross: Array
    """A row for each column: its covariances with those features."""
    coefficients: Array


@subroutine
def _rows(matrix: Array, at: Indices) -> Array:
    taken = np.empty((len(at), matrix.shape[1]))
    for i in range(len(at)):
        for j in range(matrix.shape[1]):
            taken[i, j] = matrix[at[i], j]
    return taken


@subroutine
def _explained(pool: Pool, cross: Array, coefficients: Array, out: Indices) -> Array:
    """The covariances of some regressions' fitted values. Leaving the features `out` is a small downdate."""
    explained = coefficients @ cross.T
    if len(out):
        root, lost = block(pool.precision, out), np.empty((len(cross), len(out)))
        factorise(root)
        for i in range(len(cross)):
            for j in range(len(out)):
                lost[i, j] = coefficients[i, out[j]]
        lost = lost @ inverted(root).T
        for i in range(len(cross)):
            for j in range(len(cross)):
                explained[i, j] -= inner(lost[i], lost[j])
    return explained


@compiled
def screen(pool: Pool, correlation: Array, y: Indices, out: Indices) -> tuple[Array, Array]:
    """For each row of `y` and `out`: -log(1 - ρ²) of each canonical correlation, least first, and the vectors."""
    count, size = y.shape
    logs, vectors = np.empty((count, size)), np.empty((count, size, size))
    for q in range(count):
        root = block(correlation, y[q])
        factorise(root)
        whiten = inverted(root)
        explained = _explained(pool, _rows(pool.cross, y[q]), _rows(pool.coefficients, y[q]), out[q])
        values, axes = np.linalg.eigh(whiten @ explained @ whiten.T)
        for i in range(size):
            logs[q, i] = -math.log1p(-min(max(values[i], 0), 1 - 1e-12))
            for j in range(size):
                vectors[q, i, j] = 0
                for k in range(j, size):
                    vectors[q, i, j] += axes[k, i] * whiten[k, j]
    return logs, vectors


@subroutine
def _with_each(waves: Short, x: Short, result: Array) -> None:
    """The mean product of `x` with each of four rows."""
    a = b = c = d = np.float32(0)
    for row in range(len(x)):
        a += waves[0, row] * x[row]
        b += waves[1, row] * x[row]
        c += waves[2, row] * x[row]
        d += waves[3, row] * x[row]
    result[0], result[1], result[2], result[3] = a / len(x), b / len(x), c / len(x), d / len(x)


@subroutine
def _waves(cos: Short, sin: Short) -> tuple[Short, int]:
    """Four orthonormal functions of an angle, and how many of them vary; the others are zero."""
    rows = len(cos)
    waves, white, cov = np.empty((4, rows), np.float32), np.empty((4, rows), np.float32), np.empty((4, 4))
    for row in range(rows):
        waves[0, row], waves[1, row] = cos[row], sin[row]
    for row in range(rows):
        waves[2, row], waves[3, row] = cos[row] * cos[row], cos[row] * sin[row]
    for i in range(4):
        wave, total = waves[i], 0.0
        for row in range(rows):
            total += wave[row]
        mean = np.float32(total / rows)
        for row in range(rows):
            wave[row] -= mean
    for i in range(4):
        _with_each(waves, waves[i], cov[i])
    (spread, axes), count, mix = np.linalg.eigh(cov), 0, np.empty(4, np.float32)
    for i in range(4):
        count += spread[i] > 1e-5
        for j in range(4):
            mix[j] = axes[j, i] / math.sqrt(spread[i]) if spread[i] > 1e-5 else 0.0
        a, b, c, d, wave = mix[0], mix[1], mix[2], mix[3], white[i]
        for row in range(rows):
            wave[row] = a * waves[0, row] + b * waves[1, row] + c * waves[2, row] + d * waves[3, row]
    return white, count


@compiled
def excess_kurtosis(features: Short) -> float:
    """Mardia's kurtosis of orthonormal rows, above that of as many Gaussian ones; never below 0."""
    rows = features.shape[1]
    lengths, count, square = np.zeros(rows, np.float32), 0.0, 0.0
    for i in range(len(features)):
        feature = features[i]
        for row in range(rows):
            lengths[row] += feature[row] * feature[row]
    for row in range(rows):
        count += lengths[row]
        square += lengths[row] * lengths[row]
    return max(square / rows - count / rows * (count / rows + 2), 0.0)


@compiled
def confirm(
    pool: Pool, features: Short, y: Indices, out: Indices, vectors: Array, cos: Short, sin: Short
) -> tuple[float, int, float]:
    """The squared size of the whitened moments of the residual's waves with Z's features, less what an error in ω
    can cause. Also the number of waves, and their excess kurtosis.
    """
    (waves, count), others = _waves(cos, sin), len(y) - 1
    both, moments = np.empty((others + 4, len(pool.slots))), np.empty(4)
    canonical = vectors @ _rows(pool.cross, y)
    for at in range(len(pool.slots)):
        _with_each(waves, features[pool.slots[at]], moments)
        for i in range(others + 4):
            both[i, at] = canonical[i + 1, at] if i < others else moments[i - others]
    gram, size = _explained(pool, both, both @ pool.precision, out), 0.0
    for j in range(others, others + 4):
        size += gram[j, j]
        # The canonical vectors are orthogonal in this metric, so each projects out by itself.
        for i in range(others):
            size -= gram[i, j] ** 2 / (gram[i, i] + RIDGE)
    return max(size, 0.0), count, excess_kurtosis(waves)
