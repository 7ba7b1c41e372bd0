"""The measurement model of a questionnaire: items under factors, factors under traits, and `<->` at the top.

No sparse graph fits a questionnaire exactly, and a free search chases its small misfits with edges among items.
So this model is weighed against such edges, and gets the benefit of the doubt.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from engine.core.errors import and_list, counted
from engine.core.graph import Edge, Graph, fresh_names
from engine.core.progress import Progress
from engine.polingam.state import WIDE
from engine.search.climb import EXACT
from engine.search.factors import find_factors
from engine.search.grouping import groupings
from engine.search.permutation import OrderSearch
from engine.search.reading import Reading, definite
from engine.sem.model import Array

_COMPUTED = 0.01
"""A column of which the others leave less than this share of the variance was computed from them, as a total is."""
_POOR_FIT = 0.1
"""The RMSEA past which a factor model is no description of a table."""
_DOUBT = 0.08
"""The benefit of the doubt, as an RMSEA."""
_DOUBT_IF_EXACT = 0.02
"""The most, in χ² a row for each column, against sparse edges that fit a wide table exactly."""
_SPARSE = 1.5
"""Edges for each column. On few rows, more than this can mimic any factors."""
_PASSES = 3
_FEW_ITEMS = 3
_NO_NOISE = 0.95
"""An item that loads more heavily than this is more likely a cause of the others."""
_TRAIT = 0.35
"""The least that a trait must explain of its facets' variance in all, and the least loading of a facet."""
_FACETS = 4
"""A trait over fewer factors than this fits any correlations, so it says nothing."""


class Stage(NamedTuple):
    why: str
    graph: Graph


class Measurement:
    def __init__(self, reading: Reading, set_aside: bool, progress: Progress) -> None:
        """With `set_aside`, totals are left out of the factors and put under their parts."""
        self._names, self._rows = reading.columns, reading.rows
        self._totals = dict(_totals(reading.correlation, reading.rows)) if set_aside else {}
        self._items = [i for i in range(len(self._names)) if i not in self._totals]
        self._correlation = reading.correlation[np.ix_(self._items, self._items)]
        self.factors = factors = find_factors(self._correlation, self._rows, progress)
        self._df = max(math.comb(len(self._items), 2) - factors.parameters, 1)
        self.rmsea = math.sqrt(max(factors.chi2 / self._df - 1, 0) / self._rows)

    def plausible(self, strictly: bool) -> bool:
        """Does it look like a questionnaire's? `strictly` asks that of each factor, and not only on average."""
        sizes = np.abs(self.factors.loadings)
        if not sizes.size or self.rmsea > _POOR_FIT + 0.03 * (not strictly):
            return False
        items = np.bincount(sizes[sizes.any(axis=1)].argmax(axis=1), minlength=sizes.shape[1])
        if strictly:
            return bool(items.min() >= _FEW_ITEMS and sizes.max() < _NO_NOISE)
        return bool(items.mean() >= _FEW_ITEMS - 0.5)

    def competes(self, chi2: float, parameters: float, most: float = math.inf) -> bool:
        """With a graph of this fit? The benefit of the doubt is at most `most`, in χ² a row."""
        behind = self.factors.chi2 - chi2 + math.log(self._rows) * (self.factors.parameters - parameters)
        return bool(self._totals) or behind < self._rows * min(self._df * _DOUBT**2, most)

    def competes_with_edges(self, max_parents: int) -> bool:
        """With the best graph that has no latent?"""
        search = OrderSearch(self._correlation, self._rows, math.log(self._rows), max_parents)
        edges, score = search.run(passes=_PASSES)
        chi2, count = score - math.log(self._rows) * len(edges), len(self._items)
        sparse = count > WIDE and len(edges) < _SPARSE * count
        exact = sparse and chdtrc(max(math.comb(count, 2) - len(edges), 1), max(chi2, 0)) > EXACT
        return self.competes(chi2, len(edges), _DOUBT_IF_EXACT * count if exact else math.inf)

    def stages(self, columns: Sequence[str]) -> Iterator[Stage]:
        """The model, built up a part at a time."""
        names, loadings = fresh_names("L", columns), self.factors.loadings
        top, among = [next(names) for _ in loadings.T], self.factors.correlations
        place = {name: i for i, name in enumerate(columns)}
        edges = [(top[k], self._names[self._items[i]]) for k, i in np.argwhere(loadings.T)]
        graph = Graph(columns, sorted(edges, key=lambda edge: (top.index(edge[0]), place[edge[1]])), latents=top)
        yield Stage(f"The correlations group the columns under {counted(len(top), 'factor')}.", graph)
        while traits := _traits(among):
            mixes, above = [], []
            for facets, weights in traits:
                above.append(trait := next(names))
                mixes.append(weights)
                below = [top[k] for k in facets]
                graph = graph.replace(
                    edges=[*graph.edges, *((trait, facet) for facet in below)], latents=[*graph.latents, trait]
                )
                yield Stage(f"{and_list(below)} go together, as facets of one trait, {trait}.", graph)
            alone = [k for k in range(len(top)) if not any(k in facets for facets, _ in traits)]
            mix = np.array([*mixes, *np.eye(len(top))[alone]])
            top, among = [*above, *(top[k] for k in alone)], np.clip(mix @ among @ mix.T, -1, 1)
            np.fill_diagonal(among, 1)
        # Factors are seen through noise, so their correlations are worth about half of the rows.
        clear = self._rows / 2 * among**2 > math.log(self._rows)
        if pairs := [(top[a], top[b]) for a, b in itertools.combinations(range(len(top)), 2) if clear[a, b]]:
            graph = graph.replace(bidirected=pairs)
            yield Stage(f"{counted(len(pairs), 'pair')} of latents are correlated, and the data do not say why.", graph)
        for total, parts in reversed(self._totals.items()):
            added: list[Edge] = [(self._names[part], self._names[total]) for part in parts]
            graph = graph.replace(edges=[*graph.edges, *added])
            yield Stage(f"{self._names[total]} is almost exactly a sum of {and_list(a for a, _ in added)}.", graph)


