"""An exploratory measurement model: which columns measure the same thing, from their correlations alone.

Each candidate grouping is fitted as correlated factors, and the best few are improved by local edits. They are ranked
by BIC, with χ² scaled down by the model's own misfit. Real tables hold many small effects, and on enough rows plain BIC
would add a factor for each. Where a model fits exactly, χ² is not scaled.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from engine.core.arrays import Array
from engine.core.errors import counted
from engine.core.progress import Progress, silent
from engine.search.climb.changes import Changes
from engine.search.climb.fitting import fit_factors
from engine.search.climb.structure import Pair, Solution, Structure
from engine.search.grouping import Grouping, groupings
from engine.sem.fitter.likelihood import discrepancy

CROSS_LOADING = 0.3
"""The least standardised weight for which a column gets a second factor."""
_MINOR_FACTOR, _MINOR_PAIR = 0.12, 0.25
"""A factor is minor if it lowers χ² by less than this for each row.

The second figure is for a factor with two columns, which similar wording alone can produce.
"""
_PATIENCE = 3
_POLISHED = 3


class Factors(NamedTuple):
    loadings: Array
    """A row for each column, and a column for each factor, the strongest first."""
    correlations: Array
    """Among the factors."""
    chi2: float

    @property
    def parameters(self) -> int:
        count = len(self.correlations)
        return int(np.count_nonzero(self.loadings)) + count * (count - 1) // 2


def find_factors(cov: Array, rows: int, progress: Progress = silent, rough: bool = False) -> Factors:
    """From the correlation matrix of so many rows. A `rough` model is the best grouping, with no edit made."""
    implied, order = np.eye(len(cov)), _related(cov, rows)
    loadings, among = np.zeros((len(cov), 0)), np.zeros((0, 0))
    if count := len(order):
        best = _search(cov[np.ix_(order, order)], rows, progress, rough)
        factors = count + np.argsort(-(best.weights[:count, count:] ** 2).sum(axis=0), kind="stable")
        loadings, among = np.zeros((len(cov), len(factors))), best.implied[np.ix_(factors, factors)]
        loadings[order] = best.weights[:count, factors]
        implied[np.ix_(order, order)] = best.implied[:count, :count]
    return Factors(loadings, among, rows * discrepancy(cov, implied))


def _discounted_bic(solution: Solution) -> float:
    """BIC up to a constant, in which a point of χ² counts for less the worse the model fits."""
    structure, chi2 = solution.structure, solution.chi2
    expected = max(structure.measured * (structure.measured - 3) / 2, 20)
    misfit = chi2 if chi2 <= expected else expected * (1 + math.log(chi2 / expected))
    # A column's first loading is not penalised, or a model that explains nothing would be favoured.
    extra = sum(max(len(parents) - 1, 0) for parents in structure.parents[: structure.measured])
    return misfit + (extra + len(structure.covariances)) * math.log(solution.rows)


def _related(cov: Array, rows: int) -> list[int]:
    """The columns that correlate with the rest, in an order that their names and places do not affect."""
    count = len(cov)
    if count < 2:
        return []
    others = np.abs(cov - np.eye(count))
    with_one = 2 * special.ndtr(-np.arctanh(others.max(axis=1)) * math.sqrt(max(rows - 3, 1))) * (count - 1)
    with_all = special.chdtrc(count - 1, max(rows - count / 2 - 1, 1) * np.log(np.linalg.inv(cov).diagonal()).clip(0))
    related = np.minimum(with_one, with_all) < 0.01 / count
    # A weak indicator is kept for a milder correlation, if that is with a column already kept.
    if related.any():
        related |= 2 * special.ndtr(-others[:, related].max(axis=1) * math.sqrt(rows)) * related.sum() < 0.05
    order = [int(column) for column in np.argsort(-(others**2).sum(axis=1), kind="stable") if related[column]]
    return order if len(order) > 1 else []


def _search(cov: Array, rows: int, progress: Progress, rough: bool) -> Solution:
    fitted: dict[Grouping, Solution] = {}
    lowest, waited = math.inf, 0
    for count, grouping in enumerate(groupings(cov), 1):
        progress(1.6 * count / len(cov), f"Grouping the columns under {counted(count, 'factor')}")
        if grouping not in fitted:
            loadings = [(len(cov) + factor, column) for factor, group in enumerate(grouping) for column in group]
            fitted[grouping] = fit_factors(_correlated(len(cov), loadings)[0], cov, rows)
        score = _discounted_bic(fitted[grouping])
        lowest, waited = (score, 0) if score < lowest else (lowest, waited + 1)
        if waited == _PATIENCE + count // 10:
            break
    if rough:
        return min(fitted.values(), key=_discounted_bic)
    polished = []
    for solution in sorted(fitted.values(), key=_discounted_bic)[: _POLISHED if len(cov) <= 60 else 1]:
        failed: set[frozenset[Pair]] = set()
        while edited := _improve(solution, failed):
            progress(0.9, "Moving columns between factors")
            solution = edited
        polished.append(solution)
    return _without_weak_loadings(_without_minor_factors(min(polished, key=_discounted_bic)))


def _without_minor_factors(solution: Solution) -> Solution:
    """Merge facets, and pairs of similarly worded items, which explain little however many rows there are.

    A model that fits exactly is left alone, since nothing then suggests that its small factors are artefacts.
    """
    structure, rows = solution.structure, solution.rows
    measured = structure.measured
    df = measured * (measured - 1) // 2 - len(structure.edges) - len(structure.covariances)
    if df < 1 or special.chdtrc(df, solution.chi2) > 1e-3:
        return solution
    while solution.structure.latents > 1:
        merged = sorted((_refit(solution, loadings) for loadings in _merges(solution, 4)), key=lambda trial: trial.chi2)
        for best in merged:
            limit = _MINOR_PAIR if _lone_pairs(best) < _lone_pairs(solution) else _MINOR_FACTOR
            if best.chi2 - solution.chi2 < limit * rows:
                break
        else:
            break
        solution = _without_small_cross_loadings(best)
    return solution


def _lone_pairs(solution: Solution) -> int:
    """How many factors have at most two columns of their own."""
    structure = solution.structure
    own = [parents[0] for parents in structure.parents if len(parents) == 1]
    return sum(own.count(factor) <= 2 for factor in range(structure.measured, structure.size))


def _without_weak_loadings(solution: Solution) -> Solution:
    """Remove a column's only loading if it is not significant."""
    structure = solution.structure
    if not structure.latents:
        return solution
    # This goes by size, since a Wald test would also reject the loadings of a factor with two columns.
    evidence = -solution.rows * np.log1p(-np.minimum(solution.weights**2, 0.99))
    loadings = [(f, c) for f, c in structure.edges if evidence[c, f] > 1.5 * math.log(solution.rows)]
    return solution if len(loadings) == len(structure.edges) else _refit(solution, loadings)


