"""How often a questionnaire's factors are found, and why resamples are drawn without replacement."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import engine
from benchmarks.figures import Figures, Size, at_most, timed
from benchmarks.questionnaire import simulate_questionnaire
from engine import Graph, samples
from engine.core import Dataset
from engine.evaluation.stability import bootstrap, resample

HS = samples.table("holzinger_swineford")
QUESTIONNAIRE_SECONDS = 30
RESAMPLE_SECONDS = 0.6
"""So that 200 take a minute on two cores."""


def clusters(graph: Graph) -> list[set[str]]:
    return [cluster for latent in graph.latents if (cluster := set(graph.children(latent)) - set(graph.latents))]


def grouped(found: Graph, truth: Graph) -> bool:
    """There are as many factors as in the truth, and each true factor's columns are all under one of their own."""
    ours = clusters(found)
    homes = [next((at for at, cluster in enumerate(ours) if true <= cluster), None) for true in clusters(truth)]
    return None not in homes and len(set(homes)) == len(homes) == len(ours)


def disguised(seed: int) -> tuple[pd.DataFrame, Graph]:
    """Holzinger-Swineford with its columns renamed, shuffled and rescaled."""
    assert HS.model is not None
    rng = np.random.default_rng(seed)
    names = {name: f"v{number}" for name, number in zip(HS.columns, rng.permutation(9), strict=True)}
    frame = HS.frame[list(HS.columns)] * rng.uniform(-50, 50, 9)
    return frame.rename(columns=names).sort_index(axis=1), HS.model.renamed(names)


def hierarchy(seed: int) -> tuple[pd.DataFrame, Graph]:
    truth = samples.example("second_order").graph
    return engine.simulate(truth, 500, noise="gaussian", seed=seed), truth


def questionnaire(clutter: float, seed: int) -> tuple[pd.DataFrame, Graph]:
    return simulate_questionnaire(seed=seed, clutter=clutter)


def factors(size: Size) -> Figures:
    cases: dict[str, Callable[[int], tuple[pd.DataFrame, Graph]]] = {
        "Holzinger-Swineford, renamed, shuffled and rescaled": disguised,
        "second-order factors, 500 Gaussian rows": hierarchy,
        **{
            f"25 Likert items, 2,500 rows, cross-loadings of SD {clutter}": partial(questionnaire, clutter)
            for clutter in (0.05, 0.09, 0.13)
        },
    }
    engine.discover(disguised(0)[0], indicators_only=True)
    yield "data", "right factors", "cross-loadings found, mean", "longest time", "target"
    for title, make in size.cases(cases.items()):
        right, extra, times = 0, 0, []
        for frame, truth in map(make, size.seeds(20, 2000)):
            result, seconds = timed(engine.discover, frame, indicators_only=True)
            found = result.graph
            right += grouped(found, truth)
            extra += sum(max(len(found.parents(name)) - 1, 0) for name in found.measured)
            times.append(seconds)
        cost = f"{max(times):.2f} s", at_most(max(times), QUESTIONNAIRE_SECONDS)
        yield title, f"{right} of {len(times)}", f"{extra / len(times):.1f}", *cost


def resampling(size: Size) -> Figures:
    """One true statement, tested at α = 0.01 on tables of 301 rows and on one resample of each."""
    assert HS.model is not None
    y, z, seeds = HS.columns[:2], HS.columns[2:], size.seeds(500, 0)
    yield "noise", "tables", "all rows", "drawn with replacement", "63.2% of the rows, without replacement"
    for noise in ("Gaussian", "Laplace", "squared-exponential"):
        rejected = np.zeros(3)
        for seed in seeds:
            frame = engine.simulate(HS.model, 301, noise=noise.lower(), seed=seed)
            repeated = frame.sample(frac=1, replace=True, random_state=seed)
            parts = frame, repeated, resample(Dataset.of(frame), seed, 0).full
            rejected += [not engine.gin_test(part, z, y, alpha=0.01).holds for part in parts]
        yield noise, len(seeds), *(f"{share:.1%}" for share in rejected / len(seeds))
    frame, count = HS.frame[list(HS.columns)], size.count(30)
    engine.discover(frame)
    yield f"The time to search one resample of Holzinger and Swineford's nine tests, as the mean of {count}:"
    yield "search", "time", "target"
    for title, limited in (("default", False), ("`indicators_only=True`", True)):
        seconds = timed(bootstrap, frame, resamples=count, workers=1, indicators_only=limited)[1] / count
        yield title, f"{seconds:.2f} s", at_most(seconds, RESAMPLE_SECONDS)
