"""A graph's fitted weights, and which of its edges are needless."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Array
from engine.search.climb.cumulants import Covariances
from engine.search.climb.dag import CHOICE, Dag, Link
from engine.search.climb.kernels.edited import carried_over, idle_edges, uncertainty
from engine.search.climb.kernels.misfit import descend
from engine.search.climb.structure import Solution, Structure, starting_values
from engine.sem.fitter.starts import regress


@dataclass(eq=False)
class Fitted:
    dag: Dag
    data: Covariances
    misfit: float
    chi2: float
    """Of the covariances alone."""
    theta: Array
    """Each edge's standardised weight, and then half of each node's noise variance."""
    curvature: Array
    joint: Array
    """The covariances of all nodes given the data."""

    @cached_property
    def solution(self) -> Solution:
        structure, data = self.dag.structure, self.data
        return Solution(structure, data.correlation, data.rows, *structure.matrices(self.theta), self.chi2)

    def start_for(self, dag: Dag) -> Array:
        """Starting values for a graph that is a few edits away."""
        return carried_over(dag.outline, self.dag.outline, self.theta, self.joint)

    @cached_property
    def _uncertainty(self) -> Array:
        return uncertainty(self.dag.outline, self.dag.columns, self.theta, self.curvature)

    @property
    def wald(self) -> Array:
        """About how far the misfit would rise without each edge."""
        variances = self._uncertainty.diagonal()
        return np.where(variances > 0, self.theta[: len(variances)] ** 2 / np.maximum(variances, 1e-200), np.inf)

    def idle(self, price: float, twin_tails: bool = False, twin_heads: bool = False) -> tuple[list[Link], float]:
        """The edges that gain less than their penalty, and about how far the misfit rises without them."""
        dag = self.dag
        places, loss = idle_edges(dag.outline, self.theta, self._uncertainty, price, CHOICE, twin_tails, twin_heads)
        return [dag.listed[place] for place in places.tolist()], loss

    def pruned(self, price: float) -> tuple[Dag | None, float]:
        """The graph without its needless edges, if it has any, and about how far that raises the misfit.

        Twin latents lose an edge together. Otherwise each loses its own, which turns one unit into overlapping ones.
        """
        options = []
        for together in (True, False) if self.dag.twins else (True,):
            idle, loss = self.idle(price, together, True)
            if idle and (smaller := self.dag.edited(idle)):
                options.append((smaller, loss))
        return min(options, key=lambda option: option[1] + price * option[0].size, default=(None, 0.0))


def first_guess(data: Covariances, dag: Dag) -> Array:
    """Starting values from the correlations alone."""
    return dag.structure.vector(*starting_values(dag.structure, data.correlation))


def fit_jointly(
    data: Covariances, dag: Dag, theta: Array, mark: float = np.inf, slack: float = 0.0
) -> tuple[Fitted | None, float, int]:
    """Fit from the starting values `theta`. Gives the fit, its misfit, and the number of evaluations.

    Fitting stops once the misfit clearly cannot come within `slack` of `mark`. There is then no fit, and the misfit is
    an estimate.
    """
    misfit, spent, chi2, *arrays = descend(data.moments, dag.outline, theta, float(mark), float(slack))
    return Fitted(dag, data, misfit, chi2, *arrays) if chi2 < np.inf else None, misfit, spent


def fit_factors(
    structure: Structure, cov: Array, rows: int, start: Solution | None = None, origin: Sequence[int] | None = None
) -> Solution:
    """Fit a model whose edges are loadings, and whose factors are all correlated, to a correlation matrix.

    An edge from each factor to every later one allows any correlations. `start` and `origin` are for `starting_values`.
    """
    measured, data = structure.measured, Covariances(cov, rows)
    dag = Dag(measured, frozenset(structure.edges).union(itertools.combinations(range(measured, structure.size), 2)))
    weights, residuals = starting_values(structure, cov, start, origin)
    factors, count = np.s_[measured:, measured:], structure.latents
    earlier = [list(range(factor)) for factor in range(count)]
    weights[factors], residuals[factors] = regress(earlier, residuals[factors], np.zeros((count, count)), range(count))
    if (found := fit_jointly(data, dag, dag.structure.vector(weights, residuals))[0]) is None:
        raise np.linalg.LinAlgError("The starting values imply no covariance matrix.")
    ordered = found.solution
    weights, residuals = ordered.weights.copy(), ordered.residuals.copy()
    weights[factors], residuals[factors] = 0, ordered.implied[factors]
    return Solution(structure, cov, rows, weights, residuals, found.chi2)
