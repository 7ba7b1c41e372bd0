"""Two checks of an estimate: whether the relations are linear, and how much unmeasured confounding it would survive."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Array, as_correlations
from engine.effects.estimates.estimator import UNKNOWN, Estimate, Estimator
from engine.effects.estimates.measurement import indicators_of
from engine.effects.estimates.variables import Variables

_ROWS_PER_TERM = 10


class Sketch:
    """Quick regressions among the variables, for choosing which fits to make. Indicators stand in for their latent."""

    def __init__(self, estimator: Estimator) -> None:
        table, measurement = estimator.table.filled, estimator.measurement
        frame = (table.frame - table.frame.mean()) / table.frame.std()

        def summary(name: str) -> Array:
            values = frame[table.columns(indicators_of(measurement, [name])) or [name]].to_numpy()
            return np.asarray(values @ np.sign(values.T @ values[:, 0]))

        self._estimator, self._at = estimator, {name: at for at, name in enumerate(frame.columns, 2)}
        ends = map(summary, (estimator.column, estimator.outcome))
        cov = np.cov(np.column_stack([*ends, frame]).T, aweights=table.shares)
        self._cov = as_correlations(cov) + 1e-9 * np.eye(len(cov))
        self._shared = indicators_of(measurement, [estimator.cause, estimator.outcome])
        self._rivals = [self._at[name] for name in table.columns([estimator.cause]) if name != estimator.column]

    def _places(self, names: Collection[str]) -> list[int]:
        """An indicator that the cause or the outcome shares stands for that alone."""
        own = set(indicators_of(self._estimator.measurement, names)).difference(self._shared)
        return sorted(self._at[name] for name in self._estimator.table.columns(own))

    def _regression(self, target: int, terms: list[int]) -> tuple[Array, Array, float]:
        """The weights, the inverse of the terms' covariances, and the variance that is left."""
        inverse = np.asarray(np.linalg.inv(self._cov[np.ix_(terms, terms)]), float)
        weights = inverse @ self._cov[terms, target]
        return weights, inverse, float(self._cov[target, target] - weights @ self._cov[terms, target])

    def slope(self, adjusted: Collection[str]) -> float:
        terms = [0, *self._rivals, *self._places(adjusted)]
        return float(np.linalg.solve(self._cov[np.ix_(terms, terms)], self._cov[terms, 1])[0])

    def coherence(self, latent: str) -> float:
        """The median size of the correlations among its indicators."""
        own = [self._at[name] for name in indicators_of(self._estimator.measurement, [latent])]
        return float(np.median(np.abs(self._cov[np.ix_(own, own)][np.triu_indices(len(own), 1)])))

    def confounders(self, adjusted: Collection[str]) -> Iterable["Confounder"]:
        terms = [*self._rivals, *self._places(adjusted)]
        fits = self._regression(0, terms), self._regression(1, [*terms, 0])
        for name in sorted(adjusted):
            own = [terms.index(at) for at in self._places([name])]
            gains = [(w[own] @ np.linalg.solve(inverse[np.ix_(own, own)], w[own]), left) for w, inverse, left in fits]
            yield Confounder(name, *(float(gain / (gain + left)) for gain, left in gains))


class Confounder(NamedTuple):
    """With the shares that it explains of the variance that the other variables leave in each: its partial R²."""

    name: str
    cause: float
    outcome: float

    @property
    def bias(self) -> float:
        """What leaving it out would do, in units of the outcome's residual spread over the cause's."""
        return math.sqrt(self.outcome * self.cause / (1 - self.cause))


def robustness(partial: float) -> float:
    """The partial R², with both the cause and the outcome, at which a confounder's bias equals the estimate.

    This is the robustness value of Cinelli and Hazlett (2020).
    """
    size = partial**2 / (1 - partial**2) if abs(partial) < 1 else math.nan
    return (math.sqrt(size**2 + 4 * size) - size) / 2


def straightness(estimator: Estimator, adjusted: Collection[str], estimate: float) -> tuple[Estimate | None, ...]:
    """What `estimate` becomes if the covariates act piecewise linearly between their terciles, and the cause's own
    nonlinearity.

    Either is None if there is no continuous variable to check. Gaps are filled for both, so the first is computed as a
    shift.
    """
    table = estimator.table.filled
    columns = [name for name in sorted(adjusted) if name in table.columns([name]) and table.frame[name].nunique() > 2]
    knots = [(name, knot) for name in columns for knot in table.frame[name].quantile([1 / 3, 2 / 3])]
    hinges = {f"{name} over {knot}": np.maximum(table.frame[name].to_numpy(), knot) for name, knot in knots}
    hinges = {name: values for name, values in hinges.items() if np.ptp(values)}
    hinges = hinges if _ROWS_PER_TERM * len(hinges) <= len(table.frame) else {}
    free, curved = replace(estimator, table=table.adding(hinges)), UNKNOWN
    if hinges:
        plain, bent = (free.adjusting([*adjusted, *more]).total for more in ((), hinges))
        curved = Estimate(*(one + estimate - plain.value for one in bent))
    return tuple(one if one.known else None for one in (curved, _bend(free, [*adjusted, *hinges], estimator.table)))


def _bend(estimator: Estimator, adjusted: Collection[str], seen: Variables) -> Estimate:
    """How much steeper the effect is above the cause's median than below. A latent or a category has no such thing."""
    table, cause = estimator.table, estimator.cause
    if cause not in table.frame or len(levels := seen.frame[cause].dropna().unique()) < 3:
        return UNKNOWN
    knot, hinge = np.clip(table.frame[cause].median(), *np.sort(levels)[[1, -2]]), f"{cause} above its median"
    table = table.adding({hinge: np.maximum(table.frame[cause].to_numpy(), knot)})
    return replace(estimator, table=table, cause=hinge, column=hinge).adjusting([*adjusted, cause]).total
