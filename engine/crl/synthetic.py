"""Draw sources from a graph and mix them, so that recovery can be scored against a known truth."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.auxiliary import select_auxiliaries
from engine.core.arrays import Array
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.crl.linear import rotation
from engine.crl.structure import check_graph


class Recipe(NamedTuple):
    """How a process draws its noise, whether its spread follows the auxiliaries, and how it mixes."""

    about: str
    noise: str = "skewed"
    mixing: str = "shear"
    curved: bool = False
    driven: bool = True


RECIPES = {
    "default": Recipe("Skewed noise whose spread follows the auxiliaries; the mixing keeps volume."),
    "paper": Recipe(
        "The paper's Eq. 8, with Gaussian noise of fixed variance; the mixing keeps volume.", "gaussian", driven=False
    ),
    "gaussian": Recipe("Gaussian noise whose spread follows the auxiliaries; the mixing keeps volume.", "gaussian"),
    "laplace": Recipe("Laplace noise whose spread follows the auxiliaries; the mixing keeps volume.", "laplace"),
    "curved": Recipe("The default data, but each parent p acts through p/2 + sin(1.5p).", curved=True),
    "squashed": Recipe(
        "The default sources, through a random matrix and tanh(x) + 0.1x, which does not keep volume.", mixing="squash"
    ),
    "leaky": Recipe("The default sources, through three leaky-ReLU layers, which do not keep volume.", mixing="leaky"),
    "leaky-curved": Recipe(
        "Each parent p acts through p/2 + sin(1.5p), and three leaky-ReLU layers, which do not keep volume, mix.",
        mixing="leaky",
        curved=True,
    ),
}
PROCESSES = {name: recipe.about for name, recipe in RECIPES.items()}
MIN_DRAWN_ROWS, MAX_ROWS = 200, 1_000_000
SHEAR = 2.0
LEAK = 0.2


@dataclass(frozen=True, eq=False)
class Data:
    """The mixtures `x`, and every true source. Only `x` and `observed` may go to training."""

    graph: Graph
    x: NDArray[Any]
    sources: pd.DataFrame

    @property
    def observed(self) -> pd.DataFrame:
        return self.sources[list(self.graph.measured)]

    def rows(self, which: slice) -> "Data":
        return Data(self.graph, self.x[which], self.sources.iloc[which].reset_index(drop=True))


@dataclass(frozen=True)
class Mechanism:
    """One source: `weights` on its parents, plus noise of variance 1, whose spread may follow some auxiliaries."""

    weights: dict[str, float]
    shape: str
    curved: bool = False
    drivers: tuple[str, ...] = ()
    phase: float = 0.0
    driver_spread: float = 1.0
    norm: float = 1.0

    def mean(self, values: dict[str, Array]) -> Any:
        return sum(weight * self.effect(values[parent])[0] for parent, weight in self.weights.items())

    def effect(self, parent: Array) -> tuple[Any, Any, Any]:
        """What a parent adds for each unit of its weight, and the first two derivatives of that."""
        if not self.curved:
            return parent, 1.0, 0.0
        wave = np.sin(1.5 * parent)
        return parent / 2 + wave, 0.5 + 1.5 * np.cos(1.5 * parent), -2.25 * wave

    def spread(self, values: dict[str, Array]) -> Any:
        if not self.drivers:
            return 1.0
        drive = sum(values[name] for name in self.drivers) / self.driver_spread
        return np.exp(0.8 * np.sin(1.5 * drive + self.phase)) / self.norm

    def noise(self, rows: int, rng: np.random.Generator) -> Array:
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


def check_draw(rows: int, seed: int, most: int = MAX_ROWS) -> None:
    if not isinstance(rows, int | np.integer) or not MIN_DRAWN_ROWS <= rows <= most:
        raise InputError(f"{rows!r} rows were asked for. Choose a whole number from {MIN_DRAWN_ROWS} to {most:,}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Use a whole number from 0 up.")


def generate(graph: Graph, rows: int = 20_000, *, process: str = "default", seed: int = 0) -> Data:
    """Sources from Eq. 8 on this graph, mixed into as many columns. `process` is a key of `PROCESSES`.

    The data depend on the graph's own selection of auxiliaries, and not on those later used for training.
    """
    check_draw(rows, seed)
    rng = np.random.default_rng([seed, 1])
    values = draw(mechanisms(graph, process, seed), rows, rng)
    z = np.column_stack([values[name] for name in sorted(graph.nodes)])
    mixer = np.random.default_rng([seed, 2])
    x = {"shear": _shear, "squash": _squash, "leaky": _leaky}[RECIPES[process].mixing](z, mixer)
    return Data(graph, x, pd.DataFrame({name: values[name] for name in graph.nodes}))


def mechanisms(graph: Graph, process: str, seed: int) -> dict[str, Mechanism]:
    """Each source's mechanism, parents first. A `<->` edge gets a parent that is not mixed into x."""
    check_graph(graph)
    if process not in PROCESSES:
        raise InputError(f"There is no process '{process}'. Choose among {quoted(PROCESSES)}.")
    recipe, auxiliaries = RECIPES[process], select_auxiliaries(graph).selected
    model = Graph(sorted(graph.nodes), sorted(graph.edges), bidirected=sorted(graph.bidirected)).expanded()
    drivers = {name: tuple(parent for parent in model.parents(name) if parent in auxiliaries) for name in model.nodes}
    driven = [name for name in model.nodes if drivers[name] and name not in auxiliaries and recipe.driven]
    rng = np.random.default_rng([seed, 0])
    found: dict[str, Mechanism] = {}
    pilot: dict[str, Array] = {}
    for name in model.order:
        weights = {parent: rng.uniform(0.5, 1) for parent in model.parents(name)}
        found[name] = Mechanism(weights, "gaussian" if name in auxiliaries else recipe.noise, recipe.curved)
        if name in driven:
            phase = 2 * np.pi * driven.index(name) / len(driven)
            spread = float(np.std(sum(pilot[driver] for driver in drivers[name])))
            raw = replace(found[name], drivers=drivers[name], phase=phase, driver_spread=spread)
            found[name] = replace(raw, norm=float(np.sqrt(np.mean(raw.spread(pilot) ** 2))))
        pilot[name] = found[name].mean(pilot) + found[name].spread(pilot) * found[name].noise(20_000, rng)
    return found


