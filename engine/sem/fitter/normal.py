"""The normal-theory loss of one group, on complete rows or by full information, with what robust errors need of it.

With gaps, the gradient is that of the complete rows that EM expects, and the information is theirs less the missing
information (Louis 1982). A row's gaps have a conditional covariance LLᵀ, so each term is a sum over the columns of L.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from engine.core.arrays import Array, Indices, pieces
from engine.sem.fitter.likelihood import (
    Cells,
    Gaussian,
    information,
    information_change,
    observed_information,
    paired,
    whitener,
)
from engine.sem.model.layout import Layout
from engine.sem.observed.gaps import Filled, Gaps
from engine.sem.observed.moments import Moments


class NormalLoss:
    """Half of χ²'s Hessian is the information of all the rows. Moments hold the constant only if means are modelled."""

    def __init__(self, moments: Moments, offsets: Array | None, predictors: int = 0, given: bool = True) -> None:
        """`offsets` are the columns' centres in standard units, or None for a model without means.

        The last columns are so many `predictors`, which are `given` or else a part of the model.
        """
        self.moments, self.offsets, self.predictors, self.exogenous = moments, offsets, predictors, predictors * given
        self.rows, self.gaps, self.sampling, self.weight = moments.rows, moments.gaps, moments.sampling, 1.0
        self.columns = moments.cov.shape[-1]
        self.squares = moments.cov if offsets is None else with_constant(moments.mean, moments.cov)
        self.saturated = Likelihood(self, self.squares, np.eye(self.squares.shape[-1]))
        self.count = sum(
            sign * k * (k + 1 + 2 * (offsets is not None)) // 2 for sign, k in ((1, self.columns), (-1, self.exogenous))
        )
        self.scoring_steps = 1 + self.columns // 5 * bool(self.gaps)
        """How many steps of Fisher scoring come before Newton's method, whose cost with gaps grows quickly with the
        columns.
        """

    def aimed_at(self, mean: Array, cov: Array) -> "NormalLoss":
        """The loss of complete rows that have these moments, or a stack of them."""
        return NormalLoss(Moments(self.rows, mean, cov), self.offsets, self.predictors, bool(self.exogenous))

    def at(self, layout: Layout, values: Array) -> "NormalPoint":
        return NormalPoint(self, layout, values)

    @cached_property
    def values(self) -> Array:
        """The rows as `squares` sees them."""
        values = self.moments.values
        assert values is not None
        return values - self.moments.mean if self.offsets is None else np.column_stack((values, np.ones(self.rows)))

    @cached_property
    def _weights(self) -> Array:
        return self.sampling.each(self.rows)

    @cached_property
    def _seen(self) -> Array:
        """How many values each column has."""
        seen = self._weights @ ~np.isnan(self.values[:, : self.columns]) if self.gaps else self.rows
        return np.broadcast_to(seen, self.columns).astype(float)

    def least_deviance(self, spreads: Array) -> float:
        """-2 times the saturated log-likelihood, in the data's units, given the exogenous columns."""
        count = self.columns - self.exogenous
        given = np.linalg.slogdet(self.moments.cov[count:, count:])[1] + self.exogenous + (self.offsets is not None)
        logs = np.log(2 * np.pi) + 2 * np.log(spreads[:count])
        return float(self.saturated.misfit - self.rows * given + self._seen[:count] @ logs)

    @cached_property
    def _of_predictors(self) -> "NormalLoss":
        return NormalLoss(self.moments.last(self.predictors), None if self.offsets is None else self.offsets)

    @cached_property
    def unrelated(self) -> tuple[Array, Array]:
        """The mean and covariance of the baseline model, in which only the predictors are related, to each other."""
        mean, cov = self.moments.mean.copy(), np.diag(self.moments.cov.diagonal())
        if self.gaps:
            values = self.values[:, : self.columns]
            mean = self.sampling.mean(values)
            cov = np.diag(self.sampling.mean((values - mean) ** 2))
        if self.predictors:
            cov[-self.predictors :, -self.predictors :] = (own := self._of_predictors.moments).cov
            mean[-self.predictors :] = own.mean
        return mean, cov

    def misfit_of(self, mean: Array, cov: Array) -> float:
        """χ², if the model implied these moments."""
        squares = cov if self.offsets is None else with_constant(mean, cov)
        return float(Likelihood(self, squares, squares).misfit - self.saturated.misfit)

    def baseline(self) -> tuple[float, int]:
        count = self.columns - self.predictors
        return self.misfit_of(*self.unrelated), count * (count - 1) // 2 + count * self.predictors

    @cached_property
    def cells(self) -> Cells:
        """Of the saturated model: the moments that are not given."""
        u, v = np.triu_indices(len(self.squares))
        return u[u < self.columns - self.exogenous], v[u < self.columns - self.exogenous]

    @cached_property
    def saturated_whitener(self) -> Array:
        """Of the saturated model's observed information."""
        curvature = self.saturated.observed(self.cells, None)
        # Some covariances have no information, if their columns are never both answered.
        curvature.ravel()[:: len(curvature) + 1] += 1e-9 * self.rows
        return whitener(curvature)

    @cached_property
    def saturated_spread(self) -> Array:
        """The covariance of the saturated model's scores, whitened by its information."""
        return self.saturated_whitener @ self.saturated.score_squares(self.cells) @ self.saturated_whitener.T

    @cached_property
    def traces(self) -> tuple[float, float]:
        """tr(A⁻¹B), of the information and the scores' covariance, for the saturated model and for the baseline."""
        count, means, sampling = self.columns - self.predictors, self.offsets is not None, self.sampling
        z, weights = self.values[:, :count] - sampling.mean(self.values[:, :count]), self._weights[:, None]
        z /= np.sqrt(sampling.mean(z**2))
        spreads, centres = ((sampling.totals(np.nan_to_num(s) * weights) ** 2).sum(axis=0) for s in (z * z - 1, z))
        baseline = float(((spreads / 2 + means * centres) / self._seen[:count]).sum()) * sampling.correction
        baseline += self._of_predictors.traces[0] if self.predictors > self.exogenous else 0
        if self.gaps:
            return float(self.saturated_spread.trace()), baseline
        centred = self.values[:, : self.columns] - means * self.moments.mean
        return self._trace(centred) - self._trace(centred[:, self.columns - self.exogenous :]), baseline

    def _trace(self, x: Array) -> float:
        """For the saturated model of these centred columns. Whitened, a row's scores are z and (zzᵀ - I)/√2."""
        weights, sampling, means = self._weights, self.sampling, self.offsets is not None
        z = np.linalg.solve(np.linalg.cholesky(x.T * weights @ x / len(x)), x.T).T
        if sampling.clusters is None:
            distances = (z * z).sum(axis=1)
            squares = weights**2 @ (distances**2 - 2 * distances + x.shape[1])
        else:
            sums = (
                z[own].T * weights[own] @ z[own] - weights[own].sum() * np.eye(z.shape[1]) for own in sampling.members
            )
            squares = sum(np.vdot(one, one) for one in sums)
        centres = (sampling.totals(z * weights[:, None]) ** 2).sum()
        return float(squares / 2 + means * centres) / len(x) * sampling.correction


