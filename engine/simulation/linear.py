"""Draw data from a linear model on a graph (Jin et al. 2024, Appendix G.1)."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.simulation.kinds import KINDS, draw

MAX_CELLS = 200_000_000

# Each has mean 0 and variance 1, so that changing the family leaves the covariances as they are.
_DRAWS: dict[str, Callable[[np.random.Generator, int], NDArray[np.float64]]] = {
    "squared-exponential": lambda rng, n: (rng.exponential(size=n) ** 2 - 2) / np.sqrt(20),
    "exponential": lambda rng, n: rng.exponential(size=n) - 1,
    "uniform": lambda rng, n: rng.uniform(-np.sqrt(3), np.sqrt(3), n),
    "laplace": lambda rng, n: rng.laplace(scale=np.sqrt(0.5), size=n),
    "gaussian": lambda rng, n: rng.standard_normal(n),
}
NOISES = tuple(_DRAWS)


def simulate(
    graph: Graph,
    rows: int = 5000,
    *,
    kind: str = "paper",
    noise: str = "squared-exponential",
    gaussian: Iterable[str] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """Sample the measured nodes: each node is a weighted sum of its parents, plus independent noise.

    In the kind "paper", weights are uniform on [-2, -0.5] ∪ [0.5, 2] and every noise is of the family `noise`. The
    other `KINDS` resemble real tables, and each node draws a mild noise of its own. Weights depend on the seed and
    the graph alone, not on the order in which it was written. The nodes named in `gaussian` get Gaussian noise.

    An edge in `graph.weights` has that weight in place of a drawn one. It is the coefficient of the parent in the
    child's equation, in the units of the table: no column is rescaled afterwards.
    """
    gaussian = {gaussian} if isinstance(gaussian, str) else set(gaussian)
    graph.require(sorted(gaussian))
    if noise not in _DRAWS:
        raise InputError(f"There is no noise called '{noise}'. Choose among {quoted(NOISES)}.")
    if kind not in KINDS:
        raise InputError(f"There is no kind of table called '{kind}'. Choose among {quoted(KINDS, 10)}.")
    if not graph.measured:
        raise InputError("The graph has no measured node, so there is nothing to sample. Mark some as measured.")
    if seed < 0:
        raise InputError(f"The seed is {seed}. Use a whole number from 0 up.")
    model = graph.replace(bidirected=sorted(graph.bidirected)).expanded()
    most = MAX_CELLS // len(model.nodes)
    if not 1 <= rows <= most:
        raise InputError(f"{rows:,} rows were asked for. Choose between 1 and {most:,} for this graph.")

    rng = np.random.default_rng(seed)
    try:
        with np.errstate(over="raise"):
            if kind == "paper":
                values = _as_published(model, rows, noise, gaussian, rng)
            else:
                values = draw(model, rows, kind, model.nodes if noise == "gaussian" else gaussian, rng)
    except FloatingPointError:
        raise InputError("The weights multiply to values that are too large to hold. Give smaller weights.") from None
    return pd.DataFrame({name: values[name] for name in graph.measured})


def _as_published(
    model: Graph, rows: int, noise: str, gaussian: set[str], rng: np.random.Generator
) -> dict[str, NDArray[np.float64]]:
    # Every edge takes its draw, so that a given weight leaves the other weights and the noise as they were.
    weights = {edge: rng.uniform(0.5, 2) * rng.choice((-1, 1)) for edge in sorted(model.edges)} | dict(model.weights)
    values = {name: _DRAWS["gaussian" if name in gaussian else noise](rng, rows) for name in sorted(model.nodes)}
    for name in model.order:
        for parent in sorted(model.parents(name)):
            values[name] += weights[parent, name] * values[parent]
    return values
