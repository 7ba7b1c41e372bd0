"""Errors and percentile intervals from fitting the model again to rows, or whole clusters, drawn with replacement."""

import contextlib
from collections.abc import Mapping

import numpy as np
from scipy import special

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.sem import guesses
from engine.sem.model import Array
from engine.sem.request import Request
from engine.sem.solving import ModelPoint, solve

_USABLE = 0.5
"""With a smaller share of the resamples fitted, they are no fair picture of the rest."""


def bootstrapped(
    request: Request, point: ModelPoint, columns: Mapping[str, Array], seed: int, progress: Progress
) -> tuple[dict[str, Array], Diagnostic]:
    """`columns` with the bootstrap's errors and intervals in place of the usual ones, and a sentence that says so."""
    draws, count = [], request.bootstrap
    for number in range(count):
        progress(number / count, "Bootstrap")
        with contextlib.suppress(InputError):
            if (found := _estimates(request.resampled(np.random.default_rng([seed, number])), point)) is not None:
                draws.append(found)
    if len(draws) < max(_USABLE * count, 2):
        raise InputError(
            f"Only {len(draws):,} of {count:,} bootstrap samples could be fitted. Try a simpler model, or no bootstrap."
        )
    # A value that is fixed has no error, and one that the data do not settle has none that a resample could show.
    est, varies = columns["est"], columns["se"] > 0
    se = np.where(varies, np.std(draws, axis=0, ddof=1), columns["se"])
    low, high = np.quantile(draws, [0.025, 0.975], axis=0, method="weibull")
    z = est / np.where(se > 0, se, np.nan)
    changed = {"se": se, "z": z, "pvalue": 2 * special.ndtr(-np.abs(z))}
    changed |= {"ci_lower": np.where(varies, low, est + se), "ci_upper": np.where(varies, high, est + se)}
    failed = f" The other {count - len(draws):,} could not be fitted." * (len(draws) < count)
    said = f"The errors and the percentile intervals come from {len(draws):,} bootstrap samples.{failed}"
    return {**columns, **changed}, Diagnostic(said, "bootstrap", "warning" if len(draws) < 0.9 * count else "note")


def _estimates(request: Request, point: ModelPoint) -> Array | None:
    layout = point.layout
    losses = request.losses(layout.table.has_means)
    start = point.values.reshape(len(losses), -1).copy()
    for values, loss in zip(start, losses, strict=True):
        guesses.set_given(layout, loss, values)
    if not (found := solve(layout, losses, [start.ravel()])).converged:
        return None
    values, space, definitions = found.point.values, found.point.space, layout.table.definitions
    with np.errstate(all="ignore"):
        return np.append(values * space.units, space.evaluate(values, definitions)[0] if definitions else [])
