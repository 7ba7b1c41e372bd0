"""The steps and the result of a PO-LiNGAM search."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from engine.gin.base import GinResult
from engine.graph import Edge, Graph
from engine.polingam.units import Unit
from engine.steps import Step

__all__ = ["Discovery", "DiscoveryStep", "Evidence", "RunnerUp"]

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
    "nothing",  # a phase found nothing to do
    "assume",  # the root check: a last dependent pair gets an untestable common latent
    "unresolved",  # the root check: the tests cannot place what is left
    "restart",  # refinement: another starting graph fits better
    "edit",  # refinement: one local change
    "orient",  # refinement: which directions the data support
    "done",
]


@dataclass(frozen=True)
class Evidence:
    """A test, and in a few words what it asks: "X3 is a leaf under L1"."""

    claim: str
    test: GinResult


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
    tests: tuple[Evidence, ...] = ()
    """The deciding tests, the main one first."""
    rivals: tuple[Evidence, ...] = ()
    """The rejected alternatives that came nearest."""
    beyond_paper: bool = False


@dataclass(frozen=True)
class RunnerUp:
    """Another graph that refinement reached, and how much worse it scored (in BIC points)."""

    graph: Graph
    behind: float


@dataclass(frozen=True, kw_only=True)
class Discovery:
    """What a search found, how, and what it could not decide."""

    graph: Graph
    steps: tuple[DiscoveryStep, ...]
    warnings: tuple[str, ...] = ()
    undetermined: tuple[Edge, ...] = ()
    """The edges of `graph` whose direction the data do not support."""
    units: tuple[Unit, ...] = ()
    """The latent units of `graph`."""
    assumed: tuple[str, ...] = ()
    """Latents that nothing could test."""
    unresolved: tuple[Unit, ...] = ()
    """Units whose parents the tests could not find."""
    runners_up: tuple[RunnerUp, ...] = ()
    frame: pd.DataFrame | None = field(default=None, compare=False, repr=False)
    """The rows and columns that were used; None under the oracle."""
