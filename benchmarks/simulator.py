"""A broad simulator: the kinds of table on which the search is fitted, and others on which it is only judged.

A kind is a function from a random generator to a table and its true graph. To teach the search about a new breach of
its assumptions, add one to `FITTED` and run `python -m benchmarks.fit_search`. A table's `attrs` hold what its owner
knows, as keywords of `discover`.
"""

import itertools
import zlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import engine
from benchmarks import graphs
from benchmarks.random_graph import random_graph
from engine import samples


def standard(x):
    return (x - x.mean()) / (x.std() or 1)


def seed_of(rng):
    return int(rng.integers(10**6, 10**9))


def between(rng, low, high):
    """A whole number, evenly on a logarithmic scale."""
    return round(float(np.exp(rng.uniform(np.log(low), np.log(high)))))


def dag(rng, columns, parents=1.3, hidden=0):
    """With about so many `parents` for each column, and so many `hidden` causes of two columns."""
    names = [f"X{i + 1}" for i in range(columns)]
    counts = rng.binomial(5, parents / 5, columns).clip(rng.random(columns) < 0.7)
    edges = [(names[a], names[b]) for b in range(1, columns) for a in rng.permutation(b)[: counts[b]]]
    apart = sorted(set(itertools.combinations(names, 2)) - set(edges)) if hidden else []
    return engine.Graph(names, edges, bidirected=[apart[i] for i in rng.permutation(len(apart))[:hidden]])


def with_latents(rng):
    return engine.parse_graph(random_graph(seed_of(rng)))


def either(rng):
    """Half have latents. The rest are DAGs of two to twelve columns, and some of those have hidden causes of pairs."""
    if rng.random() < 0.5:
        return with_latents(rng)
    columns = int(rng.choice([2, 3, 4, 5, 6, 7, 8, 8, 8, 10, 12]))
    return dag(rng, columns, rng.uniform(1, 1.8), int(rng.choice([0, 0, 0, 1, 2])) * (columns > 4))


NOISES = {
    "gaussian": lambda rng, n: rng.standard_normal(n),
    "skewed": lambda rng, n: rng.gamma(rng.uniform(1.5, 11), size=n),
    "tailed": lambda rng, n: rng.standard_t(rng.uniform(5, 9), n),
    "humped": lambda rng, n: rng.uniform(2.2, 3.5) * (rng.random(n) < rng.uniform(0.3, 0.5)) + rng.standard_normal(n),
    "flat": lambda rng, n: rng.beta(*rng.uniform(0.9, 3, 2), n),
    "lognormal": lambda rng, n: rng.lognormal(0, rng.uniform(0.4, 1), n),
    "levels": lambda rng, n: rng.choice(rng.integers(2, 14), n).astype(float),
}
BENDS = (
    lambda x, shift: np.exp(0.6 * x.clip(-4, 4)),
    lambda x, shift: np.tanh(1.5 * x + shift),
    lambda x, shift: np.maximum(x, shift),
    lambda x, shift: np.minimum(x, shift),
    lambda x, shift: (x.clip(-3, 3) + 2 * shift) ** 2,
)


