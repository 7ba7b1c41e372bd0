"""Fit the search's three tables of weights, and write them to engine/search/confidence.

    python -m benchmarks.fit_search [--rounds N] [--cache FOLDER]

Every reading searches every table of `simulator.FITTED`, and the truth says how each did. That takes about an hour of
CPU time. With a cache only the tables that it lacks are searched, so empty it after changing the search.
"""

import argparse
import itertools
import tempfile
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, softmax

import engine
from benchmarks import simulator
from benchmarks.scoring import outcomes
from engine.core.dataset import Dataset
from engine.core.parallel import run_all
from engine.core.progress import silent
from engine.polingam.state import Limits
from engine.search.confidence import weights
from engine.search.confidence.beliefs import believed
from engine.search.confidence.features import of_reading, of_table
from engine.search.design.rows import independent_rows
from engine.search.estimate import described, split
from engine.search.gaps import whole_rows
from engine.search.knowledge import Knowledge
from engine.search.part import Options
from engine.search.readings import READINGS

METHODS = [reading.method for reading in READINGS]
SIGNED = [
    *("margin", "collider", "implied", "unrelated parents", "GIN against", "GIN against reverse"),
    *("lean of bends", "lean of noise", "indicator", "from a latent", "into a latent"),
    *(method for method in METHODS if method not in ("correlations", "ranks")),
]
"""The features that speak for one direction. Each term of `forward` begins with one, so with none the odds are even."""
TERMS = 50
"""Of each model of an edge."""
RIDGE, SHRINKAGE = 3, 10
"""Of the weights of an edge, and of a reading's own."""
EFFORT = dict.fromkeys(METHODS, 0.04) | {"ranks": 0, "correlations": 0.01, "linear": 0.02}
"""In F1: what a reading must gain to be worth its time, and its less stable graph."""
INVENTION = 0.12
"""In F1: the further cost of drawing latents where the truth has none above three nodes."""
TEMPERATURE = 0.04
"""In F1. A reading that is this much better than another should be chosen e times as often."""
HOPE = 0.9
"""In standard deviations of a forecast's error: how much is added to it, so that a better reading is seldom skipped."""


def searched(kind, seed):
    """The largest part of one table: its truth, its features, and each reading's graph, features and edges."""
    frame, truth = simulator.table(kind, seed)
    knowledge = Knowledge.checked(list(frame), False, (), (), frame.attrs.get("tiers", ()), Limits().max_parents)
    try:
        whole_rows(numbers := independent_rows(Dataset.of(frame)).numbers)
        *_, part = split(numbers, Options(knowledge), silent)
    except ValueError:  # no two columns are related, or the table is refused
        return None
    model, table, readings = truth.expanded(), of_table(part), {}
    own = model.without(set(model.nodes) - model.ancestors(part.names))
    for reading in [part.read(one) for one in READINGS if one.fewest <= part.size <= one.affordable]:
        graph, edges = reading.graph, described(reading, table, reading.graph, {})
        for edge in graph.edges:
            edges[edge]["_given"] = part.rules.knowledge.directs(edge, graph)
        if not part.rules.knowledge.conflicts(graph):
            readings[reading.method] = graph, of_reading(reading), edges
    return kind, own, table, readings


def cached(folder, task):
    if not (path := folder / "{} {}".format(*task)).exists():
        joblib.dump(searched(*task), path)
    return joblib.load(path)


def tasks(rounds):
    shares = [(kind, share) for kind, (_, share) in simulator.FITTED.items()]
    return [(kind, at * share + k) for at in range(rounds) for kind, share in shares for k in range(share)]


def all_edges(records):
    """A row for each edge that any reading found, with its features and what the truth says of it."""
    rows = []
    for at, (_, truth, _, readings) in enumerate(records):
        for method, (graph, _, edges) in readings.items():
            own = {"_table": at, "_method": METHODS.index(method), "_weight": min(25 / max(len(edges), 1), 1)}
            for edge, (link, forward, reverse) in outcomes(graph, truth).items():
                rows.append(edges[edge] | own | {"_link": link, "_forward": forward, "_ordered": forward or reverse})
    return pd.DataFrame(rows).fillna(0).astype(np.float32)


