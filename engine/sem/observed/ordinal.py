"""The statistics that a model of ordinal items is fitted to, and how much they vary from sample to sample.

These are the first two stages of Muthén (1984). Each column is regressed on the exogenous ones, by ordered probit or by
least squares, and then each pair's residuals get a polychoric, polyserial or Pearson correlation. The statistics'
covariance comes from each row's influence on them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import lapack

from engine.core.arrays import Array, Flags, Indices
from engine.core.errors import InputError
from engine.sem.observed import polychoric
from engine.sem.observed.polychoric import FAR, density, interval_chance
from engine.sem.observed.sampling import Sampling

MOST_INFLUENCES = 200_000_000
"""Rows times statistics: 1.6 GB."""
MOST_STATISTICS = 6_000
"""About 100 items. With as many rows, their spread takes 0.3 GB."""
_NEGLIGIBLE = 1.5e-8
"""As in lavaan, a row whose pair of answers is less likely than this has no influence on their correlation."""


@dataclass(frozen=True, eq=False)
class Statistics:
    """In `vector`: each column's thresholds, or minus its intercept; each column's slopes; the variances of the
    continuous columns; and the covariances, in the order of `np.triu_indices`."""

    vector: Array
    variances: Array
    """n times the variance that each would have without clusters. As in lavaan, the loss is weighted by these."""
    spread: Array
    """Times its transpose, this is n times their covariance, in units of those. It is no wider than it is tall."""
    owners: Indices
    """The column of each threshold or intercept."""
    slopes: Array
    cov: Array
    """Of the residuals."""


class _Margin(NamedTuple):
    """One column's regression. Rows with a gap hold zeros."""

    seen: Array
    estimates: Array
    """Thresholds and slopes, or minus the intercept, slopes and the variance."""
    influence: Array
    places: Array
    """2 by rows: an answer's lower and upper edge, or twice a number's standard score."""
    design: Array
    """2 by rows by estimates: how the two edges move with each estimate, or else the mean and the log of the spread."""
    spread: float


def statistics(
    values: Array, sampling: Sampling, levels: Sequence[int], names: Sequence[str], errors: bool = True
) -> Statistics:
    """The first columns have `levels` answers each, or 0 if continuous. The rest are exogenous.

    Without `errors`, the `spread` is left empty.
    """
    count, rows = len(levels), len(values)
    given, ordinal = values[:, count:], np.array(levels) > 0
    sizes = np.where(ordinal, np.array(levels) - 1, 1)
    total = int(sizes.sum()) + count * given.shape[1] + int((~ordinal).sum()) + count * (count - 1) // 2
    if total > MOST_STATISTICS or total * rows > MOST_INFLUENCES:
        raise InputError(
            f"{count} items in {rows:,} rows are too many for WLSMV, which takes {MOST_STATISTICS:,} thresholds and "
            f"correlations, and {MOST_INFLUENCES // total:,} rows with these. Fit fewer, or use MLR."
        )
    weights = sampling.each(rows)
    margins = [
        _probit(column, k, given, weights, name) if k else _linear(column, given, weights)
        for column, k, name in zip(values.T, levels, names, strict=False)
    ]
    ends = sizes + given.shape[1]
    parts = [(m, slice(size)) for m, size in zip(margins, sizes, strict=True)]
    parts += [(m, slice(size, end)) for m, size, end in zip(margins, sizes, ends, strict=True)]
    parts += [(m, slice(end, None)) for m, end in zip(margins, ends, strict=True)]
    first_stage = np.concatenate([m.estimates[part] for m, part in parts])
    influence = np.empty((total, rows))
    influence[: len(first_stage)] = np.concatenate([m.influence[:, part].T for m, part in parts])

    cov = np.diag([m.spread**2 for m in margins])
    place = np.zeros((count, count), np.intp)
    place[np.triu_indices(count, 1)] = np.arange(len(first_stage), total)
    pairs = _pairs(values[:, :count], sampling, margins, ordinal, given.shape[1] > 0)
    for i, j, rho, unweighted, by_first, by_second in pairs:
        a, b = margins[i], margins[j]
        score = unweighted * (weights * a.seen * b.seen)
        own = score.copy()
        for margin, by_place in ((a, by_first), (b, by_second)):
            own -= margin.influence @ ((by_place * score).ravel() @ margin.design.reshape(2 * rows, -1))
        own *= a.spread * b.spread / max(float(score @ unweighted), 1e-12)
        cov[i, j] = cov[j, i] = rho * a.spread * b.spread
        for at in (i, j):
            if not ordinal[at]:
                own += cov[i, j] / (2 * cov[at, at]) * margins[at].influence[:, -1]
        influence[place[min(i, j), max(i, j)]] = own
    slopes = np.array([m.estimates[part] for m, part in parts[count : 2 * count]])
    vector = np.concatenate((first_stage, cov[np.triu_indices(count, 1)]))
    variances = np.maximum(rows * np.einsum("ij,ij->i", influence, influence), 1e-12)
    influence *= np.sqrt(rows * sampling.correction / variances)[:, None]
    spread = _narrowed(sampling.totals(influence.T).T) if errors else np.empty((total, 0))
    return Statistics(vector, variances, spread, np.repeat(np.arange(count), sizes), slopes, cov)


