"""The fast GIN test: two χ² statistics that both allow for ω having been estimated.

Each column x gets the features x and cos(jπu), j = 1..3, where u is its mid-rank scaled to (0, 1).

1. *Screen.* If ωᵀY is independent of Z it is uncorrelated with every feature of Z, so the smallest canonical
   correlation between Y and those features is zero. This needs only covariances that are computed once, so its cost
   does not grow with the rows, and most statements of a search end here.
2. *Confirm.* Smooth features of the residual r = ωᵀY must be uncorrelated with the features of Z as well.
   An error in ω moves those moments along known directions, which are projected out. (Rank features of r would
   reject true statements when the noise's density has a spike.) This stage tests one ω, so it cannot reject
   where the screen hardly prefers that ω to an unrelated one: it would reject a guess, and not the statement.

Heavy tails on both sides make either statistic vary more than a χ², so it is referred to a scaled χ² of the right
variance. The two p-values are combined by Bonferroni's rule.
"""

import copy
import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import lapack
from scipy.special import chdtrc

from engine.core.arrays import Array, Indices
from engine.gin.base import GinResult, Names, Query, Verdict
from engine.gin.kernels import RIDGE, Pool, confirm, excess_kurtosis, screen
from engine.gin.sample import DEFAULT_ALPHA, SampleTest

_FEATURES = 4
_ROWS_PER_FEATURE = 3
_CONFIRM_ROWS = 100_000
_CHUNK = 4096
_CLEAR = 1e-3
"""The screen decides alone when its p-value is below this share of α."""
# The screen's own copy of x is clipped here, in standard deviations. Two heavy tails that meet in one row would
# otherwise reject a true statement.
_CLIP = 3.0
_PINNED = 30.0
"""The screen pins ω down when every ω with an uncorrelated residual scores at least this much worse."""


