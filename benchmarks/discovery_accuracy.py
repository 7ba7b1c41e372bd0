"""The accuracy of `discover` with default settings on simulated tables, beside its peers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import engine
from benchmarks.figures import Figures, Size, at_least, share
from benchmarks.graphs import cases
from benchmarks.peers import peer_f1, peers_for
from benchmarks.scoring import outcomes
from engine.polingam import Discovery

SQUARED = "squared-exponential"
GRAPHS = {"case1": "Case 1", "case2": "Case 2", "case3": "Case 3", "appendix_d": "Appendix D", "random": "random"}
SETTINGS = [  # graph, rows, noise, tables
    *((name, 5000, SQUARED, 20) for name in ("case1", "case2", "case3")),
    ("random", 5000, SQUARED, 30),
    ("random", 1000, SQUARED, 30),
    ("random", 5000, "uniform", 30),
    ("random", 5000, "laplace", 30),
    ("appendix_d", 5000, SQUARED, 10),
    ("appendix_d", 50_000, SQUARED, 10),
]
PEER_LIMIT = 20
"""CPU seconds for one table."""
ROWS = (5000, 10_000, 50_000)
IN_THE_PAPER = [  # title, graph, its Gaussian noises, and the figures of Tables 3 and 1 of Jin et al. at those rows
    ("Case 1, X2 and X4 Gaussian", "case1", ["X2", "X4"], {"f1": (0.95, 0.97, 0.95), "ordering_rate": (0.93, 1, 0.94)}),
    (
        "Case 2, X2 and X5 Gaussian",
        "case2",
        ["X2", "X5"],
        {"f1": (0.91, 0.93, 0.96), "ordering_rate": (0.91, 0.95, 0.95)},
    ),
    ("Case A", "case_a", [], {"ordering_rate": (0.98, 1, 1)}),
    ("Case B", "case_b", [], {"ordering_rate": (1, 1, 1)}),
    ("Case C", "case_c", [], {"ordering_rate": (0.94, 0.94, 1)}),
]
REALISTIC = [  # title, graphs, kind of table, rows, and the target of F1
    ("modest effects", "random", "modest", 500, 0.82),
    ("modest effects", "random", "modest", 2000, None),
    ("modest effects", "random", "modest", 10_000, None),
    ("half of the columns distorted by an increasing curve", "random", "monotone", 2000, None),
    ("slightly curved relations", "random", "curved", 2000, 0.75),
    ("a tenth of the cells missing", "random", "gaps", 2000, None),
    ("one cell in 500 ten times too large", "random", "outliers", 2000, None),
    ("a third of the columns binary or ordinal", "random", "mixed", 2000, None),
    ("ten columns with three confounded pairs", "confounded", "modest", 5000, None),
    ("four scales of five continuous items", "scales", "modest", 600, None),
    ("four scales of five Likert items", "scales", "ratings", 600, None),
]


def f1s(tables: Sequence[tuple[pd.DataFrame, engine.Graph]], **options: str) -> np.ndarray:
    return np.array([engine.compare(engine.discover(frame, **options).graph, truth).f1 for frame, truth in tables])


def assumptions_met(size: Size) -> Figures:
    yield "graph", "rows", "noise", "tables", "Hidden Causes", "its lowest", "PO-LiNGAM as published", "RLCD"
    for name, rows, noise, count in size.cases(SETTINGS):
        tables = cases(name, rows, size.seeds(count), noise=noise)
        own, published = f1s(tables), f1s(tables, mode="paper")
        cells = (f"{value:.3f}" for value in (own.mean(), own.min(), published.mean()))
        theirs = peer_f1("RLCD", tables, PEER_LIMIT)
        yield GRAPHS[name], f"{rows:,}", noise.replace("laplace", "Laplace"), len(tables), *cells, theirs
    yield "Two more methods apply to only a few of these tables:"
    yield "method", "graph", "rows", "tables", "its F1", "Hidden Causes"
    for peer, name, rows, count in size.cases([("DirectLiNGAM", "case1", 5000, 20), ("GIN", "random", 1000, 3)]):
        tables = cases(name, rows, size.seeds(count))
        assert peer in peers_for(tables[0][1])
        yield (
            peer,
            GRAPHS[name],
            f"{rows:,}",
            len(tables),
            peer_f1(peer, tables, PEER_LIMIT),
            f"{f1s(tables).mean():.3f}",
        )


def assumptions_broken(size: Size) -> Figures:
    yield "graph", "score", *(f"{rows:,} rows" for rows in ROWS)
    seeds, counted, marked = size.seeds(10), [], []
    for title, name, gaussian, published in size.cases(IN_THE_PAPER):
        scores = []
        for rows in ROWS:
            runs = [(engine.discover(frame), truth) for frame, truth in cases(name, rows, seeds, gaussian=gaussian)]
            scores.append([engine.compare(found.graph, truth) for found, truth in runs])
            if gaussian:
                counted += [score.latent_error == 0 for score in scores[-1]]
            else:
                marked += [bool(found.unresolved or found.assumed or found.undetermined) for found, _ in runs]
        for score, theirs in published.items():
            means = (np.mean([getattr(one, score) for one in own]) for own in scores)
            cells = (f"{mean:.3f} ({at_least(mean, target)})" for mean, target in zip(means, theirs, strict=True))
            yield title, {"f1": "F1", "ordering_rate": "ordering rate"}[score], *cells
    yield (
        f"Each cell is the mean of {len(seeds)} tables. On Cases 1 and 2, the number of latent variables is right in "
        f"{share(sum(counted), len(counted))} runs. On Cases A to C, {share(sum(marked), len(marked))} runs mark part "
        "of the graph as unresolved, assumed or undetermined."
    )


def claims(found: Discovery, truth: engine.Graph) -> tuple[int, int, int]:
    """How many arrows are claimed, how many of those are true edges, and how many have a tail that is no ancestor."""
    said = [one for edge, one in outcomes(found.graph, truth).items() if edge in found.grounds]
    return len(said), sum(joined and causes for joined, causes, _ in said), sum(not causes for _, causes, _ in said)


def realistic_tables(size: Size) -> Figures:
    yield "data", "rows", "tables", "F1", "target", "true edges claimed", "false claims"
    for title, name, kind, rows, target in size.cases(REALISTIC):
        runs = [(engine.discover(frame), truth) for frame, truth in cases(name, rows, size.seeds(60), kind=kind)]
        f1 = np.mean([engine.compare(found.graph, truth).f1 for found, truth in runs])
        claimed, right, false = np.sum([claims(*run) for run in runs], axis=0)
        shares = f"{right / sum(len(truth.edges) for _, truth in runs):.0%}", share(false, claimed, ".1%")
        yield title, f"{rows:,}", len(runs), f"{f1:.3f}", at_least(f1, target) if target else "", *shares


def realistic_peers(size: Size) -> Figures:
    """Every entry gets the complete rows only, as the peers take no others."""
    peers = "RLCD", "BOSS", "DirectLiNGAM"
    yield "data", "rows", "tables", "Hidden Causes", *peers
    slow = [one for one in REALISTIC if one[1] == "scales" or one[3] > 5000]
    for title, name, kind, rows, _ in size.cases(one for one in REALISTIC if one not in slow):
        tables = [(frame.dropna(), truth) for frame, truth in cases(name, rows, size.seeds(10), kind=kind)]
        yield title, f"{rows:,}", len(tables), f"{f1s(tables).mean():.3f}", *(peer_f1(one, tables, 5) for one in peers)
