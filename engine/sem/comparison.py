"""Difference tests between fits of the same rows.

One model nests in another if that can reproduce its implied moments exactly (Bentler and Satorra 2010), which holds
whatever the two are called and however they are written.
"""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from engine.core.errors import InputError
from engine.sem.fitter import guesses
from engine.sem.fitter.optimiser import STALLED
from engine.sem.fitter.point import Loss
from engine.sem.fitter.solving import solve
from engine.sem.fitter.weighted import WeightedLoss, WeightedPoint
from engine.sem.result import Fit
from engine.sem.results.inference import scaled_and_shifted

_EXACT = 1e-5
"""The χ² below which moments count as reproduced."""


class Difference(NamedTuple):
    """With MLR it is scaled (Satorra and Bentler 2001), and with WLSMV scaled and shifted (Satorra 2000)."""

    chi2: float
    df: int
    p_value: float


def difference(first: Fit, second: Fit) -> Difference:
    """Test the more restricted of two nested fits against the other. Raises `InputError` if there is no such test."""
    free, restricted = sorted((first, second), key=lambda found: found.df)
    if not same_data(first, second):
        raise InputError("These fits differ in their rows, columns, groups or estimator, so χ² cannot compare them.")
    if not (first.converged and second.converged):
        raise InputError("A fit that did not converge cannot be tested against another.")
    if any(not found.identified and isinstance(found.model, str) for found in (first, second)):
        raise InputError("The df of a text that is not identified is too low, so it cannot be tested against another.")
    if free.df == restricted.df or not nests(restricted, free):
        raise InputError("Neither model is a restriction of the other, so χ² cannot test them. Compare their BIC.")
    if restricted.chi2 < free.chi2 - STALLED:
        raise InputError("The freer model fits worse, so it stopped at a local optimum. Give it starting values.")
    return nested_difference(restricted, free)


def same_data(first: Fit, second: Fit) -> bool:
    a, b = first.request.observed, second.request.observed
    if (first.estimator, sorted(a.columns), a.levels) != (second.estimator, sorted(b.columns), b.levels):
        return False
    if (a.levels and first.request.predictors != second.request.predictors) or list(a.groups) != list(b.groups):
        return False
    at = [b.columns.index(name) for name in a.columns]
    return np.allclose(a.spreads, b.spreads[at], atol=0) and all(
        one.rows == other.rows and np.allclose(one.cov, other.cov[np.ix_(at, at)], atol=1e-5)
        for one, other in zip(a.groups.values(), b.groups.values(), strict=True)
    )


@np.errstate(all="ignore")
def nests(restricted: Fit, free: Fit) -> bool:
    layout, losses = free.point.layout, list[Loss]()
    at = [restricted.point.layout.columns.index(name) for name in layout.columns]
    for loss, group in zip(free.point.losses, restricted.point.groups, strict=True):
        if isinstance(loss, WeightedLoss):
            assert isinstance(group, WeightedPoint)
            losses.append(loss.aimed_at(group))
        else:
            mean, cov = group.implied
            losses.append(loss.aimed_at(mean[at], cov[np.ix_(at, at)]))
    start = free.point.values.reshape(len(losses), -1).copy()
    for values, loss in zip(start, losses, strict=True):
        guesses.set_given(layout, loss, values)
    return solve(layout, losses, itertools.chain([start.ravel()], guesses.others(layout, losses))).point.misfit < _EXACT


def nested_difference(restricted: Fit, free: Fit) -> Difference:
    """There is no test if either fit is off its optimum, which the freer one is if it fits worse."""
    chi2, df = restricted.chi2 - free.chi2, restricted.df - free.df
    if df <= 0 or chi2 < -STALLED or not (restricted.converged and free.converged):
        return Difference(math.nan, df, math.nan)
    chi2 = max(chi2, 0.0)
    if free.estimator == "MLR":
        factor = (restricted.df * restricted.scaling_factor - (free.df and free.df * free.scaling_factor)) / df
        chi2 = chi2 / factor if factor > 0 else math.nan
    elif free.estimator == "WLSMV":
        # The directions of the free model that the restricted one lacks, matched by the statistics that they change.
        own, other = (found.inference.root.placed(_unweighted(found)) for found in (free, restricted))
        lost = linalg.svd(np.linalg.lstsq(own, other)[0])[0][:, other.shape[1] :]
        spread = free.inference.meat.times(lost.T) @ lost
        chi2 = scaled_and_shifted(df, float(spread.trace()), float((spread**2).sum()))(chi2)
    return Difference(chi2, df, float(special.chdtrc(df, np.maximum(chi2, 0))))


def _unweighted(found: Fit) -> list[np.ndarray]:
    losses = [loss for loss in found.point.losses if isinstance(loss, WeightedLoss)]
    pairs = zip(found.inference.axes, losses, strict=True)
    return [axes / (loss.roots * math.sqrt(loss.rows))[:, None] for axes, loss in pairs]


def compare_fits(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """A row for each named fit. One that nests in others is tested `against` the nearest of them."""
    rows = []
    for name, found in fits.items():
        measures, test, against = found.reported, Difference(math.nan, 0, math.nan), ""
        for other in sorted((key for key in fits if fits[key].df < found.df), key=lambda key: -fits[key].df):
            try:
                test, against = difference(found, fits[other]), other
                break
            except InputError:
                continue
        figures = measures.chi2, found.df, measures.p_value, measures.cfi, measures.tli, measures.rmsea, found.srmr
        rows.append((name, *figures, found.aic, found.bic, against, *test))
    names = ["chi2", "df", "p_value", "cfi", "tli", "rmsea", "srmr", "aic", "bic"]
    return pd.DataFrame(rows, columns=["model", *names, "against", "chi2_diff", "df_diff", "p_diff"]).set_index("model")
