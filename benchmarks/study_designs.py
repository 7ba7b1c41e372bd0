"""`discover` on tables whose rows drift, repeat, carry weights or fall into categories."""

import numpy as np
import pandas as pd
from scipy import signal

import engine
from benchmarks.figures import Figures, Size, at_least, share

ROWS = 1500
TARGETS = {"drifting": 0.85, "repeated": 0.70}


def random_graph(rng, with_latents):
    if not with_latents:
        names, counts = [f"X{i}" for i in range(8)], rng.choice(3, 8, p=(0.1, 0.5, 0.4))
        return engine.Graph(names, [(names[a], names[b]) for b in range(8) for a in rng.permutation(b)[: counts[b]]])
    latents = [f"F{i}" for i in range(rng.integers(2, 4))]
    edges = [(latents[rng.integers(i)], latents[i]) for i in range(1, len(latents))]
    parents = [latent for latent in latents for _ in range(rng.integers(3, 5))]
    return engine.Graph(edges=edges + [(parent, f"X{i}") for i, parent in enumerate(parents)], latents=latents)


def _standard(x):
    return (x - x.mean()) / (x.std() or 1)


def mild(rng, rows=ROWS):
    """Skewed, heavy-tailed or flat."""
    family = rng.choice(3, p=(0.5, 0.25, 0.25))
    shapes = rng.gamma(rng.uniform(1.5, 8), size=rows), rng.standard_t(6, rows), rng.random(rows)
    return rng.choice((-1, 1)) * shapes[family]


def drawn(graph, rng, noise):
    """`noise` gives a node's own part, by its name."""
    values = {}
    for name in graph.order:
        own, parents = _standard(noise(name)), graph.parents(name)
        effect = sum((rng.uniform(0.5, 1) * rng.choice((-1, 1)) * values[parent] for parent in parents), 0 * own)
        explained = rng.uniform(0.3, 0.65) * bool(parents)
        values[name] = np.sqrt(explained) * _standard(effect) + np.sqrt(1 - explained) * own
    return pd.DataFrame({name: values[name] for name in graph.measured})


def _autoregressive(rng, memory, rows=ROWS):
    return signal.lfilter([1], [1, -memory], _standard(mild(rng, rows + 200)))[200:]


def independent(graph, rng):
    """independent rows, for comparison"""
    return drawn(graph, rng, lambda _: mild(rng)), graph, {}


def in_order(graph, rng):
    """the same, sorted by one column"""
    frame = drawn(graph, rng, lambda _: mild(rng))
    return frame.sort_values(rng.choice(frame.columns)), graph, {}


def drifting(graph, rng):
    """every noise autoregressive at 0.95, with no time column"""
    return drawn(graph, rng, lambda _: _autoregressive(rng, 0.95)), graph, {}


def uneven(graph, rng):
    """each noise with an autocorrelation of its own, from 0.3 to 1"""
    return drawn(graph, rng, lambda _: _autoregressive(rng, rng.choice((0.3, 0.6, 0.9, 1)))), graph, {}


def repeated(graph, rng):
    """100 people with 15 rows each and Gaussian noise, half of whose variance is between people"""
    frame = drawn(graph, rng, lambda _: rng.normal(size=100).repeat(15) + rng.normal(size=ROWS))
    return frame.assign(person=np.arange(ROWS) // 15), graph, {"cluster": "person"}


def diary(graph, rng):
    """50 people over 30 days, with levels of their own, an autocorrelation of 0.5 and a common trend"""
    frame = drawn(graph, rng, lambda _: rng.normal(size=50).repeat(30) + _autoregressive(rng, 0.5))
    person, day = np.divmod(np.arange(ROWS), 30)
    frame += np.outer(day / 15, rng.normal(size=frame.shape[1]))
    return frame.assign(person=person, day=day), graph, {"cluster": "person", "time": "day"}


def weighted(graph, rng):
    """rows in which two columns agree in sign are five times as likely to be sampled"""
    frame = drawn(graph, rng, lambda _: mild(rng, 20 * ROWS))
    a, b = rng.choice(frame.columns, 2, replace=False)
    chance = np.where(frame[a] * frame[b] > 0, 1, 0.2)
    return frame.assign(w=1 / chance)[rng.random(len(frame)) < chance].head(ROWS), graph, {"weights": "w"}


def regions(graph, rng):
    """a category of four values that shifts two nodes"""
    codes, shifted = rng.integers(4, size=ROWS), rng.choice(graph.nodes, 2, replace=False).tolist()
    frame = drawn(
        graph, rng, lambda n: _standard(mild(rng)) + (n in shifted) * rng.permutation([-1, -0.3, 0.3, 1])[codes]
    )
    truth = graph.replace(edges=[*graph.edges, *(("region", name) for name in shifted)])
    return frame.assign(region=np.array(list("NESW"))[codes]), truth, {}


def choices(graph, rng):
    """a category of three values that two columns bring about"""
    frame = drawn(graph, rng, lambda _: mild(rng))
    causes = rng.choice(frame.columns, 2, replace=False).tolist()
    codes = (frame[causes].to_numpy() @ [[1, -1, 0], [1, 0, -1]] + rng.gumbel(size=(ROWS, 3))).argmax(axis=1)
    truth = graph.replace(edges=[*graph.edges, *((name, "choice") for name in causes)])
    return frame.assign(choice=np.array(list("abc"))[codes]), truth, {}


KINDS = {
    one.__name__: one for one in (independent, in_order, drifting, uneven, repeated, diary, weighted, regions, choices)
}


def searched(kind, seed):
    rng = np.random.default_rng([seed, 0])
    frame, truth, design = KINDS[kind](random_graph(rng, seed % 2), rng)
    plain = frame.drop(columns=list(design.values())).sample(frac=1, random_state=seed)
    plain = plain.apply(lambda column: column if column.dtype.kind == "f" else pd.factorize(column, sort=True)[0])
    found = engine.discover(frame, **design)
    measured = [(a, b) for a, b in found.grounds if {a, b} <= set(truth.measured)]
    false = sum(b not in truth.descendants([a]) for a, b in measured)
    return *(engine.compare(one.graph, truth).f1 for one in (found, engine.discover(plain))), len(measured), false


def designs(size: Size) -> Figures:
    yield "rows", "tables", "F1", "target", "F1 without the design", "false claims between columns"
    for kind in size.cases(KINDS):
        runs = np.array([searched(kind, seed) for seed in size.seeds(20)])
        (f1, plain), (claims, false) = runs[:, :2].mean(axis=0), runs[:, 2:].sum(axis=0)
        target = at_least(f1, TARGETS[kind]) if kind in TARGETS else ""
        yield KINDS[kind].__doc__, len(runs), f"{f1:.2f}", target, f"{plain:.2f}", share(false, claims)
