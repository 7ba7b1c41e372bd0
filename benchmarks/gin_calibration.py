"""How often the fast GIN test errs at α = 0.05."""

import numpy as np

import engine
from benchmarks.figures import Figures, Size
from engine import samples
from engine.gin import FastTest, OracleTest
from engine.simulation.linear import NOISES

TRUE_OF_CASE2 = [
    (("X1", "X4", "X5", "X6", "X7", "X8"), ("X2", "X3")),
    (("X1", "X2", "X3", "X4", "X5", "X6"), ("X7", "X8")),
    (("X7", "X2"), ("X7", "X8", "X5")),
    (("X1", "X2"), ("X1", "X3", "X5")),
    (("X1",), ("X1", "X2")),
]


def rejected(graph: engine.Graph, statements: list, rows: int, noise: str, seeds: range) -> np.ndarray:
    """For each statement, the share of draws that reject it."""
    tests = (FastTest(engine.simulate(graph, rows, noise=noise, seed=seed), alpha=0.05) for seed in seeds)
    return np.mean([[not test(z, y).holds for z, y in statements] for test in tests], axis=0)


def rejections(size: Size) -> Figures:
    case2, edge, seeds = samples.example("case2").graph, engine.Graph(edges=[("a", "b")]), size.seeds(500, 10_000)
    assert all(OracleTest(case2).holds(z, y) for z, y in TRUE_OF_CASE2)
    yield "noise", "tables", "size at 500 rows", "size at 2,000 rows", "power at 2,000 rows"
    for noise in NOISES:
        shares = [rejected(case2, TRUE_OF_CASE2, rows, noise, seeds) for rows in (500, 2000)]
        (power,) = rejected(edge, [(("b",), ("a", "b"))], 2000, noise, seeds)
        title = noise.title() if noise in ("laplace", "gaussian") else noise
        yield title, len(seeds), *(f"{share.mean():.1%} ({share.max():.1%})" for share in shares), f"{power:.1%}"
