"""`discover` with default settings on tables like those that people own, beside its peers.

    python -m benchmarks.real_tables kinds [peers]
    python -m benchmarks.real_tables measured sachs scales --data FOLDER

FOLDER holds measured/NAME.csv with its tiers in NAME.json, scales/NAME.csv with its scoring key in NAME.json,
sachs_continuous.csv and sachs_consensus_edges.csv. `scales` needs R with psych and GPArotation.
"""

import argparse
import itertools
import json
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import engine
from benchmarks.discovery_accuracy import cases, row
from benchmarks.peers import run_peer
from benchmarks.real_data import timed
from benchmarks.scoring import outcomes
from engine.polingam import CLAIMED
from engine.search.columns import Columns

SETTINGS = [  # graphs, kind of table, rows
    *(("random", "modest", rows) for rows in (500, 2000, 10_000)),
    *(("random", kind, 2000) for kind in ("monotone", "curved", "gaps", "outliers", "mixed")),
    ("confounded", "modest", 5000),
    ("scales", "modest", 600),
    ("scales", "ratings", 600),
]


def claims(found, truth):
    """How many arrows are claimed, how many of those are true edges, and how many have a tail that is no ancestor."""
    said = [one for edge, one in outcomes(found.graph, truth).items() if edge in found.grounds]
    return len(said), sum(joined and causes for joined, causes, _ in said), sum(not causes for _, causes, _ in said)


def kinds(options):
    row("graphs", "kind", "rows", "F1", "true edges claimed", "claims that are false", "median s", "methods")
    for name, kind, rows in SETTINGS:
        figures, methods = [], Counter()
        for frame, truth in cases(name, rows, options.seeds, kind=kind):
            found, seconds = timed(partial(engine.discover, frame))
            figures.append((engine.compare(found.graph, truth).f1, seconds, len(truth.edges), *claims(found, truth)))
            methods[found.method] += 1
        f1, seconds, edges, claimed, right, false = np.array(figures).T
        shares = f"{right.sum() / edges.sum():.0%}", f"{false.sum():.0f} of {claimed.sum():.0f}"
        row(name, kind, f"{rows:,}", f"{f1.mean():.3f}", *shares, f"{np.median(seconds):.1f}", dict(methods))


def peers(options):
    """On complete rows, with undirected edges given their better direction."""
    names = ("RLCD", "BOSS", "DirectLiNGAM")
    row("graphs", "kind", "rows", *names)
    for name, kind, rows in SETTINGS[:-2]:
        tables, cells = [(f.dropna(), truth) for f, truth in cases(name, rows, options.seeds, kind=kind)], []
        for peer in names:
            runs = zip(run_peer(peer, tables, limit=5), tables, strict=True)
            scores = [engine.compare(run.graph, truth).f1 for run, (_, truth) in runs if run.graph]
            cells.append(f"{np.mean(scores):.2f}" + f" ({len(scores)} finished)" * (len(scores) < len(tables)))
        row(name, kind, f"{rows:,}", *cells)


def links(graph):
    """Pairs of columns joined by an edge, by `<->`, or by a latent with just those two children."""
    pairs = (*graph.edges, *graph.bidirected, *map(graph.children, graph.latents))
    return {frozenset(pair) for pair in pairs if len(pair) == 2 and set(pair) <= set(graph.measured)}


def boss(frame):
    scores = Columns.of(frame).by_ranks().frame()
    return run_peer("BOSS", [(scores, engine.Graph(frame.columns))])[0].graph


