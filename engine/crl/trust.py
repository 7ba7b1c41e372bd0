"""How far to trust each recovered source, when there is no truth to score it against.

Starts that begin in different places end at the same source only if the data lead there. Agreement is needed for
recovery and does not prove it: starts can share a mistake, as they do where the graph leaves a source open.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.core.arrays import Array
from engine.core.diagnostics import Diagnostic
from engine.core.errors import quoted
from engine.crl.linear import correlations, residuals

RIVALS = 3
"""The fewest whose median one failed start cannot move."""
TRUSTED = 0.9
"""Failed runs fall below this, and few good ones do: docs/benchmarks.md has the counts."""


def agreement(found: Array, rivals: Sequence[Array], auxiliaries: Array) -> Array:
    """For each column of `found`, the median over the rivals of its absolute correlation with its match among theirs.

    The auxiliaries are regressed out first, since any function of them may be added to an estimate.
    """
    left, matched = residuals(found, auxiliaries), []
    for rival in rivals:
        likeness = np.abs(correlations(left, residuals(np.nan_to_num(rival), auxiliaries)))
        matched.append(likeness[linear_sum_assignment(-likeness)])
    return np.asarray(np.median(matched, axis=0))


def distrusted(agreements: Mapping[str, float]) -> list[str]:
    return [name for name, value in agreements.items() if not value >= TRUSTED]


def doubts(agreements: Mapping[str, float]) -> Iterator[Diagnostic]:
    if names := distrusted(agreements):
        yield (
            Diagnostic(
                f"Do not rely on {quoted(names)}: independent starts disagree (agreement down to "
                f"{min(agreements.values()):.2f}, where {TRUSTED} is wanted). More rows, steps or starts may help.",
                "starts-disagree",
                columns=names,
            )
        )
