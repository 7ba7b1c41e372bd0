"""Evidence for the direction of a link between two columns, by minimum description length.

Under x → y, a pair is described by x and by y's noise, so its length is the sum of their entropies. The wrong direction
leaves a noise that still depends on its cause, and so gives a longer description (Hyvärinen and Smith 2013; Immer et
al. 2023). The difference in nats is called the link's *leaning*.
"""

import math

import numpy as np
from scipy.special import digamma

from engine.core.arrays import Array
from engine.search.columns import Columns, standard

MOST_ROWS = 5000
_KNOTS = (0.25, 0.5, 0.75)


def untied(columns: Columns) -> dict[str, Array]:
    """Some rows of each column, with tied values spread at random over the gap around them.

    Many ties at one value, as at a floor, are spread until they are no denser than a normal curve. Otherwise a column
    with such a spike would always look like the cause.
    """
    found = {}
    some = Columns(columns.names, columns.values[:, :MOST_ROWS])
    for (name, chances), values in zip(some.chances().items(), some.values, strict=True):
        levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        gaps = np.diff(levels, prepend=-np.inf, append=np.inf)
        width = np.maximum(np.nan_to_num(np.minimum(gaps[:-1], gaps[1:]), posinf=0), 2 * (counts - 1) / counts.sum())
        found[name] = values + (chances - 0.5) * np.interp(values, levels, width)
    return found


def entropy(x: Array) -> float:
    """From the spacings of the sorted values (Vasicek 1976), so that it follows any shape."""
    x, n = np.sort(x), len(x)
    step = max(round(math.sqrt(n) / 2), 1)
    return float(np.log(np.maximum(x[step:] - x[:-step], 1e-9)).mean() + digamma(n + 1) - digamma(step))


def hinges(x: Array) -> Array:
    """The terms of a piecewise linear function of `x`, as columns."""
    knots = np.sort(x)[(np.array(_KNOTS) * (len(x) - 1)).round().astype(int)]
    return np.column_stack([np.ones_like(x), x, np.maximum(x[:, None] - knots, 0)])


def fitted(terms: Array, y: Array) -> Array:
    """By least squares, with the terms as columns."""
    return np.asarray(terms @ np.linalg.solve(terms.T @ terms + 1e-6 * np.eye(terms.shape[1]), terms.T @ y))


def _bent_length(x: Array, y: Array) -> float:
    """With y = m(x) + s(x)·noise, where m and log s are piecewise linear."""
    terms = hinges(x)
    residual = y - fitted(terms, y)
    log_spread = fitted(terms, np.log(np.abs(residual) + 0.1 * residual.std() + 1e-9))
    return entropy(x) + entropy(residual * np.exp(-log_spread)) + float(log_spread.mean())


def _straight_length(x: Array, y: Array) -> float:
    return entropy(x) + entropy(y - x * (x @ y) / (x @ x))


def leanings(x: Array, y: Array, others: list[Array]) -> dict[str, float]:
    """Positive where x → y gives the shorter description. The `others`, which are their parents, are regressed out
    first.
    """
    values = np.array([x, y, *others])
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < 10 + 2 * len(values) or not np.ptp(values, axis=1).all():
        return {}
    x, y = (values := standard(values))[:2]
    bent = _bent_length(y, x) - _bent_length(x, y)
    x, y = (v - fitted(values[2:].T, v) for v in (x, y)) if others else (x, y)
    straight, error = _straight_length(y, x) - _straight_length(x, y), len(x) ** -0.5
    return {"lean of bends": math.asinh(bent / error), "lean of noise": math.asinh(straight / error)}
