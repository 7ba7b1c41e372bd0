"""How well estimates match the true hidden sources. Nothing here is ever used for fitting.

Adding any function of the auxiliaries to an estimate leaves the likelihood as it is, so raw MCC (Eq. 9) is not
identified. The headline is **conditional MCC**: the same, after regressing the auxiliaries out of both sides.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from engine.core.arrays import Array
from engine.core.errors import InputError, quoted
from engine.crl.inputs import coded, complete, numbers
from engine.crl.linear import correlations, fast_ica, residuals, standardised, whitener

# As a share of the picture's side.
FLOOR_BLUR = 0.2


@dataclass(frozen=True, eq=False)
class Scores:
    """`sources` are the hidden ones, group by group, and `matched` names the estimate given to each.

    The matrices hold absolute correlations, true sources down and matched estimates across. `weight_matrix` holds
    each true source's own part in each estimate, with the others held fixed. It is the identity for the truth itself,
    and equals the conditional matrix where the true sources are uncorrelated.
    """

    conditional_mcc: float
    mcc: float
    block: float
    disentanglement: float
    completeness: float
    sources: tuple[str, ...]
    matched: tuple[str, ...]
    conditional_matrix: Array
    raw_matrix: Array
    weight_matrix: Array

    def as_printed(self) -> tuple[float, float, Array]:
        """D, C and the best-matched matrix as Eq. 9-11 print them: from raw absolute correlations.

        Correlated sources keep even the truth far below 1 on these.
        """
        matrix = self.raw_matrix[:, linear_sum_assignment(-self.raw_matrix)[1]]
        return _focus(matrix.T), _focus(matrix), matrix


def score(
    truth: pd.DataFrame, estimates: pd.DataFrame, groups: Sequence[Sequence[str]], given: Iterable[str]
) -> Scores:
    """Score the hidden sources in `groups`, regressing out the columns of `truth` named in `given`.

    `estimates` that bear the name of an observed source are left out. D and C (Eq. 10-11) come from `weight_matrix`,
    squared and normalised, with entropy in base K. The truth gets 1 on every score, whatever is `given`. Rows with
    gaps are left out.
    """
    sources, given = [name for group in groups for name in group], list(given)
    if missing := [name for name in (*sources, *given) if name not in truth]:
        raise InputError(f"The true sources have no column {quoted(missing)}. Give a column for every source.")
    names = [name for name in estimates.columns if name in sources or name not in truth]
    if len(truth) != len(estimates) or len(names) < len(sources):
        raise InputError("The estimates have the wrong shape. Give the same rows, and a column for each hidden source.")
    table = numbers(truth[sources], "the true sources"), estimates[names].to_numpy(float), coded(truth[given])
    true, found, known = (part[complete(np.hstack(table))] for part in table)
    if len(true) < 2 * len(sources) + 10:
        raise InputError(f"Only {len(true)} rows have every true source and its estimate. Give more to score on.")
    true_left, found_left = residuals(true, known), residuals(found, known)
    conditional, raw = np.abs(correlations(true_left, found_left)), np.abs(correlations(true, found))
    match = linear_sum_assignment(-conditional)[1]
    blocks = np.split(np.arange(len(sources)), np.cumsum([len(group) for group in groups])[:-1])
    weights = _weights(true_left, found_left[:, match])
    squared = weights**2
    return Scores(
        conditional_mcc=float(conditional[:, match].diagonal().mean()),
        mcc=float(raw[linear_sum_assignment(-raw)].mean()),
        block=float(np.mean([_canonical(true_left[:, b], found_left[:, match[b]]) for b in blocks])),
        disentanglement=_focus(squared.T),
        completeness=_focus(squared),
        sources=tuple(sources),
        matched=tuple(names[column] for column in match),
        conditional_matrix=conditional[:, match],
        raw_matrix=raw[:, match],
        weight_matrix=weights,
    )


def linear_floor(x: NDArray[Any], auxiliaries: Array, components: int) -> pd.DataFrame:
    """A baseline that needs no network: regress out the auxiliaries, and then use PCA and FastICA.

    Pictures are first shrunk and blurred. Scoring picks the best of the components.
    """
    if x.ndim > 2:
        down, across = (_blurring(length) for length in x.shape[2:])
        x = np.stack([(down @ picture @ across.T).ravel() for picture in x]).astype(float)
    else:
        x = standardised(x)
    found, _ = fast_ica(residuals(x, auxiliaries), components, np.random.default_rng(0))
    return pd.DataFrame(found)


def dependence(
    estimates: pd.DataFrame, auxiliaries: Array, groups: Sequence[Sequence[str]]
) -> tuple[tuple[str, str, float, float], ...]:
    """For each pair of groups, the largest absolute correlation left given the auxiliaries: of values, and of sizes."""
    names = [name for group in groups for name in group]
    values = standardised(residuals(estimates[names].to_numpy(float), auxiliaries))
    # Two variances that both depend on an auxiliary would otherwise look like dependence between the groups.
    sizes = np.abs(values)
    expected = np.maximum(sizes - residuals(sizes, auxiliaries), 0.1)
    found = [np.abs(correlations(part, part)) for part in (values / expected, sizes / expected)]
    places = [[names.index(name) for name in group] for group in groups]
    rows = []
    for a, b in itertools.combinations(range(len(groups)), 2):
        of_values, of_sizes = (float(matrix[np.ix_(places[a], places[b])].max()) for matrix in found)
        rows.append((", ".join(groups[a]), ", ".join(groups[b]), of_values, of_sizes))
    return tuple(rows)


def _blurring(length: int) -> NDArray[np.float32]:
    """The matrix that blurs a line of pixels and samples it at 12 places."""
    offsets = (np.arange(12)[:, None] + 0.5) / 12 - (np.arange(length) + 0.5) / length
    return np.exp(-((offsets / FLOOR_BLUR) ** 2) / 2).astype(np.float32)


def _weights(true: Array, found: Array) -> Array:
    """Each estimate's regression weights on the true sources, scaled to the length of its multiple correlation."""
    true, found = standardised(true), standardised(found)
    weights = np.linalg.lstsq(true, found, rcond=None)[0]
    return np.asarray(np.abs(weights) * (true @ weights).std(axis=0) / (np.linalg.norm(weights, axis=0) + 1e-12))


def _canonical(left: Array, right: Array) -> float:
    """The mean canonical correlation."""
    left, right = standardised(left), standardised(right)
    left, right = left @ whitener(left, left.shape[1]), right @ whitener(right, right.shape[1])
    return float(np.minimum(np.linalg.svd(left.T @ right / len(left), compute_uv=False), 1).mean())


def _focus(weights: Array) -> float:
    """1 minus the mean entropy of the rows, in base K."""
    if len(weights) == 1:
        return 1.0
    shares = (weights + 1e-12) / (weights + 1e-12).sum(axis=1, keepdims=True)
    return float(1 - entr(shares).sum(axis=1).mean() / np.log(len(weights)))
