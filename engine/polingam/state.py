"""The working state of a search: the active set and the graph so far. The phases change it and take snapshots."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from engine.core.errors import InputError
from engine.core.graph import Edge, Graph, fresh_names
from engine.gin.base import GinTest, Names
from engine.polingam.statements import Statement
from engine.polingam.steps import Action, DiscoveryStep, Evidence, Phase
from engine.polingam.units import Unit, a_of, members, natural

T = TypeVar("T")

DEFAULT_MAX_PARENTS = 8
DEFAULT_MAX_UNIT_SIZE = 3
MOST_COLUMNS = 300
"""The phases test every pair of units again and again, which is out of reach past this."""
WIDE = 20
"""With more columns than this, a run of the phases is slow."""


@dataclass(frozen=True)
class Limits:
    max_parents: int = DEFAULT_MAX_PARENTS
    """The most parent units that one unit may have."""
    max_unit_size: int = DEFAULT_MAX_UNIT_SIZE
    """The most latents that one unit may hold."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not value >= 1 or value % 1:
                raise InputError(f"{name} is {value}. Use a whole number from 1 up.")

    def hurried(self, columns: int) -> "Limits":
        """Tighter limits for a preliminary run. In a wide table, units of three latents take most of the time."""
        return replace(self, max_unit_size=min(self.max_unit_size, 2)) if columns > WIDE else self


@dataclass(frozen=True)
class Style:
    """How a run that only serves refinement differs from the one on show."""

    rivals: bool = True
    """Whether steps carry the nearest rejected statements, which take tests of their own."""
    doubts_pairs: bool = False
    """Whether a lone pair is set aside in favour of a larger unit that contains it.

    Two children of a larger unit pass as a pair when their weights are nearly proportional. The unit may then have too
    few children left to be found.
    """


@dataclass(frozen=True)
class Waiting:
    """A child that Algorithm 4 cut loose, until Algorithm 5 can find its parents again."""

    child: Unit
    other_parents: tuple[Unit, ...]
    siblings: tuple[Unit, ...]


class State:
    def __init__(self, test: GinTest, limits: Limits, style: Style) -> None:
        self.test = test
        self.limits = limits
        self.style = style
        self.iteration = 0
        # Sorting makes every tie fall the same way whatever the order of the columns.
        self.active = [Unit.measured(name) for name in sorted(test.columns, key=natural)]
        self.parents: dict[Unit, tuple[Unit, ...]] = {}
        """The placed units, and their parents."""
        self.waiting: list[Waiting] = []
        self.reclustered: set[frozenset[Names]] = set()
        self.too_many_parents: set[Unit] = set()
        self.largest_tried = limits.max_unit_size
        """The largest unit that the latest Phase II looked for."""
        self.assumed: list[str] = []
        self.contradicted: set[Edge] = set()
        """Edges that were left out, as they would close a cycle."""
        self.vetoes: set[Hashable] = set()
        """The keys of the moves that someone has forbidden the search to make."""
        self._names = fresh_names("L", set(test.columns))
        self._memory_of: list[Unit] = []
        self._memory: dict[Hashable, Any] = {}
        self._shown_active = tuple(self.active)
        self._shown_graph = Graph(test.columns)

    @classmethod
    def resumed(cls, test: GinTest, limits: Limits, active: Iterable[Unit]) -> "State":
        """A state with these units active and none placed, to ask what one phase would do with them."""
        state = cls(test, limits, Style(rivals=False))
        state.active = list(active)
        state._shown_active = tuple(state.active)
        state._names = fresh_names("L", {*test.columns, *members(state.active)})
        return state

    def new_unit(self, a: Names, b: Names) -> Unit:
        unit = Unit(tuple(next(self._names) for _ in a), a, b)
        self.active.append(unit)
        return unit

    def place(self, unit: Unit, parents: Iterable[Unit]) -> None:
        self.active.remove(unit)
        self.parents[unit] = tuple(parents)

    def substitute(self, old: Unit, new: tuple[Unit, ...]) -> None:
        """Give the children of the active unit `old` to the units `new`, which take its place."""

        def swapped(units: Iterable[Unit]) -> tuple[Unit, ...]:
            return tuple(dict.fromkeys(part for unit in units for part in (new if unit == old else (unit,))))

        self.active = list(swapped(self.active))
        self.parents = {child: swapped(parents) for child, parents in self.parents.items()}
        self.waiting = [replace(item, other_parents=swapped(item.other_parents)) for item in self.waiting]

    def pool(self) -> Names:
        """Every active unit's a-surrogates: each Z of a phase is this, less a few."""
        return a_of(self.active)

    def recall(self, key: Hashable, work: Callable[[], T]) -> T:
        """Do `work`, unless it was done under this key while the same units were active."""
        if self._memory_of != self.active:
            self._memory_of, self._memory = list(self.active), {}
        if key not in self._memory:
            self._memory[key] = work()
        result: T = self._memory[key]
        return result

    def vetoed(self, statement: Statement) -> bool:
        return statement.move is not None and statement.move.key in self.vetoes

    def overruled(self, phase: Phase, statement: Statement, *tests: Evidence) -> DiscoveryStep:
        """The step that stands in place of a vetoed decision, so that its test stays in view."""
        why = f"The tests say that {statement.text}. You overruled that, so the search goes on without it."
        subject = statement.units[: 1 if statement.kind == "leaf" else None]
        return self.step(phase, "overruled", why, subject, statement=statement, tests=tests)

    def latent_units(self) -> tuple[Unit, ...]:
        return tuple(unit for unit in (*self.parents, *self.active, *(w.child for w in self.waiting)) if unit.latent)

    def graph(self) -> Graph:
        # A variable in several units keeps the parents that they agree on.
        above: dict[str, Names] = {}
        for unit, parents in [*self.parents.items(), *((w.child, w.other_parents) for w in self.waiting)]:
            names = members(parents)
            for name in unit.members:
                above[name] = tuple(parent for parent in above.get(name, names) if parent in names)
        latents = sorted(set(members(self.latent_units())) - set(self.test.columns), key=natural)
        edges: list[Edge] = [(parent, name) for name, parents in above.items() for parent in parents]
        try:
            return Graph([*self.test.columns, *latents], edges, latents=latents)
        except InputError:
            # On a sample, tests about two units that share a variable can contradict each other. The first is kept.
            graph = Graph([*self.test.columns, *latents], latents=latents)
            for parent, child in edges:
                if parent in graph.descendants([child]):
                    self.contradicted.add((parent, child))
                else:
                    graph = graph.replace(edges=[*graph.edges, (parent, child)])
            return graph

    def step(
        self,
        phase: Phase,
        action: Action,
        why: str,
        subject: Iterable[Unit] = (),
        rivals: Callable[[], tuple[Evidence, ...]] = tuple,
        **more: Any,
    ) -> DiscoveryStep:
        """A snapshot, with what has changed since the last one."""
        before, self._shown_active = self._shown_active, tuple(self.active)
        old, subject = self._shown_graph, tuple(subject)
        self._shown_graph = graph = self.graph()
        return DiscoveryStep(
            phase=phase,
            iteration=self.iteration,
            action=action,
            why=why,
            graph=graph,
            changed_nodes=frozenset(members(subject)).intersection(graph.nodes) | set(graph.nodes) - set(old.nodes),
            changed_edges=frozenset(graph.edges).difference(old.edges),
            active_before=before,
            active_after=self._shown_active,
            units=self.latent_units(),
            subject=subject,
            rivals=rivals() if self.style.rivals else (),
            **more,
        )
