"""Find which columns of x are not mixtures of the sources, and which observed sources are not mixed into x."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import Array
from engine.core.diagnostics import Diagnostic
from engine.core.errors import quoted
from engine.core.graph import Graph
from engine.crl.linear import FLAT, classes_in, correlations, principal_axes, standardised

ROWS = 20_000
# A source counts as mixed into x if a linear regression on x explains this share of its variance. A class label that
# only affects the hidden sources can be predicted from x fairly well too, so its threshold is higher.
READ, READ_CLASSES = 0.3, 0.9
# A clean mixture keeps this share of its variance, and loses no direction of this size beside the least that it keeps.
WELL_KEPT, CLEAN_CUT = 0.95, 0.05
CODE = 0.5
"""Whole numbers are taken for class labels if a linear regression on x explains less than this of their variance."""


def strays(x: Array, labels: Array, names: Sequence[str], hidden: int) -> tuple[tuple[int, ...], list[Diagnostic]]:
    """The places of the columns to leave out of x, and the messages about them and about other doubtful columns.

    A mixture is continuous and related to the other columns. A column that is neither is left out. So is one that fails
    on one count, if x has enough columns without it.
    """
    x, labels = _some(x), _some(labels)
    whole, varying = (x % 1 == 0).all(axis=0), np.ptp(x, axis=0) > 0
    copies = np.abs(correlations(x, labels)).max(axis=1) > 0.999
    counts = whole & varying & ~copies & (whole[varying].sum() < varying.sum() / 2)
    alone = _unrelated(x, labels) & varying if x.shape[1] < len(x) / 10 else np.zeros_like(whole)
    needed = hidden + sum(not _classes(label) for label in labels.T)
    options = [(counts | alone, needed), (counts, needed), (counts & alone, hidden)]
    gone = next((some for some, least in options if (varying & ~some).sum() >= least), np.zeros_like(whole))
    said = []
    for found, why in (
        (gone & counts, "holds whole numbers among fractions"),
        (gone & ~counts, "is unrelated to the rest"),
    ):
        if which := np.array(names)[found].tolist():
            left = f"Column {quoted(which)} {why}, so it is not taken for a mixture, and is left out of x."
            said.append(Diagnostic(left, "stray-column", "note", which))
    if which := np.array(names)[alone & ~gone].tolist():
        kept = (
            f"In x, {quoted(which)} is unrelated to every other column, which a mixture seldom is. "
            "If it is an id or a label, leave it out: it takes the place of a source."
        )
        said.append(Diagnostic(kept, "unrelated-column", columns=which))
    return tuple(np.flatnonzero(gone).tolist()), said


def outside(graph: Graph, x: NDArray[Any], labels: Array, words: Collection[str]) -> tuple[list[str], list[Diagnostic]]:
    """The observed sources that are not mixed into x, and a warning if that is a guess. `words` are never mixed in.

    Each source that is mixed in takes up a dimension of x. If x has just enough for all, and none is a class label, all
    are mixed in. Otherwise those that x predicts best are, as far as it has dimensions for them.
    """
    each = {name: label for name, label in zip(graph.measured, _some(labels).T, strict=True) if name not in words}
    if x.ndim > 2:
        return list(words), []
    x, hidden = standardised(_some(x)), len(graph.latents)
    variances = principal_axes(x)[0]
    room = (int((variances > FLAT * variances[0]).sum()) if x.shape[1] > hidden + len(each) else x.shape[1]) - hidden
    read = {name: _explained(label, x) for name, label in each.items()}
    codes = [name for name, label in each.items() if _classes(label) and np.ptp(label) > 1 and read[name] < CODE]
    if room == len(each) and not codes:
        return list(words), []
    able = [name for name in each if read[name] > (READ_CLASSES if _classes(each[name]) else READ)]
    inside = sorted(able, key=lambda name: -read[name])[: max(room, 0)]
    said = []
    if room > 0 and (guessed := [name for name in each if name not in inside and not _classes(each[name])]):
        guess = (
            f"{quoted(guessed)} is taken to be outside x, which has too few dimensions for it or predicts it poorly. "
            "If it is mixed into x, add it to x as a column. If not, say that it is outside x."
        )
        said.append(Diagnostic(guess, "guessed-outside", columns=guessed))
    return [name for name in graph.measured if name not in inside], said


def surplus(x: Array, sources: int) -> list[Diagnostic]:
    """A warning if x varies in more directions than it holds sources, so that its reduction by PCA loses something."""
    variances = principal_axes(standardised(_some(x)))[0]
    if len(variances) <= sources or variances[sources - 1] <= FLAT * variances[0]:
        return []
    kept = variances[:sources].sum() / variances.sum()
    if kept >= WELL_KEPT and variances[sources] < CLEAN_CUT * variances[sources - 1]:
        return []
    said = (
        f"x varies in more directions than its {sources} sources can fill, and reducing it loses {1 - kept:.1%} of its "
        "variance. It may be noisy, hold a column that is not a mixture, or hold more sources than the graph has."
    )
    return [Diagnostic(said, "variance-lost")]


def _some(values: Array) -> Array:
    """The same random rows of every part of a table. Evenly spaced rows would not do, as it may be
    sorted or periodic.
    """
    return values if len(values) <= ROWS else values[np.random.default_rng(0).choice(len(values), ROWS, replace=False)]


def _classes(label: Array) -> bool:
    return bool((label % 1 == 0).all()) and classes_in(label) is not None


def _explained(label: Array, x: Array) -> float:
    centred = label - label.mean()
    return float((x @ np.linalg.lstsq(x, centred)[0]).var() / max(centred.var(), 1e-300))


def _unrelated(x: Array, labels: Array) -> NDArray[np.bool_]:
    """The columns of which the others and the observed sources predict neither value nor size better than chance."""
    values = standardised(x)
    known = [standardised(label[:, None]) if (table := classes_in(label)) is None else table for label in labels.T]
    table = standardised(
        np.hstack([values, np.abs(values), *known, *(np.abs(one) for one in known if one.shape[1] == 1)])
    )
    (rows, width), count = table.shape, x.shape[1]
    inverse = np.linalg.inv(table.T @ table / rows + 1e-6 * np.eye(width))
    pairs = (np.ix_([column, count + column], [column, count + column]) for column in range(count))
    explained = np.array([1 - np.linalg.inv(inverse[pair]).diagonal() for pair in pairs])
    explained[np.ptp(np.abs(values), axis=0) < 1e-9, 1] = 0
    return np.asarray(explained.max(axis=1) < (width + 6 * np.sqrt(2 * width)) / rows)
