"""Remove from rows in time order what the earlier rows explain of them.

Two independent random walks are correlated over any stretch of time. Their residuals from a regression on earlier rows
are not, and they obey the same graph as the rows do (Hyvärinen, Zhang, Shimizu and Hoyer 2010). So the search finds the
links within a row. It does not look for links from one row to a later one.
"""

import numpy as np
import pandas as pd

from engine.core.arrays import Array, Indices
from engine.core.dataset import Dataset
from engine.core.numbers import FEW_VALUES, MIN_ROWS, Numbers
from engine.search.columns import standard
from engine.search.design.regression import VANISHED, explained

_MOST_LAGS = 3
_PLAINLY = 4
"""How many standard errors an autocorrelation must reach to count."""
_GROWTH = 0.2
"""How much more rows that are three apart must differ than neighbours do. An autocorrelation of 0.18 gives this."""
_MONOTONE = 0.85
"""A column rises, or falls, if this share of its steps go one way."""
_ROWS_PER_TERM = 10
_GLANCE = 10_000
"""This many rows are enough to tell whether a table is a series."""


def unlagged(data: Dataset) -> Dataset | None:
    """The rows in time order, less what time and earlier rows explain. None if the order of the rows says nothing.

    Each cluster is a series of its own, and keeps its own level. Its first rows have no earlier ones, and are lost.
    """
    data = data.counted()
    names = data.numeric
    if len(names) < 2 or len(data.full) < MIN_ROWS:
        return None
    series = np.zeros(len(data.full), np.intp) if data.clusters is None else data.clusters
    data = data.take(np.lexsort((np.zeros(len(series)) if data.times is None else data.times, series)))
    numbers, series = data.numbers(names), np.sort(series)
    frame, timed = numbers.frame, data.times is not None
    if not (frame.min() < frame.max()).all():
        return None
    dependent = _follow_on(frame, series) if timed else _alike(frame) and _drift(frame, series)
    if not (dependent or (timed and data.clusters is not None)):
        return None
    x = pd.DataFrame(standard(frame.to_numpy().T).T)
    for clock in [*([] if data.times is None else [_clock(data.times)]), np.empty((len(x), 0))]:
        kept, fitted = _regressed(x, series, clock, _MOST_LAGS * dependent)
        # A column that is itself a clock, such as a count of days, stands for time in the graph.
        clocks = np.nanvar(x.to_numpy()[kept] - fitted, axis=0) < VANISHED
        if not clocks.any():
            break
    left = frame.iloc[kept] - np.where(clocks, 0, fitted) * frame.std(ddof=0).to_numpy()
    changed = [name for name, own in zip(names, fitted.T, strict=True) if not (np.abs(own) <= VANISHED).all()]
    rest = Numbers(left[changed], {name: numbers.kinds[name] for name in changed})
    return data.take(kept).revalued(rest).without_role(data.column_for("time"))


