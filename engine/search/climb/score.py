"""The score that a climb minimises: a graph's misfit, plus a penalty for each edge and for the prior's features."""

import math
from collections.abc import Callable
from dataclasses import replace

from engine.core.arrays import Array
from engine.search.climb.cumulants import Covariances
from engine.search.climb.dag import Dag
from engine.search.climb.fitting import Fitted, fit_jointly
from engine.search.climb.prior import Prior
from engine.search.climb.structure import Solution

Misfit = Callable[[Solution], float]


def edge_price(rows: float, columns: int) -> float:
    """BIC's ln n, and a correction for having tested many candidate edges (Chen and Chen 2008)."""
    return math.log(rows) + max(2 * math.log(columns), 5)


class Score:
    """BIC. The misfit is the Gaussian χ², less what the graph explains of any higher cumulants in `data`."""

    def __init__(self, data: Covariances, prior: Prior, tolerance: float = 0.0, more: Misfit | None = None) -> None:
        """With a `tolerance`, an edge must carry a partial correlation of that size however many rows there are.

        `more` adds to the misfit of each fitted graph, and is never negative.
        """
        self.data, self.tolerance, self._more = data, tolerance, more
        plain = edge_price(data.rows, data.columns)
        self.price = plain + data.rows * tolerance**2
        """The penalty for one edge, on the scale of χ²."""
        # A tolerance raises the penalty for an edge, but should not strengthen the prior that columns are indicators.
        share = plain / self.price
        self.prior = replace(prior, cause=share * prior.cause, root_cause=share * prior.root_cause)

    @property
    def sees_directions(self) -> bool:
        """Whether it can tell apart two graphs that imply the same covariances."""
        return not self.data.ignored or self._more is not None

    def fit(self, dag: Dag, theta: Array, mark: float = math.inf, slack: float = 0) -> tuple[Fitted | None, float, int]:
        """The fit from these starting values, its misfit, and the work spent. See `fit_jointly`."""
        fitted, misfit, spent = fit_jointly(self.data, dag, theta, mark, slack)
        if fitted and self._more:
            fitted.misfit = misfit = misfit + self._more(fitted.solution)
        return fitted, misfit, spent

    def least_charge(self, dag: Dag) -> float:
        """A quick lower bound on what `value` adds to the misfit. It decides which graphs are worth fitting."""
        return self.price * self.prior.least_cost(dag)

    def value(self, dag: Dag, fitted: Fitted) -> float:
        """Lower is better."""
        return fitted.misfit + self.price * self.prior.cost(dag)