@dataclass(frozen=True)
class Mechanism:
    """How each node comes from its parents. A pair is a range, from which each node or edge draws."""

    share: tuple[float, float] = (0.3, 0.65)
    """Of a node's variance that its parents explain."""
    noises: tuple[str, ...] = ("skewed", "skewed", "tailed", "humped")
    bend: tuple[float, float] = (0, 0)
    """How far a parent's effect is from straight, up to 1."""
    spread: float = 0
    """How much the noise's spread can change with the parents."""
    products: float = 0
    """How much two parents' effects can depend on each other."""
    groups: int = 1
    """Pooled populations, whose means differ."""
    scale: float = 0
    """How much each row's own spread varies."""
    memory: float = 0
    """The lag-1 correlation of each noise."""
    repeats: int = 1
    """Rows for each person, who holds half of the noise."""
    aligned: bool = False
    """Whether all paths between two nodes push the same way, so that none cancel."""
    roots: tuple[str, ...] = ()
    """The noises of the nodes without parents, if they have others."""

    def draw(self, graph, rows, rng):
        model, values = graph.expanded(), {}
        group = rng.choice(self.groups, rows, p=rng.dirichlet(np.full(self.groups, 6)))
        scale = rng.lognormal(0, self.scale, rows)
        for name in model.order:
            parents = [values[parent] for parent in model.parents(name)]
            noise = standard(
                NOISES[rng.choice(self.noises if parents else self.roots or self.noises)](rng, rows)
            ) * rng.choice((-1, 1))
            noise = lfilter([1], [1, -self.memory], noise)
            noise += (self.repeats > 1) * rng.standard_normal(rows)[np.arange(rows) // self.repeats]
            noise = noise * scale + rng.normal(0, 1, self.groups)[group] if parents or not self.roots else noise
            effect = np.zeros(rows)
            for x in parents:
                bend = rng.uniform(*self.bend)
                curve = standard(BENDS[rng.integers(len(BENDS))](x, rng.uniform(-1, 1)))
                size, sign = rng.uniform(0.5, 1), rng.choice((-1, 1))
                effect += size * (1 if self.aligned else sign) * standard((1 - bend) * x + bend * curve)
            if len(parents) > 1:
                effect += rng.uniform(-1, 1) * self.products * parents[0] * parents[1]
            noise *= np.exp(rng.uniform(-1, 1) * self.spread * standard(effect).clip(-3, 3))
            share = rng.uniform(*self.share) * bool(parents)
            values[name] = np.sqrt(share) * standard(effect) + np.sqrt(1 - share) * standard(noise)
        return pd.DataFrame({name: values[name] for name in graph.measured})


MILD = Mechanism()
GAUSSIAN = Mechanism(noises=("gaussian",))


def floor(x, rng):
    return np.maximum(x, np.quantile(x, rng.uniform(0.05, 0.5)))


def counts(x, rng):
    return rng.poisson(np.exp(rng.uniform(0.5, 3) + 0.6 * x.clip(-4, 4))).astype(float)


def blur(x, rng):
    return x + rng.uniform(0.2, 0.7) * rng.standard_normal(len(x))


def stretch(x, rng):
    return np.exp(rng.uniform(0.15, 0.8) * standard(x).clip(-4, 4))


def rounding(x, rng):
    return np.round(standard(x) * rng.choice([0.7, 1.5, 3, 6, 12]) + rng.random())


def heaps(x, rng):
    return np.where(rng.random(len(x)) < 0.6, np.round(x * 1.5) / 1.5, np.round(x, 1)).clip(max=np.quantile(x, 0.9))


def seen(frame, flaw, share, rng):
    """With about this `share` of the columns seen through the flaw."""
    return frame.apply(lambda x: flaw(x.to_numpy(), rng) if rng.random() < share else x)


def selected(frame, rng):
    x = frame[rng.choice(frame.columns)]
    return frame[x > x.quantile(rng.uniform(0.3, 0.6))].reset_index(drop=True)


def breach(rng, flaw=None, columns=1.0, gaussian=0.0, select=False, graph=either, **mechanism):
    """A share of the `columns` is seen through the `flaw`, and a share of the tables is otherwise `gaussian`."""
    truth, rows = graph(rng), between(rng, 400, 5000)
    frame = replace(GAUSSIAN if rng.random() < gaussian else MILD, **mechanism).draw(truth, rows * (1 + select), rng)
    frame = seen(frame, flaw, columns, rng) if flaw else frame
    return selected(frame, rng) if select else frame, truth


def indirect(rng, flaw):
    """Every column is a noisy measure of its node, so each one that causes something stands for a latent."""
    frame, truth = breach(rng, flaw)
    behind = {name: f"true {name}" for name in truth.measured if truth.children(name)}
    model = truth.renamed(behind)
    return frame, model.replace(
        edges=[*model.edges, *((b, a) for a, b in behind.items())], latents=[*model.latents, *behind.values()]
    )


def in_tiers(rng):
    """The first one or two columns in time are known to precede the others."""
    graph = dag(rng, int(rng.integers(4, 9)), rng.uniform(0.8, 1.5), int(rng.choice([0, 0, 1])))
    frame, truth = breach(rng, graph=lambda _: graph, gaussian=0.7, bend=(0, 0.3))
    first = int(rng.integers(1, 3))
    frame.attrs["tiers"] = [graph.measured[:first], graph.measured[first:]]
    return frame, truth


def simulated(rng, kind, graph=either, rows=(300, 10_000), noises=("squared-exponential",)):
    truth = graph(rng)
    return engine.simulate(truth, between(rng, *rows), kind=kind, noise=rng.choice(noises), seed=seed_of(rng)), truth


def example(rng):
    names = "case1 case2 case3 latent_chain second_order two_latent_unit overlap covered_unit many_roots case_a case_b"
    return samples.example(rng.choice([*names.split(), "case_c", "appendix_d", "confounded_pairs"])).graph


def messy(rng):
    """As measurements are: a dense graph with hidden causes, bends, changing spread, floors and rounding at once.

    What nothing causes was often set or sampled unevenly, and what has many small causes is nearer to normal.
    """
    columns, select = int(rng.integers(3, 12)), rng.random() < 0.15
    truth = dag(rng, columns, rng.uniform(1.3, 2.8), int(rng.integers(columns // 2 + 1)))
    mechanism = Mechanism(
        share=(0.05, 0.95),
        noises=("gaussian", "gaussian", "gaussian", "skewed", "tailed"),
        roots=("flat", "flat", "levels", "levels", "humped", "lognormal", "gaussian"),
        bend=(0, rng.uniform(0.2, 1)),
        spread=0.6 * rng.random(),
        products=0.3,
        aligned=rng.random() < 0.8,
        groups=int(rng.choice([1, 1, 2])),
        scale=0.2 * rng.random(),
    )
    frame = mechanism.draw(truth, between(rng, 150, 5000) * (1 + select), rng)
    frame = selected(frame, rng) if select else frame
    for flaw, share in ((blur, 0.05), (stretch, 0.15), (floor, 0.06), (rounding, 0.35)):
        frame = seen(frame, flaw, share * rng.uniform(0.3, 1.5), rng)
    return frame, truth


def battery(rng, levels=(0,), extreme=0.0, clutter=(0.02, 0.11), factors=(1.6, 14)):
    """Correlated factors, with small cross-loadings and minor factors. Scores are cut into `levels`, if not 0."""
    factors, items, cuts = between(rng, *factors), int(rng.integers(3, 9)), rng.choice(levels)
    scale = np.repeat(range(factors), rng.integers(max(items - 1, 3), items + 2, factors))
    rows, general = max(between(rng, 150, 3000), 5 * len(scale)), rng.uniform(0.3, 0.8, factors)
    skew = rng.uniform(0.01, 0.3)
    traits = rng.standard_normal((rows, 1)) * general + rng.standard_normal((rows, factors)) * np.sqrt(1 - general**2)
    loadings, main = rng.normal(0, rng.uniform(*clutter), (len(scale), factors)), rng.uniform(0.4, 0.87, len(scale))
    loadings[range(len(scale)), rng.integers(factors, size=len(scale))] += 0.35 * (rng.random(len(scale)) < 0.1)
    loadings[range(len(scale)), scale] = main
    x = traits @ loadings.T + rng.standard_normal((rows, len(scale))) * np.sqrt(1 - main**2)
    x += rng.uniform(0.02, 0.09) * rng.standard_normal((rows, 6)) @ rng.standard_normal((6, len(scale)))
    for first in rng.choice(len(scale) - 1, len(scale) // 10):
        x[:, first : first + 2] += rng.normal(0, 0.35, (rows, 1))
    x *= rng.lognormal(0, extreme, (rows, 1))
    x = np.exp(rng.normal(0, skew, len(scale)) * x)
    frame = pd.DataFrame(x).add_prefix("X")
    if cuts:
        shares = (np.cumsum(rng.uniform(0.2, 1.8, cuts)) for _ in scale)
        frame = frame.apply(lambda v: np.digitize(v, np.quantile(v, (s := next(shares))[:-1] / s[-1])).astype(float))
    names = [f"F{k}" for k in range(factors)]
    edges = [(names[k], f"X{i}") for i, k in np.argwhere(np.abs(loadings) > 0.2)]
    return frame, engine.Graph(edges=edges, latents=names, bidirected=itertools.combinations(names, 2))


def sparse(rng, columns=(25, 200)):
    return dag(rng, between(rng, *columns), rng.uniform(0.8, 1.6))


def tree(rng):
    return graphs.hierarchy(tuple(map(int, (rng.integers(2, 6), rng.integers(3, 6), rng.integers(4, 6)))))


def wide(rng, graph):
    kind = rng.choice(["paper", "paper", "modest", "modest", "monotone"])
    return simulated(
        rng, kind, graph, (1000, 6000), ("squared-exponential", "squared-exponential", "laplace", "gaussian")
    )


FAMILIES = ("squared-exponential", "squared-exponential", "exponential", "uniform", "laplace")
FITTED = {  # each kind, with its share of the tables
    "paper": (partial(simulated, kind="paper", rows=(500, 10_000), noises=FAMILIES), 4),
    "examples": (partial(simulated, kind="paper", graph=example, rows=(1000, 20_000), noises=FAMILIES), 1),
    "modest": (partial(simulated, kind="modest"), 4),
    "gaussian": (lambda rng: simulated(rng, rng.choice(["paper", "modest"]), noises=("gaussian",)), 2),
    **{
        kind: (partial(simulated, kind=kind, rows=(600, 5000)), 2)
        for kind in ("monotone", "curved", "mixed", "outliers")
    },
    **{kind: (partial(simulated, kind=kind, rows=(600, 5000)), 1) for kind in ("gaps", "ratings")},
    "confounded": (partial(simulated, kind="modest", graph=lambda rng: graphs.confounded(seed_of(rng))), 1),
    "scales": (
        lambda rng: simulated(rng, rng.choice(["modest", "ratings"]), lambda r: graphs.scales(seed_of(r)), (300, 2000)),
        2,
    ),
    "small and gaussian": (partial(breach, graph=lambda rng: dag(rng, int(rng.integers(3, 8)), 1.2), gaussian=1), 4),
    "curved, with latents": (partial(simulated, kind="curved", graph=with_latents, rows=(1000, 4000)), 3),
    "few rows": (partial(simulated, kind="modest", graph=with_latents, rows=(300, 800)), 2),
    "weak": (partial(breach, share=(0.1, 0.3)), 1),
    "dense": (partial(breach, graph=partial(dag, columns=10, parents=2.8)), 1),
    "bent": (partial(breach, bend=(0.3, 1), spread=0.3, gaussian=0.3), 1),
    "two groups": (partial(breach, groups=2, gaussian=0.7), 2),
    "several groups": (lambda rng: breach(rng, groups=int(rng.integers(3, 7)), gaussian=0.5), 2),
    "tiers": (in_tiers, 5),
    "long": (partial(simulated, kind="paper", graph=with_latents, rows=(30_000, 100_000)), 1),
    "shared scale": (partial(breach, scale=0.4, gaussian=0.5), 2),
    "selected": (partial(breach, select=True, gaussian=0.5), 2),
    "floors": (partial(breach, flaw=floor, columns=0.6), 1),
    "counts": (partial(indirect, flaw=counts), 1),
    "measurement error": (partial(indirect, flaw=blur), 1),
    "repeated rows": (partial(breach, repeats=15, gaussian=0.7), 1),
    "drifting": (partial(breach, memory=0.95), 1),
    "rounded": (partial(breach, flaw=rounding, columns=0.7), 1),
    "messy": (messy, 12),
    "test scores": (battery, 2),
    "questionnaire": (partial(battery, levels=(2, 4, 5, 7), extreme=0.15), 2),
    "overlapping scales": (partial(battery, levels=(0, 7, 9), extreme=0.2, clutter=(0.1, 0.2), factors=(8, 14)), 1),
    "short questionnaire": (partial(battery, levels=(5, 6), clutter=(0.06, 0.14), factors=(4, 6)), 2),
    "sparse and wide": (partial(wide, graph=sparse), 1),
    "hierarchy": (partial(wide, graph=tree), 1),
}
HELD_OUT = {
    "interactions": partial(breach, products=0.6),
    "lognormal noise": partial(breach, noises=("lognormal",)),
    "flat noise, strong effects": partial(breach, noises=("flat",), share=(0.6, 0.9)),
    "changing spread": partial(breach, spread=0.5, gaussian=0.5),
    "heaps and ceilings": partial(breach, flaw=heaps, columns=0.7),
    "groups with floors": partial(breach, groups=3, flaw=floor, columns=0.4),
    "stretched and weak": partial(breach, flaw=stretch, columns=0.6, share=(0.15, 0.4)),
    "selected and blurred": partial(breach, flaw=blur, columns=0.4, select=True),
    "extreme answers": partial(battery, levels=(5, 7), extreme=0.5),
}


def table(kind, seed):
    """With its columns shuffled. Fitting uses seeds below 1000."""
    rng = np.random.default_rng([zlib.crc32(kind.encode()), seed])
    frame, truth = (FITTED[kind][0] if kind in FITTED else HELD_OUT[kind])(rng)
    return frame.iloc[:, rng.permutation(frame.shape[1])], truth
