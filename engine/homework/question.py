"""A question with one right option, and wrong ones that each stand for a misunderstanding."""

import hashlib
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from engine.core.graph import Graph

T = TypeVar("T")


@dataclass(frozen=True)
class Option:
    text: str
    why: str
    error: str = ""
    """The misunderstanding behind it, in the same words in every question. Empty for the right one."""


@dataclass(frozen=True)
class Question:
    text: str
    graph: Graph
    options: tuple[Option, ...]
    active: tuple[str, ...] = ()
    """The nodes to outline, in a question about a search that is under way."""
    topic: str = ""
    """Its key in `TOPICS`, which the sheet fills in."""

    @property
    def answer(self) -> int:
        return next(at for at, option in enumerate(self.options) if not option.error)

    @property
    def digest(self) -> str:
        """Changes if another version of the app would ask something else."""
        asked = self.text, sorted(self.graph.edges), sorted(self.graph.latents), [o.text for o in self.options]
        return hashlib.sha256(repr(asked).encode()).hexdigest()[:10]


def shuffled(rng: random.Random, items: Iterable[T]) -> list[T]:
    """Python promises the same numbers in every version for `random()` alone, so all chance comes from that."""
    return sorted(items, key=lambda _: rng.random())


def pick(rng: random.Random, items: Sequence[T]) -> T:
    return items[int(rng.random() * len(items))]


def choices(rng: random.Random, right: Sequence[Option], wrong: Iterable[Option]) -> tuple[Option, ...]:
    """One right option and three wrong ones, of as many kinds as there are. Empty if there are too few.

    An error may be reworded. But to split one in two, or join two, changes the sheets that are already handed in.
    """
    kinds: dict[str, list[Option]] = {}
    for option in shuffled(rng, {option.text: option for option in wrong}.values()):
        kinds.setdefault(option.error, []).append(option)
    turns = sorted((turn, at) for at, kind in enumerate(kinds.values()) for turn in range(len(kind)))
    chosen = [list(kinds.values())[at][turn] for turn, at in turns[:3]]
    return tuple(shuffled(rng, [pick(rng, right), *chosen])) if right and len(chosen) == 3 else ()