def _correlated(measured: int, loadings: list[Pair]) -> tuple[Structure, list[int]]:
    """The model with these loadings and all factors correlated, and its factors' numbers in `loadings`."""
    sizes = np.bincount([factor for factor, _ in loadings], minlength=1)
    number = {int(factor): measured + at for at, factor in enumerate(np.flatnonzero(sizes > 1))}
    edges = tuple(sorted({(number[factor], column) for factor, column in loadings if factor in number}))
    return Structure(measured, len(number), edges, tuple(itertools.combinations(number.values(), 2))), list(number)


def _improve(solution: Solution, failed: set[frozenset[Pair]]) -> Solution | None:
    """The first neighbouring model that scores better. An edit that has `failed` is not tried again."""
    structure = solution.structure
    if not structure.latents:
        return None
    # Factors are renumbered as they merge, so each is known by its strongest column.
    markers = [*np.abs(solution.weights[: structure.measured]).argmax(axis=0).tolist(), -1]
    for loadings in _neighbours(solution):
        edit = frozenset((markers[factor], column) for factor, column in {*loadings} ^ {*structure.edges})
        if edit not in failed:
            trial = _without_small_cross_loadings(_refit(solution, loadings))
            if _discounted_bic(trial) < _discounted_bic(solution) - 0.1:
                return trial
            failed.add(edit)
    return None


