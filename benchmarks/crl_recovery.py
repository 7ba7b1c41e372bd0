"""How well, and how fast, the graph-prior flow recovers hidden sources."""

import statistics
from collections.abc import Sequence
from typing import Any

from benchmarks.figures import Figures, Size, at_least, at_most, timed
from engine import crl, samples
from engine.crl import study

ROWS = 20_000
CASES = [  # title, example, data, seeds, the score that has a target, its target, and that of the slowest run's time
    ("Fig. 1a", "crl_fig1a", "default", 3, "conditional_mcc", 0.97, 30),
    ("Fig. 1b, where two sources form a block", "crl_fig1b", "default", 3, "block", 0.97, 30),
    ("Fig. 1c", "crl_fig1c", "default", 3, "conditional_mcc", 0.97, 30),
    ("Flow pictures", "crl_flow", study.PICTURES, 2, "conditional_mcc", 0.95, 180),
    ("Pendulum pictures", "crl_pendulum", study.PICTURES, 2, "conditional_mcc", 0.85, 180),
]


def spread(scores: Sequence[float]) -> str:
    return f"{statistics.median(scores):.3f}" + f" ({min(scores):.3f}-{max(scores):.3f})" * (len(scores) > 1)


def trained(data: crl.Data, seed: int, **options: Any) -> Any:
    """The last report of a training run."""
    *_, last = study.watch(data, seed=seed, live=False, **options)
    return last


def warm_up() -> None:
    """Load torch and its optimisers, so that this is not timed."""
    trained(study.make_data(samples.example("crl_fig1a").graph, "default", 300, 0), 0, steps=1)


def scores(size: Size) -> Figures:
    warm_up()
    titles = "conditional MCC", "linear baseline", "untrained", "block score", "raw MCC", "target"
    yield "data", "seeds", *titles, "slowest run", "target time"
    for title, name, process, seeds, judged, target, limit in size.cases(CASES):
        graph = samples.example(name).graph
        runs = [timed(trained, study.make_data(graph, process, ROWS, seed), seed) for seed in size.seeds(seeds)]
        ends, slowest = [end for end, _ in runs], max(seconds for _, seconds in runs)
        own = {score: [getattr(end.scores, score) for end in ends] for score in ("conditional_mcc", "block", "mcc")}
        floors = ([end.floors[floor].conditional_mcc for end in ends] for floor in ("linear", "untrained"))
        yield (
            title,
            len(runs),
            spread(own["conditional_mcc"]),
            *(f"{statistics.median(values):.3f}" for values in (*floors, own["block"], own["mcc"])),
            "block score " * (judged == "block") + at_least(statistics.median(own[judged]), target),
            f"{slowest:.0f} s",
            at_most(slowest, limit),
        )
