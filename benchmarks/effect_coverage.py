"""Search first and estimate after: how often does the 95% interval hold the true effect?

Every entry gets the same shuffled columns and the same time order. No kind has a column that is known to come after
the cause.
"""

import numpy as np
import pandas as pd

import engine
from benchmarks import peers
from benchmarks.figures import Figures, Size, at_least
from benchmarks.study_designs import mild

TARGET = 0.90
WITH_LINGAM = {"hidden": 24, "unordered": 12}
"""How many tables, since its resampling is slow. Every twelve seeds hold each size with each kind of noise."""


def _sized(rng, low, high):
    return rng.uniform(low, high) * rng.choice((-1, 1))


def _weak(rng, weights):
    names = [f"z{i}" for i in range(rng.integers(8, 16))]
    for name in names:
        sign = rng.choice((-1, 1))
        weights |= {(name, end): sign * rng.uniform(0.04, 0.14) for end in "xy"}
    return names


def weak(rng):
    """8 to 15 weak confounders that all push one way, with a time order"""
    weights = {("x", "y"): rng.uniform(-0.5, 0.5)}
    return weights, [_weak(rng, weights), ["x"], ["y"]], "x", "y"


def related(rng):
    """the same, where the confounders share a hidden cause"""
    weights, tiers, *ends = weak(rng)
    return weights | {("U", name): _sized(rng, 0.4, 1) for name in tiers[0]}, tiers, *ends


def hidden(rng):
    """a hidden confounder with three indicators, and up to three measured confounders, with a time order"""
    weights = {("x", "y"): rng.uniform(-0.6, 0.6)} | {("U", end): _sized(rng, 0.4, 0.9) for end in "xy"}
    weights |= {("U", name): _sized(rng, 0.7, 1.3) for name in ("a", "b", "c")}
    others = [f"z{i}" for i in range(rng.integers(4))]
    weights |= {(name, end): _sized(rng, 0.1, 0.5) for name in others for end in "xy"}
    return weights, [["a", "b", "c", *others], ["x"], ["y"]], "x", "y"


def unordered(rng):
    """a random graph of 6 to 12 columns, with no time order"""
    names = [f"v{i}" for i in range(rng.integers(6, 13))]
    pairs = [(a, b) for j, b in enumerate(names) for a in names[:j]]
    weights = {pair: _sized(rng, 0.05, 0.8) for pair in pairs if rng.random() < 3 / len(names)}
    graph = engine.Graph(names, weights)
    joined = [(a, b) for a, b in pairs if b in graph.descendants([a])] or pairs
    # One question in five has its ends the wrong way round, so that the true effect is zero.
    return (
        dict.fromkeys(pairs, 0) | weights,
        [],
        *joined[rng.integers(len(joined))][:: rng.choice((1, -1), p=(0.8, 0.2))],
    )


def weak_unordered(rng):
    """the weak confounders, with no time order"""
    weights, _, *ends = weak(rng)
    return weights, [], *ends


def hidden_unordered(rng):
    """the hidden confounder, with no time order"""
    weights, _, *ends = hidden(rng)
    return weights, [], *ends


KINDS = {one.__name__: one for one in (weak, related, hidden, unordered, weak_unordered, hidden_unordered)}


def case(kind, seed):
    """A table, its time order, the cause, the outcome and the true effect. Each noise has variance 1."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    weights, tiers, cause, outcome = KINDS[kind](rng)
    graph, rows, values, effects = engine.Graph(edges=weights), (500, 1000, 3000)[seed % 3], {}, {}
    for name in graph.order:
        noise, parents = rng.normal(size=rows) if seed % 4 == 0 else mild(rng, rows), graph.parents(name)
        values[name] = noise / noise.std() + sum(weights[one, name] * values[one] for one in parents)
        effects[name] = (name == cause) + sum(weights[one, name] * effects[one] for one in parents)
    frame = pd.DataFrame(values).drop(columns="U", errors="ignore").sample(frac=1, axis=1, random_state=seed)
    return frame, tiers, cause, outcome, effects[outcome]


def ours(frame, tiers, cause, outcome):
    return engine.effect(engine.discover(frame, tiers=tiers), frame, cause, outcome).total


def regression(frame, tiers, cause, outcome, others=True):
    names = [name for name in frame if name not in (cause, outcome)] * others
    graph = engine.Graph(edges=[(cause, outcome), *((name, end) for name in names for end in (cause, outcome))])
    return engine.effect(graph, frame, cause, outcome).total


def covered(estimates: list, truths: np.ndarray) -> float:
    """A table with no answer counts as a miss."""
    _, low, high = np.array(estimates).T
    return float(np.mean((low <= truths) & (truths <= high)))


def summary(estimates: list, truths: np.ndarray) -> str:
    value, low, high = np.array(estimates).T
    return f"{covered(estimates, truths):.0%}; {np.nanmedian(high - low):.2f}; {np.nanmedian(abs(value - truths)):.3f}"


def questions(kind: str, seeds: range) -> tuple[list[tuple], np.ndarray]:
    """What the estimators are given, and apart from it the true effects."""
    cases = [case(kind, seed) for seed in seeds]
    return [one[:4] for one in cases], np.array([one[4] for one in cases])


def beside_regression(size: Size) -> Figures:
    yield "design", "tables", "Hidden Causes", "target", "regression on the cause alone", "regression on all columns"
    for kind in size.cases(KINDS):
        asked, truths = questions(kind, size.seeds(100))
        own = [ours(*one) for one in asked]
        rivals = (summary([regression(*one, others=others) for one in asked], truths) for others in (False, True))
        target = at_least(covered(own, truths), TARGET, "{:.0%}")
        yield KINDS[kind].__doc__, len(asked), summary(own, truths), target, *rivals


def beside_lingam(size: Size) -> Figures:
    yield "design", "tables", "Hidden Causes", "DirectLiNGAM"
    for kind, seeds in size.cases(WITH_LINGAM.items()):
        asked, truths = questions(kind, size.seeds(seeds))
        entries = [ours(*one) for one in asked], peers.total_effects(asked)
        yield KINDS[kind].__doc__, len(asked), *(summary(entry, truths) for entry in entries)
