"""A model is a table of parameters: each free or fixed, perhaps labelled or tied to others, in each group of rows."""

import itertools
import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from engine.core.arrays import Indices
from engine.core.errors import InputError, quoted
from engine.core.graph import Edge, Graph
from engine.formats.lavaan_syntax import Constraint

EQUALITIES = (
    *("loadings", "intercepts", "thresholds", "residuals", "residual.covariances", "regressions"),
    *("means", "lv.variances", "lv.covariances", "composite.weights"),
)
"""What groups can share, by lavaan's names."""

Role = Literal["written", "default", "given", "derived"]
"""A "given" value is a sample moment, of the exogenous columns or of a composite's indicators. A "derived" one follows
from the others: an ordinal item's residual variance, or a composite's, or its intercept."""


class Parameter(NamedTuple):
    lhs: str
    op: str
    rhs: str
    group: int = 1
    free: bool = True
    value: float = math.nan
    """Where it is fixed, or where the fit should start."""
    label: str = ""
    tie: str = ""
    """Parameters with the same tie are equal."""
    role: Role = "default"

    @property
    def name(self) -> str:
        """As lavaan calls it: `f=~x2`, and `f=~x2.g2` in the second group."""
        return f"{self.lhs}{self.op}{self.rhs}" + f".g{self.group}" * (self.group > 1)

    @property
    def text(self) -> str:
        return f"{self.lhs} ~ 1" if self.op == "~1" else f"{self.lhs} {self.op} {self.rhs}"

    @property
    def edge(self) -> Edge | None:
        """(parent, child), for a weight."""
        if self.op == "=~" and self.lhs != self.rhs:
            return self.lhs, self.rhs
        return (self.rhs, self.lhs) if self.op in ("~", "<~") else None

    @property
    def absent(self) -> bool:
        return not self.free and self.value == 0

    def fixed(self, value: float) -> "Parameter":
        return self._replace(free=False, value=value)

    def freed(self) -> "Parameter":
        return self._replace(free=True, value=math.nan, tie="")


