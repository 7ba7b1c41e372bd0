"""A simulated personality questionnaire, with the blemishes that real ones have."""

import numpy as np
import pandas as pd

from engine.core.graph import Graph

_TRAITS = "ABCDE"
_ITEMS = 5


def simulate_questionnaire(rows: int = 2500, *, seed: int = 0, clutter: float = 0.09) -> tuple[pd.DataFrame, Graph]:
    """Answers from 1 to 6 on 25 items, and the five correlated traits that they were written to measure.

    About a third of the items are reversed, and one answer in 150 is missing. The graph leaves out what a
    psychometrician would: a small loading of every item on every other trait (standard deviation `clutter`), each
    person's habit of agreeing, and three pairs of items with similar wording.
    """
    rng = np.random.default_rng(seed)
    count = len(_TRAITS) * _ITEMS
    trait = np.arange(count) // _ITEMS
    shared = rng.uniform(0.35, 0.7, len(_TRAITS)) * rng.choice((-1, 1), len(_TRAITS))
    traits = rng.standard_normal((rows, 1)) * shared + rng.standard_normal((rows, len(_TRAITS))) * np.sqrt(
        1 - shared**2
    )

    loadings = rng.normal(0, clutter, (count, len(_TRAITS))).clip(-0.22, 0.22)
    main = rng.uniform(0.45, 0.8, count)
    loadings[np.arange(count), trait] = main
    leanings = traits @ loadings.T + rng.standard_normal((rows, count)) * np.sqrt(1 - main**2)
    for chosen in rng.choice(len(_TRAITS), 3, replace=False):
        leanings[:, rng.choice(np.flatnonzero(trait == chosen), 2, replace=False)] += rng.normal(0, 0.3, (rows, 1))
    leanings = leanings / leanings.std(axis=0) + rng.uniform(-0.3, 0.9, count)
    leanings = leanings * rng.choice((-1, 1), count, p=(0.35, 0.65)) + rng.normal(0, 0.18, (rows, 1))

    answers = 1.0 + np.digitize(leanings, (-1.3, -0.6, 0, 0.6, 1.3))
    answers[rng.random(answers.shape) < 1 / 150] = np.nan
    edges = [(name, f"{name}{item}") for name in _TRAITS for item in range(1, _ITEMS + 1)]
    pairs = [(a, b) for a in _TRAITS for b in _TRAITS if a < b]
    return pd.DataFrame(answers, columns=[item for _, item in edges]), Graph(
        (), edges, latents=_TRAITS, bidirected=pairs
    )
