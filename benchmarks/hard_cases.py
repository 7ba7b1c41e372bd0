"""Results that depend too much on the seed to be tests."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.figures import Figures, Size, at_least
from benchmarks.graphs import case
from engine import Graph, compare, confirm, crl, discover, simulate


def recovered(name, seed, **options):
    frame, truth = case(name, 5000, seed)
    return compare(discover(frame, **options).graph, truth).f1 == 1


def doubted_and_ordered(seed):
    frame, truth = case("case_b", 5000, seed)
    found = discover(frame)
    return bool(found.assumed) and compare(found.graph, truth).ordering_rate == 1


def gaussian_collider(seed):
    truth = Graph(edges=[("a", "c"), ("b", "c"), ("c", "d")])
    return discover(simulate(truth, 3000, kind="modest", noise="gaussian", seed=seed)).graph == truth


def gaussian_chain(seed):
    truth = Graph(edges=[("a", "b"), ("b", "c"), ("c", "d")])
    frame = simulate(truth, 3000, kind="modest", noise="gaussian", seed=seed)
    return set(discover(frame, tiers=[["a"], ["b"]]).grounds) == set(truth.edges)


def confounded_pair(seed):
    truth = Graph(edges=[("a", "b"), ("d", "c")], bidirected=[("b", "c")])
    return discover(simulate(truth, 5000, kind="modest", seed=seed)).graph == truth


def wave(seed):
    x = np.linspace(-1, 1, 1000)
    y = np.cos(6 * x) + np.random.default_rng(seed).normal(0, 0.1, 1000)
    return bool(discover(pd.DataFrame({"x": x, "y": y})).graph.expanded().edges)


def adjusted_apart(seed):
    frame = simulate(Graph(edges=[("age", name) for name in "abcd"]), 2000, seed=seed)
    return not confirm(frame, adjust=["age"]).graph.edges


def long_chain(seed):
    truth = Graph(edges=[(f"X{i}", f"X{i + 1}") for i in range(41)])
    return compare(discover(simulate(truth, 3000, kind="modest", seed=seed)).graph, truth).f1 > 0.95


def binary_auxiliary(seed):
    graph = Graph(edges=[("u", "a"), ("u", "b")], latents=["a", "b"])
    sources = pd.DataFrame(np.random.default_rng(seed).exponential(size=(2000, 3)), columns=["u", "a", "b"])
    sources["u"] = (sources["u"] > 0.7).astype(float)
    x = sources.to_numpy() @ [[1, 2, 0], [0, 1, 1], [1, 0, 1]]
    model = crl.train(graph, x, sources[["u"]], seed=seed)
    return crl.score(sources, model.encode(x), model.groups, ["u"]).conditional_mcc > 0.95


RATES = [
    ("Case B, 5,000 rows", "A latent variable is marked as assumed, and the order is right.", doubted_and_ordered),
    ("a → c ← b, c → d, 3,000 Gaussian rows", "The graph is the true one.", gaussian_collider),
    ("a → b → c → d, 3,000 Gaussian rows, a known to precede b", "Just these arrows are claimed.", gaussian_chain),
    ("a → b ↔ c ← d, modest effects, 5,000 rows", "The graph is the true one.", confounded_pair),
    ("y = cos 6x with a little noise, 1,000 rows", "x and y are joined.", wave),
    ("four effects of one covariate, 2,000 rows", "`confirm` adjusts for it and finds no link.", adjusted_apart),
    ("a chain of 42 columns, modest effects, 3,000 rows", "F1 is above 0.95.", long_chain),
    (
        "two hidden sources mixed linearly with a binary auxiliary, 2,000 rows",
        "The flow's conditional MCC is above 0.95.",
        binary_auxiliary,
    ),
]
TRAPS = [  # single tables on which one guard of the search decides the result
    (doubted_and_ordered, (0, 20, 24)),  # idle edges make Case B pass for a unit of two
    (partial(recovered, "random"), (70, 99)),  # a guessed ω refutes the true graph
    (partial(recovered, "case3", mode="paper"), (5, 15)),  # a guessed ω proves a pure pair impure
]


def rates(size: Size) -> Figures:
    yield "data", "what counts as right", "tables that are right"
    seeds = size.seeds(10)
    for title, right, check in size.cases(RATES):
        yield title, right, f"{sum(map(check, seeds))} of {len(seeds)}"
    traps = [check(seed) for check, own in size.cases(TRAPS) for seed in own]
    yield (
        f"Of {len(traps)} further tables, each chosen because one safeguard of the search decides its result, "
        f"{sum(traps)} come out right (target {at_least(sum(traps), len(traps), '{}')})."
    )
