"""A questionnaire: items under factors, factors under traits, and `<->` at the top.

No sparse graph fits a questionnaire exactly, and a free search would add edges among items for every small misfit.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from engine.core.arrays import Array
from engine.core.diagnostics import Diagnostic
from engine.core.errors import and_list, counted
from engine.core.graph import Edge, Graph
from engine.core.progress import Progress
from engine.search.climb.dag import latent_name
from engine.search.columns import definite
from engine.search.factors import find_factors
from engine.search.grouping import groupings
from engine.search.part import Part
from engine.search.readings.base import Features, Fit, Reading, Stage, strength

_COMPUTED = 0.01
"""A column is taken to be computed from the others, as a total is, if they leave less than this share of its variance.
"""
_TRAIT = 0.35
"""The least that a trait must explain of its facets' variance in all, and the least loading of a facet."""
_FACETS = 4
"""A trait over fewer factors than this fits any correlations, so it says nothing."""


class Measurement(Reading):
    method = "measurement"
    affordable = 120

    def __init__(self, part: Part) -> None:
        super().__init__(part)
        # A total is a sum of its items' values, and not of their ranks.
        as_it_is = part.gain_of_ranks < 0 or any(_totals(part.raw.correlation, part.raw.rows))
        columns, progress = part.raw if as_it_is else part.scores, part.report("Looking for factors")
        self._model = FactorModel(part.names, columns.correlation, columns.rows, not part.rules.constrained, progress)

    def stages(self) -> Iterator[Stage]:
        return iter(self._model.stages)

    def features(self) -> Features:
        model, factors = self._model, self._model.factors
        sizes, parameters = np.abs(factors.loadings), factors.parameters + sum(map(len, model.totals.values()))
        items = np.bincount(sizes[sizes.any(axis=1)].argmax(axis=1), minlength=sizes.shape[1]) if sizes.any() else [0]
        # Correlations among factors are not chosen one by one, as edges are, and so they count for less.
        parameters -= math.comb(sizes.shape[1], 2) - min(math.comb(sizes.shape[1], 2), sizes.shape[1])
        return self._of_fit(Fit(factors.chi2, parameters, model.rows)) | {
            "latents": 4 * sizes.shape[1] / self.part.size,
            "small factors": float(np.mean(np.less(items, 3))),
            "items without noise": min(float(np.mean(sizes.max(axis=0) ** 8)), 1) if sizes.any() else 1,
            "weak items": float(np.mean((1 - sizes.max(axis=1, initial=0).clip(max=1)) ** 4)) * 4,
        }

    def evidence(self) -> dict[Edge, Features]:
        rows, sizes = self._model.rows, self._model.sizes
        return {
            edge: {"link margin": strength(rows * sizes.get(edge, 0) ** 2 / 4), "loading": sizes.get(edge, 0)}
            for edge in self.graph.edges
        }

    def warnings(self) -> Iterator[Diagnostic]:
        if not self.part.rules.knowledge.indicators_only:
            said = (
                "The columns are read as indicators of factors, as a questionnaire's items are. The arrows from "
                "factors to items rest on that assumption, which the data cannot prove."
            )
            yield Diagnostic(said, "read-as-questionnaire", "note")


class FactorModel:
    def __init__(
        self, names: Sequence[str], correlation: Array, rows: int, set_aside: bool, progress: Progress
    ) -> None:
        """With `set_aside`, totals are left out of the factors and put under their parts."""
        self._names, self.rows = names, rows
        self.totals = dict(_totals(correlation, rows)) if set_aside else {}
        self._items = [i for i in range(len(names)) if i not in self.totals]
        self.factors = find_factors(correlation[np.ix_(self._items, self._items)], rows, progress)
        self.sizes: dict[Edge, float] = {}
        """Of the loadings."""
        self.stages = list(self._built())

    def _built(self) -> Iterator[Stage]:
        names, loadings = map(latent_name, itertools.count()), self.factors.loadings
        top, among = [next(names) for _ in loadings.T], self.factors.correlations
        for k, i in np.argwhere(loadings.T):
            self.sizes[top[k], self._names[self._items[i]]] = min(abs(loadings[i, k]), 1)
        graph = Graph(self._names, self.sizes, latents=top)
        yield Stage("restart", f"The correlations group the columns under {counted(len(top), 'factor')}.", graph)
        while traits := _traits(among):
            mixes, above = [], []
            for facets, weights in traits:
                above.append(trait := next(names))
                mixes.append(weights)
                below = [top[k] for k in facets]
                graph = graph.replace(
                    edges=[*graph.edges, *((trait, facet) for facet in below)], latents=[*graph.latents, trait]
                )
                yield Stage("edit", f"{and_list(below)} go together, as facets of one trait, {trait}.", graph)
            alone = [k for k in range(len(top)) if not any(k in facets for facets, _ in traits)]
            mix = np.array([*mixes, *np.eye(len(top))[alone]])
            top, among = [*above, *(top[k] for k in alone)], np.clip(mix @ among @ mix.T, -1, 1)
            np.fill_diagonal(among, 1)
        # Factors are measured with error, so their correlations count as if from about half of the rows.
        clear = self.rows / 2 * among**2 > math.log(self.rows)
        if pairs := [(top[a], top[b]) for a, b in itertools.combinations(range(len(top)), 2) if clear[a, b]]:
            graph = graph.replace(bidirected=pairs)
            yield Stage(
                "edit", f"{counted(len(pairs), 'pair')} of latents are correlated, and the data do not say why.", graph
            )
        for total, parts in reversed(self.totals.items()):
            added: list[Edge] = [(self._names[part], self._names[total]) for part in parts]
            graph = graph.replace(edges=[*graph.edges, *added])
            yield Stage(
                "edit", f"{self._names[total]} is almost exactly a sum of {and_list(a for a, _ in added)}.", graph
            )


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
