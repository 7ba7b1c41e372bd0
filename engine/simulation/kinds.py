"""Simulated tables that resemble real ones: modest effects and mild noise, and one flaw for each kind."""

from collections.abc import Callable, Container

import numpy as np
from numpy.typing import NDArray

from engine.core.graph import Graph

Column = NDArray[np.float64]

KINDS = {
    "paper": "Strong effects and one family of noise, as in the PO-LiNGAM paper.",
    "modest": "Parents explain 35-70% of each variable, and the noise is only mildly non-Gaussian.",
    "monotone": "Modest, with half of the columns seen through an increasing curve, as incomes are.",
    "curved": "Modest, with each parent acting through a slight bend.",
    "gaps": "Modest, with a tenth of the cells missing completely at random.",
    "outliers": "Modest, with one cell in 500 ten times too large.",
    "mixed": "Modest, with a third of the columns cut into two to five levels.",
    "ratings": "Modest, with every column cut unevenly into five answers.",
}
_CURVES: tuple[Callable[[Column], Column], ...] = (
    lambda x: np.exp(0.8 * x),
    lambda x: np.exp(0.5 * x),
    lambda x: 1 / (1 + np.exp(-1.5 * x - 0.5)),
    lambda x: x + 0.4 * x**3,
    lambda x: np.logaddexp(0, 2 * x),
)
_BENDS: tuple[Callable[[Column, float], Column], ...] = (
    lambda x, shift: np.clip(x, -3, 3) ** 2,
    lambda x, shift: np.tanh(1.5 * x + shift),
    lambda x, shift: np.abs(x + shift),
    lambda x, shift: np.sin(1.5 * x + 2 * shift),
)


def draw(model: Graph, rows: int, kind: str, gaussian: Container[str], rng: np.random.Generator) -> dict[str, Column]:
    """The measured columns of a graph that has no two-headed edge."""
    # Streams of their own, so that all kinds and sizes with one seed share their weights and their families of noise.
    names = sorted(model.nodes)
    own = dict(zip(names, rng.spawn(len(names)), strict=True))
    # `plain` has drawn weights alone, and variance 1. `values` has the same equations with the given weights put in.
    # Bends and curves are made for variance 1, so they act on a node in its `units`.
    plain: dict[str, Column] = {}
    values: dict[str, Column] = {}
    units = dict.fromkeys(names, 1.0)
    for name in model.order:
        design, noise, bends = own[name].spawn(3)
        parents = sorted(model.parents(name))
        share = design.uniform(0.35, 0.7) if parents else 0.0
        weights = design.uniform(0.5, 1, len(parents)) * design.choice((-1, 1), len(parents))
        acts = {parent: _bend(bends) if kind == "curved" else lambda x: x for parent in parents}
        effect = np.zeros(rows)
        for weight, parent in zip(weights, parents, strict=True):
            effect += weight * acts[parent](plain[parent])
        part = noise.standard_normal(rows) if name in gaussian else _mild_noise(design, noise, rows)
        values[name] = plain[name] = np.sqrt(share) * _standard(effect) + np.sqrt(1 - share) * part
        for drawn, parent in zip(weights * np.sqrt(share) / (effect.std() or 1), parents, strict=True):
            if (parent, name) in model.weights or values[parent] is not plain[parent]:
                weight, act, unit = model.weights.get((parent, name), drawn), acts[parent], units[parent]
                values[name] = values[name] + (weight * unit * act(values[parent] / unit) - drawn * act(plain[parent]))
                units[name] = values[name].std() or 1
    order = sorted(model.measured)
    for place, at in enumerate(rng.permutation(len(order))):
        name = order[at]
        values[name] = _flawed(values[name], units[name], kind, place / len(order), own[name])
    return values


def _standard(x: Column) -> Column:
    return (x - x.mean()) / (x.std() or 1)


def _mild_noise(design: np.random.Generator, rng: np.random.Generator, rows: int) -> Column:
    """Skewed, heavy-tailed or two-humped, with mean 0 and variance 1."""
    family, size, sign = design.choice(3, p=(0.5, 0.25, 0.25)), design.random(), design.choice((-1, 1))
    if family == 0:
        shape = 4 / (0.6 + 1.1 * size) ** 2
        return np.asarray(sign * (rng.gamma(shape, size=rows) - shape) / np.sqrt(shape))
    if family == 1:
        df = 5 + 4 * size
        return np.asarray(rng.standard_t(df, rows) * np.sqrt(1 - 2 / df))
    chance, gap = design.uniform(0.3, 0.5), 2.2 + 1.3 * size
    humps = gap * ((rng.random(rows) < chance) - chance) + rng.standard_normal(rows)
    return np.asarray(sign * humps / np.sqrt(1 + gap**2 * chance * (1 - chance)))


def _bend(rng: np.random.Generator) -> Callable[[Column], Column]:
    """Gives x plus a bend that is uncorrelated with it, and holds 5-10% of the variance."""
    shape, shift = _BENDS[rng.integers(len(_BENDS))], rng.uniform(-1, 1)
    share, sign = rng.uniform(0.05, 0.1), rng.choice((-1, 1))

    def bent(x: Column) -> Column:
        bend = _standard(shape(x, shift))
        bend = _standard(bend - np.mean(bend * _standard(x)) * _standard(x))
        return np.asarray(np.sqrt(1 - share) * x + sign * np.sqrt(share) * bend)

    return bent


def _flawed(x: Column, unit: float, kind: str, place: float, rng: np.random.Generator) -> Column:
    """`place` is the column's place in a random order, from 0 up to 1."""
    if kind == "monotone" and place < 1 / 2:
        return _CURVES[rng.integers(len(_CURVES))](x / unit)
    if kind == "gaps":
        return np.where(rng.random(len(x)) < 0.1, np.nan, x)
    if kind == "outliers":
        return np.where(rng.random(len(x)) < 0.002, 10 * x, x)
    if kind == "ratings" or (kind == "mixed" and place < 1 / 3):
        shares = np.cumsum(rng.uniform(0.3, 1.7, 5 if kind == "ratings" else rng.choice((2, 2, 3, 5))))
        return 1 + np.digitize(x, np.quantile(x, shares[:-1] / shares[-1])).astype(float)
    return x
