"""The normal-theory loss of one group, on complete rows or by full information, with what robust errors need of it.

With gaps, the slope is that of the complete rows that EM expects, and the information is theirs less what the gaps
hide (Louis 1982). A row's gaps have a conditional covariance LLᵀ, so each term is a sum over the columns of L.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from engine.sem.gaps import Filled, Gaps
from engine.sem.implied import Layout
from engine.sem.likelihood import Cells, Gaussian, information, information_change, observed_information
from engine.sem.model import Array, Indices
from engine.sem.observed import Moments

_PIECE = 2_000_000
"""Work goes in pieces of about this many numbers."""


class NormalLoss:
    """Half of χ²'s Hessian is the information of all the rows. Moments hold the constant only if means are modelled."""

    def __init__(self, moments: Moments, offsets: Array | None, exogenous: int) -> None:
        """`offsets` are the columns' centres in standard units, or None for a model without means."""
        self.moments, self.offsets, self.exogenous = moments, offsets, exogenous
        self.rows, self.gaps, self.sampling, self.weight = moments.rows, moments.gaps, moments.sampling, 1.0
        self.squares = moments.cov if offsets is None else _with_constant(moments.mean, moments.cov)
        self.saturated = _Likelihood(self, self.squares, np.eye(len(self.squares)))
        columns = len(moments.cov)
        self.count = sum(
            sign * k * (k + 1 + 2 * (offsets is not None)) // 2 for sign, k in ((1, columns), (-1, exogenous))
        )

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
    def _deviations(self) -> Array:
        """Of the endogenous columns from their own means."""
        values = self.values[:, : len(self._seen)]
        return values - self.sampling.mean(values)

    @cached_property
    def _seen(self) -> Array:
        """How many values each endogenous column has."""
        columns = len(self.moments.cov) - self.exogenous
        return self._weights @ ~np.isnan(self.values[:, :columns]) if self.gaps else np.full(columns, self.rows)

    @cached_property
    def _given(self) -> float:
        """The part of the misfit that is the exogenous columns' own, and the constant's."""
        first = len(self._seen)
        own = np.linalg.slogdet(self.moments.cov[first:, first:])[1] + self.exogenous
        return self.rows * float(own + (self.offsets is not None))

    def least_deviance(self, spreads: Array) -> float:
        """-2 times the saturated log-likelihood, in the data's units, given the exogenous columns."""
        logs = np.log(2 * np.pi) + 2 * np.log(spreads[: len(self._seen)])
        return self.saturated.misfit - self._given + float(self._seen @ logs)

    def baseline(self) -> tuple[float, int]:
        """χ² and df where the endogenous columns are independent of everything."""
        count = len(self._seen)
        variances = self.sampling.mean(self._deviations**2) if self.gaps else self.moments.cov.diagonal()[:count]
        chi2 = float(self._seen @ (np.log(variances) + 1)) + self._given - self.saturated.misfit
        return chi2, count * (count - 1) // 2 + count * self.exogenous

    @cached_property
    def traces(self) -> tuple[float, float]:
        """tr(A⁻¹B), of the information and the scores' covariance, for the saturated model and for the baseline."""
        count, means, sampling = len(self._seen), self.offsets is not None, self.sampling
        z, weights = self._deviations / np.sqrt(sampling.mean(self._deviations**2)), self._weights[:, None]
        spreads, centres = ((sampling.totals(np.nan_to_num(s) * weights) ** 2).sum(axis=0) for s in (z * z - 1, z))
        baseline = float(((spreads / 2 + means * centres) / self._seen).sum()) * sampling.correction
        if self.gaps:
            u, v = np.triu_indices(len(self.squares))
            cells = u[u < count], v[u < count]
            curvature = self.saturated.observed(cells, None)
            # Some covariances have no information, if their columns are never both answered.
            curvature.ravel()[:: len(curvature) + 1] += 1e-9 * self.rows
            root, failed = lapack.dpotrf(curvature.T, overwrite_a=1)
            inverse, squares = np.triu(lapack.dpotri(root, overwrite_c=1)[0]), self.saturated.score_squares(cells)
            whole = 2 * np.vdot(inverse, squares) - inverse.diagonal() @ squares.diagonal()
            return np.nan if failed else float(whole), baseline

        centred = self.values[:, : len(self.moments.cov)] - means * self.moments.mean
        return self._trace(centred) - self._trace(centred[:, count:]), baseline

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


def _with_constant(mean: Array, cov: Array) -> Array:
    mean = np.append(mean, 1.0)
    squares = np.outer(mean, mean)
    squares[:-1, :-1] += cov
    return squares


