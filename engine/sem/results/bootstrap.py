"""Standard errors and percentile intervals from refitting the model to rows, or whole clusters, drawn with replacement.

A small model's fit is mostly overhead, so its samples go through the likelihood as one stack. A sample is fitted on its
own if Fisher scoring does not converge there, or if it then breaks a nonlinear constraint or several bounds. So are all
samples with gaps or ordinal items.
"""

import contextlib
from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Array, Flags, Indices
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.formats.lavaan_syntax import Constraint
from engine.sem.fitter import guesses
from engine.sem.fitter.normal import NormalLoss
from engine.sem.fitter.point import Loss, ModelPoint
from engine.sem.fitter.solving import RUNAWAY, solve
from engine.sem.model.space import Space
from engine.sem.request import Request
from engine.sem.results.estimates import Columns, columns_of, figures

_USABLE = 0.5
"""If a smaller share of the resamples can be fitted, they do not represent the rest."""
_STACKED, _ALONE = 1e-5, 1e-3
"""Tolerances in χ², which leave a sample's estimates within about 0.02 standard errors of its optimum. Fisher scoring
needs the finer one."""
_MOST_STEPS = 30
_STACK = 200_000
"""A stack holds about this many numbers of the information matrix, or ten times as many drawn rows."""

Draw = Sequence[Indices]
"""The rows of each group."""


def bootstrapped(
    request: Request, point: ModelPoint, columns: Columns, progress: Progress
) -> tuple[Columns, Diagnostic]:
    """`columns` with the bootstrap's errors and intervals in place of the usual ones, and a sentence that says so."""
    count, groups, found = request.options.bootstrap, request.observed.groups.values(), list[Array]()
    plain = [loss for loss in point.losses if isinstance(loss, NormalLoss) and not loss.gaps]
    together = len(plain) == len(groups)
    each = max(len(point.values) ** 2, point.layout.size**2, sum(group.rows for group in groups) // 10)
    size = max(1, _STACK // each) if together else 1
    rng = np.random.default_rng(request.options.seed)
    for first in range(0, count, size):
        progress(first / count, "Bootstrap")
        draws = [[group.sampling.draw(group.rows, rng) for group in groups] for _ in range(min(size, count - first))]
        left = np.arange(len(draws))
        if together:
            settled, left = _within_bounds(point, plain, draws)
            found.append(settled)
        for at in left:
            with contextlib.suppress(InputError):
                losses = request.resampled(draws[at]).losses(point.layout.table.has_means)
                if (one := solve(point.layout, losses, [_start(point, losses)], tolerance=_ALONE)).converged:
                    found.append(np.stack(figures(one.point))[None])
    if (fitted := sum(map(len, found))) < max(_USABLE * count, 2):
        raise InputError(
            f"Only {fitted:,} of {count:,} bootstrap samples could be fitted. Try a simpler model, or no bootstrap."
        )
    raw, standard = np.concatenate(found).swapaxes(0, 1)
    se, interval = _summary(raw, columns["est"], columns["se"])
    std_se, std_interval = _summary(standard, columns["std"], columns["std_se"])
    failed = f" The other {count - fitted:,} could not be fitted." * (fitted < count)
    said = f"The errors and the percentile intervals come from {fitted:,} bootstrap samples.{failed}"
    note = Diagnostic(said, "bootstrap", "warning" if fitted < 0.9 * count else "note")
    return columns_of(columns["est"], se, columns["std"], std_se, interval, std_interval), note


def _summary(draws: Array, value: Array, error: Array) -> tuple[Array, tuple[Array, Array]]:
    """A fixed value has no standard error, and resampling cannot give one to a value that is not identified.

    A sample in which a value is NaN, as the root of a negative variance is, is left out for that value.
    """
    varies = np.flatnonzero((error > 1e-12 * np.abs(value)) & (np.isfinite(draws).sum(axis=0) > 1))
    usable = np.where(np.isfinite(draws), draws, np.nan)[:, varies]
    error, low, high = error.copy(), value - error, value + error
    error[varies] = np.nanstd(usable, axis=0, ddof=1)
    low[varies], high[varies] = np.nanquantile(usable, [0.025, 0.975], axis=0, method="weibull").reshape(2, -1)
    return error, (low, high)


def _start(point: ModelPoint, losses: Sequence[Loss]) -> Array:
    """The solution's values, with the samples' own for what is given."""
    stack = losses[0].moments.mean.shape[:-1]
    values = np.tile(point.values, (*stack, 1))
    for own, loss in zip(np.split(values, len(losses), -1), losses, strict=True):
        guesses.set_given(point.layout, loss, own)
    return values


def _within_bounds(point: ModelPoint, losses: Sequence[NormalLoss], draws: Sequence[Draw]) -> tuple[Array, Indices]:
    """The figures of the samples that converge, and the places of the others. A sample that breaks a bound is held at
    it.
    """
    constraints = point.layout.table.constraints
    equalities = [c for c in constraints if c.op == "=="]
    found, settled, broken = _together(point, losses, draws, equalities)
    done = settled & ~broken.any(axis=1)
    for at, bound in enumerate(constraints):
        if bound.op != "==" and len(some := np.flatnonzero(settled & broken[:, at] & ~done)):
            found[some], again, still = _together(
                point, losses, [draws[k] for k in some.tolist()], [*equalities, bound]
            )
            done[some] = again & ~still.any(axis=1)
    return found[done], np.flatnonzero(~done)


def _together(
    point: ModelPoint, losses: Sequence[NormalLoss], draws: Sequence[Draw], held: Sequence[Constraint]
) -> tuple[Array, Flags, Flags]:
    """Each sample's figures, whether it settled, and which constraints it breaks."""
    moments = [loss.moments.drawn(own) for loss, own in zip(losses, zip(*draws, strict=True), strict=True)]
    space = Space(point.layout, point.values, held)

    def at(samples: Indices, theta: Array) -> ModelPoint:
        some = [loss.aimed_at(mean[samples], cov[samples]) for loss, (mean, cov) in zip(losses, moments, strict=True)]
        return ModelPoint(point.layout, some, space.flat(_start(point, some)), theta)

    start = space.projected(space.start)
    theta = np.tile(space.start if start is None else start, (len(draws), 1))
    steps, misfits, settled = np.zeros_like(theta), np.full(len(draws), np.inf), np.zeros(len(draws), bool)
    for _ in range(_MOST_STEPS):
        if not len(going := np.flatnonzero(~settled)):
            break
        trial = at(going, theta[going] + steps[going])
        curvature = trial.matrix("scoring")
        step = curvature.solve(trial.slope, 1e-10 * curvature.diagonal())
        better = trial.misfit < misfits[going]
        moved = going[better]
        steps[going] *= 0.4
        theta[moved], misfits[moved], steps[moved] = (
            trial.theta[better],
            trial.misfit[better],
            trial.shift(step)[better],
        )
        settled[moved] = (step * trial.slope).sum(axis=1)[better] < _STACKED
    last = at(np.arange(len(draws)), theta + np.where(settled[:, None], steps, 0))
    settled &= (last.standardised_residuals().min(axis=(0, 2)) > RUNAWAY) & (last.misfit < np.inf)
    return np.stack(figures(last), axis=1), settled, space.broken(last.values)
