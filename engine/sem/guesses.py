"""Starting values for a table of parameters.

The best come from the same graph with nothing fixed or tied, which the search's fitter solves without markers. Its
solution is then scaled so that the markers have their values.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine.sem.implied import Layout, anchors
from engine.sem.ml import fit_ml
from engine.sem.model import Array, Solution, Structure
from engine.sem.normal import NormalLoss
from engine.sem.table import acyclic
from engine.sem.weighted import WeightedLoss

Loss = NormalLoss | WeightedLoss
_RESTARTS = 4
_GOOD = 0.15
"""A simple factor model that leaves less than this share of the columns' dependence is taken to be at its optimum."""


def structure_of(layout: Layout) -> Structure:
    table = layout.table
    pairs = [(row.lhs, row.rhs) for row in table.present if row.op == "~~" and row.lhs != row.rhs]
    edges = acyclic(row.edge for row in table.present if row.edge)
    return Structure.named(layout.columns, sorted(table.latents), edges, pairs)


def pooled_correlations(losses: Sequence[Loss]) -> Array:
    cov = np.average([loss.moments.cov for loss in losses], axis=0, weights=[loss.rows for loss in losses])
    spread = np.sqrt(cov.diagonal())
    cov = cov / spread / spread[:, None]
    if isinstance(losses[0], WeightedLoss) and (least := np.linalg.eigvalsh(cov)[0]) < 0.02:
        cov = (cov + (0.02 - least) * np.eye(len(cov))) / (1.02 - least)
    return cov


def best_unscaled(structure: Structure, cov: Array, rows: int, thorough: bool = True) -> Solution:
    """The best solution without a negative variance. A poor fit may be a local optimum, so it gets more starts."""
    best = fit_ml(structure, cov, rows, max_iterations=200, tolerance=1e-3)
    df = max(len(cov) * (len(cov) - 1) // 2 - len(structure.edges) - len(structure.covariances), 0)
    enough = df + 2 * np.sqrt(2 * df) + 0.01
    simple = all(sum(parent >= len(cov) for parent in parents) <= 1 for parents in structure.parents[: len(cov)])
    if not thorough or (simple and best.residuals.diagonal().min() > 0):
        enough = max(enough, -_GOOD * rows * np.linalg.slogdet(cov)[1])
    rng, shape = None, best.weights.shape
    for _ in range(_RESTARTS // (2 - thorough) if structure.latents and structure.size <= 80 else 0):
        if best.converged and best.chi2 < enough:
            break
        rng = rng or np.random.default_rng(0)
        edges = structure.matrices(np.ones(len(structure.cells[0])))[0]
        weights = edges * rng.uniform(0.3, 0.9, shape) * rng.choice((-1, 1), shape)
        scrambled = replace(best, weights=weights, residuals=np.eye(structure.size) / 2)
        other = fit_ml(structure, cov, rows, start=replace(scrambled, structure=replace(structure, edges=())))
        best = other if other.chi2 < best.chi2 - 0.1 else best
    return best


def from_solution(layout: Layout, losses: Sequence[Loss], solution: Solution) -> Array:
    """A standardised solution, in the table's scale."""
    size, constant, at = layout.size, layout.constant, layout.at
    nodes = np.delete(np.arange(size), constant)
    weights, residuals = np.zeros((2, size, size))
    weights[np.ix_(nodes, nodes)], residuals[np.ix_(nodes, nodes)] = solution.weights, solution.residuals
    standard = np.concatenate((residuals, weights), axis=1)[layout.u, layout.v]
    leaning, found = list(anchors(layout.table)), []
    firsts = {row.lhs: row.rhs for row in reversed(layout.table.block) if row.op == "=~" and not row.absent}
    for loss in losses:
        scales = np.ones(size)
        scales[:constant] = np.sqrt(loss.moments.cov.diagonal())
        for latent, first in firsts.items():
            scales[at[latent]] = np.copysign(1, weights[at[first], at[latent]] * scales[at[first]])
        for latent, row in leaning:
            if row.edge is None:
                scales[at[latent]] /= np.sqrt(max(residuals[at[latent], at[latent]], 0.01))
                continue
            parent, child = at[row.edge[0]], at[row.edge[1]]
            weight = np.copysign(max(abs(float(weights[child, parent])), 1e-6), weights[child, parent]) * np.sign(
                row.value
            )
            scales[at[latent]] = scales[child] * weight if parent == at[latent] else scales[parent] / weight
        found.append(standard * layout.rescaling(scales))
    return completed(layout, losses, np.array(found))


def plain(layout: Layout, losses: Sequence[Loss], rng: np.random.Generator | None = None) -> Array:
    """Loadings of about 1, no regression or covariance, and residuals that take half of each variance."""
    found = np.zeros((len(losses), len(layout.u)))
    loadings = np.isin(layout.ops, ("=~", "<~"))
    found[:, loadings] = (
        1 if rng is None else rng.uniform(0.3, 1.3, loadings.sum()) * rng.choice((-1, 1, 1), loadings.sum())
    )
    found[:, layout.ops == "~"] = 0.05 if rng is None else rng.normal(0, 0.3, (layout.ops == "~").sum())
    found[:, layout.variances] = np.where(layout.u[layout.variances] < layout.constant, 0.5, 0.2)
    return completed(layout, losses, found)


def completed(layout: Layout, losses: Sequence[Loss], guesses: Array) -> Array:
    """Put in what is fixed or given, the user's starting values, and thresholds and means that suit the rest."""
    table, constant = layout.table, layout.constant
    written = np.array([row.value for row in table.rows]).reshape(guesses.shape)
    free = np.array([row.free for row in table.rows]).reshape(guesses.shape)
    with np.errstate(all="ignore"):
        written = np.where(written == 0, 0, written / layout.units)
    for values, own, loose, loss in zip(guesses, written, free, losses, strict=True):
        means = layout.ops == "~1"
        values[layout.scale_rows], values[means] = 1, 0
        if isinstance(loss, WeightedLoss):
            owners = loss.statistics.owners
            values[layout.threshold_rows] = loss.statistics.vector[: len(owners)][loss.ordinal[owners]]
        values[~np.isnan(own)] = own[~np.isnan(own)]
        set_given(layout, loss, values)
        if len(rows := np.flatnonzero(means & loose & np.isnan(own))) and loss.offsets is not None:
            total = layout.matrices(values)[0]
            numbers = [at for at, name in enumerate(layout.columns) if name not in table.ordinal]
            if np.isfinite(total).all():
                wanted = (loss.moments.mean + loss.offsets - total[:constant, constant])[numbers]
                # Latent means stay near zero where intercepts can do their work.
                reach = np.where(layout.u[rows] < constant, 1, 1e-3)
                values[rows] = reach * np.linalg.lstsq(total[np.ix_(numbers, layout.u[rows])] * reach, wanted)[0]
    return guesses.ravel()


def set_given(layout: Layout, loss: Loss, values: Array) -> None:
    """The exogenous columns have their sample moments."""
    for at, row in enumerate(layout.table.block if layout.table.exogenous else ()):
        if row.role == "given" and row.op == "~~":
            values[at] = loss.moments.cov[layout.u[at], layout.v[at]]
        elif row.role == "given" and loss.offsets is not None:
            values[at] = (loss.moments.mean + loss.offsets)[layout.u[at]]


def others(layout: Layout, losses: Sequence[Loss]) -> Iterator[Array]:
    """Starts to fall back on."""
    yield plain(layout, losses)
    rng = np.random.default_rng(0)
    for _ in range(2 if layout.size <= 80 else 0):
        yield plain(layout, losses, rng)
