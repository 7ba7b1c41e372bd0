"""Starting values for a table of parameters.

The best come from the same graph with nothing fixed or tied, and no variance below zero. There no weak marker can send
the other loadings to infinity. That solution is then scaled so that the markers have their values.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import Array, as_correlations
from engine.sem.fitter.normal import NormalLoss
from engine.sem.fitter.optimiser import Solved, descend
from engine.sem.fitter.point import Loss, ModelPoint
from engine.sem.fitter.starts import add_latents, regress
from engine.sem.fitter.weighted import WeightedLoss
from engine.sem.model.layout import Layout, anchors
from engine.sem.model.markers import likely_weights
from engine.sem.model.space import Space
from engine.sem.model.table import Parameter, ParameterTable, acyclic
from engine.sem.observed.moments import Moments

_RESTARTS = 4
_GOOD = 0.15
"""A simple factor model that leaves less than this share of the columns' dependence is taken to be at its optimum."""

Standard = tuple[Array, Array]
"""B and Ψ, where every node has variance 1."""


def _pooled(losses: Sequence[Loss]) -> NormalLoss:
    """The correlations of all the groups' rows."""
    cov = sum(loss.moments.cov * loss.rows for loss in losses)
    assert isinstance(cov, np.ndarray)
    cov = as_correlations(cov)
    if isinstance(losses[0], WeightedLoss) and (least := np.linalg.eigvalsh(cov)[0]) < 0.02:
        cov = (cov + (0.02 - least) * np.eye(len(cov))) / (1.02 - least)
    return NormalLoss(Moments(sum(loss.rows for loss in losses), np.zeros(len(cov)), cov), None)


def _loosened(table: ParameterTable) -> Layout:
    """One group, with no means, and with each link of the graph free."""
    edges = set(acyclic(row.edge for row in table.present if row.edge))
    rows = [row for row in table.present if row.edge in edges or (row.op == "~~" and row.lhs != row.rhs)]
    rows += [row for row in table.block if row[1:3] == ("~~", row.lhs)]
    loose = tuple(row if row.role == "given" else Parameter(*row[:3]) for row in rows)
    return Layout(replace(table, rows=loose, groups=1, constraints=(), definitions=()), np.ones(len(table.measured)))


def _guess(layout: Layout, cov: Array) -> Standard:
    """A guess that needs no optimisation."""
    size, columns, at = layout.size, len(cov), layout.at
    joint, weights = np.zeros((2, size, size))
    joint[:columns, :columns] = cov
    parents: list[list[int]] = [[] for _ in range(size)]
    for parent, child in acyclic(row.edge for row in layout.table.present if row.edge and row.op != "<~"):
        parents[at[child]].append(at[parent])
    mixes = {}
    for node, composite in layout.composites.items():
        parts = layout.u[composite.weights]
        mix = likely_weights(cov, parts.tolist())
        mixes[node] = parts, (mix := mix / np.sqrt(mix @ cov[np.ix_(parts, parts)] @ mix))
        joint[node] = joint[:, node] = mix @ joint[parts]
        joint[node, node] = 1
    add_latents(parents, joint, [node for node in range(columns + 1, size) if node not in mixes])
    weights, residuals = regress(parents, joint, weights, range(size))
    for node, (parts, mix) in mixes.items():
        weights[node, parts] = weights[parts, node] = mix
    return weights, residuals


def _in_rows(layout: Layout, standard: Standard) -> Array:
    return np.concatenate(standard[::-1], axis=1)[layout.u, layout.v]


