"""Atomic units: the things that PO-LiNGAM places, one at a time."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from engine.core.errors import and_list


@dataclass(frozen=True)
class Unit:
    """One measured variable, or latents that share their pure children.

    `a` and `b` are its surrogates: two separate lists of measured columns, each as long as the unit, that stand in
    for it in Z and in Y. A measured variable stands in for itself.
    """

    members: tuple[str, ...]
    a: tuple[str, ...]
    b: tuple[str, ...]

    @classmethod
    def measured(cls, name: str) -> "Unit":
        return cls((name,), (name,), (name,))

    @property
    def latent(self) -> bool:
        return self.members != self.a

    @property
    def size(self) -> int:
        return len(self.members)

    @property
    def label(self) -> str:
        """`X1`, or `{L1, L2}`."""
        return self.members[0] if self.size == 1 else "{" + ", ".join(self.members) + "}"

    def overlaps(self, other: "Unit") -> bool:
        return not set(self.members).isdisjoint(other.members)

    def covers(self, other: "Unit") -> bool:
        return set(self.members).issuperset(other.members)


def members(units: Iterable[Unit]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for unit in units for name in unit.members))


def a_of(units: Iterable[Unit]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for unit in units for name in unit.a))


def b_of(units: Iterable[Unit]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for unit in units for name in unit.b))


def listed(units: Iterable[Unit]) -> str:
    """Name units in a sentence: X1, X2 and {L1, L2}."""
    labels = [unit.label for unit in units]
    return and_list(labels if len(labels) <= 8 else [*labels[:6], f"{len(labels) - 6} others"])


def splits_in_two(sizes: Iterable[int], size: int) -> bool:
    """Can children of these sizes form two groups of at least `size` variables each?"""
    sums = {0}
    for child in sizes:
        sums |= {total + child for total in sums}
    return any(size <= total <= max(sums) - size for total in sums)


def natural(name: str) -> tuple[list[tuple[str, int, str]], str]:
    """A sort key that puts X2 before X10."""
    return [(text, len(digits), digits) for text, digits in re.findall(r"(\D*)(\d*)", name)], name
