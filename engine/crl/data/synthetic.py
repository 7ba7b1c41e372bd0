"""Draw sources from a graph and mix them, so that recovery can be scored against a known truth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.crl.data.mechanisms import CLASSES, Function, Mechanism, draw, mechanisms_of, returned
from engine.crl.data.mixing import MIXINGS
from engine.crl.structure import check_graph


class Recipe(NamedTuple):
    """How a process draws its noise, whether its spread follows the observed parents, and how it mixes."""

    about: str
    noise: str = "skewed"
    mixing: str = "shear"
    curved: bool = False
    driven: bool = True
    labels: bool = False


RECIPES = {
    "default": Recipe("Skewed noise whose spread follows the observed parents; the mixing preserves volume."),
    "paper": Recipe(
        "The paper's Eq. 8, with Gaussian noise of fixed variance; the mixing preserves volume.",
        "gaussian",
        driven=False,
    ),
    "gaussian": Recipe(
        "Gaussian noise whose spread follows the observed parents; the mixing preserves volume.", "gaussian"
    ),
    "laplace": Recipe(
        "Laplace noise whose spread follows the observed parents; the mixing preserves volume.", "laplace"
    ),
    "curved": Recipe("The default data, but each parent p acts through p/2 + sin(1.5p).", curved=True),
    "squashed": Recipe(
        "The default sources, through a random matrix and tanh(x) + 0.1x, which does not preserve volume.",
        mixing="squash",
    ),
    "leaky": Recipe(
        "The default sources, through three leaky-ReLU layers, which do not preserve volume.", mixing="leaky"
    ),
    "leaky-curved": Recipe(
        "Each parent p acts through p/2 + sin(1.5p), and three leaky-ReLU layers, which do not preserve volume, mix.",
        mixing="leaky",
        curved=True,
    ),
    "classes": Recipe(
        f"Each observed source with no parent is a label outside x, whose {CLASSES} classes set the means and "
        "variances of its Gaussian children; three leaky-ReLU layers mix.",
        "gaussian",
        "leaky",
        labels=True,
    ),
}
PROCESSES = {name: recipe.about for name, recipe in RECIPES.items()}
MIN_DRAWN_ROWS, MAX_ROWS = 200, 1_000_000


@dataclass(frozen=True, eq=False)
class Data:
    """The mixtures `x`, and the sources that are known: every observed one, and the hidden ones if there is a truth.

    Only `x` and `observed` may go to training.
    """

    graph: Graph
    x: Any
    sources: pd.DataFrame

    @property
    def observed(self) -> pd.DataFrame:
        return self.sources[list(self.graph.measured)]

    @property
    def has_truth(self) -> bool:
        return all(name in self.sources for name in self.graph.latents)

    def rows(self, which: Any) -> "Data":
        x = self.x.iloc[which].reset_index(drop=True) if isinstance(self.x, pd.DataFrame) else self.x[which]
        return Data(self.graph, x, self.sources.iloc[which].reset_index(drop=True))


def check_draw(rows: int, seed: int, most: int = MAX_ROWS) -> None:
    if not isinstance(rows, int | np.integer) or not MIN_DRAWN_ROWS <= rows <= most:
        raise InputError(f"{rows!r} rows were asked for. Choose a whole number from {MIN_DRAWN_ROWS} to {most:,}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Use a whole number from 0 up.")


def generate(
    graph: Graph,
    rows: int = 20_000,
    *,
    process: str = "default",
    seed: int = 0,
    mechanisms: Mapping[str, Function] | None = None,
    mixing: Callable[[Array], Any] | None = None,
) -> Data:
    """Sources from Eq. 8 on this graph, mixed into as many columns. `process` is a key of `PROCESSES`.

    An edge's weight is the graph's, or is drawn. `mechanisms` has functions of the user's own for any sources, and
    `mixing` one from the sources (rows × sources) to x.
    """
    check_draw(rows, seed)
    model = process_on(graph, process, seed)
    graph.require(mechanisms or ())
    values = draw(model, rows, np.random.default_rng([seed, 1]), mechanisms)
    labels = [name for name, mechanism in model.items() if mechanism.shape == "classes"]
    mixed = [name for name in (graph.nodes if mixing else model) if name in graph.nodes and name not in labels]
    z = np.column_stack([values[name] for name in mixed])
    if mixing:
        x = returned(mixing(z), rows, 2, "The mixing")
    else:
        x = MIXINGS[RECIPES[process].mixing](z, np.random.default_rng([seed, 2]))
    sources = pd.DataFrame({name: values[name] for name in graph.nodes})
    return Data(graph, x, sources.astype(dict.fromkeys(labels, int)).astype(dict.fromkeys(labels, "category")))


def process_on(graph: Graph, process: str, seed: int) -> dict[str, Mechanism]:
    check_graph(graph)
    if process not in PROCESSES:
        raise InputError(f"There is no process '{process}'. Choose among {quoted(PROCESSES)}.")
    recipe = RECIPES[process]
    return mechanisms_of(graph, seed, recipe.noise, curved=recipe.curved, driven=recipe.driven, labels=recipe.labels)
