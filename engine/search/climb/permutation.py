"""Search over causal orders (BOSS: Andrews et al., NeurIPS 2023), on a correlation matrix and without latents.

An order gives a DAG: each column takes the parents among the earlier ones that BIC favours. Moving one column to its
best place changes many edges at once, which escapes the traps of climbing edge by edge.
"""

from collections.abc import Collection, Iterable

import numpy as np

from engine.core.arrays import Array, Indices
from engine.core.progress import Progress, silent
from engine.search.climb.dag import Dag, Link
from engine.search.climb.equivalence import Pattern
from engine.search.climb.kernels.orders import BANNED, REQUIRED, Task, candidates, family, improve

_PASSES = 10
_NARROW = 40
"""With more columns than this, a column's parents are sought among a few candidates, which keeps the work quadratic."""
_CANDIDATES = 12
_RESTARTS = 40
_EFFORT = 25_000
"""This number, divided by the cube of the number of columns, is how often a thorough search restarts."""
_LOCAL = 12
"""An edge's margins come from a search among this many columns: its ends, and those nearest to them."""


class OrderSearch:
    """`price` is the penalty for an edge, on the scale of χ²."""

    def __init__(
        self,
        correlation: Array,
        rows: float,
        price: float,
        max_parents: int,
        forbidden: Collection[Link] = (),
        required: Collection[Link] = (),
    ) -> None:
        status = np.zeros(correlation.shape, np.intp)
        for edges, mark in ((forbidden, BANNED), (required, REQUIRED)):
            for parent, child in edges:
                status[child, parent] = mark
        self._task = Task(np.array(correlation, order="C"), float(rows), float(price), int(max_parents), status)

    def run(
        self,
        start: Iterable[int] | None = None,
        passes: int = _PASSES,
        thorough: bool = False,
        report: Progress = silent,
    ) -> tuple[frozenset[Link], float]:
        """The edges, and their χ² against the saturated model plus their price.

        By default the last columns come first, as `Columns` puts there those that relate most to the others. A narrow
        table is also searched from the other end, unless that is cut short, and if `thorough` from random orders.
        """
        task, size, rng = self._task, len(self._task.status), np.random.default_rng(0)
        order = np.array(list(range(size)[::-1] if start is None else start))
        starts = [order[::-1], order] if passes == _PASSES and size <= _NARROW else [order]
        starts += [rng.permutation(size) for _ in range(thorough * min(_EFFORT // size**3, _RESTARTS))]
        places, allowed = [np.argsort(order) for order in starts], candidates(task)
        if size > _NARROW:
            self._widening(places[0], allowed, passes, report)
        scores = [round(improve(task, place, passes * (size <= _NARROW)), 3) for place in places]
        place = places[int(np.argmin(scores))]
        edges = {(parent, child) for child in range(size) for parent in family(task, allowed, child, place)[1].tolist()}
        return frozenset(edges), float(min(scores) - task.rows * np.linalg.slogdet(task.correlation)[1])

    def _widening(self, place: Indices, allowed: Indices, rounds: int, report: Progress) -> None:
        """Improve the order with a few candidate parents for each column, and add those that best explain its residual.

        This is the sparse candidate algorithm of Friedman, Nachman and Pe'er (1999).
        """
        task, r = self._task, self._task.correlation
        precision, near, last = np.linalg.inv(r), task.status == REQUIRED, np.inf
        for sizes in (np.abs(r), np.abs(precision) / np.sqrt(precision.diagonal())):
            near |= sizes >= np.partition(sizes, -_CANDIDATES, axis=1)[:, -_CANDIDATES, None]
        for done in range(rounds):
            report(done / rounds, "")
            for child in range(len(r)):
                _, parents, tried = family(task, allowed, child, place)
                slopes = np.linalg.solve(r[np.ix_(parents, parents)], r[parents])
                left = (r[child] - r[child, parents] @ slopes) ** 2 / np.maximum(1 - (r[parents] * slopes).sum(0), 1e-9)
                near[child, [*tried, *np.argpartition(-left, _CANDIDATES)[:_CANDIDATES]]] = True
                near[np.ix_(parents, parents)] = True
            score = improve(task._replace(status=np.where(near | near.T, task.status, BANNED)), place, 2)
            if score > last - task.price * len(r) / 50:
                break
            last = score

    def margins(self, dag: Dag) -> dict[Link, tuple[float, float]]:
        """For each edge, by how much the best graph beats the best without that link, and the best without that
        direction.

        If an equivalent graph reverses the edge, the second margin is zero, however many other edges it reverses too.
        """
        task, found, rank = self._task, {}, np.argsort(dag.order)
        pattern = Pattern(sorted(dag.edges, key=lambda edge: (rank[edge[0]], rank[edge[1]])))
        known = {(a, b) for a, b in dag.edges if task.status[a, b] == BANNED or task.status[b, a] == REQUIRED}
        directed = pattern.implied(pattern.compelled | known)
        for a, b in dag.listed:
            near = {other for end in (a, b) for other in (*dag.parents(end), *dag.children(end))}
            closeness = np.abs(task.correlation[[a, b]]).max(axis=0) + np.isin(range(len(rank)), list(near))
            closeness[[a, b]] = np.inf
            some = sorted(np.argsort(-closeness, kind="stable")[:_LOCAL].tolist(), key=rank.__getitem__)
            block, tail, head = np.ix_(some, some), some.index(a), some.index(b)
            local = task._replace(correlation=task.correlation[block], status=task.status[block])
            scores = []
            for banned in ([], [(head, tail)], [(tail, head)]):
                for cell in banned:
                    local.status[cell] = BANNED
                turned = np.arange(len(some))
                turned[[tail, head]] = head, tail
                scores.append(min(improve(local, place, _PASSES) for place in (np.arange(len(some)), turned)))
            found[a, b] = scores[2] - scores[0], (scores[1] - scores[0]) * ((a, b) in directed)
        return found
