"""What the search minimises: a graph's misfit, plus a price for its complexity.

A score fits a graph and says what that is worth. To try another, subclass `Score` and hand it to a `Climber`.
"""

import math

from engine.search.cumulants import Covariances, Cumulants
from engine.search.dag import Dag
from engine.search.fitting import Fitted, fit_jointly
from engine.search.reading import Reading
from engine.sem.model import Array

CHOOSING = 5.0
"""What BIC leaves out: an edge is the best of many that were tried, so some gain this much by chance."""
_TWIN_COST = 1.5
"""In parameters, for each latent of a unit after the first."""
_CUT_TOLERANCE = 0.07
"""What lies behind a column of few levels is taken to be normal, which is only nearly true."""


class Score:
    """BIC. The misfit is the Gaussian χ², less what the graph explains of any higher cumulants in `data`."""

    def __init__(self, data: Covariances, tolerance: float = 0.0, strong: bool = False) -> None:
        """With a `tolerance`, an edge must carry a partial correlation of that size however many rows there are.

        A unit of several latents is a cheap way to fit anything. It gets the benefit of the doubt only where the
        cumulants check it, and the effects are not so `strong` that a true one would prove itself.
        """
        self._twin_cost = _TWIN_COST * (data.ignored or strong)
        self.data, self.tolerance = data, tolerance
        self.price = math.log(data.rows) + CHOOSING + data.rows * tolerance**2
        """Of one parameter."""
        self._belief = (math.log(data.rows) + CHOOSING) / self.price
        """A tolerance raises the price of an edge, and not the weight of a prior belief."""
        self.expects_causes = False
        """Has the user implied that columns cause one another? Otherwise they are more likely indicators."""

    @classmethod
    def of_correlations(cls, reading: Reading, tolerance: float = 0.0) -> "Score":
        return cls(Covariances(reading.correlation, reading.rows), tolerance)

    @classmethod
    def of_cumulants(cls, reading: Reading, strong: bool = False) -> "Score":
        return cls(Cumulants(reading), _CUT_TOLERANCE if reading.cut else 0, strong)

    @property
    def sees_directions(self) -> bool:
        """Can it tell apart two graphs that imply the same covariances?"""
        return not self.data.ignored

    def fit(self, dag: Dag, theta: Array, mark: float = math.inf, slack: float = 0) -> tuple[Fitted | None, float, int]:
        """The fit from these starting values, its misfit, and the work spent. See `fit_jointly`."""
        return fit_jointly(self.data, dag, theta, mark, slack)

    def _further_cost(self, dag: Dag) -> float:
        return self._twin_cost * dag.twins + (0 if self.expects_causes else self._belief * dag.cost_of_causes)

    def least_charge(self, dag: Dag) -> float:
        """No more than `value` adds to the misfit, and quick to tell. It decides which graphs are worth fitting."""
        return self.price * (dag.least_cost + self._further_cost(dag))

    def value(self, dag: Dag, fitted: Fitted) -> float:
        """Lower is better."""
        return fitted.misfit + self.price * (dag.cost + self._further_cost(dag))
