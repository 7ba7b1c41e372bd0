"""Break one assumption of a simulated model, and leave all else as it was: the same weights, and the same noises."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.simulation.linear import simulate

DIALS = {
    "gaussian": "Make a node's noise Gaussian",
    "weaken": "Weaken an edge",
    "bend": "Bend an edge",
    "confound": "Add a confounder",
}


@dataclass(frozen=True)
class Dial:
    """`nodes` is one node, the two ends of an edge, or the two that are confounded. `amount` runs from 0 to 1."""

    kind: str
    nodes: tuple[str, ...]
    amount: float = 1.0

    def __str__(self) -> str:
        what = {"gaussian": "{}'s noise Gaussian", "weaken": "{} → {} weakened", "bend": "{} → {} bent"}
        return f"{what.get(self.kind, '{} and {} confounded').format(*self.nodes)} {self.amount:.0%}"

    def truth(self, graph: Graph) -> Graph:
        """The graph that is true with the dial turned."""
        if self.kind not in DIALS or not 0 <= self.amount <= 1:
            raise InputError(f"Choose a dial among {quoted(DIALS)}, and an amount from 0 to 1.")
        graph.require(self.nodes)
        if len(set(self.nodes)) != (1 if self.kind == "gaussian" else 2):
            raise InputError("Gaussian noise needs one node, and every other dial two different ones.")
        if self.kind in ("weaken", "bend") and self.nodes not in graph.edges:
            raise InputError(f"The graph has no edge {' → '.join(self.nodes)}. Choose one of its edges.")
        if self.kind == "confound" and self.amount:
            return graph.replace(bidirected=[*graph.bidirected, self.nodes])
        if self.kind == "weaken" and self.amount == 1:
            return graph.replace(edges=[edge for edge in graph.edges if edge != self.nodes])
        return graph

    def sample(self, graph: Graph, **sampling: Any) -> pd.DataFrame:
        """What `simulate(graph, **sampling)` gives, with the dial turned."""
        self.truth(graph)
        if sampling.get("kind", "paper") not in ("paper", "modest"):
            raise InputError("That kind of table breaks an assumption already. Use a dial on the paper's or on modest.")
        model = graph.replace(bidirected=sorted(graph.bidirected)).expanded()
        old = simulate(model.replace(latents=()), **sampling)
        rng, share = np.random.default_rng([sampling.get("seed", 0), 1]), self.amount
        confounder, new = simulate(Graph(["U"]), len(old), seed=int(rng.integers(2**31)))["U"], old.copy()
        for name in model.order:
            parents = list(model.parents(name))
            weights = np.linalg.lstsq(old[parents] - old[parents].mean(), old[name], rcond=None)[0]
            noise, causes = old[name] - old[parents] @ weights, new[parents].copy()
            if self.kind == "gaussian" and name in self.nodes:
                noise = np.sqrt(1 - share) * noise + np.sqrt(share) * noise.std() * rng.standard_normal(len(old))
            elif self.kind == "confound" and name in self.nodes:
                noise = noise + 1.5 * share * noise.std() * confounder
            elif self.kind in ("weaken", "bend") and name == self.nodes[1]:
                x = causes[self.nodes[0]]
                bent = np.tanh(2 * (x - x.median()) / x.std())
                causes[self.nodes[0]] = (1 - share) * x + share * bent * x.std() / bent.std() * (self.kind == "bend")
            new[name] = noise + causes @ weights
        return new[list(graph.measured)]
