"""How often a wrong result has a first mistake to show, beside how often one of its deciding tests is wrong."""

import engine
from engine import samples
from engine.polingam import first_mistake
from engine.polingam.discovery import first_contradiction

SEEDS = range(1000, 1020)


def main() -> None:
    print("| graph | rows | wrong results | with a wrong deciding test | with a first mistake | right ones with one |")
    print("|---|---|---|---|---|---|")
    for name, rows in (("case2", 300), ("case2", 1000), ("case3", 1000), ("overlap", 5000)):
        truth, wrong, right = samples.example(name).graph, [], []
        for seed in SEEDS:
            found = engine.discover(engine.simulate(truth, rows, seed=seed), mode="paper")
            marks = first_contradiction(found.steps, truth) is not None, first_mistake(found, truth) is not None
            (right if engine.compare(found.graph, truth).f1 == 1 else wrong).append(marks)
        counts = len(wrong), sum(a for a, _ in wrong), sum(b for _, b in wrong), sum(b for _, b in right)
        print(f"| {name} | {rows:,} | {' | '.join(map(str, counts))} of {len(right)} |")


if __name__ == "__main__":
    main()
