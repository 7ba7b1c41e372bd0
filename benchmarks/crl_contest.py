"""Is Bayes-ball's selection at least as good as every other set of auxiliaries, when all train by one rule?

python -m benchmarks.crl_contest [PART ...] [--graphs N] [--first N] [--seeds N]

The parts are examples (Fig. 1c, a graph with two tied sets, and Flow's pictures) and random. Each random graph is
tried on one seed, with every set. Scores are conditional MCC with every observed source regressed out.
"""

import argparse
import itertools
import statistics
import sys

import networkx as nx
import numpy as np

from benchmarks.crl_recovery import FIRST_SEED, ROWS
from engine import Graph, crl, samples, select_auxiliaries
from engine.crl import contest, study
from engine.crl.verdict import DRAW_MARGIN

TIED = Graph(edges=[("u", "v"), ("v", "a"), ("u", "b"), ("a", "m"), ("b", "m")], latents=["a", "b"])


def random_graph(seed: int) -> Graph:
    """4 to 6 connected sources, of which two or three are observed, and whose sets do not all give the same groups."""
    rng = np.random.default_rng(seed)
    names = [f"z{number}" for number in range(1, 5 + seed % 3)]
    while True:
        hidden = [str(name) for name in rng.choice(names, len(names) - rng.choice([2, 2, 3]), replace=False)]
        graph = Graph(names, [edge for edge in itertools.combinations(names, 2) if rng.random() < 0.45], latents=hidden)
        ranking = select_auxiliaries(graph).ranking
        if nx.is_weakly_connected(graph.to_networkx()) and len(ranking[0].groups) > len(ranking[-1].groups):
            return graph


def examples(seeds: int) -> None:
    flow = samples.example("crl_flow").graph
    cases = {
        "Fig. 1c": (samples.example("crl_fig1c").graph, None, "default"),
        "Two tied sets": (TIED, [["u"], ["v"]], "default"),
        "Flow pictures": (flow, [["ball_size"], flow.measured], study.PICTURES),
    }
    for title, (graph, sets, process) in cases.items():
        found = crl.compare(graph, sets, seeds=seeds, seed=FIRST_SEED, process=process, rows=ROWS)
        for label, own in found.table.groupby("entry", sort=False)["conditional MCC"]:
            print(f"| {title} | {label} | {own.median():.3f} ({own.min():.3f}-{own.max():.3f}) |")
        print(found.verdict, flush=True)


def random(seeds: range) -> None:
    leads, held, scores = [], [], []
    for seed in seeds:
        found = crl.compare(random_graph(seed), seeds=1, seed=seed, rows=ROWS)
        medians = dict(found.medians)
        whole, (selected, *others) = medians.pop(contest.WHOLE_GRAPH), medians.values()
        leads.append(selected - max(others))
        held += [not found.findings[label].startswith("✕") for label in medians]
        scores.append((selected, max(others), statistics.mean(others), whole))
        each = (f"{one.label} {len(one.groups)} groups {found.medians[one.label]:.3f}" for one in found.entries)
        print(f"seed {seed}: {'; '.join(each)}", file=sys.stderr, flush=True)
    print(
        f"The selection is at least as good as every other set on {sum(lead > -DRAW_MARGIN for lead in leads)} of "
        f"{len(leads)} graphs, taking a gap below {DRAW_MARGIN} for a draw, and the best outright on "
        f"{sum(lead >= 0 for lead in leads)}. Its worst gap is {min(leads):.3f}."
    )
    print(f"Bayes-ball's prediction held for {sum(held)} of {len(held)} sets.")
    titles = ("the selection", "its best rival", "its rivals", "the whole graph")
    print(
        "Means: "
        + ", ".join(f"{title} {mean:.3f}" for title, mean in zip(titles, np.mean(scores, axis=0), strict=True))
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--graphs", type=int, default=30)
    parser.add_argument("--first", type=int, default=FIRST_SEED)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    if unknown := set(args.parts) - {"examples", "random"}:
        parser.error(f"there is no part {', '.join(unknown)}; choose examples or random")
    if "random" not in args.parts or "examples" in args.parts:
        examples(args.seeds)
    if "examples" not in args.parts or "random" in args.parts:
        random(range(args.first, args.first + args.graphs))
    return 0


if __name__ == "__main__":
    sys.exit(main())
