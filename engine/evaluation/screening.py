"""A first look at a prepared table: the shape of each column, and which pairs could share one hidden cause."""

import itertools
import warnings

import numpy as np
import pandas as pd
from scipy import stats

from engine.core.numbers import standardise
from engine.core.progress import Progress, silent
from engine.gin.base import GinTest, Query

SHAPES = ("looks Gaussian", "mildly non-Gaussian", "clearly non-Gaussian")


def shapes(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each column. A Gaussian has no skew and no excess kurtosis; `p` tests both (D'Agostino-Pearson).

    A column counts as Gaussian unless p < 0.01, and as clearly not when its skew or kurtosis also passes ±1.
    """
    values, spreads = standardise(frame)
    skew, kurtosis = stats.skew(values, axis=1), stats.kurtosis(values, axis=1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an extreme kurtosis is reported as p = NaN, which is a rejection
        p_values = np.nan_to_num(stats.normaltest(values, axis=1).pvalue)
    grades = (p_values < 0.01) * (1 + (np.maximum(np.abs(skew), np.abs(kurtosis)) > 1))
    return pd.DataFrame(
        {
            "mean": (frame / len(frame)).sum(),
            "sd": spreads,
            "distinct": frame.nunique(),
            "skew": skew,
            "kurtosis": kurtosis,
            "p": p_values,
            "shape": [SHAPES[grade] for grade in grades],
        }
    )


def correlations(frame: pd.DataFrame) -> pd.DataFrame:
    """Each from the rows that its two columns share."""
    scaled = frame / frame.abs().max()
    if frame.isna().any(axis=None):
        return scaled.corr()
    return pd.DataFrame(np.atleast_2d(np.corrcoef(scaled.T)), frame.columns, frame.columns)


def pairwise_gin(test: GinTest, *, progress: Progress = silent) -> pd.DataFrame:
    """For each pair Y, the p-value of GIN(all other columns, Y). It holds if one cause alone ties Y to the rest.

    The diagonal is NaN, and so is everything when there are no other columns.
    """
    names = test.columns
    table = np.full((len(names), len(names)), np.nan)
    pairs = list(itertools.combinations(range(len(names)), 2)) if len(names) > 2 else []
    for row, some in itertools.groupby(pairs, key=lambda pair: pair[0]):
        progress(1 - (1 - row / len(names)) ** 2, f"pairs with {names[row]}")
        others = [column for _, column in some]
        ys = [(names[row], names[other]) for other in others]
        verdicts = test.batch(names, [Query(y, y) for y in ys])
        table[row, others] = table[others, row] = [verdict.p_value for verdict in verdicts]
    return pd.DataFrame(table, list(names), list(names))
