"""The graphs that the discovery benchmarks and tests run on."""

import itertools

import numpy as np
import pandas as pd

import engine
from benchmarks.random_graph import random_graph
from engine import samples


def hierarchy(branches: tuple[int, ...] = (5, 6, 4)) -> engine.Graph:
    """A tree of factors: by default 1, 5 and 30 latents above 120 columns."""
    edges, latents, level = [], [], ["L"]
    for count in branches:
        latents += level
        edges += [(parent, f"{parent}_{i}") for parent in level for i in range(count)]
        level = [child for _, child in edges[-len(level) * count :]]
    return engine.Graph(edges=edges, latents=latents).renamed({name: f"X{i + 1}" for i, name in enumerate(level)})


def confounded(seed: int) -> engine.Graph:
    """A DAG of ten columns, and three hidden causes of two columns each that no edge joins."""
    rng = np.random.default_rng(seed)
    names = [f"X{i + 1}" for i in range(10)]
    counts = rng.choice(3, len(names), p=(0.15, 0.5, 0.35))
    edges = [(names[a], names[b]) for b in range(1, 10) for a in rng.permutation(b)[: counts[b]]]
    apart = [pair for pair in itertools.combinations(names, 2) if pair not in edges]
    return engine.Graph(names, edges, bidirected=[apart[i] for i in rng.permutation(len(apart))[:3]])


def scales(seed: int) -> engine.Graph:
    """Four related factors of five items each, and two cross-loadings."""
    rng = np.random.default_rng(seed)
    factors = [f"F{i + 1}" for i in range(4)]
    edges = [(factors[rng.integers(i)], factors[i]) for i in range(1, 4)]
    edges += [(factors[i // 5], f"X{i + 1}") for i in range(20)]
    edges += [(factors[(i // 5 + rng.integers(1, 4)) % 4], f"X{i + 1}") for i in rng.permutation(20)[:2]]
    return engine.Graph(edges=edges, latents=factors)


def case(name: str, rows: int, seed: int, **noise) -> tuple[pd.DataFrame, engine.Graph]:
    """A sample with its columns shuffled, and its graph: an example, "hierarchy", or one made for each seed."""
    made = {
        "random": lambda: engine.parse_graph(random_graph(seed)),
        "confounded": lambda: confounded(seed),
        "scales": lambda: scales(seed),
        "hierarchy": hierarchy,
    }
    truth = made[name]() if name in made else samples.example(name).graph
    frame = engine.simulate(truth, rows, seed=seed, **noise)
    return frame.iloc[:, np.random.default_rng(seed).permutation(frame.shape[1])], truth
