"""What some terms explain of each column, by least squares, and the columns with that taken out."""

import numpy as np
import pandas as pd
from scipy import special

from engine.core.arrays import Array, Indices
from engine.core.numbers import MOST_LEVELS, Numbers
from engine.search.columns import Columns

VANISHED = 1e-9
"""A column that keeps less than this share of its variance is explained entirely."""
_ALPHA = 0.01
"""A column's variance, or its shares of answers, are adjusted only if they depend on the terms at this significance
level.
"""


def explained(values: Array, terms: Array, clusters: Indices | None = None) -> Array:
    """The fitted values, about zero. Each column is fitted on its own rows, and a gap in a term gives a gap.

    With `clusters`, the slopes are those within clusters.
    """
    fitted = np.zeros(values.shape)
    if not terms.size:
        return fitted
    groups = np.zeros(len(values), np.intp) if clusters is None else clusters
    seen = ~np.isnan(values) & ~np.isnan(terms).any(axis=1, keepdims=True)
    alike: dict[bytes, list[int]] = {}
    for at, rows in enumerate(seen.T):
        alike.setdefault(rows.tobytes(), []).append(at)
    for columns in alike.values():
        rows = seen[:, columns[0]]
        given = pd.DataFrame(terms[rows])
        centred = (given - given.groupby(groups[rows]).transform("mean")).to_numpy()
        wanted = values[rows][:, columns]
        fitted[:, columns] = (terms - given.mean().to_numpy()) @ np.linalg.lstsq(centred, wanted, rcond=1e-9)[0]
    return fitted


def adjusted(numbers: Numbers, terms: Array) -> Numbers:
    """Each column with its dependence on the terms removed, unless they explain all of it. A gap in a term empties its
    row.

    Removing the means alone would leave two columns related, if the variance or the thresholds of both depend on the
    terms. So a measurement is also given one variance, and a rating the same shares of answers, at all values of the
    terms.
    """
    frame, left = numbers.frame, {}
    residuals = frame - explained(frame.to_numpy(), terms)
    chances = Columns.of(frame).chances()
    for name in frame.columns:
        own, residual = frame[name].to_numpy(), residuals[name].to_numpy()
        if np.nanvar(residual) < VANISHED * np.nanvar(own):
            left[name] = own
        elif numbers.kinds[name] != "continuous" and frame[name].nunique() <= MOST_LEVELS:
            left[name] = _equated(own, terms, chances[name])
        else:
            centre = np.nanmean(residual)
            sizes = np.abs(residual - centre)[:, None]
            spread = 1 + _clearly_explained(sizes, terms)[:, 0] / np.nanmean(sizes)
            left[name] = centre + (residual - centre) / np.maximum(spread, 0.2)
    return Numbers(pd.DataFrame(left, frame.index), numbers.kinds)


def _clearly_explained(values: Array, terms: Array) -> Array:
    """As `explained`, but zero if chance could explain as much of each column."""
    fitted = explained(values, terms)
    shares = np.nanvar(fitted, axis=0) / (np.nanvar(values, axis=0) + 1e-300)
    statistic = shares.max() * np.isfinite(values[:, 0]).sum()
    return fitted * (special.chdtrc(terms.shape[1], statistic) < _ALPHA / values.shape[1])


def _equated(answers: Array, terms: Array, chances: Array) -> Array:
    """Equate the answers: each gets a random quantile within its range among similar rows, and becomes the overall
    answer there.
    """
    levels, codes = np.unique(answers, return_inverse=True)
    levels = levels[~np.isnan(levels)]
    below = np.where(np.isnan(answers)[:, None], np.nan, answers[:, None] <= levels[:-1])
    overall = np.nanmean(below, axis=0)
    own = np.sort((overall + _clearly_explained(below, terms)).clip(0, 1), axis=1)
    edges, rows = np.pad(own, ((0, 0), (1, 1)), constant_values=(0, 1)), np.arange(len(answers))
    low, high = (edges[rows, codes.clip(max=len(levels) - 1) + side] for side in (0, 1))
    places = low + chances * (high - low)
    return np.where(np.isnan(answers + places), np.nan, levels[np.searchsorted(overall, np.nan_to_num(places))])