def penalised(x, y, weight, start):
    """A logistic regression with a ridge."""

    def loss(beta):
        odds = x @ beta
        value = weight @ (np.logaddexp(0, odds) - y * odds) + RIDGE * beta @ beta / 2
        return value, (weight * (expit(odds) - y)) @ x + RIDGE * beta

    def curvature(beta):
        p = expit(x @ beta)
        return x.T @ (x * (weight * p * (1 - p))[:, None]) + RIDGE * np.eye(len(beta))

    return minimize(loss, start, jac=True, hess=curvature, method="trust-exact", tol=0.1).x


def logistic(edges, outcome, weight, first, others, terms=TERMS):
    """Forward selection by the score test, among the `first` features and their products with the `others`."""
    kept = weight > 0.02
    edges, y, weight = edges[kept], edges[outcome][kept].to_numpy(), weight[kept]
    products = {frozenset((a, b)): weights.TIMES.join((a, b)) for a, b in itertools.product(first[::-1], others)}
    names = [*first, *(name for pair, name in products.items() if len(pair) == 2 and "always" not in pair)]
    x = np.array([edges[name.split(weights.TIMES)].to_numpy().prod(axis=1) for name in names]).T
    # A product must gain more than a plain feature, as there are many more of them.
    favour, chosen, beta = np.where(np.arange(len(names)) < len(first), 2, 1), [], np.zeros(0)
    for _ in range(terms):
        p = expit(x[:, chosen] @ beta)
        slope, bent = (weight * (y - p)).astype(np.float32) @ x, x * (weight * p * (1 - p)).astype(np.float32)[:, None]
        cross = x[:, chosen].T @ bent
        own = np.einsum("ij,ij->j", x, bent) - (
            cross * np.linalg.solve(cross[:, chosen] + RIDGE * np.eye(len(chosen)), cross)
        ).sum(0)
        gains = favour * slope**2 / (own.clip(0) + RIDGE)
        gains[chosen] = 0
        chosen, beta = [*chosen, int(gains.argmax())], np.append(beta, 0)
        beta = penalised(x[:, chosen].astype(float), y, weight, beta)
    return pd.Series(beta, [names[k] for k in chosen])


