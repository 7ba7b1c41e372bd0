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


def facets(rows: int, seed: int) -> tuple[pd.DataFrame, engine.Graph]:
    """135 items of six answers, in 27 scales under five correlated traits, blurred by twelve minor factors."""
    rng, scale, trait = np.random.default_rng(seed), np.arange(135) // 5, np.arange(27) % 5
    traits = rng.multivariate_normal(np.zeros(5), 0.7 * np.eye(5) + 0.3, rows)
    scales = 0.6 * traits[:, trait] + 0.8 * rng.standard_normal((rows, 27))
    loadings = rng.uniform(0.5, 0.85, 135) * rng.choice((-1, 1), 135)
    x = scales[:, scale] * loadings + np.sqrt(1 - loadings**2) * rng.standard_normal((rows, 135))
    x += 0.08 * rng.standard_normal((rows, 12)) @ rng.standard_normal((12, 135))
    frame = pd.DataFrame(1.0 + np.digitize(x, (-1.3, -0.7, 0, 0.5, 1.2))).add_prefix("X")
    edges = [(f"F{f}", f"X{i}") for i, f in enumerate(scale)] + [(f"T{t}", f"F{f}") for f, t in enumerate(trait)]
    pairs = itertools.combinations([f"T{t}" for t in range(5)], 2)
    truth = engine.Graph(edges=edges, latents=[parent for parent, _ in edges], bidirected=pairs)
    return frame.iloc[:, rng.permutation(135)], truth


def case(name: str, rows: int, seed: int, **noise) -> tuple[pd.DataFrame, engine.Graph]:
    """A sample with its columns shuffled, and its graph: an example, a hierarchy, or one made for each seed."""
    made = {
        "random": lambda: engine.parse_graph(random_graph(seed)),
        "confounded": lambda: confounded(seed),
        "scales": lambda: scales(seed),
        "hierarchy": hierarchy,
        "wide hierarchy": lambda: hierarchy((5, 5, 10, 4)),
    }
    truth = made[name]() if name in made else samples.example(name).graph
    frame = engine.simulate(truth, rows, seed=seed, **noise)
    return frame.iloc[:, np.random.default_rng(seed).permutation(frame.shape[1])], truth


def cases(name: str, rows: int, seeds: range, **noise) -> list[tuple[pd.DataFrame, engine.Graph]]:
    return [case(name, rows, seed, **noise) for seed in seeds]
