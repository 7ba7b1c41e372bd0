"""Search over causal orders (BOSS: Andrews et al., NeurIPS 2023), on a correlation matrix and without latents.

An order gives a DAG: each column takes the parents among the earlier ones that BIC favours. Moving one column to its
best place changes many edges at once, which escapes the traps of climbing edge by edge.
"""

from collections.abc import Collection, Iterable

import numpy as np

from engine.search.dag import Link
from engine.search.kernels.orders import BANNED, REQUIRED, Task, family, relocate
from engine.sem.model import Array

PASSES = 10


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
        status = np.zeros(correlation.shape, np.intp)
        for edges, mark in ((forbidden, BANNED), (required, REQUIRED)):
            for parent, child in edges:
                status[child, parent] = mark
        self._task = Task(np.array(correlation, order="C"), float(rows), float(price), int(max_parents), status)

    def run(self, start: Iterable[int] | None = None, passes: int = PASSES) -> tuple[frozenset[Link], float]:
        """The edges, and their χ² against the saturated model plus their price. Unless it is cut short, the
        search starts from both ends.
        """
        order = list(range(len(self._task.correlation)) if start is None else start)
        starts = [order, order[::-1]] if passes == PASSES else [order]
        return min((self._improved(order, passes) for order in starts), key=lambda found: round(found[1], 3))

    def _improved(self, order: list[int], passes: int) -> tuple[frozenset[Link], float]:
        task, place = self._task, np.argsort(order)
        for _ in range(passes):
            if not sum(relocate(task, place, column) for column in np.argsort(place).tolist()):
                break
        families = [family(task, child, place) for child in range(len(order))]
        edges = frozenset((parent, child) for child, found in enumerate(families) for parent in found[1].tolist())
        return edges, float(sum(found[0] for found in families) - task.rows * np.linalg.slogdet(task.correlation)[1])