def _ranks(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rank(pct=True).reset_index(drop=True)


def _follow_on(frame: pd.DataFrame, series: Indices) -> bool:
    """Whether any column is correlated with its value at the time before."""
    ranks = _ranks(frame)
    centred = ranks - ranks.groupby(series).transform("mean")
    before = centred.groupby(series).shift()
    pairs = (centred * before).count().clip(lower=1)
    # Centring a series of m rows makes them correlate by -1/(m - 1).
    bias = (series.max() + 1) / max(len(series) - series.max() - 1, 1)
    correlation = (centred * before).sum() / (((centred**2 + before**2) / 2).sum() + 1e-12)
    return bool(((correlation + bias)[centred.abs().max() > 1e-9] * np.sqrt(pairs) > _PLAINLY).any())


def _alike(frame: pd.DataFrame) -> bool:
    """Whether neighbouring rows are alike in two columns. Most tables fail this, which is quicker than `_drift`."""
    signs = np.nan_to_num(np.sign((first := frame.iloc[:_GLANCE]).to_numpy() - first.mean().to_numpy()))
    signs -= signs.mean(axis=0)
    return bool(((signs[1:] * signs[:-1]).mean(axis=0) > _GROWTH / 3 * signs.var(axis=0)).sum() > 1)


def _drift(frame: pd.DataFrame, series: Indices) -> bool:
    """Whether two or more columns drift, so that rows differ more the further apart they are.

    Neighbouring rows are also alike in a table that is merely sorted. But there only the sort key drifts, and the other
    columns scatter independently about it. So the column that drifts most is regressed out of the rest before they are
    judged.
    """
    frame = frame.iloc[:_GLANCE].reset_index(drop=True)
    ranks, series = _ranks(frame), series[: len(frame)]
    steps = frame.groupby(series).diff()
    up, down = (steps > 0).sum(), (steps < 0).sum()
    # Ratings, counters and settings that stay the same for a run of rows are no evidence.
    keys = (up + down < steps.count() / 2) | (frame.nunique() <= FEW_VALUES) | (steps.nunique() == 1)
    monotone = ~keys & (np.maximum(up, down) > _MONOTONE * (up + down))
    if (steps.loc[:, monotone].corr("spearman").abs() < 0.5).any(axis=None):
        return True  # Sorting cannot make two columns each rise at a pace of its own.
    keys |= monotone
    for needed in (2, 1):
        free = ranks.loc[:, ~keys]
        free -= explained(free.to_numpy(), ranks.loc[:, keys].fillna(0.5).to_numpy())
        near, far = (free.groupby(series).diff(lag) ** 2 for lag in (1, 3))
        growth = far.mean() / (near.mean() + 1e-9) - 1
        if (growth > np.maximum(_GROWTH, _PLAINLY * np.sqrt(2 / far.count().clip(lower=1)))).sum() < needed:
            return False
        keys[str(growth.idxmax())] = True
    return True


def _clock(times: Array) -> Array:
    """An indicator for each occasion that many rows share, or else a linear trend."""
    occasions, codes = np.unique(times, return_inverse=True)
    if len(occasions) <= min(len(times) / _ROWS_PER_TERM, 100):
        return np.eye(len(occasions))[codes]
    return np.nan_to_num(standard(times[None]).T)


def _regressed(x: pd.DataFrame, series: Indices, clock: Array, most: int) -> tuple[Indices, Array]:
    """The rows that have enough earlier ones, and what those and the clock explain of them. BIC chooses the lags."""
    size, groups = x.shape[1], x.groupby(series)
    place, known = groups.cumcount().to_numpy(), groups.ffill().groupby(series).bfill().fillna(0)
    most = min(most, max(int(np.median(groups.size())) // _ROWS_PER_TERM, 1))
    past = [known.groupby(series).shift(lag).to_numpy() for lag in range(1, most + 1)]

    def fitted(rows: Indices, columns: slice, lags: int) -> Array:
        terms = np.column_stack([clock[rows], *(one[rows, columns] for one in past[:lags])])
        return explained(x.to_numpy()[rows, columns], terms, series[rows])

    def bic(lags: int) -> float:
        rows = np.flatnonzero(place >= most)
        left = x.iloc[rows] - fitted(rows, slice(None), lags)
        cov = (left - left.groupby(series[rows]).transform("mean")).fillna(0).cov() + VANISHED * np.eye(size)
        return float(len(rows) * np.linalg.slogdet(cov)[1] + lags * size**2 * np.log(len(rows)))

    affordable = [lags for lags in range(1, most + 1) if lags * size * _ROWS_PER_TERM / 2 <= len(x)]
    lags = min(affordable, key=bic, default=min(most, 1))
    rows = np.flatnonzero(place >= lags)
    if affordable or not lags:
        return rows, fitted(rows, slice(None), lags)
    # So wide a table has too few rows for a term for every pair, so each column is regressed only on its own past.
    return rows, np.column_stack([fitted(rows, slice(at, at + 1), lags) for at in range(size)])
