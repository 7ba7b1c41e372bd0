"""Search over causal orders (BOSS: Andrews et al., NeurIPS 2023), on a correlation matrix and without latents.

An order gives a DAG: each column takes the parents among the earlier ones that BIC favours. Moving one column to its
best place changes many edges at once, which escapes the traps of climbing edge by edge.
"""

import math
from collections.abc import Collection, Iterable

import numpy as np

from engine.search.model import Link
from engine.sem.model import Array

_PASSES = 10


class _Family:
    """One set of parents of one column. The larger sets that pay are made when first needed, and kept, best first."""

    def __init__(self, search: "OrderSearch", child: int, parents: tuple[int, ...], score: float) -> None:
        self.search, self.child, self.parents, self.score = search, child, parents, score
        self._larger: list[tuple[int, _Family]] | None = None
        self._shrunk: _Family | None = None

    def larger(self) -> list[tuple[int, "_Family"]]:
        if self._larger is None:
            search, child, at = self.search, self.child, list(self.parents)
            self._larger = []
            if len(at) < search.max_parents:
                known = search.correlation.take(at, 0)
                weights = np.linalg.solve(known.take(at, 1), known)
                left = np.maximum(1 - (weights * known).sum(axis=0), 1e-12)
                shared = (search.correlation[child] - weights[:, child] @ known) ** 2 / left / left[child]
                gains = -search.rows * np.log1p(-np.minimum(shared, 1 - 1e-12)) - search.price
                gains[[child, *at, *search.banned[child]]] = 0
                paying = np.flatnonzero(gains > 0)
                for other in paying[np.argsort(-gains[paying].round(6), kind="stable")].tolist():
                    self._larger.append((other, _Family(search, child, (*at, other), self.score - gains[other])))
        return self._larger

    def shrunk(self) -> "_Family":
        """Without the parents that later ones have made idle."""
        if self._shrunk is None:
            search, self._shrunk = self.search, self
            if len(self.parents) > 1:
                at = [self.child, *self.parents]
                precision = np.linalg.inv(search.correlation.take(at, 0).take(at, 1))
                shared = precision[0, 1:] ** 2 / precision[0, 0] / precision.diagonal()[1:]
                shared[: len(search.required[self.child])] = 1
                idle = int(shared.argmin())
                if (loss := -search.rows * math.log1p(-min(shared[idle], 1 - 1e-12))) < search.price:
                    rest = self.parents[:idle] + self.parents[idle + 1 :]
                    self._shrunk = _Family(search, self.child, rest, self.score + loss - search.price).shrunk()
        return self._shrunk


class OrderSearch:
    """`price` is that of an edge, in χ²."""

    def __init__(
        self,
        correlation: Array,
        rows: float,
        price: float,
        max_parents: int,
        forbidden: Collection[Link] = (),
        required: Collection[Link] = (),
    ) -> None:
        self.correlation, self.rows, self.price, self.max_parents = correlation, rows, price, max_parents
        columns = range(len(correlation))
        self.banned = [[a for a, b in forbidden if b == child] for child in columns]
        self.required = [tuple(sorted(a for a, b in required if b == child)) for child in columns]
        self._roots = [_Family(self, child, self.required[child], self._given(child)) for child in columns]

    def _given(self, child: int) -> float:
        at = [child, *self.required[child]]
        left = 1 / np.linalg.inv(self.correlation[np.ix_(at, at)])[0, 0]
        return float(self.rows * math.log(left) + self.price * (len(at) - 1))

    def _family(self, child: int, earlier: Collection[int]) -> _Family:
        family = self._roots[child]
        while True:
            for parent, larger in family.larger():
                if parent in earlier:
                    family = larger
                    break
            else:
                return family.shrunk()

    def _score(self, child: int, earlier: set[int]) -> float:
        broken = not earlier.issuperset(self.required[child])
        return self._family(child, earlier).score + (1e3 * self.rows if broken else 0)

    def _move(self, order: list[int], column: int) -> bool:
        """Put `column` where it does best. Did that gain anything?"""
        place, rest = order.index(column), [other for other in order if other != column]
        without: set[int] = set()
        with_it = {column}
        scores, passed = [self._score(column, without)], 0.0
        for other in rest:
            passed += self._score(other, without) - self._score(other, with_it)
            without.add(other)
            with_it.add(other)
            scores.append(passed + self._score(column, without))
        best = int(np.argmin(np.round(scores, 4)))
        if scores[best] > scores[place] - 1e-3:
            return False
        order.insert(best, order.pop(place))
        return True

    def run(self, start: Iterable[int] | None = None, passes: int = _PASSES) -> tuple[frozenset[Link], float]:
        """The edges, and their χ² against the saturated model plus their price. Unless it is cut short, the
        search starts from both ends.
        """
        order = list(range(len(self.correlation)) if start is None else start)
        starts = [order, order[::-1]] if passes == _PASSES else [order]
        return min((self._improved(order, passes) for order in starts), key=lambda found: round(found[1], 3))

    def _improved(self, order: list[int], passes: int) -> tuple[frozenset[Link], float]:
        for _ in range(passes):
            if not sum(self._move(order, column) for column in list(order)):
                break
        families = [self._family(child, set(order[:place])) for place, child in enumerate(order)]
        saturated = self.rows * np.linalg.slogdet(self.correlation)[1]
        edges = frozenset((parent, family.child) for family in families for parent in family.parents)
        return edges, float(sum(family.score for family in families) - saturated)