class _Likelihood:
    """A group's likelihood under one matrix of implied moments, whose derivatives come from `effects`."""

    def __init__(self, loss: NormalLoss, implied: Array, effects: Array) -> None:
        self.loss, self.effects, self.gaussian = loss, effects, Gaussian(implied)
        self.filled: Filled | None = None
        if loss.gaps and self.gaussian.proper and np.isfinite(self.gaussian.log_determinant):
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

    def _hidden(self, cells: Cells, by_row: bool) -> tuple[Array, Array]:
        """Σ information(V) over the rows, where V is the gaps' conditional covariance in the form of products.

        With `by_row`, the terms that also depend on what is seen are added. The second result is the sum of V.
        """
        assert self.loss.gaps
        assert self.filled
        (u, v), width = cells, self.effects.shape[1]
        total, spread = np.zeros((len(u), len(u)), order="F"), np.zeros((width, width))
        for counts, rows, patterns, roots in self._roots(self.loss.gaps, self.filled):
            number = roots.shape[1]
            first, second = np.triu_indices(number)
            for some in _pieces(len(counts), len(first) * len(u)):
                weighted = roots[some] * np.sqrt(counts[some])[:, None, None]
                spread += weighted.reshape(-1, width).T @ weighted.reshape(-1, width)
                a, b = roots[some].take(u, 2), weighted.take(v, 2)
                terms = a[:, first] * b[:, second] + a[:, second] * b[:, first]
                terms[:, first == second] *= np.sqrt(0.5)
                total = blas.dsyrk(1.0, terms.reshape(-1, len(u)).T, 1.0, total, overwrite_c=1)
            for some in _pieces(len(rows) * by_row, number * len(u)):
                seen, own = (self.filled.rows[rows[some]] @ self._pulls)[:, None], roots[patterns[some]]
                terms = own.take(u, 2) * seen.take(v, 2) + own.take(v, 2) * seen.take(u, 2)
                total = blas.dsyrk(1.0, terms.reshape(-1, len(u)).T, 1.0, total, overwrite_c=1)
        return total + np.triu(total, 1).T, spread

    def expected(self, cells: Cells) -> Array:
        products = self.products[0]
        whole = self.loss.rows * information(products, cells)
        if not self.filled:
            return whole
        hidden, spread = self._hidden(cells, False)
        return whole - information_change(products, spread, cells) + hidden

    def observed(self, cells: Cells, all_effects: Array | None) -> Array:
        """Without `all_effects`, the moments are linear in the parameters."""
        products, scores = self.products
        if all_effects is None:
            whole = information(products, cells) + information_change(products, scores, cells)
        else:
            whole = observed_information(products, scores, all_effects, cells)
        return self.loss.rows * whole - (self._hidden(cells, True)[0] if self.filled else 0)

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
            for some in _pieces(len(rows), len(u) * (1 if root is None else root.shape[1])):
                seen = values[rows[some]] @ self._pulls
                scores = seen.take(u, 1) * seen.take(v, 1) - mean
                if root is not None:
                    own = root[patterns[some]]
                    scores += np.einsum("rgk,rgk->rk", own.take(u, 2), own.take(v, 2))
                yield rows[some], scores * weights[rows[some]]


def _pieces(count: int, width: int) -> Iterator[slice]:
    step = max(1, _PIECE // max(width, 1))
    return (slice(first, first + step) for first in range(0, count, step))


class NormalPoint:
    """One group at one value of its rows. Derivatives are by the rows asked for, as `optimiser.Point` scales them."""

    def __init__(self, loss: NormalLoss, layout: Layout, values: Array) -> None:
        self.loss, self.layout, self.values = loss, layout, values
        self.total, self.residuals = total, residuals = layout.matrices(values)
        constant = layout.constant
        seen = total[: len(loss.squares)]
        if loss.offsets is not None:
            seen = seen.copy()
            seen[:constant, constant] -= loss.offsets
            residuals[constant, constant] = 1
        spread = seen @ residuals
        self._squares = spread @ seen.T
        self._likelihood = _Likelihood(loss, self._squares, np.concatenate((seen, spread @ total.T), axis=1))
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
        return self.loss.rows * self._likelihood.products[1][self.layout.cells(rows)] * self.layout.half[rows]

    def scoring(self, rows: Indices) -> Array:
        """The information that complete rows would have: quick, and never too small."""
        return self._by_value(self.loss.rows * information(self._likelihood.products[0], self.layout.cells(rows)), rows)

    def expected(self, rows: Indices) -> Array:
        return self._by_value(self._likelihood.expected(self.layout.cells(rows)), rows)

    def observed(self, rows: Indices) -> Array:
        effects = np.concatenate((self.total, self.total @ self.residuals @ self.total.T), axis=1)
        return self._by_value(self._likelihood.observed(self.layout.cells(rows), effects), rows)

    def score_squares(self, rows: Indices) -> Array:
        return self._by_value(self._likelihood.score_squares(self.layout.cells(rows)), rows)

    def dependents(self, rows: Indices) -> Array:
        """No value here follows from the others."""
        return np.zeros((0, len(rows)))
