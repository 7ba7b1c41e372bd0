"""How often the fast GIN test errs at α = 0.05: python -m benchmarks.gin_calibration"""

import numpy as np

import engine
from benchmarks.discovery_accuracy import FIRST_SEED, row
from engine import samples
from engine.gin import FastTest, OracleTest
from engine.simulation.linear import NOISES

DRAWS = 500
TRUE_OF_CASE2 = [
    (("X1", "X4", "X5", "X6", "X7", "X8"), ("X2", "X3")),
    (("X1", "X2", "X3", "X4", "X5", "X6"), ("X7", "X8")),
    (("X7", "X2"), ("X7", "X8", "X5")),
    (("X1", "X2"), ("X1", "X3", "X5")),
    (("X1",), ("X1", "X2")),
]


def rejected(graph, statements, rows, noise):
    """For each statement, the share of draws that reject it."""
    seeds = range(10 * FIRST_SEED, 10 * FIRST_SEED + DRAWS)
    tests = (FastTest(engine.simulate(graph, rows, noise=noise, seed=seed), alpha=0.05) for seed in seeds)
    return np.mean([[not test(z, y).holds for z, y in statements] for test in tests], axis=0)


def main():
    case2, edge = samples.example("case2").graph, engine.Graph(edges=[("a", "b")])
    assert all(OracleTest(case2).holds(z, y) for z, y in TRUE_OF_CASE2)
    row("noise", "true, 500 rows: mean (worst)", "true, 2,000 rows: mean (worst)", "reversed edge, 2,000 rows")
    for noise in NOISES:
        shares = [rejected(case2, TRUE_OF_CASE2, rows, noise) for rows in (500, 2000)]
        (power,) = rejected(edge, [(("b",), ("a", "b"))], 2000, noise)
        row(noise, *(f"{share.mean():.1%} ({share.max():.1%})" for share in shares), f"{power:.1%}")


if __name__ == "__main__":
    main()