def unscaled(table: ParameterTable, losses: Sequence[Loss], thorough: bool) -> Solved:
    """The best solution without a negative variance. A poor fit may be a local optimum, so it gets more starts."""
    layout, loss = _loosened(table), _pooled(losses)
    cov, edges, pairs = loss.moments.cov, layout.v >= layout.size, (layout.v < layout.size) & ~layout.variances
    first = _in_rows(layout, _guess(layout, cov))

    def from_start(values: Array) -> Solved:
        space = Space(layout, np.where(np.isin(np.arange(len(values)), layout.given), first, values))
        for _ in range(40):
            if (point := ModelPoint(layout, [loss], space, space.start)).misfit < np.inf:
                break
            space.start = np.where(
                pairs[space.free], 0.7 * space.start, space.start + 1e-3 * layout.variances[space.free]
            )
        return descend(point, 1e-3 if thorough else 0.1, positive=layout.variances[space.free])

    best = from_start(first)
    df = max(len(cov) * (len(cov) - 1) // 2 - int((~layout.variances).sum()), 0)
    enough = df + 2 * np.sqrt(2 * df) + 0.1
    simple = np.bincount(layout.u[edges & (layout.v > layout.size + len(cov))], minlength=1)[: len(cov)].max() <= 1
    if not thorough or (simple and best.point.values[layout.variances].min() > 0):
        enough = max(enough, -_GOOD * loss.rows * np.linalg.slogdet(cov)[1])
    for seed in range(_RESTARTS // (2 - thorough) if table.latents and layout.size <= 80 else 0):
        if best.converged and best.point.misfit < enough:
            break
        rng = np.random.default_rng(seed)
        weights = edges * rng.uniform(0.3, 0.9, len(edges)) * rng.choice((-1, 1), len(edges))
        other = from_start(weights + layout.variances / 2)
        best = other if other.point.misfit < best.point.misfit - 0.1 else best
    return best


def standardised(point: ModelPoint) -> Standard:
    """Of a solution that `unscaled` found."""
    layout = point.layout
    total, residuals = layout.matrices(point.values)
    spread = np.sqrt(np.maximum(np.abs(((total @ residuals) * total).sum(axis=1)), 1e-200))
    spread[: layout.constant + 1] = 1
    both = np.zeros((layout.size, 2 * layout.size))
    both[layout.u, layout.v] = point.values
    return both[:, layout.size :] * spread / spread[:, None], residuals / spread / spread[:, None]


def first(layout: Layout, losses: Sequence[Loss]) -> Array:
    """Regressions are as good a start as there is for a model without factors, or with composites."""
    if layout.table.latents and not layout.composites:
        return scaled(layout, losses, standardised(unscaled(layout.table, losses, thorough=False).point))
    return scaled(layout, losses, _guess(layout, _pooled(losses).moments.cov))


def scaled(layout: Layout, losses: Sequence[Loss], standard: Standard) -> Array:
    """A standardised solution, in the table's scale."""
    (weights, residuals), values, at = standard, _in_rows(layout, standard), layout.at
    leaning, found = list(anchors(layout.table)), []
    firsts = {row.lhs: row.rhs for row in reversed(layout.table.block) if row.op == "=~" and not row.absent}
    for loss in losses:
        scales = np.ones(layout.size)
        scales[: layout.constant] = np.sqrt(loss.moments.cov.diagonal())
        for latent, child in firsts.items():
            scales[at[latent]] = np.copysign(1, weights[at[child], at[latent]] * scales[at[child]])
        for latent, row in leaning:
            if row.edge is None:
                scales[at[latent]] /= np.sqrt(max(residuals[at[latent], at[latent]], 0.01))
                continue
            tail, head = at[row.edge[0]], at[row.edge[1]]
            weight = np.copysign(max(abs(float(weights[head, tail])), 1e-6), weights[head, tail]) * np.sign(row.value)
            scales[at[latent]] = scales[head] * weight if tail == at[latent] else scales[tail] / weight
        found.append(values * layout.rescaling(scales))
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
            total = layout.matrices(np.where(layout.composing, 0, values))[0]
            numbers = [at for at, name in enumerate(layout.columns) if name not in table.ordinal]
            if np.isfinite(total).all():
                wanted = (loss.moments.mean + loss.offsets - total[:constant, constant])[numbers]
                # Latent means start near zero where the intercepts can fit the means.
                reach = np.where(layout.u[rows] < constant, 1, 1e-3)
                values[rows] = reach * np.linalg.lstsq(total[np.ix_(numbers, layout.u[rows])] * reach, wanted)[0]
    return guesses.ravel()


def set_given(layout: Layout, loss: Loss, values: Array) -> None:
    """What is given has its sample moments."""
    if len(layout.given):
        pairs, means = (layout.given[layout.ops[layout.given] == op] for op in ("~~", "~1"))
        values[..., pairs] = loss.moments.cov[..., *layout.cells(pairs)]
        if loss.offsets is not None:
            values[..., means] = (loss.moments.mean + loss.offsets)[..., layout.u[means]]


def others(layout: Layout, losses: Sequence[Loss]) -> Iterator[Array]:
    """Starts to fall back on."""
    yield plain(layout, losses)
    rng = np.random.default_rng(0)
    for _ in range(2 if layout.size <= 80 else 0):
        yield plain(layout, losses, rng)
