"""What a decision says about the graph, and whether that is true.

A passing test does not prove it: X7 → X8 under a shared hidden parent passes the test of a pure pair, and a leaf passes
with a parent too many. So the two are kept apart. `Statement.text` speaks of the graph, and only `fault` judges it.
`Statement.asks` speaks of the test.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from engine.core.errors import InputError, and_list, counted, quoted
from engine.core.graph import Graph
from engine.gin.base import Names
from engine.polingam.units import Unit, listed, natural

Kind = Literal["leaf", "cluster", "merge"]


@dataclass(frozen=True)
class Move:
    """Each unit is named by its first b-surrogate, which outlasts any renaming. A leaf comes before its parents."""

    kind: Kind
    units: Names

    @classmethod
    def of(cls, kind: Kind, units: Sequence[Unit]) -> "Move":
        return cls(kind, tuple(unit.b[0] for unit in units))

    @property
    def key(self) -> tuple[Kind, Names, frozenset[str]]:
        """The same for two moves that do the same."""
        return self.kind, self.units[: self.kind == "leaf"], frozenset(self.units)

    def among(self, active: Sequence[Unit]) -> tuple[Unit, ...]:
        known = {unit.b[0]: unit for unit in active}
        if gone := [name for name in self.units if name not in known]:
            raise InputError(f"No active unit is {quoted(gone)}, or has it as a surrogate. Pick active units.")
        return tuple(known[name] for name in dict.fromkeys(self.units))


@dataclass(frozen=True)
class Statement:
    kind: Literal["leaf", "cluster", "impure", "merge"]
    units: tuple[Unit, ...]
    """A leaf comes before its parents, and the cause in an impure pair before its effect."""
    size: int = 1
    """A cluster's parents, or the variables that two units share."""

    @property
    def text(self) -> str:
        first, *others = self.units
        match self.kind:
            case "leaf":
                return f"{first.label} is a leaf {f'under {listed(others)}' if others else 'with no parents'}"
            case "cluster" if self.size == 1:
                return f"{listed(self.units)} are pure children of one latent"
            case "cluster":
                return f"{listed(self.units)} are pure children of the same {self.size} causes, not all measured"
            case "impure":
                return f"{first.label} is a parent of {others[0].label}, and they share a latent parent too"
        if first.size == others[0].size == 1:
            return f"{listed(self.units)} are the same variable"
        return f"{listed(self.units)} share {counted(self.size, 'variable')}"

    @property
    def asks(self) -> str:
        """What its main test asks."""
        first, *others = self.units
        if self.kind == "leaf":
            return f"{first.label}{f', with {listed(others)} taken out,' * bool(others)} is independent of the rest"
        rest = "all the active units" if self.kind == "merge" else "the rest"
        return f"A mix of {listed(self.units)} is independent of {rest}"

    @property
    def move(self) -> Move | None:
        """The move that acts on it. An impure pair only waits."""
        return None if self.kind == "impure" else Move.of(self.kind, self.units)


def fault(statement: Statement, truth: Graph, active: Sequence[Unit], meanings: Mapping[str, str]) -> str | None:
    """Why the statement is false of `truth` while these units are active, or "" if it is true. No test is asked.

    `meanings` gives the true node that each found latent stands for. A statement about a latent that stands for none
    cannot be judged, which gives None.

    >>> graph = Graph(edges=[("L", "a"), ("L", "b"), ("a", "b")], latents=["L"])
    >>> pair = (Unit.measured("a"), Unit.measured("b"))
    >>> fault(Statement("cluster", pair), graph, pair, {}), fault(Statement("impure", pair), graph, pair, {})
    ('a is a parent of b, which is still active.', '')
    """
    model = truth.expanded()
    known = {name: name for name in model.measured} | dict(meanings)

    def nodes(unit: Unit) -> set[str]:
        return {known[name] for name in unit.members if name in known}

    if any(len(nodes(unit)) < unit.size for unit in statement.units):
        return None
    live = {name for unit in active for name in nodes(unit)}
    return _FAULTS[statement.kind](statement, model, [nodes(unit) for unit in statement.units], live)


def in_order(names: Iterable[str]) -> str:
    """Name nodes in a sentence: X2, X9 and X10."""
    return and_list(sorted(names, key=natural))


def _parents(truth: Graph, unit: set[str]) -> set[str]:
    return {parent for name in unit for parent in truth.parents(name)} - unit


def parentage(truth: Graph, unit: set[str]) -> str:
    """A sentence that gives the true parents of one node, or of the latents of one unit."""
    parents, has = _parents(truth, unit), "has" if len(unit) == 1 else "have"
    if len(parents) == 1:
        return f"The only parent of {in_order(unit)} is {in_order(parents)}."
    return f"{in_order(unit)} {has} {f'the parents {in_order(parents)}' if parents else 'no parent'}."


def _active_below(truth: Graph, unit: set[str], live: set[str]) -> str:
    below = (truth.descendants(unit) & live) - unit
    for name in sorted(unit, key=natural):
        if children := below.intersection(truth.children(name)):
            return f"{name} is a parent of {min(children, key=natural)}, which is still active."
    if not below:
        return ""
    effect = min(below, key=natural)
    return f"{min(unit & truth.ancestors([effect]), key=natural)} is a cause of {effect}, which is still active."


def _leaf(statement: Statement, truth: Graph, units: list[set[str]], live: set[str]) -> str:
    leaf, *parents = units
    return _active_below(truth, leaf, live) or parentage(truth, leaf) * (_parents(truth, leaf) != set().union(*parents))


def _cluster(statement: Statement, truth: Graph, units: list[set[str]], live: set[str]) -> str:
    below = (_active_below(truth, unit, among) for among in (set().union(*units), live) for unit in units)
    if why := next(filter(None, below), ""):
        return why
    if same := next((a & b for at, a in enumerate(units) for b in units[:at] if a & b), None):
        return f"Two of them hold the same variable, {in_order(same)}."
    parents = _parents(truth, units[0])
    if other := next((unit for unit in units if _parents(truth, unit) != parents), None):
        return f"{parentage(truth, units[0])} {parentage(truth, other)}"
    if len(parents) != statement.size:
        return parentage(truth, units[0])
    return f"{parentage(truth, units[0])} No parent is hidden." * parents.isdisjoint(truth.latents)


def _impure(statement: Statement, truth: Graph, units: list[set[str]], live: set[str]) -> str:
    cause, effect = units
    above = _parents(truth, effect)
    if not above.isdisjoint(cause) and not (above & _parents(truth, cause)).isdisjoint(truth.latents):
        return ""
    return f"{parentage(truth, cause)} {parentage(truth, effect)}"


def _merge(statement: Statement, truth: Graph, units: list[set[str]], live: set[str]) -> str:
    shared = units[0] & units[1]
    if len(shared) == statement.size:
        return ""
    return (
        f"They share {in_order(shared)}."
        if shared
        else f"One is {in_order(units[0])}, and the other {in_order(units[1])}."
    )


_FAULTS: dict[str, Callable[[Statement, Graph, list[set[str]], set[str]], str]] = {
    "leaf": _leaf,
    "cluster": _cluster,
    "impure": _impure,
    "merge": _merge,
}