def edge_weights(edges, chances):
    """Each reading's edges count by its chance of being chosen, since those are the edges that users see."""
    weight = edges["_weight"].to_numpy() * chances[edges["_table"].astype(int), edges["_method"].astype(int)]
    every = [name for name in edges if not name.startswith("_") and edges[name].any()]
    plain = [name for name in every if not name.startswith("lean")]
    first = edges.groupby(["_table", "_method"]).transform("first")
    local = [name for name in plain if (edges[name] != first[name]).any()]
    unknown = weight * (1 - edges["_given"].to_numpy())
    ordered, ranks = unknown * edges["_ordered"].to_numpy(), edges["ranks"].to_numpy()
    columns = {
        "link": logistic(edges, "_link", weight, plain, local),
        "ordered": logistic(edges, "_ordered", unknown, plain, local),
        "forward": logistic(edges, "_forward", ordered * (1 - ranks), SIGNED, plain),
        "forward on ranks": logistic(edges, "_forward", ordered * ranks, SIGNED, plain, TERMS // 2),
    }
    return pd.DataFrame(columns).sort_index(key=lambda terms: terms.str.lower())


def all_readings(records):
    """The features' names, their values by table and reading, and which readings were searched."""
    rows = [table | readings.get(method, (0, {}))[1] for *_, table, readings in records for method in METHODS]
    frame = pd.DataFrame(rows).fillna(0)
    searched = np.array([[method in readings for method in METHODS] for *_, readings in records])
    return list(frame), frame.to_numpy().reshape(len(records), len(METHODS), -1), searched


def accuracies(records, turned):
    """The F1 of each reading's graph, as it was found or with its edges `turned` to their likelier directions."""
    f1 = np.zeros((len(records), len(METHODS)))
    for row, (_, truth, _, readings) in zip(f1, records, strict=True):
        for method, (graph, _, edges) in readings.items():
            row[METHODS.index(method)] = engine.compare(
                believed(graph, edges, Knowledge())[0] if turned else graph, truth
            ).f1
    return f1


def costs(records):
    rows = []
    for _, truth, _, readings in records:
        plain = all(len(truth.children(name)) < 3 for name in truth.latents)
        rows.append(
            [EFFORT[m] + INVENTION * (plain and m in readings and any(readings[m][0].latents)) for m in METHODS]
        )
    return np.array(rows)


def merit_weights(x, searched, worth):
    """A conditional logit of the best reading. Each reading's weights are shrunk towards some that all share."""
    wanted = softmax(np.where(searched, worth / TEMPERATURE, -np.inf), axis=1)
    regret = (worth.max(axis=1, keepdims=True) - worth) / TEMPERATURE
    ridge = np.vstack([np.full(x.shape[1:], SHRINKAGE), np.ones(x.shape[2])])
    ridge[:, 0] = 0.1

    def loss(flat):
        w = flat.reshape(ridge.shape)
        p = softmax(np.where(searched, (x * (w[:-1] + w[-1])).sum(axis=2), -np.inf), axis=1)
        # A wrong choice also costs the F1 that it loses.
        mean = (p * regret).sum(axis=1, keepdims=True)
        slopes = np.einsum("tr,trf->rf", p - wanted + p * (regret - mean), x)
        value = -(wanted * np.log(p + 1e-300)).sum() + mean.sum() + (ridge * w * w).sum() / 2
        return value, (np.vstack([slopes, slopes.sum(axis=0)]) + ridge * w).ravel()

    w = minimize(loss, np.zeros(ridge.size), jac=True, method="L-BFGS-B").x.reshape(ridge.shape)
    return np.where(x.any(axis=0), w[:-1] + w[-1], np.nan)


def forecast_weights(tables, merits, searched):
    """Least squares of each merit on the table's own features."""
    columns = {}
    for k, method in enumerate(METHODS):
        x, y = tables[searched[:, k]].to_numpy(), merits[searched[:, k], k]
        # How far a hopeless reading trails is of no interest.
        y = np.maximum(y, merits[searched[:, k]].max(axis=1) - 10)
        beta = np.linalg.solve(x.T @ x + 0.1 * np.eye(x.shape[1]), x.T @ y)
        columns[method] = pd.Series(beta, tables.columns)
        columns[method]["always"] += HOPE * (y - x @ beta).std()
    return pd.DataFrame(columns)


def write(name, table):
    table.round(3).to_csv(weights.FOLDER / f"{name}.csv", index_label="term", lineterminator="\n")
    weights.weights.cache_clear()


def fit(records):
    """The choice of reading and the probabilities depend on each other, so each is fitted twice."""
    (names, x, searched), edges = all_readings(records), all_edges(records)
    for turned in (False, True):
        f1 = accuracies(records, turned)
        found = merit_weights(x, searched, f1 - costs(records))
        merits = np.where(searched, np.nansum(x * found, axis=2), -np.inf)
        write("edges", edge_weights(edges, softmax(2 * merits, axis=1)))
    write("merits", pd.DataFrame(found.T, names, METHODS))
    write("forecasts", forecast_weights(pd.DataFrame([table for *_, table, _ in records]), merits, searched))
    reached = f1[range(len(f1)), merits.argmax(axis=1)].mean()
    print(f"{len(records):,} tables: F1 {reached:.3f}, where the best reading of each has {f1.max(axis=1).mean():.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=38, help="each holds every kind, by its share")
    parser.add_argument("--cache", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as spare:
        (folder := arguments.cache or Path(spare)).mkdir(exist_ok=True)
        fit(list(filter(None, run_all(partial(cached, folder), tasks(arguments.rounds)))))