def _narrowed(spread: Array) -> Array:
    """With the same product with its transpose, by a Cholesky factorisation that allows for a low rank."""
    if spread.shape[1] <= len(spread):
        return spread
    root, order, rank, _ = lapack.dpstrf((spread @ spread.T).T, lower=1, overwrite_a=1)
    root *= np.tri(len(root), dtype=bool)
    return np.asarray(root[np.argsort(order), :rank])


def _influence(scores: Array, weights: Array) -> Array:
    weighted = scores * weights[:, None]
    return weighted @ np.linalg.pinv(weighted.T @ scores, hermitian=True)


def _linear(column: Array, given: Array, weights: Array) -> _Margin:
    seen = ~np.isnan(column)
    x = np.column_stack((-np.ones(len(column)), given)) * seen[:, None]
    slopes = np.linalg.lstsq(x * np.sqrt(weights)[:, None], np.nan_to_num(column) * np.sqrt(weights))[0]
    left = np.nan_to_num(column) - x @ slopes
    spread = float(np.sqrt(weights @ left**2 / (weights @ seen)))
    z, design = left / spread, np.zeros((2, len(x), x.shape[1] + 1))
    design[0, :, :-1], design[1, :, -1] = x / spread, seen / (2 * spread**2)
    scores = design[0] * z[:, None] + design[1] * (z * z - 1)[:, None]
    return _Margin(
        seen * 1.0, np.append(slopes, spread**2), _influence(scores, weights), np.stack((z, z)), design, spread
    )


def _probit(column: Array, levels: int, given: Array, weights: Array, name: str) -> _Margin:
    seen = ~np.isnan(column)
    codes = np.nan_to_num(column).astype(np.intp)
    marks = np.eye(levels + 1)[:, 1:-1]
    design = np.stack([np.column_stack((marks[codes + side], -given)) * seen[:, None] for side in (0, 1)])
    open_ends = np.stack((codes == 0, codes == levels - 1))
    shares = np.bincount(codes[seen], weights[seen], levels).cumsum()[:-1] / (weights @ seen)
    estimates = np.concatenate((special.ndtri(shares), np.zeros(given.shape[1])))
    signs = np.array([[-1.0], [1.0]])
    if not given.shape[1]:
        edges = np.where(open_ends | ~seen, signs * FAR, design @ estimates)
        below = ((codes[:, None] <= np.arange(levels - 1)) - shares) * (weights * seen)[:, None]
        return _Margin(seen * 1.0, estimates, below / (weights @ seen * density(estimates)), edges, design, 1.0)
    for _ in range(50):
        edges = np.where(open_ends | ~seen, signs * FAR, design @ estimates)
        rates = signs * density(edges) / interval_chance(*edges)
        scores = (design * rates[:, :, None]).sum(axis=0)
        flat = design.reshape(-1, len(estimates))
        curvature = scores.T * weights @ scores + (flat.T * (rates * edges * weights).ravel()) @ flat
        step = np.linalg.lstsq(curvature, weights @ scores)[0]
        if np.abs(step).max() < 1e-8:
            break
        while np.diff((estimates + step)[: levels - 1]).min(initial=1) <= 0:
            step /= 2
        estimates = estimates + step
    if np.abs(estimates[levels - 1 :]).max() > FAR or np.abs(step).max() > 1e-4:
        raise InputError(
            f"The predictors foretell the answers to '{name}' exactly. Leave that item, or one of them, out."
        )
    return _Margin(seen * 1.0, estimates, _influence(scores, weights), edges.clip(-FAR, FAR), design, 1.0)


_Pair = tuple[int, int, float, Array, Array, Array]
"""Two columns, their correlation, each row's score for it, and each row's scores for the places of either column."""


