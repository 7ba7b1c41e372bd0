"""The features of a table and of an edge from which the fitted models compute probabilities.

Each is continuous in the data, and near 0 where there is nothing to report.
"""

import math
from collections.abc import Collection, Mapping

import networkx as nx
import numpy as np
from scipy.linalg import solve_triangular

from engine.core.arrays import Array
from engine.core.graph import Edge, Graph
from engine.search.climb.equivalence import Pattern
from engine.search.columns import Columns
from engine.search.confidence.leanings import MOST_ROWS, fitted, hinges, leanings, untied
from engine.search.part import Part
from engine.search.readings import Hierarchy, Network, RankNetwork, Reading
from engine.search.readings.base import Features

_CENTRAL = 16
"""The figures that look at rows use at most this many columns, those that relate most to the others."""


def of_table(part: Part) -> Features:
    """The features that can be computed before any costly search."""
    plain, ranked = part.read(Network), part.read(RankNetwork)
    central, x = range(part.size)[-_CENTRAL:], _centred(part.raw)
    families = {child: list(ranked.dag.parents(child)) for child in central}
    noises = [x[child] - fitted(x[parents].T, x[child]) for child, parents in families.items()]
    (bends, spread), (rank_bends, rank_spread) = (_departures(v, families) for v in (x, _centred(part.scores)))
    tree = part.read(Hierarchy).features()
    z = np.array(noises) / (np.std(noises, axis=1, keepdims=True) + 1e-9)
    square, sizes = z * z, np.abs(z).clip(max=3)
    shapes = (square * z).mean(axis=1) ** 2 / 6 + ((square * square).mean(axis=1) - 3) ** 2 / 24
    sizes -= sizes.mean(axis=1, keepdims=True)
    together = sizes @ sizes.T / len(z.T) / np.maximum(np.outer(sizes.std(axis=1), sizes.std(axis=1)), 1e-9)
    shares = [
        np.unique(v[np.isfinite(v)], return_counts=True)[1] / np.isfinite(v).sum()
        for v in part.raw.values[central, :MOST_ROWS]
    ]
    continuous = [own for column, own in zip(central, shares, strict=True) if column not in part.coarse]
    return {
        "always": 1,
        "rows": math.log(part.raw.rows / 1000),
        "few columns": 4 / part.size,
        "coarse columns": len(part.coarse) / part.size,
        "floors": math.asinh(30 * sum(own[0] + own[-1] for own in continuous) / len(central)),
        "ties": sum(math.asinh(100 * (own @ own - own.min())) for own in continuous) / len(central),
        "gain of ranks": math.asinh(100 * max(part.gain_of_ranks, 0)),
        "loss of ranks": math.asinh(100 * max(-part.gain_of_ranks, 0)),
        "non-Gaussianity": math.asinh(float(np.median(shapes)) * len(z.T) / 10),
        "bends": bends,
        "changing spread": spread,
        "bends of ranks": rank_bends,
        "changing spread of ranks": rank_spread,
        "shared spread": math.asinh(50 * float(np.median(together[np.triu_indices(len(z), 1)]))),
        "links per column": len(ranked.dag.edges) / part.size - 1,
        "weak links": (len(plain.dag.edges) - len(ranked.dag.edges)) / part.size,
        "latents of a tree": tree["latents"],
        "left by a tree": tree["ungrouped"],
        "misfit of links": ranked.features()["misfit per row"],
        "triangles": nx.transitivity(nx.Graph(list(ranked.dag.edges))),
        "strength": math.log(1e-3 - np.linalg.slogdet(part.scores.correlation)[1] / part.size),
    } | _sources_of_skew(x[central])


def _centred(columns: Columns) -> Array:
    x = columns.values[:, :MOST_ROWS]
    return np.asarray(np.nan_to_num(x - np.nanmean(x, axis=1, keepdims=True)))