def draw(model: dict[str, Mechanism], rows: int, rng: np.random.Generator) -> dict[str, Array]:
    values: dict[str, Array] = {}
    for name, mechanism in model.items():
        values[name] = mechanism.mean(values) + mechanism.spread(values) * mechanism.noise(rows, rng)
    return values


def _shear(z: Array, rng: np.random.Generator) -> Array:
    """A rotation, then three rounds of a tanh shear and a rotation. The Jacobian's determinant is ±1."""
    size = z.shape[1]
    half = size // 2
    x = z @ rotation(size, rng)
    for _ in range(3):
        x[:, half:] += SHEAR * np.tanh(x[:, :half] @ rng.standard_normal((half, size - half)) / np.sqrt(half))
        x = x @ rotation(size, rng)
    return x


def _squash(z: Array, rng: np.random.Generator) -> Array:
    x = _stretch(z, rng)
    return np.tanh(x) + 0.1 * x


def _leaky(z: Array, rng: np.random.Generator) -> Array:
    """Three layers, each a random matrix and a leaky ReLU."""
    for _ in range(3):
        z = _stretch(z, rng)
        z = np.maximum(z, LEAK * z)
    return z


def _stretch(z: Array, rng: np.random.Generator) -> Array:
    """Through a random matrix whose condition number is below 3."""
    size = z.shape[1]
    return z @ (rotation(size, rng) * rng.uniform(0.6, 1.6, size)) @ rotation(size, rng)
