"""How well the sum of each factor's items measures it, and how distinct the factors are."""

import math

import numpy as np
import pandas as pd
from scipy import special

from engine.core.arrays import Array, Indices, as_correlations
from engine.sem.fitter.point import Group
from engine.sem.fitter.weighted import WeightedPoint
from engine.sem.observed.polychoric import joint_chance, pearson
from engine.sem.results.scales import node_moments, thresholds


def _loadings(group: Group) -> Array:
    """Nodes by factors."""
    layout = group.layout
    rows, found = np.flatnonzero(layout.ops == "=~"), np.zeros((layout.size, layout.size))
    found[layout.u[rows], layout.v[rows] % layout.size] = group.values[rows]
    return found


def reliability(group: Group) -> pd.DataFrame:
    """A higher-order factor has the items of the factors below it. An item that loads against most others is reversed.

    ω is the share of the sum's variance that all factors explain, and ω_h the share that this one does (McDonald 1999).
    For ordinal items both are Green and Yang's (2009). AVE is Fornell and Larcker's (1981), for items of one factor.
    """
    layout, table, found = group.layout, group.layout.table, {}
    cov, residuals, direct = node_moments(group)[1], layout.matrices(group.values)[1], _loadings(group)
    reach, answers = np.linalg.pinv(np.eye(layout.size) - direct), _answers(group)
    variances = group.loss.moments.cov.diagonal().copy()
    if isinstance(group, WeightedPoint):
        variances[: len(group.scales)] /= group.scales**2
    for factor in table.latents:
        node, own = layout.at[factor], [layout.at[name] for name in table.measured]
        items = np.array([item for item in own if abs(reach[item, node]) > 1e-12], np.intp)
        if len(items) < 2:
            continue
        weights, block = reach[items, node], np.ix_(items, items)
        signs = np.where(weights * (np.sign(weights).sum() + np.sign(weights[0]) / 2) < 0, -1.0, 1.0)
        units = layout.scales[items] / layout.scales[items].max()
        parts = direct[items] @ cov @ direct[items].T, np.outer(weights, weights) * cov[node, node]
        sizes = signs * units
        ordinal = [layout.columns[item] in table.ordinal for item in items]
        if isinstance(group, WeightedPoint) and any(ordinal):
            omegas = [
                _ordinal_share(group, items, signs, part, cov[block]) if all(ordinal) else math.nan for part in parts
            ]
        else:
            omegas = [sizes @ part @ sizes / (sizes @ (parts[0] + residuals[block]) @ sizes) for part in parts]
        sample = answers[block] * np.outer(sizes, sizes)
        alpha = len(items) / (len(items) - 1) * (1 - sample.trace() / sample.sum())
        pure = np.count_nonzero(direct[items]) == np.count_nonzero(direct[items, node]) == len(items)
        ave = units**2 @ parts[1].diagonal() / (units**2 @ variances[items]) if pure else math.nan
        found[factor] = len(items), alpha, *omegas, ave, ", ".join(layout.columns[item] for item in items[signs < 0])
    columns = ["items", "alpha", "omega", "omega_h", "ave", "reversed"]
    return pd.DataFrame(list(found.values()), pd.Index(list(found), name="factor"), columns)


def htmt(group: Group) -> pd.DataFrame:
    """The heterotrait-monotrait ratio, with geometric means of the correlations' sizes (Roemer and others 2021).

    It is for factors with two measured indicators or more, and NaN for two factors that share one.
    """
    layout, cov = group.layout, group.loss.moments.cov
    loads = _loadings(group)[: layout.constant, [layout.at[name] for name in layout.table.latents]] != 0
    names = [name for name, count in zip(layout.table.latents, loads.sum(axis=0), strict=True) if count > 1]
    members = loads[:, loads.sum(axis=0) > 1] * 1.0
    logs, sharing = np.log(np.maximum(np.abs(as_correlations(cov)), 1e-300)), members.T @ members
    means = members.T @ logs @ members / (np.outer(sharing.diagonal(), sharing.diagonal()) - sharing)
    ratios = np.exp(means - (means.diagonal() + means.diagonal()[:, None]) / 2)
    ratios[(sharing > 0) & ~np.eye(len(names), dtype=bool)] = np.nan
    return pd.DataFrame(ratios, pd.Index(names, name="factor"), names)


def _answers(group: Group) -> Array:
    """The covariance of the answers themselves."""
    if not isinstance(group, WeightedPoint):
        return group.loss.moments.cov
    values = group.loss.sample.values
    assert values is not None
    spread = np.nanstd(values, axis=0)
    return pearson(values) * spread * spread[:, None]


def _ordinal_share(group: WeightedPoint, items: Indices, signs: Array, part: Array, whole: Array) -> float:
    """Each threshold that an answer passes adds 1 to the sum, so its variance is a sum over pairs of thresholds."""
    mean, spread = node_moments(group)[0], np.sqrt(whole.diagonal())
    cuts = [(thresholds(group, item) - mean[item]) / size for item, size in zip(items, spread, strict=True)]
    owners = np.repeat(np.arange(len(items)), [len(own) for own in cuts])
    h, below = np.concatenate(cuts), special.ndtr(np.concatenate(cuts))

    def variance(cov: Array) -> float:
        rho = (cov / spread / spread[:, None])[np.ix_(owners, owners)].clip(-1 + 1e-12, 1 - 1e-12)
        both = joint_chance(h[:, None] + 0 * h, h + 0 * h[:, None], rho)
        return float(signs[owners] @ (both - np.outer(below, below)) @ signs[owners])

    return variance(part) / variance(whole)
