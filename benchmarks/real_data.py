"""Factors found, the calibration of resampling, and speed.

python -m benchmarks.real_data [factors] [calibration] [speed] [resampling]
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

import engine
from benchmarks.questionnaire import simulate_questionnaire
from engine import Graph, samples
from engine.core import Dataset
from engine.evaluation.stability import bootstrap, resample

T = TypeVar("T")

HS = samples.table("holzinger_swineford")
SEEDS = range(2000, 2020)
SEARCHES = {"indicators only": True, "plain search": False}
QUESTIONNAIRE_SECONDS, BOOTSTRAP_SECONDS = 30, 60


def timed(work: Callable[[], T], clock: Callable[[], float] = time.process_time) -> tuple[T, float]:
    start = clock()
    return work(), clock() - start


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


def factors() -> bool:
    cases: dict[str, Callable[[int], tuple[pd.DataFrame, Graph]]] = {
        "Holzinger-Swineford, renamed, shuffled and rescaled": disguised,
        "second-order factors, 500 Gaussian rows": hierarchy,
        **{
            f"25 Likert items, 2,500 rows, cross-loadings of SD {clutter}": partial(questionnaire, clutter)
            for clutter in (0.05, 0.09, 0.13)
        },
    }
    print("| table | right factors | extra loadings, mean | CPU, slowest |\n|---|---|---|---|")
    slowest = 0.0
    for title, make in cases.items():
        right, extra, times = 0, 0, []
        for frame, truth in map(make, SEEDS):
            result, seconds = timed(partial(engine.discover, frame, indicators_only=True))
            found = result.graph
            right += grouped(found, truth)
            extra += sum(max(len(found.parents(name)) - 1, 0) for name in found.measured)
            times.append(seconds)
        slowest = max(slowest, *times)
        print(f"| {title} | {right} of {len(SEEDS)} | {extra / len(SEEDS):.1f} | {max(times):.2f} s |", flush=True)
    return slowest < QUESTIONNAIRE_SECONDS


def calibration() -> bool:
    """One true statement, tested at α = 0.01 on 500 tables of 301 rows and on one resample of each."""
    assert HS.model is not None
    y, z, tables = HS.columns[:2], HS.columns[2:], 500
    print("| noise | all rows | with repeats | 63.2%, no repeats |\n|---|---|---|---|")
    for noise in ("gaussian", "laplace", "squared-exponential"):
        rejected = np.zeros(3)
        for seed in range(tables):
            frame = engine.simulate(HS.model, 301, noise=noise, seed=seed)
            repeated = frame.sample(frac=1, replace=True, random_state=seed)
            parts = frame, repeated, resample(Dataset.of(frame), seed, 0).full
            rejected += [not engine.gin_test(part, z, y, alpha=0.01).holds for part in parts]
        print(f"| {noise} | {' | '.join(f'{share:.1%}' for share in rejected / tables)} |", flush=True)
    return True


def speed() -> bool:
    model, frame = HS.model, HS.frame[list(HS.columns)]
    assert model is not None
    fitting = statistics.median(timed(lambda: engine.fit(model, frame))[1] for _ in range(50))
    print(f"| work on Holzinger-Swineford | CPU |\n|---|---|\n| `fit` | {1000 * fitting:.0f} ms |")
    for title, limited in SEARCHES.items():
        seconds = timed(partial(bootstrap, frame, model, resamples=20, workers=1, indicators_only=limited))[1]
        print(f"| one resample, {title} | {seconds / 20:.2f} s |", flush=True)
    return True


def resampling() -> bool:
    """The wall clock, so it needs two idle cores."""
    frame, slowest = HS.frame[list(HS.columns)], 0.0
    print("| 200 resamples on two workers | wall clock |\n|---|---|")
    for title, limited in SEARCHES.items():
        seconds = timed(partial(bootstrap, frame, workers=2, indicators_only=limited), time.perf_counter)[1]
        slowest = max(slowest, seconds)
        print(f"| {title} | {seconds:.0f} s |", flush=True)
    return slowest < BOOTSTRAP_SECONDS


def main() -> int:
    parts = {part.__name__: part for part in (factors, calibration, speed, resampling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)} (default: all)")
    met = True
    names = parser.parse_args().parts or list(parts)
    if unknown := set(names) - set(parts):
        parser.error(f"there is no part called {', '.join(sorted(unknown))}")
    for name in names:
        met &= parts[name]()
        print()
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