@dataclass(frozen=True)
class ParameterTable:
    """Every group has the same rows in the same order, and the groups follow each other."""

    rows: tuple[Parameter, ...]
    measured: tuple[str, ...]
    latents: tuple[str, ...]
    predictors: tuple[str, ...] = ()
    """The measured variables that the model does not explain."""
    groups: int = 1
    constraints: tuple[Constraint, ...] = ()
    definitions: tuple[Constraint, ...] = ()

    @cached_property
    def exogenous(self) -> tuple[str, ...]:
        """The predictors, if they are taken as given."""
        return self.predictors if any(row.role == "given" and row.lhs in self.predictors for row in self.block) else ()

    @cached_property
    def ties(self) -> tuple[Indices, Indices]:
        """The free rows, and a number for each that it shares with those tied to it."""
        numbers: dict[object, int] = {}
        free = [(at, numbers.setdefault(row.tie or at, len(numbers))) for at, row in enumerate(self.rows) if row.free]
        rows, ties = np.array(free, np.intp).reshape(-1, 2).T
        return rows, ties

    @cached_property
    def block(self) -> tuple[Parameter, ...]:
        """The first group's rows."""
        return self.rows[: len(self.rows) // self.groups]

    @cached_property
    def has_means(self) -> bool:
        return any(row.op == "~1" for row in self.block)

    @cached_property
    def ordinal(self) -> tuple[str, ...]:
        return tuple(row.lhs for row in self.block if row.op == "~*~")

    @cached_property
    def labels(self) -> dict[str, int]:
        """The row that each label stands for. As in lavaan, `.p3.` is the third."""
        named = {row.label: at for at, row in reversed(list(enumerate(self.rows))) if row.label}
        return {f".p{at + 1}.": at for at in range(len(self.rows))} | named

    @cached_property
    def present(self) -> list[Parameter]:
        """The first group's rows, but for those that every group fixes at zero."""
        count = len(self.block)
        return [row for at, row in enumerate(self.block) if not all(other.absent for other in self.rows[at::count])]

    @cached_property
    def graph(self) -> Graph:
        """The model's weights and covariances. A graph holds no loop, so the edge that closes one is not in it."""
        edges = [row.edge for row in self.present if row.edge]
        pairs = [(row.lhs, row.rhs) for row in self.present if row.op == "~~" and row.lhs != row.rhs]
        return Graph((*self.latents, *self.measured), acyclic(edges), latents=self.latents, bidirected=pairs)

    def extended(self, more: Sequence[Parameter]) -> "ParameterTable":
        """A copy with these rows at the end of each group."""
        count, rows = len(self.block), []
        for group in range(self.groups):
            rows += [*self.rows[group * count : (group + 1) * count], *(row._replace(group=group + 1) for row in more)]
        return replace(self, rows=tuple(rows), constraints=(), definitions=())


def acyclic(edges: Iterable[Edge]) -> list[Edge]:
    """The edges, less each that would close a loop with those before it."""
    kept, children = [], dict[str, set[str]]()
    for parent, child in edges:
        reached, stack = {child}, [child]
        while stack:
            fresh = children.get(stack.pop(), set()) - reached
            reached |= fresh
            stack += fresh
        if parent not in reached:
            kept.append((parent, child))
            children.setdefault(parent, set()).add(child)
    return kept


def shared_kind(row: Parameter, latents: Collection[str], predictors: Collection[str]) -> str:
    """Which of `EQUALITIES` a parameter falls under, if any."""
    hidden = row.lhs in latents
    if row.lhs in predictors or row.role in ("given", "derived"):
        return ""
    if row.op == "~~":
        kinds = ("lv.variances", "lv.covariances") if hidden else ("residuals", "residual.covariances")
        return kinds[row.lhs != row.rhs]
    if row.op == "~1":
        return "means" if hidden else "intercepts"
    return {"=~": "loadings", "<~": "composite.weights", "~": "regressions", "|": "thresholds"}.get(row.op, "")


def tied(table: ParameterTable, equal: Collection[str], partial: Iterable[str], apart: bool = False) -> ParameterTable:
    """Tie the parameters that share a label, or that the groups share. Those tied to a fixed one are fixed.

    As in lavaan, labels overrule `equal`. If they were set `apart` for each group, they add to it.
    """
    exempt, latents = {"".join(name.split()): name for name in partial}, set(table.latents)
    kinds = [shared_kind(row, latents, table.predictors) if equal else "" for row in table.block]
    shared = [
        kind in equal and "".join(r.name.split()) not in exempt for kind, r in zip(kinds, table.block, strict=True)
    ]
    # What is held equal within a group is shared, or not, as a whole.
    free = {row.label or row.name for row, alike in zip(table.block, shared, strict=True) if not alike}
    ties = []
    for row, first, alike in zip(table.rows, itertools.cycle(table.block), itertools.cycle(shared)):
        if apart:
            row = row if (first.label or first.name) in free else first
        ties.append(row.label or (first if alike and not apart else row).name)
    names = {"".join(row.name.split()) for row in table.block}
    if unknown := [written for name, written in exempt.items() if name not in names]:
        raise InputError(f"The model has no parameter {quoted(unknown)} to set free. Write it as 'f =~ x' or 'x ~ 1'.")
    known = set(ties) | {row.name for row in table.rows}
    if lost := [row.label for row in table.rows if re.search("[~|]", row.label) and ties.count(row.label) == 1]:
        cure = "It has a label of its own: use that" if known >= set(lost) else 'Write it as in equal("f=~x2")'
        raise InputError(f"equal() names {quoted(lost)}, which no other parameter is called. {cure}.")
    fixed: dict[str, float] = {}
    for tie, row in zip(ties, table.rows, strict=True):
        if not row.free and row.role not in ("given", "derived"):
            fixed.setdefault(tie, row.value)
    rows = [
        (row.fixed(fixed[tie]) if tie in fixed else row)._replace(tie=tie)
        for tie, row in zip(ties, table.rows, strict=True)
    ]
    for before, after in zip(table.rows, rows, strict=True):
        if before.role == "written" and not before.free and before.value != after.value:
            raise InputError(
                f"'{before.text}' is fixed at {before.value:g}, and also held equal to a parameter fixed at "
                f"{after.value:g}. Change one of them."
            )
    return replace(table, rows=tuple(rows))


def checked_equalities(equal: Iterable[str]) -> frozenset[str]:
    wanted = {{"composite.loadings": "composite.weights"}.get(kind, kind) for kind in equal} - {"", "none"}
    if unknown := sorted(wanted.difference(EQUALITIES, ["all"])):
        raise InputError(f"Groups cannot share {quoted(unknown)}. Choose among {quoted(EQUALITIES, 20)}.")
    return frozenset(EQUALITIES if "all" in wanted else wanted)
