"""The graph-prior flow's worst runs away from its own generator, and whether its warning flags the bad ones."""

import itertools
import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from benchmarks.crl_recovery import ROWS, trained, warm_up
from benchmarks.figures import Figures, Size, at_least, at_most, share, timed
from engine import Graph, crl, samples, select_auxiliaries
from engine.core.arrays import Array
from engine.crl import trust

KINDS = {  # title, seeds, and the target of the worst score
    "leaky": ("Fig. 1a, mixed by leaky ReLU layers", 2, 0.97),
    "leaky-curved": ("the same, where the sources' means are curved", 2, 0.93),
    "classes": ("five sources and a label of 20 classes", 1, 0.97),
    "classes-ill": ("the same with ill-conditioned mixing matrices", 1, None),
    "random": ("random graphs of 5-8 sources", 6, 0.93),
    "hard": ("runs made hard: few rows, few steps, or the paper's data", 8, None),
}
BAD, GOOD = 0.85, 0.95
HARD: list[tuple[str, int, dict[str, Any]]] = [
    ("paper", 3000, {"steps": 600}),
    ("leaky-curved", 1000, {}),
    ("default", 500, {}),
    ("leaky", ROWS, {"steps": 300}),
]


class Run(NamedTuple):
    score: float
    """Of the sources that the graph identifies."""
    score_of_all: float
    flagged: bool
    seconds: float


def random_graph(seed: int) -> Graph:
    """5 to 8 connected sources. Every group is single, and some observed collider of hidden sources is not selected."""
    rng = np.random.default_rng(seed)
    names = [f"z{number}" for number in range(1, 6 + seed % 4)]
    while True:
        hidden = {str(name) for name in rng.choice(names, rng.integers(len(names) // 2, len(names) - 1), replace=False)}
        edges = [edge for edge in itertools.combinations(names, 2) if rng.random() < 0.45 and not hidden >= set(edge)]
        graph = Graph(names, edges, latents=hidden)
        selection = select_auxiliaries(graph)
        unselected = set(graph.measured) - set(selection.selected)
        if (
            nx.is_weakly_connected(graph.to_networkx())
            and len(selection.groups) == len(hidden)
            and any(len(hidden.intersection(graph.parents(name))) > 1 for name in unselected)
            and any(hidden.intersection(graph.children(name)) for name in selection.selected)
        ):
            return graph


def ill_conditioned(seed: int) -> Callable[[Array], Array]:
    """Three leaky layers whose matrices are uniform at random, and only better conditioned than three in four.

    That is how Khemakhem et al. (2020) draw theirs. Ours for the process "classes" have a condition number below 3.
    """

    def mix(x: Array) -> Array:
        drawn = np.random.default_rng(seed).uniform(-1, 1, (1000, x.shape[1], x.shape[1]))
        drawn /= np.linalg.norm(drawn, axis=1, keepdims=True)
        for matrix in drawn[np.linalg.cond(drawn) < np.percentile(np.linalg.cond(drawn), 25)][:3]:
            x = np.maximum(x @ matrix, 0.2 * x @ matrix)
        return x

    return mix


def case(kind: str, seed: int) -> tuple[crl.Data, dict[str, Any]]:
    """The data, and the options of training."""
    figure, labelled = (samples.example(name).graph for name in ("crl_fig1a", "crl_classes"))
    if kind == "random":
        return crl.generate(random_graph(seed), ROWS, seed=seed), {}
    if kind.startswith("classes"):
        mixing = None if kind == "classes" else ill_conditioned(seed)
        return crl.generate(labelled, ROWS, process="classes", seed=seed, mixing=mixing), {}
    process, rows, options = HARD[seed % len(HARD)] if kind == "hard" else (kind, ROWS, {})
    return crl.generate(figure, rows, process=process, seed=seed), options


def measure(kind: str, seed: int) -> Run | None:
    """None if the graph identifies no hidden source."""
    data, options = case(kind, seed)
    if not (kept := [name for name in data.graph.latents if name not in trust.undecided(data.graph)]):
        return None
    last, seconds = timed(trained, data, seed, **options)
    places = [last.scores.sources.index(name) for name in kept]
    agreement = min(last.model.checks.agreement[last.scores.matched[place]] for place in places)
    score = float(last.scores.conditional_matrix.diagonal()[places].mean())
    return Run(score, last.scores.conditional_mcc, agreement < trust.TRUSTED, seconds)


def other_data(size: Size) -> Figures:
    warm_up()
    yield "data", "runs", "median", "worst", "target", "worst over all sources", "median time", "slowest run"
    every: list[Run] = []
    for kind, (title, seeds, target) in size.cases(KINDS.items()):
        runs = [run for seed in size.seeds(seeds) if (run := measure(kind, seed))]
        scores, of_all, _, seconds = zip(*runs, strict=True)
        every += runs
        yield (
            title,
            len(runs),
            f"{statistics.median(scores):.3f}",
            f"{min(scores):.3f}",
            at_least(min(scores), target) if target else "",
            f"{min(of_all):.3f}",
            f"{statistics.median(seconds):.0f} s",
            f"{max(seconds):.0f} s",
        )
    yield "The flow warns when its restarts disagree, which it can tell without the truth. Over all these runs:"
    yield "conditional MCC", "runs with a warning", "target"
    for title, flags, judge, target in (
        (f"below {BAD}", [run.flagged for run in every if run.score < BAD], at_least, 0.9),
        (f"{BAD} to {GOOD}", [run.flagged for run in every if BAD <= run.score <= GOOD], None, 0),
        (f"above {GOOD}", [run.flagged for run in every if run.score > GOOD], at_most, 0.1),
    ):
        yield title, share(sum(flags), len(flags)), judge(np.mean(flags), target, "{:.0%}") if judge and flags else ""
