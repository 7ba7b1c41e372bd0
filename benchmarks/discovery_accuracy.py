"""Accuracy of `discover` with default settings, beside its peers: python -m benchmarks.discovery_accuracy [PART ...]

The parts are ours, peers and limits. Tuning used seeds below 1000 only; everything here starts at 1000.
"""

import sys
import time

import numpy as np

import engine
from benchmarks.graphs import case
from benchmarks.peers import peers_for, run_peer

FIRST_SEED = 1000
SQUARED = "squared-exponential"
SETTINGS = [  # graph, rows, noise, seeds
    ("case1", 5000, SQUARED, 20),
    ("case2", 5000, SQUARED, 20),
    ("case3", 5000, SQUARED, 20),
    ("random", 5000, SQUARED, 50),
    ("random", 1000, SQUARED, 50),
    ("random", 5000, "uniform", 50),
    ("random", 5000, "laplace", 50),
    ("appendix_d", 5000, SQUARED, 10),
    ("appendix_d", 50_000, SQUARED, 10),
]
MODES = {"As published": {"mode": "paper"}, "Best, unrefined": {"refine": False}, "Best estimate": {}}
PEER_LIMIT = 20
"""CPU seconds for one table."""


def cases(name, rows, seeds, **noise):
    return (case(name, rows, seed, **noise) for seed in range(FIRST_SEED, FIRST_SEED + seeds))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def ours():
    row("graph", "rows", "noise", "seeds", *MODES)
    for name, rows, noise, seeds in SETTINGS:
        cells = []
        for options in MODES.values():
            scores, seconds = [], []
            for frame, truth in cases(name, rows, seeds, noise=noise):
                start = time.process_time()
                found = engine.discover(frame, **options)
                seconds.append(time.process_time() - start)
                scores.append(engine.compare(found.graph, truth).f1)
            cells.append(f"{np.mean(scores):.3f} ({np.median(seconds):.2f} s)")
        row(name, f"{rows:,}", noise, seeds, *cells)


def peers():
    """A peer that cannot finish an example's first table is spared the rest."""
    row("graph", "rows", "noise", "peer", "F1", "finished")
    for name, rows, noise, seeds in SETTINGS[:-1]:
        tables = list(cases(name, rows, seeds, noise=noise))
        for peer in peers_for(tables[0][1]):
            # GIN's kernel test takes time and memory in the square of the rows.
            if peer == "GIN" and not (name == "case2" or rows <= 1000):
                continue
            chosen = tables[:3] if peer == "GIN" or name == "appendix_d" else tables
            runs = run_peer(peer, chosen[:1], limit=PEER_LIMIT)
            if runs[0].graph or name == "random":
                runs += run_peer(peer, chosen[1:], limit=PEER_LIMIT)
            done = [(run, truth) for run, (_, truth) in zip(runs, chosen, strict=False) if run.graph]
            scores = [engine.compare(run.graph, truth).f1 for run, truth in done]
            cell = (
                f"{np.mean(scores):.3f} ({np.median([r.seconds for r, _ in done]):.2f} s)" if done else runs[0].failure
            )
            row(name, f"{rows:,}", noise, peer, cell, f"{len(done)} of {len(runs)}")


def limits():
    """Where the assumptions fail: the appendix's Table 3 (some Gaussian noises) and Table 1 (unidentifiable graphs)."""
    row("graph", "Gaussian", "rows", "ordering rate", "latent error", "F1", "runs that mark something")
    for name, gaussian in [
        ("case1", ["X2", "X4"]),
        ("case2", ["X2", "X5"]),
        ("case_a", []),
        ("case_b", []),
        ("case_c", []),
    ]:
        for rows in (5000, 10_000, 50_000):
            figures = []
            for frame, truth in cases(name, rows, 10, gaussian=gaussian):
                found = engine.discover(frame)
                score = engine.compare(found.graph, truth)
                marked = bool(found.unresolved or found.assumed or found.undetermined)
                figures.append((score.ordering_rate, score.latent_error, score.f1, marked))
            *means, marked = np.mean(figures, axis=0)
            row(name, ", ".join(gaussian), f"{rows:,}", *(f"{mean:.3f}" for mean in means), f"{marked:.0%}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["ours", "peers", "limits"]:
        {"ours": ours, "peers": peers, "limits": limits}[part]()
        print()
