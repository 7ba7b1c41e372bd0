"""Assumption 3 of Kim et al. (2025): do the auxiliaries change the hidden sources' density in enough ways?

Take the first and second derivatives of log p(hidden | auxiliaries) in each hidden source, as one vector w. As the
auxiliaries vary, those vectors must span twice as many dimensions as there are groups. With Gaussian noise of fixed
variance the first derivatives are linear in the auxiliaries and the second are constant, so they span very few.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from engine.core.arrays import Array
from engine.core.errors import counted
from engine.core.graph import Graph
from engine.crl.data.mechanisms import Mechanism, draw
from engine.crl.data.synthetic import process_on
from engine.crl.structure import Structure

SETTINGS_TRIED = 400
DRAWS = 200
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Variability:
    rank: int
    needed: int

    @property
    def holds(self) -> bool:
        return self.rank >= self.needed

    def __str__(self) -> str:
        ways = f"the auxiliaries change the hidden sources' density in {counted(self.rank, 'independent way')}"
        verdict = "holds" if self.holds else "fails"
        return (
            f"Recovery needs auxiliaries that vary enough, which is the paper's Assumption 3. Here {ways}, and "
            f"{self.needed} are needed, so Assumption 3 {verdict}."
        )


def assumption_3(
    graph: Graph, *, process: str = "default", seed: int = 0, auxiliaries: Iterable[str] | None = None
) -> Variability:
    """The rank of assumption 3's matrix for the data that `generate` draws, at one value of the hidden sources."""
    structure = Structure.of(graph, auxiliaries)
    model = process_on(graph, process, seed)
    rng = np.random.default_rng(seed)
    if all(one.shape == "gaussian" and not (one.drivers or one.curved) for one in model.values()):
        vectors = _gaussian_vectors(model, structure, rng)
    else:
        vectors = _vectors(model, structure, rng)
    vectors = vectors[np.isfinite(vectors).all(axis=1)]
    for axis in (1, 0):  # rescaling rows and columns keeps the rank, and makes it easier to see
        vectors = vectors / (np.linalg.norm(vectors, axis=axis, keepdims=True) + 1e-6)
    rank = int(np.linalg.matrix_rank(vectors, rtol=TOLERANCE)) if len(vectors) else 0
    return Variability(rank, 2 * len(structure.groups))


def _gaussian_vectors(model: dict[str, Mechanism], structure: Structure, rng: np.random.Generator) -> Array:
    names = list(model)
    weights = np.array([[model[child].weights.get(parent, 0) for parent in names] for child in names])
    effects = np.linalg.inv(np.eye(len(names)) - weights)
    kept = effects[[names.index(name) for name in (*structure.graph.latents, *structure.auxiliaries)]]
    precision = np.linalg.inv(kept @ kept.T)[: len(structure.hidden)]
    points = np.ones((SETTINGS_TRIED, len(kept)))
    points[:, len(precision) :] = rng.standard_normal((SETTINGS_TRIED, len(structure.auxiliaries)))
    return np.hstack([-points @ precision.T, np.tile(-np.diag(precision), (SETTINGS_TRIED, 1))])


def _vectors(model: dict[str, Mechanism], structure: Structure, rng: np.random.Generator) -> Array:
    """The same for any noise. Sources neither hidden nor auxiliary are averaged out by likelihood weighting."""
    hidden, auxiliaries = structure.graph.latents, structure.auxiliaries
    sample = draw(model, SETTINGS_TRIED, rng)
    fixed = {name: sample[name][:, None] for name in auxiliaries}
    # Skewed noise has a lower bound, so the hidden sources are placed high, where most auxiliary values allow them.
    high: dict[str, Array] = {}
    for name, mechanism in model.items():
        high[name] = np.full((1, 1), rng.uniform(0.5, 1.5) * (name in hidden)) + mechanism.mean(high)
    fixed |= {name: high[name] for name in hidden}

    dag = nx.DiGraph((parent, name) for name, mechanism in model.items() for parent in mechanism.weights)
    dag.add_nodes_from(model)
    relevant = dag.subgraph(set(fixed).union(*(nx.ancestors(dag, name) for name in fixed)))
    joined = nx.moral_graph(relevant).subgraph(set(relevant) - set(auxiliaries))
    columns = []
    for source in hidden:
        near = nx.node_connected_component(joined, source)
        factors = [name for name in relevant if name in near or near.intersection(model[name].weights)]
        columns += _derivatives({name: model[name] for name in model if name in factors}, fixed, source, rng)
    return np.column_stack([np.broadcast_to(column, SETTINGS_TRIED) for column in columns])


def _derivatives(
    factors: dict[str, Mechanism], fixed: dict[str, Array], source: str, rng: np.random.Generator
) -> list[Array]:
    values = dict(fixed)
    # Each source's first and second derivative in `source`, with the noises held.
    moves: dict[str, tuple[Any, Any]] = {source: (1.0, 0.0)}
    log_weight, first, second = np.zeros((3, 1, 1))
    with np.errstate(all="ignore"):  # outside the noise's range the weight is 0, and such draws are dropped below
        for name, mechanism in factors.items():
            mean, spread = mechanism.mean(values), mechanism.spread(values)
            pull = bend = 0.0
            for parent in filter(moves.__contains__, mechanism.weights):
                (slope, curve), (_, steep, bent) = moves[parent], mechanism.effect(values[parent])
                pull = pull + mechanism.weights[parent] * steep * slope
                bend = bend + mechanism.weights[parent] * (steep * curve + bent * slope**2)
            if name not in fixed:
                values[name], moves[name] = mean + spread * mechanism.noise(DRAWS, rng)[None], (pull, bend)
                continue
            terms, slope = mechanism.log_density((values[name] - mean) / spread), ((name == source) - pull) / spread
            log_weight = log_weight + terms[0] - np.log(spread)
            first, second = first + terms[1] * slope, second + terms[2] * slope**2 - terms[1] * bend / spread
        log_weight = np.nan_to_num(log_weight, nan=-np.inf, neginf=-np.inf)
        weight = np.exp(log_weight - log_weight.max(axis=1, keepdims=True))
        weight /= weight.sum(axis=1, keepdims=True)
        mean_first = (weight * first).sum(axis=1)
        return [mean_first, (weight * (second + (first - mean_first[:, None]) ** 2)).sum(axis=1)]