def with_constant(mean: Array, cov: Array) -> Array:
    """The mean of xxᵀ, where x ends in a 1."""
    mean = np.concatenate((mean, np.ones((*mean.shape[:-1], 1))), axis=-1)
    squares = mean[..., None] * mean[..., None, :]
    squares[..., :-1, :-1] += cov
    return squares


class Likelihood:
    """A group's likelihood under one matrix of implied moments, whose derivatives come from `effects`."""

    def __init__(self, loss: NormalLoss, implied: Array, effects: Array) -> None:
        self.loss, self.effects, self.gaussian = loss, effects, Gaussian(implied)
        self.filled: Filled | None = None
        self._hidden_by: dict[bytes, tuple[Array, Array]] = {}
        if loss.gaps and np.isfinite(self.gaussian.log_determinant):
            try:
                self.filled = loss.gaps.fill(self._precision)
                self.misfit = loss.rows * (self.gaussian.misfit(self.filled.moments) + self.filled.correction)
            except np.linalg.LinAlgError:
                self.misfit = np.inf
        else:
            self.misfit = loss.rows * self.gaussian.misfit(loss.squares)

    @cached_property
    def _precision(self) -> Array:
        return self.gaussian.whitener.T @ self.gaussian.whitener

    @cached_property
    def products(self) -> tuple[Array, Array]:
        return self.gaussian.products(self.effects)

    @cached_property
    def _pulls(self) -> Array:
        return self._precision @ self.effects

    def _roots(self, gaps: Gaps, filled: Filled) -> Iterator[tuple[Array, Indices, Indices, Array]]:
        """For each batch: its patterns' counts, its rows, their patterns, and LᵀΣ⁻¹[T C] for each pattern."""
        for (columns, counts, rows, patterns), uncertainty in zip(gaps.batches, filled.uncertainties, strict=True):
            yield counts, rows, patterns, np.linalg.cholesky(uncertainty).mT @ self._pulls[columns]

    def _hidden(self, cells: Cells, others: Cells) -> tuple[Array, Array]:
        """Σ paired(V, V) over the rows, where V is the gaps' conditional covariance in the form of products, and ΣV."""
        assert self.loss.gaps
        assert self.filled
        if (key := np.concatenate((*cells, [-1], *others)).tobytes()) not in self._hidden_by:
            self._hidden_by = {key: self.loss.gaps.hidden(self.filled, self._pulls, cells, others)}
        return self._hidden_by[key]

    def _hidden_by_row(self, cells: Cells) -> Array:
        """The part of the missing information that also depends on the observed values."""
        assert self.loss.gaps
        assert self.filled
        (u, v), total = cells, np.zeros((len(cells[0]),) * 2, order="F")
        for _, rows, patterns, roots in self._roots(self.loss.gaps, self.filled):
            for some in pieces(len(rows), roots.shape[1] * len(u)):
                seen, own = (self.filled.rows[rows[some]] @ self._pulls)[:, None], roots[patterns[some]]
                terms = own.take(u, 2) * seen.take(v, 2) + own.take(v, 2) * seen.take(u, 2)
                total = blas.dsyrk(1.0, terms.reshape(-1, len(u)).T, 1.0, total, overwrite_c=1)
        return total + np.triu(total, 1).T

    def expected(self, cells: Cells, others: Cells) -> Array:
        products = self.products[0]
        whole = self.loss.rows * paired(products, products, cells, others)
        if self.filled:
            hidden, spread = self._hidden(cells, others)
            whole += hidden - paired(products, spread, cells, others) - paired(spread, products, cells, others)
        return whole

    def against(self, cells: Cells, others: Cells) -> tuple[Array, Array]:
        """The diagonal of the expected information of `cells`, and their information with `others`."""
        (u, v), products = cells, self.products[0]
        diagonal = products.diagonal()
        own = self.loss.rows * (diagonal[u] * diagonal[v] + products[u, v] ** 2)
        if self.loss.gaps and self.filled:
            spread = self._hidden(cells, others)[1]
            own -= diagonal[u] * spread[v, v] + diagonal[v] * spread[u, u] + 2 * products[u, v] * spread[u, v]
            for counts, _, _, roots in self._roots(self.loss.gaps, self.filled):
                for some in pieces(len(counts), products.size):
                    each = roots[some].mT @ roots[some]
                    sizes, squares = each.diagonal(0, 1, 2), np.einsum("r,rij,rij->ij", counts[some], each, each)
                    own += (sizes.T * counts[some] @ sizes + squares)[u, v]
        return own, self.expected(cells, others)

    def observed(self, cells: Cells, all_effects: Array | None) -> Array:
        """Without `all_effects`, the moments are linear in the parameters."""
        products, scores = self.products
        if all_effects is None:
            whole = information(products, cells) + information_change(products, scores, cells)
        else:
            whole = observed_information(products, scores, all_effects, cells)
        return self.loss.rows * whole - (
            self._hidden(cells, cells)[0] + self._hidden_by_row(cells) if self.filled else 0
        )

    def score_squares(self, cells: Cells) -> Array:
        """The sum of ssᵀ over the weighted scores s of each row, or of each cluster."""
        sampling, total = self.loss.sampling, np.zeros((len(cells[0]),) * 2)
        if sampling.clusters is None:
            return sum((scores.T @ scores for _, scores in self._scores(cells)), total)
        sums = np.zeros((len(sampling.members), len(total)))
        for rows, scores in self._scores(cells):
            np.add.at(sums, sampling.clusters[rows], scores)
        return sums.T @ sums * sampling.correction

    def _scores(self, cells: Cells) -> Iterator[tuple[Indices, Array]]:
        """Some rows at a time, with their weighted scores."""
        (u, v), loss, mean = cells, self.loss, self.products[0][cells]
        weights = loss.sampling.each(loss.rows)[:, None]
        values = self.filled.rows / np.sqrt(weights) if self.filled else loss.values
        roots = list(self._roots(loss.gaps, self.filled)) if loss.gaps and self.filled else []
        whole = np.flatnonzero(~np.isnan(loss.values).any(axis=1))
        for _, rows, patterns, root in [(whole, whole, whole, None), *roots]:
            for some in pieces(len(rows), len(u) * (1 if root is None else root.shape[1])):
                seen = values[rows[some]] @ self._pulls
                scores = seen.take(u, 1) * seen.take(v, 1) - mean
                if root is not None:
                    own = root[patterns[some]]
                    scores += np.einsum("rgk,rgk->rk", own.take(u, 2), own.take(v, 2))
                yield rows[some], scores * weights[rows[some]]