def has_total(reading: Reading) -> bool:
    return any(_totals(reading.correlation, reading.rows))


def _totals(correlation: Array, rows: int) -> Iterator[tuple[int, list[int]]]:
    """Each column that is nearly a weighted sum of others, with those others."""
    left = list(range(len(correlation)))
    while len(left) > 2:
        precision = np.linalg.inv(correlation[np.ix_(left, left)])
        scale = precision.diagonal()
        if scale.max() < 1 / _COMPUTED:
            return
        total = int(scale.argmax())
        weights = np.abs(precision[total]) / scale[total]
        parts = (weights > 0.05) & (rows * precision[total] ** 2 / scale / scale[total] > 10 * math.log(rows))
        yield left[total], [left[i] for i in np.flatnonzero(parts) if i != total]
        del left[total]


def _traits(among: Array) -> list[tuple[list[int], Array]]:
    """Each trait's facets, and the mix of all factors whose covariances with other things are the trait's."""
    if len(among) < _FACETS:
        return []
    among = definite(among)
    reduced = among - np.diag(1 / np.linalg.inv(among).diagonal())
    count = min(int((np.linalg.eigvalsh(reduced) > _TRAIT).sum()), len(among) // 2)
    found = []
    for group in next(itertools.islice(groupings(among), count - 1, None)) if count else ():
        facets = [k for k, size in zip(group, _loadings(among, list(group)), strict=True) if abs(size) > _TRAIT]
        if len(facets) > 1:
            loadings, mix = _loadings(among, facets), np.zeros(len(among))
            mix[facets] = loadings / (loadings @ loadings)
            found.append((facets, mix))
    return found


def _loadings(among: Array, facets: list[int]) -> Array:
    """On one common factor, by principal axes."""
    block = among[np.ix_(facets, facets)].copy()
    for _ in range(10):
        sizes, axes = np.linalg.eigh(block)
        loadings = axes[:, -1] * math.sqrt(sizes[-1])
        np.fill_diagonal(block, np.minimum(loadings**2, 1))
    return np.asarray(loadings)