def _departures(x: Array, families: Mapping[int, list[int]]) -> tuple[float, float]:
    """How far each child's mean is nonlinear in its parents, and its variance depends on them, beyond chance."""
    bends, spreads = [], []
    for child, parents in families.items():
        if parents:
            y, terms, chance = x[child], np.hstack([hinges(x[parent]) for parent in parents]), len(parents) / len(x.T)
            straight, left = y - fitted(x[parents].T, y), np.abs(bent := y - fitted(terms, y))
            bends.append(math.log((straight.var() + 1e-9) / (bent.var() + 1e-9)) - 3 * chance)
            spreads.append(fitted(terms, left).var() / (left.var() + 1e-9) - 4 * chance)
    return math.asinh(50 * float(np.mean(bends or 0))), math.asinh(50 * float(np.mean(spreads or 0)))


def _sources_of_skew(x: Array) -> Features:
    """Pooled or selected Gaussian rows are skewed along one direction, which can be mistaken for many skewed noises."""
    columns, rows = x.shape
    white = solve_triangular(np.linalg.cholesky(x @ x.T / rows + 1e-9 * np.eye(columns)), x, lower=True)
    third = np.array([(white * one) @ white.T / rows for one in white]).reshape(columns, -1)
    chance = (columns + 1) * (columns + 2) / rows
    *_, second, first = sizes = np.maximum(np.linalg.eigvalsh(third @ third.T) - chance, 0)
    return {"one source of skew": first / (sizes.sum() + chance), "second source of skew": math.asinh(second / chance)}


def of_reading(reading: Reading) -> Features:
    """With each BIC as a gain over that of the graph without latents, on values or on ranks."""
    found = reading.features()
    plain = [reading.part.read(network).features() for network in (Network, RankNetwork)]
    for name in found.keys() & {"BIC", "tolerant BIC"}:
        found[name] = math.asinh(4 * (min(one[name] for one in plain) - found[name]))
    return found


def of_edges(part: Part, graph: Graph, known: Collection[Edge], table: Features) -> dict[Edge, Features]:
    """What any reading's edges have. The user's knowledge directs the `known` ones."""
    model, values, coarse = graph.expanded(), untied(part.raw), {part.names[i] for i in part.coarse}
    place, at = {name: i for i, name in enumerate(model.order)}, {name: i for i, name in enumerate(part.names)}
    pattern = Pattern(sorted(model.edges, key=lambda edge: (place[edge[0]], place[edge[1]])))
    implied, apart = pattern.implied({*pattern.compelled, *known}), dict[Edge, float]()
    for a, child, b in pattern.colliders:
        related = abs(part.scores.correlation[at[a], at[b]]) if a in at and b in at else 0.5
        for tail in (a, b):
            apart[tail, child] = max(apart.get((tail, child), 0), math.exp(-5 * related))
    found = {}
    for a, b in graph.edges:
        indicator = a not in at and b in at and not graph.children(b)
        found[a, b] = {
            "collider": float((a, b) in pattern.compelled),
            "implied": float((a, b) in implied and (a, b) not in pattern.compelled),
            "unrelated parents": apart.get((a, b), 0),
            "indicator": float(indicator),
            "cross-loading": float(indicator and len(graph.parents(b)) > 1),
            "into a latent": float(b not in at),
            "from a latent": float(a not in at),
            "few children": 0 if a in at else 2 / len(graph.children(a)),
            "from a root": float(not model.parents(a)),
            "in a triangle": float(bool(_near(model, a) & _near(model, b))),
            "coarse end": float(a in coarse or b in coarse),
        }
        if a in at and b in at:
            shared = sorted({*graph.parents(a), *graph.parents(b)} & at.keys() - {a}, key=at.__getitem__)
            # In a table of normal columns, any evidence of direction is only the sampling error of the entropies.
            for name, lean in leanings(values[a], values[b], [values[name] for name in shared]).items():
                found[a, b][name] = lean * min(table["non-Gaussianity"], 1)
            found[a, b]["correlation"] = abs(part.scores.correlation[at[a], at[b]])
    return found


def _near(graph: Graph, name: str) -> set[str]:
    return {*graph.parents(name), *graph.children(name)}