class NormalPoint:
    """One group at one value of its rows. Derivatives are by the rows asked for, as `ModelPoint` scales them."""

    def __init__(self, loss: NormalLoss, layout: Layout, values: Array) -> None:
        self.loss, self.layout, self.values = loss, layout, values
        self.total, self.residuals = total, residuals = layout.matrices(values)
        constant = layout.constant
        seen = total[..., : loss.squares.shape[-1], :]
        if loss.offsets is not None:
            seen = seen.copy()
            seen[..., :constant, constant] -= loss.offsets
            residuals[..., constant, constant] = 1
        spread = seen @ residuals
        self._squares = spread @ seen.mT
        self._likelihood = Likelihood(loss, self._squares, np.concatenate((seen, spread @ total.mT), axis=-1))
        self.misfit = self._likelihood.misfit - loss.saturated.misfit

    @property
    def implied(self) -> tuple[Array, Array]:
        """The columns' mean and covariance, in the units of the sample's."""
        if self.loss.offsets is None:
            return self.loss.moments.mean, self._squares
        mean = self._squares[-1, :-1]
        return mean, self._squares[:-1, :-1] - np.outer(mean, mean)

    def _by_value(self, matrix: Array, rows: Indices) -> Array:
        half = self.layout.half[rows]
        return matrix * half * half[:, None]

    def slope(self, rows: Indices) -> Array:
        return self.loss.rows * self._likelihood.products[1][..., *self.layout.cells(rows)] * self.layout.half[rows]

    def scoring(self, rows: Indices) -> Array:
        """The information that complete rows would have: quick, and never too small."""
        return self._by_value(self.loss.rows * information(self._likelihood.products[0], self.layout.cells(rows)), rows)

    def expected(self, rows: Indices) -> Array:
        return self._by_value(self._likelihood.expected(self.layout.cells(rows), self.layout.cells(rows)), rows)

    def observed(self, rows: Indices) -> Array:
        effects = np.concatenate((self.total, self.total @ self.residuals @ self.total.T), axis=1)
        return self._by_value(self._likelihood.observed(self.layout.cells(rows), effects), rows)

    def score_squares(self, rows: Indices) -> Array:
        return self._by_value(self._likelihood.score_squares(self.layout.cells(rows)), rows)

    def jacobian(self, rows: Indices) -> Array:
        """Of the saturated model's parameters, near the sample's own moments."""
        effects, (u, v), (i, j) = self._likelihood.effects.copy(), self.layout.cells(rows), self.loss.cells
        if self.loss.offsets is not None:
            effects[:-1] += np.outer(self.loss.moments.mean - self.implied[0], effects[-1])
        return paired(effects, effects, (i, j), (u, v)) * self.layout.half[rows] * np.where(i == j, 0.5, 1)[:, None]

    def against(self, rows: Indices, free: Indices) -> tuple[Array, Array, Array]:
        """The slope and the expected information of each of `rows` alone, and that of each with each `free` one."""
        layout = self.layout
        own, shared = self._likelihood.against(layout.cells(rows), layout.cells(free))
        return self.slope(rows), own * layout.half[rows] ** 2, shared * layout.half[rows, None] * layout.half[free]
