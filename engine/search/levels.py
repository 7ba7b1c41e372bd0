"""A wide table's hierarchy, from the bottom up (after recursive grouping: Choi, Tan, Anandkumar and Willsky 2011).

Children of one parent relate to all else only through that parent, so their correlations with the rest have rank one.
One inverse tests that for every pair. Each group is then replaced by the weighted sum that says most about its parent,
and the smaller table is grouped in turn. No fit is larger than one group, so the work hardly grows with the table.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.linalg import slogdet
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import eigh
from scipy.spatial.distance import squareform
from scipy.special import chdtri

from engine.core.arrays import Array
from engine.search.climb.changes import Changes
from engine.search.climb.dag import Link
from engine.search.climb.fitting import fit_factors
from engine.search.climb.permutation import OrderSearch
from engine.search.climb.score import edge_price
from engine.search.climb.structure import Structure
from engine.search.columns import definite

_ALPHA = 1e-5
"""The significance level of each test of rank. A wide table needs thousands, and heavy tails inflate their statistics.
"""
_OWN_NOISE = 3.5
"""A member whose own noise is below this many standard errors is taken to be the group's parent."""
_ANCHORS = 3
"""How many of a group's nearest outsiders help to fit its loadings."""
_PASSES = 2


class Proxy(NamedTuple):
    """A node, and how well a weighted sum of columns stands for it."""

    node: int
    noise: float = 0.0
    """The share of the sum's variance that is not the node's."""
    error: float = 0.0
    """The standard error of that."""


class Level(NamedTuple):
    groups: int
    """How many it made; 0 where it placed columns under two parents."""
    edges: frozenset[Link]
    """All so far."""


