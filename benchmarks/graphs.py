"""The graphs that the discovery benchmarks and tests run on."""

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


def case(name: str, rows: int, seed: int, **noise) -> tuple[pd.DataFrame, engine.Graph]:
    """A sample with its columns shuffled, and its graph: an example, "hierarchy", or "random" (one for each seed)."""
    made = {"random": lambda: engine.parse_graph(random_graph(seed)), "hierarchy": hierarchy}
    truth = made[name]() if name in made else samples.example(name).graph
    frame = engine.simulate(truth, rows, seed=seed, **noise)
    return frame.iloc[:, np.random.default_rng(seed).permutation(frame.shape[1])], truth
