"""The steps and the result of a PO-LiNGAM search."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pandas as pd

from engine.core.diagnostics import Diagnostic
from engine.core.graph import Edge, Graph
from engine.core.shown import Shown
from engine.core.steps import Step
from engine.formats.figures import Figure
from engine.formats.panel import Panel
from engine.gin.base import GinResult
from engine.polingam.statements import Statement
from engine.polingam.units import Unit

Phase = Literal["start", "I", "II", "III", "roots", "refine", "done"]
Action = Literal[
    "start",
    "leaf",  # Phase I: a unit is placed under its parents
    "root",  # Phase I or the root check: a unit has no parents
    "postpone",  # Phase I, beyond the paper: a leaf waits, as a latent explains it as well
    "recluster",  # Algorithm 4: a unit's children return to the active set
    "relocate",  # Algorithm 5: a child's parents are found again
    "cluster",  # Phase II: a new latent unit over its pure children
    "impure",  # Phase II: a cluster whose members are not pure children waits
    "merge",  # Phase III: two units are the same
    "overlap",  # Phase III: two units share some latents
    "dissolve",  # Phase III: a unit is only a union of smaller ones
    "overruled",  # someone forbade the decision that the tests led to
    "nothing",  # a phase found nothing to do
    "assume",  # the root check: a last dependent pair gets an untestable common latent
    "unresolved",  # the root check: the tests cannot place what is left
    "transform",  # refinement: columns are read through curves, or by their ranks
    "restart",  # refinement: another starting graph fits better
    "edit",  # refinement: one local change
    "rename",  # refinement: the latents are numbered consecutively
    "orient",  # refinement: which directions the data support
    "done",
]
Ground = Literal["non-Gaussianity", "collider", "bends", "indicators", "knowledge", "implied"]
GROUNDS: dict[Ground, str] = {
    "non-Gaussianity": "non-Gaussian noise",
    "collider": "colliders",
    "bends": "bends and changing spread",
    "indicators": "the assumption that items are indicators",
    "knowledge": "what you specified",
    "implied": "what follows from your knowledge",
}
CLAIMED = 0.95
"""The probability at which an arrow is claimed."""
Method = Literal[
    "phases", "linear", "straightened", "curved", "approximate", "correlations", "ranks", "measurement", "hierarchy"
]
METHODS: dict[Method, str] = {
    "phases": "PO-LiNGAM's three phases",
    "linear": "a score search on covariances and higher cumulants",
    "straightened": "a score search on covariances and higher cumulants, after learning a curve for some columns",
    "curved": "a score search on rank correlations and skew, in which each edge may be slightly nonlinear",
    "approximate": "a score search on rank correlations, leaving out weak links",
    "correlations": "a search over causal orders on the correlations",
    "ranks": "a search over causal orders on rank correlations, leaving out weak links",
    "measurement": "exploratory factor analysis of the correlations",
    "hierarchy": "grouping the columns that share a parent, level by level",
}
MOST_RIVALS = 3
"""The rejected alternatives that a step keeps: enough for the wrong options of a question."""


@dataclass(frozen=True)
class Evidence:
    """A test, and in a few words just what it asks: "X3, with L1 taken out, is independent of the rest"."""

    claim: str
    test: GinResult
    statement: Statement | None = None
    """What it would support if it passed, such as "X3 is a leaf under L1"."""

    @classmethod
    def of(cls, statement: Statement, test: GinResult) -> "Evidence":
        return cls(statement.asks, test, statement)


@dataclass(frozen=True, kw_only=True)
class DiscoveryStep(Step):
    """One decision of the search. Every phase of every iteration yields at least one."""

    phase: Phase
    iteration: int
    """From 1; the first step has 0, and the steps after the loop keep its last number."""
    action: Action
    line: tuple[int, int] | None = None
    """(algorithm, line) as the paper's appendix numbers them; None outside Algorithms 1-5."""
    active_before: tuple[Unit, ...]
    active_after: tuple[Unit, ...]
    units: tuple[Unit, ...] = ()
    """The latent units of `graph`."""
    subject: tuple[Unit, ...] = ()
    """The units that the decision is about: the leaf, the clustered children, the two merged units."""
    statement: Statement | None = None
    """What the decision takes to be true of the graph; or, if it was overruled, would have."""
    tests: tuple[Evidence, ...] = ()
    """The deciding tests, the main one first."""
    rivals: tuple[Evidence, ...] = ()
    """The rejected alternatives that came nearest."""
    beyond_paper: bool = False
    by_hand: bool = False
    """Whether someone made this move, and not the search."""


