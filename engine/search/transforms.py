"""Learn the curve through which each column is seen.

A column's own shape says nothing: skew may be a distortion, or the very signal that shows directions. So the curves are
those under which a linear graph explains the higher cumulants. Each is a smooth increasing function of the column's
normal scores, and a column stays as it is unless the data object.
"""

from dataclasses import replace

import numpy as np

from engine.polingam.steps import Transform
from engine.search.bends import curves
from engine.search.cumulants import Cumulants
from engine.search.dag import Dag
from engine.search.fitting import Fitted
from engine.search.reading import Reading, standard
from engine.search.scores import Score
from engine.sem.model import Array

_GRID = np.linspace(-6, 6, 241)
_STEPS = 3
_LIMITS = np.array([[0.5], [0.12]])
"""Of the coefficients of the square and of the cube."""
_OBJECTION = 10.0
"""The χ², on 2 degrees of freedom, past which the data object to a column as it is."""
_SAME = 0.995
"""A curve that correlates so well with the column is no curve."""
_KNOTS = 41


def straighten(raw: Reading, ranks: Reading, dag: Dag, fitted: Fitted) -> tuple[Reading, list[int]]:
    """`raw`, with a curve for each column that needs one, and those columns. `fitted` is `dag`, near `ranks`."""
    shapes = np.zeros((2, len(raw.columns)))
    bent = [i for i in range(len(raw.columns)) if i not in ranks.cut]
    for _ in range(2):
        for _ in range(_STEPS):
            reading = _read(raw, ranks, shapes, bent)
            data = Cumulants(reading)
            fitted = Score(data).fit(dag, fitted.theta)[0] or fitted
            terms = curves(data, fitted.solution, bent)
            shapes[:, bent] = np.clip(shapes[:, bent] - terms.sizes, -_LIMITS, _LIMITS)
        values = _read(raw, ranks, shapes, bent).values
        bent = [i for i, errors in zip(bent, terms.errors.T, strict=True) if _objects(raw.values[i], values[i], errors)]
        if not bent:
            break
    return _read(raw, ranks, shapes, bent), bent


def _read(raw: Reading, ranks: Reading, shapes: Array, bent: list[int]) -> Reading:
    values, near = raw.values.copy(), np.clip(_GRID, -3, 3)
    for i in bent:
        # To first order this is the slope of z + a(z² - 1) + b(z³ - 3z), and it is never negative.
        slope = np.exp(2 * shapes[0, i] * near + 3 * shapes[1, i] * near**2)
        values[i] = np.interp(ranks.values[i], _GRID, np.cumsum(slope) - slope / 2)
    return replace(ranks, values=standard(values))


def _objects(raw: Array, straight: Array, errors: Array) -> bool:
    raw, x = raw[np.isfinite(raw)], straight[np.isfinite(raw)]
    basis = np.stack([np.ones_like(x), x, x * x - 1, x * x * x - 3 * x], axis=1)
    _, slope, *bend = np.linalg.lstsq(basis, raw)[0]
    return bool(np.mean(raw * x) < _SAME and ((np.array(bend) / slope / errors) ** 2).sum() > _OBJECTION)


def transform(name: str, given: Array, used: Array) -> Transform | None:
    """How a column was read, if not as it is."""
    seen = np.isfinite(given)
    if np.corrcoef(standard(given[None, seen])[0], used[seen])[0, 1] > _SAME:
        return None
    order = np.argsort(given[seen], kind="stable")
    knots = order[np.linspace(0, len(order) - 1, _KNOTS).astype(int)]
    x, y = given[seen][knots], used[seen][knots]
    return Transform(name, _shape(x, y), tuple(x.tolist()), tuple(y.tolist()))


def _shape(x: Array, y: Array) -> str:
    at = [1, _KNOTS // 3, 2 * _KNOTS // 3, _KNOTS - 2]
    low, middle, high = np.diff(x[at]) / np.maximum(np.diff(y[at]), 1e-9)
    if low < middle < high:
        return "pulls in the high values, as a logarithm does"
    if low > middle > high:
        return "pulls in the low values"
    return "pulls in both tails" if 2 * middle < low + high else "stretches both ends, as a logit does"
