"""Is Bayes-ball's selection at least as good as every other set of auxiliaries, when all train by one rule?"""

import itertools
import statistics

import networkx as nx
import numpy as np

from benchmarks.crl_recovery import ROWS, spread
from benchmarks.figures import FIRST_SEED, Figures, Size, share
from engine import Graph, crl, samples, select_auxiliaries
from engine.crl import contest, study
from engine.crl.verdict import DRAW_MARGIN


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


def examples(size: Size) -> Figures:
    flow = samples.example("crl_flow").graph
    cases = [
        ("Fig. 1c", samples.example("crl_fig1c").graph, None, "default", 1 if size.quick else 2),
        ("Flow pictures", flow, [["ball_size"], flow.measured], study.PICTURES, 1),
    ]
    yield "data", "seeds", "the selected set", "other sets", "given the whole graph"
    for title, graph, sets, process, seeds in size.cases(cases):
        found = crl.compare(graph, sets, seeds=seeds, seed=FIRST_SEED, process=process, rows=ROWS)
        cells = {label: spread(list(own)) for label, own in found.table.groupby("entry", sort=False)["conditional MCC"]}
        whole = cells.pop(contest.WHOLE_GRAPH)
        selected, *others = (f"{label}: {cell}" for label, cell in cells.items())
        yield title, seeds, selected, "; ".join(others), whole


def random_graphs(size: Size) -> Figures:
    leads, held, scores = [], [], []
    for seed in size.cases(size.seeds(5)):
        found = crl.compare(random_graph(seed), seeds=1, seed=seed, rows=ROWS)
        medians = dict(found.medians)
        whole, (selected, *others) = medians.pop(contest.WHOLE_GRAPH), medians.values()
        leads.append(selected - max(others))
        held += [not found.findings[label].startswith("✕") for label in medians]
        scores.append((selected, statistics.mean(others), whole))
    yield f"on {len(leads)} random graphs", "result"
    level = sum(lead > -DRAW_MARGIN for lead in leads)
    yield f"the selected set is the best, or within {DRAW_MARGIN} of it", share(level, len(leads))
    yield "it is the best outright", share(sum(lead >= 0 for lead in leads), len(leads))
    yield "its largest shortfall from the best set", f"{max(0, -min(leads)):.3f}"
    titles = "of the selected set", "of the other sets", "given the whole graph"
    for title, mean in zip(titles, np.mean(scores, axis=0), strict=True):
        yield f"mean conditional MCC {title}", f"{mean:.3f}"
    yield "sets that separate the sources as Bayes-ball predicts", share(sum(held), len(held))