@dataclass(frozen=True)
class RunnerUp:
    """Another graph that refinement reached, and how much worse it scored (in BIC points)."""

    graph: Graph
    behind: float


@dataclass(frozen=True)
class Transform:
    """The increasing function by which a column was transformed."""

    column: str
    shape: str
    """What it does, in words."""
    given: tuple[float, ...]
    """Evenly spaced quantiles of the column."""
    used: tuple[float, ...]
    """Their transformed values, in standard deviations."""


@dataclass(frozen=True)
class Belief:
    """The probabilities of one edge."""

    link: float
    """The probability that its ends are directly joined."""
    direction: float
    """The probability that its tail is a cause of its head, directly or not."""
    reverse: float
    """The probability that its head is a cause of its tail. The remainder is the probability that neither causes the
    other.
    """
    ground: Ground | None = None
    """The strongest evidence for the direction, if there is any."""

    def turned(self) -> "Belief":
        return Belief(self.link, self.reverse, self.direction)


@dataclass(frozen=True, kw_only=True, repr=False)
class Discovery(Shown):
    """What a search found, how, and what it could not decide."""

    graph: Graph
    steps: tuple[DiscoveryStep, ...]
    warnings: tuple[Diagnostic, ...] = ()
    undetermined: tuple[Edge, ...] = ()
    """The edges of `graph` whose direction the data do not support."""
    units: tuple[Unit, ...] = ()
    """The latent units of `graph`."""
    assumed: tuple[str, ...] = ()
    """Latents that nothing could test."""
    unresolved: tuple[Unit, ...] = ()
    """Units whose parents the tests could not find."""
    runners_up: tuple[RunnerUp, ...] = ()
    method: Method = "phases"
    """What produced `graph`; `METHODS` has the words."""
    grounds: Mapping[Edge, Ground] = field(default_factory=dict, hash=False)
    """What each claimed arrow rests on. Empty under the oracle."""
    beliefs: Mapping[Edge, Belief] = field(default_factory=dict, hash=False)
    """For every edge of `graph`. The phases alone give no probabilities, and leave this empty."""
    transforms: tuple[Transform, ...] = ()
    tiers: tuple[tuple[str, ...], ...] = ()
    """The time order that the search was given."""
    design: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Those of the keywords `types`, `weights`, `cluster` and `time` that it was given."""
    frame: pd.DataFrame | None = field(default=None, compare=False, repr=False)
    """The rows and columns that were used, gaps included; None under the oracle."""
    tested: pd.DataFrame | None = field(default=None, compare=False, repr=False)
    """The same as the steps' GIN tests saw it, with any gaps filled."""

    @property
    def links(self) -> pd.DataFrame:
        """A row for each edge: the probabilities of its link and of its direction, and the ground of that in words."""
        rows = []
        for edge in self.graph.edges:
            belief = self.beliefs.get(edge) or Belief(math.nan, math.nan, math.nan, self.grounds.get(edge))
            rows.append((*edge, belief.link, belief.direction, GROUNDS[belief.ground] if belief.ground else "nothing"))
        return pd.DataFrame(rows, columns=["from", "to", "link", "direction", "ground"])

    def figure(self) -> Figure:
        leanings = {edge: self.beliefs[edge].direction if edge in self.beliefs else None for edge in self.undetermined}
        return Figure.of(Panel.of_result(self.graph, undetermined=leanings, ghosts=self.assumed))

    def _summary(self) -> str:
        loose = f" ({len(self.undetermined)} undetermined)" * bool(self.undetermined)
        return f"{self.graph.census}{loose}, found by {METHODS[self.method]}"

    def believing(self, beliefs: Mapping[Edge, Belief]) -> "Discovery":
        """With these probabilities, and the arrows claimed that they allow."""
        sure = {edge: one.ground for edge, one in beliefs.items() if one.ground and one.direction >= CLAIMED}
        return replace(self, beliefs={edge: beliefs[edge] for edge in self.graph.edges}).grounded(sure)

    def grounded(self, grounds: Mapping[Edge, Ground]) -> "Discovery":
        """With these arrows claimed, and all others undetermined."""
        claimed = {edge: grounds[edge] for edge in self.graph.edges if edge in grounds}
        return replace(self, grounds=claimed, undetermined=tuple(e for e in self.graph.edges if e not in claimed))
