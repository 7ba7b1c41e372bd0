"""The paper's GIN test (Jin et al. 2024, Appendix G.1): ω from the covariance, then HSIC.

HSIC uses Gaussian kernels through random Fourier features (Zhang et al. 2018). The residual is tested against each
column of Z, and the p-values are combined by Bonferroni's rule. Nothing allows for ω having been estimated, and ω is
pinned down only when Z has at least |Y| - 1 columns. The test is here for comparison and teaching.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from engine.core.arrays import Array
from engine.gin.base import GinResult, Names
from engine.gin.sample import DEFAULT_ALPHA, SampleTest

_FREQUENCIES = 10


class HsicTest(SampleTest):
    """GIN by the Hilbert-Schmidt independence criterion. The features are seeded, so runs repeat."""

    def __init__(self, frame: pd.DataFrame, alpha: float = DEFAULT_ALPHA) -> None:
        super().__init__(frame, alpha)
        self._frequencies = np.random.default_rng(0).standard_normal((_FREQUENCIES, 1))
        self._columns = [self._embed(x) for x in self.x]

    def _embed(self, x: Array) -> tuple[Array, float, float]:
        """Centred features of a standardised variable, and the traces of their covariance and of its square."""
        angles = (self._frequencies * x).astype(np.float32)
        features = np.vstack([np.cos(angles), np.sin(angles)])
        features -= features.mean(axis=1, keepdims=True)
        covariance = features @ features.T / len(x)
        return features, float(np.trace(covariance)), float(np.sum(covariance**2))

    def _run(self, z: Names, y: Names) -> GinResult:
        at = self._at(y)
        weights = np.linalg.svd(self.correlation[np.ix_(self._at(z), at)])[2][-1]
        residual = weights @ self.x[at]
        features, trace, square = self._embed(residual / residual.std())
        tests = []
        for other, other_trace, other_square in (self._columns[i] for i in self._at(z)):
            statistic = float(np.sum((features @ other.T) ** 2)) / self._rows
            # Under independence this is a weighted sum of χ² variables: match a scaled χ² to its first two moments.
            scale = square * other_square / (trace * other_trace)
            tests.append((float(chdtrc(trace * other_trace / scale, statistic / scale)), statistic / scale))
        return self._result(z, y, weights, sum(s for _, s in tests), min(1.0, len(z) * min(tests)[0]))
