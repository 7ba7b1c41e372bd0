"""What a measurement model says of its scales: loadings, factor correlations and scores."""

import numpy as np
import pandas as pd

from engine.core.arrays import Array, as_correlations
from engine.sem.fitter.point import Group, ModelPoint
from engine.sem.fitter.weighted import WeightedPoint
from engine.sem.model.table import ParameterTable
from engine.sem.observed.gaps import Gaps
from engine.sem.observed.polychoric import FAR, density, interval_chance

_SWEEPS = 30


def node_moments(group: Group) -> tuple[Array, Array]:
    """The mean and covariance of all nodes."""
    total, residuals = group.layout.matrices(group.values)
    return total[:, group.layout.constant], total @ residuals @ total.T


def loadings(table: ParameterTable, standard: Array) -> pd.DataFrame:
    present = {row[:3] for row in table.present}
    cells = {
        row.edge: value
        for row, value in zip(table.block, standard, strict=True)
        if row.edge and row.op == "=~" and row[:3] in present
    }
    left = {row.lhs: value for row, value in zip(table.block, standard, strict=True) if row[1:3] == ("~~", row.lhs)}
    factors, indicators = (list(dict.fromkeys(edge[side] for edge in cells)) for side in (0, 1))
    rows = [[*(cells.get((factor, name), np.nan) for factor in factors), 1 - left[name]] for name in indicators]
    return pd.DataFrame(rows, pd.Index(indicators, name="indicator"), [*factors, "R²"], dtype=float)


def factor_correlations(group: Group) -> pd.DataFrame:
    names = list(group.layout.table.latents)
    at = np.array([group.layout.at[name] for name in names], np.intp)
    cov = node_moments(group)[1][np.ix_(at, at)]
    with np.errstate(all="ignore"):
        return pd.DataFrame(as_correlations(cov), pd.Index(names, name="factor"), names)


def thresholds(group: WeightedPoint, item: int) -> Array:
    rows = group.layout.threshold_rows
    return group.values[rows[group.layout.u[rows] == item]]


def scores(point: ModelPoint) -> Array:
    """Each latent's expectation given a row, for the groups one after another, with the latents in sorted order."""
    constant, found = point.layout.constant, []
    for group in point.groups:
        (mean, cov), loss = node_moments(group), group.loss
        values = loss.moments.values
        assert values is not None
        centred = values - loss.moments.mean if loss.offsets is None else values + loss.offsets - mean[:constant]
        precision = np.asarray(np.linalg.pinv(cov[:constant, :constant], hermitian=True), float)
        if isinstance(group, WeightedPoint):
            centred = _underlying(group, values, centred, mean, precision)
        elif group.loss.gaps:
            centred = Gaps(centred).fill(precision).rows
        found.append(mean[constant + 1 :] + centred @ precision @ cov[:constant, constant + 1 :])
    mean, cov = node_moments(point.groups[0])
    spread = np.sqrt(np.maximum(np.abs(cov.diagonal()), 1e-200))
    return (np.concatenate(found) - mean[constant + 1 :]) / spread[constant + 1 :]


def _underlying(group: WeightedPoint, values: Array, centred: Array, mean: Array, precision: Array) -> Array:
    """The normal variables behind the answers: each in turn is set to its mean, given its answer and all the others."""
    gaps, bounds = np.isnan(values), {}
    for item in np.flatnonzero(group.loss.ordinal).tolist():
        edges = np.pad(thresholds(group, item) - mean[item], 1, constant_values=(-np.inf, np.inf))
        codes = np.nan_to_num(values[:, item]).astype(int)
        bounds[item] = np.where(gaps[:, item], [[-np.inf], [np.inf]], np.stack((edges[codes], edges[codes + 1])))
    normal = np.asfortranarray(np.where(gaps | np.isin(np.arange(len(precision)), list(bounds)), 0, centred))
    for _ in range(_SWEEPS):
        for item in range(len(group.loss.ordinal)):
            spread = 1 / np.sqrt(abs(precision[item, item]))
            guess = normal[:, item] - normal @ precision[item] / precision[item, item]
            if item in bounds:
                low, high = ((bounds[item] - guess) / spread).clip(-4 * FAR, 4 * FAR)
                normal[:, item] = guess + spread * ((density(low) - density(high)) / interval_chance(low, high)).clip(
                    low, high
                )
            else:
                normal[gaps[:, item], item] = guess[gaps[:, item]]
    return normal