def _refit(solution: Solution, loadings: list[Pair]) -> Solution:
    structure, origin = _correlated(solution.structure.measured, loadings)
    origin = [factor if factor < solution.structure.size else -1 for factor in origin]
    return fit_factors(structure, solution.cov, solution.rows, solution, origin)


def _without_small_cross_loadings(solution: Solution) -> Solution:
    sizes, edges = np.abs(solution.weights), solution.structure.edges
    kept = [(f, c) for f, c in edges if sizes[c, f] >= min(CROSS_LOADING, sizes[c].max())]
    return solution if len(kept) == len(edges) else _without_small_cross_loadings(_refit(solution, kept))


def _merges(solution: Solution, most: int) -> Iterator[list[Pair]]:
    """The loadings after joining one of the most correlated pairs of factors."""
    measured, loadings = solution.structure.measured, solution.structure.edges
    for kept, gone in _largest(np.triu(np.abs(solution.implied[measured:, measured:]), 1), 0.5, most):
        yield list({(measured + kept if f == measured + gone else f, column) for f, column in loadings})


def _neighbours(solution: Solution) -> Iterator[list[Pair]]:
    """Sets of loadings one edit away that the Wald and score statistics find promising."""
    structure, changes = solution.structure, Changes(solution)
    measured, loadings, price = structure.measured, list(structure.edges), math.log(solution.rows)
    price *= max(1, solution.chi2 / max(measured * (measured - 3) / 2, 20))

    wald = changes.drop[: len(loadings)]
    for at in np.argsort(wald):
        if wald[at] < 1.5 * price and len(structure.parents[loadings[at][1]]) > 1:
            yield loadings[:at] + loadings[at + 1 :]

    yield from _merges(solution, 2)

    statistic, weight = changes.add_loading
    sizeable = (
        np.abs(weight) > 0.7 * np.minimum(CROSS_LOADING, np.abs(solution.weights[:measured]).max(axis=1))[:, None]
    )
    for column, factor in _largest(statistic * sizeable, price / 2, 6):
        added = (measured + factor, column)
        yield [edge for edge in loadings if edge[1] != column] + [added]
        yield [*loadings, added]

    for factor, half in _splits(solution):
        yield [(structure.size if f == factor and column in half else f, column) for f, column in loadings]


def _largest(table: Array, above: float, most: int) -> list[Pair]:
    cells = np.argsort(-table, axis=None)[:most]
    return [divmod(int(cell), table.shape[1]) for cell in cells if table.flat[cell] > above]


def _splits(solution: Solution) -> list[tuple[int, list[int]]]:
    """The two factors whose columns have the largest residual correlations, each with the columns that might be split
    off.
    """
    structure, found = solution.structure, []
    for factor in range(structure.measured, structure.size):
        members = np.array([column for parent, column in structure.edges if parent == factor])
        if len(members) >= 4:
            block = np.ix_(members, members)
            scale = np.sqrt(np.linalg.inv(solution.cov[block]).diagonal()) * np.sign(solution.weights[members, factor])
            values, vectors = np.linalg.eigh(
                (solution.cov - solution.implied[: structure.measured, : structure.measured])[block]
                * scale
                * scale[:, None]
            )
            count = int(np.clip((vectors[:, -1] > 0).sum(), 2, len(members) - 2))
            found.append((values[-1], factor, members[np.argsort(-vectors[:, -1])[:count]].tolist()))
    return [(factor, half) for _, factor, half in sorted(found, reverse=True)[:2]]
