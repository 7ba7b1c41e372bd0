"""What the two tests on data share: standardised columns, and ω in the columns' own units."""

from functools import cached_property

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.numbers import standardise
from engine.gin.base import GinResult, GinTest, Names

DEFAULT_ALPHA = 0.001
"""Low, since a search makes hundreds of tests and one false rejection can stall it."""


class SampleTest(GinTest):
    """A GIN test on a table of finite numbers, such as `Numbers.complete` returns."""

    def __init__(self, frame: pd.DataFrame, alpha: float = DEFAULT_ALPHA) -> None:
        super().__init__(frame.columns, alpha)
        self.x, self._scale = standardise(frame)
        self._rows = len(frame)
        self.correlation = self.x @ self.x.T / self._rows

    @cached_property
    def reliability(self) -> dict[str, float]:
        """The share of each column's variance that the other columns explain."""
        return dict(zip(self.columns, 1 - 1 / np.linalg.inv(self.correlation).diagonal(), strict=True))

    def _at(self, names: Names) -> list[int]:
        return [self._index[name] for name in names]

    def _result(self, z: Names, y: Names, weights: Array, statistic: float, p_value: float) -> GinResult:
        at = self._at(y)
        weights = weights / np.sqrt(weights @ self.correlation[np.ix_(at, at)] @ weights)
        omega = np.copysign(1, weights[-1]) * weights / self._scale[at]
        return GinResult(z=z, y=y, omega=omega, statistic=statistic, p_value=p_value, holds=p_value > self.alpha)

    def relevance(self, z: Names, helpers: Names, target: str) -> Array:
        """The sizes of the t-values of a two-stage regression of `target` on `helpers`, with Z as instruments."""
        instruments = self._at(z)
        cross = self.correlation[np.ix_(instruments, self._at((*helpers, target)))]
        explained = cross.T @ np.linalg.solve(self.correlation[np.ix_(instruments, instruments)], cross)
        inverse = np.linalg.inv(explained[:-1, :-1] + 1e-10 * np.eye(len(helpers)))
        return np.abs(inverse @ explained[:-1, -1]) / np.sqrt(np.abs(np.diag(inverse)))