class FastTest(SampleTest):
    """The default GIN test on data."""

    def __init__(self, frame: pd.DataFrame, alpha: float = DEFAULT_ALPHA) -> None:
        super().__init__(frame, alpha)
        columns, rows = self.x.shape
        self._width = width = int(np.clip(rows // (_ROWS_PER_FEATURE * columns), 2, _FEATURES))
        features = np.empty((columns, width, rows), np.float32)
        for i, x in enumerate(self.x):
            features[i] = _features(x, width)
        self._count = dict(zip(self.columns, features.any(axis=2).sum(axis=1).tolist(), strict=True))
        self._tails = dict(zip(self.columns, map(excess_kurtosis, features), strict=True))
        self._slots = np.arange(columns * width).reshape(columns, width)
        """Where each column's features are among all."""
        flat = features.reshape(-1, rows)
        self._cov = np.zeros((len(flat), len(flat)))
        self._cross = np.zeros((columns, len(flat)))
        for start in range(0, rows, _CHUNK):
            block = flat[:, start : start + _CHUNK].astype(float)
            self._cov += block @ block.T / rows
            self._cross += self.x[:, start : start + _CHUNK] @ block.T / rows
        # A feature that ties have emptied becomes one that is uncorrelated with everything, and is not counted.
        # The others keep their own rounded lengths: set to 1, features that repeat one another would not factorise.
        lengths = self._cov.diagonal()
        np.fill_diagonal(self._cov, np.where(lengths > 0, lengths, 1) + RIDGE)
        stride = -(-rows // _CONFIRM_ROWS)
        self._some_x = np.ascontiguousarray(self.x[:, ::stride])
        self._some_features = np.ascontiguousarray(flat[:, ::stride])
        self._pools: dict[Names, Pool] = {}
        self._confirmed: dict[tuple[Names, Names], tuple[float, float, float]] = {}

    def at_level(self, alpha: float) -> "FastTest":
        """The same test at another α, sharing all that has been computed."""
        other = copy.copy(self)
        other.alpha, other._results = alpha, {}
        return other

    def _run(self, z: Names, y: Names) -> GinResult:
        (statistics,), _, (vectors,) = self._screen(z, [Query(y)])
        verdict = self._verdict(z, Query(y), vectors, statistics)
        return replace(self._result(z, y, vectors[0], verdict.statistic, verdict.p_value), doubtful=verdict.doubtful)

    def batch(self, pool: Names, queries: Sequence[Query]) -> list[Verdict]:
        verdicts = [Verdict(True, 1.0, 0.0)] * len(queries)
        shapes = defaultdict(list)
        for i, query in enumerate(queries):
            if len(query.without) < len(pool):
                shapes[len(query.y), len(query.without)].append(i)
        for alike in shapes.values():
            for start in range(0, len(alike), _CHUNK):
                self.tick()
                chunk = alike[start : start + _CHUNK]
                statistics, p_values, vectors = self._screen(pool, [queries[i] for i in chunk])
                for j, (i, least, p) in enumerate(
                    zip(chunk, statistics[:, 0].tolist(), p_values.tolist(), strict=True)
                ):
                    clear = p < _CLEAR * self.alpha
                    verdicts[i] = (
                        Verdict(False, p, least)
                        if clear
                        else self._verdict(pool, queries[i], vectors[j], statistics[j])
                    )
        return verdicts

    def _pool(self, pool: Names) -> Pool:
        if pool not in self._pools:
            if len(self._pools) >= 32:
                del self._pools[next(iter(self._pools))]
            slots = self._slots[self._at(pool)].ravel()
            root, failed = lapack.dpotrf(self._cov.take(slots, 0).take(slots, 1), lower=1)
            if failed:
                raise np.linalg.LinAlgError("The features' covariances are not positive definite.")
            inverse, cross = lapack.dtrtri(root, lower=1)[0], self._cross.take(slots, 1)
            precision = inverse.T @ inverse
            self._pools[pool] = Pool(slots, precision, cross, cross @ precision)
        return self._pools[pool]

    def _places(self, pool: Names, queries: Sequence[Query]) -> tuple[Indices, Indices]:
        """For each query: Y's columns, and the features of the pool that Z lacks."""
        ys, withouts = zip(*queries, strict=True)
        y = np.fromiter(map(self._index.__getitem__, itertools.chain(*ys)), np.intp)
        out = np.fromiter(map(pool.index, itertools.chain(*withouts)), np.intp)
        return y.reshape(len(queries), -1), self._slots[out].reshape(len(queries), -1)

    def _feature_counts(self, pool: Names, queries: Sequence[Query]) -> list[int]:
        """How many each query's Z has."""
        count = self._count.__getitem__
        total = sum(map(count, pool))
        return [total - sum(map(count, query.without)) for query in queries]

    def _screen(self, pool: Names, queries: Sequence[Query]) -> tuple[Array, Array, Array]:
        """For queries of one shape: each canonical vector's statistic, the p-value, and those vectors. ω is first."""
        statistics, vectors = screen(self._pool(pool), self.correlation, *self._places(pool, queries))
        features, size = np.array(self._feature_counts(pool, queries), float), len(queries[0].y)
        # Bartlett's correction of the row count matters when the features are many.
        statistics *= (self._rows - 1 - (size + 1) / 2 - features / 2)[:, None]
        df = features - (size - 1)
        return statistics, np.where(df > 0, chdtrc(np.maximum(df, 1), statistics[:, 0]), 1.0), vectors

    def _verdict(self, pool: Names, query: Query, vectors: Array, screened: Array) -> Verdict:
        key = query.z(pool), query.y
        if key not in self._confirmed:
            self.tick()
            self._confirmed[key] = self._confirm(pool, query, vectors, screened[0])
        p_screen, p_confirm, confirmed = self._confirmed[key]
        p_value = min(1.0, 2 * min(p_screen, p_confirm))
        if len(screened) > 1 and screened[1] - screened[0] < _PINNED:
            return Verdict(p_screen > self.alpha, p_screen, float(screened[0]), p_value <= self.alpha < p_screen)
        return Verdict(p_value > self.alpha, p_value, float(screened[0] + confirmed))

    def _confirm(self, pool: Names, query: Query, vectors: Array, screened: float) -> tuple[float, float, float]:
        """The p-value of each stage, and the second one's statistic."""
        free = self._feature_counts(pool, [query])[0] - len(query.y) + 1
        if free <= 0:
            return 1.0, 1.0, 0.0
        (y,), (out,) = self._places(pool, [query])
        residual = (vectors[0] @ self._some_x.take(y, 0)).astype(np.float32)
        size, waves, kurtosis = confirm(
            self._pool(pool), self._some_features, y, out, vectors, np.cos(residual), np.sin(residual)
        )
        rows, tails = len(residual), sum(map(self._tails.__getitem__, query.z(pool)))
        p_screen = _p_value(screened, free, tails * excess_kurtosis(residual.reshape(1, -1)) / self._rows)
        return p_screen, _p_value(rows * size, free * waves, tails * kurtosis / rows), rows * size


def _p_value(statistic: float, df: int, extra_variance: float) -> float:
    """The upper tail of a scaled χ² with mean `df` and variance 2·`df` + `extra_variance`."""
    if not df:
        return 1.0
    scale = 1 + extra_variance / (2 * df)
    return float(chdtrc(df / scale, statistic / scale))


def _features(x: Array, width: int) -> Array:
    """Orthonormal features of one standardised column. Those that ties make redundant are zero."""
    _, level, counts = np.unique(x, return_inverse=True, return_counts=True)
    cosine = np.cos(np.pi * (np.cumsum(counts) - counts / 2) / len(x))[level]
    # Powers of cos(πu) span the same space as cos(jπu). A narrow set keeps the even one, which sees spread.
    features = np.stack([np.clip(x, -_CLIP, _CLIP), cosine * cosine, cosine, cosine * cosine * cosine][:width])
    features -= features.mean(axis=1, keepdims=True)
    for j, feature in enumerate(features):
        feature -= (features[:j] @ feature / len(x)) @ features[:j]
        norm = np.sqrt(feature @ feature / len(x))
        feature *= 1 / norm if norm > 1e-6 else 0
    return features
