"""What a measurement model says of its scales: loadings, factor correlations, reliability and scores."""

import numpy as np
import pandas as pd
from scipy import special

from engine.sem.gaps import Gaps
from engine.sem.model import Array
from engine.sem.normal import NormalPoint
from engine.sem.polychoric import FAR, density, interval_chance, joint_chance, pearson
from engine.sem.solving import ModelPoint
from engine.sem.table import ParameterTable
from engine.sem.weighted import WeightedPoint

Group = NormalPoint | WeightedPoint
_SWEEPS = 30


def _moments(group: Group) -> tuple[Array, Array]:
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
    cov = _moments(group)[1][np.ix_(at, at)]
    with np.errstate(all="ignore"):
        spread = np.sqrt(cov.diagonal())
        return pd.DataFrame(cov / spread / spread[:, None], pd.Index(names, name="factor"), names)


def reliability(group: Group) -> pd.DataFrame:
    """An indicator that loads against most of the others is reversed. ω is the share of the sum's variance that is the
    factor's, with other factors set aside (Raykov 2001), and for ordinal items that of Green and Yang (2009)."""
    layout, table, found = group.layout, group.layout.table, {}
    cov, residuals = _moments(group)[1], layout.matrices(group.values)[1]
    answers = _answers(group)
    for factor in table.latents:
        rows = [
            at
            for at, row in enumerate(table.block)
            if row[:2] == (factor, "=~") and row.rhs in table.measured and not (row.absent and not group.values[at])
        ]
        if len(rows) < 2:
            continue
        items, weights = layout.u[rows], group.values[rows]
        signs = np.where(weights * (np.sign(weights).sum() + np.sign(weights[0]) / 2) < 0, -1.0, 1.0)
        sizes, block = signs * layout.scales[items] / layout.scales[items].max(), np.ix_(items, items)
        common = np.outer(weights, weights) * cov[layout.at[factor], layout.at[factor]]
        ordinal = [layout.columns[item] in table.ordinal for item in items]
        omega = sizes @ common @ sizes / (sizes @ (common + residuals[block]) @ sizes)
        if isinstance(group, WeightedPoint) and any(ordinal):
            omega = _ordinal_omega(group, items, signs, common, cov[block]) if all(ordinal) else np.nan
        sample = answers[block] * np.outer(sizes, sizes)
        alpha = len(items) / (len(items) - 1) * (1 - sample.trace() / sample.sum())
        found[factor] = len(items), alpha, omega, ", ".join(layout.columns[item] for item in items[signs < 0])
    columns = ["items", "alpha", "omega", "reversed"]
    return pd.DataFrame(list(found.values()), pd.Index(list(found), name="factor"), columns)


def _answers(group: Group) -> Array:
    """The covariance of the answers themselves."""
    if not isinstance(group, WeightedPoint):
        return group.loss.moments.cov
    values = group.loss.sample.values
    assert values is not None
    spread = np.nanstd(values, axis=0)
    return pearson(values) * spread * spread[:, None]


def _edges(group: WeightedPoint, item: int) -> Array:
    rows = group.layout.threshold_rows
    return group.values[rows[group.layout.u[rows] == item]]


def _ordinal_omega(group: WeightedPoint, items: Array, signs: Array, common: Array, whole: Array) -> float:
    """Each threshold that an answer passes adds 1 to the sum, so its variance is a sum over pairs of thresholds."""
    mean, spread = _moments(group)[0], np.sqrt(whole.diagonal())
    cuts = [(_edges(group, item) - mean[item]) / size for item, size in zip(items, spread, strict=True)]
    owners = np.repeat(np.arange(len(items)), [len(own) for own in cuts])
    h, below = np.concatenate(cuts), special.ndtr(np.concatenate(cuts))

    def variance(cov: Array) -> float:
        rho = (cov / spread / spread[:, None])[np.ix_(owners, owners)].clip(-1 + 1e-12, 1 - 1e-12)
        both = joint_chance(h[:, None] + 0 * h, h + 0 * h[:, None], rho)
        return float(signs[owners] @ (both - np.outer(below, below)) @ signs[owners])

    return variance(common) / variance(whole)


def scores(point: ModelPoint) -> Array:
    """Each latent's expectation given a row, for the groups one after another, with the latents in sorted order."""
    constant, found = point.layout.constant, []
    for group in point.groups:
        (mean, cov), loss = _moments(group), group.loss
        values = loss.moments.values
        assert values is not None
        centred = values - loss.moments.mean if loss.offsets is None else values + loss.offsets - mean[:constant]
        precision = np.asarray(np.linalg.pinv(cov[:constant, :constant], hermitian=True), float)
        if isinstance(group, WeightedPoint):
            centred = _underlying(group, values, centred, mean, precision)
        elif group.loss.gaps:
            centred = Gaps(centred).fill(precision).rows
        found.append(mean[constant + 1 :] + centred @ precision @ cov[:constant, constant + 1 :])
    mean, cov = _moments(point.groups[0])
    spread = np.sqrt(np.maximum(np.abs(cov.diagonal()), 1e-200))
    return (np.concatenate(found) - mean[constant + 1 :]) / spread[constant + 1 :]


def _underlying(group: WeightedPoint, values: Array, centred: Array, mean: Array, precision: Array) -> Array:
    """The normal variables behind the answers: each in turn is set to its mean, given its answer and all the others."""
    gaps, bounds = np.isnan(values), {}
    for item in np.flatnonzero(group.loss.ordinal).tolist():
        edges = np.pad(_edges(group, item) - mean[item], 1, constant_values=(-np.inf, np.inf))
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
