"""Measure how far from linear a table is, given a graph, from its higher cumulants.

Under a linear graph, each cumulant tensor is a sum of one term for each noise (see `cumulants`). To first order, a
nonlinear effect of a parent (a *bend*) adds one more term, and so does a nonlinear transform of a column (a *curve*).
Squares show in the third cumulants, and cubes in the fourth. All terms have the form sym(a ⊗ b ⊗ … ⊗ b), so one
regression estimates them all.
"""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import Array
from engine.search.climb.cumulants import Cumulants
from engine.search.climb.structure import Solution

_FACTORIALS = (6, 24)
_PRIOR_SPREAD = (0.3, 0.1)
"""The prior standard deviations of a square's and a cube's coefficient. They keep poorly identified terms near 0."""


class Terms(NamedTuple):
    """Each array has a row for the squares and a row for the cubes."""

    sizes: Array
    """The coefficients of x² - 1 and of x³ - 3x."""
    errors: Array
    gain: float
    """The misfit that the terms remove."""
    explained: Array
    """The misfit that the noises and the terms remove together."""


def bends(data: Cumulants, solution: Solution) -> Terms:
    """A term for each edge."""
    tails, heads = np.array(solution.structure.edges, np.intp).reshape(-1, 2).T
    effects, size = solution.effects[: data.columns], solution.structure.size
    return _regress(data, solution, effects[:, heads], effects[:, size + tails])


def curves(data: Cumulants, solution: Solution, columns: list[int]) -> Terms:
    """A term for each of these columns."""
    return _regress(data, solution, np.eye(data.columns)[:, columns], data.correlation[:, columns])


def nonlinearity(data: Cumulants, solution: Solution) -> float:
    """The mean fall in misfit from one term for a bend or a curve. On linear tables it is about 0.4."""
    both = bends(data, solution), curves(data, solution, list(range(data.columns)))
    return max(terms.gain / (terms.sizes.size + 4) for terms in both)


def _regress(data: Cumulants, solution: Solution, first: Array, rest: Array) -> Terms:
    noises = data.whitener @ solution.effects[: data.columns, : solution.structure.size]
    noises /= np.maximum(np.linalg.norm(noises, axis=0), 1e-12)
    count = noises.shape[1]
    a, b = (np.hstack([noises, data.whitener @ part]) for part in (first, rest))
    aa, ab, bb = a.T @ a, a.T @ b, b.T @ b
    seen = (data.contract(b) * a).sum(axis=1)
    sizes, errors, explained, gain = [], [], [], 0.0
    for k, power in enumerate((2, 3)):
        gram = data.weights[k] * bb ** (power - 1) * (aa * bb + power * ab * ab.T) / (power + 1)
        target = data.weights[k] * seen[k]
        ridge = np.full(len(gram), (_FACTORIALS[k] * _PRIOR_SPREAD[k]) ** -2.0)
        ridge[:count] = 1e-6 * data.weights[k]
        gram += np.diag(ridge)
        inverse = np.linalg.inv(gram)
        solved = inverse @ target
        explained.append(solved @ target)
        gain += explained[-1] - target[:count] @ np.linalg.solve(gram[:count, :count], target[:count])
        sizes.append(solved[count:] / _FACTORIALS[k])
        errors.append(np.sqrt(inverse.diagonal()[count:]) / _FACTORIALS[k])
    return Terms(np.array(sizes), np.array(errors), float(gain), np.array(explained))