class Levels:
    def __init__(self, correlation: Array, rows: int, indicators_only: bool, forgiving: bool) -> None:
        """A `forgiving` search allows for misfit that most pairs share, as a questionnaire's items do."""
        self._rows, self._columns, self._indicators_only = rows, len(correlation), indicators_only
        self._forgiving, self._slack = forgiving, 0.0
        self.excess = 0.0
        """The χ² of the groups and of the edges among the nodes that are left, less its degrees of freedom."""
        self._among, self._open = correlation, [Proxy(column) for column in range(self._columns)]
        self._numbers = itertools.count(self._columns)
        self._edges: set[Link] = set()
        self.levels: list[Level] = []
        while self._set_roots_aside() and ((groups := self._group()) or self._place_shared()):
            self.levels.append(Level(groups, frozenset(self._edges)))

    @property
    def left(self) -> int:
        """How many nodes depend on one another in a way that no tree explains."""
        return len(self._open)

    def joined(self, max_parents: int, tolerance: float) -> frozenset[Link]:
        """With the best edges among the nodes that are left, as if the latents among them had been measured."""
        nodes, size = [proxy.node for proxy in self._open], np.sqrt([1 - proxy.noise for proxy in self._open])
        among = self._among / size / size[:, None]
        np.fill_diagonal(among, 1)
        causes = [i for i, node in enumerate(nodes) if node < self._columns and self._indicators_only]
        rows = self._rows * float(np.mean(size**4))
        price = edge_price(rows, len(nodes)) + rows * tolerance**2
        search = OrderSearch(definite(among), rows, price, max_parents, [*itertools.product(causes, range(len(nodes)))])
        found, score = search.run(range(len(nodes))[::-1], _PASSES)
        self.excess += score - price * len(found) - (math.comb(len(nodes), 2) - len(found))
        return frozenset(self._edges).union((nodes[a], nodes[b]) for a, b in found)

    def _statistic(self, unexplained: Array | float, size: int) -> Array:
        """Bartlett's χ² for a canonical correlation between `size` nodes and the rest, less the most that passes."""
        df = len(self._open) - 2 * size + 1
        rows = self._rows - 1 - (len(self._open) + 1) / 2
        return np.asarray(-rows * np.log(unexplained) - chdtri(max(df, 1), _ALPHA) - self._slack)

    def _keep(self, mixes: Array, proxies: list[Proxy]) -> None:
        among = mixes @ self._among @ mixes.T
        scale = np.sqrt(among.diagonal())
        self._among, self._open = among / scale / scale[:, None], proxies

    def _drop(self, gone: set[int]) -> None:
        kept = [i for i in range(len(self._open)) if i not in gone]
        self._among, self._open = self._among[np.ix_(kept, kept)], [self._open[i] for i in kept]

    def _set_roots_aside(self) -> bool:
        """Set aside each node that is unrelated to all the others, and say whether any is left."""
        count = len(self._open)
        strongest = ((self._among - np.eye(count)) ** 2).max(axis=1)
        self._drop(set(np.flatnonzero(self._rows * strongest < chdtri(1, _ALPHA / count**2)).tolist()))
        return bool(self._open)

    def _groups(self) -> Iterator[list[int]]:
        precision, r = np.linalg.inv(self._among), self._among
        own = precision.diagonal()
        # For each pair, the eigenvalues of its correlations times its precisions are 1 / (1 - canonical correlation²).
        half_trace = (own + own[:, None]) / 2 + r * precision
        determinant = (1 - r * r) * (own * own[:, None] - precision * precision)
        least = determinant / np.maximum(half_trace + np.sqrt(np.maximum(half_trace**2 - determinant, 0)), 1e-100)
        excess = self._statistic(1 / np.maximum(least, 1), 2)
        # Two unrelated nodes would pass the test whenever one of them is nearly unrelated to the rest too.
        excess[self._rows * r * r < chdtri(1, _ALPHA)] = self._rows
        np.fill_diagonal(excess, np.inf)
        if self._forgiving and not self.levels:
            self._slack = 3 * max(float(np.median(excess.min(axis=1))), 0)
            excess -= self._slack
        lowest = min(float(excess.min()), 0)
        labels = fcluster(linkage(squareform(excess - lowest, checks=False), "average"), -lowest, "distance")
        for label in np.flatnonzero(np.bincount(labels) > 1) if excess.min() < 0 else ():
            yield np.flatnonzero(labels == label).tolist()

    def _group(self) -> int:
        groups = sorted(self._groups())
        alone = sorted(set(range(len(self._open))).difference(*groups))
        mixes, proxies = np.zeros((len(alone) + len(groups), len(self._open))), [self._open[i] for i in alone]
        mixes[range(len(alone)), alone] = 1
        for mix, group in zip(mixes[len(alone) :], groups, strict=True):
            mix[group], parent = self._parent(group)
            proxies.append(parent)
        # What is lost if the members of each group relate to the rest only through their sum.
        lost = sum(slogdet(self._among[np.ix_(group, group)])[1] for group in groups) - slogdet(self._among)[1]
        df = math.comb(len(self._open), 2) - sum(math.comb(len(group) + 1, 2) - 1 for group in groups)
        self._keep(mixes, proxies)
        self.excess += self._rows * (lost + slogdet(self._among)[1]) - df + math.comb(len(proxies), 2)
        return len(groups)

    def _one_factor(self, group: list[int]) -> tuple[Array, Array, Array]:
        """The members' loadings, their noise variances, and the standard errors of those."""
        count, near = len(group), self._among[group[0]] * np.abs(self._among[group]).mean(axis=0)
        near[group] = 0
        anchors = [i for i in np.argsort(-np.abs(near))[:_ANCHORS] if self._rows * abs(near[i]) > chdtri(1, _ALPHA)]
        mixes = np.zeros((count + bool(anchors), len(near)))
        mixes[range(count), group], mixes[-1, anchors] = 1, near[anchors]
        among = mixes @ self._among @ mixes.T
        among /= np.sqrt(np.outer(among.diagonal(), among.diagonal()))
        if (size := len(among)) == 2:
            # Nothing shows which of the last two is nearer their parent, so one is taken to be the parent: a latent, if
            # there is one.
            first = int(self._open[group[1]].node > self._open[group[0]].node)
            loadings = np.full(2, math.sqrt(1 - self._open[group[first]].noise))
            loadings[1 - first] = np.clip(among[0, 1] / loadings[first], -0.999, 0.999)
            return loadings, 1 - loadings**2, np.full(2, self._rows**-0.5)
        solution = fit_factors(Structure(size, 1, tuple((size, i) for i in range(size))), among, self._rows)
        errors = 2 * Changes(solution).errors(np.eye(count, 2 * size + 1, size))
        return solution.weights[:count, size], solution.residuals.diagonal()[:count], errors

    def _parent(self, group: list[int]) -> tuple[Array, Proxy]:
        """Put the group under its parent, which may be one of its members. Gives the weighted sum that represents the
        parent.
        """
        members, (loadings, noises, errors) = [self._open[i] for i in group], self._one_factor(group)
        if (count := len(group)) > 3:
            ratio = np.linalg.solve(np.outer(loadings, loadings) + np.diag(noises), self._among[np.ix_(group, group)])
            self.excess += self._rows * (ratio.trace() - slogdet(ratio)[1] - count) - count * (count - 3) / 2
        own = [(n - m.noise) / (math.hypot(e, m.error) + 1e-9) for m, n, e in zip(members, noises, errors, strict=True)]
        noiseless = [members[i].node for i in np.argsort(own) if own[i] < _OWN_NOISE]
        column = next((node for node in noiseless if node < self._columns and not self._indicators_only), None)
        same = {node for node in noiseless if node >= self._columns}
        parent = column if column is not None else min(same) if same else next(self._numbers)
        if same:
            self._edges = {(parent if tail in same else tail, head) for tail, head in self._edges}
        self._edges |= {(parent, member.node) for member in members if member.node not in {parent, *same}}
        if column is not None:
            return np.array([member.node == column for member in members], float), Proxy(column)
        weights = loadings / np.maximum(noises, 1e-9)
        noise = 1 / (1 + float(weights @ loadings))
        return weights, Proxy(parent, noise, 2 * float(np.linalg.norm((noise * weights) ** 2 * errors)))

    def _place_shared(self) -> bool:
        """Place each column that relates to the rest only through two latents, as one with a cross-loading does."""
        latents = [i for i, proxy in enumerate(self._open) if proxy.node >= self._columns]
        if len(self._open) < 6:
            return False
        precision, placed = np.linalg.inv(self._among), set()
        pulls = np.abs(precision[:, latents]) / np.sqrt(precision.diagonal()[latents])
        for i in (i for i, proxy in enumerate(self._open) if proxy.node < self._columns):
            # A latent and its own parent pass the test with any column, so the pair that explains most of the column
            # comes first.
            for pair in itertools.combinations([latents[k] for k in np.argsort(-pulls[i])[:3]], 2):
                block = np.ix_([i, *pair], [i, *pair])
                unexplained = eigh(np.linalg.inv(precision[block]), self._among[block], eigvals_only=True)[-1]
                if self._statistic(unexplained, 3) < 0:
                    placed.add(i)
                    self._edges |= {(self._open[k].node, self._open[i].node) for k in pair}
                    break
        self._drop(placed)
        return bool(placed)
