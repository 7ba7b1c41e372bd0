"""How often a wrong result has a first mistake to show, beside how often one of its deciding tests is wrong."""

import engine
from benchmarks.figures import Figures, Size
from engine import samples
from engine.polingam import first_mistake
from engine.polingam.discovery import first_contradiction

CASES = [
    ("Case 2", "case2", 300),
    ("Case 2", "case2", 1000),
    ("Case 3", "case3", 1000),
    ("overlapping latent variables", "overlap", 5000),
]


def counts(size: Size) -> Figures:
    titles = "of those, with a wrong test", "with a first mistake", "right results with a first mistake"
    yield "graph", "rows", "wrong results", *titles
    for title, name, rows in size.cases(CASES):
        truth, wrong, right = samples.example(name).graph, [], []
        for seed in size.seeds(20):
            found = engine.discover(engine.simulate(truth, rows, seed=seed), mode="paper")
            marks = first_contradiction(found.steps, truth) is not None, first_mistake(found, truth) is not None
            (right if engine.compare(found.graph, truth).f1 == 1 else wrong).append(marks)
        tests, mistakes, harmless = sum(a for a, _ in wrong), sum(b for _, b in wrong), sum(b for _, b in right)
        yield (
            title,
            f"{rows:,}",
            f"{len(wrong)} of {len(wrong + right)}",
            tests,
            mistakes,
            f"{harmless} of {len(right)}",
        )
