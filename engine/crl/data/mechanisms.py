"""How each generated source follows from its parents. It depends on the graph's shape and weights, and on no name."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.graph import Graph

CLASSES = 20

Function = Callable[[pd.DataFrame, Array], Any]
"""A source, from its parents' columns and its noise."""


@dataclass(frozen=True)
class Mechanism:
    """One source: `weights` on its parents, plus noise of variance 1, whose spread may follow some `drivers`.

    A parent that is a class label has `tables`: a mean and a spread for each class.
    """

    weights: dict[str, float]
    shape: str
    curved: bool = False
    tables: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    drivers: tuple[str, ...] = ()
    phase: float = 0.0
    driver_spread: float = 1.0
    norm: float = 1.0

    def mean(self, values: dict[str, Array]) -> Any:
        effects = {parent: self.effect(values[parent])[0] for parent in self.weights}
        effects |= {label: means[values[label].astype(int)] for label, (means, _) in self.tables.items()}
        return sum(weight * effects[parent] for parent, weight in self.weights.items())

    def effect(self, parent: Array) -> tuple[Any, Any, Any]:
        """What a parent adds for each unit of its weight, and the first two derivatives of that."""
        if not self.curved:
            return parent, 1.0, 0.0
        wave = np.sin(1.5 * parent)
        return parent / 2 + wave, 0.5 + 1.5 * np.cos(1.5 * parent), -2.25 * wave

    def spread(self, values: dict[str, Array]) -> Any:
        spread = math.prod(spreads[values[label].astype(int)] for label, (_, spreads) in self.tables.items())
        if not self.drivers:
            return spread
        drive = sum(values[name] for name in self.drivers) / self.driver_spread
        return spread * np.exp(0.8 * np.sin(1.5 * drive + self.phase)) / self.norm

    def noise(self, rows: int, rng: np.random.Generator) -> Array:
        if self.shape == "classes":
            return rng.integers(CLASSES, size=rows).astype(float)
        if self.shape == "laplace":
            return rng.laplace(scale=np.sqrt(0.5), size=rows)
        return rng.standard_normal(rows) if self.shape == "gaussian" else skewed_noise(rows, rng)

    def log_density(self, noise: Array) -> tuple[Array, Array, Array]:
        """The noise's log-density, up to a constant, and its first two derivatives."""
        if self.shape == "gaussian":
            return -(noise**2) / 2, -noise, -np.ones_like(noise)
        if self.shape == "laplace":
            return -np.sqrt(2) * np.abs(noise), -np.sqrt(2) * np.sign(noise), np.zeros_like(noise)
        gamma = np.sqrt(2) * noise + 2
        return np.log(gamma) - gamma, np.sqrt(2) * (1 / gamma - 1), -2 / gamma**2


def skewed_noise(rows: int, rng: np.random.Generator) -> Array:
    """Gamma(2) with mean 0 and variance 1."""
    return (rng.gamma(2, size=rows) - 2) / np.sqrt(2)


def mechanisms_of(
    graph: Graph, seed: int, noise: str, *, curved: bool, driven: bool, labels: bool
) -> dict[str, Mechanism]:
    """Each source's mechanism, parents first. A `<->` edge gets a parent that is not mixed into x.

    An observed source with no parent is Gaussian or, with `labels`, a class label. If `driven`, every observed source
    moves the spread of each of its children.
    """
    model, rng = graph.expanded(), np.random.default_rng([seed, 0])
    order = canonical_order(graph)
    roots = [name for name in graph.measured if not model.parents(name)]
    movers = set(graph.measured).difference(roots if labels else ()) if driven else set()
    moved = [name for name in order if movers.intersection(model.parents(name))]
    found: dict[str, Mechanism] = {}
    pilot: dict[str, Array] = {}
    for name in order:
        parents = sorted(model.parents(name), key=order.index)
        classes = [parent for parent in parents if labels and parent in roots]
        drawn = {parent: 1.0 if parent in classes else rng.uniform(0.5, 1) for parent in parents}
        weights = {parent: graph.weights.get((parent, name), weight) for parent, weight in drawn.items()}
        tables = {one: (rng.uniform(-5, 5, CLASSES), np.sqrt(rng.uniform(0.5, 3, CLASSES))) for one in classes}
        shape = ("classes" if labels else "gaussian") if name in roots else noise
        found[name] = Mechanism(weights, shape, curved, tables)
        if name in moved:
            drivers = tuple(parent for parent in parents if parent in movers)
            phase, spread = (
                2 * np.pi * moved.index(name) / len(moved),
                float(np.std(sum(map(pilot.__getitem__, drivers)))),
            )
            raw = replace(found[name], drivers=drivers, phase=phase, driver_spread=spread)
            found[name] = replace(raw, norm=float(np.sqrt(np.mean(raw.spread(pilot) ** 2))))
        pilot[name] = found[name].mean(pilot) + found[name].spread(pilot) * found[name].noise(20_000, rng)
    return found


def draw(
    model: Mapping[str, Mechanism], rows: int, rng: np.random.Generator, own: Mapping[str, Function] | None = None
) -> dict[str, Array]:
    """Every source. One of the user's `own` functions takes the place of a mechanism's mean, and is given its noise."""
    values: dict[str, Array] = {}
    for name, mechanism in model.items():
        noise = mechanism.spread(values) * mechanism.noise(rows, rng)
        if own and name in own:
            parents = pd.DataFrame({parent: values[parent] for parent in mechanism.weights}, index=range(rows))
            values[name] = returned(own[name](parents, noise), rows, 1, f"The mechanism of '{name}'")
        else:
            values[name] = mechanism.mean(values) + noise
    return values


def returned(values: Any, rows: int, axes: int, who: str) -> Array:
    """What a user's function gave, if it is finite numbers with so many rows and axes."""
    found = np.asarray(values)
    if (
        found.dtype.kind not in "buif"
        or found.shape[:1] != (rows,)
        or found.ndim != axes
        or not np.isfinite(found).all()
    ):
        wanted = "a finite number" if axes == 1 else "a row of finite numbers"
        raise InputError(f"{who} must return {wanted} for each of the {rows:,} rows. Correct that function.")
    return found.astype(float)


def canonical_order(graph: Graph) -> list[str]:
    """The nodes of the expanded graph, parents first, in an order that only its shape decides.

    Nodes are coloured by their kind and depth, and then by their neighbours' colours until no more can be told apart.
    Among nodes that stay alike, the one written first goes first, and the colouring goes on.
    """
    model, depth = graph.expanded(), dict[str, int]()
    for name in model.order:
        depth[name] = 1 + max((depth[parent] for parent in model.parents(name)), default=0)
    marks: dict[str, Any] = {name: (depth[name], name in graph.nodes, name in graph.latents) for name in model.nodes}
    count = 0
    while len(kinds := sorted(set(marks.values()))) < len(marks):
        colour = {name: kinds.index(mark) for name, mark in marks.items()}
        alike = (name for name in sorted(colour, key=colour.__getitem__) if [*colour.values()].count(colour[name]) > 1)
        first, count = next(alike) if len(kinds) == count else None, len(kinds)
        for name in marks:
            near = (tuple(sorted(colour[other] for other in side(name))) for side in (model.parents, model.children))
            marks[name] = (colour[name], name != first, *near)
    return sorted(marks, key=marks.__getitem__)