def measured(options):
    """Each table is also searched ten times without a hundredth of its rows."""
    engine.discover(pd.DataFrame(np.random.default_rng(0).exponential(size=(500, 5)).cumsum(axis=1)))
    tables = []
    for path in sorted((options.data / "measured").glob("*.csv")):
        frame = pd.read_csv(path)
        tier = {name: i for i, names in enumerate(json.loads(path.with_suffix(".json").read_text())) for name in names}
        found, seconds = timed(partial(engine.discover, frame))
        graph, rank = found.graph.expanded(), frame.corr("spearman")
        pairs = [(a, b) for a, b in itertools.combinations(frame, 2) if abs(rank.loc[a, b]) >= 0.3]
        joined = sum(bool(graph.ancestors([a]) & graph.ancestors([b])) for a, b in pairs)
        fewer = (frame.drop(index=frame.sample(frac=0.01, random_state=seed).index) for seed in range(10))
        changed = sum(skeleton(engine.discover(rows).graph) != skeleton(found.graph) for rows in fewer)
        step = found.links["to"].map(tier) - found.links["from"].map(tier)
        across = found.links.assign(right=step > 0)[step.fillna(0) != 0]
        row(
            path.stem,
            found.method,
            f"{joined} of {len(pairs)} joined",
            f"{across.right.sum()} of {len(across)} with time",
            f"{changed} changed",
            f"{seconds:.2f} s",
        )
        tables.append((across, joined, len(pairs), changed, seconds))
    across = pd.concat([table[0] for table in tables]).sort_values("direction", ascending=False)
    joined, pairs, changed, seconds = np.sum([table[1:] for table in tables], axis=0)
    print(f"{joined:.0f} of {pairs:.0f} pairs joined; {changed:.0f} of {10 * len(tables)} changed; {seconds:.1f} s")
    for title, some in (
        ("all", across),
        ("surest third", across[: len(across) // 3]),
        ("claimed", across[across.direction >= CLAIMED]),
    ):
        row(title, f"{some.right.sum()} of {len(some)} with time")


def skeleton(graph):
    """With each latent known by the columns that it joins."""
    near = {
        name: frozenset({*graph.parents(name), *graph.children(name)} - set(graph.latents)) for name in graph.latents
    }
    return {frozenset(near.get(end, end) for end in edge) for edge in (*graph.edges, *graph.bidirected)}


def sachs(options):
    frame = pd.read_csv(options.data / "sachs_continuous.csv")
    true = set(map(frozenset, pd.read_csv(options.data / "sachs_consensus_edges.csv").to_numpy()))
    for title, found in (("here", links(engine.discover(frame).graph)), ("BOSS", links(boss(frame)))):
        row(title, f"{len(found)} links", f"skeleton F1 {2 * len(found & true) / (len(found) + len(true)):.3f}")


def rand_index(first, second):
    """Adjusted for chance (Hubert and Arabie 1985)."""
    table = pd.crosstab(np.array(first), np.array(second)).to_numpy()
    both, rows, columns, total = ((n * (n - 1)).sum() for n in (table, table.sum(1), table.sum(0), table.sum()))
    chance = rows * columns / total
    return (both - chance) / ((rows + columns) / 2 - chance)


def groupings(graph, frame):
    """Each item's strongest latent parent, and the itemless latent above that."""
    weights = engine.fit(graph, frame.fillna(frame.mean())).weights

    def strongest(name, among):
        return max((p for p in graph.parents(name) if p in among), key=lambda p: abs(weights[p, name]), default=name)

    itemless = [name for name in graph.latents if set(graph.children(name)) <= set(graph.latents)]
    facets = [strongest(name, graph.latents) for name in frame]
    return facets, [strongest(name, itemless) for name in facets]


def scales(options):
    row("questionnaire", "factors", "Rand index of factors", "of traits", "oblimin's", "s")
    for path in sorted((options.data / "scales").glob("*.csv")):
        frame = pd.read_csv(path)
        key = {
            name: scale for scale, names in json.loads(path.with_suffix(".json").read_text()).items() for name in names
        }
        truth = [key.get(name, name) for name in frame]
        found, seconds = timed(partial(engine.discover, frame))
        script = Path(__file__).with_name("oblimin.R")
        oblimin = subprocess.run(["Rscript", script, path], capture_output=True, text=True, check=True).stdout.split()
        levels = (*groupings(found.graph, frame), oblimin)
        row(path.stem, len(set(levels[0])), *(f"{rand_index(level, truth):.3f}" for level in levels), f"{seconds:.1f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (kinds, peers, measured, sachs, scales)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    parser.add_argument("--seeds", type=int, default=30)
    arguments = parser.parse_args()
    if arguments.data is None and not set(arguments.parts) <= {"kinds", "peers"}:
        parser.error("real tables need --data")
    for part in arguments.parts:
        parts[part](arguments)
        print()
