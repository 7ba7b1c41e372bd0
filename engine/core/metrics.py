"""How close a found graph is to the true one (Jin et al. 2024, Appendix G.2-G.3)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from engine.core.graph import Edge, Graph

_SEARCH_LIMIT = 20_000
"""After this many partial matchings of latents, the best so far is taken. The search is exponential at worst."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Directed edges compared under the best matching of latents."""

    f1: float
    """The edges of a surplus latent count as false, which is stricter than Appendix G.3."""
    precision: float
    recall: float
    ordering_rate: float
    """Of the found "a is an ancestor of b" among measured and matched nodes, the share that are true."""
    latent_error: float
    """|found - true| / true, in numbers of latents; the number found when the truth has none."""
    matching: Mapping[str, str]
    """Found latent → true latent."""
    right: tuple[Edge, ...]
    extra: tuple[Edge, ...]
    missing: tuple[Edge, ...]
    """In the truth's names; `right` and `extra` are in the found graph's."""


def compare(found: Graph, truth: Graph) -> Comparison:
    """Score `found` against `truth`. Measured nodes match by name; a two-headed edge counts as a hidden parent."""
    found, truth = found.expanded(), truth.expanded()
    matching = match_latents(found, truth)
    twin = {name: name for name in set(found.measured) & set(truth.measured)} | matching
    true_edges = set(truth.edges)
    hits = {(a, b): (twin[a], twin[b]) for a, b in found.edges if (twin.get(a), twin.get(b)) in true_edges}
    hit = set(hits.values())
    orderings = []
    for name, true_name in twin.items():
        below = truth.descendants([true_name])
        orderings += [twin[other] in below for other in found.descendants([name]) if other != name and other in twin]
    return Comparison(
        f1=_share(2 * len(hits), len(found.edges) + len(truth.edges)),
        precision=_share(len(hits), len(found.edges)),
        recall=_share(len(hits), len(truth.edges)),
        ordering_rate=_share(sum(orderings), len(orderings)),
        latent_error=abs(len(found.latents) - len(truth.latents)) / max(len(truth.latents), 1),
        matching=matching,
        right=tuple(hits),
        extra=tuple(edge for edge in found.edges if edge not in hits),
        missing=tuple(edge for edge in truth.edges if edge not in hit),
    )


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 1.0


def _adjacency(graph: Graph, measured: list[str]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each latent's edges to and from the measured nodes, and the edges among latents."""
    index = {name: i for i, name in enumerate([*graph.latents, *measured])}
    matrix = np.zeros((len(index), len(index)))
    for a, b in graph.edges:
        if a in index and b in index:
            matrix[index[a], index[b]] = 1
    k = len(graph.latents)
    return np.hstack([matrix[:k, k:], matrix[k:, :k].T]), matrix[:k, :k]


def match_latents(found: Graph, truth: Graph) -> dict[str, str]:
    """The matching that keeps the most edges, by branch and bound. A very large case gets the best one reached."""
    if len(found.latents) > len(truth.latents):
        return {name: twin for twin, name in match_latents(truth, found).items()}
    measured = sorted(set(found.measured) & set(truth.measured))
    (outer, inner), (true_outer, true_inner) = _adjacency(found, measured), _adjacency(truth, measured)
    best, best_score, visits = {}, -1.0, 0

    def extend(fixed: dict[int, int], gains: NDArray[np.float64], score: float) -> None:
        nonlocal best, best_score, visits
        visits += 1
        rows = [i for i in range(len(inner)) if i not in fixed]
        columns = [j for j in range(len(true_inner)) if j not in fixed.values()]
        if not rows:
            if score > best_score:
                best, best_score = fixed, score
            return
        # An edge between two open latents is credited to its tail, as far as the partner has such edges.
        hope = np.minimum.outer(inner[np.ix_(rows, rows)].sum(1), true_inner[np.ix_(columns, columns)].sum(1))
        sure = gains[np.ix_(rows, columns)]
        bound = score + (sure + hope)[linear_sum_assignment(sure + hope, maximize=True)].sum()
        row = int(sure.max(axis=1).argmax())
        for column in np.argsort(-sure[row] - hope[row] / 100, kind="stable"):
            if bound <= best_score or (best and visits > _SEARCH_LIMIT):
                return
            i, j = rows[row], columns[column]
            linked = np.outer(inner[i], true_inner[j]) + np.outer(inner[:, i], true_inner[:, j])
            extend(fixed | {i: j}, gains + linked, score + gains[i, j])

    extend({}, outer @ true_outer.T, 0.0)
    return {found.latents[i]: truth.latents[j] for i, j in sorted(best.items())}