def _pairs(
    values: Array, sampling: Sampling, margins: Sequence[_Margin], ordinal: Flags, conditional: bool
) -> Iterator[_Pair]:
    weights = sampling.each(len(values))
    middles = np.array([_middle(m) if item else m.places[0] for m, item in zip(margins, ordinal, strict=True)]).T
    kept = np.where(ordinal, np.sqrt((middles**2).sum(axis=0) / [m.seen.sum() for m in margins]), 1)
    guesses = polychoric.pearson(np.where(np.isnan(values), np.nan, middles)) / np.outer(kept, kept)
    items, numbers = np.flatnonzero(ordinal), np.flatnonzero(~ordinal)
    if len(items) > 1:
        yield from (_case_pairs if conditional else _table_pairs)(values, sampling, margins, items, guesses)
    for j in items.tolist() if len(numbers) else ():
        seen, (low, high) = margins[j].seen > 0, margins[j].places
        scores = np.where(np.isnan(values[:, numbers]), np.nan, middles[:, numbers]).T
        found = polychoric.polyserials(scores[:, seen], low[seen], high[seen], guesses[j, numbers], weights[seen])
        for i, rho in zip(numbers.tolist(), found, strict=True):
            z, root = middles[:, i], np.sqrt(1 - rho * rho)
            cuts = (margins[j].places - rho * z) / root
            rates = density(cuts) * [[-1], [1]] / np.maximum(interval_chance(*cuts), 2e-16) / root
            pull = z + rho * rates.sum(axis=0)
            score = (rates * (margins[j].places * rho - z)).sum(axis=0) / root**2
            yield i, j, rho, score, np.stack((pull, z * pull - 1)), rates
    z, both = middles[:, numbers], 1.0 - np.isnan(values[:, numbers])
    pairs, squares = np.triu_indices(len(numbers), 1), (z * z).T * weights @ both
    sums = both.T * weights @ both, squares + squares.T, z.T * weights @ z
    found = polychoric.normal_correlations(*(one[pairs] for one in sums))
    for i, j, rho in zip(numbers[pairs[0]], numbers[pairs[1]], found, strict=True):
        x, y = middles[:, i], middles[:, j]
        rest = 1 - rho * rho
        by_x, by_y = (x - rho * y) / rest, (y - rho * x) / rest
        yield i, j, rho, rho / rest + by_x * by_y, np.stack((by_x, x * by_x - 1)), np.stack((by_y, y * by_y - 1))


def _middle(margin: _Margin) -> Array:
    """The mean of the normal variable behind each answer."""
    low, high = margin.places
    return (density(low) - density(high)) / interval_chance(low, high)


def _table_pairs(
    values: Array, sampling: Sampling, margins: Sequence[_Margin], items: Indices, guesses: Array
) -> Iterator[_Pair]:
    """With no exogenous column, all rows in a cell of a pair's table have the same scores."""
    codes = np.nan_to_num(values[:, items], nan=-1).astype(np.intp)
    cuts, (first, second) = polychoric.thresholds(codes, sampling.weights), np.triu_indices(len(items), 1)
    binary = codes.max(axis=0) == 1
    counts = polychoric.unemptied(
        polychoric.tables(codes, first, second, sampling.weights), binary[first] & binary[second]
    )
    found = polychoric.polychorics(counts, cuts[first], cuts[second], guesses[items[first], items[second]])
    scores = _cell_scores(cuts[first], cuts[second], found[:, None, None]).reshape(5, len(found), -1)
    answers = np.ascontiguousarray(codes.T).clip(0)
    for pair, (a, b) in enumerate(zip(first, second, strict=True)):
        by_row = scores[:, pair].take(answers[a] * counts.shape[1] + answers[b], 1)
        yield items[a], items[b], found[pair], by_row[0], by_row[1:3], by_row[3:]


def _case_pairs(
    values: Array, sampling: Sampling, margins: Sequence[_Margin], items: Indices, guesses: Array
) -> Iterator[_Pair]:
    for at, i in enumerate(items[:-1]):
        others = items[at + 1 :]
        k = np.array([margins[j].places.T for j in others])
        h = np.broadcast_to(margins[i].places.T, k.shape)
        counts = (np.array([margins[i].seen * margins[j].seen for j in others]) * sampling.each(len(values)))[
            :, :, None, None
        ]
        found = polychoric.polychorics(counts, h, k, guesses[i, others])
        scores = _cell_scores(h, k, found[:, None, None, None])[..., 0, 0]
        for j, rho, by_row in zip(others, found, scores.swapaxes(0, 1), strict=True):
            yield i, j, rho, by_row[0], by_row[1:3], by_row[3:]


def _cell_scores(h: Array, k: Array, rho: Array) -> Array:
    """For each cell, the derivatives of its log chance by ρ, by its two edges in `h`, and by its two in `k`."""
    a, b, root = h[..., None], k[..., None, :], np.sqrt(1 - rho * rho)
    chance = polychoric.boxes(polychoric.joint_chance(a, b, rho))
    along_a = np.diff(density(a) * special.ndtr((b - rho * a) / root), axis=-1)
    along_b = np.diff(density(b) * special.ndtr((a - rho * b) / root), axis=-2)
    by_rho = polychoric.boxes(polychoric.joint_density(a, b, rho))
    rates = np.stack((by_rho, -along_a[..., :-1, :], along_a[..., 1:, :], -along_b[..., :-1], along_b[..., 1:]))
    return np.asarray(rates / np.where(chance > _NEGLIGIBLE, chance, np.inf))
