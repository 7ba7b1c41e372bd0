"""Linear relations, after an increasing transform of each column.

A column's own distribution is no guide, as its skew may be a distortion or the very signal that shows directions. So
the transforms are those under which a linear graph explains the higher cumulants. Each is a smooth increasing function
of the column's normal scores, and a column is left as it is unless a test rejects that.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.diagnostics import Diagnostic
from engine.core.errors import and_list, quoted
from engine.polingam.steps import Transform
from engine.search.climb.bends import curves
from engine.search.climb.climber import Candidate
from engine.search.climb.cumulants import Cumulants
from engine.search.climb.dag import Dag
from engine.search.climb.fitting import Fitted, fit_jointly
from engine.search.climb.moves import turns
from engine.search.climb.restarts import climb_until_agreed
from engine.search.columns import Columns, standard
from engine.search.part import Part
from engine.search.readings.approximate import Approximate
from engine.search.readings.base import Features, Stage
from engine.search.readings.linear import Linear

_GRID = np.linspace(-6, 6, 241)
_STEPS = 3
_LIMITS = np.array([[0.5], [0.12]])
"""The bounds on the coefficients of the square and of the cube."""
_OBJECTION = 10.0
"""A column is transformed only if the χ² for that, on 2 degrees of freedom, exceeds this."""
_SAME = 0.995
"""A transform that correlates this highly with the column is not applied."""
_KNOTS = 41


class Straightened(Linear):
    method = "straightened"
    fewest = 4

    def __init__(self, part: Part) -> None:
        self.part, ranks, data = part, part.ranks, Cumulants(part.ranks)
        free = [i for i in range(part.size) if i not in ranks.cut]
        rough = part.read(Approximate)

        def score(candidate: Candidate) -> float:
            return round(candidate.score - curves(data, candidate.fitted.solution, free).explained[0], 2)

        # The transforms are first learned on the likeliest of the graphs that the rank correlations cannot tell apart.
        self.best = rough.best
        for _ in range(2):
            turned = (rough.climber.made(self.best, edit) for edit in turns(self.best.dag))
            self.best = min([self.best, *filter(None, turned)], key=score)
        for again in (False, True):
            self.columns = _straighten(part.raw, ranks, self.best.dag, self.best.fitted)
            starts = self._linear("Straightening the columns", effort=0.4 if again else 1)
            each = [starts.given(self.best.dag, "the graph that the rank correlations suggest")]
            each += [] if again else [starts.tree(), starts.ordered()]
            self.best = climb_until_agreed(self.climber, each, len(each), hopeless=self._hopeless)
            if self._hopeless(self.best):
                break
        found = {
            part.names[i]: _transform(part.names[i], part.frame[part.names[i]].to_numpy(float), self.columns.values[i])
            for i in range(part.size)
            if i not in part.coarse
        }
        self.transforms = tuple(curve for name in part.numbers.frame.columns if (curve := found.get(name)))

    def stages(self) -> Iterator[Stage]:
        if bent := [curve.column for curve in self.transforms]:
            verb = "are straightened, each" if len(bent) > 1 else "is straightened,"
            yield Stage("transform", f"A linear graph explains the table once {and_list(bent)} {verb} by a curve.")
        yield from super().stages()

    def features(self) -> Features:
        return super().features() | {"curves": len(self.transforms) / self.part.size}

    def warnings(self) -> Iterator[Diagnostic]:
        yield from super().warnings()
        if bent := [curve.column for curve in self.transforms]:
            said = f"The graph is linear in {quoted(bent)} only through a curve that was learned from the data."
            yield Diagnostic(said, "straightened", "note", bent)


def _straighten(raw: Columns, ranks: Columns, dag: Dag, fitted: Fitted) -> Columns:
    """`raw`, with a curve for each column that needs one. `fitted` is `dag`, near `ranks`."""
    shapes = np.zeros((2, len(raw.names)))
    bent = [i for i in range(len(raw.names)) if i not in ranks.cut]
    for _ in range(2):
        for _ in range(_STEPS):
            reading = _read(raw, ranks, shapes, bent)
            data = Cumulants(reading)
            fitted = fit_jointly(data, dag, fitted.theta)[0] or fitted
            terms = curves(data, fitted.solution, bent)
            shapes[:, bent] = np.clip(shapes[:, bent] - terms.sizes, -_LIMITS, _LIMITS)
        values = _read(raw, ranks, shapes, bent).values
        bent = [i for i, errors in zip(bent, terms.errors.T, strict=True) if _objects(raw.values[i], values[i], errors)]
        if not bent:
            break
    return _read(raw, ranks, shapes, bent)


def _read(raw: Columns, ranks: Columns, shapes: Array, bent: list[int]) -> Columns:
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


def _transform(name: str, given: Array, used: Array) -> Transform | None:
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
